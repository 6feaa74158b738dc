//! Instructions and calls.

use std::ops::Range;

use llvm_sys::LLVMOpcode;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::Text;
use super::value::subclass;
use super::{Block, Function, Module, Type, Value};

unsafe extern "C" {
    fn amdgpu_rs_constant_gep_offset(module: LLVMModuleRef, gep: LLVMValueRef, offset: &mut i64) -> bool;
    // llvm-sys returns enums here, which is unsound on an LLVM with more opcodes.
    #[link_name = "LLVMGetInstructionOpcode"]
    fn instruction_opcode(instruction: LLVMValueRef) -> u32;
    #[link_name = "LLVMGetConstOpcode"]
    fn expression_opcode(expression: LLVMValueRef) -> u32;
    fn amdgpu_rs_opcode_name(instruction: LLVMValueRef) -> Text<'static>;
    fn amdgpu_rs_instruction_traits(instruction: LLVMValueRef) -> Traits;
    fn amdgpu_rs_describe_fence<'m>(fence: LLVMValueRef) -> Fence<'m>;
    fn amdgpu_rs_is_atomic(instruction: LLVMValueRef) -> bool;
    fn amdgpu_rs_case_value(instruction: LLVMValueRef, successor: u32) -> LLVMValueRef;
    fn amdgpu_rs_is_simple_load(value: LLVMValueRef) -> bool;
    fn amdgpu_rs_bundle_tag<'m>(call: LLVMValueRef, operand: u32, first: &mut u32) -> Text<'m>;
    fn amdgpu_rs_ignore_bundle_operand(assume: LLVMValueRef, operand: u32);
}

subclass!(Instruction: Value, as_instruction, LLVMIsAInstruction);

/// A `call`, `invoke` or `callbr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call<'m>(Instruction<'m>);

/// The operations that some pass tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    Alloca,
    /// Any other computation from operands alone: math, conversions, and parts of aggregates.
    Arithmetic,
    /// `atomicrmw` or `cmpxchg`.
    Atomic,
    /// `br`, `switch` or `unreachable`.
    Branch,
    Call,
    Fence,
    Freeze,
    GetElementPtr,
    IntCompare,
    Load,
    /// The start of an exception handler.
    Pad,
    Phi,
    /// `bitcast` or `addrspacecast`.
    PointerCast,
    Return,
    Select,
    Store,
    Other,
}

impl Opcode {
    fn from_raw(raw: u32) -> Self {
        use LLVMOpcode::*;
        const GROUPS: &[(Opcode, &[LLVMOpcode])] = &[
            (Opcode::Alloca, &[LLVMAlloca]),
            (Opcode::Arithmetic, &[LLVMAdd, LLVMSub, LLVMMul, LLVMUDiv, LLVMSDiv, LLVMURem, LLVMSRem]),
            (Opcode::Arithmetic, &[LLVMShl, LLVMLShr, LLVMAShr, LLVMAnd, LLVMOr, LLVMXor]),
            (Opcode::Arithmetic, &[LLVMFNeg, LLVMFAdd, LLVMFSub, LLVMFMul, LLVMFDiv, LLVMFRem, LLVMFCmp]),
            (Opcode::Arithmetic, &[LLVMTrunc, LLVMZExt, LLVMSExt, LLVMPtrToInt, LLVMIntToPtr]),
            (Opcode::Arithmetic, &[LLVMFPToUI, LLVMFPToSI, LLVMUIToFP, LLVMSIToFP, LLVMFPTrunc, LLVMFPExt]),
            (Opcode::Arithmetic, &[LLVMExtractElement, LLVMInsertElement, LLVMShuffleVector]),
            (Opcode::Arithmetic, &[LLVMExtractValue, LLVMInsertValue]),
            (Opcode::Atomic, &[LLVMAtomicRMW, LLVMAtomicCmpXchg]),
            (Opcode::Branch, &[LLVMSwitch, LLVMUnreachable]),
            (Opcode::Call, &[LLVMCall, LLVMInvoke, LLVMCallBr]),
            (Opcode::Fence, &[LLVMFence]),
            (Opcode::Freeze, &[LLVMFreeze]),
            (Opcode::GetElementPtr, &[LLVMGetElementPtr]),
            (Opcode::IntCompare, &[LLVMICmp]),
            (Opcode::Load, &[LLVMLoad]),
            (Opcode::Pad, &[LLVMLandingPad, LLVMCatchPad, LLVMCleanupPad]),
            (Opcode::Phi, &[LLVMPHI]),
            (Opcode::PointerCast, &[LLVMBitCast, LLVMAddrSpaceCast]),
            (Opcode::Return, &[LLVMRet]),
            (Opcode::Select, &[LLVMSelect]),
            (Opcode::Store, &[LLVMStore]),
        ];
        static TABLE: [Opcode; 128] = {
            let (mut table, mut group) = ([Opcode::Other; 128], 0);
            while group < GROUPS.len() {
                let (ours, mut theirs) = GROUPS[group];
                while let [first, rest @ ..] = theirs {
                    table[*first as usize] = ours;
                    theirs = rest;
                }
                group += 1;
            }
            table
        };
        TABLE.get(raw as usize).copied().unwrap_or(Opcode::Other)
    }
}

