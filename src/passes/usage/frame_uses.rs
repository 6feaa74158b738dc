//! What keeps an alloca out of registers, read from its uses.

use std::iter::successors;

use amdgpu_rs_core::model::frame::Reason;
use rustc_hash::FxHashSet;

use crate::llvm::{Call, Function, Instruction, Opcode, Slot, StackSlot, Use, Value};
use crate::passes::read;

/// Unreachable code may make an address from itself.
const LONGEST_CHAIN: usize = 16;

#[derive(Default)]
pub struct Evidence<'m> {
    pub obstacles: Vec<(Reason, Use<'m>)>,
    /// The by-value parameter that is copied into it, or the segment that holds a kernel's arguments.
    pub copied_from: Option<Value<'m>>,
}

pub fn is_by_value(parameter: Value<'_>) -> bool {
    parameter.is_parameter_with("byref") || parameter.is_parameter_with("byval")
}

pub fn callee_of(user: Instruction<'_>) -> Option<Function<'_>> {
    Some(read::named_function(user.as_call()?.callee())?.0)
}

fn is_intrinsic(value: Value<'_>, name: &[u8]) -> bool {
    value.as_instruction().and_then(callee_of).is_some_and(|callee| callee.name().starts_with(name))
}

fn has_run_time_index(address: Value<'_>) -> bool {
    address.operation() == Some(Opcode::GetElementPtr)
        && address.operands().skip(1).any(|step| step.as_constant().is_none())
}

/// The address, and then each that it is made from by a cast or an offset.
fn bases(address: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    successors(Some(address), |&address| {
        let is_derived = matches!(address.operation(), Some(Opcode::PointerCast | Opcode::GetElementPtr))
            || is_intrinsic(address, b"llvm.amdgcn.addrspacecast");
        is_derived.then(|| address.operand(0))
    })
    .take(LONGEST_CHAIN)
}

/// The by-value parameter, or the segment of a kernel's arguments, that an address is in.
fn argument_at(address: Value<'_>) -> Option<Value<'_>> {
    bases(address).find(|&base| is_by_value(base) || is_intrinsic(base, b"llvm.amdgcn.kernarg.segment.ptr"))
}

/// The back end has made a loop of each large copy.
fn copied_in_loop(store: Instruction<'_>) -> Option<Value<'_>> {
    let load = store.operand(0).as_instruction().filter(|load| load.opcode() == Opcode::Load)?;
    argument_at(bases(load.operand(0)).find(|&address| has_run_time_index(address))?)
}

/// The back end has turned a loop's index into a pointer that moves.
fn is_stepped(phi: Instruction<'_>) -> bool {
    phi.operands().any(|incoming| bases(incoming).skip(1).any(|base| base == phi.value()))
}

impl<'m> Evidence<'m> {
    pub fn of(slot: &StackSlot<'m>) -> Self {
        let (mut evidence, mut seen, mut pending) =
            (Self::default(), FxHashSet::default(), slot.uses.clone());
        while let Some((user, index)) = pending.pop() {
            let opcode = user.opcode();
            let reason = match opcode {
                Opcode::GetElementPtr => has_run_time_index(user.value()).then_some(Reason::RunTimeIndex),
                Opcode::Phi if is_stepped(user) => Some(Reason::RunTimeIndex),
                Opcode::Phi | Opcode::Select => Some(Reason::ChosenAtRunTime),
                Opcode::PointerCast | Opcode::Freeze | Opcode::IntCompare => None,
                Opcode::Call => user.as_call().and_then(|call| evidence.of_call(call, index)),
                _ if user.address_operand() == Some(index) => user.is_volatile().then_some(Reason::Volatile),
                _ => Some(Reason::AddressEscapes),
            };
            if opcode == Opcode::Store && index == 1 {
                evidence.copied_from = evidence.copied_from.or_else(|| copied_in_loop(user));
            }
            evidence.obstacles.extend(reason.map(|reason| (reason, (user, index))));
            use Opcode::{Freeze, GetElementPtr, Phi, PointerCast, Select};
            // The back end has turned some casts into intrinsics.
            let derives = matches!(opcode, GetElementPtr | Phi | Select | PointerCast | Freeze)
                || callee_of(user).is_some_and(|callee| callee.is_intrinsic());
            if derives && user.ty().address_space().is_some() && seen.insert(user) {
                pending.extend(user.uses());
            }
        }
        evidence
    }

    fn of_call(&mut self, call: Call<'m>, index: u32) -> Option<Reason> {
        let intrinsic = call.callee().as_function().filter(|callee| callee.is_intrinsic());
        let Some(name) = intrinsic.map(|callee| callee.name()) else {
            let attributes = call.attributes_at(Slot::Parameter(index));
            return Some(
                match attributes.split(' ').find(|name| matches!(*name, "byref" | "byval" | "sret")) {
                    Some("sret") => Reason::Returned,
                    Some(_) => Reason::PassedByValue,
                    None => Reason::AddressPassed,
                },
            );
        };
        let copies = name.starts_with(b"llvm.memcpy") || name.starts_with(b"llvm.memmove");
        if copies && index == 0 {
            self.copied_from = self.copied_from.or_else(|| argument_at(call.operand(1)));
        }
        let has_length = copies || name.starts_with(b"llvm.memset");
        (has_length && call.operand(2).as_constant().is_none()).then_some(Reason::RunTimeIndex)
    }
}
