//! What a device link is building.
//!
//! The linked module keeps no name, and under clang the linker's own output is a temporary with a
//! random one. The name that the user knows stands only on the command line of clang's driver.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::command_line::Command;
use super::environment;
use crate::llvm::tool;

/// The source of a link whose whole input is one bitcode file.
fn only_source(linker: &Command) -> Option<PathBuf> {
    let inputs =
        linker.words.iter().map(Path::new).filter(|path| starts_with(path, &[b"BC\xc0\xde", b"!<ar"]));
    tool::source_in_bitcode(&fs::read(inputs.exactly_one().ok()?).ok()?)
}

pub fn starts_with(path: &Path, magic_numbers: &[&[u8; 4]]) -> bool {
    let mut start = [0; 4];
    // Reading anything but a file, a pipe for one, would take bytes from the tool.
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && magic_numbers.contains(&&start)
}

/// The program or library being linked, or the source file if clang links each on its own.
pub fn find() -> Option<PathBuf> {
    let given = environment::get(environment::LINK_SUBJECT).map(PathBuf::from);
    let Some(linker) = Command::own() else { return given };
    let Some(driver) = Command::driver() else {
        return given.or_else(|| linker.output().filter(|_| linker.program_is("ld")));
    };
    // The links of one command's sources keep their own names, or they would share their files.
    let source = if driver.has("-fgpu-rdc") { None } else { only_source(&linker) };
    Some(source.or(given).or_else(|| driver.output()).unwrap_or_else(|| "a.out".into()))
}

/// Whether LLVM made the name up, as in /tmp/k-gfx90a-3d11fc.out.
pub fn is_temporary(subject: &Path) -> bool {
    let folder = ["TMPDIR", "TMP", "TEMP", "TEMPDIR"].into_iter().find_map(environment::get);
    is_random_in(subject, Path::new(&folder.unwrap_or_else(|| "/tmp".into())))
}

fn is_random_in(subject: &Path, folder: &Path) -> bool {
    let stem = subject.file_stem().unwrap_or_default().to_string_lossy();
    let is_random = |tail: &str| tail.len() == 6 && tail.bytes().all(|digit| digit.is_ascii_hexdigit());
    subject.parent() == Some(folder) && stem.rsplit_once('-').is_some_and(|(_, tail)| is_random(tail))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_temporaries_from_programs() {
        let is_random = |path: &str| is_random_in(Path::new(path), Path::new("/tmp/"));
        assert!(is_random("/tmp/k-gfx90a-3d11fc.out") && is_random("/tmp/app.amdgcn.gfx90a-000abc.img"));
        assert!(!is_random("/tmp/k-gfx90a.out") && !is_random("/tmp/build/lib-facade.so"));
    }
}
