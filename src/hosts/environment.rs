//! The variables through which a build talks to the plugin. `Settings` reads those that have a flag too.

use std::env;
use std::ffi::OsString;

pub const PASSES: &str = "AMDGPU_RS_PASSES";
pub const CACHE: &str = amdgpu_rs_cache::settings::FOLDER_VARIABLE;
pub const ROOT: &str = "AMDGPU_RS_ROOT";
pub const LINK_SUBJECT: &str = "AMDGPU_RS_LINK_SUBJECT";

/// An empty variable counts as unset.
pub fn get(variable: &str) -> Option<OsString> {
    env::var_os(variable).filter(|value| !value.is_empty())
}
