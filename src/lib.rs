//! An LLVM pass plugin for AMD GPUs. docs/architecture.md is the map of this crate.
//!
//! Dependencies point one way: `plugin -> hosts -> host_cache -> fast_build -> passes -> {codegen -> llvm, report -> core}`.

mod codegen;
mod fast_build;
mod fault_injection;
mod host_cache;
mod hosts;
#[allow(unsafe_code)]
mod llvm;
mod options;
mod passes;
mod plugin;
