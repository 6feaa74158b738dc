//! Attributes of functions, parameters and calls.

use llvm_sys::LLVMAttributeFunctionIndex;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{Text, borrow_bytes};
use super::{Call, Function, Value};

unsafe extern "C" {
    fn amdgpu_rs_argument_has(value: LLVMValueRef, attribute: Text<'_>) -> bool;
    fn amdgpu_rs_is_immediate_argument(call: LLVMValueRef, index: u32) -> bool;
}

impl<'m> Function<'m> {
    /// Whether it has one of LLVM's built-in attributes, such as `norecurse`.
    pub fn has_attribute(self, name: &str) -> bool {
        // SAFETY: the function is live, and an unknown name gives a kind that no function has.
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            kind != 0 && !LLVMGetEnumAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, kind).is_null()
        }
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

    /// The value of a `"key"="value"` attribute.
    pub fn string_attribute(self, key: &str) -> Option<&'m str> {
        let mut size = 0;
        // SAFETY: the function is live, and the context owns its attributes.
        let bytes = unsafe {
            let index = LLVMAttributeFunctionIndex;
            let attribute =
                LLVMGetStringAttributeAtIndex(self.raw(), index, key.as_ptr().cast(), key.len() as u32);
            if attribute.is_null() {
                return None;
            }
            borrow_bytes(LLVMGetStringAttributeValue(attribute, &mut size), size as usize)
        };
        std::str::from_utf8(bytes).ok()
    }

    pub fn set_string_attribute(self, key: &str, value: &str) {
        // SAFETY: the function is live, and LLVM copies both strings.
        unsafe {
            let attribute = LLVMCreateStringAttribute(
                LLVMGetTypeContext(self.ty().raw()),
                key.as_ptr().cast(),
                key.len() as u32,
                value.as_ptr().cast(),
                value.len() as u32,
            );
            LLVMAddAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, attribute);
        }
    }

    pub fn remove_string_attribute(self, key: &str) {
        let index = LLVMAttributeFunctionIndex;
        // SAFETY: the function is live.
        unsafe { LLVMRemoveStringAttributeAtIndex(self.raw(), index, key.as_ptr().cast(), key.len() as u32) }
    }
}

impl Call<'_> {
    /// Whether the call itself gives an argument this built-in attribute.
    pub fn marks_argument(self, index: u32, attribute: &str) -> bool {
        // SAFETY: it is a live call, and any index may be asked about.
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(attribute.as_ptr().cast(), attribute.len());
            !LLVMGetCallSiteEnumAttribute(self.raw(), index + 1, kind).is_null()
        }
    }

    /// Whether the operand is an `immarg`, which must stay a constant.
    pub fn needs_constant(self, index: u32) -> bool {
        // SAFETY: it is a live call, and the shim checks the index.
        unsafe { amdgpu_rs_is_immediate_argument(self.raw(), index) }
    }

    pub fn remove_string_attribute(self, key: &str) {
        let index = LLVMAttributeFunctionIndex;
        // SAFETY: it is a live call.
        unsafe { LLVMRemoveCallSiteStringAttribute(self.raw(), index, key.as_ptr().cast(), key.len() as u32) }
    }
}

impl Value<'_> {
    /// Whether it is a parameter with this built-in attribute.
    pub fn is_parameter_with(self, attribute: &str) -> bool {
        // SAFETY: the value is live, and the shim checks its class.
        unsafe { amdgpu_rs_argument_has(self.raw(), Text::new(attribute)) }
    }
}
