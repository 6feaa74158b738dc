//! Counts the entries, and deletes those used longest ago.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use super::publish::TEMPORARY;
use super::tally::{self, Recount};
use super::{EXTENSION, Store, StoreError, cannot, unless_missing};

/// No write takes this long, so the temporary's writer is dead.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub entries: u64,
    /// Each file counts in whole blocks of 4 KiB.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trimmed {
    pub removed: Stats,
    pub remaining: Stats,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    used: SystemTime,
    path: PathBuf,
    bytes: u64,
    is_temporary: bool,
}

impl Stats {
    fn count(&mut self, file: &Found) {
        self.entries += u64::from(!file.is_temporary);
        self.bytes += file.bytes;
    }
}

/// `None` unless the cache would give a file in this shard that name.
fn is_temporary(name: &str, shard: u8) -> Option<bool> {
    let (key, rest) = name.split_once(EXTENSION)?;
    let is_key = key.len() == 64
        && key.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        && key.starts_with(char::from_digit(shard.into(), 16)?);
    (is_key && (rest.is_empty() || rest.starts_with(TEMPORARY))).then_some(!rest.is_empty())
}

impl Store {
    fn scan_shard(&self, shard: u8, found: &mut Vec<Found>) -> io::Result<()> {
        for file in unless_missing(fs::read_dir(self.shard(shard)))?.into_iter().flatten() {
            let file = file?;
            if let Some(is_temporary) = file.file_name().to_str().and_then(|name| is_temporary(name, shard))
                && let Some(metadata) = unless_missing(file.metadata())?.filter(fs::Metadata::is_file)
            {
                let bytes = tally::on_disk(metadata.len());
                found.push(Found { used: metadata.modified()?, path: file.path(), bytes, is_temporary });
            }
        }
        Ok(())
    }

    fn scan(&self) -> Result<Vec<Found>, StoreError> {
        let mut found = Vec::new();
        for shard in 0..16 {
            self.scan_shard(shard, &mut found).map_err(cannot("list", &self.shard(shard)))?;
        }
        Ok(found)
    }

    pub fn stats(&self) -> Result<Stats, StoreError> {
        let mut stats = Stats::default();
        self.scan()?.iter().for_each(|file| stats.count(file));
        Ok(stats)
    }

    /// Costs one `stat` while the cache is within its limit. Past it, trims to nine tenths, so that the
    /// next scan is far off. `None` if there was no need, or if another process is at it.
    pub fn trim_if_needed(&self) -> Result<Option<Trimmed>, StoreError> {
        let (path, limit) = (self.tally_path(), self.limit.0);
        let tally = tally::read(&path).map_err(cannot("read", &path))?;
        if tally.is_some_and(|bytes| bytes <= limit) {
            return Ok(None);
        }
        let recount = self.recount()?;
        (!recount.is_contended).then(|| self.shrink(Some(limit - limit / 10), recount)).transpose()
    }

    /// Scans the cache, and brings it within its limit.
    pub fn trim(&self) -> Result<Trimmed, StoreError> {
        self.shrink(Some(self.limit.0), self.recount()?)
    }

    pub fn clear(&self) -> Result<Trimmed, StoreError> {
        self.shrink(None, self.recount()?)
    }

    fn recount(&self) -> Result<Recount, StoreError> {
        Recount::start(&self.tally_path(), self.sharing).map_err(cannot("write", &self.tally_path()))
    }

    /// Deletes entries until they fit `room`. With `None` it deletes all, even empty files.
    fn shrink(&self, room: Option<u64>, recount: Recount) -> Result<Trimmed, StoreError> {
        let mut files = self.scan()?;
        files.sort_unstable();
        let mut bytes: u64 = files.iter().map(|file| file.bytes).sum();
        let (mut trimmed, mut failure) = (Trimmed::default(), None);
        for file in &files {
            let must_go = match file.is_temporary {
                true => file.used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER),
                false => room.is_none_or(|room| bytes > room),
            };
            // A file that cannot be deleted does not stop the trim, or the cache would grow for ever.
            match must_go.then(|| unless_missing(fs::remove_file(&file.path))).transpose() {
                Ok(Some(_)) => {
                    bytes -= file.bytes;
                    trimmed.removed.count(file);
                    continue;
                }
                Ok(None) => {}
                Err(error) => failure = failure.or(Some(cannot("delete", &file.path)(error))),
            }
            trimmed.remaining.count(file);
        }
        recount.finish(bytes).map_err(cannot("write", &self.tally_path()))?;
        failure.map_or(Ok(trimmed), Err)
    }
}
