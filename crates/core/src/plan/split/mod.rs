//! Which part defines, copies and declares each symbol.
//!
//! `ties` finds the symbols that cannot be parted. `balance` or `stock` then deals out the code, and
//! `fill` gives every other symbol a home and every part what its contents need.

mod balance;
pub mod check;
mod fill;
mod loads;
mod overlap;
mod stock;
#[cfg(test)]
mod tests;
mod ties;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use crate::model::symbol_graph::{Reason, StockFunction, SymbolGraph, SymbolId};
pub use stock::StockSearch;
use ties::Ties;

pub enum Grouping<'a> {
    /// The lightest heaviest part that a bounded search finds, then the least duplication.
    Balanced,
    /// Stock LLVM 22's. The slice has an item for each function, in the order of their ids.
    Stock(StockSearch, &'a [StockFunction]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    /// The one definition that has the symbol's address and linkage.
    Original,
    /// A private definition: called in place of the original, or only counted for its registers.
    Copy,
    /// The contents of a constant that another part defines.
    View,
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
struct Deal {
    parts: Vec<Vec<SymbolId>>,
    clusters: Vec<Cluster>,
}

/// Pins the users of confined symbols in `graph`, then plans `parts` parts.
pub fn plan(graph: &mut SymbolGraph, parts: usize, grouping: &Grouping<'_>) -> Plan {
    ties::pin_users_of_confined(graph);
    let ties = Ties::new(graph);
    let deal = match grouping {
        Grouping::Balanced => balance::deal(graph, &ties, parts),
        Grouping::Stock(search, functions) => stock::deal(graph, &ties, functions, parts, search),
    };
    fill::complete(graph, &ties, deal)
}

/// Marks all that `starts` lead to and is not marked yet, and returns it.
fn flood<Next: IntoIterator<Item = SymbolId>>(
    marked: &mut FixedBitSet,
    starts: impl IntoIterator<Item = SymbolId>,
    next: impl Fn(SymbolId) -> Next,
) -> Vec<SymbolId> {
    let mut found: Vec<SymbolId> = starts.into_iter().filter(|start| !marked.put(start.index())).collect();
    let mut done = 0;
    while let Some(&symbol) = found.get(done) {
        found.extend(next(symbol).into_iter().filter(|other| !marked.put(other.index())));
        done += 1;
    }
    found
}

fn no_symbols(graph: &SymbolGraph) -> FixedBitSet {
    FixedBitSet::with_capacity(graph.nodes.len())
}
