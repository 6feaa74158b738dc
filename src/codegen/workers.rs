//! Jobs on copies of the module, each in a process of its own and with a time limit.

use std::time::{Duration, Instant};
use std::{env, io, thread};

use thiserror::Error;

use crate::fault_injection;
use crate::llvm::{Child, Crash, Exit, Module, Scratch};

const TIMEOUT_VARIABLE: &str = "AMDGPU_RS_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Failures that say nothing about the module, so that no result may be made of them.
#[derive(Debug, Error)]
pub enum WorkerError {
    #[error("{TIMEOUT_VARIABLE} is '{0}'; expected a number of seconds, or 0 for no limit")]
    BadTimeout(String),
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

fn timeout() -> Result<Duration, WorkerError> {
    let text = env::var_os(TIMEOUT_VARIABLE).unwrap_or_default();
    match text.to_string_lossy().trim() {
        "" => Ok(DEFAULT_TIMEOUT),
        text => match text.parse() {
            Ok(0) => Ok(Duration::MAX),
            Ok(seconds) => Ok(Duration::from_secs(seconds)),
            Err(_) => Err(WorkerError::BadTimeout(text.escape_debug().to_string())),
        },
    }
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
}

impl<Key> Workers<Key> {
    pub fn new() -> Result<Self, WorkerError> {
        Ok(Workers { running: Vec::new(), timeout: timeout()? })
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
        // The cap leaves out the time that a build is suspended.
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
