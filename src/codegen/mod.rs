//! Running the back end in workers, so that none of its failures can end the host.
#![forbid(unsafe_code)]

mod crashes;
mod workers;

pub use crashes::{Crashes, survive_crashes};
pub use workers::{WorkerError, Workers};
