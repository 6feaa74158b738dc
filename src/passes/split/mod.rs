//! `amdgpu-split-module`: writes the module as several that compile in parallel and link to the same program.

mod emit;
mod folding;
mod lds;
mod manifest;
mod names;
mod options;
mod stock;

use amdgpu_rs_core::model::symbol_graph::{Reason, SymbolId};
use amdgpu_rs_core::plan::split::{self, Grouping, check::check};
use amdgpu_rs_core::text::PLEASE_REPORT;
use amdgpu_rs_report::output::Staging;
use thiserror::Error;

use self::manifest::Manifest;
use super::symbols::{self, Reading};
use crate::llvm::{Host, Module, PartSource, Refusal, phase};
use crate::options::FileKind;
use emit::Emitter;
pub use options::Options;

#[derive(Debug, Error)]
#[error("internal error: part {0} lacks a symbol that it uses; {PLEASE_REPORT}")]
struct IncompletePart(usize);

pub fn run(module: &Module<'_>, host: &Host<'_>, options: &Options) -> Result<(), Refusal> {
    // Stock prices the module as it is given, before any lowering.
    let code_sizes = options.stock_search.map(|_| stock::code_sizes(module, host));
    let split = |module: &Module<'_>| stage_parts(module, host, options, code_sizes.as_deref());
    let lowered = phase("splitting: lower", || lds::lowered(module, host, code_sizes.is_some()));
    let prepared = if code_sizes.is_some() { lowered } else { folding::folded(module, lowered) };
    match prepared {
        Some(mut duplicate) => duplicate.lend(split),
        None => split(module),
    }?
    .commit()?;
    Ok(())
}

fn stage_parts(
    module: &Module<'_>,
    host: &Host<'_>,
    options: &Options,
    code_sizes: Option<&[u64]>,
) -> Result<Staging, Refusal> {
    let Reading { mut graph, symbols, calls, .. } =
        phase("splitting: read", || symbols::read(module, host, options.policy()));
    lds::add_bonds(&mut graph, module, &symbols, &calls);
    // A copy would have to be kept alive, and a used list cannot hold the null that replaces it.
    for id in symbols.globals.indices().filter(|id| symbols.removable.contains(id)) {
        graph.pin(id, id, Reason::TargetFeatures);
    }
    let code = graph.nodes.iter_mut().filter(|node| node.has_code());
    code.zip(code_sizes.unwrap_or_default()).for_each(|(node, &size)| node.cost = size);
    let stock = options.stock_search.map(|search| (search, stock::read(module, &graph, &symbols, options)));
    let hashes: Option<Vec<u64>> =
        options.is_stable.then(|| symbols.globals.iter().map(names::hash).collect());
    let grouping = match (&stock, &hashes) {
        (Some((search, functions)), _) => Grouping::Stock(*search, functions),
        (None, Some(hashes)) => Grouping::Stable(hashes),
        (None, None) => Grouping::Balanced,
    };
    let plan = phase("splitting: plan", || split::plan(&mut graph, options.parts, &grouping));
    debug_assert_eq!(check(&graph, &plan, options.parts), Ok(()));

    let mut files = Staging::default();
    let emitter = Emitter::new(module, &symbols, &plan, options);
    let mut source = PartSource::new(module);
    // The primary part goes last, to take the debug info that no other part asked for.
    for number in (0..options.parts).filter(|&number| number != plan.primary).chain([plan.primary]) {
        log::debug!("part {number} costs {}", plan.parts[number].cost);
        let bitcode = phase("splitting: write a part", || {
            source.write_part(|part| emitter.build(part, number), |module| module.bitcode())
        })
        .ok_or(IncompletePart(number))?;
        files.add(&options.file(number), &bitcode)?;
    }
    if let Some(path) = options.files.get(FileKind::Manifest) {
        let name = |id: SymbolId| emitter.names.shown(id);
        let manifest = Manifest::new(&graph, &plan, &grouping, name, |number| options.file(number));
        files.add(path, &manifest.to_json()?)?;
    }
    Ok(files)
}
