//! Puts our passes into the pipelines that clang, lld and llc build. docs/toolchains.md gives the rules.
#![forbid(unsafe_code)]

mod cached_build;
mod cached_host;
mod checked_settings;
mod command_line;
mod compile_step;
mod driver_jobs;
mod environment;
mod extension_points;
mod file_names;
mod flags;
mod link_subject;
mod own_file;
mod pass_list;
mod pipeline;
mod settings;
mod skip;
mod tool;
mod wrong_llvm;

pub use extension_points::{ExtensionPoints, warn_if_never_called};
pub use pipeline::Pipeline;
pub use tool::Tool;
pub use wrong_llvm::report_wrong_llvm;
