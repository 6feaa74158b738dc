//! What the analysis of bank conflicts needs to know of a variable, and lowering erases.

use amdgpu_rs_core::model::symbol::SourceLine;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::llvm::{GlobalVar, Module, Opcode};

const MOST_DIMENSIONS: usize = 8;

/// The bytes that each index of its array type steps by.
pub fn strides<'m>(module: &Module<'m>, variable: GlobalVar<'m>) -> Vec<u64> {
    let elements = std::iter::successors(variable.value_type().array_element(), |ty| ty.array_element());
    elements.take(MOST_DIMENSIONS).filter_map(|ty| module.size_of(ty)).collect()
}

/// The lines that access it. Empty if its address goes where that cannot be seen, or a line is not known.
pub fn accessing_lines(variable: GlobalVar<'_>) -> Vec<SourceLine> {
    let (mut pending, mut seen, mut lines) = (vec![variable.value()], FxHashSet::default(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().filter(|&user| seen.insert(user)) {
            match (user.operation(), user.source_line()) {
                (Some(Opcode::GetElementPtr | Opcode::PointerCast | Opcode::Phi | Opcode::Select), _) => {
                    pending.push(user)
                }
                (None | Some(Opcode::IntCompare), _) => {}
                (Some(Opcode::Store), _) if user.operand(0) == pointer => return Vec::new(),
                (Some(Opcode::Load | Opcode::Store | Opcode::Atomic), Some(place)) => lines.push(place),
                _ => return Vec::new(),
            }
        }
    }
    lines.into_iter().sorted().dedup().map(|(file, line)| SourceLine { file, line }).collect()
}
