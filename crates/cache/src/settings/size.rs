//! The value of `AMDGPU_RS_CACHE_SIZE`.

use std::fmt;
use std::str::FromStr;

use bytesize::ByteSize;

use super::Parsed;

/// One block, which the smallest entry takes.
const SMALLEST: u64 = 4096;
/// ccache reads a bare number as gigabytes, and other tools as bytes. From here on, it can only mean bytes.
const SMALLEST_WITHOUT_UNIT: u64 = bytesize::MB;

/// In bytes. As for ccache, `K`, `M`, `G` and `T` are powers of 1000, and `KiB` and so on of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeLimit(pub u64);

pub(super) fn parse(text: &str) -> Parsed<SizeLimit> {
    let has_unit = text.ends_with(|last: char| last.is_ascii_alphabetic());
    match text.parse() {
        Ok(ByteSize(bytes)) if has_unit && bytes < SMALLEST => Err("a size of 4KiB or more"),
        Ok(ByteSize(bytes)) if has_unit || bytes >= SMALLEST_WITHOUT_UNIT => Ok(SizeLimit(bytes)),
        _ => Err("a size with its unit, such as 500M, 5G or 5GiB"),
    }
}

impl Default for SizeLimit {
    fn default() -> Self {
        Self(5 * bytesize::GB)
    }
}

impl FromStr for SizeLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text.trim()).map_err(|expected| format!("expected {expected}"))
    }
}

impl fmt::Display for SizeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ByteSize(self.0).display().si().fmt(f)
    }
}
