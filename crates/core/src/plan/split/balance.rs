//! The default grouping: which groups need a place of their own, and the clusters that they form.

mod search;

use itertools::Itertools;

use super::overlap::Overlap;
use super::{Assignment, Cluster};
use crate::model::symbol_graph::{SymbolGraph, SymbolId};
use crate::plan::groups::{Group, Groups, flood, no_symbols};

/// The groups to place. Any other holds one function at most, which one of these brings along.
fn items<'a>(graph: &SymbolGraph, groups: &'a Groups) -> Vec<&'a Group> {
    let node = |id: &SymbolId| &graph.nodes[*id];
    let mut covered = no_symbols(graph);
    let launched = graph.nodes.indices().filter(|id| node(id).is_launched());
    flood(&mut covered, launched, |id| node(&id).possible_callees());
    let is_item = |group: &&Group| {
        let functions = group.members.iter().filter(|id| node(id).has_code()).collect_vec();
        let is_item = functions.len() > 1
            || functions.iter().any(|id| !covered.contains(id.index()))
            || group.members.iter().any(|id| node(id).is_launched());
        flood(&mut covered, functions.into_iter().copied(), |id| node(&id).calls.iter().copied());
        is_item
    };
    let ordered = groups.callers_first(graph).into_iter().map(|group| &groups.all[group]);
    ordered.filter(is_item).sorted_by_key(|group| group.members[0]).collect()
}

/// Puts each item into the part that `place` names, given the items, their overlap and their weights.
pub fn assign_with(
    graph: &SymbolGraph,
    groups: &Groups,
    parts: usize,
    place: impl FnOnce(&[&Group], &Overlap, &[u64]) -> Vec<usize>,
) -> Assignment {
    let items = items(graph, groups);
    let overlap = Overlap::new(graph, &items.iter().map(|group| &group.members[..]).collect_vec());
    let weights = search::weights(&overlap);
    let places = place(&items, &overlap, &weights);

    let mut assignment = Assignment { parts: vec![Vec::new(); parts], clusters: Vec::new() };
    for ((group, place), cost) in items.into_iter().zip(places).zip(weights) {
        assignment.parts[place].extend(group.members.iter().filter(|&&id| graph.nodes[id].is_definition()));
        let roots = group.members.iter().copied().filter(|&id| graph.nodes[id].has_code()).collect();
        assignment.clusters.push(Cluster { roots, cost, causes: group.causes.clone() });
    }
    assignment
}

pub fn assign(graph: &SymbolGraph, groups: &Groups, parts: usize) -> Assignment {
    assign_with(graph, groups, parts, |_, overlap, weights| {
        let places = search::place(overlap, weights, parts);
        // Parts are numbered by their first items, which leaves the empty ones last.
        let mut numbers = vec![0; parts];
        places.iter().unique().enumerate().for_each(|(number, &place)| numbers[place] = number);
        places.into_iter().map(|place| numbers[place]).collect()
    })
}
