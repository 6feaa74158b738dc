//! Functions, their attributes and their blocks.

use std::marker::PhantomData;

use llvm_sys::LLVMAttributeFunctionIndex;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{borrow_bytes, linked_list};
use super::value::subclass;
use super::{Global, Instruction, Opcode};

subclass!(Function: Global, as_function, LLVMIsAFunction);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block<'m>(LLVMBasicBlockRef, PhantomData<&'m ()>);

impl<'m> Function<'m> {
    /// The number of its `llvm::CallingConv`.
    pub fn calling_convention(self) -> u32 {
        // SAFETY: the function is live.
        unsafe { LLVMGetFunctionCallConv(self.raw()) }
    }

    pub fn is_intrinsic(self) -> bool {
        // SAFETY: the function is live.
        unsafe { LLVMGetIntrinsicID(self.raw()) != 0 }
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        // SAFETY: the function is live, and so are its blocks.
        unsafe {
            linked_list(LLVMGetFirstBasicBlock(self.raw()), LLVMGetNextBasicBlock)
                .map(|raw| Block::from_raw(raw))
        }
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks().flat_map(Block::instructions)
    }

    /// Whether it has one of LLVM's built-in attributes, such as `norecurse`.
    pub fn has_attribute(self, name: &str) -> bool {
        // SAFETY: the function is live, and an unknown name gives a kind that no function has.
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            kind != 0 && !LLVMGetEnumAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, kind).is_null()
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

impl<'m> Block<'m> {
    /// # Safety
    /// `raw` is a block of a function that lives for `'m`.
    pub(super) unsafe fn from_raw(raw: LLVMBasicBlockRef) -> Self {
        Block(raw, PhantomData)
    }

    pub fn function(self) -> Function<'m> {
        // SAFETY: a live block is in a live function.
        unsafe { Function::from_raw(LLVMGetBasicBlockParent(self.0)) }
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        // SAFETY: the block is live, and so are its instructions.
        unsafe {
            linked_list(LLVMGetFirstInstruction(self.0), LLVMGetNextInstruction)
                .map(|raw| Instruction::from_raw(raw))
        }
    }

    /// The first instruction that others may be put before.
    pub fn top(self) -> Instruction<'m> {
        let mut candidates = self.instructions().filter(|i| !matches!(i.opcode(), Opcode::Phi | Opcode::Pad));
        candidates.next().expect("a block ends in a terminator")
    }
}
