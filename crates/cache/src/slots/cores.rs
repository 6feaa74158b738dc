//! Shares the cores among one user's compiles by locks on files, which end with their process.
//!
//! Each core has a file `core-N`. A compile runs one worker even if all of those are locked. It then
//! locks some `guest-N` instead, and the others leave one core free for each guest.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::process;

use rustix::thread::{CpuSet, sched_getaffinity};

/// The cores of the affinity mask, but no more than the control group's quota pays for.
pub fn usable() -> Vec<usize> {
    let count = std::thread::available_parallelism().map_or(1, usize::from);
    let mask = sched_getaffinity(None).ok();
    (0..CpuSet::MAX_CPU).filter(|&core| mask.is_none_or(|mask| mask.is_set(core))).take(count).collect()
}

pub struct Lock {
    file: File,
    owner: u32,
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Workers forked since then share the lock, so closing the file would not end it.
        if process::id() == self.owner {
            _ = self.file.unlock();
        }
    }
}

pub struct Cores {
    folder: PathBuf,
    cores: Vec<usize>,
    /// For the one worker that a compile may always run.
    own: Option<Lock>,
    /// The launcher holds that lock.
    is_lent: bool,
}

impl Cores {
    pub fn join(folder: PathBuf, cores: Vec<usize>, is_lent: bool) -> Option<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        // The name is predictable, so another user could have made it first.
        let metadata = fs::symlink_metadata(&folder).ok()?;
        if !metadata.is_dir() || metadata.uid() != rustix::process::geteuid().as_raw() {
            return None;
        }
        let mut this = Self { folder, cores, own: None, is_lent };
        this.lock_own();
        Some(this)
    }

    fn path(&self, kind: &str, core: usize) -> PathBuf {
        self.folder.join(format!("{kind}-{core}"))
    }

    /// Locks the free files of a kind, one by one.
    fn free(&self, kind: &str) -> impl Iterator<Item = Lock> {
        self.cores.iter().filter_map(move |&core| {
            let file = File::options().append(true).create(true).open(self.path(kind, core)).ok()?;
            file.try_lock().ok().map(|()| Lock { file, owner: process::id() })
        })
    }

    fn lock_own(&mut self) {
        if self.own.is_none() && !self.is_lent {
            let lock = self.free("core").chain(self.free("guest")).next();
            self.own = lock;
        }
    }

    fn guests(&self) -> usize {
        let files = self.cores.iter().filter_map(|&core| File::open(self.path("guest", core)).ok());
        files.filter(|file| file.try_lock_shared().map(|()| file.unlock()).is_err()).count()
    }

    pub fn try_acquire(&mut self) -> Option<Lock> {
        self.lock_own();
        (self.own.is_some() || self.is_lent).then_some(())?;
        self.free("core").nth(self.guests())
    }
}
