//! Loads from global memory straight into LDS. Their machine instructions keep too little, so the IR is read.

use amdgpu_rs_core::model::lds_code::{Binary, Op, Operand, Unary, direct_stride};

use super::patterns::{has_stem, intrinsic_name};
use super::slicer::{Slicer, number};
use crate::llvm::Instruction;

/// Each takes the LDS pointer second, a lane's bytes third, and an offset last but one.
const INTRINSICS: [&str; 6] = [
    "global.load.lds",
    "load.to.lds",
    "raw.buffer.load.lds",
    "raw.ptr.buffer.load.lds",
    "struct.buffer.load.lds",
    "struct.ptr.buffer.load.lds",
];

pub struct DirectLoad<'m> {
    pub call: Instruction<'m>,
    pub bytes: u8,
    offset: u64,
}

impl<'m> DirectLoad<'m> {
    pub fn of(call: Instruction<'m>) -> Option<Self> {
        let name = intrinsic_name(call.value())?;
        let name = name.strip_prefix("llvm.amdgcn.")?;
        INTRINSICS.iter().find(|stem| has_stem(name, stem))?;
        let offset = call.operand(call.as_call()?.argument_count() as u32 - 2).as_u64()?;
        let bytes = call.operand(2).as_u64().filter(|bytes| (1..=16).contains(bytes))?;
        Some(DirectLoad { call, bytes: bytes as u8, offset })
    }

    /// The wave has one pointer, to which the hardware adds each lane's share.
    pub fn address(&self, slicer: &mut Slicer<'_, '_, 'm>) -> Operand {
        let pointer = slicer.operand(self.call.operand(1));
        let base = slicer.emit(32, Op::Unary(Unary::FirstLane, pointer));
        let base = slicer.offset(base, self.offset, 32);
        let (lane, stride) = (slicer.emit(32, Op::LanesBelow(!0)), direct_stride(self.bytes.into()));
        let share = slicer.emit(32, Op::Binary(Binary::Mul, lane, number(stride.into(), 32)));
        slicer.emit(32, Op::Binary(Binary::Add, base, share))
    }
}
