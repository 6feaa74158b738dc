//! Functions, their attributes and their blocks.

use std::marker::PhantomData;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::linked_list;
use super::value::subclass;
use super::{Call, Global, Instruction, Opcode, Value};

unsafe extern "C" {
    fn amdgpu_rs_is_used_besides_calls(function: LLVMValueRef, ignore_harmless: bool) -> bool;
}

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

    pub fn parameters(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: the function is live, and so are its parameters.
        unsafe {
            linked_list(LLVMGetFirstParam(self.raw()), LLVMGetNextParam).map(|raw| Value::from_raw(raw))
        }
    }

    /// LLVM's `hasAddressTaken`, which code generation goes by.
    pub fn is_used_besides_calls(self) -> bool {
        // SAFETY: the function is live.
        unsafe { amdgpu_rs_is_used_besides_calls(self.raw(), false) }
    }

    /// The same, but used lists and calls with another type do not count.
    pub fn is_used_as_pointer(self) -> bool {
        // SAFETY: the function is live.
        unsafe { amdgpu_rs_is_used_besides_calls(self.raw(), true) }
    }

    /// The calls that name it as their callee, in no fixed order.
    pub fn calls(self) -> impl Iterator<Item = Call<'m>> {
        self.users()
            .filter_map(|user| user.as_instruction()?.as_call())
            .filter(move |call| call.callee() == self.value())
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

    pub fn last(self) -> Instruction<'m> {
        // SAFETY: the block is live, and ends in a terminator.
        unsafe { Instruction::from_raw(LLVMGetLastInstruction(self.0)) }
    }

    /// The first instruction that others may be put before.
    pub fn top(self) -> Instruction<'m> {
        let mut candidates = self.instructions().filter(|i| !matches!(i.opcode(), Opcode::Phi | Opcode::Pad));
        candidates.next().expect("a block ends in a terminator")
    }
}
