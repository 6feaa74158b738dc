//! Lets a result be kept for as long as LLVM would keep an analysis.

use std::ffi::c_void;

use llvm_sys::prelude::LLVMModuleRef;

use super::{Host, Module};

unsafe extern "C" {
    fn amdgpu_rs_revision(analyses: *mut c_void, module: LLVMModuleRef) -> u64;
}

/// Stays the same from pass to pass until one of them changes the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(u64);

impl Host<'_> {
    pub fn revision_of(&self, module: &Module<'_>) -> Revision {
        // SAFETY: the analysis manager and the module are those of the running pass.
        Revision(unsafe { amdgpu_rs_revision(self.analyses, module.raw()) })
    }
}
