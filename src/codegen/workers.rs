//! Jobs on copies of the module, each in a process of its own and with a time limit.

use std::time::{Duration, Instant};
use std::{io, thread};

use amdgpu_rs_cache::SettingError;
use amdgpu_rs_cache::settings::{TIMEOUT_VARIABLE, worker_timeout};
use thiserror::Error;

use crate::fault_injection;
use crate::llvm::{Child, Crash, Exit, HeldInterrupts, Module, Scratch};

const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Failures that say nothing about the module, so that no result may be made of them.
#[derive(Debug, Error)]
pub enum WorkerError {
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error("it was interrupted")]
    Interrupted,
    #[error("cannot fork to run the back end: {0}")]
    System(#[from] io::Error),
    #[error("the back end was killed{}, perhaps for lack of memory", by_signal(*.0))]
    Killed(Option<i32>),
    #[error("the back end did not finish within {} s; set {TIMEOUT_VARIABLE} to allow it more seconds", .0.as_secs())]
    TimedOut(Duration),
}

fn by_signal(signal: Option<i32>) -> String {
    signal.map(|number| format!(" by signal {number}")).unwrap_or_default()
}

/// What a job returned, or how the back end crashed under it.
pub type Answer = Result<Vec<u8>, Crash>;

struct Worker<Key> {
    key: Key,
    child: Child,
    waited: Duration,
}

/// The jobs that are running, each known by a key. Dropping it ends them.
pub struct Workers<Key> {
    running: Vec<Worker<Key>>,
    timeout: Duration,
    /// Last, so that a signal takes effect only once the workers and their keys are gone.
    interrupts: Option<HeldInterrupts>,
}

impl<Key> Workers<Key> {
    /// For keys that hold something borrowed, such as a jobserver's token. A signal that would end the process
    /// makes the next wait fail, and ends the process when this is dropped.
    pub fn new() -> Result<Self, WorkerError> {
        Ok(Workers { interrupts: Some(HeldInterrupts::start()), ..Self::leaving_signals_alone()? })
    }

    /// For a host that may have threads and handlers of its own.
    pub fn leaving_signals_alone() -> Result<Self, WorkerError> {
        Ok(Workers { running: Vec::new(), timeout: worker_timeout()?, interrupts: None })
    }

    pub fn start(
        &mut self,
        key: Key,
        module: &Module<'_>,
        job: impl FnOnce(Scratch) -> Vec<u8>,
    ) -> Result<(), WorkerError> {
        let child = module.fork(|scratch| {
            fault_injection::panic_if_wanted("panic-in-worker");
            while fault_injection::is_wanted("worker-hangs") {
                thread::park();
            }
            job(scratch)
        })?;
        self.running.push(Worker { key, child, waited: Duration::ZERO });
        Ok(())
    }

    /// Waits for any job to end; `None` if none is running. A panic in the job goes on here.
    pub fn wait(&mut self) -> Result<Option<(Key, Answer)>, WorkerError> {
        while !self.running.is_empty() {
            if let Some(finished) = self.wait_at_most(LONGEST_WAIT)? {
                return Ok(Some(finished));
            }
        }
        Ok(None)
    }

    pub fn len(&self) -> usize {
        self.running.len()
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// The same, but `None` too if no job ends in that time.
    pub fn wait_at_most(&mut self, patience: Duration) -> Result<Option<(Key, Answer)>, WorkerError> {
        let start = Instant::now();
        let ended = Child::first_to_end(self.running.iter().map(|worker| &worker.child), patience)?;
        if self.interrupts.as_ref().is_some_and(HeldInterrupts::is_pending) {
            return Err(WorkerError::Interrupted);
        }
        // A longer wait than was asked for means that the build was suspended, which must not count.
        let waited = start.elapsed().min(patience);
        self.running.iter_mut().for_each(|worker| worker.waited += waited);
        let Some(index) = ended else {
            let is_late = self.running.iter().any(|worker| worker.waited >= self.timeout);
            return if is_late { Err(WorkerError::TimedOut(self.timeout)) } else { Ok(None) };
        };
        let Worker { key, child, .. } = self.running.remove(index);
        match child.wait()? {
            Exit::Returned(bytes) => Ok(Some((key, Ok(bytes)))),
            Exit::Crashed(crash) => Ok(Some((key, Err(crash)))),
            Exit::Panicked(message) => panic!("in the forked process: {message}"),
            Exit::Killed { signal } => Err(WorkerError::Killed(signal)),
        }
    }
}
