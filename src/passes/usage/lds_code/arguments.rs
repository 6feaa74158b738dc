//! Where a kernel's arguments lie, and which of their bytes are integers and pointers.

use amdgpu_rs_core::model::lds_code::Input;

use crate::llvm::{Function, Module, Type, Value};

/// A table that is passed by value is data, and not worth a guess.
const MOST_PARTS: usize = 32;
const MOST_STEPS: usize = 1024;

/// Each parameter with the type that the launch passes, and its offset.
pub fn layout<'m>(module: &Module<'m>, kernel: Function<'m>) -> Vec<(Value<'m>, Type<'m>, u64)> {
    let mut end = 0_u64;
    let place = |parameter: Value<'m>| {
        let (ty, alignment) = parameter.byref().unwrap_or((parameter.ty(), None));
        let offset = end.next_multiple_of(alignment.unwrap_or_else(|| module.align_of(ty)));
        end = offset + module.size_of(ty).unwrap_or(0).min(u32::MAX.into());
        (parameter, ty, offset)
    };
    kernel.parameters().map(place).collect()
}

pub fn inputs<'m>(module: &Module<'m>, kernel: Function<'m>) -> Vec<Input> {
    let mut inputs = Vec::new();
    for (argument, (_, whole, start)) in (1..).zip(layout(module, kernel)) {
        let (mut pending, name) = (vec![(0, whole)], kernel.parameter_name(argument));
        for _ in 0..MOST_STEPS {
            let Some((field, ty)) = pending.pop() else { break };
            let (is_pointer, first) = (ty.address_space().is_some(), pending.len());
            let bits = module.bits_of(ty).filter(|&bits| (is_pointer || ty.is_integer()) && bits <= 64);
            inputs.extend(bits.zip(u32::try_from(start + field).ok()).map(|(bits, offset)| Input {
                argument,
                name: name.clone(),
                field: (ty != whole).then_some(field as u32),
                offset,
                bits: bits as u8,
                is_pointer,
            }));
            let most = if ty.array_element().is_some() { MOST_PARTS } else { MOST_STEPS };
            pending.extend(module.parts_of(ty).take(most).map(|(offset, part)| (field + offset, part)));
            pending[first..].reverse();
        }
    }
    inputs
}
