//! The largest objects in the frames of a function and of all that it may call.

use std::cmp::Reverse;

use index_vec::IndexVec;
use itertools::Itertools;

use crate::model::call_graph::{CallGraph, ComponentId};
use crate::model::calls::FuncId;
use crate::model::frame::{FrameObject, Reason};
use crate::model::usage::Nodes;

/// How many objects are kept. Without a limit, the lists would cost the kernels times the functions.
pub const MOST_LISTED: usize = 8;

/// A function, and an index into its frame.
pub type ObjectId = (FuncId, usize);

pub struct Largest(IndexVec<FuncId, Vec<ObjectId>>);

pub fn object(nodes: &Nodes, (function, index): ObjectId) -> &FrameObject {
    &nodes[function].frame[index]
}

/// Largest first, where an unknown size counts as the largest. Nearly every caller saves a few registers, so only the
/// worst of those is kept.
pub(super) fn choose(nodes: &Nodes, objects: impl Iterator<Item = ObjectId>) -> Vec<ObjectId> {
    let rank = |&id: &ObjectId| {
        let object = object(nodes, id);
        (object.reason != Reason::RunTimeSize, Reverse(object.bytes), id)
    };
    let ranked = objects.sorted_by_key(rank).dedup();
    let distinct = ranked.unique_by(|&id| (object(nodes, id).reason != Reason::Registers).then_some(id));
    distinct.take(MOST_LISTED).collect()
}

impl Largest {
    pub fn new(nodes: &Nodes, calls: &CallGraph) -> Self {
        let mut lists: IndexVec<ComponentId, Vec<ObjectId>> = IndexVec::new();
        for component in calls.components() {
            let own = component
                .members
                .iter()
                .flat_map(|&id| (0..nodes[id].frame.len()).map(move |index| (id, index)));
            let below = component.callees.iter().flat_map(|&callee| lists[callee].iter().copied());
            let list = choose(nodes, own.chain(below));
            lists.push(list);
        }
        Largest(nodes.indices().map(|id| lists[calls.component_of(id)].clone()).collect())
    }

    pub fn below(&self, function: FuncId) -> &[ObjectId] {
        &self.0[function]
    }
}
