//! What ties a global to its module: comdats, sections, assembly, and how its symbol binds.

use std::ffi::c_void;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMDLLStorageClass, LLVMVisibility};

use super::sys::{Sink, Text, borrow_bytes, collect_bytes, collect_string, linked_list};
use super::{Alias, Function, Global, Host, Linkage, Module, Value};

unsafe extern "C" {
    fn amdgpu_rs_is_exact(global: LLVMValueRef) -> bool;
    fn amdgpu_rs_is_hidden(global: LLVMValueRef) -> bool;
    fn amdgpu_rs_fold_callees(function: LLVMValueRef) -> usize;
    fn amdgpu_rs_write_bitcode(module: LLVMModuleRef, sink: Sink<'_>);
    fn amdgpu_rs_processor_features(machine: *mut c_void, cpu: Text<'_>, flags: Text<'_>, sink: Sink<'_>);
    fn amdgpu_rs_has_global_unnamed_addr(global: LLVMValueRef) -> bool;
    fn amdgpu_rs_is_used_besides_calls(function: LLVMValueRef, ignore_harmless: bool) -> bool;
    fn amdgpu_rs_comdat_name<'m>(global: LLVMValueRef) -> Text<'m>;
    fn amdgpu_rs_section_name<'m>(global: LLVMValueRef) -> Text<'m>;
    fn amdgpu_rs_assembly_text<'m>(value: LLVMValueRef) -> Text<'m>;
    fn amdgpu_rs_block_address_function(value: LLVMValueRef) -> LLVMValueRef;
    fn amdgpu_rs_code_size(target_machine: *mut c_void, function: LLVMValueRef, if_unknown: u64) -> u64;
}

impl<'m> Global<'m> {
    /// Whether this very body is the one that runs, so that callers may rely on its details.
    pub fn is_exact(self) -> bool {
        // SAFETY: the global is live.
        unsafe { amdgpu_rs_is_exact(self.raw()) }
    }

    pub fn is_hidden(self) -> bool {
        // SAFETY: the global is live.
        unsafe { amdgpu_rs_is_hidden(self.raw()) }
    }

    pub fn is_unnamed_addr(self) -> bool {
        // SAFETY: the global is live.
        unsafe { amdgpu_rs_has_global_unnamed_addr(self.raw()) }
    }

    /// The name of its comdat, or of its target's if it is an alias.
    pub fn comdat(self) -> Option<&'m [u8]> {
        // SAFETY: the global is live, and its module owns the name.
        Some(unsafe { amdgpu_rs_comdat_name(self.raw()) }.bytes()).filter(|name| !name.is_empty())
    }

    pub fn section(self) -> Option<&'m [u8]> {
        // SAFETY: the global is live, and its context owns the name.
        Some(unsafe { amdgpu_rs_section_name(self.raw()) }.bytes()).filter(|name| !name.is_empty())
    }

    /// Keeps a symbol that is not local out of the code object's exports.
    pub fn hide(self) {
        assert!(!self.linkage().is_local());
        // SAFETY: the global is live, and may have a visibility.
        unsafe { LLVMSetVisibility(self.raw(), LLVMVisibility::LLVMHiddenVisibility) }
    }

    /// Gives it a local linkage, and drops what only other symbols may have.
    pub fn localize(self, linkage: Linkage) {
        assert!(linkage.is_local());
        // SAFETY: the global is live.
        unsafe { LLVMSetDLLStorageClass(self.raw(), LLVMDLLStorageClass::LLVMDefaultStorageClass) };
        self.set_linkage(linkage);
    }
}

impl Alias<'_> {
    /// Makes all that uses the alias use its target.
    pub fn dissolve(self) {
        // SAFETY: both are live and have one type. No handle to a constant user is kept across this.
        unsafe { LLVMReplaceAllUsesWith(self.raw(), self.aliasee().raw()) }
    }
}

