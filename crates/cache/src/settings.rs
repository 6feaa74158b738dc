//! The values of `AMDGPU_RS_CACHE_SIZE` and `AMDGPU_RS_JOBS`. An empty variable counts as unset.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use bytesize::ByteSize;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    #[error("'{}' is not a size above 0, such as 500M, 5G or 5GiB", .0.escape_debug())]
    Size(String),
    #[error("'{}' is not a number of workers above 0", .0.escape_debug())]
    Jobs(String),
    /// For a value that must not be shown.
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("{0}: {1}")]
    Variable(&'static str, Box<SettingError>),
}

pub(crate) fn variable<T>(
    name: &'static str,
    parse: fn(&str) -> Result<T, SettingError>,
) -> Result<Option<T>, SettingError> {
    let text = std::env::var_os(name).filter(|text| !text.is_empty());
    let value = text.map(|text| parse(&text.to_string_lossy())).transpose();
    value.map_err(|error| SettingError::Variable(name, Box::new(error)))
}

pub fn parse_jobs(text: &str) -> Result<NonZeroUsize, SettingError> {
    text.trim().parse().map_err(|_| SettingError::Jobs(text.to_owned()))
}

/// In bytes. As for ccache, `K`, `M`, `G` and `T` are powers of 1000, and `KiB` and so on of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeLimit(pub u64);

impl SizeLimit {
    pub fn from_env() -> Result<Self, SettingError> {
        Ok(variable("AMDGPU_RS_CACHE_SIZE", str::parse)?.unwrap_or_default())
    }
}

impl Default for SizeLimit {
    fn default() -> Self {
        Self(5 * bytesize::GB)
    }
}

impl FromStr for SizeLimit {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        match text.trim().parse() {
            Ok(ByteSize(bytes @ 1..)) => Ok(Self(bytes)),
            _ => Err(SettingError::Size(text.to_owned())),
        }
    }
}

impl fmt::Display for SizeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ByteSize(self.0).display().si().fmt(f)
    }
}
