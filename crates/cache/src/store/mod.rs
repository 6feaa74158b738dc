//! Entries in a folder that many builds may use at once.
//!
//! ```text
//! entries-7/7c...e1.amdgpu-rs    an entry, under its key's first digit; its time is that of its last use
//! size.amdgpu-rs                 the tally, which tells when to trim
//! counts-0.amdgpu-rs             a share of the hits, misses and fallbacks
//! ```
//! The folder may hold other files too. Only plain files with such names are counted or deleted.

mod counts;
mod publish;
mod sharing;
mod tally;
mod trim;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

pub use counts::Counts;
use rustix::fs::{Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use sharing::Sharing;
pub use trim::{Stats, Trimmed};

use crate::settings::SIZE_VARIABLE;
use crate::{Key, Lookup, SizeLimit, entry};

const EXTENSION: &str = ".amdgpu-rs";

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} '{}': {cause}", path.to_string_lossy().escape_debug())]
pub struct StoreError {
    action: &'static str,
    pub path: PathBuf,
    #[source]
    pub cause: io::Error,
}

fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |cause| StoreError { action, path: path.to_owned(), cause }
}

/// Another build may delete a file at any time.
fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Opens a file without following a link out of the cache, and without waiting on a FIFO.
fn open_file(path: &Path, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::from(0o666))?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a plain file")) }
}

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    limit: SizeLimit,
    sharing: Sharing,
}

impl Store {
    /// Makes the folder if it is missing, and writes nothing else: a read-only cache still gives hits.
    pub fn open(folder: impl AsRef<Path>, limit: SizeLimit) -> Result<Self, StoreError> {
        let folder = folder.as_ref();
        let open = || {
            let folder = std::path::absolute(folder)?;
            sharing::make_path(&folder)?;
            Ok(Self { sharing: Sharing::of(&folder)?, folder, limit })
        };
        open().map_err(cannot("make the folder", folder))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn limit(&self) -> SizeLimit {
        self.limit
    }

    fn shard(&self, digit: u8) -> PathBuf {
        self.folder.join(format!("entries-{digit:x}"))
    }

    /// Where the key's entry is, or would be.
    pub fn path(&self, key: &Key) -> PathBuf {
        self.shard(key.0[0] >> 4).join(format!("{key}{EXTENSION}"))
    }

    pub fn get(&self, key: &Key) -> Result<Lookup, StoreError> {
        let path = self.path(key);
        let Some(mut file) =
            unless_missing(open_file(&path, OFlags::RDONLY)).map_err(cannot("read", &path))?
        else {
            return Ok(Lookup::Miss);
        };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(cannot("read", &path))?;
        let lookup = entry::decode(key, bytes);
        if let Lookup::Hit(_) = lookup {
            // Unlike a given time, "now" may be set by anyone who may write. It fails in a read-only cache.
            let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
            _ = rustix::fs::futimens(&file, &Timestamps { last_access: now, last_modification: now });
        }
        Ok(lookup)
    }

    /// Replaces any entry of this key. An entry that alone exceeds the limit is refused.
    /// After the last `put` of a compile, call [`Store::trim_if_needed`].
    pub fn put(&self, key: &Key, contents: &[u8]) -> Result<(), StoreError> {
        let (path, entry) = (self.path(key), entry::encode(key, contents));
        let bytes = tally::on_disk(entry.len() as u64);
        if bytes > self.limit.0 {
            let cause = format!("it alone exceeds the limit of {}; raise {SIZE_VARIABLE}", self.limit);
            return Err(cannot("keep", &path)(io::Error::other(cause)));
        }
        // Counted first: if the process dies in between, the tally is too high, which only brings a trim forward.
        let tally = self.tally_path();
        tally::add(&tally, bytes).map_err(cannot("write", &tally))?;
        // The whole folder may have been deleted since it was opened.
        sharing::make_path(&self.folder)
            .and_then(|()| self.sharing.make_folder(&self.shard(key.0[0] >> 4)))
            .and_then(|()| publish::publish(&path, &entry, self.sharing))
            .map_err(cannot("write", &path))
    }

    fn tally_path(&self) -> PathBuf {
        self.folder.join(format!("size{EXTENSION}"))
    }
}
