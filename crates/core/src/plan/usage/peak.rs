//! Figures whose total is the largest among a function and its callees.

use std::collections::VecDeque;
use std::iter;

use index_vec::{IndexVec, index_vec};

use super::{LONGEST_PATH, Path};
use crate::model::call_graph::{CallGraph, ComponentId};
use crate::model::calls::FuncId;
use crate::model::usage::Nodes;

#[derive(Clone, Copy)]
struct Peak {
    value: u32,
    /// The nearest node whose own figure is `value`.
    origin: FuncId,
    /// The callee that leads there, and the number of calls.
    next: Option<FuncId>,
    distance: usize,
}

pub struct Peaks(IndexVec<FuncId, Peak>);

impl Peaks {
    pub fn value(&self, node: FuncId) -> u32 {
        self.0[node].value
    }

    pub fn holds(&self, node: FuncId) -> bool {
        self.value(node) > 0
    }

    pub fn origin(&self, node: FuncId) -> FuncId {
        self.0[node].origin
    }

    /// A shortest path to the origin.
    pub fn path(&self, node: FuncId) -> Path {
        let Peak { origin, distance, .. } = self.0[node];
        let kept = distance.min(LONGEST_PATH - 1);
        let steps = iter::successors(Some(node), |&step| self.0[step].next).take(kept).chain([origin]);
        Path { steps: steps.collect(), omitted: distance - kept }
    }
}

pub struct Graph<'a> {
    calls: &'a CallGraph,
    callers: IndexVec<FuncId, Vec<FuncId>>,
}

impl<'a> Graph<'a> {
    pub fn new(nodes: &Nodes, calls: &'a CallGraph) -> Self {
        let mut callers = index_vec![Vec::new(); nodes.len()];
        for (caller, node) in nodes.iter_enumerated() {
            node.callees().for_each(|callee| callers[callee].push(caller));
        }
        Graph { calls, callers }
    }

    pub fn peaks(&self, own: impl Fn(FuncId) -> u32) -> Peaks {
        // Callees are finished first, so one sweep is enough; a cycle shares one answer.
        let mut totals: IndexVec<ComponentId, u32> = IndexVec::new();
        for component in self.calls.components() {
            let callees = component.callees.iter().map(|&callee| totals[callee]);
            totals
                .push(component.members.iter().map(|&member| own(member)).chain(callees).max().unwrap_or(0));
        }
        let alone =
            |id| Peak { value: totals[self.calls.component_of(id)], origin: id, next: None, distance: 0 };
        let mut peaks: IndexVec<FuncId, Peak> = self.callers.indices().map(alone).collect();

        // One search backwards from all origins gives every other node its way to the nearest.
        let mut is_explained: IndexVec<FuncId, bool> =
            peaks.iter_enumerated().map(|(id, peak)| own(id) == peak.value).collect();
        let mut pending: VecDeque<FuncId> = peaks.indices().filter(|&id| is_explained[id]).collect();
        while let Some(callee) = pending.pop_front() {
            let peak = peaks[callee];
            for &caller in &self.callers[callee] {
                if !is_explained[caller] && peaks[caller].value == peak.value {
                    is_explained[caller] = true;
                    peaks[caller] = Peak { next: Some(callee), distance: peak.distance + 1, ..peak };
                    pending.push_back(caller);
                }
            }
        }
        Peaks(peaks)
    }
}
