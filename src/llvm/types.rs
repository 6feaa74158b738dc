//! IR types, and their sizes under the module's data layout.

use std::ffi::CString;
use std::marker::PhantomData;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;

use super::Module;
use super::sys::Text;

unsafe extern "C" {
    fn amdgpu_rs_target_type_name<'m>(ty: LLVMTypeRef) -> Text<'m>;
    // llvm-sys returns an enum here, which is unsound on an LLVM with more kinds.
    #[link_name = "LLVMGetTypeKind"]
    fn type_kind(ty: LLVMTypeRef) -> u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type<'m>(LLVMTypeRef, PhantomData<&'m ()>);

impl<'m> Type<'m> {
    /// # Safety
    /// `raw` is a type whose context lives for `'m`.
    pub(super) unsafe fn from_raw(raw: LLVMTypeRef) -> Self {
        Type(raw, PhantomData)
    }

    pub(super) fn raw(self) -> LLVMTypeRef {
        self.0
    }

    pub(super) fn is(self, kind: llvm_sys::LLVMTypeKind) -> bool {
        // SAFETY: the type is live.
        unsafe { type_kind(self.0) == kind as u32 }
    }

    pub fn is_integer(self) -> bool {
        self.is(llvm_sys::LLVMTypeKind::LLVMIntegerTypeKind)
    }

    /// `half`, `float` or `double`.
    pub fn is_float(self) -> bool {
        use llvm_sys::LLVMTypeKind::*;
        [LLVMHalfTypeKind, LLVMFloatTypeKind, LLVMDoubleTypeKind].into_iter().any(|kind| self.is(kind))
    }

    pub fn array(self, length: u64) -> Type<'m> {
        // SAFETY: the type is live.
        unsafe { Type::from_raw(LLVMArrayType2(self.0, length)) }
    }

    /// `None` for all but a scalar pointer.
    pub fn address_space(self) -> Option<u32> {
        // SAFETY: the type is a live pointer type.
        self.is(llvm_sys::LLVMTypeKind::LLVMPointerTypeKind)
            .then(|| unsafe { LLVMGetPointerAddressSpace(self.0) })
    }

    /// What an array holds, or a struct holds first.
    pub fn first_element(self) -> Option<Type<'m>> {
        use llvm_sys::LLVMTypeKind::*;
        // SAFETY: each question is put only to the kind of type that can answer it.
        unsafe {
            if self.is(LLVMArrayTypeKind) {
                Some(Type::from_raw(LLVMGetElementType(self.0)))
            } else if self.is(LLVMStructTypeKind) && LLVMCountStructElementTypes(self.0) > 0 {
                Some(Type::from_raw(LLVMStructGetTypeAtIndex(self.0, 0)))
            } else {
                None
            }
        }
    }

    /// The name of a `target("...")` type, or else empty.
    pub fn target_name(self) -> &'m [u8] {
        // SAFETY: the type is live, and its context owns the name.
        unsafe { amdgpu_rs_target_type_name(self.0) }.bytes()
    }
}

impl<'m> Module<'m> {
    pub fn int_type(&self, bits: u32) -> Type<'m> {
        // SAFETY: the context is live.
        unsafe { Type::from_raw(LLVMIntTypeInContext(self.context(), bits)) }
    }

    pub fn pointer_type(&self, address_space: u32) -> Type<'m> {
        // SAFETY: the context is live.
        unsafe { Type::from_raw(LLVMPointerTypeInContext(self.context(), address_space)) }
    }

    pub fn named_struct(&self, name: &[u8], fields: &[Type<'m>], packed: bool) -> Type<'m> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: `Type` is a transparent `LLVMTypeRef`, and LLVM only reads the array.
        unsafe {
            let ty = LLVMStructCreateNamed(self.context(), name.as_ptr());
            LLVMStructSetBody(ty, fields.as_ptr().cast_mut().cast(), fields.len() as u32, packed.into());
            Type::from_raw(ty)
        }
    }

    /// The bytes that an object of the type takes, or `None` for an opaque type.
    pub fn size_of(&self, ty: Type<'m>) -> Option<u64> {
        // SAFETY: the module is live, and only a sized type is measured.
        unsafe {
            (LLVMTypeIsSized(ty.0) != 0).then(|| LLVMABISizeOfType(LLVMGetModuleDataLayout(self.raw()), ty.0))
        }
    }

    /// The alignment that the type gets as a field of a struct.
    pub fn align_of(&self, ty: Type<'m>) -> u64 {
        if self.size_of(ty).is_none() {
            return 1;
        }
        // SAFETY: the module is live, and the type is sized.
        unsafe { LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(self.raw()), ty.0) }.into()
    }
}
