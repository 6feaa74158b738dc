//! A module in a context of its own, where nothing that other modules did can bear on it.

use std::cell::RefCell;
use std::rc::Rc;

use llvm_sys::prelude::*;

use super::sys::Text;
use super::{Diagnostic, Function, Module, recording};

unsafe extern "C" {
    fn amdgpu_rs_read_standalone(bitcode: Text<'_>, like: LLVMModuleRef) -> LLVMModuleRef;
    fn amdgpu_rs_delete_standalone(module: LLVMModuleRef);
    fn amdgpu_rs_copy_use_order(from: LLVMValueRef, to: LLVMValueRef);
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
    /// Puts the uses of its values into the order that they have in the function that it is a copy of.
    pub fn order_uses_like(self, original: Function<'_>) {
        // SAFETY: both are live, and the shim only moves uses within their lists.
        unsafe { amdgpu_rs_copy_use_order(original.raw(), self.raw()) }
    }
}
