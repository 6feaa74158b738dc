//! One compile or link through the cache: its settings, and what becomes of its faults.

use std::panic::{AssertUnwindSafe, catch_unwind};

use amdgpu_rs_cache::{Key, Machine, Settings};

use super::entries::Entries;
use super::{Built, Fallback, build_units, fallback, report};
use crate::llvm::{Host, Module, Refusal};
use crate::passes::Request;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuildStage {
    Compile,
    /// A compile that writes bitcode for a later link, with the pipeline of any compile.
    Optimize,
    /// The same, with the pipeline that prepares for LTO.
    PreLink,
    Link,
}

impl BuildStage {
    pub fn writes_bitcode(self) -> bool {
        matches!(self, BuildStage::Optimize | BuildStage::PreLink)
    }
}

/// What decides the result of a compile or a link, besides the module.
pub struct Job {
    pub step: BuildStage,
    pub processor: String,
    /// The target and the host's arguments, but for those known to act only before the cut.
    pub configuration: Vec<Vec<u8>>,
    /// The user asked for remarks besides the cache's own.
    pub shows_remarks: bool,
    /// With their spellings. Those that edit come before those that report.
    pub requests: Vec<(Request, String)>,
    /// From `config=`. Bank conflicts depend on the block sizes that it gives the kernels.
    pub settings: report::Settings,
    /// Hits are compiled again, and must come out the same.
    pub verifies: bool,
}

impl Job {
    pub(super) fn needs_report(&self) -> bool {
        self.requests.iter().any(|(request, _)| request.reports())
    }

    /// What all of the job's units have in their keys.
    pub(super) fn key(&self, tools: Key, pipeline: &str) -> Key {
        let edits = self.requests.iter().filter(|(request, _)| request.edits());
        let mut key = Key::builder("job");
        key.field(tools.0).list(&self.configuration).field(pipeline);
        key.list(edits.map(|(_, spelling)| spelling));
        key.number(self.step as u64).field([self.shows_remarks, self.needs_report()].map(u8::from)).finish()
    }
}

/// `None` if the host is to compile the module itself, and the user has been told why.
pub fn build(
    module: &Module<'_>,
    host: &Host<'_>,
    job: &Job,
    settings: &Settings,
) -> Result<Option<Built>, Refusal> {
    let outcome = Entries::open(settings).map_err(Fallback::from).and_then(|mut entries| {
        let attempt = || build_units(module, host, job, &mut entries, Machine::current(settings.jobs));
        let built = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or(Err(Fallback::Panic));
        // The caches' faults are told even if the compile goes on without them.
        _ = catch_unwind(AssertUnwindSafe(|| entries.finish().for_each(|fault| fallback::warn(&fault))));
        built
    });
    match outcome {
        Err(Fallback::Mismatch(unit)) => Err(unit.into()),
        _ => Ok(outcome.inspect_err(|fallback| fallback.explain(module, &job.processor, settings)).ok()),
    }
}
