//! Keeps a DWARF location for each variable that has one address.
//!
//! LLVM describes a global's location only by its symbol, and LDS symbols are never defined in the
//! code object. So the locations hang on a real symbol, whose address they multiply by zero. That
//! also cancels the load offset, which a debugger adds to any symbol's address.

use amdgpu_rs_core::model::lds::VarId;
use amdgpu_rs_core::model::target::GLOBAL_ADDRESS_SPACE;
use amdgpu_rs_core::plan::lds::{Plan, Problem};
use rustc_hash::FxHashMap;

use super::reserved_names::DEBUG_ANCHOR;
use super::storage::add_constant;
use super::survey::Survey;
use crate::llvm::{GlobalVar, Module};

const DW_OP_CONSTU: u64 = 0x10;
const DW_OP_MUL: u64 = 0x1e;
const DW_OP_PLUS_UCONST: u64 = 0x23;

/// ROCm 7.1 and 7.2 give location 0 to whatever hangs on a global of another address space.
fn add_anchor<'m>(module: &Module<'m>) -> GlobalVar<'m> {
    add_constant(module, DEBUG_ANCHOR, module.int_type(8).int(0), GLOBAL_ADDRESS_SPACE)
}

/// Returns the symbol, which must be kept alive, if any location hangs on it.
pub fn relocate<'m>(
    module: &Module<'m>,
    survey: &Survey<'m>,
    problem: &Problem<'_>,
    plan: &Plan,
) -> Option<GlobalVar<'m>> {
    let dbg = module.metadata_kind("dbg");
    let described: Vec<VarId> =
        survey.variables.indices().filter(|&v| survey.variables[v].attachment(dbg).is_some()).collect();
    if described.is_empty() {
        return None;
    }
    let mut only_address: FxHashMap<VarId, Option<u64>> = FxHashMap::default();
    for (variable, address) in plan.frames.indices().flat_map(|kernel| plan.addresses(problem, kernel)) {
        only_address.entry(variable).or_insert(Some(address)).take_if(|earlier| *earlier != address);
    }
    let mut anchor = None;
    for variable in described {
        let handle = survey.variables[variable];
        // The back end may put promoted allocas in front of dynamic LDS that only a kernel names.
        let is_final = !survey.lds.variables[variable].is_dynamic();
        if let Some(address) = only_address.get(&variable).copied().flatten().filter(|_| is_final) {
            let anchor = anchor.get_or_insert_with(|| add_anchor(module));
            handle.copy_debug_info(*anchor, &[DW_OP_CONSTU, 0, DW_OP_MUL, DW_OP_PLUS_UCONST, address]);
        }
        handle.detach(dbg);
    }
    anchor
}
