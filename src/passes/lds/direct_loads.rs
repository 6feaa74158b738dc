//! Keeps the wait between a direct load from global memory into LDS and the read of its result.
//!
//! The back end omits that wait unless it finds a load that may alias the read. It looks only at loads
//! that have an alias scope, at only the first of those with equal scopes, and it takes each to write
//! four bytes, though every lane writes its own. So each load gets a scope, and a pointer that says nothing.

use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::llvm::{Builder, Call, Changed, Function, Instruction, Module, Value};

/// The operand that says where in LDS the load goes.
pub const TARGET: u32 = 1;

/// Before LLVM 22, the back end tells this many kinds of load in a function apart, and forgets the rest.
const TRACKED_KINDS: usize = 8;

pub fn is_direct_load(intrinsic: &[u8]) -> bool {
    let Some(name) = intrinsic.strip_prefix(b"llvm.amdgcn.") else { return false };
    name.ends_with(b".load.lds") || name.starts_with(b"load.to.lds")
}

fn is_opaque(pointer: Value<'_>) -> bool {
    let callee = pointer.as_instruction().and_then(Instruction::as_call).map(|call| call.callee().name());
    callee.is_some_and(|name| name.starts_with(b"llvm.ptr.annotation."))
}

/// Runs after the variables' own scopes are in place, and changes nothing the second time.
pub fn keep_waits(module: &Module<'_>) -> Changed {
    let loads: FxHashSet<Call<'_>> = module
        .intrinsics(is_direct_load)
        .into_iter()
        .flat_map(Function::calls)
        .filter(|load| load.operand(TARGET).ty().address_space() == Some(LDS_ADDRESS_SPACE))
        .collect();
    let functions: FxHashSet<Function<'_>> = loads.iter().map(|load| load.function()).collect();
    let mut changed = Changed::No;
    for function in module.functions().filter(|function| functions.contains(function)) {
        let calls = function.instructions().filter_map(Instruction::as_call);
        let loads = calls.filter(|call| loads.contains(call)).collect_vec();
        if give_scopes(module, &loads) | hide_targets(module, &loads) {
            changed = Changed::Yes;
        }
    }
    changed
}

fn give_scopes<'m>(module: &Module<'m>, loads: &[Call<'m>]) -> bool {
    let kinds @ [scope, ..] =
        ["alias.scope", "noalias", "tbaa", "tbaa.struct"].map(|name| module.metadata_kind(name));
    let is_unscoped =
        |load: &&Call<'m>| load.attachment(scope).is_none_or(|list| list.operands().next().is_none());
    // No access is declared apart from a scope of a new domain, so this covers all of LDS.
    let anywhere = module.node(&[module.new_alias_scope(Some(module.new_alias_scope(None)))]);
    let unscoped = loads.iter().filter(is_unscoped).collect_vec();
    unscoped.iter().for_each(|load| load.attach(scope, anywhere));
    let are_too_many =
        loads.iter().map(|load| kinds.map(|kind| load.attachment(kind))).unique().count() > TRACKED_KINDS;
    for load in loads.iter().filter(|_| are_too_many) {
        kinds.into_iter().for_each(|kind| load.detach(kind));
        load.attach(scope, anywhere);
    }
    are_too_many || !unscoped.is_empty()
}

fn hide_targets<'m>(module: &Module<'m>, loads: &[Call<'m>]) -> bool {
    let plain = loads.iter().filter(|load| !is_opaque(load.operand(TARGET))).collect_vec();
    for &&load in &plain {
        load.set_operand(
            TARGET,
            Builder::before(module, *load, Some(*load)).opaque_pointer(load.operand(TARGET)),
        );
    }
    !plain.is_empty()
}
