//! Errors, warnings and optimization remarks, through the host's own handler.
//!
//! They quote the user's names, so no control character gets through to a terminal.

use std::ffi::{CStr, c_char};
use std::fmt::Display;

use amdgpu_rs_core::text::printable;
use itertools::Itertools;
use llvm_sys::prelude::*;

use super::sys::Text;
use super::{Function, Module};

unsafe extern "C" {
    fn amdgpu_rs_diagnose(context: LLVMContextRef, is_error: bool, message: Text<'_>);
    fn amdgpu_rs_wants_remarks(context: LLVMContextRef, pass: *const c_char) -> bool;
    fn amdgpu_rs_wants_missed_remarks(context: LLVMContextRef, pass: *const c_char) -> bool;
    fn amdgpu_rs_remark(
        function: LLVMValueRef,
        kind: RemarkKind,
        pass: *const c_char,
        name: Text<'_>,
        keys_and_values: *const Text<'_>,
        size: usize,
    );
}

/// The twin of `RemarkKind` in shim/diagnostics.cpp.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum RemarkKind {
    /// Shown by `-Rpass`.
    Passed,
    /// Shown by `-Rpass-missed`.
    Missed,
    /// Shown by `-Rpass-analysis`.
    Analysis,
}

/// A sentence whose named pieces become fields of the YAML record.
pub struct Remark {
    kind: RemarkKind,
    pass: &'static CStr,
    name: &'static str,
    pieces: Vec<(&'static str, String)>,
}

impl Remark {
    pub fn new(kind: RemarkKind, pass: &'static CStr, name: &'static str) -> Self {
        Remark { kind, pass, name, pieces: Vec::new() }
    }

    pub fn text(self, text: impl Display) -> Self {
        self.field("String", text)
    }

    pub fn field(mut self, key: &'static str, value: impl Display) -> Self {
        self.pieces.push((key, printable(&value.to_string()).into_owned()));
        self
    }

    /// Does nothing for a declaration, which has no code to remark on.
    pub fn emit(self, function: Function<'_>) {
        let texts: Vec<Text<'_>> =
            self.pieces.iter().flat_map(|(key, value)| [Text::new(*key), Text::new(value)]).collect();
        if !function.is_declaration() {
            let (pass, name) = (self.pass.as_ptr(), Text::new(self.name));
            // SAFETY: the function has a body, and the texts outlive the call.
            unsafe { amdgpu_rs_remark(function.raw(), self.kind, pass, name, texts.as_ptr(), texts.len()) }
        }
    }
}

impl Module<'_> {
    /// Some hosts exit here; the others fail when the pipeline ends.
    pub(super) fn error(&self, message: &str) {
        self.diagnose(true, message);
    }

    pub fn warn(&self, message: &str) {
        self.diagnose(false, message);
    }

    fn diagnose(&self, is_error: bool, message: &str) {
        let message = message.split('\n').map(printable).join("\n");
        // SAFETY: the context is live.
        unsafe { amdgpu_rs_diagnose(self.context(), is_error, Text::new(&message)) }
    }

    pub fn wants_missed_remarks(&self, pass: &'static CStr) -> bool {
        // SAFETY: the context is live.
        unsafe { amdgpu_rs_wants_missed_remarks(self.context(), pass.as_ptr()) }
    }

    /// Whether anybody would see the pass's remarks.
    pub fn wants_remarks(&self, pass: &'static CStr) -> bool {
        // SAFETY: the context is live.
        unsafe { amdgpu_rs_wants_remarks(self.context(), pass.as_ptr()) }
    }
}
