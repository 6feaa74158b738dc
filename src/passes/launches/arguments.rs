//! The integer arguments of a launch that are constants.
//!
//! A stub copies each argument into a local variable, and hands the runtime an array of their addresses.

use std::collections::BTreeMap;

use amdgpu_rs_report::gate::launches::ArgumentKey;
use itertools::Itertools;

use crate::llvm::{Call, Computation, Instruction, Module, Opcode, Value};
use crate::passes::read;

/// Among the arguments of the runtime's launchers.
const ARRAY: u32 = 5;
const POINTER_BYTES: i64 = 8;

fn is_lifetime_mark(user: Instruction<'_>) -> bool {
    user.as_call().is_some_and(|call| call.callee().name().starts_with(b"llvm.lifetime."))
}

/// What is stored through a pointer, if that happens once, and all its other users are `expected`.
fn only_stored<'m>(pointer: Value<'m>, expected: impl Fn(Instruction<'m>) -> bool) -> Option<Value<'m>> {
    let users = pointer.users().filter_map(Value::as_instruction);
    let store = users.filter(|&user| !expected(user) && !is_lifetime_mark(user)).exactly_one().ok()?;
    (store.opcode() == Opcode::Store && store.operand(1) == pointer).then(|| store.operand(0))
}

/// By position, counted from 1, the values that a call of the runtime passes.
fn passed<'m>(module: &Module<'m>, call: Call<'m>) -> Option<Vec<(u32, Value<'m>)>> {
    let array = (call.argument_count() > ARRAY as usize).then(|| call.operand(ARRAY))?;
    array.as_instruction()?.allocated_type()?;
    let is_element = |user: Instruction<'m>| user.opcode() == Opcode::GetElementPtr;
    let mut slots: BTreeMap<i64, Vec<Value<'m>>> = BTreeMap::new();
    for user in array
        .users()
        .filter_map(Value::as_instruction)
        .filter(|&user| user != *call && !is_lifetime_mark(user))
    {
        let (offset, address) = match user.opcode() {
            Opcode::Store if user.operand(1) == array => (0, user.operand(0)),
            _ if is_element(user) => {
                (module.constant_offset(user.value())?, only_stored(user.value(), |_| false)?)
            }
            _ => return None,
        };
        slots.entry(offset).or_default().push(address);
    }
    let value = |(offset, addresses): (i64, Vec<Value<'m>>)| {
        let variable = addresses.into_iter().exactly_one().ok()?;
        let ty = variable.as_instruction()?.allocated_type().filter(|ty| ty.is_integer())?;
        let is_in_array = |user: Instruction<'m>| {
            user.opcode() == Opcode::Store && read::bases(user.operand(1)).any(|base| base == array)
        };
        let value = only_stored(variable, is_in_array).filter(|value| value.ty() == ty)?;
        Some((u32::try_from(offset / POINTER_BYTES).ok()? + 1, value))
    };
    Some(slots.into_iter().filter_map(value).collect())
}

/// `runtime` is the call of the runtime. If that is in a stub, `of_stub` is the call of the stub.
pub fn constants<'m>(
    module: &Module<'m>,
    runtime: Call<'m>,
    of_stub: Option<Call<'m>>,
) -> BTreeMap<ArgumentKey, i64> {
    let constant = |(argument, mut value): (u32, Value<'m>)| {
        // A `bool` is stored as a byte.
        if value.computation() == Some(Computation::Resize)
            && module.bits_of(value.operand(0).ty()) == Some(1)
        {
            value = value.operand(0);
        }
        if let Some(index) = runtime.function().parameters().position(|parameter| parameter == value) {
            value = of_stub.filter(|call| index < call.argument_count())?.operand(index as u32);
        }
        let (number, unused) = (value.as_u64()?, 64 - module.bits_of(value.ty())?.max(8));
        Some((ArgumentKey { argument, field: None }, (number << unused) as i64 >> unused))
    };
    passed(module, runtime).into_iter().flatten().filter_map(constant).collect()
}
