//! Whether a function's address can end up in a pointer.

use crate::llvm::{Call, Function, Opcode, Value};

/// The call, if all that `user` does with `value` is to call it.
fn only_calls<'m>(user: Value<'m>, value: Value<'m>) -> Option<Call<'m>> {
    let call = user.as_instruction()?.as_call()?;
    (call.callee() == value && call.operands().filter(|&operand| operand == value).count() == 1)
        .then_some(call)
}

/// Whether `user` is the array of a used list and nothing else.
fn is_used_list(user: Value<'_>) -> bool {
    user.as_constant().is_some_and(|constant| constant.is_aggregate())
        && user.users().all(|holder| holder.as_variable().is_some_and(|variable| variable.is_used_list()))
}

/// `FunctionCalls::escapes` and `FunctionCalls::is_address_taken`.
pub fn classify(function: Function<'_>) -> (bool, bool) {
    let mut is_address_taken = false;
    let mut names = vec![function.value()];
    while let Some(name) = names.pop() {
        for user in name.users() {
            if let Some(call) = only_calls(user, name) {
                is_address_taken |= name != function.value() || !call.has_type_of(function);
            } else if let Some(alias) = user.as_alias().filter(|alias| alias.linkage().is_local()) {
                is_address_taken = true;
                names.push(alias.value());
            } else if user.as_constant().is_some() && user.operation() == Some(Opcode::PointerCast) {
                names.push(user);
            } else if !is_used_list(user) && !user.as_constant().is_some_and(|c| c.is_block_address()) {
                return (true, true);
            }
        }
    }
    (false, is_address_taken)
}
