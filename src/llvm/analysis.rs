//! LLVM's analyses: what they say, and how long they last.

use std::ffi::c_void;

use llvm_sys::prelude::*;

use super::{Function, Host, Instruction, Module};

unsafe extern "C" {
    fn amdgpu_rs_revision(analyses: *mut c_void, module: LLVMModuleRef) -> u64;
    fn amdgpu_rs_has_divergent_terminator(host: &Host<'_>, terminator: LLVMValueRef) -> bool;
    fn amdgpu_rs_code_size(target_machine: *mut c_void, function: LLVMValueRef, if_unknown: u64) -> u64;
}

/// Stays the same from pass to pass until one of them changes the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(u64);

impl Host<'_> {
    pub fn revision_of(&self, module: &Module<'_>) -> Revision {
        // SAFETY: the analysis manager and the module are those of the running pass.
        Revision(unsafe { amdgpu_rs_revision(self.analyses, module.raw()) })
    }

    /// Whether LLVM's uniformity analysis says that lanes of one wave may part ways here. Ask only
    /// before the first edit, since the analysis is cached.
    pub fn is_divergent(&self, terminator: Instruction<'_>) -> bool {
        // SAFETY: the host's analyses and the instruction are live.
        unsafe { amdgpu_rs_has_divergent_terminator(self, terminator.raw()) }
    }

    /// The sum of the target's code-size estimates, with `if_unknown` for an instruction that has none.
    pub fn code_size(&self, function: Function<'_>, if_unknown: u64) -> u64 {
        // SAFETY: the function is live, and the shim takes a null target machine.
        unsafe { amdgpu_rs_code_size(self.target_machine, function.raw(), if_unknown) }
    }
}
