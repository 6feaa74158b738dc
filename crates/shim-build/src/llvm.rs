//! An LLVM to build against, as its llvm-config describes it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::{at, run, start};

/// The section of a plugin that holds [`describe_headers`] of its LLVM.
pub const HEADERS_SECTION: &str = ".amdgpu_rs.llvm";
const CONFIG_HEADER: &str = "llvm/Config/llvm-config.h";

/// Tells one build of LLVM from another, wherever it is installed.
pub fn describe_headers(include: &Path) -> io::Result<Vec<u8>> {
    let config = include.join(CONFIG_HEADER);
    let revision = fs::read(include.join("llvm/Support/VCSRevision.h")).unwrap_or_default();
    Ok([fs::read(&config).map_err(at(&config))?, revision].concat())
}

pub struct Llvm {
    pub version: String,
    /// What the user should know of this choice, or nothing.
    pub note: String,
    pub(crate) programs: PathBuf,
    pub(crate) include: PathBuf,
    pub(crate) libraries: PathBuf,
    /// What its headers need from a compile, besides their folder.
    pub(crate) flags: Vec<String>,
}

impl Llvm {
    /// Asks `script`, which is scripts/find-llvm.
    pub fn find(script: &Path, arguments: &[&OsStr]) -> io::Result<Self> {
        let done = start(Command::new("bash").arg(script).args(arguments))?;
        let note = String::from_utf8_lossy(&done.stderr).trim_end().to_owned();
        if !done.status.success() {
            return Err(io::Error::other(note));
        }
        let config = OsStr::from_bytes(done.stdout.trim_ascii_end());
        let ask = |question| {
            Ok::<_, io::Error>(run(Command::new(config).arg(question))?.stdout.trim_ascii().to_vec())
        };
        let text = |question| ask(question).map(|answer| String::from_utf8_lossy(&answer).into_owned());
        let folder = |question| std::path::absolute(OsStr::from_bytes(&ask(question)?));

        let include = folder("--includedir")?;
        // The folder is not quoted there, and may hold spaces.
        let flags = text("--cxxflags")?.replace(&*include.to_string_lossy(), "");
        let flags = flags.split_whitespace().filter(|flag| flag.starts_with('-') && !flag.starts_with("-I"));
        let no_assertions = (text("--assertion-mode")? == "OFF").then_some("-DNDEBUG");
        Ok(Llvm {
            version: text("--version")?,
            note,
            programs: folder("--bindir")?,
            include,
            libraries: folder("--libdir")?,
            flags: flags.chain(no_assertions).map(str::to_owned).collect(),
        })
    }

    /// A package manager that replaces the headers replaces this one.
    pub fn config_header(&self) -> PathBuf {
        self.include.join(CONFIG_HEADER)
    }

    /// The plugin must use LLVM's own standard library, whose types cross the boundary.
    pub fn uses_libcxx(&self) -> bool {
        self.flags.iter().any(|flag| flag == "-stdlib=libc++")
    }

    pub fn clang(&self) -> PathBuf {
        self.programs.join("clang++")
    }
}
