//! The user's files that the launcher writes itself.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use amdgpu_rs_code_object::replace_section;

use crate::plan::{DeviceCode, PLACEHOLDER};

/// Never a device, such as /dev/null.
pub fn remove(path: &str) {
    if fs::symlink_metadata(path).is_ok_and(|file| file.is_file()) {
        _ = fs::remove_file(path);
    }
}

/// As clang does it: a plain file appears whole, unless its folder is closed.
fn write_output(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let is_plain = fs::metadata(path).map_or(true, |file| file.is_file());
    let mut builder = tempfile::Builder::new();
    builder.suffix(".tmp").permissions(Permissions::from_mode(0o666));
    match path.parent().filter(|_| is_plain).and_then(|folder| builder.tempfile_in(folder).ok()) {
        Some(mut file) => file.write_all(bytes).and_then(|()| Ok(file.persist(path).map(drop)?)),
        None => fs::write(path, bytes),
    }
}

/// `false` if the placeholder cannot be replaced, and nothing was written.
pub fn finish(object: &str, device_code: Option<&DeviceCode>, output: &str) -> io::Result<bool> {
    let mut bytes = fs::read(object)?;
    if let Some(DeviceCode { file, section, .. }) = device_code {
        match replace_section(&bytes, section.as_bytes(), PLACEHOLDER.as_bytes(), &fs::read(file)?) {
            Some(replaced) => bytes = replaced,
            None => return Ok(false),
        }
    }
    write_output(output.as_ref(), &bytes).map(|()| true)
}

/// A compile that misses a header deletes its dependency file.
pub fn copy_dependencies(written: &str, target: &str) -> io::Result<()> {
    match fs::read(written) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            remove(target);
            Ok(())
        }
        read => fs::write(target, read?),
    }
}
