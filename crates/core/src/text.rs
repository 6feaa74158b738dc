//! Small helpers for names and other text.

use std::borrow::Cow;

/// Ends a message about a fault of this project's own.
pub const PLEASE_REPORT: &str = "please report it as CONTRIBUTING.md in amdgpu-rs's source describes";

pub fn starts_with_any(text: impl AsRef<[u8]>, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.as_ref().starts_with(prefix.as_bytes()))
}

/// Keeps a name from moving the cursor or breaking a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    // Without an early exit the first test takes many bytes at a time.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}
