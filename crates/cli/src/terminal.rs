//! Standard output and standard error. Only a terminal gets colour, and a closed pipe is no failure.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use amdgpu_rs_core::text::printable;
use anyhow::bail;
use clap::builder::styling::AnsiColor;

fn unless_closed(result: io::Result<()>) -> anyhow::Result<()> {
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            bail!("cannot write to standard output: {error}")
        }
        _ => Ok(()),
    }
}

/// For text with styles.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut out = anstream::stdout().lock();
    unless_closed(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

/// For data.
pub fn write(contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    unless_closed(contents(&mut out).and_then(|()| out.flush()))
}

fn tell(colour: AnsiColor, label: &str, message: &str) {
    let style = colour.on_default();
    _ = writeln!(anstream::stderr(), "{style}{label}{style:#} {}", printable(message));
}

pub fn error(message: &str) {
    tell(AnsiColor::Red, "error:", message);
}

pub fn warn(message: &str) {
    tell(AnsiColor::Yellow, "warning:", message);
}

/// What another program wrote to its standard error.
pub fn pass_on(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn quoted(path: &Path) -> String {
    format!("'{}'", printable(&path.to_string_lossy()))
}
