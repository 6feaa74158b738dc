//! A slow and obvious validator of plans. It shares no logic with the planners: it follows calls
//! itself, and resolves each use the way the rewritten code will.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;

use super::{Block, Plan, Route};
use crate::model::calls::{Calls, FuncId, Role};
use crate::model::lds::{KernelId, LdsModule, Lifetimes, VarId};

/// The kernel and every function that may run below it.
pub fn running_functions(calls: &Calls, kernel: FuncId) -> BTreeSet<FuncId> {
    let mut running = BTreeSet::new();
    let mut pending = vec![kernel];
    while let Some(next) = pending.pop() {
        if !running.insert(next) {
            continue;
        }
        let function = &calls.functions[next];
        pending.extend(function.direct.iter().chain(&function.renamed));
        pending.extend(function.narrowed.iter().flat_map(|&list| &calls.targets[list]));
        if function.calls_unknown {
            let escaped =
                calls.functions.iter_enumerated().filter(|(_, f)| f.escapes && f.role == Role::Callable);
            pending.extend(escaped.map(|(id, _)| id));
        }
    }
    running
}

fn address_in(block: &Block, variable: VarId) -> Option<u64> {
    block
        .members
        .iter()
        .find(|member| member.variable == variable)
        .map(|member| block.address + member.offset)
}

/// What code running under `kernel` computes for the variable.
fn resolve(plan: &Plan, kernel: KernelId, variable: VarId, in_kernel_body: bool) -> Option<u64> {
    let frame = &plan.frames[kernel];
    if in_kernel_body && let Some(address) = address_in(&frame.block, variable) {
        return Some(address);
    }
    let row = plan.tables.ids[kernel].map(|id| &plan.tables.rows[id as usize]);
    match plan.routes[variable] {
        Route::Unchanged | Route::Unreachable => None,
        Route::Module => address_in(&plan.module_block, variable).filter(|_| frame.carries_module_block),
        Route::Kernel(owner) => address_in(&frame.block, variable).filter(|_| owner == kernel),
        Route::Fixed(address) => Some(address),
        Route::Table => {
            let column = *plan.tables.columns.get(&variable)?;
            let mut cells = row?.cells.iter().filter(|cell| cell.0 == column);
            cells.next().filter(|_| cells.next().is_none()).map(|cell| cell.2)
        }
        Route::DynamicTable => {
            let owner = &plan.frames[row?.kernel];
            owner.dynamic_align.and(frame.dynamic_align).map(|_| owner.size)
        }
    }
}

/// The address of each variable that code under the kernel names, but for dynamic ones that only
/// its own body names.
pub fn addresses(
    module: &LdsModule,
    calls: &Calls,
    plan: &Plan,
    kernel: KernelId,
) -> Result<BTreeMap<VarId, u64>, String> {
    let body = module.kernels[kernel].function;
    let mut found = BTreeMap::new();
    for function in running_functions(calls, body) {
        for variable in module.uses[function].iter().map(|a_use| a_use.variable) {
            let address = if function == body && module.variables[variable].is_dynamic() {
                plan.frames[kernel].dynamic_align.map(|_| plan.frames[kernel].size)
            } else {
                let address = resolve(plan, kernel, variable, function == body);
                Some(address.ok_or(format!("{function:?} cannot find {variable:?} under {kernel:?}"))?)
            };
            if address.is_some_and(|address| *found.entry(variable).or_insert(address) != address) {
                return Err(format!("{variable:?} has two addresses under {kernel:?}"));
            }
        }
    }
    Ok(found)
}

pub fn check(
    module: &LdsModule,
    calls: &Calls,
    lifetimes: &IndexVec<KernelId, Lifetimes>,
    plan: &Plan,
) -> Result<(), String> {
    for (kernel, frame) in plan.frames.iter_enumerated() {
        let mut spans = Vec::new();
        for (id, address) in addresses(module, calls, plan, kernel)? {
            let variable = &module.variables[id];
            if address % variable.align != 0 {
                return Err(format!("{id:?} is misaligned under {kernel:?}"));
            }
            if address + variable.size > frame.size || variable.is_dynamic() && address != frame.size {
                return Err(format!("{id:?} is out of place in the frame of {kernel:?}"));
            }
            spans.push((address, address + variable.size, id));
        }
        spans.sort_unstable();
        let phases = |variable: VarId| lifetimes.get(kernel)?.0.get(&variable);
        for (index, &(_, end, first)) in spans.iter().enumerate() {
            for &(_, _, second) in spans[index + 1..].iter().take_while(|later| later.0 < end) {
                if !phases(first)
                    .zip(phases(second))
                    .is_some_and(|(a, b)| a.ones().all(|phase| !b.contains(phase)))
                {
                    return Err(format!("{first:?} and {second:?} overlap under {kernel:?}"));
                }
            }
        }
    }
    Ok(())
}
