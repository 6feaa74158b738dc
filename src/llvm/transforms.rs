//! Rewrites that the back end makes early, for a caller that must see their result.

use llvm_sys::core::LLVMReplaceAllUsesWith;
use llvm_sys::prelude::*;

use super::{Alias, ClonedModule, Function};

unsafe extern "C" {
    fn amdgpu_rs_fold_callees(function: LLVMValueRef) -> usize;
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
