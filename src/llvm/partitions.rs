//! The pieces that a link with `--lto-partitions` generates code in.

use std::ffi::c_void;

use llvm_sys::prelude::LLVMModuleRef;

use super::sys::{Sink, Text, collect_bytes};
use super::{Host, Module, Scratch};

unsafe extern "C" {
    fn amdgpu_rs_partition(
        module: LLVMModuleRef,
        machine: *mut c_void,
        count: u32,
        list: *mut c_void,
        add: extern "C" fn(*mut c_void, LLVMModuleRef),
        variables: Sink<'_>,
    );
    fn amdgpu_rs_restore_initializers(part: LLVMModuleRef, variables: Text<'_>);
}

/// The variables of the whole module, as bitcode. Most partitions only declare them.
pub struct Initializers(Vec<u8>);

impl Scratch {
    /// The partitions that the host will make of this module, each in a context of its own.
    pub fn partition(self, host: &Host<'_>, count: u32) -> (Vec<Scratch>, Initializers) {
        extern "C" fn add(list: *mut c_void, part: LLVMModuleRef) {
            // SAFETY: `list` is the vector below.
            unsafe { &mut *list.cast::<Vec<Scratch>>() }.push(Scratch(part));
        }
        assert!(host.can_compile());
        let mut parts = Vec::<Scratch>::new();
        // SAFETY: the module and the machine are live, and the list outlives the call.
        let variables = collect_bytes(|sink| unsafe {
            amdgpu_rs_partition(self.0, host.target_machine, count, (&raw mut parts).cast(), add, sink)
        });
        (parts, Initializers(variables))
    }
}

impl Initializers {
    /// Lets analyses read the tables of a partition. It must have been compiled, or its code would change.
    pub fn restore(&self, part: &Module<'_>) {
        // SAFETY: the module is live, and the shim erases nothing of it.
        unsafe { amdgpu_rs_restore_initializers(part.raw(), Text::new(&self.0)) }
    }
}
