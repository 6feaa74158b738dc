//! A function's stack objects once its instructions are selected, and the source variables in them.

use std::ffi::c_void;

use llvm_sys::core::LLVMGetVolatile;
use llvm_sys::prelude::*;

use super::sys::Text;
use super::{Function, Instruction, Value};

unsafe extern "C" {
    fn amdgpu_rs_locals(
        function: LLVMValueRef,
        state: *mut c_void,
        hear: extern "C" fn(*mut c_void, &RawLocal<'_>),
    );
}

/// The twin of `Local` in shim/locals.cpp.
#[repr(C)]
struct RawLocal<'m> {
    holder: LLVMValueRef,
    name: Text<'m>,
    file: Text<'m>,
    bytes: u64,
    line: u32,
    argument: u32,
    is_by_line: bool,
}

/// A source variable that lives in memory.
#[derive(Clone, Copy)]
pub struct Local<'m> {
    /// An alloca, a parameter or a global; poison where the optimizer has lost track.
    pub holder: Value<'m>,
    pub name: &'m [u8],
    pub file: &'m [u8],
    pub line: u32,
    pub bytes: u64,
    /// From 1 for the function's own parameters, and otherwise 0.
    pub argument: u32,
    /// All that is known is that it is declared on the line where the holder's lifetime starts.
    pub is_by_line: bool,
}

/// A user, and which of its operands the use is.
pub type Use<'m> = (Instruction<'m>, u32);

pub struct StackSlot<'m> {
    pub alloca: Value<'m>,
    /// 0 if it is only known at run time.
    pub bytes: u64,
    /// The back end goes on to merge allocas, after which their own lists of uses are mixed.
    pub uses: Vec<Use<'m>>,
}

#[derive(Default)]
pub struct Frame<'m> {
    pub slots: Vec<StackSlot<'m>>,
    /// The bytes of each object that is neither an alloca nor a spill.
    pub temporaries: Vec<u64>,
    /// Of the arguments that arrive on the stack.
    pub argument_bytes: u64,
    pub locals: Vec<Local<'m>>,
}

impl<'m> Value<'m> {
    /// By instructions, in no fixed order.
    pub fn uses(self) -> Vec<Use<'m>> {
        let users: rustc_hash::FxHashSet<_> = self.users().filter_map(Value::as_instruction).collect();
        let at = |user: Instruction<'m>| {
            (0..user.operand_count())
                .filter(move |&index| user.operand(index) == self)
                .map(move |index| (user, index))
        };
        users.into_iter().flat_map(at).collect()
    }
}

impl Instruction<'_> {
    pub fn is_volatile(self) -> bool {
        // SAFETY: only a live memory access is asked.
        self.address_operand().is_some() && unsafe { LLVMGetVolatile(self.raw()) != 0 }
    }
}

impl<'m> Function<'m> {
    pub(super) fn locals(self) -> Vec<Local<'m>> {
        extern "C" fn hear(state: *mut c_void, raw: &RawLocal<'_>) {
            // SAFETY: the state is the vector below, and the holder is a value of its module.
            let (locals, holder) =
                unsafe { (&mut *state.cast::<Vec<Local<'_>>>(), Value::from_raw(raw.holder)) };
            let RawLocal { name, file, bytes, line, argument, is_by_line, .. } = *raw;
            locals.push(Local {
                holder,
                name: name.bytes(),
                file: file.bytes(),
                line,
                bytes,
                argument,
                is_by_line,
            });
        }
        let mut locals: Vec<Local<'m>> = Vec::new();
        // SAFETY: the function is live, and its context owns the texts.
        unsafe { amdgpu_rs_locals(self.raw(), (&raw mut locals).cast(), hear) };
        locals
    }
}
