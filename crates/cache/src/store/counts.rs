//! What the compiles that use a folder have added up to.
//!
//! The counts are the sum of a few small JSON files. A compile adds to the first one that it can lock, so it never
//! waits for a stopped build. A damaged file counts as empty.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use super::{EXTENSION, Store, StoreError, cannot, open_file, unless_missing};

const FILES: usize = 16;
const MOST_REASONS: usize = 100;
const LONGEST_REASON: usize = 80;
const OTHER_REASONS: &str = "other";
/// More than the longest reasons take, with every character escaped.
const MOST_BYTES: u64 = 1 << 16;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Units that were not compiled, the remote hits included.
    pub hits: u64,
    pub misses: u64,
    pub remote_hits: u64,
    /// The same three for the objects of host compiles.
    pub host_hits: u64,
    pub host_misses: u64,
    pub host_remote_hits: u64,
    /// Compiles that took the ordinary path, by reason.
    pub fallbacks: BTreeMap<String, u64>,
}

impl Counts {
    /// One fallback. Its reason is short and the same in every compile, such as a flag's name without its value.
    pub fn fallback(reason: &str) -> Self {
        Self { fallbacks: [(reason.to_owned(), 1)].into(), ..Self::default() }
    }

    fn add(&mut self, more: &Self) {
        let add = |sum: &mut u64, count: u64| *sum = sum.saturating_add(count);
        add(&mut self.hits, more.hits);
        add(&mut self.misses, more.misses);
        add(&mut self.remote_hits, more.remote_hits);
        add(&mut self.host_hits, more.host_hits);
        add(&mut self.host_misses, more.host_misses);
        add(&mut self.host_remote_hits, more.host_remote_hits);
        for (reason, &count) in &more.fallbacks {
            let reason: String = reason.chars().take(LONGEST_REASON).collect();
            let fits = self.fallbacks.len() < MOST_REASONS || self.fallbacks.contains_key(&reason);
            add(self.fallbacks.entry(if fits { reason } else { OTHER_REASONS.into() }).or_default(), count);
        }
    }

    fn read(file: &File) -> io::Result<Self> {
        let mut bytes = Vec::new();
        file.take(MOST_BYTES).read_to_end(&mut bytes)?;
        Ok(serde_json::from_slice(&bytes).unwrap_or_default())
    }
}

/// Where files cannot be locked, compiles that end at the same moment may lose a count.
fn is_busy(locking: Result<(), TryLockError>) -> bool {
    matches!(locking, Err(TryLockError::WouldBlock))
}

/// Waits for a tenth of a second at most.
fn retry_while(mut is_busy: impl FnMut() -> bool) {
    for _ in 0..100 {
        if !is_busy() {
            return;
        }
        thread::sleep(Duration::from_millis(1));
    }
}

fn rewrite(file: &File, more: &Counts) -> io::Result<()> {
    let mut counts = Counts::read(file)?;
    counts.add(more);
    let bytes = serde_json::to_vec(&counts)?;
    file.write_all_at(&bytes, 0)?;
    file.set_len(bytes.len() as u64)
}

fn read_shared(path: &Path) -> io::Result<Counts> {
    let Some(file) = unless_missing(open_file(path, OFlags::RDONLY))? else { return Ok(Counts::default()) };
    retry_while(|| is_busy(file.try_lock_shared()));
    Counts::read(&file)
}

impl Store {
    fn count_files(&self) -> impl Iterator<Item = PathBuf> {
        (0..FILES).map(|number| self.folder.join(format!("counts-{number:x}{EXTENSION}")))
    }

    /// Adds to the folder's counts. They are not worth failing a compile for, so a fault goes unsaid.
    pub fn count(&self, more: &Counts) {
        retry_while(|| {
            let mut was_busy = false;
            for path in self.count_files() {
                let Ok(file) = open_file(&path, OFlags::RDWR | OFlags::CREATE) else { continue };
                self.sharing.apply(&file);
                if is_busy(file.try_lock()) {
                    was_busy = true;
                    continue;
                }
                _ = rewrite(&file, more);
                // A process that another thread forked shares the lock, so closing the file is not enough.
                _ = file.unlock();
                return false;
            }
            was_busy
        });
    }

    pub fn counts(&self) -> Result<Counts, StoreError> {
        let mut sum = Counts::default();
        for path in self.count_files() {
            sum.add(&read_shared(&path).map_err(cannot("read", &path))?);
        }
        Ok(sum)
    }

    pub fn zero_counts(&self) -> Result<(), StoreError> {
        self.count_files().try_for_each(|path| {
            // In a sticky folder, another user's file can only be emptied.
            let empty = |error| open_file(&path, OFlags::WRONLY | OFlags::TRUNC).map(drop).or(Err(error));
            unless_missing(fs::remove_file(&path)).map(drop).or_else(empty).map_err(cannot("delete", &path))
        })
    }
}
