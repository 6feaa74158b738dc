//! The processor that a function is compiled for, and its features.

use std::ffi::c_void;

use llvm_sys::prelude::*;

use super::sys::{Sink, Text, collect_string};
use super::{Function, Host};

unsafe extern "C" {
    fn amdgpu_rs_target_cpu<'h>(target_machine: *mut c_void) -> Text<'h>;
    fn amdgpu_rs_subtarget_features(host: &Host<'_>, function: LLVMValueRef, sink: Sink<'_>);
    fn amdgpu_rs_processor_features(machine: *mut c_void, cpu: Text<'_>, flags: Text<'_>, sink: Sink<'_>);
}

/// Reads what `featureNames` in the shim writes.
pub(super) fn feature_list(names: &str) -> Vec<String> {
    names.split_whitespace().map(str::to_owned).collect()
}

impl Host<'_> {
    /// The processor that the function will be compiled for, if anything says.
    pub fn cpu_of(&self, function: Function<'_>) -> Option<String> {
        let cpu = function.string_attribute("target-cpu").map_or_else(
            // SAFETY: the shim takes a null target machine, and the name is copied at once.
            || unsafe { amdgpu_rs_target_cpu(self.target_machine) }.to_lossy_string(),
            str::to_owned,
        );
        Some(cpu).filter(|cpu| !matches!(cpu.as_str(), "" | "generic" | "generic-hsa"))
    }

    /// LLVM's names for the features of the processor and mode that the function is compiled for.
    pub fn features_of(&self, function: Function<'_>) -> Vec<String> {
        // SAFETY: the function is live, and the shim takes a host without a target machine.
        feature_list(&collect_string(|sink| unsafe {
            amdgpu_rs_subtarget_features(self, function.raw(), sink)
        }))
    }

    /// The features of a processor after `flags` such as `+dpp,-gws`. Unknown names add nothing.
    pub fn processor_features(&self, cpu: &str, flags: &str) -> Vec<String> {
        // SAFETY: the shim only reads the texts, and takes a null target machine.
        feature_list(&collect_string(|sink| unsafe {
            amdgpu_rs_processor_features(self.target_machine, Text::new(cpu), Text::new(flags), sink);
        }))
    }
}
