//! New instructions.

use std::marker::PhantomData;
use std::ptr;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Constant, Instruction, Module, Type, Value};

unsafe extern "C" {
    fn amdgpu_rs_position_builder(builder: LLVMBuilderRef, before: LLVMValueRef, located_like: LLVMValueRef);
    fn amdgpu_rs_expression_as_instruction(expression: LLVMValueRef) -> LLVMValueRef;
    fn amdgpu_rs_new_insertion(aggregate: LLVMValueRef, element: LLVMValueRef, index: u32) -> LLVMValueRef;
}

/// Inserts unnamed instructions before a given one.
pub struct Builder<'m> {
    raw: LLVMBuilderRef,
    module: LLVMModuleRef,
    borrow: PhantomData<&'m ()>,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

impl<'m> Builder<'m> {
    /// What it builds takes the debug location of `located_like`, or none.
    pub fn before(
        module: &Module<'m>,
        place: Instruction<'m>,
        located_like: Option<Instruction<'m>>,
    ) -> Self {
        // SAFETY: the context and the instructions are live.
        unsafe {
            let raw = LLVMCreateBuilderInContext(module.context());
            amdgpu_rs_position_builder(
                raw,
                place.raw(),
                located_like.map_or(ptr::null_mut(), |like| like.raw()),
            );
            Builder { raw, module: module.raw(), borrow: PhantomData }
        }
    }

    /// # Safety
    /// `instruction` is in no block yet.
    unsafe fn insert(&self, instruction: LLVMValueRef) -> Instruction<'m> {
        // SAFETY: the block takes the instruction over.
        unsafe {
            LLVMInsertIntoBuilder(self.raw, instruction);
            Instruction::from_raw(instruction)
        }
    }

    /// The same operation as a constant expression, with the same operands and flags.
    pub fn expression(&self, expression: Constant<'m>) -> Instruction<'m> {
        assert!(expression.is_expression());
        // SAFETY: it is a live expression, and the shim returns a new instruction.
        unsafe { self.insert(amdgpu_rs_expression_as_instruction(expression.raw())) }
    }

    /// An `insertvalue` or `insertelement`, even if all its operands are constants.
    pub fn insertion(&self, aggregate: Value<'m>, element: Value<'m>, index: u32) -> Instruction<'m> {
        // SAFETY: both are live, and the shim returns a new instruction.
        unsafe { self.insert(amdgpu_rs_new_insertion(aggregate.raw(), element.raw(), index)) }
    }

    /// An `inbounds` GEP.
    pub fn element_address(&self, pointee: Type<'m>, base: Value<'m>, indices: &[Value<'m>]) -> Value<'m> {
        let (raw, count) = (indices.as_ptr().cast_mut().cast(), indices.len() as u32);
        // SAFETY: `Value` is a transparent `LLVMValueRef`, and LLVM only reads the array.
        unsafe {
            Value::from_raw(LLVMBuildInBoundsGEP2(
                self.raw,
                pointee.raw(),
                base.raw(),
                raw,
                count,
                c"".as_ptr(),
            ))
        }
    }

    pub fn load(&self, ty: Type<'m>, address: Value<'m>) -> Value<'m> {
        // SAFETY: both are live.
        unsafe { Value::from_raw(LLVMBuildLoad2(self.raw, ty.raw(), address.raw(), c"".as_ptr())) }
    }

    /// An `inttoptr`, which zero-extends a narrow integer.
    pub fn int_to_pointer(&self, number: Value<'m>, ty: Type<'m>) -> Value<'m> {
        // SAFETY: both are live.
        unsafe { Value::from_raw(LLVMBuildIntToPtr(self.raw, number.raw(), ty.raw(), c"".as_ptr())) }
    }

    /// Calls an intrinsic that has no parameters, with at most one operand bundle.
    pub fn call_intrinsic(&self, name: &str, bundle: Option<(&str, Value<'m>)>) -> Value<'m> {
        // SAFETY: the intrinsic exists, the arrays outlive the calls, and the bundle is ours to free.
        unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            assert_ne!(id, 0, "{name} is an intrinsic");
            let callee = LLVMGetIntrinsicDeclaration(self.module, id, ptr::null_mut(), 0);
            let mut bundle = bundle.map(|(tag, value)| {
                LLVMCreateOperandBundle(tag.as_ptr().cast(), tag.len(), &mut value.raw(), 1)
            });
            let bundles = bundle.as_mut_slice();
            let call = LLVMBuildCallWithOperandBundles(
                self.raw,
                LLVMGlobalGetValueType(callee),
                callee,
                ptr::null_mut(),
                0,
                bundles.as_mut_ptr(),
                bundles.len() as u32,
                c"".as_ptr(),
            );
            bundles.iter().for_each(|&bundle| LLVMDisposeOperandBundle(bundle));
            Value::from_raw(call)
        }
    }

    /// The same pointer through `llvm.ptr.annotation`: no alias analysis sees where it points, and it
    /// costs no instruction.
    pub fn opaque_pointer(&self, pointer: Value<'m>) -> Value<'m> {
        const NAME: &str = "llvm.ptr.annotation";
        assert!(pointer.ty().address_space().is_some());
        // SAFETY: the intrinsic exists and has these overloads and parameters, and the arrays outlive the calls.
        unsafe {
            let context = LLVMGetModuleContext(self.module);
            let text = LLVMPointerTypeInContext(context, 0);
            let id = LLVMLookupIntrinsicID(NAME.as_ptr().cast(), NAME.len());
            let callee =
                LLVMGetIntrinsicDeclaration(self.module, id, [pointer.ty().raw(), text].as_mut_ptr(), 2);
            let (none, line) = (LLVMConstNull(text), LLVMConstNull(LLVMInt32TypeInContext(context)));
            let mut arguments = [pointer.raw(), none, none, line, none];
            let ty = LLVMGlobalGetValueType(callee);
            Value::from_raw(LLVMBuildCall2(self.raw, ty, callee, arguments.as_mut_ptr(), 5, c"".as_ptr()))
        }
    }
}
