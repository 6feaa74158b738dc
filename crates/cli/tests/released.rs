//! The tables, the gate and the JSON, on files that earlier releases wrote.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use common::transcript;
use expect_test::expect_file;
use serde_json::Value;

const FIRST_RELEASE: &str = "../../../../lit-tests/usage/Inputs/report-v1.json";

fn stored() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored")
}

fn session(lines: &[&str]) -> String {
    let text: String = lines.iter().map(|line| transcript(&stored(), line)).collect();
    text.replace(concat!("amdgpu-rs ", env!("CARGO_PKG_VERSION")), "amdgpu-rs VERSION")
}

#[test]
fn tables() {
    expect_file!["snapshots/tables.txt"].assert_eq(&session(&[
        "report pass.json",
        "report command.json --config launches.toml",
        "report pass.json command.json --top 1",
        "report pass.json --csv -",
        &format!("report {FIRST_RELEASE}"),
    ]));
}

#[test]
fn changes() {
    expect_file!["snapshots/changes.txt"].assert_eq(&session(&[
        "diff pass.json pass-edited.json",
        "diff pass-edited.json command.json --markdown",
        "diff command.json pass.json",
        "report pass.json --write-baseline -",
    ]));
}

#[test]
fn gate() {
    expect_file!["snapshots/gate.txt"].assert_eq(&session(&[
        "check pass.json --config settings.toml",
        "check command.json --config settings.toml",
        "check command.json --max-vgpr-spills 0",
        "check pass-edited.json --baseline command.json",
        "check command.json --config launches.toml",
        &format!("check {FIRST_RELEASE} --baseline {FIRST_RELEASE}"),
    ]));
}

/// Whether `new` has every field of `old`, with the same value.
fn keeps(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps(old, new)))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| keeps(old, new))
        }
        _ => old == new,
    }
}

#[test]
fn stored_reports_are_passed_on_whole() {
    let folder = tempfile::tempdir().unwrap();
    let read = |path: PathBuf| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    for (name, part) in [("pass.json", "/reports/0"), ("command.json", ""), (FIRST_RELEASE, "/reports/0")] {
        fs::copy(stored().join(name), folder.path().join("old.json")).unwrap();
        let said = transcript(folder.path(), "report old.json --json new.json");
        let new = read(folder.path().join("new.json"));
        let mut old = read(stored().join(name));
        // Those releases did not know that some sizes of a block give each of these kernels fewer waves.
        let report = old.pointer_mut(if part.is_empty() { "/reports/0" } else { "" }).unwrap();
        for kernel in report["kernels"].as_array_mut().unwrap() {
            kernel["bounds"]["occupancy"] = "at_most".into();
            // Nor did they say what a remedy for spills costs.
            if kernel["name"] == "_Z4holdPVd" {
                let advice = kernel["occupancy"]["advice"].as_str().unwrap();
                kernel["occupancy"]["advice"] =
                    format!("{advice}; that costs waves: likely 3 instead of 4, and 1 at worst").into();
            }
        }
        assert!(keeps(&old, new.pointer(part).unwrap()), "{name}: {said}");
    }
}
