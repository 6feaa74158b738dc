//! Global values: what variables, aliases and functions have in common, and the first two.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{Sink, Text, collect_string};
use super::value::subclass;
use super::{Constant, Linkage, Type};

unsafe extern "C" {
    fn amdgpu_rs_demangle(name: Text<'_>, sink: Sink<'_>);
    fn amdgpu_rs_print_operand(value: LLVMValueRef, sink: Sink<'_>);
    fn amdgpu_rs_pointer_alignment(global: LLVMValueRef) -> u64;
    fn amdgpu_rs_set_alignment(variable: LLVMValueRef, bytes: u64);
}

subclass!(Global: Constant, as_global, LLVMIsAGlobalValue);
subclass!(GlobalVar: Global, as_variable, LLVMIsAGlobalVariable);
subclass!(Alias: Global, as_alias, LLVMIsAGlobalAlias);

/// The source-level name, or `name` itself if it is not mangled.
pub fn demangle(name: &[u8]) -> String {
    // SAFETY: the shim only reads the name.
    collect_string(|sink| unsafe { amdgpu_rs_demangle(Text::new(name), sink) })
}

impl<'m> Global<'m> {
    pub fn global(self) -> Self {
        self
    }

    /// As the IR spells it, for messages: `@name`, `@"a name"` or `@3`. Slow for unnamed globals.
    pub fn symbol(self) -> String {
        // SAFETY: the global is live.
        collect_string(|sink| unsafe { amdgpu_rs_print_operand(self.raw(), sink) })
    }

    pub fn is_declaration(self) -> bool {
        // SAFETY: the global is live.
        unsafe { LLVMIsDeclaration(self.raw()) != 0 }
    }

    pub fn value_type(self) -> Type<'m> {
        // SAFETY: the global is live.
        unsafe { Type::from_raw(LLVMGlobalGetValueType(self.raw())) }
    }

    pub fn address_space(self) -> u32 {
        self.ty().address_space().unwrap_or(0)
    }
}

impl<'m> GlobalVar<'m> {
    pub fn initializer(self) -> Option<Constant<'m>> {
        // SAFETY: the variable is live, and so is its initializer.
        unsafe {
            let raw = LLVMGetInitializer(self.raw());
            (!raw.is_null()).then(|| Constant::from_raw(raw))
        }
    }

    pub fn set_initializer(self, initializer: Constant<'m>) {
        // SAFETY: both are live.
        unsafe { LLVMSetInitializer(self.raw(), initializer.raw()) }
    }

    /// Makes it an external declaration.
    pub fn drop_initializer(self) {
        // SAFETY: the variable is live, and its context keeps the old initializer.
        unsafe { LLVMSetInitializer(self.raw(), std::ptr::null_mut()) };
        self.set_linkage(Linkage::External);
    }

    pub fn is_read_only(self) -> bool {
        // SAFETY: the variable is live.
        unsafe { LLVMIsGlobalConstant(self.raw()) != 0 }
    }

    pub fn set_read_only(self) {
        // SAFETY: the variable is live.
        unsafe { LLVMSetGlobalConstant(self.raw(), 1) }
    }

    pub fn is_set_by_loader(self) -> bool {
        // SAFETY: the variable is live.
        unsafe { LLVMIsExternallyInitialized(self.raw()) != 0 }
    }

    /// What every load from the variable sees, if nothing can change or replace it.
    pub fn final_contents(self) -> Option<Constant<'m>> {
        self.initializer()
            .filter(|_| self.is_read_only() && !self.is_set_by_loader() && !self.is_interposable())
    }

    /// The alignment that optimizers may have assumed, whether it is written out or not.
    pub fn alignment(self) -> u64 {
        // SAFETY: the variable is live.
        unsafe { amdgpu_rs_pointer_alignment(self.raw()) }
    }

    pub fn set_alignment(self, bytes: u64) {
        assert!(bytes.is_power_of_two());
        // SAFETY: the variable is live, and the alignment is valid.
        unsafe { amdgpu_rs_set_alignment(self.raw(), bytes) }
    }
}

impl<'m> Alias<'m> {
    pub fn aliasee(self) -> Constant<'m> {
        // SAFETY: a live alias has a live aliasee.
        unsafe { Constant::from_raw(LLVMAliasGetAliasee(self.raw())) }
    }
}
