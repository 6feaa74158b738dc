//! Makes the pointer calls direct that the back end would.
//!
//! Left to the parts, such a call would fold only beside its target's original, since elsewhere the
//! address is a declaration's. A function and its copy would then get different registers.

use amdgpu_rs_core::model::calls::Role;

use crate::llvm::{ClonedModule, Function, Module};
use crate::passes::read;

fn may_fold(module: &Module<'_>) -> bool {
    let is_target = |function: Function<'_>| {
        read::role(function) == Role::Callable && !function.is_declaration() && function.is_used_as_pointer()
    };
    module.functions().any(is_target) && module.functions().any(read::has_pointer_call)
}

/// Returns whether any call changed.
fn fold_calls(module: &Module<'_>) -> bool {
    let callers: Vec<_> = module.functions().filter(|&function| read::has_pointer_call(function)).collect();
    callers.into_iter().map(Function::fold_callees).sum::<usize>() > 0
}

/// What to split in place of `module`, if anything. LDS is `lowered` first, as in the back end, and
/// that includes its inlining.
pub fn folded<'m>(module: &Module<'m>, lowered: Option<ClonedModule<'m>>) -> Option<ClonedModule<'m>> {
    if !may_fold(module) {
        return lowered;
    }
    if let Some(mut lowered) = lowered {
        lowered.lend(fold_calls);
        return Some(lowered);
    }
    let mut clone = ClonedModule::of(module);
    let has_inlining = module.functions().any(|function| function.has_attribute("alwaysinline"));
    if has_inlining {
        clone.inline_always();
    }
    (clone.lend(fold_calls) || has_inlining).then_some(clone)
}
