//! A module, borrowed for one run of a pass.

use std::cell::RefCell;
use std::ffi::CStr;

use itertools::chain;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use rustc_hash::FxHashSet;

use super::sys::{Sink, Text, collect_bytes, linked_list};
use super::{Alias, Function, Global, GlobalVar, Type};

unsafe extern "C" {
    fn amdgpu_rs_find_global(module: LLVMModuleRef, name: Text<'_>) -> LLVMValueRef;
    fn amdgpu_rs_erase_if_unused(global: LLVMValueRef) -> bool;
    fn amdgpu_rs_globals_address_space(module: LLVMModuleRef) -> u32;
    fn amdgpu_rs_write_bitcode(module: LLVMModuleRef, sink: Sink<'_>);
}

pub struct Module<'m> {
    raw: LLVMModuleRef,
    doomed: RefCell<Vec<Global<'m>>>,
    /// Edits that would leave handles dangling.
    deferred: RefCell<Vec<Box<dyn FnOnce()>>>,
}

impl<'m> Module<'m> {
    /// Lends the module to `body`, then erases what that asked to have erased.
    ///
    /// # Safety
    /// `raw` is a live module that nothing else touches meanwhile.
    pub(super) unsafe fn lend<T>(raw: LLVMModuleRef, body: impl for<'a> FnOnce(&Module<'a>) -> T) -> T {
        let module = Module { raw, doomed: RefCell::default(), deferred: RefCell::default() };
        let result = body(&module);
        let mut erased = FxHashSet::default();
        for global in module.doomed.into_inner() {
            // SAFETY: no handle outlives `body`, and a global is not touched once it is erased.
            if !erased.contains(&global) && unsafe { amdgpu_rs_erase_if_unused(global.raw()) } {
                erased.insert(global);
            }
        }
        module.deferred.into_inner().into_iter().for_each(|edit| edit());
        result
    }

    /// Runs `edit` when the loan has ended, after what `erase_if_unused` asked for.
    pub(super) fn defer(&self, edit: impl FnOnce() + 'static) {
        self.deferred.borrow_mut().push(Box::new(edit));
    }

    pub(super) fn raw(&self) -> LLVMModuleRef {
        self.raw
    }

    pub(super) fn context(&self) -> LLVMContextRef {
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleContext(self.raw) }
    }

    pub fn triple(&self) -> String {
        // SAFETY: the module is live, and the string is copied at once.
        unsafe { CStr::from_ptr(LLVMGetTarget(self.raw)) }.to_string_lossy().into_owned()
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'m>> + use<'m> {
        // SAFETY: the module is live, and so are its functions.
        unsafe {
            linked_list(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction)
                .map(|raw| Function::from_raw(raw))
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = GlobalVar<'m>> + use<'m> {
        // SAFETY: the module is live, and so are its variables.
        unsafe {
            linked_list(LLVMGetFirstGlobal(self.raw), LLVMGetNextGlobal).map(|raw| GlobalVar::from_raw(raw))
        }
    }

    pub fn aliases(&self) -> impl Iterator<Item = Alias<'m>> + use<'m> {
        // SAFETY: the module is live, and so are its aliases.
        unsafe {
            linked_list(LLVMGetFirstGlobalAlias(self.raw), LLVMGetNextGlobalAlias)
                .map(|raw| Alias::from_raw(raw))
        }
    }

    /// Functions first, then variables, aliases and ifuncs.
    pub fn globals(&self) -> impl Iterator<Item = Global<'m>> + use<'m> {
        chain!(
            self.functions().map(|function| function.global()),
            self.variables().map(|variable| variable.global()),
            self.aliases().map(|alias| alias.global()),
            self.ifuncs(),
        )
    }

    pub fn find_global(&self, name: &[u8]) -> Option<Global<'m>> {
        // SAFETY: the module is live, and so is what it finds.
        unsafe {
            let raw = amdgpu_rs_find_global(self.raw, Text::new(name));
            (!raw.is_null()).then(|| Global::from_raw(raw))
        }
    }

    /// Where the data layout puts variables that ask for no address space.
    pub fn globals_address_space(&self) -> u32 {
        // SAFETY: the module is live.
        unsafe { amdgpu_rs_globals_address_space(self.raw) }
    }

    /// A new external declaration, last in the module.
    pub fn add_variable(&self, name: &[u8], ty: Type<'m>, address_space: u32) -> GlobalVar<'m> {
        // SAFETY: the module and the type are live.
        let variable = unsafe {
            GlobalVar::from_raw(LLVMAddGlobalInAddressSpace(self.raw, ty.raw(), c"".as_ptr(), address_space))
        };
        variable.set_name(name);
        variable
    }

    /// When the pass has ended, erases the global unless something still uses it. Requests are
    /// served in order, so ask for a user before what it uses.
    pub fn erase_if_unused(&self, global: Global<'m>) {
        self.doomed.borrow_mut().push(global);
    }

    pub fn ifuncs(&self) -> impl Iterator<Item = Global<'m>> + use<'m> {
        // SAFETY: the module is live, and so are its ifuncs.
        unsafe {
            linked_list(LLVMGetFirstGlobalIFunc(self.raw()), LLVMGetNextGlobalIFunc)
                .map(|raw| Global::from_raw(raw))
        }
    }

    /// An external alias of `target`, which is one of this module's.
    pub fn add_alias(&self, name: &[u8], target: Global<'m>) -> Global<'m> {
        let (ty, space) = (target.value_type().raw(), target.address_space());
        // SAFETY: the module, the target and its type are live.
        let alias =
            unsafe { Global::from_raw(LLVMAddAlias2(self.raw(), ty, space, target.raw(), c"".as_ptr())) };
        alias.set_name(name);
        alias
    }

    /// Declares `void name()`.
    pub fn add_procedure(&self, name: &std::ffi::CStr) {
        // SAFETY: the module and its context are live, and LLVM copies the name.
        unsafe {
            let ty = LLVMFunctionType(LLVMVoidTypeInContext(self.context()), std::ptr::null_mut(), 0, 0);
            LLVMAddFunction(self.raw(), name.as_ptr(), ty);
        }
    }

    pub fn bitcode(&self) -> Vec<u8> {
        // SAFETY: the module is live.
        collect_bytes(|sink| unsafe { amdgpu_rs_write_bitcode(self.raw(), sink) })
    }

    /// The declared intrinsics whose names are chosen.
    pub fn intrinsics(&self, is_chosen: impl Fn(&[u8]) -> bool) -> Vec<Function<'m>> {
        self.functions().filter(|function| function.is_intrinsic() && is_chosen(&function.name())).collect()
    }
}
