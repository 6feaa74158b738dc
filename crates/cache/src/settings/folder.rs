//! The value of `AMDGPU_RS_CACHE`.
//!
//! Nearly any text is a relative path, and a mistake would make a folder of that name wherever a compiler runs.
//! Makefiles, Dockerfiles and the settings of CI servers pass on what a shell would have expanded or removed.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{FOLDER_VARIABLE, Parsed, SettingError, Variables, parse_switch};

fn absolute(variables: &Variables<'_>, name: &str) -> Option<PathBuf> {
    variables.get(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn resolve(variables: &Variables<'_>, path: &Path) -> Parsed<Option<PathBuf>> {
    let home = || absolute(variables, "HOME").ok_or("a full path, since HOME is not set");
    if let Some(is_on) = path.to_str().and_then(|word| parse_switch(word).ok()) {
        let caches = || absolute(variables, "XDG_CACHE_HOME").map_or_else(|| Ok(home()?.join(".cache")), Ok);
        return is_on.then(|| caches().map(|caches| caches.join("amdgpu-rs"))).transpose();
    }
    if let Ok(rest) = path.strip_prefix("~") {
        return Ok(Some(home()?.join(rest)));
    }
    match path.as_os_str().as_bytes() {
        [b'~' | b'$' | b'"' | b'\'', ..] => {
            Err("a folder's path with nothing left for a shell to do; if that is its name, put ./ before it")
        }
        _ => Ok(Some(path.to_owned())),
    }
}

/// `None` if the cache is off.
pub(super) fn read(variables: &Variables<'_>) -> Result<Option<PathBuf>, SettingError> {
    let Some(value) = variables.get(FOLDER_VARIABLE) else { return Ok(None) };
    let (name, text) = (FOLDER_VARIABLE, value.to_string_lossy());
    if text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/')) {
        let expected = "a folder; a URL goes into AMDGPU_RS_REMOTE_CACHE";
        return Err(SettingError { name, value: None, expected });
    }
    resolve(variables, value.as_ref()).map_err(|expected| SettingError {
        name,
        value: Some(text.into()),
        expected,
    })
}
