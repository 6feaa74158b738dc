//! A client of GNU Make's jobserver: a pipe with a byte in it for each further job that may run.
//!
//! The `jobserver` crate needs `unsafe` to connect, and trusts any pipes that have the right numbers.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::Arc;

use rustix::fs::{CWD, Mode, OFlags};

/// What the smallest pipe holds.
const MOST_TOKENS: usize = 4096;

pub struct Jobserver(Arc<File>);

pub struct Token {
    pipe: Arc<File>,
    byte: u8,
    owner: u32,
}

impl Drop for Token {
    fn drop(&mut self) {
        // The pipe has room for what came out of it, and we are a reader ourselves, so this cannot fail.
        if process::id() == self.owner {
            _ = (&*self.pipe).write_all(&[self.byte]);
        }
    }
}

/// Make puts a backslash before a space in a word.
fn words(flags: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut bytes) = (Vec::new(), Vec::new(), flags.iter());
    while let Some(&byte) = bytes.next() {
        match byte {
            b'\\' => word.extend(bytes.next()),
            b' ' | b'\t' => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.push(word);
    words
}

fn pipe_identity(path: impl AsRef<Path>) -> Option<(u64, u64)> {
    let metadata = fs::metadata(path).ok()?;
    metadata.file_type().is_fifo().then(|| (metadata.dev(), metadata.ino()))
}

/// The pipe behind a descriptor, if it is open in this mode and came from the parent process.
fn inherited_pipe(descriptor: u32, mode: OFlags) -> Option<(u64, u64)> {
    let info = fs::read_to_string(format!("/proc/self/fdinfo/{descriptor}")).ok()?;
    let flags = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
    let flags = OFlags::from_bits_retain(u32::from_str_radix(flags.trim(), 8).ok()?);
    let pipe = pipe_identity(format!("/proc/self/fd/{descriptor}"))?;
    let parents = pipe_identity(format!("/proc/{}/fd/{descriptor}", std::os::unix::process::parent_id()))?;
    (flags & (OFlags::RWMODE | OFlags::CLOEXEC) == mode && pipe == parents).then_some(pipe)
}

/// Make 4.3 names its descriptors to all recipes but closes them for most, and the numbers get reused.
fn path_of_descriptors(pair: &[u8]) -> Option<PathBuf> {
    let (read, write) = str::from_utf8(pair).ok()?.split_once(',')?;
    let (read, write) = (read.parse().ok()?, write.parse().ok()?);
    let is_one_pipe = inherited_pipe(read, OFlags::RDONLY)? == inherited_pipe(write, OFlags::WRONLY)?;
    is_one_pipe.then(|| format!("/proc/self/fd/{read}").into())
}

impl Jobserver {
    /// A new one, which lasts as long as this handle, and the `MAKEFLAGS` that name it.
    pub fn start(path: &Path, tokens: usize) -> io::Result<(Self, OsString)> {
        rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
        let escaped = path
            .as_os_str()
            .as_bytes()
            .iter()
            .flat_map(|byte| b"\\ \t".contains(byte).then_some(b'\\').into_iter().chain([*byte]));
        let make_flags =
            OsString::from_vec(b"--jobserver-auth=fifo:".iter().copied().chain(escaped).collect());
        let this = Self::connect(&make_flags).ok_or_else(io::Error::last_os_error)?;
        (&*this.0).write_all(&vec![b'+'; tokens.min(MOST_TOKENS)])?;
        Ok((this, make_flags))
    }

    pub fn connect(make_flags: &OsStr) -> Option<Self> {
        let words = words(make_flags.as_bytes());
        // Variables follow `--`. Of several jobservers, the last is the innermost make's.
        let options = words.iter().take_while(|word| *word != b"--");
        let address = options
            .filter_map(|word| {
                word.strip_prefix(b"--jobserver-auth=").or(word.strip_prefix(b"--jobserver-fds="))
            })
            .last()?;
        let path = match address.strip_prefix(b"fifo:") {
            Some(path) => OsStr::from_bytes(path).into(),
            None => path_of_descriptors(address)?,
        };
        pipe_identity(&path)?;
        // Opened anew, so that it does not become non-blocking for make too.
        let pipe =
            rustix::fs::open(path, OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?;
        Some(Self(Arc::new(pipe.into())))
    }

    pub fn try_acquire(&self) -> Option<Token> {
        let mut byte = [0];
        (&*self.0).read_exact(&mut byte).ok()?;
        Some(Token { pipe: self.0.clone(), byte: byte[0], owner: process::id() })
    }
}
