//! Takes the addresses of functions out of local variables that nothing uses.
//!
//! The optimizer's first passes would do the same. Left in, such an address ties together all kernels that have it.

use std::iter::successors;

use amdgpu_rs_core::model::calls::Role;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Function, Global, Instruction, MetadataKind, Module, Opcode, Value};
use crate::passes::read;

/// The stack slot that a pointer leads into.
fn slot_of(pointer: Value<'_>) -> Option<Value<'_>> {
    read::bases(pointer).last().filter(|base| base.operation() == Some(Opcode::Alloca))
}

fn calls_intrinsic(instruction: Instruction<'_>, prefix: &[u8]) -> bool {
    let callee = instruction.as_call().and_then(|call| call.callee().as_function());
    callee.is_some_and(|callee| callee.name().starts_with(prefix))
}

/// Where a store puts `value`, or a `memcpy` what it points to.
fn destination<'m>(write: Instruction<'m>, value: Value<'m>) -> Option<Value<'m>> {
    if write.opcode() == Opcode::Store {
        (write.operand(0) == value && !write.is_volatile()).then(|| write.operand(1))
    } else {
        let is_plain = calls_intrinsic(write, b"llvm.memcpy.") && write.operand(3).as_u64() == Some(0);
        (is_plain && write.operand(1) == value).then(|| write.operand(0))
    }
}

/// Whether the slot's contents are at most moved to other such slots. `noundef` would make a load of them count.
fn is_unused(slot: Value<'_>, noundef: MetadataKind) -> bool {
    let (mut pending, mut seen) = (vec![slot], FxHashSet::from_iter([slot]));
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().filter_map(Value::as_instruction) {
            let next: Option<Vec<Value<'_>>> = match user.opcode() {
                Opcode::GetElementPtr | Opcode::PointerCast => Some(vec![user.value()]),
                Opcode::Store if user.operand(0) != pointer => Some(Vec::new()),
                Opcode::Load if user.is_simple_load() && user.attachment(noundef).is_none() => {
                    let stores = user
                        .users()
                        .map(|store| store.as_instruction().filter(|store| store.opcode() == Opcode::Store));
                    stores.map(|store| slot_of(destination(store?, user.value())?)).collect()
                }
                Opcode::Call if calls_intrinsic(user, b"llvm.lifetime.") => Some(Vec::new()),
                Opcode::Call if calls_intrinsic(user, b"llvm.memcpy.") && user.operand(1) != pointer => {
                    Some(Vec::new())
                }
                Opcode::Call => destination(user, pointer).and_then(slot_of).map(|slot| vec![slot]),
                _ => None,
            };
            let Some(next) = next else { return false };
            pending.extend(next.into_iter().filter(|&next| seen.insert(next)));
        }
    }
    true
}

/// The stores of functions' addresses to slots, and the copies of constants that hold such, each with its slot.
fn writes<'m>(module: &Module<'m>) -> Vec<(Instruction<'m>, Value<'m>)> {
    let taken =
        module.functions().filter(|function| !function.is_declaration() && function.is_used_as_pointer());
    let (mut pending, mut seen) =
        (taken.map(|function| function.value()).collect::<Vec<_>>(), FxHashSet::default());
    let mut writes = Vec::new();
    while let Some(constant) = pending.pop() {
        for user in constant.users().filter(|&user| seen.insert(user)) {
            match user.as_instruction() {
                Some(write) => {
                    writes.extend(destination(write, constant).and_then(slot_of).map(|slot| (write, slot)))
                }
                None if user.as_function().is_none() => pending.push(user),
                None => {}
            }
        }
    }
    writes.retain(|(write, _)| !write.function().has_attribute("optnone"));
    writes
}

pub fn clear(module: &Module<'_>) {
    let (writes, noundef) = (writes(module), module.metadata_kind("noundef"));
    // A pointer that is called, but that can have only one value, is then used no more.
    let writers: FxHashSet<Function<'_>> = writes.iter().map(|(write, _)| write.function()).collect();
    let callers =
        module.functions().filter(|function| writers.contains(function) && read::has_pointer_call(*function));
    callers.collect::<Vec<_>>().into_iter().for_each(|function| _ = function.fold_callees());

    let mut unused = FxHashMap::default();
    for (write, _) in writes
        .into_iter()
        .filter(|&(_, slot)| *unused.entry(slot).or_insert_with(|| is_unused(slot, noundef)))
    {
        // A copy of no bytes may have any source.
        let cleared = if write.opcode() == Opcode::Store { 0..1 } else { 1..3 };
        cleared.for_each(|index| write.set_operand(index, write.operand(index).ty().null().value()));
    }
}

/// The only value that the slot from which this is loaded ever holds.
fn reloaded(value: Value<'_>) -> Option<Value<'_>> {
    let slot = (value.operation() == Some(Opcode::Load))
        .then(|| value.operand(0))
        .filter(|&slot| slot_of(slot).is_some())?;
    let store = slot.users().filter(|user| user.operation() != Some(Opcode::Load)).exactly_one().ok()?;
    (store.operation() == Some(Opcode::Store) && store.operand(1) == slot).then(|| store.operand(0))
}

/// The front end passes a kernel's pointer through two slots.
fn is_from_parameter<'m>(pointer: Value<'m>, kernel: Function<'m>) -> bool {
    let mut origins =
        successors(read::bases(pointer).last(), |&base| read::bases(reloaded(base)?).last()).take(3);
    origins.any(|origin| kernel.parameters().contains(&origin))
}

/// Whether it is a function whose address outlasts the optimizer, since a kernel always stores it to its caller's memory.
pub fn is_handed_out(global: Global<'_>) -> bool {
    let users = global
        .as_function()
        .into_iter()
        .flat_map(|function| function.users().filter_map(Value::as_instruction));
    users.filter(|user| user.opcode() == Opcode::Store && user.operand(0) == global.value()).any(|store| {
        let kernel = store.function();
        read::role(kernel) == Role::Kernel
            && kernel.blocks().next() == Some(store.block())
            && is_from_parameter(store.operand(1), kernel)
    })
}
