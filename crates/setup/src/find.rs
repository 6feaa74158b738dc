//! The plugin for a compile. This runs for each one, so it starts no process and reads no large file.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use amdgpu_rs_core::text::printable;

use crate::PLUGIN_VARIABLE;
use crate::origin::Origin;
use crate::shelf::Shelf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Missing {
    NotSetUp,
    CompilerChanged,
    OtherBuild,
    FailedTest,
    /// The variable's.
    NoSuchFile(PathBuf),
}

impl fmt::Display for Missing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSetUp => write!(out, "no plugin is set up for this compiler"),
            Self::CompilerChanged => write!(out, "the compiler has changed since its plugin was set up"),
            Self::OtherBuild => {
                write!(out, "this compiler's plugin was set up by another build of amdgpu-rs")
            }
            Self::FailedTest => write!(out, "the plugin failed its test with this compiler"),
            Self::NoSuchFile(path) => {
                write!(out, "{PLUGIN_VARIABLE} is '{}', which is no file", printable(&path.to_string_lossy()))
            }
        }
    }
}

impl std::error::Error for Missing {}

impl Missing {
    /// `compiler` is the word that the user gave.
    pub fn cure(&self, compiler: &OsStr) -> String {
        let compiler = compiler.to_string_lossy();
        let command =
            format!("`amdgpu-rs setup {}`", printable(&shlex::try_quote(&compiler).unwrap_or_default()));
        match self {
            Self::NoSuchFile(_) => format!("correct it, or unset it and run {command}"),
            Self::FailedTest => format!("run {command} to see why"),
            _ => format!("run {command}"),
        }
    }

    /// For the cache's counts.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NotSetUp | Self::NoSuchFile(_) => "no plugin",
            Self::CompilerChanged | Self::OtherBuild => "the plugin is out of date",
            Self::FailedTest => "the plugin failed its test",
        }
    }
}

/// The full path of the one that the variable names, or else of the one that `setup` kept, or else of the one beside
/// the command if that was built for this clang's LLVM. Never one that failed its test.
pub fn find_plugin(clang: &Path) -> Result<PathBuf, Missing> {
    let origin = Origin::current();
    if let Some(named) = origin.plugin.as_ref().filter(|plugin| !plugin.is_file()) {
        return Err(Missing::NoSuchFile(named.clone()));
    }
    let clang = clang.canonicalize().unwrap_or_else(|_| clang.to_owned());
    let missing = match Shelf::find(&clang, origin.id) {
        Some((record, _)) if !record.is_current() => Some(Missing::CompilerChanged),
        Some((record, _)) if !record.has_passed => return Err(Missing::FailedTest),
        Some((_, kept)) => match kept.or_else(|| origin.plugin.clone()).filter(|plugin| plugin.is_file()) {
            Some(plugin) => return Ok(plugin),
            None => Some(Missing::NotSetUp),
        },
        None => None,
    };
    let unrecorded = || if Shelf::has_any_record(&clang) { Missing::OtherBuild } else { Missing::NotSetUp };
    origin.plugin_for(&clang).map(Path::to_owned).ok_or_else(|| missing.unwrap_or_else(unrecorded))
}
