//! Which functions can never be on the stack twice.

use index_vec::IndexVec;

use crate::model::call_graph::{CallGraph, Precision};
use crate::model::calls::{Calls, FuncId, Role};

/// What code outside the module can do with a function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exposure {
    pub can_be_named: bool,
    pub can_be_replaced: bool,
}

/// The callable functions that are on no cycle, not even one that passes through outside code.
pub fn proven(calls: &Calls, exposures: &IndexVec<FuncId, Exposure>) -> Vec<FuncId> {
    let mut open_world = calls.clone();
    for (function, exposure) in open_world.functions.iter_mut().zip(exposures) {
        function.escapes |= exposure.can_be_named && function.is_defined;
        function.calls_unknown |= exposure.can_be_replaced;
    }
    let graph = CallGraph::new(&open_world, Precision::Exact);
    let is_proven = |&id: &FuncId| {
        let function = &calls.functions[id];
        let is_ours = function.is_defined && !exposures[id].can_be_replaced;
        is_ours && function.role == Role::Callable && !graph.components()[graph.component_of(id)].is_cycle
    };
    calls.functions.indices().filter(is_proven).collect()
}
