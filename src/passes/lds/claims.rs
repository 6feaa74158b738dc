//! Withdraws what the program says about LDS pointers, where lowering makes it false.
//!
//! Variables become parts of one object, and one of them gets address 0, which is the IR's `null`.
//! docs/lds-lowering.md lists what stays true.

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::target::{FLAT_ADDRESS_SPACE, LDS_ADDRESS_SPACE};
use amdgpu_rs_core::text::starts_with_any;

use crate::llvm::{Call, Function, Instruction, Module, Opcode, Slot, Value};
use crate::passes::read;

/// The assumptions about a pointer that hold wherever its variable is put.
const LASTING_ASSUMPTIONS: [&[u8]; 5] =
    [b"align", b"dereferenceable", b"dereferenceable_or_null", b"noundef", b"ignore"];

fn is_lds(pointer: Value<'_>) -> bool {
    pointer.ty().address_space() == Some(LDS_ADDRESS_SPACE)
}

fn may_be_lds(pointer: Value<'_>, user: Function<'_>) -> bool {
    let is_flat = |pointer: Value<'_>| pointer.ty().address_space() == Some(FLAT_ADDRESS_SPACE);
    let is_from_host =
        |base| read::role(user) == Role::Kernel && user.parameters().any(|parameter| parameter == base);
    let is_elsewhere = |base| if is_flat(base) { is_from_host(base) } else { !is_lds(base) };
    is_lds(pointer) || is_flat(pointer) && !read::bases(pointer).any(is_elsewhere)
}

fn withdraw_assumptions(assume: Call<'_>) {
    for (tag, operands) in assume.bundles() {
        let mut pointers = operands.clone().map(|index| assume.operand(index));
        let may_be_lds = |pointer| may_be_lds(pointer, assume.function());
        let turns_false = match tag {
            _ if LASTING_ASSUMPTIONS.contains(&tag) => false,
            // A flat pointer to LDS is never null.
            b"nonnull" => pointers.any(is_lds),
            b"separate_storage" => pointers.all(may_be_lds),
            _ => pointers.any(may_be_lds),
        };
        if turns_false {
            assume.ignore_bundle(operands);
        }
    }
}

/// Withdraws the claims that speak of a whole object, which is now a kernel's whole frame.
pub fn withdraw_about_objects(module: &Module<'_>) {
    let markers = ["llvm.lifetime.", "llvm.invariant.start."];
    for intrinsic in module.intrinsics(|name| name == b"llvm.assume" || starts_with_any(name, &markers)) {
        let is_assume = intrinsic.name() == b"llvm.assume";
        for call in intrinsic.calls() {
            if is_assume {
                withdraw_assumptions(call);
                continue;
            }
            let last = call.argument_count() as u32 - 1;
            if may_be_lds(call.operand(last), call.function()) {
                call.set_operand(last, call.operand(last).ty().poison().value());
            }
        }
    }
}

/// For a function in which a variable has become `null`. Passing that as `nonnull` would count as
/// undefined behaviour, and the optimizer would delete the call.
pub fn withdraw_nonnull(function: Function<'_>) {
    let returns_lds = |instruction: Instruction<'_>| {
        instruction.opcode() == Opcode::Return && instruction.operands().any(is_lds)
    };
    if function.instructions().any(returns_lds) {
        function.remove_attribute_at(Slot::Result, "nonnull");
        function.calls().for_each(|call| call.remove_attribute_at(Slot::Result, "nonnull"));
    }
    for call in function.instructions().filter_map(Instruction::as_call) {
        let callee = call.callee().as_function().filter(|callee| !callee.is_intrinsic());
        for index in (0..call.argument_count() as u32).filter(|&index| is_lds(call.operand(index))) {
            call.remove_attribute_at(Slot::Parameter(index), "nonnull");
            callee.inspect(|callee| callee.remove_attribute_at(Slot::Parameter(index), "nonnull"));
        }
    }
}
