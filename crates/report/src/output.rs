//! Outputs that appear whole or not at all, and destroy nothing but their own earlier version.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::TempPath;
use thiserror::Error;

/// Linux follows no more.
const MOST_LINKS: usize = 40;
const OWN_DESCRIPTORS: &str = "/proc/self/fd";

#[derive(Debug, Error)]
pub enum WriteError {
    #[error("cannot write '{}': {}; check that its folder exists and is writable", .0.display(), .1.kind())]
    Io(PathBuf, io::Error),
    #[error("cannot write '{}': its symbolic links form a loop", .0.display())]
    LinkLoop(PathBuf),
    #[error("cannot replace '{}', which also takes other output of this tool; use another name", .0.display())]
    InUse(PathBuf),
}

/// Equal for all names of one regular file, which need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    /// Of the file, or of its folder if it does not exist.
    device_and_inode: (u64, u64),
    name_to_be: Option<OsString>,
}

impl FileId {
    /// The file that reading `path` would read.
    pub fn of_input(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().filter(Metadata::is_file).map(|file| Self::new(&file, None))
    }

    /// The file that writing `path` would change or make.
    pub fn of_output(path: &Path) -> Option<Self> {
        match Destination::of(path)? {
            Destination::File(path) if !path.exists() => {
                Some(Self::new(&fs::metadata(folder_of(&path)).ok()?, Some(path.file_name()?.to_owned())))
            }
            Destination::File(path) | Destination::Stream(Stream::Other(path)) => Self::of_input(&path),
            Destination::Stream(Stream::Stdout | Stream::Stderr) => None,
        }
    }

    fn new(file: &Metadata, name_to_be: Option<OsString>) -> Self {
        FileId { device_and_inode: (file.dev(), file.ino()), name_to_be }
    }
}

/// Whether writing `output` would change what `input` holds.
pub fn overwrites(output: &Path, input: &Path) -> bool {
    FileId::of_input(input).is_some_and(|input| Some(input) == FileId::of_output(output))
}

/// Whether `path` is `-`, a device, a pipe or an open descriptor. These are written to, never replaced.
pub fn is_stream(path: &Path) -> bool {
    matches!(Destination::of(path), Some(Destination::Stream(_)))
}

enum Stream {
    Stdout,
    Stderr,
    Other(PathBuf),
}

enum Destination {
    Stream(Stream),
    /// No symbolic link, so that a rename leaves the user's links as they are.
    File(PathBuf),
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Stream {
    /// An entry of /proc/PID/fd looks like a link, but what it reads as may be a deleted file or a log.
    fn of_descriptor(path: &Path) -> Option<Self> {
        let resolve = |folder: &Path| fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        let folder = resolve(folder_of(path));
        let is_own = folder == resolve(Path::new(OWN_DESCRIPTORS));
        (folder.starts_with("/proc") && folder.ends_with("fd")).then(|| match path.file_name() {
            Some(number) if is_own && number == "1" => Stream::Stdout,
            Some(number) if is_own && number == "2" => Stream::Stderr,
            _ => Stream::Other(path.to_owned()),
        })
    }

    fn open(&self) -> io::Result<File> {
        // A duplicate shares its position with whoever else writes to a redirected log.
        match self {
            Stream::Stdout => io::stdout().as_fd().try_clone_to_owned().map(File::from),
            Stream::Stderr => io::stderr().as_fd().try_clone_to_owned().map(File::from),
            Stream::Other(path) => OpenOptions::new().append(true).open(path),
        }
    }
}

impl Destination {
    /// `None` for a loop of links.
    fn of(path: &Path) -> Option<Self> {
        if path.as_os_str() == "-" {
            return Some(Destination::Stream(Stream::Stdout));
        }
        let mut path = path.to_owned();
        for _ in 0..=MOST_LINKS {
            if let Some(stream) = Stream::of_descriptor(&path) {
                return Some(Destination::Stream(stream));
            }
            match fs::read_link(&path) {
                Ok(target) => path = folder_of(&path).join(target),
                Err(_) if fs::metadata(&path).is_ok_and(|file| !file.is_file() && !file.is_dir()) => {
                    return Some(Destination::Stream(Stream::Other(path)));
                }
                Err(_) => return Some(Destination::File(path)),
            }
        }
        None
    }
}

/// A rename would cut off what this process goes on to write there, such as the output of `-o`.
fn is_open_for_writing(path: &Path) -> bool {
    let Some(file) = FileId::of_input(path) else { return false };
    // The permissions of a descriptor's entry are those that it was opened with.
    let descriptors = fs::read_dir(OWN_DESCRIPTORS).into_iter().flatten().flatten();
    descriptors
        .filter(|entry| entry.metadata().is_ok_and(|link| !link.permissions().readonly()))
        .any(|entry| FileId::of_input(&entry.path()).as_ref() == Some(&file))
}

/// A temporary file that can take the place of `path`, with its owner and permissions.
fn write_beside(path: &Path, contents: &[u8]) -> io::Result<TempPath> {
    let earlier = fs::metadata(path).ok();
    if earlier.as_ref().is_some_and(Metadata::is_dir) {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let mode = if earlier.is_some() { 0o600 } else { 0o666 };
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder_of(path))?;
    file.write_all(contents)?;
    if let Some(earlier) = earlier {
        // Only root may give a file away, and some file systems have neither owners nor modes.
        _ = fchown(&file, None, Some(earlier.gid()));
        _ = file.as_file().set_permissions(Permissions::from_mode(earlier.mode() & 0o777));
        _ = fchown(&file, Some(earlier.uid()), None);
    }
    Ok(file.into_temp_path())
}

/// Files that are written beside their destinations and moved there together.
#[derive(Default)]
pub struct Staging {
    streams: Vec<(PathBuf, Stream, Vec<u8>)>,
    files: Vec<(PathBuf, TempPath)>,
}

impl Staging {
    /// `-` is standard output.
    pub fn add(&mut self, path: &Path, contents: &[u8]) -> Result<(), WriteError> {
        let name = path.to_owned();
        match Destination::of(path) {
            None => return Err(WriteError::LinkLoop(name)),
            Some(Destination::Stream(stream)) => self.streams.push((name, stream, contents.to_vec())),
            Some(Destination::File(file)) if is_open_for_writing(&file) => {
                return Err(WriteError::InUse(name));
            }
            Some(Destination::File(file)) => {
                let temporary = write_beside(&file, contents).map_err(|cause| WriteError::Io(name, cause))?;
                self.files.push((file, temporary));
            }
        }
        Ok(())
    }

