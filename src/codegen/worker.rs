//! One job on a copy of the module, with a typed answer and a time limit.

use std::marker::PhantomData;
use std::time::Duration;
use std::{env, io, thread};

use serde::Serialize;
use serde::de::DeserializeOwned;
use thiserror::Error;

use crate::fault_injection;
use crate::llvm::{Child, Crash, Exit, Module, Scratch};

const TIMEOUT_VARIABLE: &str = "AMDGPU_RS_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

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

/// Dropping it ends the process.
pub struct Worker<T> {
    child: Child,
    timeout: Duration,
    answer: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Worker<T> {
    pub fn start(module: &Module<'_>, job: impl FnOnce(Scratch) -> T) -> Result<Self, WorkerError> {
        let timeout = timeout()?;
        let child = module.fork(|scratch| {
            fault_injection::panic_if_wanted("panic-in-worker");
            while fault_injection::is_wanted("worker-hangs") {
                thread::park();
            }
            serde_json::to_vec(&job(scratch)).expect("an answer has only string keys")
        })?;
        Ok(Worker { child, timeout, answer: PhantomData })
    }

    /// A panic in the job goes on here.
    pub fn finish(self) -> Result<Result<T, Crash>, WorkerError> {
        match self.child.wait(self.timeout)? {
            Exit::Returned(bytes) => Ok(Ok(serde_json::from_slice(&bytes).expect("the job wrote a `T`"))),
            Exit::Crashed(crash) => Ok(Err(crash)),
            Exit::Panicked(message) => panic!("in the forked process: {message}"),
            Exit::Killed { signal } => Err(WorkerError::Killed(signal)),
            Exit::TimedOut => Err(WorkerError::TimedOut(self.timeout)),
        }
    }
}
