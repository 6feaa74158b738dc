//! Reads and checks the variables of cached builds, for the plugin and the command alike.
//!
//! One rule holds for all. Space around a value is dropped, and an empty value counts as unset. A value that cannot
//! be used is an error that names the variable and what it takes. No message repeats what may be a secret.

mod folder;
mod remote;
mod size;

use std::env;
use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

pub use remote::Remote;
pub use size::SizeLimit;

use crate::{Counts, Store};

pub const FOLDER_VARIABLE: &str = "AMDGPU_RS_CACHE";
pub const SIZE_VARIABLE: &str = "AMDGPU_RS_CACHE_SIZE";
pub const TIMEOUT_VARIABLE: &str = "AMDGPU_RS_TIMEOUT";
pub const JOBS_VARIABLE: &str = "AMDGPU_RS_JOBS";
/// From the launcher to the plugin: the object that this compile writes for the host, and that is to be cached.
pub const HOST_OBJECT_VARIABLE: &str = "AMDGPU_RS_HOST_OBJECT";
/// Likewise: a file with the driver's command, in the form of /proc/PID/cmdline.
pub const DRIVER_VARIABLE: &str = "AMDGPU_RS_DRIVER_COMMAND";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} is {}; expected {expected}", shown(value.as_deref()))]
pub struct SettingError {
    pub name: &'static str,
    /// `None` if it may be a secret.
    value: Option<String>,
    expected: &'static str,
}

fn shown(value: Option<&str>) -> String {
    value.map_or("not valid".to_owned(), |value| format!("'{}'", value.escape_debug()))
}

/// A value, or else words for what was expected.
type Parsed<T> = Result<T, &'static str>;

struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<OsString> {
        let value = self.0(name)?;
        Some(OsStr::from_bytes(value.as_bytes().trim_ascii()).to_owned()).filter(|value| !value.is_empty())
    }

    fn parse<T>(&self, name: &'static str, parse: fn(&str) -> Parsed<T>) -> Result<Option<T>, SettingError> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let refuse = |expected| SettingError { name, value: Some(value.to_string_lossy().into()), expected };
        value.to_str().ok_or("UTF-8 text").and_then(parse).map(Some).map_err(refuse)
    }

    fn secret<T>(&self, name: &'static str, parse: fn(&str) -> Parsed<T>) -> Result<Option<T>, SettingError> {
        self.parse(name, parse).map_err(|error| SettingError { value: None, ..error })
    }

    fn switch(&self, name: &'static str) -> Result<bool, SettingError> {
        Ok(self.parse(name, parse_switch)?.unwrap_or(false))
    }

    fn worker_timeout(&self) -> Result<Duration, SettingError> {
        let parse = |text: &str| match text.parse() {
            Ok(0) => Ok(Duration::MAX),
            Ok(seconds) => Ok(Duration::from_secs(seconds)),
            Err(_) => Err("a number of seconds, or 0 for no limit"),
        };
        Ok(self.parse(TIMEOUT_VARIABLE, parse)?.unwrap_or(DEFAULT_TIMEOUT))
    }
}

/// The words are CMake's, since its option has the same name as the folder's variable.
fn parse_switch(text: &str) -> Parsed<bool> {
    match &*text.to_ascii_lowercase() {
        "1" | "on" | "true" | "yes" | "y" => Ok(true),
        "0" | "off" | "false" | "no" | "n" => Ok(false),
        _ => Err("1, on, true or yes; or 0, off, false or no"),
    }
}

/// How long one run of the back end may take. Reports need it even where the cache is off.
pub fn worker_timeout() -> Result<Duration, SettingError> {
    Variables(&|name| env::var_os(name)).worker_timeout()
}

pub struct Settings {
    pub folder: PathBuf,
    pub limit: SizeLimit,
    /// Hits are compiled again, and must come out the same.
    pub verifies: bool,
    /// The most workers of one compile.
    pub jobs: Option<NonZeroUsize>,
    pub remote: Option<Remote>,
}

impl Settings {
    /// `None` if the cache is off. Only the timeout is checked then, so that switching off always rescues a build.
    /// `get` gives a variable's value, or that of a flag which overrides it.
    pub fn read(get: impl Fn(&str) -> Option<OsString>) -> Result<Option<Self>, SettingError> {
        let variables = Variables(&get);
        variables.worker_timeout()?;
        let Some(folder) = folder::read(&variables)? else { return Ok(None) };
        let parse_jobs = |text: &str| text.parse().map_err(|_| "a number of workers above 0");
        Ok(Some(Settings {
            folder,
            limit: variables.parse(SIZE_VARIABLE, size::parse)?.unwrap_or_default(),
            verifies: variables.switch("AMDGPU_RS_CACHE_VERIFY")?,
            jobs: variables.parse(JOBS_VARIABLE, parse_jobs)?,
            remote: remote::read(&variables)?,
        }))
    }

    /// For the launcher and the command, to which an unset folder means the user's own.
    pub fn read_on_by_default(get: impl Fn(&str) -> Option<OsString>) -> Result<Option<Self>, SettingError> {
        let is_unset = Variables(&get).get(FOLDER_VARIABLE).is_none();
        let read =
            Self::read(
                |name| if is_unset && name == FOLDER_VARIABLE { Some("ON".into()) } else { get(name) },
            );
        read.map_err(|error| match is_unset && error.name == FOLDER_VARIABLE {
            true => SettingError { value: Some(String::new()), ..error },
            false => error,
        })
    }

    /// [`Store::count`], for a compile that has not opened the store.
    pub fn count(&self, more: &Counts) {
        if let Ok(store) = Store::open(&self.folder, self.limit) {
            store.count(more);
        }
    }
}
