//! Follows a library to the kpack archives that hold its GPU code.

use std::fs;
use std::path::{Path, PathBuf};

use amdgpu_rs_code_object::KpackReference;
use anyhow::{Result, anyhow};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::file::{self, Contents};
use super::walk::Input;
use crate::terminal::quoted;

const ANY_GPU: &str = "@GFXARCH@";

/// The paths that a pattern may stand for.
fn expand(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some((before, after)) = pattern.split_once(ANY_GPU) else { return vec![folder.join(pattern)] };
    let (parent, prefix) = before.split_at(before.rfind('/').map_or(0, |slash| slash + 1));
    let (suffix, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
    let names = fs::read_dir(folder.join(parent)).into_iter().flatten().flatten();
    let names = names.filter_map(|entry| entry.file_name().into_string().ok());
    let fits = |name: &String| {
        name.strip_prefix(prefix).is_some_and(|gpu| gpu.starts_with("gfx") && gpu.ends_with(suffix))
    };
    names.filter(fits).sorted().map(|name| folder.join(format!("{parent}{name}{rest}"))).collect()
}

/// From the library's folder and, if it is a link, from its target's.
fn archives(library: &Path, reference: &KpackReference) -> Vec<PathBuf> {
    let places =
        [std::path::absolute(library), fs::canonicalize(library)].into_iter().flatten().collect_vec();
    let folders = places.iter().filter_map(|place| place.parent());
    let paths =
        folders.cartesian_product(&reference.paths).flat_map(|(folder, pattern)| expand(folder, pattern));
    paths.flat_map(fs::canonicalize).filter(|path| path.is_file()).unique().collect()
}

/// Adds each library's code to its contents, but for what the inputs hold anyway.
pub fn follow(inputs: &[Input], results: &mut [Result<Contents>]) {
    let packs =
        || inputs.iter().zip(&*results).filter_map(|(input, it)| Some((input, &it.as_ref().ok()?.packed)));
    let libraries: FxHashSet<String> = packs().flat_map(|pack| pack.1).cloned().collect();
    let packs = packs().filter(|pack| !pack.1.is_empty());
    let packs: FxHashSet<PathBuf> = packs.flat_map(|pack| fs::canonicalize(&pack.0.path)).collect();
    let add_code = |library: &Path, contents: &mut Contents| -> Result<()> {
        for reference in contents.kpack_references.clone() {
            let mut is_found = libraries.contains(&reference.name);
            for archive in archives(library, &reference).iter().filter(|archive| !packs.contains(*archive)) {
                let packed = file::read_packed(archive, &reference.name, library);
                let packed =
                    packed.map_err(|cause| anyhow!("its kpack archive {}: {cause}", quoted(archive)))?;
                is_found |= packed.is_some();
                contents.append(packed.unwrap_or_default());
            }
            if !is_found {
                contents.unread.push(format!(
                    "the GPU code of {} is in a kpack archive, and none at '{}' has it; name the archive too",
                    quoted(library),
                    reference.paths.join("' or '")
                ));
            }
        }
        Ok(())
    };
    for (input, result) in inputs.iter().zip(results) {
        if let Some(cause) = result.as_mut().ok().and_then(|contents| add_code(&input.path, contents).err()) {
            *result = Err(cause);
        }
    }
}
