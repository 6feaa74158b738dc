//! `amdgpu-rs COMPILER ARGUMENT...`

#![forbid(unsafe_code)]

mod capture;
mod compiler;
pub mod job;
pub mod listing;

pub use compiler::{CompilerError, real_clang};
