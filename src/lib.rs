//! An LLVM pass plugin for AMD GPUs. docs/architecture.md is the map of this crate.
//!
//! Dependencies point one way: `plugin -> hosts -> passes -> {codegen -> llvm, report -> core}`.

mod codegen;
mod fault_injection;
mod hosts;
#[allow(unsafe_code)]
mod llvm;
mod options;
mod passes;
mod plugin;
