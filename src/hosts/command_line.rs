//! The command lines of the host, and of the clang that started it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{fs, iter, process};

use amdgpu_rs_cache::settings::DRIVER_VARIABLE;
use amdgpu_rs_core::flag_files::response_words;
use itertools::Itertools;

use super::environment;

pub struct Command {
    /// With response files expanded.
    pub words: Vec<OsString>,
    /// The program itself, behind any link such as `c++`.
    executable: PathBuf,
}

impl Command {
    pub fn own() -> Option<Self> {
        Self::of(process::id())
    }

    /// The outermost clang above this process. The new offload driver puts clang-linker-wrapper and a
    /// second clang between the user's and the linker. The launcher, which runs a driver's jobs itself, writes its command down.
    pub fn driver() -> Option<Self> {
        if let Some(file) = environment::get(DRIVER_VARIABLE) {
            return Self::read(file.as_ref(), PathBuf::new());
        }
        let ancestors = iter::successors(parent(process::id()), |&process| parent(process));
        ancestors.map_while(Self::of).take_while(|command| command.program_is("clang")).last()
    }

    pub fn parent() -> Option<Self> {
        Self::of(parent(process::id())?)
    }

    /// The clang that started this `clang -cc1`. A driver that compiles in its own process has no other job.
    pub fn driver_of_compile() -> Option<Self> {
        let own = Self::own().filter(|own| own.has("-cc1"))?;
        Self::parent()
            .filter(|parent| parent.executable == own.executable || parent.words.first() == own.words.first())
    }

    /// The jobs that this clang's command runs, as `-###` prints them without running any.
    pub fn dry_run(&self) -> Option<String> {
        let (program, arguments) = self.words.split_first()?;
        let (before_inputs, inputs) =
            arguments.split_at(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()));
        let mut command = process::Command::new(&self.executable);
        // The program's name and folder choose the driver's mode and its configuration files.
        command.arg0(program).args(before_inputs).arg("-###").args(inputs);
        let done = command.output().ok()?;
        done.status.success().then(|| String::from_utf8_lossy(&done.stderr).into_owned())
    }

    pub fn text_words(&self) -> Vec<String> {
        self.words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }

    fn of(process: u32) -> Option<Self> {
        let executable = fs::read_link(format!("/proc/{process}/exe")).unwrap_or_default();
        Self::read(format!("/proc/{process}/cmdline").as_ref(), executable)
    }

    fn read(file: &Path, executable: PathBuf) -> Option<Self> {
        let line = fs::read(file).ok()?;
        // An empty word may be a flag's value.
        let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|&byte| byte == 0);
        Some(Command { words: words.flat_map(|word| expand(OsStr::from_bytes(word))).collect(), executable })
    }

    pub fn program_is(&self, kind: &str) -> bool {
        let paths = self.words.first().map(Path::new).into_iter().chain([&*self.executable]);
        paths.filter_map(Path::file_name).any(|name| name.to_string_lossy().contains(kind))
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.to_string_lossy().contains(text))
    }

    /// What follows the dashes, in each word that is text.
    fn flags(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.words.iter().filter_map(|word| Some(word.to_str()?.trim_start_matches('-')))
    }

    /// Whether it loads a plugin as linkers do, and not as clang does.
    pub fn is_link(&self) -> bool {
        let gives = |start: &str| self.flags().any(|flag| flag.starts_with(start));
        gives("load-pass-plugin") && !gives("fpass-plugin")
    }

    pub fn lto_partitions(&self) -> Option<u32> {
        let mut flags = self.flags().rev().map(|flag| flag.trim_start_matches("plugin-opt="));
        flags.find_map(|flag| flag.strip_prefix("lto-partitions="))?.parse().ok()
    }

    pub fn output(&self) -> Option<PathBuf> {
        let words = self.words.iter().tuple_windows().filter_map(|(word, next)| match word.as_bytes() {
            b"-o" | b"--output" => Some(next.as_bytes()),
            _ => next.as_bytes().strip_prefix(b"--output="),
        });
        let joined = || self.words.iter().rev().find_map(|word| word.as_bytes().strip_prefix(b"-o"));
        words.last().or_else(joined).map(|path| OsStr::from_bytes(path).into())
    }
}

/// The words of a response file, or else the word itself.
fn expand(word: &OsStr) -> Vec<OsString> {
    // Reading anything but a file, a pipe for one, would take bytes from the tool.
    let path = word.as_bytes().strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path)));
    match path.filter(|path| path.is_file()).and_then(|path| fs::read_to_string(path).ok()) {
        Some(text) => response_words(&text).into_iter().map(OsString::from).collect(),
        None => vec![word.to_owned()],
    }
}

fn parent(process: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(line: &str) -> Command {
        Command { words: line.split(' ').map(OsString::from).collect(), executable: PathBuf::new() }
    }

    #[test]
    fn finds_the_output_however_it_is_spelled() {
        for line in ["clang -o x -o app a.o", "clang a.o -oapp", "clang --output=app", "ld --output app"] {
            assert_eq!(command(line).output(), Some("app".into()), "{line}");
        }
        assert_eq!(command("clang --offload-arch=gfx90a a.o").output(), None);
    }

    #[test]
    fn a_quoted_name_in_a_response_file_keeps_its_hash() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "-o \"app #1\"\r\n").unwrap();
        assert_eq!(expand(format!("@{}", file.path().display()).as_ref()), ["-o", "app #1"]);
    }

    #[test]
    fn the_last_count_of_partitions_wins() {
        for flag in ["--lto-partitions=2", "-plugin-opt=lto-partitions=2", "--plugin-opt lto-partitions=2"] {
            assert_eq!(command(&format!("ld --lto-partitions=8 {flag} a.o")).lto_partitions(), Some(2));
        }
        assert_eq!(command("ld a.o").lto_partitions(), None);
    }
}
