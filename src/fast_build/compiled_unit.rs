//! What is kept of a unit.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::report::Figures;
use crate::llvm::Diagnostic;

/// The key has the plugin's build, so no other build reads this.
#[derive(Serialize, Deserialize)]
pub struct CompiledUnit {
    /// An object, or bitcode.
    #[serde(with = "serde_bytes")]
    pub output: Vec<u8>,
    /// The copies that are global symbols of the object.
    pub global_copies: Vec<Vec<u8>>,
    /// The functions that passes declared by name.
    pub new_callees: Vec<Vec<u8>>,
    /// A cookie here is a position among the unit's, counted from 1.
    pub diagnostics: Vec<Diagnostic>,
    pub report: Option<Figures>,
    pub compile_time: Duration,
}

impl CompiledUnit {
    pub fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("a vector takes any bytes")
    }

    /// How another compile of the unit differs, in anything but its time.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let [ours, theirs] = [self, other].map(|unit| {
            let CompiledUnit { output, global_copies, new_callees, diagnostics, report, compile_time: _ } =
                unit;
            let report = rmp_serde::to_vec(report).expect("a vector takes any bytes");
            ((output, global_copies, new_callees), diagnostics, report)
        });
        let parts = [
            (ours.0 != theirs.0, "code"),
            (ours.1 != theirs.1, "diagnostics"),
            (ours.2 != theirs.2, "figures"),
        ];
        parts.into_iter().find(|part| part.0).map(|(_, part)| format!("that gives other {part}"))
    }
}
