//! Compiles a module's kernels apart, in parallel and from a cache. docs/fast-builds.md gives the rules.
//!
//! The phases are the files: `cut`, `blueprint` (which makes the keys), `entries`, `schedule` with `worker`, and
//! `assemble` or `relink`. None of them harms the module, so after any `Detour` the host compiles it as usual.
#![forbid(unsafe_code)]

mod assemble;
mod blueprint;
mod cut;
mod detour;
mod entries;
mod identity;
mod names;
mod relink;
mod remarks;
mod schedule;
mod team_cache;
mod unit_module;
mod unit_passes;
mod worker;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use amdgpu_rs_cache::remote::Remote;
use amdgpu_rs_cache::{Key, Machine, SizeLimit, Slots, Store};
use amdgpu_rs_report::usage::schema::Report;
use amdgpu_rs_report::usage::settings::Settings;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::llvm::{Host, Module, PartSource, Refusal, phase};
use crate::passes::Request;
use cut::{CutModule, Optimizer};
pub use detour::Detour;
use entries::Entries;
pub use relink::OptimizedUnits;
pub use remarks::NAME as REMARK_NAME;
use team_cache::TeamCache;
use unit_passes::UnitPasses;
use worker::Compiler;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Compile,
    /// A compile that writes bitcode for a later link, with the pipeline of any compile.
    Optimize,
    /// The same, with the pipeline that prepares for LTO.
    PreLink,
    Link,
}

impl Step {
    pub fn writes_bitcode(self) -> bool {
        matches!(self, Step::Optimize | Step::PreLink)
    }
}

/// One compile or link, as far as it is not in the module.
pub struct Job {
    pub folder: PathBuf,
    pub step: Step,
    /// The target and the host's arguments, but for those known to act only before the cut.
    pub configuration: Vec<Vec<u8>>,
    /// The user asked for remarks besides the cache's own.
    pub shows_remarks: bool,
    /// With their spellings. Those that edit come before those that report.
    pub requests: Vec<(Request, String)>,
    /// Bank conflicts depend on the blocks that these give.
    pub settings: Settings,
}

pub enum Built {
    /// With a report if a request needs one.
    Object(Vec<u8>, Option<Box<Report>>),
    Bitcode(OptimizedUnits),
}

impl Job {
    fn needs_report(&self) -> bool {
        self.requests.iter().any(|(request, _)| request.reports())
    }

    /// What all of the job's units have in their keys.
    fn key(&self, pipeline: &str) -> Result<Key, Detour> {
        let edits = self.requests.iter().filter(|(request, _)| request.edits());
        let mut key = Key::builder("job");
        key.field(identity::of_tools().map_err(Detour::UnknownTools)?.0)
            .list(&self.configuration)
            .field(pipeline);
        key.list(edits.map(|(_, spelling)| spelling));
        Ok(key
            .number(self.step as u64)
            .field([self.shows_remarks, self.needs_report()].map(u8::from))
            .finish())
    }
}

/// `None` if the host is to compile the module itself, and the user has been told why.
pub fn build(module: &Module<'_>, host: &Host<'_>, job: &Job) -> Result<Option<Built>, Refusal> {
    let (limit, machine) = (SizeLimit::from_env()?, Machine::from_env()?);
    let team = Remote::from_env()?.map(|remote| TeamCache::new(remote, module));
    let attempt = || {
        let store = Store::open(&job.folder, limit)?;
        build_units(module, host, job, Entries::new(store, team), machine)
    };
    let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or(Err(Detour::Panic));
    Ok(outcome.inspect_err(|detour| detour.explain(module)).ok())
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
    mut entries: Entries<'_, '_>,
    machine: Machine,
) -> Result<Built, Detour> {
    let cores = machine.jobs.map_or(machine.cores.len(), usize::from);
    let mut slots = Slots::new(machine, 0);
    let pipeline =
        host.default_pipeline(job.step == Step::PreLink).expect("the pass stands at the start of a pipeline");
    let text = pipeline.text(Box::new(UnitPasses::unused(job)));
    let optimizer = Optimizer {
        runs: pipeline.optimizes(),
        internalizes: text.contains("InternalizePass"),
        step: job.step,
    };
    if job.step.writes_bitcode() && !optimizer.runs {
        return Err(Detour::Module("this step has nothing to optimize"));
    }
    detour::check_module(module)?;
    if !job.shows_remarks {
        module.drop_location_tracking();
    }
    let cut = phase("cache: cut", || CutModule::new(module, host, optimizer))?;
    if job.step.writes_bitcode() {
        relink::check_names(&cut)?;
    }
    phase("cache: subtargets", || make_subtargets(module, host));

    let mut source = PartSource::new(module);
    let blueprints =
        phase("cache: keys", || blueprint::draw_all(module, &source, &cut, job.key(&text)?, &job.settings))?;
    let mut found =
        phase("cache: look up", || entries.get_all(&blueprints.iter().map(|unit| unit.key).collect_vec()));
    let misses = found.iter().positions(Option::is_none).collect_vec();
    let saved = found.iter().flatten().map(|entry| entry.compile_time).sum();
    let compiled = phase("cache: compile", || {
        let compiler = Compiler { module, host, pipeline, job, cut: &cut, blueprints: &blueprints };
        schedule::compile(&compiler, &mut source, &misses, &mut slots, cores, |unit, bytes| {
            found[unit] = Some(entries.put(&blueprints[unit].key, bytes));
        })
    });
    drop((source, slots));
    let (remote_hits, fault) = (entries.remote_hits(), entries.finish());
    compiled?;

    let mut found = found.into_iter().map(|entry| entry.expect("each miss was compiled")).collect_vec();
    assemble::check_outside(module, found.iter().flat_map(|entry| &entry.new_callees).map(Vec::as_slice))?;
    let built = if job.step.writes_bitcode() {
        Built::Bitcode(OptimizedUnits::new(&cut, &blueprints, &mut found))
    } else {
        let object = phase("cache: merge", || assemble::object(module, &cut, &blueprints, &found))?;
        Built::Object(object, job.needs_report().then(|| assemble::report(module, &mut found).into()))
    };
    fault.inspect(detour::warn);
    assemble::diagnostics(&blueprints, &found).for_each(|diagnostic| module.replay(&diagnostic));
    remarks::on_shared_units(module, &cut);
    remarks::on_hits(module, found.len() - misses.len(), misses.len(), saved, remote_hits);
    Ok(built)
}
