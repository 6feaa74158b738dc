//! Tells that a file was replaced, without reading it.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Stamp {
    path: OsString,
    size: u64,
    seconds: i64,
    nanoseconds: i64,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        Some(Self {
            path: path.into(),
            size: file.size(),
            seconds: file.mtime(),
            nanoseconds: file.mtime_nsec(),
        })
    }

    /// A container's image keeps only whole seconds.
    pub fn is_current(&self) -> bool {
        Self::of(self.path.as_ref()).is_some_and(|now| {
            (now.size, now.seconds) == (self.size, self.seconds)
                && [0, self.nanoseconds].contains(&now.nanoseconds)
        })
    }

    pub fn numbers(&self) -> [[u8; 8]; 3] {
        [self.size.to_le_bytes(), self.seconds.to_le_bytes(), self.nanoseconds.to_le_bytes()]
    }
}
