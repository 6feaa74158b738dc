//! Carries each function's own figures up the call graph, with the path that explains each total.

mod check;
pub mod norecurse;
pub mod occupancy;
#[cfg(test)]
mod occupancy_tests;
pub mod padding;
mod peak;
pub mod pressure;
pub mod register_cap;
pub mod scratch;
mod stack;
#[cfg(test)]
mod tests;

use index_vec::IndexVec;

use crate::model::calls::FuncId;
use crate::model::usage::{self, Assumptions, Body, Node, Nodes};
pub use check::check;
use peak::Graph;
pub use peak::Peaks;
pub use stack::{Cycle, Stacks};

/// The most functions that a path keeps. Without a limit, paths would cost the kernels times the call depth.
pub const LONGEST_PATH: usize = 64;

/// A call path from its first node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path {
    pub steps: Vec<FuncId>,
    /// How many steps are left out before the last.
    pub omitted: usize,
}

/// For each node, the figures of all that it may call and of itself. A boolean is stored as a peak of 1 or 0.
pub struct Totals {
    pub sgprs: Peaks,
    pub vgprs: Peaks,
    pub agprs: Peaks,
    pub vcc: Peaks,
    pub flat_scratch: Peaks,
    /// The most that one function spills, kernels aside.
    pub callee_sgpr_spills: Peaks,
    pub callee_vgpr_spills: Peaks,
    /// The same, without the registers that it only preserves for its callers.
    pub callee_forced_spills: Peaks,
    pub dynamic_alloca: Peaks,
    pub recursion: Peaks,
    pub cycle: Peaks,
    pub known_pointer: Peaks,
    pub unknown_pointer: Peaks,
    /// A function that is defined elsewhere, or failed to compile.
    pub external: Peaks,
    pub alias_call: Peaks,
    /// A callable function that is on no cycle, but lacks the attribute `norecurse`.
    pub lacks_norecurse: Peaks,
    pub stack: Stacks,
    /// The stack without anything assumed.
    pub known_stack: Stacks,
    pub cycles: IndexVec<FuncId, Cycle>,
    pub scratch: scratch::Largest,
}

impl Totals {
    pub fn new(nodes: &Nodes, assumptions: Assumptions) -> Self {
        let calls = usage::call_graph(nodes);
        let graph = Graph::new(nodes, &calls);
        let cycles = stack::classify_cycles(nodes, &calls);
        let count = |figure: fn(&Node) -> u32| graph.peaks(|id| figure(&nodes[id]));
        let any = |fact: &dyn Fn(FuncId, &Node) -> bool| graph.peaks(|id| fact(id, &nodes[id]).into());
        Totals {
            sgprs: count(|node| node.own().sgprs),
            vgprs: count(|node| node.own().vgprs),
            agprs: count(|node| node.own().agprs),
            vcc: any(&|_, node| node.own().uses_vcc),
            flat_scratch: any(&|_, node| node.own().uses_flat_scratch),
            callee_sgpr_spills: count(|node| if node.is_entry { 0 } else { node.own().sgpr_spills }),
            callee_vgpr_spills: count(|node| if node.is_entry { 0 } else { node.own().vgpr_spills }),
            callee_forced_spills: count(
                |node| if node.is_entry { 0 } else { node.own().forced_vgpr_spills() },
            ),
            dynamic_alloca: any(&|_, node| node.own().has_dynamic_alloca),
            recursion: any(&|id, node| node.is_compiled() && cycles[id] == Cycle::Unbounded),
            cycle: any(&|id, node| node.is_compiled() && cycles[id] != Cycle::None),
            known_pointer: any(&|_, node| node.body == Body::KnownPointer),
            unknown_pointer: any(&|_, node| node.body == Body::UnknownPointer),
            external: any(&|_, node| matches!(node.body, Body::External | Body::Failed)),
            alias_call: any(&|_, node| node.calls_alias),
            lacks_norecurse: any(&|id, node| {
                node.is_compiled() && !node.is_entry && !node.is_norecurse && cycles[id] == Cycle::None
            }),
            stack: Stacks::new(nodes, &calls, &cycles, assumptions),
            known_stack: Stacks::new(nodes, &calls, &cycles, Assumptions::default()),
            cycles,
            scratch: scratch::Largest::new(nodes, &calls),
        }
    }

    /// Whether code that was not measured may run, so that register counts are lower bounds.
    pub fn reaches_unmeasured(&self, node: FuncId) -> bool {
        self.unknown_pointer.holds(node) || self.external.holds(node)
    }

    /// Whether no fixed size is known to hold the stack.
    pub fn needs_dynamic_stack(&self, node: FuncId) -> bool {
        self.reaches_unmeasured(node) || self.recursion.holds(node) || self.dynamic_alloca.holds(node)
    }
}
