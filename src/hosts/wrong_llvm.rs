//! What becomes of a process whose LLVM the plugin cannot run in. That LLVM's diagnostics cannot be called safely.

use std::io::{self, Write};
use std::process;

use amdgpu_rs_report::gate::budgets::Budgets;
use once_cell::sync::OnceCell;

use super::environment::{self, PASSES};
use super::pass_list;
use super::settings::Settings;
use crate::options::FileKind;
use crate::passes::Request;

/// Flags that hipRTC and comgr add to each compile. Those that the program gives them are out of our sight.
const FLAG_VARIABLES: [&str; 3] =
    ["HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND", "AMD_COMGR_DRIVER_OPTIONS_APPEND"];

fn is_gate(request: &Request) -> bool {
    let Request::ResourceUsage(options) = request else { return false };
    options.budgets != Budgets::default()
        || options.config.is_some()
        || options.files.get(FileKind::Baseline).is_some()
}

/// A request that cannot be read may have been meant as a gate.
fn requests_gate(settings: &Settings) -> bool {
    let text = settings.get(PASSES).unwrap_or_default();
    settings.complaint().is_some()
        || pass_list::parse(&text).map_or(true, |entries| entries.iter().any(|entry| is_gate(&entry.request)))
}

fn is_gate_requested() -> bool {
    let flags = FLAG_VARIABLES.into_iter().filter_map(environment::get);
    requests_gate(&Settings::of(None))
        || flags
            .map(|flags| Settings::in_flags(&flags.to_string_lossy()))
            .any(|settings| requests_gate(&settings))
}

fn print(line: &str) {
    _ = io::stderr().write_all(line.as_bytes());
}

/// Returns only if the plugin is to stand aside. Failing the load instead would not do: some hosts ignore that.
pub fn report_wrong_llvm(mismatch: &str, is_in_tool: bool) {
    static WARNED: OnceCell<()> = OnceCell::new();
    if is_in_tool {
        print(&format!("error: amdgpu-rs: {mismatch}\n"));
        process::exit(1);
    }
    if is_gate_requested() {
        print(&format!(
            "error: amdgpu-rs: {mismatch}. The program stops, since {PASSES} cannot be checked\n"
        ));
        process::exit(1);
    }
    WARNED.get_or_init(|| {
        print(&format!(
            "warning: amdgpu-rs: {mismatch}. The plugin stands aside: none of its passes will run\n"
        ));
    });
}
