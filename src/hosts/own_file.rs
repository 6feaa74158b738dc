//! Tells this plugin's file from those of other plugins.

use std::path::{Path, PathBuf};

use amdgpu_rs_report::output;

use crate::llvm::process;

fn path() -> Option<PathBuf> {
    process::loaded_objects().into_iter().find(|object| object.is_this_plugin).map(|object| object.path)
}

/// Whether a host that is told to load `other` loads this very file.
pub fn is_loaded_by(other: &Path) -> bool {
    path().is_some_and(|own| own.file_name() == Some(other.as_os_str()) || output::overwrites(other, &own))
}

/// The same, or a file of the same name.
pub fn is_copy(other: &Path) -> bool {
    path().is_some_and(|own| own.file_name() == other.file_name() || output::overwrites(other, &own))
}
