//! Any IR value, and checked casts to the narrower handles.

use std::marker::PhantomData;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{borrow_bytes, linked_list};
use super::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value<'m>(LLVMValueRef, PhantomData<&'m ()>);

/// Declares a handle for a subclass of `$parent`, and the cast `Value::$cast` that makes one.
macro_rules! subclass {
    ($(#[$doc:meta])* $name:ident: $parent:ident, $cast:ident, $is_a:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name<'m>($parent<'m>);

        impl<'m> $name<'m> {
            /// # Safety
            /// `raw` is of this class, and lives for `'m`.
            pub(super) unsafe fn from_raw(raw: llvm_sys::prelude::LLVMValueRef) -> Self {
                // SAFETY: the caller's promise covers the parent class.
                Self(unsafe { $parent::from_raw(raw) })
            }
        }

        impl<'m> std::ops::Deref for $name<'m> {
            type Target = $parent<'m>;
            fn deref(&self) -> &$parent<'m> {
                &self.0
            }
        }

        impl<'m> $crate::llvm::Value<'m> {
            pub fn $cast(self) -> Option<$name<'m>> {
                // SAFETY: the value is live, and the cast is checked.
                unsafe { (!$is_a(self.raw()).is_null()).then(|| $name::from_raw(self.raw())) }
            }
        }
    };
}
pub(super) use subclass;

impl<'m> Value<'m> {
    /// # Safety
    /// `raw` is a value that lives for `'m`.
    pub(super) unsafe fn from_raw(raw: LLVMValueRef) -> Self {
        Value(raw, PhantomData)
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0
    }

    /// Any narrower handle as a plain value.
    pub fn value(self) -> Self {
        self
    }

    pub fn ty(self) -> Type<'m> {
        // SAFETY: the value is live, and types live as long as their context.
        unsafe { Type::from_raw(LLVMTypeOf(self.0)) }
    }

    /// Empty for an unnamed value. A name need not be UTF-8.
    pub fn name(self) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the value is live, and the bytes are copied at once.
        unsafe { borrow_bytes(LLVMGetValueName2(self.0, &mut size), size) }.to_vec()
    }

    pub fn name_text(self) -> String {
        String::from_utf8_lossy(&self.name()).into_owned()
    }

    /// LLVM adds a suffix if the name is taken.
    pub fn set_name(self, name: &[u8]) {
        // SAFETY: the value is live, and LLVM copies the bytes.
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn is_undefined(self) -> bool {
        // SAFETY: the value is live.
        unsafe { LLVMIsUndef(self.0) != 0 }
    }

    /// One item a use, in an order that depends on how the module was loaded.
    /// Empty for numbers and the like, whose uses newer LLVMs do not track.
    pub fn users(self) -> impl Iterator<Item = Value<'m>> {
        let is_tracked = self.as_constant().is_none_or(|c| c.as_global().is_some() || c.is_composite());
        // SAFETY: the value is live and has a use list, and so its users are live.
        unsafe {
            let first = if is_tracked { LLVMGetFirstUse(self.0) } else { std::ptr::null_mut() };
            linked_list(first, LLVMGetNextUse).map(|a_use| Value::from_raw(LLVMGetUser(a_use)))
        }
    }

    pub fn operand_count(self) -> u32 {
        // SAFETY: the value is live, and is asked only if it can have operands.
        unsafe { if LLVMIsAUser(self.0).is_null() { 0 } else { LLVMGetNumOperands(self.0) as u32 } }
    }

    pub fn operand(self, index: u32) -> Value<'m> {
        assert!(index < self.operand_count());
        // SAFETY: the index is in range, and a live value's operands are live.
        unsafe { Value::from_raw(LLVMGetOperand(self.0, index)) }
    }

    pub fn operands(self) -> impl DoubleEndedIterator<Item = Value<'m>> {
        // SAFETY: as in `operand`.
        (0..self.operand_count()).map(move |index| unsafe { Value::from_raw(LLVMGetOperand(self.0, index)) })
    }
}
