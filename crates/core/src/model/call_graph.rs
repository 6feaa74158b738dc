//! The call graph that all passes share: the one policy for indirect calls, components, and paths.
//!
//! Besides the functions it has a node for each list of targets and one for "any escaped function",
//! so that many calls through one pointer cost callers plus targets, not their product.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, define_index_type, index_vec};
use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Calls, FuncId, Role};

define_index_type! {
    /// A strongly connected component. Callees have lower numbers than their callers.
    pub struct ComponentId = u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Only calls that can happen. Signatures play no part: real code calls across them.
    Exact,
    /// Those, and the ones that stock LLVM 22's lowering assumes.
    Stock,
}

#[derive(Clone, Debug, Default)]
pub struct Component {
    /// In module order. Empty if the component only stands for the targets of a pointer call.
    pub members: Vec<FuncId>,
    /// Other components, each once.
    pub callees: Vec<ComponentId>,
    pub is_cycle: bool,
}

pub struct CallGraph {
    graph: DiGraph<(), ()>,
    function_count: usize,
    components: IndexVec<ComponentId, Component>,
    component_of: Vec<ComponentId>,
}

fn node(function: FuncId) -> NodeIndex {
    NodeIndex::new(function.index())
}

impl CallGraph {
    pub fn new(calls: &Calls, precision: Precision) -> Self {
        let function_count = calls.functions.len();
        let anything = NodeIndex::new(function_count + calls.targets.len());
        let mut graph = DiGraph::with_capacity(anything.index() + 1, function_count);
        for _ in 0..=anything.index() {
            graph.add_node(());
        }
        let like_stock = precision == Precision::Stock;
        for (id, function) in calls.functions.iter_enumerated() {
            let lists = function.narrowed.iter().map(|list| NodeIndex::new(function_count + list.index()));
            let unknown = function.calls_unknown || like_stock && function.looks_unknown_to_stock();
            let callees = function.named_callees().map(node).chain(lists).chain(unknown.then_some(anything));
            graph.extend_with_edges(callees.map(|callee| (node(id), callee)));
            let escapes = function.escapes || like_stock && function.is_address_taken;
            // No call enters a kernel; stock makes no such exception for shaders.
            if escapes && (function.role == Role::Callable || like_stock && function.role == Role::Shader) {
                graph.add_edge(anything, node(id), ());
            }
        }
        for (list, targets) in calls.targets.iter_enumerated() {
            let list = NodeIndex::new(function_count + list.index());
            graph.extend_with_edges(targets.iter().map(|&target| (list, node(target))));
        }
        let mut this =
            CallGraph { graph, function_count, components: IndexVec::new(), component_of: Vec::new() };
        this.find_components();
        this
    }

    fn find_components(&mut self) {
        // Kosaraju's algorithm loops where petgraph's Tarjan recurses, and also lists callees first.
        let groups = kosaraju_scc(&self.graph);
        self.component_of = vec![ComponentId::new(0); self.graph.node_count()];
        self.components = index_vec![Component::default(); groups.len()];
        for (id, group) in groups.iter().enumerate() {
            let id = ComponentId::new(id);
            group.iter().for_each(|member| self.component_of[member.index()] = id);
            let mut members: Vec<FuncId> =
                group.iter().filter_map(|&member| self.function_at(member)).collect();
            members.sort_unstable();
            let neighbors = group.iter().flat_map(|&member| self.graph.neighbors(member));
            let mut callees: Vec<ComponentId> =
                neighbors.map(|callee| self.component_of[callee.index()]).collect();
            callees.sort_unstable();
            callees.dedup();
            let is_cycle = callees.pop_if(|callee| *callee == id).is_some();
            self.components[id] = Component { members, callees, is_cycle };
        }
    }

    fn function_at(&self, node: NodeIndex) -> Option<FuncId> {
        (node.index() < self.function_count).then(|| FuncId::new(node.index()))
    }

    /// In post-order: each component comes after all that it calls.
    pub fn components(&self) -> &IndexVec<ComponentId, Component> {
        &self.components
    }

    pub fn component_of(&self, function: FuncId) -> ComponentId {
        self.component_of[function.index()]
    }

    /// The given functions and all that they may call, by `FuncId`.
    pub fn below(&self, roots: impl IntoIterator<Item = FuncId>) -> FixedBitSet {
        self.closure(roots, Direction::Outgoing)
    }

