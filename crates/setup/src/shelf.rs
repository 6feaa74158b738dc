//! What `setup` keeps for one compiler.
//!
//! ```text
//! amdgpu-rs/plugins/clang-22-7c...e1/     named by the compiler's real path
//!     3f...09.json                        a record for each build of amdgpu-rs
//!     a4...5d/libamdgpu_rs.so             a plugin, in a folder that is named by its bytes
//!     lock, work-.../                     of a `setup` that is running, or was killed
//! ```
//! A record appears whole, and after its plugin. So a reader needs no lock.

use std::env;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use amdgpu_rs_cache::Key;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::PLUGIN_NAME;
use crate::origin::install_prefix;
use crate::stamp::Stamp;

const LOCK: &str = "lock";
/// Each virtual environment may have a build of its own.
const MOST_RECORDS: usize = 8;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub tested: SystemTime,
    pub has_passed: bool,
    /// The compiler, its linker and their LLVM libraries.
    pub tools: Vec<Stamp>,
    /// The folder of the plugin that `setup` linked. Without one, the verdict is on the origin's own plugin.
    pub folder: Option<String>,
}

impl Record {
    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub fn is_current(&self) -> bool {
        self.tools.iter().all(Stamp::is_current)
    }
}

fn short(key: Key) -> String {
    key.to_string()[..20].to_owned()
}

pub fn folder_name(plugin: &Path) -> io::Result<String> {
    Ok(short(Key::of(&fs::read(plugin)?)))
}

pub struct Shelf(PathBuf);

impl Shelf {
    /// The user's, and then the installation's, which serves an image or a user without a home.
    fn all(clang: &Path) -> impl Iterator<Item = Self> {
        let full_path = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = || full_path("HOME").filter(|home| home.is_dir()).map(|home| home.join(".local/share"));
        let places =
            [full_path("XDG_DATA_HOME").or_else(home), install_prefix().map(|prefix| prefix.join("share"))];
        let mut name = clang.file_name().unwrap_or_default().to_owned();
        name.push(format!("-{}", short(Key::of(clang.as_os_str().as_encoded_bytes()))));
        places.into_iter().flatten().map(move |place| Self(place.join("amdgpu-rs/plugins").join(&name)))
    }

    /// The last word on this build of amdgpu-rs, with the plugin that was linked for it.
    pub fn find(clang: &Path, origin: Key) -> Option<(Record, Option<PathBuf>)> {
        let records =
            Self::all(clang).filter_map(|shelf| Some((Record::read(&shelf.record_path(origin))?, shelf)));
        let (record, shelf) = records.max_by_key(|(record, _)| record.tested)?;
        let plugin = record.folder.as_ref().map(|folder| shelf.0.join(folder).join(PLUGIN_NAME));
        Some((record, plugin))
    }

    pub fn has_any_record(clang: &Path) -> bool {
        Self::all(clang).any(|shelf| shelf.files().any(|file| Record::read(&file).is_some()))
    }

    fn record_path(&self, origin: Key) -> PathBuf {
        self.0.join(format!("{}.json", short(origin)))
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    /// The first one that can be written to. `before_waiting` is called if another `setup` has it.
    pub fn open(clang: &Path, mut before_waiting: impl FnMut()) -> Result<OpenShelf> {
        let mut faults = Vec::new();
        for shelf in Self::all(clang) {
            let folder = shelf.0.clone();
            match OpenShelf::new(shelf, &mut before_waiting) {
                Ok(open) => return Ok(open),
                Err(error) => faults.push(format!("cannot write to '{}': {error}", folder.display())),
            }
        }
        let cause = if faults.is_empty() { "HOME names no folder".to_owned() } else { faults.join("\n") };
        bail!(
            "there is no place to keep the plugin\n{cause}\nSet XDG_DATA_HOME to a folder of yours, here and in builds."
        )
    }
}

pub struct OpenShelf {
    shelf: Shelf,
    /// Beside the plugins, so that a plugin is tested on the file system that it will be loaded from.
    work: TempDir,
    /// `None` where files cannot be locked. Nothing is deleted then.
    lock: Option<File>,
}

impl OpenShelf {
    fn new(shelf: Shelf, before_waiting: &mut impl FnMut()) -> io::Result<Self> {
        fs::create_dir_all(&shelf.0)?;
        let file = File::create(shelf.0.join(LOCK))?;
        let is_locked = match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                before_waiting();
                file.lock().is_ok()
            }
            locking => locking.is_ok(),
        };
        let work = tempfile::Builder::new().prefix("work-").tempdir_in(&shelf.0)?;
        let open = Self { shelf, work, lock: is_locked.then_some(file) };
        open.tidy();
        Ok(open)
    }

    pub fn work(&self) -> &Path {
        self.work.path()
    }

    /// Puts a copy of the plugin in its place. Nothing uses it before a record names it.
    pub fn place(&self, plugin: &Path) -> io::Result<(String, PathBuf)> {
        let (name, copy) = (folder_name(plugin)?, self.work().join("placed"));
        let place = self.shelf.0.join(&name).join(PLUGIN_NAME);
        fs::create_dir_all(self.shelf.0.join(&name))?;
        fs::copy(plugin, &copy)?;
        File::open(&copy)?.sync_all()?;
        fs::rename(copy, &place)?;
        Ok((name, place))
    }

    pub fn record(&self, origin: Key, record: &Record) -> io::Result<()> {
        let draft = self.work().join("record");
        fs::write(&draft, serde_json::to_vec(record)?)?;
        fs::rename(draft, self.shelf.record_path(origin))?;
        self.tidy();
        Ok(())
    }

    /// Deletes the oldest records, plugins that no record names, and what a killed `setup` left.
    fn tidy(&self) {
        if self.lock.is_none() {
            return;
        }
        let mut records: Vec<_> =
            self.shelf.files().filter_map(|file| Some((Record::read(&file)?, file))).collect();
        records.sort_by_key(|(record, _)| std::cmp::Reverse(record.tested));
        let mut kept = vec![self.shelf.0.join(LOCK), self.work().to_owned()];
        for (record, file) in records.into_iter().take(MOST_RECORDS) {
            kept.push(file);
            kept.extend(record.folder.map(|folder| self.shelf.0.join(folder)));
        }
        for file in self.shelf.files().filter(|file| !kept.contains(file)) {
            _ = fs::remove_file(&file).or_else(|_| fs::remove_dir_all(&file));
        }
    }
}
