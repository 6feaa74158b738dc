//! Gives each group that must exist once a home, and each unit what its contents need.

use std::cmp::Reverse;
use std::collections::VecDeque;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inlining::Forecast;
use super::packing::Pack;
use super::{Cut, Facts, Inlining, TooMuchCopying, Unit};
use crate::model::symbol_graph::{Holding, Kind, Reason, SymbolGraph, SymbolId};
use crate::plan::groups::{GroupId, Groups, flood, no_symbols};
use crate::plan::holdings::held_and_declared;

struct Placer<'a> {
    graph: &'a SymbolGraph,
    groups: &'a Groups,
    facts: &'a Facts,
    forecast: Forecast,
    /// The largest block in which each function may run.
    largest_blocks: IndexVec<SymbolId, u32>,
    /// By the first kernel of each pack.
    pack_causes: FxHashMap<SymbolId, (SymbolId, Reason)>,
    /// One for each group with a kernel, one for other code, and one for data.
    held: Vec<FxHashSet<SymbolId>>,
    homes: IndexVec<GroupId, Option<usize>>,
    first_holder: IndexVec<SymbolId, Option<usize>>,
    first_mentioner: IndexVec<SymbolId, Option<usize>>,
    /// Symbols whose addresses are needed.
    wanted: VecDeque<SymbolId>,
    copies_left: usize,
}

impl Placer<'_> {
    /// Puts a group's originals into a unit, with what they call and the constants that they read.
    fn settle(&mut self, group: GroupId, unit: usize) -> Result<(), TooMuchCopying> {
        let nodes = &self.graph.nodes;
        self.homes[group] = Some(unit);
        let mut pending = self.groups.all[group].members.clone();
        while let Some(id) = pending.pop() {
            if !nodes[id].is_definition() || !self.held[unit].insert(id) {
                continue;
            }
            self.copies_left = self.copies_left.checked_sub(1).ok_or(TooMuchCopying)?;
            self.first_holder[id].get_or_insert(unit);
            pending.extend(self.graph.held_with(id));
            for &mentioned in &nodes[id].mentions {
                let node = &nodes[mentioned];
                if node.is_definition() && !node.is_copied_data() && self.first_mentioner[mentioned].is_none()
                {
                    self.first_mentioner[mentioned] = Some(unit);
                    self.wanted.push_back(mentioned);
                }
            }
        }
        Ok(())
    }

    /// A symbol goes where a copy of it already is, and a local symbol beside a user, where it can stay local.
    fn natural_home(&self, group: GroupId) -> usize {
        let members = &self.groups.all[group].members;
        let has_code = members.iter().any(|&id| self.graph.nodes[id].has_code());
        let mut copied = members
            .iter()
            .filter(|&&id| self.graph.nodes[id].has_code() || self.graph.nodes[id].is_copied_data());
        let mut local = members.iter().filter(|id| self.facts.local.contains(id.index()));
        (copied.find_map(|&id| self.first_holder[id]))
            .or_else(|| local.find_map(|&id| self.first_mentioner[id]))
            .unwrap_or(self.held.len() - if has_code { 2 } else { 1 })
    }

    fn settle_wanted(&mut self) -> Result<(), TooMuchCopying> {
        while let Some(id) = self.wanted.pop_front() {
            let group = self.groups.group_of[id];
            if self.homes[group].is_none() {
                self.settle(group, self.natural_home(group))?;
            }
        }
        Ok(())
    }

    /// How many of the definitions that some unit holds call or mention each symbol.
    fn count_users(&self, users: impl Iterator<Item = SymbolId>) -> FxHashMap<SymbolId, usize> {
        let mut counts = FxHashMap::default();
        for node in users.map(|user| &self.graph.nodes[user]) {
            node.calls.iter().chain(&node.mentions).for_each(|&used| *counts.entry(used).or_default() += 1);
        }
        counts
    }

    fn describe(&self, unit: usize, all_users: &FxHashMap<SymbolId, usize>) -> Unit {
        let (nodes, is_at_home) =
            (&self.graph.nodes, |id: SymbolId| self.homes[self.groups.group_of[id]] == Some(unit));
        let (held, declared) = held_and_declared(self.graph, &self.held[unit], is_at_home);
        let sorted = held.iter().map(|held| held.0).collect_vec();
        let own_users = self.count_users(sorted.iter().copied());
        let is_used_elsewhere = |id: &SymbolId| {
            let is_retained_copy = !is_at_home(*id) && self.facts.retained.contains(id.index());
            is_retained_copy || own_users.get(id) < all_users.get(id)
        };
        // Other units call a large function through the wrappers that they must inline, too.
        let is_wrapper = |id: &SymbolId| self.facts.body(*id).inlining == Inlining::Always;
        let (mut wrappers, mut behind) = (
            sorted.iter().copied().filter(is_wrapper).filter(is_used_elsewhere).collect_vec(),
            FxHashSet::default(),
        );
        while let Some(wrapper) = wrappers.pop() {
            wrappers.extend(
                nodes[wrapper].calls.iter().filter(|&&callee| behind.insert(callee) && is_wrapper(&callee)),
            );
        }
        let is_called_elsewhere = |id: &SymbolId| {
            is_used_elsewhere(id) || behind.contains(id) && self.forecast.outlined.contains(id.index())
        };
        let may_stay = sorted
            .iter()
            .copied()
            .filter(|&id| nodes[id].kind == Kind::Function && !self.forecast.inlined.contains(id.index()));
        let kernels = sorted.iter().copied().filter(|&id| nodes[id].kind == Kind::Entry).collect_vec();
        let own_block = kernels.iter().map(|&id| self.largest_blocks[id]).max().unwrap_or(u32::MAX);
        let blocks = may_stay.clone().map(|id| (id, self.largest_blocks[id]));
        let bound =
            kernels.get(1).into_iter().flat_map(|&id| &self.groups.all[self.groups.group_of[id]].causes);
        let causes = kernels.iter().filter_map(|id| self.pack_causes.get(id)).chain(bound);
        let causes = causes.copied().filter(|cause| cause.1 != Reason::OnTheWay).collect();
        Unit {
            held,
            declared,
            used_elsewhere: may_stay.filter(is_called_elsewhere).collect(),
            larger_blocks: blocks.filter(|&(_, block)| block > own_block).collect(),
            kernels,
            causes,
            cost: sorted.iter().map(|&id| nodes[id].cost).sum(),
        }
    }
}

