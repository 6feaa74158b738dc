//! The program that the user names as the compiler.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use amdgpu_rs_core::text::printable;
use rustix::fs::Access;

use crate::capture::{Capture, Printed};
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
    let run = || {
        let (mut child, capture) = Capture::start(command, true)?;
        child.wait()?.success().then(|| capture.finish()).transpose()
    };
    run().map_err(|error| CompilerError::Start(shown(compiler), error))
}

/// A script may bear clang's name, and start another.
fn is_clang_itself(path: &Path) -> bool {
    let (name, mut start) = (file_name(path), [0; 4]);
    let version = name.strip_prefix("clang").map(|rest| rest.trim_start_matches('-'));
    version.is_some_and(|version| version.bytes().all(|digit| digit.is_ascii_digit()))
        && std::fs::File::open(path).and_then(|mut file| io::Read::read_exact(&mut file, &mut start)).is_ok()
        && start == *b"\x7fELF"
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
