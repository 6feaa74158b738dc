//! The shim's sources and scripts/find-llvm as one text. It travels in the plugin's static archive, so that `setup`
//! never pairs the Rust code with another build's shim.

use std::path::Path;
use std::{fs, io};

use crate::{at, files_in};

/// link.rs puts the text there.
pub const SECTION: &str = ".amdgpu_rs.sources";
pub const FIND_LLVM: &str = "find-llvm";

/// Names and contents by turns, each with a null after it.
pub fn pack(shim: &Path, find_llvm: &Path) -> io::Result<String> {
    let is_source = |path: &&Path| path.extension().is_some_and(|kind| kind == "cpp" || kind == "h");
    let entry = |path: &Path| {
        let text = fs::read_to_string(path).map_err(at(path))?;
        Ok(format!("{}\0{text}\0", path.file_name().unwrap_or_default().display()))
    };
    files_in(shim)?.iter().map(AsRef::as_ref).filter(is_source).chain([find_llvm]).map(entry).collect()
}

pub fn unpack(packed: &str, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder).map_err(at(folder))?;
    let mut parts = packed.split('\0');
    while let (Some(name), Some(text)) = (parts.next(), parts.next()) {
        fs::write(folder.join(name), text).map_err(at(folder))?;
    }
    Ok(())
}
