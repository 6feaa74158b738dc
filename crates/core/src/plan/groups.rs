//! The groups of symbols whose originals must share a part.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, define_index_type, index_vec};
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::unionfind::UnionFind;

use crate::model::symbol_graph::{Copying, Kind, Node, Reason, SymbolGraph, SymbolId};

define_index_type! {
    pub struct GroupId = u32;
}

#[derive(Clone, Default)]
pub struct Group {
    /// By ascending id.
    pub members: Vec<SymbolId>,
    pub causes: Vec<(SymbolId, Reason)>,
}

pub struct Groups {
    pub all: IndexVec<GroupId, Group>,
    pub group_of: IndexVec<SymbolId, GroupId>,
}

/// Marks all that `starts` lead to and is not marked yet, and returns it.
pub fn flood<Next: IntoIterator<Item = SymbolId>>(
    marked: &mut FixedBitSet,
    starts: impl IntoIterator<Item = SymbolId>,
    next: impl Fn(SymbolId) -> Next,
) -> Vec<SymbolId> {
    let mut found: Vec<SymbolId> = starts.into_iter().filter(|start| !marked.put(start.index())).collect();
    let mut done = 0;
    while let Some(&symbol) = found.get(done) {
        found.extend(next(symbol).into_iter().filter(|other| !marked.put(other.index())));
        done += 1;
    }
    found
}

pub fn no_symbols(graph: &SymbolGraph) -> FixedBitSet {
    FixedBitSet::with_capacity(graph.nodes.len())
}

pub fn reversed<'a, Next: Iterator<Item = SymbolId>>(
    graph: &'a SymbolGraph,
    edges: impl Fn(&'a Node) -> Next,
) -> IndexVec<SymbolId, Vec<SymbolId>> {
    let mut sources = index_vec![Vec::new(); graph.nodes.len()];
    for (id, node) in graph.nodes.iter_enumerated() {
        edges(node).for_each(|target| sources[target].push(id));
    }
    sources
}

/// The symbols that satisfy `is_goal`, and those from which `edges` lead to one.
pub fn leading_to<'a, Next: Iterator<Item = SymbolId>>(
    graph: &'a SymbolGraph,
    edges: impl Fn(&'a Node) -> Next,
    is_goal: impl Fn(&Node) -> bool,
) -> FixedBitSet {
    let (sources, mut found) = (reversed(graph, edges), no_symbols(graph));
    let goals = graph.nodes.indices().filter(|&id| is_goal(&graph.nodes[id]));
    flood(&mut found, goals, |id| sources[id].iter().copied());
    found
}

/// What refers to a confined symbol can exist only beside it.
pub fn pin_users_of_confined(graph: &mut SymbolGraph) {
    let confines = |node: &Node| node.confined.filter(|_| !node.is_copied_data());
    let mut pending: Vec<(SymbolId, Reason)> =
        graph.nodes.iter_enumerated().filter_map(|(id, node)| Some((id, confines(node)?))).collect();
    if pending.is_empty() {
        return;
    }
    let is_declared = |callee: &&SymbolId| graph.nodes[**callee].kind == Kind::Declaration;
    let users = reversed(graph, |node| node.calls.iter().filter(is_declared).chain(&node.mentions).copied());
    while let Some((confined, reason)) = pending.pop() {
        for &user in &users[confined] {
            let was_copied = graph.nodes[user].is_copied_data();
            graph.pin(user, confined, reason);
            pending.extend(graph.nodes[user].confined.filter(|_| was_copied).map(|reason| (user, reason)));
        }
    }
}

impl Groups {
    pub fn new(graph: &SymbolGraph) -> Self {
        let mut sets = UnionFind::<usize>::new(graph.nodes.len());
        let mut causes = Vec::new();
        for constraint in &graph.constraints {
            sets.union(constraint.symbol.index(), constraint.cause.index());
            causes.push((constraint.cause, constraint.reason));
        }

        // A caller of something that cannot be copied cannot run anywhere else either.
        let is_unique = |node: &Node| node.is_definition() && node.copying != Copying::Allowed;
        let unique = leading_to(graph, |node| node.calls.iter().copied(), is_unique);
        for (caller, node) in graph.nodes.iter_enumerated() {
            for &callee in node.calls.iter().filter(|callee| unique.contains(callee.index())) {
                sets.union(caller.index(), callee.index());
                if graph.nodes[callee].copying == Copying::ForRegisters {
                    causes.push((callee, Reason::Interposable));
                }
            }
        }

        // Nor can a kernel whose pointer calls may reach what cannot even be copied for its registers.
        let is_immovable = |node: &Node| node.is_definition() && node.copying == Copying::Never;
        let immovable = leading_to(graph, Node::possible_callees, is_immovable);
        let launched = graph.nodes.indices().filter(|&id| graph.nodes[id].is_launched());
        for caller in flood(&mut no_symbols(graph), launched, |id| graph.nodes[id].possible_callees()) {
            for callee in graph.nodes[caller].possible_callees().filter(|id| immovable.contains(id.index())) {
                sets.union(caller.index(), callee.index());
            }
        }

        let mut groups = Groups { all: IndexVec::new(), group_of: IndexVec::new() };
        let mut numbers = vec![None; graph.nodes.len()];
        for id in graph.nodes.indices() {
            let number = &mut numbers[sets.find_mut(id.index())];
            let group = *number.get_or_insert_with(|| groups.all.push(Group::default()));
            groups.all[group].members.push(id);
            groups.group_of.push(group);
        }
        for cause in causes.into_iter().sorted_unstable().dedup() {
            groups.all[groups.group_of[cause.0]].causes.push(cause);
        }
        groups
    }

    /// Every group, each before those that it calls, as far as cycles allow.
    pub fn callers_first(&self, graph: &SymbolGraph) -> Vec<GroupId> {
        let mut calls = DiGraph::<(), ()>::with_capacity(self.all.len(), graph.nodes.len());
        self.all.iter().for_each(|_| _ = calls.add_node(()));
        for (caller, node) in graph.nodes.iter_enumerated() {
            let group = |id: SymbolId| self.group_of[id].raw();
            calls.extend_with_edges(node.calls.iter().map(|&callee| (group(caller), group(callee))));
        }
        kosaraju_scc(&calls).into_iter().rev().flatten().map(|group| GroupId::new(group.index())).collect()
    }
}
