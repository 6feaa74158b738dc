//! Tells one build of the compiler and the plugin from another.

use std::os::unix::fs::MetadataExt;
use std::{env, fs, io};

use amdgpu_rs_cache::Key;

use crate::llvm::process::{LoadedObject, loaded_objects};

/// The type and the owner of the note that holds a build id.
const BUILD_ID: &[u8] = b"\x03\0\0\0GNU\0";

fn of_object(object: &LoadedObject) -> io::Result<Key> {
    let mut key = Key::builder("loaded object");
    key.field(&object.notes);
    if object.is_this_plugin {
        return Ok(key.field(fs::read(&object.path)?).finish());
    }
    // LLVM is too large to read for each compile.
    let file = fs::metadata(&object.path)?;
    key.number(file.size());
    if !object.notes.windows(BUILD_ID.len()).any(|window| window == BUILD_ID) {
        key.field(object.path.as_os_str().as_encoded_bytes());
        key.list([file.mtime(), file.mtime_nsec()].map(i64::to_le_bytes));
    }
    Ok(key.finish())
}

/// Every library counts: LLVM folds constants with the C library's `sin`.
pub fn of_tools() -> io::Result<Key> {
    let objects: Vec<Key> = loaded_objects().iter().map(of_object).collect::<io::Result<_>>()?;
    let waiver = env::var_os("AMDGPU_RS_TEST_WAIVE").filter(|_| cfg!(debug_assertions));
    Ok(Key::builder("tools")
        .list(objects.iter().map(|key| key.0))
        .list(waiver.map(|name| name.into_encoded_bytes()))
        .finish())
}
