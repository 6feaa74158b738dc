//! Packs kernels into common units where units of their own would repeat too much work.
//!
//! A kernel's *own* work is what an uncut compile does for it too. Its *repeated* work is setting a unit up, and the
//! functions and tables that it shares with other kernels and does not inline. Kernels that are small beside the
//! latter are sorted by hashes of themselves. That list is split where a hash's next bit changes, as in a trie, for
//! as long as the work that a split repeats is small beside the work that it parts. So an edit or a new kernel
//! changes its own pack, and seldom another.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::inlining::Forecast;
use super::{Facts, TooMuchCopying};
use crate::model::symbol_graph::{Reason, SymbolGraph, SymbolId};
use crate::plan::groups::{GroupId, Groups, flood, no_symbols};

/// Setting a unit up takes about as long as this much work does.
const UNIT_WORK: u64 = 50;
/// What the back end spends on any kernel.
const KERNEL_WORK: u64 = 25;
/// A unit's own work is to be about this many times what it repeats, or more.
const LEAST_RATIO: u64 = 4;
/// So much repeated work takes a few tenths of a second, and is not worth any hits.
const FREE_WORK: u64 = 4000;

pub struct Pack {
    /// One of each group.
    pub kernels: Vec<SymbolId>,
    pub cause: (SymbolId, Reason),
}

struct Candidate {
    kernel: SymbolId,
    own: u64,
    /// The first shared functions and tables on each way from the kernel.
    shared: Vec<SymbolId>,
    repeated: u64,
    heaviest: Option<SymbolId>,
    /// Kernels with the same heaviest callee stand together. Among those the name comes first, which edits leave alone.
    place: [u64; 3],
}

struct Packer<'a> {
    graph: &'a SymbolGraph,
    facts: &'a Facts,
    seen: FixedBitSet,
    works: FxHashMap<Vec<SymbolId>, u64>,
}

/// The symbols that more than one of the groups would hold.
fn held_by_several(graph: &SymbolGraph, groups: &Groups, launched: &[(GroupId, SymbolId)]) -> FixedBitSet {
    let mut holder: IndexVec<SymbolId, Option<GroupId>> = index_vec![None; graph.nodes.len()];
    let mut several = no_symbols(graph);
    for &(group, _) in launched {
        let mut pending = groups.all[group].members.clone();
        while let Some(id) = pending.pop() {
            match holder[id].replace(group) {
                None => pending.extend(graph.held_with(id)),
                Some(other) if other != group => _ = flood(&mut several, [id], |id| graph.held_with(id)),
                Some(_) => {}
            }
        }
    }
    several
}

impl Packer<'_> {
    /// All that `starts` lead to, without going on from a symbol that `is_end`.
    fn reach(&mut self, starts: &[SymbolId], is_end: impl Fn(SymbolId) -> bool) -> Vec<SymbolId> {
        let next = |id| (!is_end(id)).then(|| self.graph.held_with(id)).into_iter().flatten();
        let found = flood(&mut self.seen, starts.iter().copied(), next);
        found.iter().for_each(|id| self.seen.remove(id.index()));
        found
    }

    fn work_of(&self, symbols: &[SymbolId]) -> u64 {
        symbols.iter().map(|&id| self.facts.body(id).work).sum()
    }

    /// Of these symbols and all that they lead to.
    fn work_from(&mut self, starts: impl IntoIterator<Item = SymbolId>) -> u64 {
        let starts = starts.into_iter().sorted_unstable().dedup().collect_vec();
        self.works.get(&starts).copied().unwrap_or_else(|| {
            let found = self.reach(&starts, |_| false);
            let work = self.work_of(&found);
            *self.works.entry(starts).or_insert(work)
        })
    }

    fn shared_work(&mut self, candidates: &[Candidate]) -> u64 {
        self.work_from(candidates.iter().flat_map(|candidate| &candidate.shared).copied())
    }

    fn pack(&mut self, mut family: Vec<Candidate>, packs: &mut Vec<Pack>) {
        if family.iter().skip(1).map(|candidate| candidate.repeated).sum::<u64>() <= FREE_WORK {
            return;
        }
        family.sort_by_key(|candidate| candidate.place);
        let mut pending = vec![&family[..]];
        while let Some(all) = pending.pop() {
            let [first, _, ..] = all else { continue };
            let (left, right) = all.split_at(split_point(all));
            let shared = self.shared_work(all);
            let repeated = UNIT_WORK + self.shared_work(left) + self.shared_work(right) - shared;
            let own: u64 = all.iter().map(|candidate| candidate.own).sum();
            if 2 * LEAST_RATIO * repeated <= own + shared {
                pending.extend([left, right]);
            } else {
                packs.push(Pack {
                    kernels: all.iter().map(|candidate| candidate.kernel).collect(),
                    cause: first
                        .heaviest
                        .map_or((first.kernel, Reason::Small), |id| (id, Reason::SharedWork)),
                });
            }
        }
    }
}

/// Where the highest bit in which the sorted places differ changes.
fn split_point(sorted: &[Candidate]) -> usize {
    let (first, last) = (sorted[0].place, sorted[sorted.len() - 1].place);
    let Some(word) = (0..first.len()).find(|&word| first[word] != last[word]) else {
        return sorted.len() / 2;
    };
    let bit = (first[word] ^ last[word]).ilog2();
    sorted.partition_point(|candidate| candidate.place[word] >> bit & 1 == 0)
}

pub fn pack(
    graph: &SymbolGraph,
    groups: &Groups,
    facts: &Facts,
    forecast: &Forecast,
    mut copies_left: usize,
) -> Result<Vec<Pack>, TooMuchCopying> {
    let launched = graph.nodes.indices().filter(|&id| graph.nodes[id].is_launched());
    let launched = launched.map(|id| (groups.group_of[id], id)).unique_by(|pair| pair.0).collect_vec();
    let several = held_by_several(graph, groups, &launched);
    let is_shared = |id: SymbolId| {
        let is_table = !graph.nodes[id].has_code() && facts.body(id).work > 0;
        several.contains(id.index()) && (is_table || forecast.outlined.contains(id.index()))
    };
    let mut packer = Packer { graph, facts, seen: no_symbols(graph), works: FxHashMap::default() };
    let mut candidates = Vec::new();
    for (group, kernel) in launched {
        let found = packer.reach(&groups.all[group].members, is_shared);
        copies_left = copies_left.checked_sub(found.len()).ok_or(TooMuchCopying)?;
        let (shared, own): (Vec<_>, Vec<_>) = found.into_iter().partition(|&id| is_shared(id));
        let (own, callees) = (KERNEL_WORK + packer.work_of(&own), packer.work_from(shared.iter().copied()));
        let repeated = UNIT_WORK + callees;
        if own < LEAST_RATIO * repeated {
            let weighed = shared.iter().filter(|_| callees > UNIT_WORK).copied();
            let heaviest = weighed.max_by_key(|&id| (packer.work_from([id]), facts.body(id).name));
            let callee = heaviest.map_or(0, |id| facts.body(id).name);
            let place = [callee, facts.body(kernel).name, forecast.digests[kernel]];
            candidates.push(Candidate { kernel, own, shared, repeated, heaviest, place });
        }
    }
    // A few small kernels that share nothing stay apart, whatever else the module has.
    let (sharing, small) = candidates.into_iter().partition(|candidate| candidate.heaviest.is_some());
    let mut packs = Vec::new();
    [sharing, small].into_iter().for_each(|family| packer.pack(family, &mut packs));
    Ok(packs)
}
