//! A module in a context of its own, where nothing that other modules did can bear on it.

use std::cell::RefCell;
use std::rc::Rc;

use llvm_sys::prelude::*;

use super::sys::{Sink, Text, collect_bytes};
use super::{Diagnostic, Function, Module, recording};

unsafe extern "C" {
    fn amdgpu_rs_read_standalone(bitcode: Text<'_>, like: LLVMModuleRef) -> LLVMModuleRef;
    fn amdgpu_rs_delete_standalone(module: LLVMModuleRef);
    fn amdgpu_rs_read_neutral(
        bitcode: Text<'_>,
        like: LLVMModuleRef,
        kinds: Text<'_>,
        scopes: Text<'_>,
        tags: Text<'_>,
    ) -> LLVMModuleRef;
    fn amdgpu_rs_use_order(function: LLVMValueRef, sink: Sink<'_>);
    fn amdgpu_rs_set_use_order(function: LLVMValueRef, order: Text<'_>);
}

/// Names that a context numbers in the order in which it meets them. Each list is parted by spaces.
pub struct ContextNames {
    pub metadata_kinds: &'static str,
    pub sync_scopes: &'static str,
    pub bundle_tags: &'static str,
}

pub struct Standalone {
    raw: LLVMModuleRef,
    /// The context's handler points here.
    diagnostics: Rc<RefCell<Vec<Diagnostic>>>,
}

impl Standalone {
    /// Lends `work` the bitcode's module, in a context that is set up like that of `host`. Its diagnostics are
    /// recorded, with the remarks that the host's handler wants if `with_remarks`.
    pub fn read<T>(
        bitcode: &[u8],
        host: &Module<'_>,
        with_remarks: bool,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        // SAFETY: the host's module is live, and the reader copies what it keeps.
        let raw = unsafe { amdgpu_rs_read_standalone(Text::new(bitcode), host.raw()) };
        let mut module = (!raw.is_null()).then(|| Standalone { raw, diagnostics: Rc::default() })?;
        // SAFETY: the list and the host's context outlive the new context, which ends with this call.
        unsafe { recording::record(raw, with_remarks.then_some(host), &module.diagnostics) };
        Some(work(&mut module))
    }

    /// A copy whose parts are written alike, whatever else the module has: its struct types have no names, its
    /// globals no GUIDs, and its context numbers `names` first.
    pub fn neutral_copy(host: &Module<'_>, names: &ContextNames) -> Option<Self> {
        let [kinds, scopes, tags] =
            [names.metadata_kinds, names.sync_scopes, names.bundle_tags].map(Text::new);
        // SAFETY: as in `read`.
        let raw = unsafe {
            amdgpu_rs_read_neutral(Text::new(&host.bare_bitcode()), host.raw(), kinds, scopes, tags)
        };
        let mut copy = (!raw.is_null()).then(|| Standalone { raw, diagnostics: Rc::default() })?;
        copy.lend(|module| module.set_use_orders(host.definitions().map(Function::use_order)));
        copy.lend(|module| module.drop_guids());
        Some(copy)
    }

    pub(super) fn raw(&mut self) -> LLVMModuleRef {
        self.raw
    }

    pub fn lend<T>(&mut self, body: impl for<'a> FnOnce(&Module<'a>) -> T) -> T {
        // SAFETY: we own the module, and are borrowed exclusively.
        unsafe { Module::lend(self.raw, body) }
    }

    pub fn first_error(&self) -> Option<Diagnostic> {
        self.diagnostics.borrow().iter().find(|diagnostic| diagnostic.is_error()).cloned()
    }

    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        self.diagnostics.take()
    }
}

impl Drop for Standalone {
    fn drop(&mut self) {
        // SAFETY: we own the module and its context, and no handle outlives a loan.
        unsafe { amdgpu_rs_delete_standalone(self.raw) }
    }
}

impl Function<'_> {
    /// The order of the uses of its arguments, blocks and instructions, which steers the optimizer.
    pub fn use_order(self) -> Vec<u8> {
        // SAFETY: the function is live.
        collect_bytes(|sink| unsafe { amdgpu_rs_use_order(self.raw(), sink) })
    }
}

impl<'m> Module<'m> {
    fn definitions(&self) -> impl Iterator<Item = Function<'m>> + use<'m> {
        self.functions().filter(|function| !function.is_declaration())
    }

    /// Gives each defined function in turn the `use_order` of the one that it is a copy of.
    pub fn set_use_orders(&self, orders: impl Iterator<Item = impl AsRef<[u8]>>) {
        for (function, order) in self.definitions().zip(orders) {
            // SAFETY: the function is live, and the shim only moves uses within their lists.
            unsafe { amdgpu_rs_set_use_order(function.raw(), Text::new(&order)) }
        }
    }
}
