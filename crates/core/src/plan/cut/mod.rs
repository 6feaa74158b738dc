//! Cuts a module that is yet to be optimized into units that compile apart, and that unrelated edits leave alone.
//!
//! A unit is a kernel with private copies of all that it calls. `constraints` adds what a cut before the optimizer must
//! keep together besides the graph's own constraints, and `place` gives a home to what must exist once.

pub mod check;
pub(super) mod constraints;
mod place;
#[cfg(test)]
mod tests;

use fixedbitset::FixedBitSet;
use thiserror::Error;

use super::groups::{self, Groups};
use crate::model::symbol_graph::{Holding, Reason, SymbolGraph, SymbolId};

/// What the module says of its symbols, each set by `SymbolId`.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// An uncut compile emits these even if nothing uses them. Kernels count without being listed.
    pub retained: FixedBitSet,
    /// It drops these if the optimizer removes their last use.
    pub droppable: FixedBitSet,
    pub local: FixedBitSet,
    pub in_lds: FixedBitSet,
    /// No optimizer runs, so nothing is dropped for being unused.
    pub keeps_unused: bool,
    /// Kernels that share a function share a unit, if it costs this much together with its callees.
    pub large_cost: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// By ascending id.
    pub held: Vec<(SymbolId, Holding)>,
    /// By ascending id. A function is both copied and declared if the unit uses its address.
    pub declared: Vec<SymbolId>,
    /// The functions held here that have users in other units too, by ascending id.
    pub used_elsewhere: Vec<SymbolId>,
    pub kernels: Vec<SymbolId>,
    /// Why it has more than one kernel.
    pub causes: Vec<(SymbolId, Reason)>,
    pub cost: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cut {
    /// The last one has no code but what its data is bound to. It is there even if it is empty.
    pub units: Vec<Unit>,
    /// The definitions that a unit other than their home refers to.
    pub shared: FixedBitSet,
}

#[derive(Debug, Error, PartialEq, Eq)]
#[error("its kernels share so much code that their units would be over {MOST_GROWTH} times its size")]
pub struct TooMuchCopying;

/// The units together may have this many times the module's symbols, and `FREE_COPIES` more.
const MOST_GROWTH: usize = 100;
const FREE_COPIES: usize = 1_000_000;

pub fn plan(graph: &mut SymbolGraph, facts: &Facts) -> Result<Cut, TooMuchCopying> {
    constraints::confine_droppable_code(graph, facts);
    groups::pin_users_of_confined(graph);
    constraints::add(graph, facts);
    place::place(graph, &Groups::new(graph), facts, MOST_GROWTH * graph.nodes.len() + FREE_COPIES)
}
