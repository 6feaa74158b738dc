//! Linking modules by way of their bitcode.

use std::ffi::c_void;

use amdgpu_rs_core::text::PLEASE_REPORT;
use llvm_sys::prelude::*;

use super::sys::{Sink, Text, collect_bytes, collect_string};
use super::{Global, Module, Standalone};

/// The twin of `Callbacks` in shim/linking.cpp.
#[repr(C)]
struct Callbacks {
    state: *const c_void,
    prepare: extern "C" fn(*const c_void, usize, LLVMModuleRef),
    is_wanted: extern "C" fn(*const c_void, usize, LLVMValueRef, LLVMValueRef) -> bool,
}

unsafe extern "C" {
    fn amdgpu_rs_link(
        into: LLVMModuleRef,
        modules: *const Text<'_>,
        count: usize,
        callbacks: Callbacks,
        failure: Sink<'_>,
    );
    fn amdgpu_rs_write_bare_bitcode(module: LLVMModuleRef, with_use_order: bool, sink: Sink<'_>);
    fn amdgpu_rs_erase_named_metadata(module: LLVMModuleRef, name: Text<'_>);
}

/// What a link needs to be told.
pub trait Link {
    fn modules(&self) -> &[Vec<u8>];
    /// Edits the module at this position once it has been read.
    fn prepare(&self, position: usize, module: &Module<'_>);
    /// Whether to take a definition from the module at this position, given the global that has its name so far.
    fn wants(&self, module: usize, offered: Global<'_>, present: Option<Global<'_>>) -> bool;
    fn finish(&self, module: &Module<'_>);
}

extern "C" fn prepare<L: Link>(link: *const c_void, position: usize, module: LLVMModuleRef) {
    // SAFETY: it is the link that `link_afterwards` lent, and the shim leaves the module alone during the call.
    unsafe { Module::lend(module, |module| (*link.cast::<L>()).prepare(position, module)) }
}

extern "C" fn choose<L: Link>(
    link: *const c_void,
    module: usize,
    offered: LLVMValueRef,
    present: LLVMValueRef,
) -> bool {
    // SAFETY: it is the link that `link_afterwards` lent, and the globals are live during the call.
    unsafe {
        (*link.cast::<L>()).wants(
            module,
            Global::from_raw(offered),
            (!present.is_null()).then(|| Global::from_raw(present)),
        )
    }
}

impl Module<'_> {
    /// When the pass has ended, moves the link's modules into this one.
    pub fn link_afterwards<L: Link + 'static>(&self, link: L) {
        let raw = self.raw();
        // SAFETY: the module is live when deferred edits run, and no handle into it is left.
        self.defer(move || unsafe {
            let modules: Vec<Text<'_>> = link.modules().iter().map(Text::new).collect();
            let callbacks =
                Callbacks { state: (&raw const link).cast(), prepare: prepare::<L>, is_wanted: choose::<L> };
            let failure =
                collect_string(|sink| amdgpu_rs_link(raw, modules.as_ptr(), modules.len(), callbacks, sink));
            Module::lend(raw, |module| match failure.as_str() {
                "" => link.finish(module),
                _ => module.error(&format!(
                    "amdgpu-rs: internal error: {failure}; unset AMDGPU_RS_CACHE, and {PLEASE_REPORT}"
                )),
            });
        });
    }

    /// Without the symbol table that linkers read, for which LLVM would run the module's assembly.
    pub fn bare_bitcode(&self) -> Vec<u8> {
        // SAFETY: the module is live.
        collect_bytes(|sink| unsafe { amdgpu_rs_write_bare_bitcode(self.raw(), false, sink) })
    }

    /// The same, with the order of its use lists.
    pub fn bare_bitcode_with_use_order(&self) -> Vec<u8> {
        // SAFETY: the module is live.
        collect_bytes(|sink| unsafe { amdgpu_rs_write_bare_bitcode(self.raw(), true, sink) })
    }

    /// When the pass has ended.
    pub fn erase_named_metadata(&self, name: Vec<u8>) {
        let raw = self.raw();
        // SAFETY: as above.
        self.defer(move || unsafe { amdgpu_rs_erase_named_metadata(raw, Text::new(&name)) });
    }
}

impl Standalone {
    /// With the order of its use lists, which steers later passes.
    pub fn bitcode(&mut self) -> Vec<u8> {
        // SAFETY: the module is live.
        collect_bytes(|sink| unsafe { amdgpu_rs_write_bare_bitcode(self.raw(), true, sink) })
    }
}
