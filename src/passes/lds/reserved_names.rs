//! The names of the globals that lowering makes, and what becomes of input that already has one.

use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::plan::lds::Plan;

use super::error::LdsError;
use super::survey::Survey;
use crate::llvm::{Function, Global, Module};

pub const MODULE_BLOCK: &[u8] = b"llvm.amdgcn.module.lds";
pub const OFFSET_TABLE: &[u8] = b"llvm.amdgcn.lds.offset.table";
pub const DYNAMIC_TABLE: &[u8] = b"llvm.amdgcn.dynlds.offset.table";
/// The constant on which the debug info of LDS variables hangs.
pub const DEBUG_ANCHOR: &[u8] = b"amdgpu.rs.lds.anchor";

pub fn kernel_block(kernel: Function<'_>) -> Vec<u8> {
    [b"llvm.amdgcn.kernel.", &*kernel.name(), b".lds"].concat()
}

pub fn dynamic_symbol(kernel: Function<'_>) -> Vec<u8> {
    [b"llvm.amdgcn.", &*kernel.name(), b".dynlds"].concat()
}

/// A table has a suffix if the input exports its name.
pub fn is_offset_table(name: &[u8]) -> bool {
    name.starts_with(OFFSET_TABLE) || name.starts_with(DYNAMIC_TABLE)
}

fn has_address<'m>(module: &Module<'m>, global: Global<'m>) -> bool {
    global.attachment(module.metadata_kind("absolute_symbol")).is_some()
}

/// Refuses a name that an earlier lowering gave, since its code would be misled by ours.
pub fn check(module: &Module<'_>, survey: &Survey<'_>, plan: &Plan) -> Result<(), LdsError> {
    let with_dynamic = plan.frames.indices().filter(|&kernel| plan.frames[kernel].dynamic_align.is_some());
    let symbols =
        with_dynamic.filter_map(|kernel| module.find_global(&dynamic_symbol(survey.kernel(kernel))));
    let reads_kernel_id =
        || module.find_global(b"llvm.amdgcn.lds.kernel.id").is_some_and(|id| id.users().next().is_some());
    let tables = [OFFSET_TABLE, DYNAMIC_TABLE].into_iter().filter_map(|name| module.find_global(name));
    symbols
        .filter(|&symbol| has_address(module, symbol))
        .chain(tables.filter(|_| !plan.tables.rows.is_empty() && reads_kernel_id()))
        .next()
        .map_or(Ok(()), |earlier| Err(LdsError::LoweredBefore(earlier.symbol())))
}

/// The back end looks some of these names up whether or not we use them, so all are cleared.
pub fn move_aside<'m>(module: &Module<'m>, survey: &Survey<'m>) {
    let rename = |global: Global<'m>| global.set_name(&[b"input.", &*global.name()].concat());
    let kernels = survey.lds.kernels.indices().map(|kernel| survey.kernel(kernel));
    let in_lds = kernels
        .flat_map(|kernel| [kernel_block(kernel), dynamic_symbol(kernel)])
        .chain([MODULE_BLOCK.to_vec()]);
    for global in
        in_lds.filter_map(|name| module.find_global(&name)).filter(|&global| !has_address(module, global))
    {
        if global.address_space() == LDS_ADDRESS_SPACE {
            rename(global);
        } else {
            // The prefix keeps its symbol, which ours does not compete for: LDS has none.
            global.set_name(&[b"\x01", &*global.name()].concat());
        }
    }
    let constants =
        [OFFSET_TABLE, DYNAMIC_TABLE, DEBUG_ANCHOR].into_iter().filter_map(|name| module.find_global(name));
    constants
        .filter(|global| global.linkage().is_local() || global.address_space() == LDS_ADDRESS_SPACE)
        .for_each(rename);
}
