//! Edits that tell the back end something, and leave the program's meaning alone.

use std::ptr;

use llvm_sys::core::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMInlineAsmDialect};

use super::{Function, Instruction, Module};

impl<'m> Module<'m> {
    /// Adds one of LLVM's built-in attributes that take no value, such as `norecurse`.
    pub fn add_attribute(&self, function: Function<'m>, name: &str) {
        // SAFETY: the function and the context are live, and the kind is checked.
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            assert_ne!(kind, 0, "{name} is no attribute");
            let attribute = LLVMCreateEnumAttribute(self.context(), kind, 0);
            LLVMAddAttributeAtIndex(function.raw(), LLVMAttributeFunctionIndex, attribute);
        }
    }

    /// Inserts empty inline assembly that claims to overwrite the named registers.
    pub fn clobber_before(&self, place: Instruction<'m>, registers: &[String]) {
        let constraints = registers.iter().map(|name| format!("~{{{name}}}")).collect::<Vec<_>>().join(",");
        // SAFETY: the instruction is live, LLVM copies the strings, and the call has the assembly's type.
        unsafe {
            let ty = LLVMFunctionType(LLVMVoidTypeInContext(self.context()), ptr::null_mut(), 0, 0);
            let (text, size) = (constraints.as_ptr().cast(), constraints.len());
            let dialect = LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
            let assembly = LLVMGetInlineAsm(ty, c"".as_ptr(), 0, text, size, 1, 0, dialect, 0);
            let builder = LLVMCreateBuilderInContext(self.context());
            LLVMPositionBuilderBefore(builder, place.raw());
            LLVMBuildCall2(builder, ty, assembly, ptr::null_mut(), 0, c"".as_ptr());
            LLVMDisposeBuilder(builder);
        }
    }
}
