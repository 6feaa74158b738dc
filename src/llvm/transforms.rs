//! Single passes and utilities of LLVM's.

use llvm_sys::core::LLVMReplaceAllUsesWith;
use llvm_sys::prelude::*;

use super::sys::Text;
use super::{Alias, ClonedModule, Function, Global, Module};

unsafe extern "C" {
    fn amdgpu_rs_fold_callees(function: LLVMValueRef) -> usize;
    fn amdgpu_rs_erase_dead_globals(module: LLVMModuleRef, also: *const LLVMValueRef, count: usize);
    fn amdgpu_rs_strip_debug_info(module: LLVMModuleRef);
    fn amdgpu_rs_tracks_only_locations(module: LLVMModuleRef) -> bool;
    fn amdgpu_rs_add_opaque_caller(
        module: LLVMModuleRef,
        name: Text<'_>,
        callees: *const LLVMValueRef,
        count: usize,
    ) -> LLVMValueRef;
    fn amdgpu_rs_inline_always(module: LLVMModuleRef);
}

impl Function<'_> {
    /// Names the callee in each pointer call that the back end's SROA and EarlyCSE would resolve, and
    /// returns their number. The rest of the body stays as it is.
    pub fn fold_callees(self) -> usize {
        assert!(!self.is_declaration());
        // SAFETY: the function is live and has a body. Only a temporary clone loses instructions.
        unsafe { amdgpu_rs_fold_callees(self.raw()) }
    }
}

impl<'m> Module<'m> {
    /// When the pass has ended, erases all that is discardable and dead. The definitions with these names count as
    /// discardable.
    pub fn erase_dead_globals(&self, also: Vec<Vec<u8>>) {
        let raw = self.raw();
        let find = move |module: &Module<'_>| -> Vec<LLVMValueRef> {
            let found = also.iter().filter_map(|name| module.find_global(name));
            found.filter(|global| !global.is_declaration()).map(|global| global.raw()).collect()
        };
        // SAFETY: the module is live when deferred edits run, and no handle into it is left.
        self.defer(move || unsafe {
            let also = Module::lend(raw, find);
            amdgpu_rs_erase_dead_globals(raw, also.as_ptr(), also.len());
        });
    }

    /// Whether its object will have debug info.
    pub fn emits_debug_info(&self) -> bool {
        // SAFETY: the module is live.
        let tracks_only_locations = unsafe { amdgpu_rs_tracks_only_locations(self.raw()) };
        !tracks_only_locations && self.named_metadata().iter().any(|name| name == b"llvm.dbg.cu")
    }

    /// Strips debug info that only places remarks, and is not written to the object.
    pub fn drop_location_tracking(&self) {
        // SAFETY: the module is live. Such debug info has no intrinsics, so no instruction goes.
        unsafe {
            if amdgpu_rs_tracks_only_locations(self.raw())
                && self.intrinsics(|name| name.starts_with(b"llvm.dbg.")).is_empty()
            {
                amdgpu_rs_strip_debug_info(self.raw());
            }
        }
    }

    /// A local function that the optimizer leaves alone, and that calls each of these with unknown arguments.
    pub fn add_opaque_caller(&self, name: &[u8], callees: &[Function<'m>]) -> Global<'m> {
        // SAFETY: all are live, and a `Function` is a transparent `LLVMValueRef`.
        unsafe {
            Global::from_raw(amdgpu_rs_add_opaque_caller(
                self.raw(),
                Text::new(name),
                callees.as_ptr().cast(),
                callees.len(),
            ))
        }
    }
}

impl ClonedModule<'_> {
    /// Inlines `alwaysinline` functions, with the pass that the back end starts with.
    pub fn inline_always(&mut self) {
        // SAFETY: we own the module, and have lent no handle that this could invalidate.
        unsafe { amdgpu_rs_inline_always(self.raw()) }
    }

    /// Replaces each chosen alias by its target, and erases it.
    pub fn replace_aliases(&mut self, is_chosen: fn(Alias<'_>) -> bool) {
        self.lend(|module| {
            for alias in module.aliases().filter(|&alias| is_chosen(alias)) {
                // SAFETY: both are live and have one type. The constants that this destroys have no
                // handles, since the loan is ours and a plain function can keep none.
                unsafe { LLVMReplaceAllUsesWith(alias.raw(), alias.aliasee().raw()) };
                module.erase_if_unused(alias.global());
            }
        });
    }
}
