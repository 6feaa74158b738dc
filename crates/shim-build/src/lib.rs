//! How the plugin is made for one LLVM. The root package's build script and `amdgpu-rs setup` both follow this.
//!
//! It has no dependencies, since cargo compiles it twice.

#![forbid(unsafe_code)]

mod compiler;
mod llvm;
pub mod sources;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io};

pub use compiler::{Compiler, Objects, Units};
pub use llvm::{HEADERS_SECTION, Llvm, describe_headers};

fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("'{}': {error}", path.display()))
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).map_err(at(folder))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

fn start(command: &mut Command) -> io::Result<Output> {
    let program = command.get_program().display().to_string();
    command.output().map_err(|error| io::Error::other(format!("cannot run '{program}': {error}")))
}

/// A failure is an error that holds the command's messages.
pub fn run(command: &mut Command) -> io::Result<Output> {
    let done = start(command)?;
    if done.status.success() {
        return Ok(done);
    }
    let (program, said) = (command.get_program().display(), String::from_utf8_lossy(&done.stderr));
    Err(io::Error::other(format!("'{program}' failed ({})\n{}", done.status, said.trim_end())))
}
