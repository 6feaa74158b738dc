//! The deepest stack below each function.
//!
//! A cycle counts every member's frame once, wherever it is entered. That is all that a bounded
//! cycle can hold, and one trip through an unbounded one.

use std::cmp::Reverse;
use std::{iter, slice};

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::{LONGEST_PATH, Path};
use crate::model::call_graph::{CallGraph, ComponentId};
use crate::model::calls::FuncId;
use crate::model::usage::{Assumptions, CallSite, Nodes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cycle {
    None,
    /// No frame is on the stack twice: every member is `norecurse`, or every call is a tail call.
    Bounded,
    Unbounded,
}

pub fn classify_cycles(nodes: &Nodes, calls: &CallGraph) -> IndexVec<FuncId, Cycle> {
    let mut cycles = index_vec![Cycle::None; nodes.len()];
    for (id, component) in calls.components().iter_enumerated().filter(|(_, component)| component.is_cycle) {
        let members = || component.members.iter().map(|&member| &nodes[member]);
        let may_recurse = members().any(|node| node.is_compiled() && !node.is_norecurse);
        let keeps_frames = members()
            .filter(|node| !node.is_pointer())
            .flat_map(|node| &node.calls)
            .any(|call| !call.is_tail && calls.component_of(call.callee) == id);
        let cycle = if may_recurse && keeps_frames { Cycle::Unbounded } else { Cycle::Bounded };
        component.members.iter().for_each(|&member| cycles[member] = cycle);
    }
    cycles
}

/// What the members of a component share.
#[derive(Default)]
struct Depth {
    bytes: u64,
    /// The number of members.
    size: usize,
    /// The callee outside the component that adds the most, if any adds something.
    next: Option<FuncId>,
    /// The number of nodes on the path, and the last of them.
    length: usize,
    last: Option<FuncId>,
    sums_a_cycle: bool,
}

pub struct Stacks {
    depths: IndexVec<ComponentId, Depth>,
    component_of: IndexVec<FuncId, ComponentId>,
}

impl Stacks {
    pub fn new(
        nodes: &Nodes,
        calls: &CallGraph,
        cycles: &IndexVec<FuncId, Cycle>,
        assumed: Assumptions,
    ) -> Self {
        let component_of = nodes.indices().map(|id| calls.component_of(id)).collect();
        let mut stacks = Stacks { depths: IndexVec::new(), component_of };
        for (id, component) in calls.components().iter_enumerated() {
            let members = || component.members.iter().map(|&member| &nodes[member]);
            let frames = members().map(|node| node.own()).fold(0, |sum: u64, own| {
                let dynamic = if own.has_dynamic_alloca { assumed.dynamic_alloca_bytes } else { 0 };
                sum.saturating_add(own.frame_bytes).saturating_add(dynamic)
            });
            let is_open_ended = members().any(|node| node.is_unmeasured())
                || component.members.iter().any(|&member| cycles[member] == Cycle::Unbounded);
            let assumed_below = if is_open_ended { assumed.call_bytes } else { 0 };
            let next = members()
                .flat_map(|node| node.callees())
                .filter(|&callee| calls.component_of(callee) != id && stacks.bytes(callee) > assumed_below)
                .max_by_key(|&callee| (stacks.bytes(callee), Reverse(callee)));
            let below = next.map(|callee| stacks.depth(callee));
            let depth = Depth {
                bytes: frames.saturating_add(below.map_or(assumed_below, |below| below.bytes)),
                size: component.members.len(),
                next,
                length: component.members.len() + below.map_or(0, |below| below.length),
                last: below.map_or(component.members.last().copied(), |below| below.last),
                sums_a_cycle: component.members.len() > 1 || below.is_some_and(|below| below.sums_a_cycle),
            };
            stacks.depths.push(depth);
        }
        stacks
    }

    fn depth(&self, node: FuncId) -> &Depth {
        &self.depths[self.component_of[node]]
    }

    pub fn bytes(&self, node: FuncId) -> u64 {
        self.depth(node).bytes
    }

    /// Whether the figure adds up frames that no single chain of calls is known to hold together.
    pub fn sums_a_cycle(&self, node: FuncId) -> bool {
        self.depth(node).sums_a_cycle
    }

    /// The members of `entry`'s component, depth first, so that a plain ring reads as its calls do.
    fn tour(&self, nodes: &Nodes, entry: FuncId) -> impl Iterator<Item = FuncId> {
        let (component, size) = (self.component_of[entry], self.depth(entry).size);
        let mut seen = FxHashSet::default();
        let mut pending: Vec<slice::Iter<'_, CallSite>> = Vec::new();
        let mut upcoming = Some(entry);
        let visit = move || {
            while upcoming.is_none() {
                let is_new =
                    |callee: &FuncId| self.component_of[*callee] == component && !seen.contains(callee);
                upcoming = pending.last_mut()?.map(|call| call.callee).find(is_new);
                pending.pop_if(|_| upcoming.is_none());
            }
            let member = upcoming.take()?;
            seen.insert(member);
            pending.push(nodes[member].calls.iter());
            Some(member)
        };
        iter::from_fn(visit).take(size)
    }

    /// The nodes whose frames make up the figure.
    pub fn path(&self, nodes: &Nodes, node: FuncId) -> Path {
        let entries = iter::successors(Some(node), |&entry| self.depth(entry).next);
        let all = entries.flat_map(|entry| self.tour(nodes, entry));
        let Depth { length, last, .. } = *self.depth(node);
        if length <= LONGEST_PATH {
            return Path { steps: all.collect(), omitted: 0 };
        }
        let first = all.filter(|&step| Some(step) != last).take(LONGEST_PATH - 1);
        Path { steps: first.chain(last).collect(), omitted: length - LONGEST_PATH }
    }
}
