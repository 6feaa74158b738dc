//! Attributes of functions, parameters and calls.

use llvm_sys::LLVMAttributeFunctionIndex;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{Sink, Text, borrow_bytes, collect_string};
use super::{Call, Function, Type, Value};

unsafe extern "C" {
    fn amdgpu_rs_argument_has(value: LLVMValueRef, attribute: Text<'_>) -> bool;
    fn amdgpu_rs_byref_type(value: LLVMValueRef, alignment: &mut u64) -> LLVMTypeRef;
    fn amdgpu_rs_is_immediate_argument(call: LLVMValueRef, index: u32) -> bool;
    fn amdgpu_rs_attribute_names(function_or_call: LLVMValueRef, index: u32, sink: Sink<'_>);
}

/// A place in a signature that can have attributes.
#[derive(Clone, Copy)]
pub enum Slot {
    Result,
    Parameter(u32),
}

impl Slot {
    fn index(self) -> u32 {
        match self {
            Slot::Result => 0,
            Slot::Parameter(index) => index + 1,
        }
    }
}

/// 0 for a name that this LLVM does not know.
fn kind_of(name: &str) -> u32 {
    // SAFETY: LLVM only reads the name.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

impl<'m> Function<'m> {
    /// Whether it has one of LLVM's built-in attributes, such as `norecurse`.
    pub fn has_attribute(self, name: &str) -> bool {
        // SAFETY: the function is live, and an unknown name gives a kind that no function has.
        unsafe {
            let kind = kind_of(name);
            kind != 0 && !LLVMGetEnumAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, kind).is_null()
        }
    }

    /// Adds one of LLVM's built-in attributes that take no value.
    pub fn add_attribute(self, name: &'static str) {
        // SAFETY: the function is live, and the kind exists.
        unsafe {
            let kind = kind_of(name);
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

    /// The names of the built-in attributes in a slot, separated by spaces.
    pub fn attributes_at(self, slot: Slot) -> String {
        // SAFETY: the function is live, and any index may be asked about.
        collect_string(|sink| unsafe { amdgpu_rs_attribute_names(self.raw(), slot.index(), sink) })
    }

    pub fn remove_attribute_at(self, slot: Slot, name: &'static str) {
        // SAFETY: the function is live, and removing what is not there does nothing.
        unsafe { LLVMRemoveEnumAttributeAtIndex(self.raw(), slot.index(), kind_of(name)) }
    }
}

impl Call<'_> {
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

    /// The names of the built-in attributes in a slot, separated by spaces.
    pub fn attributes_at(self, slot: Slot) -> String {
        // SAFETY: it is a live call, and any index may be asked about.
        collect_string(|sink| unsafe { amdgpu_rs_attribute_names(self.raw(), slot.index(), sink) })
    }

    pub fn remove_attribute_at(self, slot: Slot, name: &'static str) {
        // SAFETY: it is a live call, and removing what is not there does nothing.
        unsafe { LLVMRemoveCallSiteEnumAttribute(self.raw(), slot.index(), kind_of(name)) }
    }
}

impl<'m> Value<'m> {
    /// What a `byref` parameter points to, and its alignment if that is given.
    pub fn byref(self) -> Option<(Type<'m>, Option<u64>)> {
        let mut alignment = 0;
        // SAFETY: the value is live, the shim checks its class, and the context owns the type.
        unsafe {
            let raw = amdgpu_rs_byref_type(self.raw(), &mut alignment);
            (!raw.is_null()).then(|| (Type::from_raw(raw), (alignment > 0).then_some(alignment)))
        }
    }

    /// Whether it is a parameter with this built-in attribute.
    pub fn is_parameter_with(self, attribute: &str) -> bool {
        // SAFETY: the value is live, and the shim checks its class.
        unsafe { amdgpu_rs_argument_has(self.raw(), Text::new(attribute)) }
    }
}
