//! The program that the user names as the compiler.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use amdgpu_rs_core::text::printable;
use rustix::fs::Access;

use crate::capture::{Capture, Printed};
use crate::compiler_cache::COMPILER_VARIABLE;
use crate::listing::Listing;

#[derive(Debug, thiserror::Error)]
pub enum CompilerError {
    #[error("cannot run '{0}': {1}")]
    Start(String, io::Error),
    #[error("'{0}' runs no clang for a HIP source; name clang++, amdclang++ or hipcc")]
    NotClang(String),
}

pub fn shown(word: impl AsRef<OsStr>) -> String {
    printable(&word.as_ref().to_string_lossy()).into_owned()
}

pub fn file_name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The file that a shell would run for this word.
pub fn find_program(word: &OsStr) -> Option<PathBuf> {
    let runs = |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    if word.as_encoded_bytes().contains(&b'/') {
        return Some(word.into()).filter(runs);
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(word)).find(runs)
}

/// Has the driver print its jobs, and run none. `flags` go first, since no flag may follow `--`. `None` if it refuses
/// the command.
pub fn dry_run(
    compiler: &OsStr,
    flags: &[&str],
    arguments: &[OsString],
    temporaries: &Path,
) -> Result<Option<Printed>, CompilerError> {
    let mut command = Command::new(compiler);
    command.arg("-###").args(flags).args(arguments).env("TMPDIR", temporaries).stdin(Stdio::null());
    command.env_remove(COMPILER_VARIABLE);
    let run = || {
        let (mut child, capture) = Capture::start(command, true)?;
        child.wait()?.success().then(|| capture.finish()).transpose()
    };
    run().map_err(|error| CompilerError::Start(shown(compiler), error))
}

fn starts_with(path: &Path, mark: &[u8]) -> bool {
    let mut start = vec![0; mark.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == mark
}

pub fn is_script(word: &OsStr) -> bool {
    find_program(word).is_some_and(|path| starts_with(&path, b"#!"))
}

/// A script may bear clang's name, and start another.
fn is_clang_itself(path: &Path) -> bool {
    let name = file_name(path);
    let version = name.strip_prefix("clang").map(|rest| rest.trim_start_matches('-'));
    version.is_some_and(|version| version.bytes().all(|digit| digit.is_ascii_digit()))
        && starts_with(path, b"\x7fELF")
}

/// The clang that runs the compiles of `compiler`, which is clang, amdclang++ or hipcc.
pub fn real_clang(compiler: &OsStr) -> Result<PathBuf, CompilerError> {
    let file = find_program(compiler).and_then(|path| path.canonicalize().ok());
    if let Some(clang) = file.filter(|file| is_clang_itself(file)) {
        return Ok(clang);
    }
    let flags = ["--offload-arch=gfx90a", "-nogpuinc", "-nogpulib", "-c", "-x", "hip", "/dev/null"];
    let printed = dry_run(compiler, &flags, &[], &env::temp_dir())?.unwrap_or_default();
    let listing = Listing::read(&String::from_utf8_lossy(&printed.errors)).unwrap_or_default();
    listing.clang().map(PathBuf::from).ok_or_else(|| CompilerError::NotClang(shown(compiler)))
}
