//! From the functions that are assigned to each part, to all that it defines, copies and declares.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Assignment, Part, Plan};
use crate::model::symbol_graph::{Holding, Kind, SymbolGraph, SymbolId};
use crate::plan::groups::{GroupId, Groups, flood, no_symbols};
use crate::plan::holdings::held_and_declared;

#[derive(Clone, Default)]
struct Contents {
    held: FxHashSet<SymbolId>,
    cost: u64,
}

struct Filler<'a> {
    graph: &'a SymbolGraph,
    groups: &'a Groups,
    parts: Vec<Contents>,
    homes: IndexVec<GroupId, Option<usize>>,
    /// The first part that came to hold or mention each symbol.
    first_user: IndexVec<SymbolId, Option<usize>>,
}

impl Filler<'_> {
    /// Adds definitions to a part, with those that they call and the constants that they read.
    fn hold(&mut self, part: usize, symbols: impl IntoIterator<Item = SymbolId>) {
        let nodes = &self.graph.nodes;
        let mut pending = symbols.into_iter().collect_vec();
        while let Some(id) = pending.pop() {
            if !nodes[id].is_definition() || !self.parts[part].held.insert(id) {
                continue;
            }
            self.parts[part].cost += nodes[id].cost;
            self.first_user[id].get_or_insert(part);
            pending.extend(&nodes[id].calls);
            for &mentioned in &nodes[id].mentions {
                if nodes[mentioned].is_copied_data() || nodes[mentioned].kind == Kind::Foldable {
                    pending.push(mentioned);
                } else if !nodes[mentioned].has_code() {
                    self.first_user[mentioned].get_or_insert(part);
                }
            }
        }
    }

    /// Puts a group's originals into a part, with all that a kernel among them may reach.
    fn settle(&mut self, chosen: &[GroupId], part: usize) {
        let nodes = &self.graph.nodes;
        let members = chosen.iter().flat_map(|&group| &self.groups.all[group].members).copied().collect_vec();
        chosen.iter().for_each(|&group| self.homes[group] = Some(part));
        let launched = members.iter().copied().filter(|&id| nodes[id].is_launched()).collect_vec();
        if !launched.is_empty() {
            self.hold(part, flood(&mut no_symbols(self.graph), launched, |id| nodes[id].possible_callees()));
        }
        self.hold(part, members);
    }

    /// Where a group without a home costs least, if anything speaks for a part.
    fn natural_home(&self, group: GroupId) -> Option<usize> {
        let members = &self.groups.all[group].members;
        let (code, data): (Vec<SymbolId>, Vec<SymbolId>) =
            members.iter().partition(|&&id| self.graph.nodes[id].has_code());
        let constructors = data.iter().flat_map(|&id| &self.graph.nodes[id].may_call);
        let pointees = data.iter().flat_map(|&id| &self.graph.nodes[id].mentions);
        let mut clues = code.iter().chain(constructors).chain(&data).chain(pointees);
        let lightest = || self.parts.iter().position_min_by_key(|part| part.cost);
        clues.find_map(|&id| self.first_user[id]).or_else(|| (!code.is_empty()).then(lightest)?)
    }

    fn describe(&self, part: usize) -> Part {
        let Contents { held, cost } = &self.parts[part];
        let (held, declared) =
            held_and_declared(self.graph, held, |id| self.homes[self.groups.group_of[id]] == Some(part));
        Part { held, declared, cost: *cost }
    }
}

pub fn complete(graph: &SymbolGraph, groups: &Groups, assignment: Assignment) -> Plan {
    let mut filler = Filler {
        graph,
        groups,
        parts: vec![Contents::default(); assignment.parts.len()],
        homes: index_vec![None; groups.all.len()],
        first_user: index_vec![None; graph.nodes.len()],
    };
    for (part, assigned) in assignment.parts.iter().enumerate() {
        let homeless =
            assigned.iter().map(|&id| groups.group_of[id]).filter(|&group| filler.homes[group].is_none());
        filler.settle(&homeless.unique().collect_vec(), part);
        filler.hold(part, assigned.iter().copied());
    }
    let primary = assignment.parts.iter().position(|assigned| !assigned.is_empty()).unwrap_or(0);
    // Data goes last, to be beside code that uses it.
    let has_code = |group: &GroupId| groups.all[*group].members.iter().any(|&id| graph.nodes[id].has_code());
    for group in groups.callers_first(graph).into_iter().sorted_by_key(|group| !has_code(group)) {
        if filler.homes[group].is_none() {
            filler.settle(&[group], filler.natural_home(group).unwrap_or(primary));
        }
    }

    let parts = (0..assignment.parts.len()).map(|part| filler.describe(part)).collect_vec();
    let mut shared = no_symbols(graph);
    for part in &parts {
        let views =
            part.held.iter().filter(|held| held.1 == Holding::AvailableExternally).map(|held| &held.0);
        let borrowed = views.chain(&part.declared).filter(|&&id| graph.nodes[id].is_definition());
        shared.extend(borrowed.map(|id| id.index()));
    }
    let home = |id: SymbolId| filler.homes[groups.group_of[id]].filter(|_| graph.nodes[id].is_definition());
    Plan {
        parts,
        homes: graph.nodes.indices().map(home).collect(),
        shared,
        primary,
        clusters: assignment.clusters,
    }
}
