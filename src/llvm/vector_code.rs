//! The machine instructions that name vector registers, once they are scheduled and before those are allocated.

use std::ffi::c_void;
use std::slice;

use amdgpu_rs_core::model::pressure::{Block, Instruction, Operand, VectorCode};

use super::Location;

unsafe extern "C" {
    fn amdgpu_rs_vector_code(function: *const c_void, listener: &Listener);
}

/// The twin of `CodeListener` in shim/vector_code.cpp.
#[repr(C)]
struct Listener {
    state: *mut c_void,
    instruction: extern "C" fn(*mut c_void, *const Operand, usize, Location<'_>, bool, bool),
    block_end: extern "C" fn(*mut c_void, *const usize, usize),
}

#[derive(Default)]
pub struct LocatedCode<'m> {
    pub code: VectorCode,
    /// One for each instruction.
    pub locations: Vec<Location<'m>>,
}

extern "C" fn instruction(
    state: *mut c_void,
    operands: *const Operand,
    count: usize,
    location: Location<'_>,
    has_line: bool,
    is_copy: bool,
) {
    // SAFETY: the state is the one that `of` lent, and the shim lends that many operands.
    let (found, operands) =
        unsafe { (&mut *state.cast::<LocatedCode<'_>>(), slice::from_raw_parts(operands, count)) };
    found.code.instructions.push(Instruction { operands: operands.into(), has_line, is_copy });
    found.locations.push(location);
}

extern "C" fn block_end(state: *mut c_void, successors: *const usize, count: usize) {
    // SAFETY: as in `instruction`. Even an empty list of the shim's has an address.
    let (found, successors) =
        unsafe { (&mut *state.cast::<LocatedCode<'_>>(), slice::from_raw_parts(successors, count)) };
    let VectorCode { instructions, blocks } = &mut found.code;
    let start = blocks.last().map_or(0, |block| block.instructions.end);
    blocks.push(Block { instructions: start..instructions.len(), successors: successors.to_vec() });
}

/// # Safety
/// `function` is a live `MachineFunction`, whose context outlives `'m`.
pub(super) unsafe fn of<'m>(function: *const c_void) -> LocatedCode<'m> {
    let mut found = LocatedCode::default();
    // SAFETY: the caller's promise.
    unsafe {
        amdgpu_rs_vector_code(function, &Listener { state: (&raw mut found).cast(), instruction, block_end })
    };
    found
}
