//! Plain data that describes a module, and the planners that work on it. Nothing here names LLVM.
#![forbid(unsafe_code)]

pub mod flag_files;
pub mod model;
pub mod plan;
pub mod text;
