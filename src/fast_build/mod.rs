//! Compiles a module's kernels apart, in parallel and from a cache. docs/fast-builds.md gives the rules.
//!
//! The phases are the files: `cut`, `unit_spec`, `units` (which keys, looks up and compiles them), and `assemble` or
//! `relink`. They work on a copy of the module, so after any `Fallback` the host compiles it as usual.
#![forbid(unsafe_code)]

mod assemble;
mod bodies;
mod checksums;
mod compiled_unit;
mod cut;
mod entries;
mod fallback;
mod finishing;
mod history;
mod identity;
mod job;
mod names;
mod relink;
mod remarks;
mod report;
mod schedule;
mod serialized_unit;
mod team_cache;
mod type_names;
mod unit_module;
mod unit_names;
mod unit_passes;
mod unit_spec;
mod units;
mod unused_pointers;
mod worker;

use amdgpu_rs_cache::{Counts, Machine, Slots};
use rustc_hash::FxHashSet;

use crate::llvm::{Host, Module, PartSource, Standalone, phase};
use checksums::Checksums;
use cut::{CutModule, Optimizer};
pub use entries::Entries;
pub use fallback::{Fallback, warn};
use history::History;
pub use identity::of_tools;
pub use job::{BuildStage, Job, build};
pub use relink::OptimizedUnits;
pub use remarks::NAME as REMARK_NAME;
use remarks::Remarks;
use schedule::Scheduler;
pub use serialized_unit::renumber_cookies;
use serialized_unit::{CONTEXT_NAMES, Serializer};
use unit_passes::UnitPasses;
use units::Supplier;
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
    entries: &mut Entries,
    machine: Machine,
) -> Result<Built, Fallback> {
    let cores = machine.jobs.map_or(machine.cores.len(), usize::from);
    let scheduler = Scheduler { module, slots: Slots::new(machine, 0), cores };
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
    let mut copy = phase("cache: copy", || Standalone::neutral_copy(module, &CONTEXT_NAMES))
        .ok_or(Fallback::Module("LLVM cannot read the bitcode that it writes of it"))?;
    copy.lend(|copy| {
        let cut = &phase("cache: cut", || CutModule::new(copy, host, optimizer, job))?;
        if job.step.writes_bitcode() {
            relink::check_names(cut)?;
        }
        phase("cache: subtargets", || make_subtargets(module, host));

        let (mut specs, checksums) = (unit_spec::describe_units(copy, cut), &Checksums::of(copy));
        let tools = identity::of_tools().map_err(Fallback::UnknownTools)?;
        let mut supplier = Supplier {
            job_key: job.key(tools, &text),
            serializer: Serializer { source: PartSource::new(copy), cut, checksums, settings: &job.settings },
            compiler: Compiler { host, pipeline, job },
            scheduler,
        };
        let mut units = supplier.obtain(&mut specs, entries)?;

        assemble::check_outside(
            module,
            units.iter().flat_map(|unit| &unit.compiled.new_callees).map(Vec::as_slice),
        )?;
        let built = if job.step.writes_bitcode() {
            Built::Bitcode(OptimizedUnits::new(cut, checksums, &mut units))
        } else {
            let object = phase("cache: merge", || assemble::object(module, cut, checksums, &units, job))?;
            let figures = units.iter_mut().filter_map(|unit| unit.compiled.report.take());
            Built::Object(object, job.needs_report().then(|| report::of_module(module, figures).into()))
        };
        assemble::diagnostics(&units).iter().for_each(|diagnostic| module.replay(diagnostic));

        let remarks = Remarks { module, processor: &job.processor };
        remarks.on_shared_units(cut);
        phase("cache: history", || {
            let keys = specs.iter().zip(units.iter().map(|unit| unit.key));
            let history = History::load(entries.store(), module, (job, tools), cut, keys);
            remarks.on_misses(cut, &history, &specs, &units);
            history.save(entries);
        });
        let misses = units.iter().filter(|unit| unit.is_miss).count();
        let (hits, remote_hits) = (units.len() - misses, entries.remote_hits());
        remarks.on_hits(hits, misses, remote_hits);
        let [hits, misses, remote_hits] = [hits, misses, remote_hits.unwrap_or(0)].map(|count| count as u64);
        entries.store().count(&Counts { hits, misses, remote_hits, ..Counts::default() });
        Ok(built)
    })
}
