//! The plugin for a compiler: `amdgpu-rs setup` builds, tests and keeps it, and the launcher finds it.

#![forbid(unsafe_code)]

mod find;
mod link;
mod origin;
mod sections;
mod set_up;
mod shelf;
mod stamp;
mod trial;

pub use find::{Missing, find_plugin};
pub use set_up::{Progress, Request, set_up};
pub use trial::Verdict;

/// Names a plugin to use in place of the one that would be found.
pub const PLUGIN_VARIABLE: &str = "AMDGPU_RS_PLUGIN";
const PLUGIN_NAME: &str = "libamdgpu_rs.so";
const ARCHIVE_NAME: &str = "libamdgpu_rs.a";
