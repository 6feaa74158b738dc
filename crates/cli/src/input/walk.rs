//! The files that paths stand for.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::terminal::quoted;

pub struct Input {
    pub path: PathBuf,
    /// By the user, and not found in a folder.
    pub is_named: bool,
    pub size: u64,
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

fn cannot_read(path: &Path) -> impl FnOnce(io::Error) -> anyhow::Error {
    move |cause| anyhow!("cannot read {}: {}", quoted(path), cause.kind())
}

/// In a fixed order, and each once, however many links lead to it.
pub fn files(paths: &[PathBuf], excluded: &[PathBuf]) -> Result<Vec<Input>> {
    let excluded: FxHashSet<_> = excluded.iter().flat_map(fs::metadata).map(|file| identity(&file)).collect();
    let (mut seen, mut inputs) = (FxHashSet::default(), Vec::new());
    // Links wait until the end, so that a file goes by its own name.
    let mut pending = paths.iter().rev().map(|path| (path.clone(), true)).collect_vec();
    let mut links = Vec::new();
    while let Some((path, is_named)) = pending.pop().or_else(|| Some((links.pop()?, false))) {
        let file = match fs::metadata(&path) {
            // A link that leads nowhere, or a file that a running build has removed.
            Err(cause) if !is_named && cause.kind() != ErrorKind::PermissionDenied => continue,
            result => result.map_err(cannot_read(&path))?,
        };
        if (!is_named && excluded.contains(&identity(&file))) || !seen.insert(identity(&file)) {
            continue;
        }
        if file.is_dir() {
            let entries = fs::read_dir(&path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
            for path in entries.map_err(cannot_read(&path))?.iter().map(fs::DirEntry::path).sorted().rev() {
                if !path.is_symlink() {
                    pending.push((path, false));
                } else if !leads_upwards(&path) {
                    links.push(path);
                }
            }
        } else if is_named || file.is_file() {
            inputs.push(Input { path, is_named, size: file.len() });
        }
    }
    Ok(inputs)
}

/// Such a link, as from a build folder to its project, would bring in every other build too.
fn leads_upwards(link: &Path) -> bool {
    let ends =
        fs::canonicalize(link).ok().zip(link.parent().and_then(|folder| fs::canonicalize(folder).ok()));
    ends.is_some_and(|(target, folder)| folder.starts_with(target))
}
