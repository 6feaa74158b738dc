//! How many workers a compile may run now. Nothing here waits: ask again when a worker ends, or after a while.

mod cores;
mod jobserver;
mod load;
mod memory;

use std::ffi::OsString;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cores::{Cores, Lock};
use jobserver::{Jobserver, Token};

use crate::settings::JOBS_VARIABLE;

/// Set for the launcher's jobs, each of which has its first slot from the launcher.
const LENT_VARIABLE: &str = "AMDGPU_RS_SLOT_IS_LENT";

/// What decides the number of workers.
#[derive(Clone, Debug)]
pub struct Machine {
    /// `AMDGPU_RS_JOBS`, which overrides the jobserver and the cores.
    pub jobs: Option<NonZeroUsize>,
    /// `MAKEFLAGS`, which may name a jobserver.
    pub make_flags: OsString,
    /// Another process holds this compile's own slot.
    pub is_lent: bool,
    /// The numbers of the cores that this process may use.
    pub cores: Vec<usize>,
    /// Where this user's compiles keep their locks on cores.
    pub lock_folder: PathBuf,
    /// The folder that has `proc` and `sys`, to ask about memory.
    pub root: PathBuf,
}

impl Machine {
    pub fn current(jobs: Option<NonZeroUsize>) -> Self {
        Self {
            jobs,
            make_flags: std::env::var_os("MAKEFLAGS").unwrap_or_default(),
            is_lent: std::env::var_os(LENT_VARIABLE).is_some(),
            cores: cores::usable(),
            // Not under `TMPDIR`, which differs between builds that share the cores.
            lock_folder: format!("/tmp/amdgpu-rs-cores-{}", rustix::process::geteuid().as_raw()).into(),
            root: "/".into(),
        }
    }
}

enum Source {
    Jobs(NonZeroUsize),
    Jobserver(Jobserver),
    Cores(Cores),
    /// The lock folder cannot be used, so nothing is known of other compiles.
    Nothing,
}

/// One compile's share of the machine. While it lives, the compile counts as using one core.
pub struct Slots {
    source: Source,
    root: PathBuf,
    worker_memory: u64,
    /// The most that was seen available since none of our workers ran.
    memory_when_idle: Option<u64>,
    /// Slots hold clones, so the counts tell how many are out.
    implicit: Arc<()>,
    extra: Arc<()>,
}

/// Permission to run one worker, until it is dropped. A forked child's copy gives nothing back.
#[must_use]
pub struct Slot {
    _count: Arc<()>,
    _token: Option<Token>,
    _lock: Option<Lock>,
}

impl Slots {
    /// `worker_memory` is an estimate of the bytes that one worker needs.
    pub fn new(machine: Machine, worker_memory: u64) -> Self {
        let source = (machine.jobs.map(Source::Jobs))
            .or_else(|| Jobserver::connect(&machine.make_flags).map(Source::Jobserver))
            .or_else(|| Cores::join(machine.lock_folder, machine.cores, machine.is_lent).map(Source::Cores))
            .unwrap_or(Source::Nothing);
        let (implicit, extra) = Default::default();
        Self { source, root: machine.root, worker_memory, memory_when_idle: None, implicit, extra }
    }

    pub fn set_worker_memory(&mut self, bytes: u64) {
        self.worker_memory = bytes;
    }

    /// The variables for child processes that each run in one of these slots, and may take further ones under the same
    /// limit. A fixed number becomes a jobserver in `folder`. No slot may be out.
    pub fn lend(&mut self, folder: &Path) -> io::Result<Vec<(&'static str, OsString)>> {
        let mut variables = vec![(LENT_VARIABLE, "1".into())];
        if let Source::Jobs(jobs) = self.source {
            let (jobserver, make_flags) = Jobserver::start(&folder.join("jobserver"), jobs.get() - 1)?;
            self.source = Source::Jobserver(jobserver);
            variables.extend([("MAKEFLAGS", make_flags), (JOBS_VARIABLE, OsString::new())]);
        }
        Ok(variables)
    }

    /// Whether a slot is a guess from the moment's load, and not a grant.
    pub fn goes_by_idle_cores(&self) -> bool {
        matches!(self.source, Source::Cores(_))
    }

    /// What limits the workers, for a log.
    pub fn source(&self) -> &'static str {
        match self.source {
            Source::Jobs(_) => JOBS_VARIABLE,
            Source::Jobserver(_) => "the jobserver",
            Source::Cores(_) => "idle cores",
            Source::Nothing => "an unusable lock folder",
        }
    }

    /// Gives the compile's own slot if that is free, so it never fails while no slot is out.
    pub fn try_acquire(&mut self) -> Option<Slot> {
        let extra = Arc::strong_count(&self.extra) - 1;
        if Arc::strong_count(&self.implicit) == 1 {
            if extra == 0 {
                self.memory_when_idle = None;
            }
            return Some(Slot { _count: self.implicit.clone(), _token: None, _lock: None });
        }
        let (_token, _lock) = match &mut self.source {
            Source::Jobs(jobs) if 1 + extra < jobs.get() => (None, None),
            Source::Jobserver(jobserver) => (Some(jobserver.try_acquire()?), None),
            Source::Cores(_) if load::fills_every_core(&self.root) => return None,
            Source::Cores(cores) => (None, Some(cores.try_acquire()?)),
            Source::Jobs(_) | Source::Nothing => return None,
        };
        self.has_memory_for(extra as u64 + 2).then(|| Slot { _count: self.extra.clone(), _token, _lock })
    }

    /// Workers that have just started have not taken their memory yet, so the present figure is not enough.
    fn has_memory_for(&mut self, workers: u64) -> bool {
        let Some(now) = memory::available(&self.root) else { return true };
        let when_idle = self.memory_when_idle.insert(self.memory_when_idle.unwrap_or(0).max(now));
        now >= self.worker_memory && *when_idle >= self.worker_memory.saturating_mul(workers)
    }
}
