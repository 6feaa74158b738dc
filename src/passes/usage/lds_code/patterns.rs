//! Recognizes single IR values: intrinsics, casts and binary operators.

use amdgpu_rs_core::model::lds_code::Binary;

use crate::llvm::{Computation, Value};

/// The intrinsic that a value is a call of.
pub fn intrinsic_name(value: Value<'_>) -> Option<String> {
    let callee = value.as_instruction()?.as_call()?.callee().as_function()?;
    callee.is_intrinsic().then(|| callee.name_text())
}

/// Whether it is a call of this intrinsic, with any types.
pub fn is_call_of(value: Value<'_>, stem: &str) -> bool {
    intrinsic_name(value).is_some_and(|name| has_stem(&name, stem))
}

pub fn has_stem(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|types| types.is_empty() || types.starts_with('.'))
}

/// The pointer that a value casts to another address space. The back end turns a cast of a pointer that cannot be
/// null into an intrinsic.
pub fn cast_source(value: Value<'_>) -> Option<Value<'_>> {
    let is_cast = value.computation() == Some(Computation::SpaceCast)
        || value.ty().address_space().is_some() && is_call_of(value, "llvm.amdgcn.addrspacecast.nonnull");
    is_cast.then(|| value.operand(0))
}

/// By instruction selection, the back end has given every divergent branch a control-flow intrinsic.
pub fn is_divergent(condition: Value<'_>) -> bool {
    matches!(condition.computation(), Some(Computation::ExtractValue(_)))
        || is_call_of(condition, "llvm.amdgcn.loop")
}

/// The operation, and whether it takes the operands the other way round.
pub fn binary(computation: Computation) -> Option<(Binary, bool)> {
    let op = match computation {
        Computation::Add => Binary::Add,
        Computation::Sub => Binary::Sub,
        Computation::Mul => Binary::Mul,
        Computation::UDiv => Binary::UDiv,
        Computation::SDiv => Binary::SDiv,
        Computation::URem => Binary::URem,
        Computation::SRem => Binary::SRem,
        Computation::Shl => Binary::Shl,
        Computation::LShr => Binary::LShr,
        Computation::AShr => Binary::AShr,
        Computation::And => Binary::And,
        Computation::Or => Binary::Or,
        Computation::Xor => Binary::Xor,
        Computation::Equal => Binary::Equal,
        Computation::NotEqual => Binary::NotEqual,
        Computation::Less { is_signed, or_equal, is_swapped } => {
            let by_sign = [[Binary::ULess, Binary::UAtMost], [Binary::SLess, Binary::SAtMost]];
            return Some((by_sign[usize::from(is_signed)][usize::from(or_equal)], is_swapped));
        }
        _ => return None,
    };
    Some((op, false))
}
