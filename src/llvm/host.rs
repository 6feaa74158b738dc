//! What the host tool lends to a running pass.

use std::ffi::c_void;
use std::marker::PhantomData;

/// The twin of `Host` in shim/shim.h.
#[repr(C)]
pub struct Host<'h> {
    /// An `llvm::ModuleAnalysisManager`.
    pub(super) analyses: *mut c_void,
    /// An `llvm::TargetMachine`, or null.
    pub(super) target_machine: *mut c_void,
    /// A `DefaultPipeline` of shim/registration.cpp, or null unless the pass is at the start of one.
    pub(super) starting: *const c_void,
    borrow: PhantomData<&'h ()>,
}
