//! Runs the command. `UPDATE_EXPECT=1 cargo test -p amdgpu-rs-cli` writes the snapshots anew.

use std::path::Path;
use std::process::Command;

/// The command line, all that it prints, and its exit status.
pub fn transcript(folder: &Path, line: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_amdgpu-rs"));
    let done = command.args(line.split(' ')).current_dir(folder).env("NO_COLOR", "1").output().unwrap();
    let [errors, output] = [done.stderr, done.stdout].map(|bytes| String::from_utf8(bytes).unwrap());
    format!("$ amdgpu-rs {line}\n{errors}{output}{}\n\n", done.status)
}
