//! Constants: numbers, aggregates and constant expressions.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{Text, borrow_bytes};
use super::value::subclass;
use super::{Function, Type, Value};

unsafe extern "C" {
    fn amdgpu_rs_block_address_function(value: LLVMValueRef) -> LLVMValueRef;
    fn amdgpu_rs_packed_data<'m>(constant: LLVMValueRef) -> Text<'m>;
}

subclass!(Constant: Value, as_constant, LLVMIsAConstant);

impl<'m> Type<'m> {
    /// A constant of this integer type.
    pub fn int(self, number: u64) -> Constant<'m> {
        // SAFETY: the type is live.
        unsafe { Constant::from_raw(LLVMConstInt(self.raw(), number, 0)) }
    }

    pub fn null(self) -> Constant<'m> {
        // SAFETY: the type is live.
        unsafe { Constant::from_raw(LLVMConstNull(self.raw())) }
    }

    pub fn poison(self) -> Constant<'m> {
        // SAFETY: the type is live.
        unsafe { Constant::from_raw(LLVMGetPoison(self.raw())) }
    }

    /// An array of constants of this type.
    pub fn array_of(self, elements: &[Constant<'m>]) -> Constant<'m> {
        let raw = elements.as_ptr().cast_mut().cast();
        // SAFETY: `Constant` is a transparent `LLVMValueRef`, and LLVM only reads the array.
        unsafe { Constant::from_raw(LLVMConstArray2(self.raw(), raw, elements.len() as u64)) }
    }
}

impl<'m> Value<'m> {
    /// The value of an integer constant of at most 64 bits.
    pub fn as_u64(self) -> Option<u64> {
        // SAFETY: the value is live, and is read only if it is a narrow enough integer.
        unsafe {
            let fits =
                !LLVMIsAConstantInt(self.raw()).is_null() && LLVMGetIntTypeWidth(self.ty().raw()) <= 64;
            fits.then(|| LLVMConstIntGetZExtValue(self.raw()))
        }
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

impl<'m> Constant<'m> {
    /// The bytes of an array of `i8` that is not all zeros.
    pub fn text(self) -> Option<&'m [u8]> {
        let mut size = 0;
        // SAFETY: the constant is live and of the right class, and its context owns the bytes.
        unsafe {
            let is_text =
                !LLVMIsAConstantDataSequential(self.raw()).is_null() && LLVMIsConstantString(self.raw()) != 0;
            is_text.then(|| borrow_bytes(LLVMGetAsString(self.raw(), &mut size), size))
        }
    }

    /// The bytes of an array or vector of numbers that is not all zeros. Empty for any other constant.
    pub fn packed_data(self) -> &'m [u8] {
        // SAFETY: the constant is live, and its context owns the bytes.
        unsafe { amdgpu_rs_packed_data(self.raw()) }.bytes()
    }

    pub fn is_null(self) -> bool {
        // SAFETY: the constant is live.
        unsafe { LLVMIsNull(self.raw()) != 0 }
    }

    pub fn is_expression(self) -> bool {
        // SAFETY: the constant is live.
        unsafe { !LLVMIsAConstantExpr(self.raw()).is_null() }
    }

    /// A struct, array or vector whose elements are operands, rather than packed data.
    pub fn is_aggregate(self) -> bool {
        let classes = [LLVMIsAConstantStruct, LLVMIsAConstantArray, LLVMIsAConstantVector];
        // SAFETY: the constant is live.
        classes.iter().any(|is_a| unsafe { !is_a(self.raw()).is_null() })
    }

    /// Whether instructions could compute it from its operands.
    pub fn is_composite(self) -> bool {
        self.is_expression() || self.is_aggregate()
    }

    pub fn is_block_address(self) -> bool {
        // SAFETY: the constant is live.
        unsafe { !LLVMIsABlockAddress(self.raw()).is_null() }
    }

    /// The operands that are constants, which are all of them but for a block address's block.
    pub fn parts(self) -> impl DoubleEndedIterator<Item = Constant<'m>> {
        self.operands().filter_map(Value::as_constant)
    }

    /// An `inbounds` GEP from this pointer.
    pub fn element_address(self, pointee: Type<'m>, indices: &[Constant<'m>]) -> Constant<'m> {
        let raw = indices.as_ptr().cast_mut().cast();
        // SAFETY: as in `array_of`.
        unsafe {
            Constant::from_raw(LLVMConstInBoundsGEP2(pointee.raw(), self.raw(), raw, indices.len() as u32))
        }
    }

    pub fn int_to_pointer(self, ty: Type<'m>) -> Constant<'m> {
        // SAFETY: both are live.
        unsafe { Constant::from_raw(LLVMConstIntToPtr(self.raw(), ty.raw())) }
    }

    /// This pointer as an integer, or in another address space.
    pub fn cast_pointer(self, ty: Type<'m>) -> Constant<'m> {
        // SAFETY: both are live.
        unsafe { Constant::from_raw(LLVMConstPointerCast(self.raw(), ty.raw())) }
    }
}