    /// The given functions and all that may call them, by `FuncId`.
    pub fn above(&self, leaves: impl IntoIterator<Item = FuncId>) -> FixedBitSet {
        self.closure(leaves, Direction::Incoming)
    }

    fn closure(&self, starts: impl IntoIterator<Item = FuncId>, direction: Direction) -> FixedBitSet {
        let mut seen = FixedBitSet::with_capacity(self.graph.node_count());
        let mut pending: Vec<NodeIndex> = starts.into_iter().map(node).collect();
        while let Some(next) = pending.pop() {
            if !seen.put(next.index()) {
                pending.extend(self.graph.neighbors_directed(next, direction));
            }
        }
        seen.remove_range(self.function_count..);
        seen
    }

    /// Shortest call paths from `root`, in time that follows what it reaches.
    pub fn paths_from(&self, root: FuncId) -> Paths {
        let mut paths = Paths { order: vec![root], caller: FxHashMap::default() };
        let mut seen = FxHashSet::from_iter([node(root)]);
        let mut pending = VecDeque::from([(node(root), root)]);
        while let Some((next, caller)) = pending.pop_front() {
            let mut callees: Vec<NodeIndex> = self.graph.neighbors(next).collect();
            callees.sort_unstable();
            for callee in callees.into_iter().filter(|&callee| seen.insert(callee)) {
                match self.function_at(callee) {
                    Some(function) => {
                        paths.order.push(function);
                        paths.caller.insert(function, caller);
                        pending.push_back((callee, function));
                    }
                    // A list of targets is no step on the path.
                    None => pending.push_front((callee, caller)),
                }
            }
        }
        paths
    }
}

pub struct Paths {
    order: Vec<FuncId>,
    caller: FxHashMap<FuncId, FuncId>,
}

impl Paths {
    /// The root and all that it reaches, nearest first.
    pub fn functions(&self) -> &[FuncId] {
        &self.order
    }

    /// From the root to `function`, both included.
    pub fn to(&self, function: FuncId) -> Vec<FuncId> {
        let mut path: Vec<FuncId> =
            std::iter::successors(Some(function), |f| self.caller.get(f).copied()).collect();
        path.reverse();
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::calls::{FunctionCalls, TargetsId};

    fn calling(edges: &[&[usize]]) -> Calls {
        let function = |callees: &&[usize]| FunctionCalls {
            direct: callees.iter().map(|&callee| FuncId::new(callee)).collect(),
            ..FunctionCalls::default()
        };
        Calls { functions: edges.iter().map(function).collect(), targets: IndexVec::new() }
    }

    fn below(calls: &Calls, precision: Precision, root: usize) -> Vec<usize> {
        CallGraph::new(calls, precision).below([FuncId::new(root)]).ones().collect()
    }

    #[test]
    fn callees_come_first_and_cycles_are_marked() {
        let graph = CallGraph::new(&calling(&[&[1], &[2, 3], &[1], &[3], &[]]), Precision::Exact);
        let of = |function| graph.component_of(FuncId::new(function));
        assert!(of(3) < of(1) && of(1) == of(2) && of(2) < of(0));
        let cycles: Vec<bool> = (0..5).map(|function| graph.components()[of(function)].is_cycle).collect();
        assert_eq!(cycles, [false, true, true, true, false]);
    }

    #[test]
    fn a_narrowed_call_reaches_only_its_targets() {
        let mut calls = calling(&[&[], &[], &[]]);
        calls.targets.push(vec![FuncId::new(1)]);
        calls.functions[0].narrowed.push(TargetsId::new(0));
        calls.functions[2].escapes = true;
        assert_eq!(below(&calls, Precision::Exact, 0), [0, 1]);
        assert_eq!(below(&calls, Precision::Stock, 0), [0, 1, 2]);
        assert_eq!(
            CallGraph::new(&calls, Precision::Exact).paths_from(FuncId::new(0)).to(FuncId::new(1)),
            [0, 1]
        );
    }

    #[test]
    fn a_deep_chain_needs_no_stack() {
        let next: Vec<[usize; 1]> = (1..=200_000).map(|callee| [callee % 200_000]).collect();
        let edges: Vec<&[usize]> = next.iter().map(|callees| &callees[..]).collect();
        assert_eq!(below(&calling(&edges), Precision::Exact, 7).len(), 200_000);
    }
}
