//! What the checkers of a split and of a cut both ask: that every reference leads somewhere.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use crate::model::symbol_graph::{Holding, Kind, SymbolGraph, SymbolId};

pub type Verdict = Result<(), String>;

pub fn require(holds: bool, symbol: SymbolId, complaint: &str) -> Verdict {
    if holds { Ok(()) } else { Err(format!("symbol {} {complaint}", symbol.index())) }
}

/// Exactly what is used and not held is declared, and its home offers it.
pub fn check_references(
    graph: &SymbolGraph,
    held: &BTreeMap<SymbolId, Holding>,
    declared: &[SymbolId],
    shared: &FixedBitSet,
) -> Verdict {
    let mut foreign = BTreeSet::new();
    for node in held.keys().map(|&id| &graph.nodes[id]) {
        for &callee in &node.calls {
            require(held.contains_key(&callee) == graph.nodes[callee].is_definition(), callee, "is missing")?;
            foreign.extend(Some(callee).filter(|callee| !held.contains_key(callee)));
        }
        for &mentioned in &node.mentions {
            let target = &graph.nodes[mentioned];
            match (target.kind, held.get(&mentioned)) {
                (_, Some(Holding::Original | Holding::AvailableExternally))
                | (Kind::Variable, Some(Holding::Copy)) => {}
                (Kind::Foldable, _) => require(false, mentioned, "can no longer be folded")?,
                _ => {
                    require(!target.is_copied_data(), mentioned, "lacks its instance")?;
                    foreign.insert(mentioned);
                }
            }
        }
    }
    if !foreign.iter().eq(declared) {
        return Err(format!("it declares {declared:?}, but uses {foreign:?}"));
    }
    for id in foreign.into_iter().filter(|&id| graph.nodes[id].is_definition()) {
        require(shared.contains(id.index()), id, "is used, but its home does not offer it")?;
        require(graph.nodes[id].confined.is_none(), id, "is used outside its home")?;
    }
    Ok(())
}
