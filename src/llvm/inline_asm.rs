//! Inline assembly, in functions and in the module.

use std::ptr;

use llvm_sys::LLVMInlineAsmDialect;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{Sink, Text, collect_bytes};
use super::{Instruction, Module, Value};

unsafe extern "C" {
    fn amdgpu_rs_assembly_text<'m>(value: LLVMValueRef) -> Text<'m>;
    fn amdgpu_rs_module_assembly(module: LLVMModuleRef, sink: Sink<'_>);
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
        // SAFETY: the module is live.
        collect_bytes(|sink| unsafe { amdgpu_rs_module_assembly(self.raw(), sink) })
    }

    pub fn clear_assembly(&self) {
        // SAFETY: the module is live.
        unsafe { LLVMSetModuleInlineAsm2(self.raw(), c"".as_ptr(), 0) }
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
