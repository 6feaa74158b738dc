//! Which part defines, copies and declares each symbol.
//!
//! `Groups` has the symbols that cannot be parted. `balance`, `stable` or `stock` assigns the code to parts, and
//! `fill` gives every other symbol a home and every part what its contents need.

mod balance;
pub mod check;
mod fill;
mod loads;
mod overlap;
mod stable;
mod stock;
#[cfg(test)]
mod tests;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use super::cut::constraints::large_callees;
use super::groups::{self, Groups};
use crate::model::symbol_graph::{Holding, Reason, StockFunction, SymbolGraph, SymbolId};
pub use stock::StockSearch;

pub enum Grouping<'a> {
    /// The lightest heaviest part that a bounded search finds, then the least duplication.
    Balanced,
    /// By name, so that an edit moves no other kernel. The slice has a hash of each function's name, by id.
    Stable(&'a [u64]),
    /// Stock LLVM 22's. The slice has an item for each function, in the order of their ids.
    Stock(StockSearch, &'a [StockFunction]),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Part {
    /// By ascending id.
    pub held: Vec<(SymbolId, Holding)>,
    /// By ascending id. A function is both copied and declared if the part uses its address.
    pub declared: Vec<SymbolId>,
    pub cost: u64,
}

/// Code that had to be placed as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cluster {
    /// The functions that it was formed from, kernels included.
    pub roots: Vec<SymbolId>,
    /// With all that they need.
    pub cost: u64,
    pub causes: Vec<(SymbolId, Reason)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub parts: Vec<Part>,
    /// The part with each definition's original.
    pub homes: IndexVec<SymbolId, Option<usize>>,
    /// The definitions that a part other than their home refers to.
    pub shared: FixedBitSet,
    /// The part that takes what no code asks for.
    pub primary: usize,
    pub clusters: Vec<Cluster>,
}

/// The functions that a grouping puts into each part; `fill` adds the rest.
struct Assignment {
    parts: Vec<Vec<SymbolId>>,
    clusters: Vec<Cluster>,
}

/// Pins the users of confined symbols in `graph`, then plans `parts` parts.
pub fn plan(graph: &mut SymbolGraph, parts: usize, grouping: &Grouping<'_>) -> Plan {
    groups::pin_users_of_confined(graph);
    if let Grouping::Stable(_) = grouping {
        let constraints = large_callees(graph, stable::LARGE_CALLEE);
        graph.constraints.extend(constraints);
    }
    let groups = Groups::new(graph);
    let assignment = match grouping {
        Grouping::Balanced => balance::assign(graph, &groups, parts),
        Grouping::Stable(hashes) => stable::assign(graph, &groups, hashes, parts),
        Grouping::Stock(search, functions) => stock::assign(graph, &groups, functions, parts, search),
    };
    fill::complete(graph, &groups, assignment)
}
