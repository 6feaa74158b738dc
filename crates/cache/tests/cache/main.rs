//! Tests in temporary folders. Those that need other processes run this program again.

mod counts;
mod keys;
mod settings;
mod sharing;
mod slots;
mod store;

use std::env;
use std::ffi::OsStr;
use std::process::Command;

/// Tells a test that it is the child, and what to work on.
const CHILD: &str = "AMDGPU_RS_TEST_CHILD";

/// A shell that runs `script`, in which `"$@"` runs the current test again.
fn rerun(script: &str, argument: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script, "sh"]).arg(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env(CHILD, argument);
    command
}
