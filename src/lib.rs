//! An LLVM pass plugin for AMD GPUs. docs/architecture.md is the map of this crate.
//!
//! Dependencies point one way: `plugin -> automatic -> passes -> {report -> plan -> model, llvm}`.

mod hosts;
#[allow(unsafe_code)]
mod llvm;
mod options;
mod output;
mod passes;
mod plugin;
