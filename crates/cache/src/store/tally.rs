//! How full the cache is, without a scan: a file whose length is the number of blocks stored.
//!
//! Appending is atomic, so a build never waits for a lock that a stopped one holds. Each trim sets the
//! length right. Only a trim makes the file, so a missing one means "unknown" and never "empty".

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use rustix::fs::OFlags;

use super::sharing::Sharing;
use super::{open_file, unless_missing};

const BLOCK: u64 = 4096;

/// What a file of this length takes on a usual disk.
pub fn on_disk(length: u64) -> u64 {
    length.next_multiple_of(BLOCK)
}

/// A tally that another user keeps closed is deleted, and the next trim makes a shared one.
fn open(path: &Path, flags: OFlags) -> io::Result<File> {
    open_file(path, flags).or_else(|error| match error.kind() {
        ErrorKind::PermissionDenied if fs::remove_file(path).is_ok() => open_file(path, flags),
        _ => Err(error),
    })
}

pub fn add(path: &Path, bytes: u64) -> io::Result<()> {
    match unless_missing(open(path, OFlags::WRONLY | OFlags::APPEND))? {
        Some(mut file) => file.write_all(&vec![0; (bytes / BLOCK) as usize]),
        None => Ok(()),
    }
}

/// `None` if the size is unknown. A trim writes one byte more than there are blocks, so an empty file means that
/// the trim which made it was killed.
pub fn read(path: &Path) -> io::Result<Option<u64>> {
    let blocks = unless_missing(fs::symlink_metadata(path))?.and_then(|file| file.len().checked_sub(1));
    Ok(blocks.map(|blocks| blocks.saturating_mul(BLOCK)))
}

/// The tally during a scan of the cache.
pub struct Recount {
    file: File,
    length_at_start: u64,
    /// Another process is scanning too, and the tally is left to it.
    pub is_contended: bool,
}

impl Recount {
    pub fn start(path: &Path, sharing: Sharing) -> io::Result<Self> {
        let file = open(path, OFlags::WRONLY | OFlags::CREATE)?;
        sharing.apply(&file);
        // Where files cannot be locked, two trims at once only repeat each other's work.
        let is_contended = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        Ok(Self { length_at_start: file.metadata()?.len(), file, is_contended })
    }

    pub fn finish(self, bytes: u64) -> io::Result<()> {
        if self.is_contended {
            return Ok(());
        }
        // The scan may have missed what was stored meanwhile.
        let added = self.file.metadata()?.len().saturating_sub(self.length_at_start);
        self.file.set_len(1 + bytes / BLOCK + added)
    }
}

impl Drop for Recount {
    fn drop(&mut self) {
        // A process that another thread forked shares the lock, so closing the file is not enough.
        _ = self.file.unlock();
    }
}
