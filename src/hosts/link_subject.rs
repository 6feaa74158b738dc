//! What a device link is building.
//!
//! The linked module keeps no name, and under clang the linker's own output is a temporary with a
//! random one. The name that the user knows stands only on the command line of clang's driver.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{iter, process};

use itertools::Itertools;

use crate::llvm::tool;

struct Command(Vec<OsString>);

impl Command {
    fn of(process: u32) -> Option<Self> {
        let line = fs::read(format!("/proc/{process}/cmdline")).ok()?;
        let words = line.split(|&byte| byte == 0).filter(|word| !word.is_empty());
        Some(Command(words.flat_map(|word| expand(OsStr::from_bytes(word))).collect()))
    }

    fn program_is(&self, kind: &str) -> bool {
        let program = self.0.first().and_then(|path| Path::new(path).file_name());
        program.is_some_and(|name| name.to_string_lossy().contains(kind))
    }

    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    fn output(&self) -> Option<PathBuf> {
        let words = self.0.iter().tuple_windows().filter_map(|(word, next)| match word.as_bytes() {
            b"-o" | b"--output" => Some(next.as_bytes()),
            _ => next.as_bytes().strip_prefix(b"--output="),
        });
        let joined = || self.0.iter().rev().find_map(|word| word.as_bytes().strip_prefix(b"-o"));
        words.last().or_else(joined).map(|path| OsStr::from_bytes(path).into())
    }

    /// The source of a link whose whole input is one bitcode file.
    fn only_source(&self) -> Option<PathBuf> {
        let inputs = self.0.iter().filter(|word| starts_with(word, &[b"BC\xc0\xde", b"!<ar"]));
        tool::source_in_bitcode(&fs::read(inputs.exactly_one().ok()?).ok()?)
    }
}

/// The words of a response file, or else the word itself.
fn expand(word: &OsStr) -> Vec<OsString> {
    let text = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes).filter(|path| is_file(path));
    match text.and_then(|path| shlex::split(&fs::read_to_string(path).ok()?)) {
        Some(words) => words.into_iter().map(OsString::from).collect(),
        None => vec![word.to_owned()],
    }
}

/// Reading anything else, a pipe for one, would take bytes from the tool.
fn is_file(path: &OsStr) -> bool {
    Path::new(path).is_file()
}

fn starts_with(path: &OsStr, magic_numbers: &[&[u8; 4]]) -> bool {
    let mut start = [0; 4];
    is_file(path)
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && magic_numbers.contains(&&start)
}

fn parent(process: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
}

/// The program or library being linked, or the source file if clang links each on its own.
pub fn find() -> Option<PathBuf> {
    let linker = Command::of(process::id())?;
    // The new offload driver puts clang-linker-wrapper and a second clang between the two.
    let ancestors = iter::successors(parent(process::id()), |&process| parent(process));
    let Some(driver) = ancestors.map_while(Command::of).take_while(|up| up.program_is("clang")).last() else {
        return linker.output().filter(|_| linker.program_is("ld"));
    };
    let source = if driver.has("-fgpu-rdc") { None } else { linker.only_source() };
    Some(source.or_else(|| driver.output()).unwrap_or_else(|| "a.out".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_output_however_it_is_spelled() {
        let output = |line: &str| Command(line.split(' ').map(OsString::from).collect()).output();
        for line in ["clang -o x -o app a.o", "clang a.o -oapp", "clang --output=app", "ld --output app"] {
            assert_eq!(output(line), Some("app".into()), "{line}");
        }
        assert_eq!(output("clang --offload-arch=gfx90a a.o"), None);
    }
}
