//! The items to assign and the code that they share, as a small acyclic graph.

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::unionfind::UnionFind;

use crate::model::symbol_graph::{Node, SymbolGraph, SymbolId};
use crate::plan::groups::leading_to;

/// A part that holds a lump of code also holds the lumps below it. The first lumps are the items.
#[derive(Debug)]
pub struct Overlap {
    pub items: usize,
    pub costs: Vec<u64>,
    /// Each has a higher number than its parent.
    pub children: Vec<Vec<u32>>,
}

/// Has a vertex for each symbol's body, then one for each symbol as a kernel needs it (with the
/// targets of its pointer calls), then one for each item.
fn needs(graph: &SymbolGraph, items: &[&[SymbolId]]) -> DiGraph<u64, ()> {
    let count = graph.nodes.len() as u32;
    let mut needs = DiGraph::new();
    let costs = graph.nodes.iter().map(|node| node.cost);
    costs.pad_using(2 * graph.nodes.len() + items.len(), |_| 0).for_each(|cost| _ = needs.add_node(cost));
    let indirect = leading_to(graph, |node| node.calls.iter().copied(), |node| !node.may_call.is_empty());
    let with_targets = |id: SymbolId| id.raw() + if indirect.contains(id.index()) { count } else { 0 };
    for (id, node) in graph.nodes.iter_enumerated() {
        needs.extend_with_edges(node.calls.iter().map(|callee| (id.raw(), callee.raw())));
        if indirect.contains(id.index()) {
            let below = Node::possible_callees(node).map(with_targets).chain([id.raw()]);
            needs.extend_with_edges(below.map(|vertex| (with_targets(id), vertex)));
        }
    }
    for (item, members) in (2 * count..).zip(items) {
        let vertex = |&id: &SymbolId| if graph.nodes[id].is_launched() { with_targets(id) } else { id.raw() };
        needs.extend_with_edges(members.iter().map(|member| (item, vertex(member))));
    }
    needs
}

impl Overlap {
    /// Each cycle becomes one lump, and what only one lump needs becomes a piece of that lump.
    pub fn new(graph: &SymbolGraph, items: &[&[SymbolId]]) -> Self {
        let needs = needs(graph, items);
        let first_item = needs.node_count() - items.len();
        let mut this = Overlap {
            items: items.len(),
            costs: vec![0; items.len()],
            children: vec![Vec::new(); items.len()],
        };
        let mut parents: Vec<Vec<u32>> = vec![Vec::new(); needs.node_count()];
        for cycle in kosaraju_scc(&needs).into_iter().rev() {
            let above = cycle.iter().flat_map(|vertex| std::mem::take(&mut parents[vertex.index()]));
            let above: Vec<u32> = above.sorted_unstable().dedup().collect();
            let cost: u64 = cycle.iter().map(|&vertex| needs[vertex]).sum();
            let is_empty = cost == 0 && needs.neighbors(cycle[0]).next().is_none();
            let lump = match (cycle[0].index().checked_sub(first_item), &above[..]) {
                (Some(item), _) => item as u32,
                (None, &[only]) => only,
                (None, _) if above.is_empty() || is_empty => continue,
                (None, _) => {
                    let lump = this.costs.len() as u32;
                    this.costs.push(0);
                    this.children.push(Vec::new());
                    above.iter().for_each(|&parent| this.children[parent as usize].push(lump));
                    lump
                }
            };
            this.costs[lump as usize] += cost;
            for below in cycle.iter().flat_map(|&vertex| needs.neighbors(vertex)) {
                parents[below.index()].push(lump);
            }
        }
        this
    }

    pub fn size(&self) -> u64 {
        self.children.iter().map(|children| 1 + children.len() as u64).sum()
    }

    /// For each lump, an upper bound on its cost with all below it; exact where that is a tree.
    pub fn bounds(&self) -> Vec<u64> {
        let whole: u64 = self.costs.iter().sum();
        let mut bounds = self.costs.clone();
        for (lump, children) in self.children.iter().enumerate().rev() {
            let below: u64 = children.iter().map(|&child| bounds[child as usize]).sum();
            bounds[lump] = whole.min(bounds[lump] + below);
        }
        bounds
    }

    /// The items, in an order that puts those with much in common side by side.
    ///
    /// Lumps draw their users together in turn. A costly lump with few users goes first; a runtime
    /// that everything calls goes last, when it can no longer tear a library apart.
    pub fn neighborly_order(&self) -> Vec<usize> {
        let mut parents = vec![Vec::new(); self.costs.len()];
        let mut users: Vec<u64> = (0..self.costs.len()).map(|lump| u64::from(lump < self.items)).collect();
        for (lump, children) in self.children.iter().enumerate() {
            for &child in children {
                parents[child as usize].push(lump);
                users[child as usize] = (users[child as usize] + users[lump]).min(self.items as u64);
            }
        }
        let bounds = self.bounds();
        let pull = |lump: usize| (bounds[lump] << 16) / users[lump].pow(2).max(1);

        let mut sets = UnionFind::<usize>::new(self.costs.len());
        let mut rows: Vec<Vec<usize>> = (0..self.costs.len())
            .map(|lump| if lump < self.items { vec![lump] } else { Vec::new() })
            .collect();
        for lump in (self.items..self.costs.len()).sorted_by_key(|&lump| std::cmp::Reverse(pull(lump))) {
            for &parent in &parents[lump] {
                let (one, other) = (sets.find_mut(lump), sets.find_mut(parent));
                if sets.union(one, other) {
                    let mut pair = [one, other].map(|set| std::mem::take(&mut rows[set]));
                    pair.sort_by_key(Vec::len);
                    let [shorter, mut longer] = pair;
                    longer.extend(shorter);
                    rows[sets.find_mut(one)] = longer;
                }
            }
        }
        rows.concat()
    }
}
