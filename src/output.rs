//! Files that appear whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;
use thiserror::Error;

#[derive(Debug, Error)]
#[error("cannot write '{}': {}; check that its folder exists and is writable", path.display(), cause.kind())]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

enum Pending {
    Renamed(TempPath),
    /// A device or pipe, such as /dev/stdout, which a rename would replace.
    Streamed(Vec<u8>),
}

/// Files that are written beside their destinations and moved there together.
#[derive(Default)]
pub struct Staging(Vec<(PathBuf, Pending)>);

impl Staging {
    pub fn add(&mut self, path: &Path, contents: &[u8]) -> Result<(), WriteError> {
        let staged = stage(path, contents).map_err(|cause| WriteError { path: path.to_owned(), cause })?;
        self.0.push(staged);
        Ok(())
    }

    pub fn commit(self) -> Result<(), WriteError> {
        self.0.into_iter().try_for_each(|(path, pending)| {
            match pending {
                Pending::Renamed(temporary) => temporary.persist(&path).map_err(|failure| failure.error),
                Pending::Streamed(contents) => fs::write(&path, contents),
            }
            .map_err(|cause| WriteError { path, cause })
        })
    }
}

fn stage(path: &Path, contents: &[u8]) -> io::Result<(PathBuf, Pending)> {
    match fs::metadata(path) {
        Ok(existing) if existing.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(existing) if !existing.is_file() => {
            return Ok((path.to_owned(), Pending::Streamed(contents.to_vec())));
        }
        _ => {}
    }
    // A symbolic link stays, and its target is replaced.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(contents)?;
    Ok((path, Pending::Renamed(file.into_temp_path())))
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
