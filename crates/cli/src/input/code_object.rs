//! What a code object tells of its kernels.

use amdgpu_rs_code_object::{
    CodeObject, ReadCache, ReadError, SourceLine, Window, defined_functions, source_lines,
};
use amdgpu_rs_report::analysis::occupancy;
use amdgpu_rs_report::model::{
    Identity, Kernel, LaunchSize, PRODUCER, Report, Source, Spills, processor_of_target,
};
use amdgpu_rs_report::names;

use super::demangle;
use super::figures::{self, Rules};

/// OpenCL's `.name` is the source's, which need not be the symbol.
fn symbol_of<'a>(kernel: &amdgpu_rs_code_object::Kernel<'a>) -> &'a [u8] {
    kernel.metadata.symbol.strip_suffix(b".kd").unwrap_or(kernel.metadata.name)
}

fn function((name, SourceLine { file, line }): (String, SourceLine)) -> Option<Identity> {
    Some(Identity {
        demangled: demangle::demangled(&name)?,
        name,
        source: Some(Source { file, line }),
        spellings: None,
    })
}

/// May leave the demangled names empty. `None` if it is for a graphics runtime.
pub fn read(
    window: Window<'_>,
    module: &str,
    warnings: &mut Vec<String>,
) -> Result<Option<Report>, ReadError> {
    let data = &ReadCache::new(window.reader());
    let object = CodeObject::read(data)?;
    if !object.is_hsa {
        return Ok(None);
    }
    let (target, llvm_version) = (object.target(), object.llvm_version());
    let rules = Rules::new(&object, processor_of_target(&target), llvm_version.as_deref());
    let sources = (!object.kernels.is_empty())
        .then(|| source_lines(data, object.kernels.iter().map(symbol_of)))
        .transpose();
    let sources = sources.unwrap_or_else(|cause| {
        warnings.push(format!("'{module}' has no source lines, because its debug info is damaged: {cause}"));
        None
    });
    let kernel = |found: &amdgpu_rs_code_object::Kernel<'_>| {
        let (metadata, declared) = (&found.metadata, rules.declared(found));
        let symbol = symbol_of(found);
        let source = sources.as_ref().and_then(|sources| sources.get(symbol));
        let mut kernel = Kernel {
            id: Identity {
                name: String::from_utf8_lossy(symbol).into_owned(),
                demangled: String::new(),
                source: source.map(|at| Source { file: at.file.clone(), line: at.line }),
                spellings: None,
            },
            processor: processor_of_target(&target).to_owned(),
            declared,
            noted: Some(figures::noted(metadata)).filter(|&noted| noted != declared),
            code_bytes: found.code_bytes,
            has_dynamic_lds: metadata.has_dynamic_lds(),
            may_have_dynamic_lds: !rules.shows_dynamic_lds(metadata),
            spills: Spills {
                sgprs: metadata.sgpr_spill_count.unwrap_or(0),
                vgprs: metadata.vgpr_spill_count.unwrap_or(0),
            },
            ..Kernel::default()
        };
        kernel.set_occupancy(occupancy::of(&kernel, rules.shape(found), LaunchSize::default()));
        kernel
    };
    let mut kernels: Vec<Kernel> = object.kernels.iter().map(kernel).collect();
    kernels.sort_by(|a, b| a.id.name.cmp(&b.id.name));
    let mut report = Report {
        producer: Some(PRODUCER.to_owned()),
        llvm_version,
        module: module.to_owned(),
        target,
        code_object_version: Some(object.version),
        kernels,
        ..Report::default()
    };
    // Without these, a kernel keeps its launcher's line.
    let has_lines = sources.is_some_and(|sources| !sources.is_empty());
    let operators = has_lines.then(|| defined_functions(data, names::may_be_call_operator).ok()).flatten();
    if let Some(operators) = operators.filter(|operators| !operators.is_empty()) {
        demangle::fill_in(std::slice::from_mut(&mut report));
        names::locate_bodies(&mut report, || operators.into_iter().filter_map(function).collect());
    }
    Ok(Some(report))
}