fn largest_blocks(graph: &SymbolGraph, facts: &Facts) -> IndexVec<SymbolId, u32> {
    let (mut blocks, mut seen) = (index_vec![0; graph.nodes.len()], no_symbols(graph));
    let starts =
        graph.nodes.indices().map(|id| (facts.body(id).largest_block, id)).filter(|start| start.0 > 0);
    for (block, start) in starts.sorted_by_key(|start| Reverse(start.0)) {
        let reached = flood(&mut seen, [start], |id| graph.nodes[id].calls.iter().copied());
        reached.into_iter().for_each(|id| blocks[id] = block);
    }
    blocks
}

pub fn place(
    graph: &SymbolGraph,
    groups: &Groups,
    facts: &Facts,
    forecast: Forecast,
    packs: &[Pack],
    most_copies: usize,
) -> Result<Cut, TooMuchCopying> {
    let nodes = &graph.nodes;
    let launched = nodes
        .indices()
        .filter(|&id| nodes[id].is_launched())
        .map(|id| groups.group_of[id])
        .unique()
        .collect_vec();
    let nowhere = || index_vec![None; nodes.len()];
    let mut placer = Placer {
        graph,
        groups,
        facts,
        forecast,
        largest_blocks: largest_blocks(graph, facts),
        pack_causes: packs.iter().map(|pack| (pack.kernels[0], pack.cause)).collect(),
        held: vec![FxHashSet::default(); launched.len() + 2],
        homes: index_vec![None; groups.all.len()],
        first_holder: nowhere(),
        first_mentioner: nowhere(),
        wanted: VecDeque::new(),
        copies_left: most_copies,
    };
    for (unit, &group) in launched.iter().enumerate() {
        placer.settle(group, unit)?;
    }
    let definitions = || nodes.indices().filter(|&id| nodes[id].is_definition());
    placer.wanted.extend(
        definitions().filter(|&id| facts.retained.contains(id.index()) || nodes[id].kind == Kind::Text),
    );
    placer.settle_wanted()?;
    for id in definitions().filter(|_| facts.keeps_unused) {
        placer.wanted.extend(placer.first_holder[id].is_none().then_some(id));
        placer.settle_wanted()?;
    }

    let all_users = placer.count_users(definitions().filter(|&id| placer.first_holder[id].is_some()));
    let data = placer.held.len() - 1;
    let wanted = (0..=data).filter(|&unit| unit == data || !placer.held[unit].is_empty());
    let units = wanted.map(|unit| placer.describe(unit, &all_users)).collect_vec();
    let mut shared = no_symbols(graph);
    for unit in &units {
        let views =
            unit.held.iter().filter(|held| held.1 == Holding::AvailableExternally).map(|held| &held.0);
        shared.extend(
            views.chain(&unit.declared).filter(|&&id| nodes[id].is_definition()).map(|id| id.index()),
        );
    }
    Ok(Cut { units, shared, digests: placer.forecast.digests })
}
