//! What is kept of a unit.

use std::time::Duration;

use amdgpu_rs_code_object::Placeholders;
use serde::{Deserialize, Serialize};

use super::report::Figures;
use crate::llvm::Diagnostic;

/// The key has the plugin's build, so no other build reads this.
#[derive(Clone, Serialize, Deserialize)]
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
    /// Of the CPU.
    pub compile_time: Duration,
}

pub fn with_real_names(text: &str, placeholders: &Placeholders) -> String {
    String::from_utf8_lossy(placeholders.restore(text.as_bytes()).as_deref().unwrap_or(text.as_bytes()))
        .into_owned()
}

impl CompiledUnit {
    pub fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("a vector takes any bytes")
    }

    /// LLVM's own classes of diagnostics have names as they are. A plain one may spell them otherwise, such as demangled.
    pub fn needs_real_names(&self) -> bool {
        self.diagnostics.iter().any(|said| said.is_plain() && Placeholders::are_in(said.message.as_bytes()))
    }

    /// In all but the output.
    pub fn restore_names(&mut self, placeholders: &Placeholders) {
        for name in self.global_copies.iter_mut().chain(&mut self.new_callees) {
            placeholders.restore(name).inspect(|real| name.clone_from(real));
        }
        for diagnostic in &mut self.diagnostics {
            *diagnostic = diagnostic.map(|text| with_real_names(text, placeholders));
        }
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