impl Value<'_> {
    /// What an instruction or a constant expression does.
    pub fn operation(self) -> Option<Opcode> {
        self.raw_opcode().map(Opcode::from_raw)
    }

    pub(super) fn raw_opcode(self) -> Option<u32> {
        if self.as_instruction().is_some() {
            // SAFETY: it is a live instruction.
            return Some(unsafe { instruction_opcode(self.raw()) });
        }
        let expression = self.as_constant().filter(|constant| constant.is_expression())?;
        // SAFETY: it is a live constant expression.
        Some(unsafe { expression_opcode(expression.raw()) })
    }
}

impl<'m> Module<'m> {
    /// The bytes that a GEP adds, if all its indices are constants.
    pub fn constant_offset(&self, gep: Value<'m>) -> Option<i64> {
        let mut offset = 0;
        // SAFETY: both are live, and the shim checks that the value is a GEP.
        unsafe { amdgpu_rs_constant_gep_offset(self.raw(), gep.raw(), &mut offset) }.then_some(offset)
    }
}

impl<'m> Instruction<'m> {
    #[inline]
    pub fn opcode(self) -> Opcode {
        // SAFETY: the instruction is live, and the name is a literal.
        unsafe {
            match Opcode::from_raw(instruction_opcode(self.raw())) {
                // By name, since LLVM 23 splits it into two opcodes with new numbers.
                Opcode::Other if amdgpu_rs_opcode_name(self.raw()).bytes() == b"br" => Opcode::Branch,
                opcode => opcode,
            }
        }
    }

    /// Of an `alloca`.
    pub fn allocated_type(self) -> Option<Type<'m>> {
        // SAFETY: only a live `alloca` is asked.
        (self.opcode() == Opcode::Alloca).then(|| unsafe { Type::from_raw(LLVMGetAllocatedType(self.raw())) })
    }

    pub fn traits(self) -> Traits {
        // SAFETY: the instruction is live.
        unsafe { amdgpu_rs_instruction_traits(self.raw()) }
    }

    pub fn block(self) -> Block<'m> {
        // SAFETY: handles are given out only for instructions in a block.
        unsafe { Block::from_raw(LLVMGetInstructionParent(self.raw())) }
    }

    pub fn function(self) -> Function<'m> {
        self.block().function()
    }

    pub fn as_call(self) -> Option<Call<'m>> {
        (self.opcode() == Opcode::Call).then_some(Call(self))
    }

    pub fn set_operand(self, index: u32, value: Value<'m>) {
        assert_eq!(self.operand(index).ty(), value.ty());
        // SAFETY: the index is in range, and the types agree.
        unsafe { LLVMSetOperand(self.raw(), index, value.raw()) }
    }

    /// The block that a phi's operand comes from, or `None` for any other instruction.
    pub fn incoming_block(self, index: u32) -> Option<Block<'m>> {
        let is_edge = self.opcode() == Opcode::Phi && index < self.operand_count();
        // SAFETY: it is a live phi with that many edges.
        is_edge.then(|| unsafe { Block::from_raw(LLVMGetIncomingBlock(self.raw(), index)) })
    }

    /// The index of the pointer that a load, store or atomic goes through.
    pub fn address_operand(self) -> Option<u32> {
        match self.opcode() {
            Opcode::Load | Opcode::Atomic => Some(0),
            Opcode::Store => Some(1),
            _ => None,
        }
    }

    /// Lets a load, store or atomic claim an alignment, unless it claims more already.
    pub fn raise_alignment(self, bytes: u32) {
        assert!(self.address_operand().is_some() && bytes.is_power_of_two());
        // SAFETY: it is a live memory access. The C API reports the largest alignment, 2^32, as 0.
        unsafe {
            if (1..bytes).contains(&LLVMGetAlignment(self.raw())) {
                LLVMSetAlignment(self.raw(), bytes);
            }
        }
    }

    /// Empty for all but a terminator.
    pub fn successors(self) -> impl Iterator<Item = Block<'m>> {
        // SAFETY: only a live terminator is asked, and only for the successors that it has.
        unsafe {
            let count = if LLVMIsATerminatorInst(self.raw()).is_null() {
                0
            } else {
                LLVMGetNumSuccessors(self.raw())
            };
            (0..count).map(move |index| Block::from_raw(LLVMGetSuccessor(self.raw(), index)))
        }
    }

    pub fn as_fence(self) -> Option<Fence<'m>> {
        // SAFETY: it is a live fence, and the context owns the scope's name.
        (self.opcode() == Opcode::Fence).then(|| unsafe { amdgpu_rs_describe_fence(self.raw()) })
    }

    pub fn is_atomic(self) -> bool {
        // SAFETY: the instruction is live.
        unsafe { amdgpu_rs_is_atomic(self.raw()) }
    }

    /// Of a `switch`, the value for each successor but the first, which is the default. Empty for any other instruction.
    pub fn cases(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: the instruction is live, and the shim checks its class and the index.
        (1..).map_while(move |successor| unsafe {
            let raw = amdgpu_rs_case_value(self.raw(), successor);
            (!raw.is_null()).then(|| Value::from_raw(raw))
        })
    }

    /// A load that is neither volatile nor atomic.
    pub fn is_simple_load(self) -> bool {
        // SAFETY: the instruction is live.
        unsafe { amdgpu_rs_is_simple_load(self.raw()) }
    }

    /// The instruction stays, without users.
    pub fn replace_uses(self, value: Value<'m>) {
        assert_eq!(self.ty(), value.ty());
        // SAFETY: both are live and have one type. No constant can use an instruction, so none is destroyed.
        unsafe { LLVMReplaceAllUsesWith(self.raw(), value.raw()) }
    }
}

