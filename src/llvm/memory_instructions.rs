//! The machine instructions that touch memory, as they stand before registers are allocated.

use std::ffi::c_void;

use llvm_sys::prelude::*;

use super::sys::Text;
use super::{Block, Location, Value};

unsafe extern "C" {
    fn amdgpu_rs_memory_instructions(
        function: *const c_void,
        state: *mut c_void,
        hear: extern "C" fn(*mut c_void, &RawInstruction<'_>),
    );
}

/// The twin of `MemoryOperand` in shim/memory_instructions.cpp.
#[repr(C)]
struct RawOperand {
    pointer: LLVMValueRef,
    offset: i64,
    bytes: u64,
    align: u64,
}

/// The twin of `Access` in shim/memory_instructions.cpp.
#[repr(C)]
struct RawInstruction<'a> {
    opcode: Text<'a>,
    assembly: Text<'a>,
    block: LLVMBasicBlockRef,
    operands: *const RawOperand,
    operand_count: usize,
    location: Location<'a>,
    line: u32,
    loads: bool,
}

/// What the back end knows of the bytes that an instruction touches.
#[derive(Clone, Copy)]
pub struct MemoryOperand<'m> {
    /// They start `offset` bytes after it.
    pub pointer: Option<Value<'m>>,
    pub offset: i64,
    /// 0 if it is not known.
    pub bytes: u64,
    pub align: u64,
}

pub struct MemoryInstruction<'m> {
    pub opcode: String,
    /// The text of inline assembly, which is listed whatever it does.
    pub assembly: String,
    /// What its machine block was made from.
    pub block: Option<Block<'m>>,
    pub location: Location<'m>,
    pub line: u32,
    pub loads: bool,
    /// One for each instruction that was merged into it.
    pub operands: Vec<MemoryOperand<'m>>,
}

/// # Safety
/// `function` is a live `MachineFunction`, whose IR is left alone for `'m`.
pub(super) unsafe fn of<'m>(function: *const c_void) -> Vec<MemoryInstruction<'m>> {
    extern "C" fn hear(state: *mut c_void, raw: &RawInstruction<'_>) {
        // SAFETY: the state is the vector below, the shim lends that many operands, and the IR is live.
        unsafe {
            let operand = |raw: &RawOperand| MemoryOperand {
                pointer: (!raw.pointer.is_null()).then(|| Value::from_raw(raw.pointer)),
                offset: raw.offset,
                bytes: raw.bytes,
                align: raw.align,
            };
            (*state.cast::<Vec<MemoryInstruction<'_>>>()).push(MemoryInstruction {
                opcode: raw.opcode.to_lossy_string(),
                assembly: raw.assembly.to_lossy_string(),
                block: (!raw.block.is_null()).then(|| Block::from_raw(raw.block)),
                location: raw.location,
                line: raw.line,
                loads: raw.loads,
                operands: std::slice::from_raw_parts(raw.operands, raw.operand_count)
                    .iter()
                    .map(operand)
                    .collect(),
            });
        }
    }
    let mut found: Vec<MemoryInstruction<'m>> = Vec::new();
    // SAFETY: the caller's promise.
    unsafe { amdgpu_rs_memory_instructions(function, (&raw mut found).cast(), hear) };
    found
}
