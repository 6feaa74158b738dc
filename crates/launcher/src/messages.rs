//! What the launcher itself says.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use amdgpu_rs_cache::Key;
use amdgpu_rs_core::text::printable;
use anstream::{AutoStream, ColorChoice};
use anstyle::AnsiColor;

/// Longer than most builds, and short enough that a new day's first build says it again.
const SILENCE: Duration = Duration::from_secs(3600);

pub fn have_colours() -> bool {
    io::stderr().is_terminal() && AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

fn tell(before: &str, colour: AnsiColor, label: &str, message: impl Display) {
    let style = colour.on_default().bold();
    let line = format!("{before}{style}{label}: {style:#}{}\n", printable(&message.to_string()));
    _ = anstream::stderr().write_all(line.as_bytes());
}

pub fn error(message: impl Display) {
    tell("", AnsiColor::Red, "error", format_args!("amdgpu-rs: {message}"));
}

pub fn warn(message: impl Display) {
    tell("", AnsiColor::Magenta, "warning", format_args!("amdgpu-rs: {message}"));
}

/// In the form of the driver's own.
pub fn driver_error(driver: &str, message: impl Display) {
    tell(&format!("{driver}: "), AnsiColor::Red, "error", message);
}

/// Once for all the commands of a build, if they have a folder to note that in.
pub fn warn_once(message: &str, folder: Option<&Path>) {
    let note =
        folder.map(|folder| folder.join(format!("told-{:.16}", Key::of(message.as_bytes()).to_string())));
    let is_old = |note: &Path| {
        let age = fs::symlink_metadata(note).and_then(|note| note.modified()).map(|time| time.elapsed());
        matches!(age, Ok(Ok(age)) if age > SILENCE)
    };
    if let Some(note) = note {
        if is_old(&note) {
            _ = fs::remove_file(&note);
        }
        if File::create_new(&note).is_err() && note.exists() && !is_old(&note) {
            return;
        }
    }
    warn(message);
}
