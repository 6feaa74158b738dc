//! Holds a cut to what any valid one must keep. Slow, and shares no logic with the planner.

use std::collections::{BTreeMap, BTreeSet};

use super::{Cut, Facts, Unit};
use crate::model::symbol_graph::{Copying, Holding, Kind, SymbolGraph, SymbolId};
use crate::plan::check_references::{Verdict, check_references, require};

pub fn check(graph: &SymbolGraph, facts: &Facts, cut: &Cut) -> Verdict {
    let (mut homes, mut present) = (BTreeMap::new(), BTreeSet::new());
    for (number, unit) in cut.units.iter().enumerate() {
        for &(id, holding) in &unit.held {
            present.insert(id);
            require(
                holding != Holding::Original || homes.insert(id, number).is_none(),
                id,
                "has two originals",
            )?;
        }
    }
    for (id, node) in graph.nodes.iter_enumerated().filter(|(_, node)| node.is_definition()) {
        let needs_original = facts.retained.contains(id.index())
            || cut.shared.contains(id.index())
            || matches!(node.kind, Kind::Entry | Kind::Startup | Kind::Text);
        require(!needs_original || homes.contains_key(&id), id, "has no original")?;
        require(!facts.keeps_unused || present.contains(&id), id, "is lost")?;
    }
    for constraint in &graph.constraints {
        let are_defined =
            [constraint.symbol, constraint.cause].iter().all(|&id| graph.nodes[id].is_definition());
        require(
            !are_defined || homes.get(&constraint.symbol) == homes.get(&constraint.cause),
            constraint.symbol,
            "has left its constraint",
        )?;
    }
    let numbered = |(number, unit)| {
        check_unit(graph, cut, unit).map_err(|complaint| format!("unit {number}: {complaint}"))
    };
    cut.units.iter().enumerate().try_for_each(numbered)
}

fn check_unit(graph: &SymbolGraph, cut: &Cut, unit: &Unit) -> Verdict {
    let held: BTreeMap<SymbolId, Holding> = unit.held.iter().copied().collect();
    let is_original = |id: SymbolId| held.get(&id) == Some(&Holding::Original);
    for (&id, &holding) in &held {
        let node = &graph.nodes[id];
        match holding {
            Holding::Original => {}
            Holding::Copy => require(node.copying == Copying::Allowed, id, "is copied, but must not be")?,
            Holding::AvailableExternally => {
                require(node.kind == Kind::Foldable && cut.shared.contains(id.index()), id, "is no view")?
            }
        }
    }
    check_references(graph, &held, &unit.declared, &cut.shared)?;

    let mut pending: Vec<SymbolId> =
        held.keys().copied().filter(|&id| graph.nodes[id].is_launched()).collect();
    let mut seen = BTreeSet::new();
    while let Some(id) = pending.pop() {
        let node = &graph.nodes[id];
        if seen.insert(id) {
            require(!node.is_definition() || held.contains_key(&id), id, "may run, but is not counted")?;
            for &target in node.may_call.iter().filter(|_| !node.has_code()) {
                require(
                    !graph.nodes[target].is_definition() || is_original(target),
                    target,
                    "runs in another unit",
                )?;
            }
            pending.extend(node.calls.iter().chain(&node.may_call));
        }
    }
    Ok(())
}
