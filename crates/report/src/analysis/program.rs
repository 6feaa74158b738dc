//! A measured program with its totals, from which both the figures and the findings are read.

use std::cmp::Reverse;

use amdgpu_rs_core::model::calls::FuncId;
use amdgpu_rs_core::model::usage::{Own, Program};
use amdgpu_rs_core::plan::usage::{Cycle, Path, Totals};

use crate::model::Call;

#[derive(Clone, Copy)]
pub(super) struct Analysis<'a> {
    pub program: &'a Program,
    pub totals: &'a Totals,
    /// The callable functions with the most VGPRs, AGPRs and SGPRs of their own.
    pub largest: [Option<FuncId>; 3],
    /// The most stack that a thread may have. It is known only if the back end found a frame over it.
    pub stack_limit: Option<u64>,
}

/// From `stack frame size (144016) exceeds limit (131056) in function 'f'`.
fn stack_limit(error: &str) -> Option<u64> {
    let (_, rest) = error.split_once("stack frame size (")?.1.split_once(") exceeds limit (")?;
    rest.split_once(')')?.0.parse().ok()
}

impl<'a> Analysis<'a> {
    pub fn new(program: &'a Program, totals: &'a Totals) -> Self {
        let most = |registers: fn(Own) -> u32| {
            let callable =
                program.nodes.iter_enumerated().filter(|(_, node)| node.is_compiled() && !node.is_entry);
            callable.min_by_key(|(_, node)| Reverse(registers(node.own()))).map(|(id, _)| id)
        };
        Analysis {
            program,
            totals,
            largest: [most(|own| own.vgprs), most(|own| own.agprs), most(|own| own.sgprs)],
            stack_limit: program.back_end_errors.iter().find_map(|error| stack_limit(error)),
        }
    }

    /// The functions of a path. A pointer is no step of its own, but marks the one that follows it.
    pub fn steps(self, path: Path) -> Vec<Call> {
        let nodes = &self.program.nodes;
        let step = |(index, &id): (usize, &FuncId)| {
            let omitted_before = if index + 1 == path.steps.len() { path.omitted } else { 0 };
            let before = index.checked_sub(1).map(|before| &nodes[path.steps[before]]);
            (!nodes[id].is_pointer()).then(|| Call {
                function: nodes[id].symbol.name.clone(),
                through_pointer: before
                    .is_some_and(|node| node.is_pointer() && node.callees().any(|c| c == id)),
                in_cycle: self.totals.cycles[id] != Cycle::None,
                omitted_before,
            })
        };
        path.steps.iter().enumerate().filter_map(step).collect()
    }
}
