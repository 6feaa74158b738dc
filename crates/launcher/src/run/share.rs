//! The launcher's share of the machine: one slot for each job that runs.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, io};

use amdgpu_rs_cache::settings::{FOLDER_VARIABLE, JOBS_VARIABLE};
use amdgpu_rs_cache::{Machine, SettingError, Settings, Slot, Slots};

/// What a front end is taken to need, until one has needed more.
const JOB_BYTES: u64 = 1 << 30;
/// A core is idle for a moment between any two commands of a parallel build.
const SETTLING: Duration = Duration::from_millis(15);

pub struct Share {
    slots: Slots,
    /// The command's own comes first. No job has a certain one, so the last is always the one to give back.
    held: Vec<Slot>,
    job_bytes: u64,
    room_since: Option<Instant>,
}

impl Share {
    pub fn join() -> Result<Self, SettingError> {
        // The limit holds even if the cache is off.
        let settings = Settings::read(|name| match name {
            FOLDER_VARIABLE => Some("/".into()),
            JOBS_VARIABLE => env::var_os(name),
            _ => None,
        })?;
        let slots = Slots::new(Machine::current(settings.and_then(|settings| settings.jobs)), JOB_BYTES);
        let mut this = Share { slots, held: Vec::new(), job_bytes: JOB_BYTES, room_since: None };
        // The time that the driver takes to list its jobs then counts towards settling.
        _ = this.grow(0) && this.grow(0);
        this.keep(0);
        Ok(this)
    }

    /// The variables with which the plugin's workers keep to the same limit.
    pub fn lend(&mut self, folder: &Path) -> io::Result<Vec<(&'static str, OsString)>> {
        self.slots.lend(folder)
    }

    /// Takes one more slot, if there is room. `peak_bytes` is the most memory that a running job has had.
    pub fn grow(&mut self, peak_bytes: u64) -> bool {
        self.job_bytes = self.job_bytes.max(peak_bytes);
        self.slots.set_worker_memory(self.job_bytes);
        let Some(slot) = self.slots.try_acquire() else {
            self.room_since = None;
            return false;
        };
        let is_sure = self.held.is_empty()
            || !self.slots.goes_by_idle_cores()
            || self.room_since.get_or_insert_with(Instant::now).elapsed() >= SETTLING;
        self.held.extend(is_sure.then_some(slot));
        is_sure
    }

    pub fn keep(&mut self, jobs: usize) {
        self.held.truncate(jobs);
    }
}
