//! A checking interpreter of gfx90a and gfx942 code objects, and an oracle for the tests.
//!
//! `amdgpu-rs-emulator OBJDUMP` answers each line of JSON on its standard input with one on its output.

mod fault;
mod isa;
mod runtime;
mod state;
mod value;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Deserialize;
use serde_json::json;

use fault::{Result, fault};
use runtime::{Device, Launch};

/// A byte that is `null` was never written.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Request {
    /// Starts afresh with this code object.
    Load(PathBuf),
    Allocate(Vec<Option<u8>>),
    Variable(String),
    Read {
        address: u64,
        size: usize,
    },
    Launch(Launch),
    Opcodes,
    Conflicts,
    Touches,
}

fn answer(line: &str, objdump: &Path, device: &mut Option<Device>) -> Result<serde_json::Value> {
    let request = serde_json::from_str(line).map_err(|error| fault!(Refused, "bad request: {error}"))?;
    Ok(match (request, device) {
        (Request::Load(path), device) => {
            *device = None;
            json!(device.insert(Device::load(&path, objdump)?).kernels())
        }
        (_, None) => return Err(fault!(Refused, "no code object is loaded")),
        (Request::Allocate(bytes), Some(device)) => json!(device.memory.allocate(&bytes)),
        (Request::Variable(name), Some(device)) => json!(device.variable(&name)?),
        (Request::Read { address, size }, Some(device)) => json!(device.memory.copy_out(address, size)?),
        (Request::Launch(launch), Some(device)) => json!(device.launch(&launch)?),
        (Request::Conflicts, Some(device)) => json!(device.conflicts()?),
        (Request::Touches, Some(device)) => json!(device.touches),
        (Request::Opcodes, Some(device)) => json!(device.listing.executed_opcodes()),
    })
}

fn main() -> io::Result<ExitCode> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [objdump] = &arguments[..] else {
        eprintln!("usage: amdgpu-rs-emulator LLVM-OBJDUMP");
        return Ok(ExitCode::from(2));
    };
    let mut device = None;
    for line in io::stdin().lines() {
        let reply = match answer(&line?, objdump, &mut device) {
            Ok(value) => json!({ "ok": value }),
            Err(fault) => json!({ "fault": fault }),
        };
        io::stdout().write_all(format!("{reply}\n").as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}