    pub fn commit(self) -> Result<(), WriteError> {
        // Streams go first, since they are what may still fail.
        for (name, stream, contents) in self.streams {
            let written = stream.open().and_then(|mut file| file.write_all(&contents));
            written.map_err(|cause| WriteError::Io(name, cause))?;
        }
        self.files.into_iter().try_for_each(|(path, temporary)| {
            temporary.persist(&path).map_err(|failure| WriteError::Io(path, failure.error))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::symlink;

    use super::*;

    fn write(path: &Path, text: &str) -> Result<(), WriteError> {
        let mut staging = Staging::default();
        staging.add(path, text.as_bytes())?;
        staging.commit()
    }

    #[test]
    fn nothing_appears_before_the_commit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        let mut staging = Staging::default();
        staging.add(&path, b"text").unwrap();
        assert!(!path.exists());
        staging.commit().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"text");
    }

    #[test]
    fn a_failure_leaves_no_file_behind() {
        let folder = tempfile::tempdir().unwrap();
        let mut staging = Staging::default();
        staging.add(&folder.path().join("a"), b"text").unwrap();
        assert!(staging.add(&folder.path().join("missing/b"), b"text").is_err());
        drop(staging);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_file_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        fs::write(&path, "old").unwrap();
        for mode in [0o600, 0o666, 0o440] {
            fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
            write(&path, "new").unwrap();
            assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, mode);
        }
    }

    #[test]
    fn links_stay_even_if_they_lead_nowhere() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target, circle] = ["link", "target", "circle"].map(|name| folder.path().join(name));
        symlink("target", &link).unwrap();
        symlink("circle", &circle).unwrap();
        for text in ["made", "replaced"] {
            write(&link, text).unwrap();
            assert_eq!(fs::read_to_string(&target).unwrap(), text);
        }
        assert!(matches!(write(&circle, ""), Err(WriteError::LinkLoop(_))));
        assert!(link.is_symlink() && circle.is_symlink());
    }

    #[test]
    fn an_open_log_is_added_to_and_never_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut log = File::create(&path).unwrap();
        log.write_all(b"one ").unwrap();
        write(&Path::new(OWN_DESCRIPTORS).join(log.as_raw_fd().to_string()), "two").unwrap();
        assert!(matches!(write(&path, "three"), Err(WriteError::InUse(_))));
        assert_eq!(fs::read_to_string(&path).unwrap(), "one two");
    }

    #[test]
    fn all_names_of_a_file_are_equal() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let id = |name: &str| FileId::of_output(&at(name)).unwrap();
        fs::create_dir(at("sub")).unwrap();
        symlink(".", at("here")).unwrap();
        symlink("a", at("link")).unwrap();
        let names = ["./a", "sub/../a", "here/a", "link"];
        assert!(names.iter().all(|name| id(name) == id("a")));
        fs::write(at("a"), "").unwrap();
        fs::hard_link(at("a"), at("hard")).unwrap();
        assert!(names.iter().chain(&["hard"]).all(|name| overwrites(&at(name), &at("a"))));
        assert_ne!(id("b"), id("sub/b"));
        assert_eq!(FileId::of_output(Path::new("-")), None);
    }
}
