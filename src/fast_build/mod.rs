//! Compiles a module's kernels apart, in parallel and from a cache. docs/fast-builds.md gives the rules.
//!
//! The phases are the files: `cut`, `unit_spec` (which makes the keys), `entries`, `schedule` with `worker`, and
//! `assemble` or `relink`. None of them harms the module, so after any `Fallback` the host compiles it as usual.
#![forbid(unsafe_code)]

mod assemble;
mod compiled_unit;
mod cut;
mod entries;
mod fallback;
mod identity;
mod job;
mod names;
mod relink;
mod remarks;
mod report;
mod schedule;
mod team_cache;
mod unit_module;
mod unit_passes;
mod unit_spec;
mod worker;

use amdgpu_rs_cache::{Machine, Slots};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::llvm::{Host, Module, PartSource, phase};
use cut::{CutModule, Optimizer};
use entries::Entries;
pub use fallback::Fallback;
pub use job::{BuildStage, Job, build};
pub use relink::OptimizedUnits;
pub use remarks::NAME as REMARK_NAME;
use unit_passes::UnitPasses;
use worker::Compiler;

pub enum Built {
    /// With a report if a request needs one.
    Object(Vec<u8>, Option<Box<report::Figures>>),
    Bitcode(OptimizedUnits),
}

/// LLVM prints what it dislikes about a processor or its features when it first makes the subtarget.
/// Doing that here has it said once, whether or not any unit is compiled, and saves each worker the time.
fn make_subtargets(module: &Module<'_>, host: &Host<'_>) {
    let mut seen = FxHashSet::default();
    for function in module.functions().filter(|function| !function.is_declaration()) {
        if seen.insert(["target-cpu", "target-features"].map(|name| function.string_attribute(name))) {
            host.features_of(function);
        }
    }
}

fn build_units(
    module: &Module<'_>,
    host: &Host<'_>,
    job: &Job,
    entries: &mut Entries<'_, '_>,
    machine: Machine,
) -> Result<Built, Fallback> {
    let cores = machine.jobs.map_or(machine.cores.len(), usize::from);
    let mut slots = Slots::new(machine, 0);
    let pipeline = host
        .default_pipeline(job.step == BuildStage::PreLink)
        .expect("the pass stands at the start of a pipeline");
    let text = pipeline.text(Box::new(UnitPasses::unused(job)));
    let optimizer = Optimizer {
        runs: pipeline.optimizes(),
        internalizes: text.contains("InternalizePass"),
        step: job.step,
    };
    if job.step.writes_bitcode() && !optimizer.runs {
        return Err(Fallback::Module("this step has nothing to optimize"));
    }
    fallback::check_module(module)?;
    if !job.shows_remarks {
        module.drop_location_tracking();
    }
    let cut = phase("cache: cut", || CutModule::new(module, host, optimizer))?;
    if job.step.writes_bitcode() {
        relink::check_names(&cut)?;
    }
    phase("cache: subtargets", || make_subtargets(module, host));

    let mut source = PartSource::new(module);
    let specs = phase("cache: keys", || {
        unit_spec::describe_units(module, &source, &cut, job.key(&text)?, &job.settings)
    })?;
    let mut found =
        phase("cache: look up", || entries.get_all(&specs.iter().map(|unit| unit.key).collect_vec()));
    let misses = found.iter().positions(Option::is_none).collect_vec();
    let saved = found.iter().flatten().map(|entry| entry.compile_time).sum();
    let compiled = phase("cache: compile", || {
        let compiler = Compiler { module, host, pipeline, job, cut: &cut, specs: &specs };
        schedule::compile(&compiler, &mut source, &misses, &mut slots, cores, |unit, bytes| {
            found[unit] = Some(entries.put(&specs[unit].key, bytes));
        })
    });
    drop((source, slots));
    compiled?;

    let mut found = found.into_iter().map(|entry| entry.expect("each miss was compiled")).collect_vec();
    assemble::check_outside(module, found.iter().flat_map(|entry| &entry.new_callees).map(Vec::as_slice))?;
    let built = if job.step.writes_bitcode() {
        Built::Bitcode(OptimizedUnits::new(&cut, &specs, &mut found))
    } else {
        let object = phase("cache: merge", || assemble::object(module, &cut, &specs, &found))?;
        Built::Object(
            object,
            job.needs_report().then(|| {
                report::of_module(module, found.iter_mut().filter_map(|unit| unit.report.take())).into()
            }),
        )
    };
    assemble::diagnostics(&specs, &found).for_each(|diagnostic| module.replay(&diagnostic));
    remarks::on_shared_units(module, &cut);
    remarks::on_hits(module, found.len() - misses.len(), misses.len(), saved, entries.remote_hits());
    Ok(built)
}
