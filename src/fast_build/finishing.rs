//! What a worker does to a unit after the optimizer, so that it comes out more like its share of an uncut compile.

use std::ffi::CString;

use amdgpu_rs_code_object::copy_section;
use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use rustc_hash::FxHashSet;

use super::bodies::{BLOCK_SIZES, block_sizes};
use super::unit_module::Contents;
use crate::llvm::{Constant, Function, Global, GlobalVar, Instruction, Module};
use crate::passes::read;

/// A function may take as many registers as its callers' largest block allows. With more, its kernels would lose waves.
pub fn widen_blocks(module: &Module<'_>, contents: &Contents) {
    for (name, largest) in &contents.larger_blocks {
        let Some(function) = module.find_global(name).and_then(|global| global.as_function()) else {
            continue;
        };
        if let Some((least, _)) = block_sizes(function).filter(|(_, most)| most < largest) {
            function.set_string_attribute(BLOCK_SIZES, &format!("{least},{largest}"));
        }
    }
}

fn holds_address(contents: Constant<'_>) -> bool {
    let (mut pending, mut seen) = (vec![contents], FxHashSet::default());
    while let Some(constant) = pending.pop() {
        if constant.as_global().is_some() {
            return true;
        }
        pending.extend(constant.parts().filter(|&part| seen.insert(part)));
    }
    false
}

fn is_plain_constant(variable: &GlobalVar<'_>) -> bool {
    variable.linkage().is_local()
        && variable.has_unnamed_address()
        && variable.address_space() != LDS_ADDRESS_SPACE
        && variable.final_contents().is_some_and(|contents| !holds_address(contents))
}

/// A directive may rely on the section that the function is in.
fn may_have_directive(function: Function<'_>) -> bool {
    let mut callees = function.instructions().filter_map(Instruction::as_call).map(|call| call.callee());
    callees.any(|callee| callee.is_inline_asm() && callee.assembly().contains(&b'.'))
}

/// Lets the merge fold the functions and constants whose addresses do not matter. It cannot fold debug info.
pub fn give_copies_sections(module: &Module<'_>, contents: &Contents) {
    if module.emits_debug_info() {
        return;
    }
    let global_copies: FxHashSet<&Vec<u8>> = contents.global_copies.iter().collect();
    let is_unplaced = |global: Global<'_>| global.section().is_none() && global.comdat().is_none();
    let section = |is_code, number| CString::new(copy_section(is_code, number)).expect("it has no NUL");
    let functions = module.functions().filter(|&function| {
        (function.linkage().is_local() || global_copies.contains(&function.name()))
            && read::role(function) == Role::Callable
            && is_unplaced(function.global())
            && !function.is_used_besides_calls()
            && !may_have_directive(function)
    });
    functions.enumerate().for_each(|(number, function)| function.set_section(&section(true, number)));
    let constants =
        module.variables().filter(|variable| is_plain_constant(variable) && is_unplaced(variable.global()));
    constants.enumerate().for_each(|(number, constant)| constant.set_section(&section(false, number)));
}
