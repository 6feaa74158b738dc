//! Holds a plan to what any valid split must keep. Slow, and shares no logic with the planner.

use std::collections::{BTreeMap, BTreeSet};

use super::{Part, Plan};
use crate::model::symbol_graph::{Copying, Holding, Kind, Node, SymbolGraph, SymbolId};
use crate::plan::check_references::{Verdict, check_references, require};

fn reached(
    graph: &SymbolGraph,
    starts: impl Iterator<Item = SymbolId>,
    edges: impl Fn(&Node) -> Vec<SymbolId>,
) -> BTreeSet<SymbolId> {
    let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(starts));
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            pending.extend(edges(&graph.nodes[id]));
        }
    }
    seen.retain(|&id| graph.nodes[id].is_definition());
    seen
}

pub fn check(graph: &SymbolGraph, plan: &Plan, parts: usize) -> Verdict {
    if plan.parts.len() != parts {
        return Err(format!("{} parts in place of {parts}", plan.parts.len()));
    }
    let mut originals: BTreeMap<SymbolId, Vec<usize>> = BTreeMap::new();
    for (number, part) in plan.parts.iter().enumerate() {
        check_part(graph, plan, part).map_err(|complaint| format!("part {number}: {complaint}"))?;
        for (id, _) in part.held.iter().filter(|(_, holding)| *holding == Holding::Original) {
            originals.entry(*id).or_default().push(number);
        }
    }
    for (id, node) in graph.nodes.iter_enumerated() {
        let found = originals.get(&id).cloned().unwrap_or_default();
        require(found.len() == usize::from(node.is_definition()), id, "is not defined exactly once")?;
        require(found.first().copied() == plan.homes[id], id, "is not in its home")?;
    }
    for constraint in &graph.constraints {
        if let (Some(one), Some(other)) = (plan.homes[constraint.symbol], plan.homes[constraint.cause]) {
            require(one == other, constraint.symbol, "is parted from a symbol that it is bound to")?;
        }
    }
    Ok(())
}

fn check_part(graph: &SymbolGraph, plan: &Plan, part: &Part) -> Verdict {
    let held: BTreeMap<SymbolId, Holding> = part.held.iter().copied().collect();
    let originals = || held.iter().filter(|(_, holding)| **holding == Holding::Original).map(|(id, _)| *id);
    if held.len() != part.held.len() || part.cost != held.keys().map(|&id| graph.nodes[id].cost).sum::<u64>()
    {
        return Err("its cost is not that of its distinct definitions".to_owned());
    }

    for id in reached(graph, originals(), |node| node.calls.clone()) {
        let may_run =
            held.get(&id) == Some(&Holding::Original) || graph.nodes[id].copying == Copying::Allowed;
        require(may_run, id, "is called, but only its original may run")?;
    }
    let kernels = originals().filter(|&id| matches!(graph.nodes[id].kind, Kind::Entry | Kind::Startup));
    for id in reached(graph, kernels, |node| [&node.calls[..], &node.may_call].concat()) {
        require(held.contains_key(&id), id, "may run in a kernel whose part cannot count its registers")?;
    }

    for (&id, &holding) in &held {
        let node = &graph.nodes[id];
        match holding {
            Holding::Original => {}
            Holding::Copy => require(node.copying != Copying::Never, id, "is copied, but must not be")?,
            Holding::AvailableExternally => {
                require(node.kind == Kind::Foldable, id, "is shown, but its contents may change")?;
                require(plan.shared.contains(id.index()) && node.confined.is_none(), id, "is out of sight")?;
            }
        }
    }
    check_references(graph, &held, &part.declared, &plan.shared)
}
