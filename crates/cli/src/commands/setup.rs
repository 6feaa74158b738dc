use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use amdgpu_rs_core::text::printable;
use amdgpu_rs_launcher::real_clang;
use amdgpu_rs_setup::{Progress, Request, Verdict, set_up};
use anyhow::{Context, Result};
use clap::builder::styling::AnsiColor;
use itertools::Itertools;

use crate::arguments::Setup;
use crate::terminal::{self, quoted};

/// CMake's variable, or else the first of the usual HIP compilers.
fn usual_compiler() -> Result<OsString> {
    let rocm = PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
    let usual = ["hipcc".into(), "amdclang++".into(), rocm.join("bin/hipcc"), "clang++".into()];
    let found = || usual.into_iter().find(|name| real_clang(name.as_ref()).is_ok()).map(OsString::from);
    let named = env::var_os("HIPCXX").filter(|name| !name.is_empty());
    named.or_else(found).context(
        "found no hipcc, amdclang++ or clang++; name the compiler, as in `amdgpu-rs setup clang++-22`",
    )
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {}\n", printable(line))).join("")
}

fn describe(progress: Progress<'_>) -> String {
    match progress {
        Progress::Waiting => "Waiting for another setup of this compiler\n".to_owned(),
        Progress::Building { llvm, note } => {
            format!("Building the plugin for LLVM {}\n{}", printable(llvm), indented(note))
        }
        Progress::Testing { plugin } => format!("Testing {}\n", quoted(plugin)),
        Progress::Tested { what, verdict } => {
            let (colour, label, words, details) = match verdict {
                Verdict::Works => {
                    (AnsiColor::Green, "works", "the same kernels, a report, and cache hits", "")
                }
                Verdict::Uncached(reason) => (
                    AnsiColor::Yellow,
                    "uncached",
                    "the same kernels and a report, but the cache stands aside, for this reason:",
                    &*format!(
                        "{reason}\nThe cache needs ROCm 7.0 or later, and no such flag in the compiler's configuration."
                    ),
                ),
                Verdict::Untested(cause) => {
                    (AnsiColor::Yellow, "untested", "it fails without the plugin too", &**cause)
                }
                Verdict::Fails(cause) => (AnsiColor::Red, "fails", "with the plugin", &**cause),
            };
            let style = colour.on_default();
            format!("  {style}{label:<8}{style:#}  {what}: {words}\n{}", indented(details))
        }
    }
}

/// Whether everything works.
pub fn succeeds(arguments: &Setup) -> Result<bool> {
    let start = Instant::now();
    let compiler = arguments.compiler.clone().map_or_else(usual_compiler, Ok)?;
    let clang = real_clang(&compiler)?;
    terminal::print(&format!("Setting up {}\n", quoted(&clang)))?;
    let request = Request { clang: &clang, llvm_config: arguments.llvm_config.as_deref() };
    match set_up(&request, |progress| _ = terminal::print(&describe(progress))) {
        Ok(all_works) => {
            let (state, seconds) =
                (if all_works { "Ready" } else { "Partly ready" }, start.elapsed().as_secs());
            terminal::print(&format!(
                "{state} after {seconds} s. Put amdgpu-rs in front of the compiler, or give CMake \
                 -DCMAKE_HIP_COMPILER_LAUNCHER=amdgpu-rs\n"
            ))?;
            Ok(all_works)
        }
        Err(error) => {
            let text = format!("{error:#}");
            let (cause, details) = text.split_once('\n').unwrap_or((&text, ""));
            terminal::error(cause);
            _ = io::stderr().write_all(indented(details).as_bytes());
            Ok(false)
        }
    }
}
