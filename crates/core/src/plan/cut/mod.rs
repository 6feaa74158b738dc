//! Cuts a module that is yet to be optimized into units that compile apart, and that unrelated edits leave alone.
//!
//! # The model
//!
//! The input is a graph of symbols. An edge is a call, a possible call through a pointer, or a mention of an address.
//! A unit holds a symbol in one of three ways:
//!
//! - the *original*, which has the symbol's address and linkage, and is in one unit, its *home*;
//! - a *copy* of a function or a small constant, which only this unit uses;
//! - an *available externally* constant, whose contents can be folded, but whose address is the original's.
//!
//! It declares whatever else it mentions. A symbol that a unit other than its home declares is *shared*.
//!
//! # The steps
//!
//! 1. `constraints` adds pairs of symbols whose originals need one home, to those that the object format asks for:
//!    a pointer call and its targets, a constructor and its variables, LDS and a kernel that reaches it, and the
//!    callers of a function that is too large to copy.
//! 2. `Groups` closes those pairs under union. What calls a symbol that cannot be copied joins its group.
//! 3. `packing` joins the groups of kernels that are small beside what each of their units would repeat. It goes by
//!    the forecast of `inlining`.
//! 4. `place` makes a unit for each group with a kernel, and copies into it all that the group calls. Any other group
//!    gets a home only if it is mentioned or must be emitted: where a copy of it is, or else beside a user if it is
//!    local, or else in one of two last units, for other code and for data.
//!
//! # What holds
//!
//! `check` tests these on every plan of a debug build:
//!
//! - No symbol has two originals, and all that is launched, exported or shared has one.
//! - Only what may be copied is, and each constraint's symbols have one home.
//! - A unit holds all that its kernels may run, so their registers, stack and LDS cover it. What they may reach
//!   through a pointer is there as the original.
//! - A unit declares exactly what it uses and does not hold.
//!
//! Only packing looks at more than a kernel reaches. So an edit regroups only the kernels that reach what it changed,
//! or that are packed with those, and the others keep their keys.

pub mod check;
pub(super) mod constraints;
mod inlining;
mod packing;
mod place;
#[cfg(test)]
mod tests;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use thiserror::Error;

use super::groups::{self, Groups};
use crate::model::symbol_graph::{Holding, Reason, SymbolGraph, SymbolId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    Always,
    #[default]
    ByCost,
    Never,
}

/// What a definition holds. None of it bears on whether a cut is valid.
#[derive(Clone, Copy, Debug, Default)]
pub struct Body {
    /// How long it takes to compile, in instructions that outlast the first passes.
    pub work: u64,
    pub inlining: Inlining,
    /// Its other callers matter however small it is: it has a loop, which is optimized before it is inlined and with what
    /// all callers agree on, or it is cold or optimized for size.
    pub is_unsure: bool,
    pub has_pointer_parameter: bool,
    /// A call passes it a small local variable's address.
    pub gets_local: bool,
    /// A hash of its name, without the parts that unrelated edits change.
    pub name: u64,
    /// A hash of its contents.
    pub digest: u64,
    /// The most threads in a block, if it is a kernel or may be called from outside.
    pub largest_block: u32,
}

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
    pub bodies: IndexVec<SymbolId, Body>,
}

impl Facts {
    pub fn body(&self, id: SymbolId) -> Body {
        self.bodies.get(id).copied().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// By ascending id.
    pub held: Vec<(SymbolId, Holding)>,
    /// By ascending id. A function is both copied and declared if the unit uses its address.
    pub declared: Vec<SymbolId>,
    /// The functions held here whose users in other units bear on whether and how they are inlined, by ascending id.
    pub used_elsewhere: Vec<SymbolId>,
    /// Those that may stay functions, and that other units run in larger blocks than any kernel here has; each with
    /// that size, by ascending id.
    pub larger_blocks: Vec<(SymbolId, u32)>,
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
    /// Of each body, together with all that it calls.
    pub digests: IndexVec<SymbolId, u64>,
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
    let (forecast, most_copies) =
        (inlining::forecast(graph, facts), MOST_GROWTH * graph.nodes.len() + FREE_COPIES);
    let packs = packing::pack(graph, &Groups::new(graph), facts, &forecast, most_copies)?;
    for pack in &packs {
        pack.kernels
            .iter()
            .for_each(|&kernel| graph.keep_together(kernel, pack.kernels[0], Reason::OnTheWay));
    }
    place::place(graph, &Groups::new(graph), facts, forecast, &packs, most_copies)
}