impl Function<'_> {
    /// LLVM's `hasAddressTaken`, which code generation goes by.
    pub fn is_used_besides_calls(self) -> bool {
        // SAFETY: the function is live.
        unsafe { amdgpu_rs_is_used_besides_calls(self.raw(), false) }
    }

    /// The same, but used lists and calls with another type do not count.
    pub fn is_used_as_pointer(self) -> bool {
        // SAFETY: the function is live.
        unsafe { amdgpu_rs_is_used_besides_calls(self.raw(), true) }
    }

    /// Names the callee in each pointer call that the back end's SROA and EarlyCSE would resolve, and
    /// returns their number. The rest of the body stays as it is.
    pub fn fold_callees(self) -> usize {
        assert!(!self.is_declaration());
        // SAFETY: the function is live and has a body. Only a temporary clone loses instructions.
        unsafe { amdgpu_rs_fold_callees(self.raw()) }
    }

    /// Adds one of LLVM's built-in attributes that take no value.
    pub fn add_attribute(self, name: &'static str) {
        // SAFETY: the function is live, and the kind exists.
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            assert_ne!(kind, 0);
            let attribute = LLVMCreateEnumAttribute(LLVMGetTypeContext(self.ty().raw()), kind, 0);
            LLVMAddAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, attribute);
        }
    }
}

impl<'m> Value<'m> {
    /// The text of inline assembly; empty for any other value.
    pub fn assembly(self) -> &'m [u8] {
        // SAFETY: the value is live, and its context owns the text.
        unsafe { amdgpu_rs_assembly_text(self.raw()) }.bytes()
    }

    /// The function that a block address points into.
    pub fn block_address_function(self) -> Option<Function<'m>> {
        // SAFETY: the value is live, and so is the function.
        unsafe {
            let raw = amdgpu_rs_block_address_function(self.raw());
            (!raw.is_null()).then(|| Function::from_raw(raw))
        }
    }
}

impl<'m> Module<'m> {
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

    pub fn source_name(&self) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the module is live, and the bytes are copied at once.
        unsafe { borrow_bytes(LLVMGetSourceFileName(self.raw(), &mut size), size) }.to_vec()
    }

    pub fn assembly(&self) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the module is live, and the bytes are copied at once.
        unsafe { borrow_bytes(LLVMGetModuleInlineAsm(self.raw(), &mut size), size) }.to_vec()
    }

    pub fn set_assembly(&self, text: &[u8]) {
        // SAFETY: the module is live, and copies the text.
        unsafe { LLVMSetModuleInlineAsm2(self.raw(), text.as_ptr().cast(), text.len()) }
    }

    /// The names of its named metadata.
    pub fn list_names(&self) -> Vec<Vec<u8>> {
        // SAFETY: the module is live, and each name is copied at once.
        unsafe {
            linked_list(LLVMGetFirstNamedMetadata(self.raw()), LLVMGetNextNamedMetadata)
                .map(|list| {
                    let mut size = 0;
                    borrow_bytes(LLVMGetNamedMetadataName(list, &mut size), size).to_vec()
                })
                .collect()
        }
    }
}

impl Host<'_> {
    /// The features of a processor after `flags` such as `+dpp,-gws`. Unknown names add nothing.
    pub fn processor_features(&self, cpu: &str, flags: &str) -> Vec<String> {
        // SAFETY: the shim only reads the texts, and takes a null target machine.
        let names = collect_string(|sink| unsafe {
            amdgpu_rs_processor_features(self.target_machine, Text::new(cpu), Text::new(flags), sink);
        });
        names.split_whitespace().map(str::to_owned).collect()
    }

    /// The sum of the target's code-size estimates, with `if_unknown` for an instruction that has none.
    pub fn code_size(&self, function: Function<'_>, if_unknown: u64) -> u64 {
        // SAFETY: the function is live, and the shim takes a null target machine.
        unsafe { amdgpu_rs_code_size(self.target_machine, function.raw(), if_unknown) }
    }
}
