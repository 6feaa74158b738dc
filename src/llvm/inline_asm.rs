//! Inline assembly, in functions and in the module.

use std::ptr;

use llvm_sys::LLVMInlineAsmDialect;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{Text, borrow_bytes};
use super::{Instruction, Module, Value};

unsafe extern "C" {
    fn amdgpu_rs_assembly_text<'m>(value: LLVMValueRef) -> Text<'m>;
}

impl<'m> Value<'m> {
    pub fn is_inline_asm(self) -> bool {
        // SAFETY: the value is live.
        unsafe { !LLVMIsAInlineAsm(self.raw()).is_null() }
    }

    /// The text of inline assembly; empty for any other value.
    pub fn assembly(self) -> &'m [u8] {
        // SAFETY: the value is live, and its context owns the text.
        unsafe { amdgpu_rs_assembly_text(self.raw()) }.bytes()
    }
}

impl<'m> Module<'m> {
    pub fn assembly(&self) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the module is live, and the bytes are copied at once.
        unsafe { borrow_bytes(LLVMGetModuleInlineAsm(self.raw(), &mut size), size) }.to_vec()
    }

    pub fn set_assembly(&self, text: &[u8]) {
        // SAFETY: the module is live, and copies the text.
        unsafe { LLVMSetModuleInlineAsm2(self.raw(), text.as_ptr().cast(), text.len()) }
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
