//! `amdgpu-rs COMPILER ARGUMENT...`, which docs/launcher.md describes.
//!
//! `invocation` tells from the words alone whether a command may be HIP. If so, the driver prints its jobs, `listing`
//! reads them, `plan` arranges them as plain data, and `run` carries that out. `launch` chooses among these.

#![forbid(unsafe_code)]

mod capture;
mod compiler;
mod compiler_cache;
mod invocation;
pub mod job;
mod launch;
pub mod listing;
mod messages;
mod passes;
pub mod plan;
mod run;

pub use compiler::{CompilerError, DryRun, dry_run, file_name, real_clang};
pub use invocation::{Invocation, PASSES_VARIABLE};
pub use launch::launch;
pub use run::Signals;