impl<'m> std::ops::Deref for Call<'m> {
    type Target = Instruction<'m>;
    fn deref(&self) -> &Instruction<'m> {
        &self.0
    }
}

impl<'m> Call<'m> {
    pub fn callee(self) -> Value<'m> {
        // SAFETY: it is a live call.
        unsafe { Value::from_raw(LLVMGetCalledValue(self.raw())) }
    }

    /// Whether the call's type is that of `function`.
    pub fn has_type_of(self, function: Function<'m>) -> bool {
        // SAFETY: it is a live call.
        unsafe { LLVMGetCalledFunctionType(self.raw()) == function.value_type().raw() }
    }

    /// The leading operands; bundles and the callee follow.
    pub fn argument_count(self) -> usize {
        // SAFETY: it is a live call.
        unsafe { LLVMGetNumArgOperands(self.raw()) as usize }
    }

    /// The tag and the operands' indices of each operand bundle that has operands.
    pub fn bundles(self) -> Vec<(&'m [u8], Range<u32>)> {
        let (mut bundles, mut end) = (Vec::new(), self.operand_count() - 1);
        while end as usize > self.argument_count() {
            let mut first = end - 1;
            // SAFETY: it is a live call, the shim checks the index, and the context owns the tag.
            let tag = unsafe { amdgpu_rs_bundle_tag(self.raw(), end - 1, &mut first) }.bytes();
            bundles.extend((!tag.is_empty()).then_some((tag, first..end)));
            end = first;
        }
        bundles
    }

    /// Withdraws the `llvm.assume` bundle that has these operands.
    pub fn ignore_bundle(self, operands: Range<u32>) {
        // SAFETY: it is a live call, and the shim checks its callee and the index.
        operands.for_each(|operand| unsafe { amdgpu_rs_ignore_bundle_operand(self.raw(), operand) });
    }
}

/// The twin of `Traits` in shim/ir.cpp.
#[repr(C)]
pub struct Traits {
    /// Numbers that tell most instructions with the same operands apart, and mean nothing else.
    pub operation: [u32; 5],
    /// Zeros without debug info.
    pub line_and_column: [u32; 2],
}

/// The twin of `Fence` in shim/ir.cpp.
#[repr(C)]
pub struct Fence<'m> {
    pub releases: bool,
    pub acquires: bool,
    scope: Text<'m>,
}

impl Fence<'_> {
    /// Empty for the whole system.
    pub fn scope(&self) -> &[u8] {
        self.scope.bytes()
    }
}
