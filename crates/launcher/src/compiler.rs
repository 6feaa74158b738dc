//! The program that the user names as the compiler.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use amdgpu_rs_core::text::printable;
use rustix::fs::Access;

use crate::capture::Capture;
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

pub struct DryRun {
    /// `None` if the jobs cannot be read.
    pub listing: Option<Listing>,
    pub is_refused: bool,
    /// What hipcc or a script printed on standard output.
    pub output: Vec<u8>,
}

/// Has the driver print its jobs, and run none. With `may_be_terminal`, they get the colours of a real run.
pub fn dry_run(
    compiler: &OsStr,
    arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    temporaries: &Path,
    may_be_terminal: bool,
) -> Result<DryRun, CompilerError> {
    let mut command = Command::new(compiler);
    command.arg("-###").args(arguments).env("TMPDIR", temporaries).stdin(Stdio::null());
    command.env("CCACHE_DISABLE", "1").env_remove(COMPILER_VARIABLE);
    let run = || {
        let (mut child, capture) = Capture::start(command, may_be_terminal)?;
        Ok((child.wait()?, capture.finish()?))
    };
    let (status, printed) = run().map_err(|error| CompilerError::Start(shown(compiler), error))?;
    let listing = Listing::read(&String::from_utf8_lossy(&printed.errors));
    // An older driver that only prints its jobs exits with 0 after an error.
    let has_error = listing.as_ref().is_some_and(|listing| listing.messages.contains("error: "));
    Ok(DryRun { listing, is_refused: has_error || !status.success(), output: printed.output })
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
    let listing = dry_run(compiler, flags, &env::temp_dir(), false)?.listing.unwrap_or_default();
    listing.clang().map(PathBuf::from).ok_or_else(|| CompilerError::NotClang(shown(compiler)))
}
