//! Makes a file appear whole or not at all. It is not synced: after a power cut the checksum tells.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;

use super::sharing::Sharing;
use super::unless_missing;

/// A temporary's name is its entry's, this, and some random letters.
pub const TEMPORARY: &str = ".partial-";

pub fn publish(path: &Path, bytes: &[u8], sharing: Sharing) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    // NFS has no unnamed files. A full disk or a read-only folder fails the second way too.
    through_unnamed_file(folder, path, bytes, sharing)
        .or_else(|_| through_temporary(folder, path, bytes, sharing))
}

/// The kernel frees such a file however the process ends.
fn through_unnamed_file(folder: &Path, path: &Path, bytes: &[u8], sharing: Sharing) -> io::Result<()> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::open(folder, flags, Mode::from(0o666))?);
    file.write_all(bytes)?;
    sharing.apply(&file);
    let unnamed = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = || rustix::fs::linkat(CWD, &unnamed, CWD, path, AtFlags::SYMLINK_FOLLOW);
    match link() {
        Err(Errno::EXIST) => unless_missing(fs::remove_file(path))?,
        result => return Ok(result?),
    };
    match link() {
        // Another build has just stored the same key.
        Err(Errno::EXIST) => Ok(()),
        result => Ok(result?),
    }
}

/// A process that is killed here leaves the temporary, until a trim finds it.
fn through_temporary(folder: &Path, path: &Path, bytes: &[u8], sharing: Sharing) -> io::Result<()> {
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(TEMPORARY);
    let mut builder = tempfile::Builder::new();
    let mut file = builder.prefix(&prefix).permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.as_file_mut().write_all(bytes)?;
    sharing.apply(file.as_file());
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_way_replaces_the_file_and_leaves_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let ways = [publish as fn(&Path, &[u8], Sharing) -> _, |path, bytes, sharing| {
            through_temporary(path.parent().unwrap(), path, bytes, sharing)
        }];
        for (round, way) in ways.iter().chain(&ways).enumerate() {
            way(&path, &[round as u8; 9], Sharing::default()).unwrap();
            assert_eq!(fs::read(&path).unwrap(), [round as u8; 9]);
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        }
    }
}
