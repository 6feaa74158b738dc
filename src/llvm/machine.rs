//! The host's target machine, as seen while a pipeline is being built.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::sys::{Sink, Text, collect_string};

unsafe extern "C" {
    fn amdgpu_rs_target_triple<'h>(target_machine: *mut c_void) -> Text<'h>;
    fn amdgpu_rs_target_cpu<'h>(target_machine: *mut c_void) -> Text<'h>;
    fn amdgpu_rs_target_features<'h>(target_machine: *mut c_void) -> Text<'h>;
    fn amdgpu_rs_compiler_arguments(target_machine: *mut c_void, sink: Sink<'_>);
}

/// A live `llvm::TargetMachine`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Machine<'h>(NonNull<c_void>, PhantomData<&'h ()>);

impl Machine<'_> {
    pub fn triple(self) -> String {
        // SAFETY: the machine is live.
        unsafe { amdgpu_rs_target_triple(self.0.as_ptr()) }.to_lossy_string()
    }

    pub fn cpu(self) -> String {
        // SAFETY: the machine is live.
        unsafe { amdgpu_rs_target_cpu(self.0.as_ptr()) }.to_lossy_string()
    }

    /// Such as `+xnack,-sramecc`.
    pub fn features(self) -> String {
        // SAFETY: the machine is live.
        unsafe { amdgpu_rs_target_features(self.0.as_ptr()) }.to_lossy_string()
    }

    /// The arguments of `clang -cc1`, which it records for debug info. Empty in any other tool.
    pub fn compiler_arguments(self) -> Vec<String> {
        // SAFETY: the machine is live.
        let quoted = collect_string(|sink| unsafe { amdgpu_rs_compiler_arguments(self.0.as_ptr(), sink) });
        shlex::split(&quoted).unwrap_or_default()
    }
}
