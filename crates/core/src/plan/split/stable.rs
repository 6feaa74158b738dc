//! The grouping for incremental builds: where code goes depends on its name, and on nobody's size.

use super::{Assignment, balance};
use crate::model::symbol_graph::{Kind, SymbolGraph, SymbolId};
use crate::plan::groups::{Group, Groups};

/// Kernels that share this many instructions through one function stay together.
pub const LARGE_CALLEE: u64 = 10_000;

pub fn assign(graph: &SymbolGraph, groups: &Groups, hashes: &[u64], parts: usize) -> Assignment {
    // A kernel names its group, since helpers come and go with inlining.
    let rank = |id: &SymbolId| (graph.nodes[*id].kind != Kind::Entry, hashes[id.index()]);
    let place = |group: &&Group| {
        let functions = group.members.iter().filter(|&&id| graph.nodes[id].has_code());
        functions.map(rank).min().map_or(0, |(_, hash)| (hash % parts as u64) as usize)
    };
    balance::assign_with(graph, groups, parts, |items, _, _| items.iter().map(place).collect())
}
