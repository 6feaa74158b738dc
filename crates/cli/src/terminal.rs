//! Standard output and standard error. Only a terminal gets colour, and a closed pipe is no failure.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use amdgpu_rs_core::text::printable;
use amdgpu_rs_report::render::Style;
use anyhow::bail;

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

fn tell(style: Style, label: &str, message: &str) {
    _ = writeln!(anstream::stderr(), "{} {}", style.paint(label), printable(message));
}

pub fn error(message: &str) {
    tell(Style::Red, "error:", message);
}

pub fn warn(message: &str) {
    tell(Style::Yellow, "warning:", message);
}

pub fn quoted(path: &Path) -> String {
    format!("'{}'", printable(&path.to_string_lossy()))
}
