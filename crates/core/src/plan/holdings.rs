//! How a part or a unit holds its definitions, and what it must declare besides.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::model::symbol_graph::{Holding, Kind, SymbolGraph, SymbolId};

/// Both by ascending id.
pub fn held_and_declared(
    graph: &SymbolGraph,
    held: &FxHashSet<SymbolId>,
    is_at_home: impl Fn(SymbolId) -> bool,
) -> (Vec<(SymbolId, Holding)>, Vec<SymbolId>) {
    let nodes = &graph.nodes;
    let holding = |id: SymbolId| match nodes[id].kind {
        _ if is_at_home(id) => Holding::Original,
        Kind::Foldable => Holding::AvailableExternally,
        _ => Holding::Copy,
    };
    let has_address =
        |id: SymbolId| held.contains(&id) && (holding(id) != Holding::Copy || nodes[id].is_copied_data());
    let declared = held.iter().flat_map(|&id| {
        let calls = nodes[id].calls.iter().filter(|callee| !held.contains(callee));
        calls.chain(nodes[id].mentions.iter().filter(|&&mentioned| !has_address(mentioned)))
    });
    let holdings = held.iter().sorted_unstable().map(|&id| (id, holding(id)));
    (holdings.collect(), declared.copied().sorted_unstable().dedup().collect())
}
