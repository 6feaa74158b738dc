//! Compiles as much of a module as the back end can.

use std::cell::LazyCell;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::workers::{WorkerError, Workers};
use crate::llvm::{Crash, Function, Module, Scratch};

/// Each function that crashes the back end costs another code generation, so their number is bounded.
const MOST_CRASHES: usize = 16;

#[derive(Default)]
pub struct Crashes(Vec<Crash>);

impl Crashes {
    /// Whether the back end crashed in this function.
    pub fn blame(&self, function: Function<'_>) -> bool {
        let symbol = LazyCell::new(|| function.symbol());
        self.0.iter().any(|crash| crash.function.as_ref() == Some(&symbol))
    }

    pub fn messages(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|crash| {
            let place = crash.function.as_ref().map(|symbol| format!(" in {symbol}")).unwrap_or_default();
            format!("the back end stopped{place}: {}", crash.reason)
        })
    }
}

/// Runs `job` in a worker, and again after each crash in a new function, which it should then leave out.
/// An error of the job counts as a crash in no function. If no run succeeds, gives the crashes.
pub fn survive_crashes<T: Serialize + DeserializeOwned>(
    module: &Module<'_>,
    job: impl Fn(Scratch, &Crashes) -> Result<T, String>,
) -> Result<Result<T, Crashes>, WorkerError> {
    let (mut workers, mut crashes) = (Workers::leaving_signals_alone()?, Crashes::default());
    loop {
        log::debug!("generating code for {}", module.source_path().display());
        workers.start((), module, |scratch| {
            rmp_serde::to_vec(&job(scratch, &crashes)).expect("a vector takes any bytes")
        })?;
        let ((), answer) = workers.wait()?.expect("a job is running");
        let crash = match answer.map(|bytes| rmp_serde::from_slice(&bytes).expect("the job wrote this type"))
        {
            Ok(Ok(answer)) => return Ok(Ok(answer)),
            Ok(Err(reason)) => Crash { reason, function: None },
            Err(crash) => crash,
        };
        let is_new = crash.function.is_some() && crashes.0.iter().all(|old| old.function != crash.function);
        crashes.0.push(crash);
        if !is_new || crashes.0.len() > MOST_CRASHES {
            return Ok(Err(crashes));
        }
    }
}
