//! What a code object tells of its kernels.

use amdgpu_rs_code_object::{
    CodeObject, ReadCache, ReadError, SourceLine, Window, defined_functions, source_lines,
};
use amdgpu_rs_report::analysis::occupancy::{self, Allotted, Shape};
use amdgpu_rs_report::model::{
    Figures, Identity, Kernel, LaunchSize, PRODUCER, Report, Source, Spills, processor_of_target,
};
use amdgpu_rs_report::names;

use super::demangle;

fn shape(kernel: &amdgpu_rs_code_object::Kernel<'_>) -> Shape {
    let metadata = &kernel.metadata;
    let threads = |sizes: [u64; 3]| sizes.into_iter().fold(1, u64::saturating_mul).try_into().ok();
    let required = metadata.reqd_workgroup_size.and_then(threads).filter(|&threads| threads > 0);
    Shape {
        wave_size: metadata.wavefront_size,
        is_cu_mode: kernel.descriptor.is_some_and(|descriptor| descriptor.is_cu_mode()),
        group_size: required.map_or([1, metadata.max_flat_workgroup_size], |threads| [threads; 2]),
        allotted: Allotted::Blocks(kernel.descriptor.map_or(1, |descriptor| descriptor.vgpr_blocks())),
    }
}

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

/// May leave the demangled names empty.
pub fn read(window: Window<'_>, module: &str, warnings: &mut Vec<String>) -> Result<Report, ReadError> {
    let data = &ReadCache::new(window.reader());
    let object = CodeObject::read(data)?;
    let (target, llvm_version) = (object.target(), object.llvm_version());
    let sources = (!object.kernels.is_empty())
        .then(|| source_lines(data, object.kernels.iter().map(symbol_of)))
        .transpose();
    let sources = sources.unwrap_or_else(|cause| {
        warnings.push(format!("'{module}' has no source lines, because its debug info is damaged: {cause}"));
        None
    });
    let kernel = |found: &amdgpu_rs_code_object::Kernel<'_>| {
        let metadata = &found.metadata;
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
            declared: Figures {
                sgprs: metadata.sgpr_count,
                vgprs: metadata.vgpr_count,
                agprs: metadata.agpr_count.unwrap_or(0),
                lds_bytes: metadata.group_segment_fixed_size,
                stack_bytes: metadata.private_segment_fixed_size,
                dynamic_stack: metadata.uses_dynamic_stack.unwrap_or(false),
            },
            has_dynamic_lds: metadata.has_dynamic_lds(),
            spills: Spills {
                sgprs: metadata.sgpr_spill_count.unwrap_or(0),
                vgprs: metadata.vgpr_spill_count.unwrap_or(0),
            },
            ..Kernel::default()
        };
        kernel.set_occupancy(occupancy::of(&kernel, shape(found), LaunchSize::default()));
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
    if sources.is_some_and(|sources| !sources.is_empty()) {
        demangle::fill_in(std::slice::from_mut(&mut report));
        // Without these, a kernel keeps its launcher's line.
        let operators = || defined_functions(data, names::may_be_call_operator).unwrap_or_default();
        names::locate_bodies(&mut report, || operators().into_iter().filter_map(function).collect());
    }
    Ok(report)
}
