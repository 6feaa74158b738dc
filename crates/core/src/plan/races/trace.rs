//! What a run of a block leaves behind.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use super::uses::Origin;
use super::value::{Inputs, Value};
use crate::model::lds_code::{AccessKind, SiteId};
use crate::plan::wave::Lanes;

/// An instruction, as one chain of calls reaches it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    /// 0 in the kernel itself, and otherwise 1 more than the index of the last call among `Trace::calls`.
    pub path: u32,
    pub site: SiteId,
}

/// A moment of the program, which compares with those of other waves. It goes from the kernel's frame inwards.
pub type Clock = Box<[Tick]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tick {
    Position(u32),
    Iteration(u32),
}

/// Why a part of a kernel was not examined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// The block's size or shape is not known.
    Block,
    /// Code with a barrier is under a branch that is not known, and the run ended there.
    BranchToBarrier,
    Assembly,
    /// Through a pointer, to code outside the module, or too deep.
    Call,
    /// A named barrier, or halves of one that do not alternate.
    Barrier,
    /// An assertion failed.
    Abort,
    Limit,
    /// A loop may wait for another wave.
    Wait,
    /// Accesses under a branch that is not known were skipped.
    Branch,
    Address,
    /// The rest of a long loop was skipped.
    Iterations,
    /// Nothing was skipped, but some accesses are for other blocks or other arguments.
    Unreached,
    /// One of a later release.
    #[serde(other)]
    Other,
}

/// One execution of an access to LDS, by one wave.
pub struct Access {
    pub wave: u32,
    pub place: Place,
    pub clock: Clock,
    pub kind: AccessKind,
    pub is_shared: bool,
    /// The intervals between barriers that it may fall in: two, if it lies between a signal and its wait.
    pub intervals: [u32; 2],
    /// Those whose address is known.
    pub lanes: Lanes,
    /// Of those, the lanes that write or whose read is used. Set when the run has ended.
    pub counted: Lanes,
    pub addresses: Box<[i32]>,
    pub bytes: u32,
    /// The start of its variable, as far as its pointer tells.
    pub base: Option<u32>,
    /// The inputs behind its address, and behind the last branch that had any.
    pub inputs: Inputs,
    pub last_steering: Inputs,
    pub stored: Option<Value>,
    /// The lanes that stored what was there.
    pub unchanged: Lanes,
    /// A loop that may wait follows. A plain read may be its first value, which `atomicCAS` then checks.
    pub precedes_wait: bool,
    pub read: Origin,
}

#[derive(Default)]
pub struct Trace {
    pub accesses: Vec<Access>,
    /// For each wave, the barriers that it waited at.
    pub barriers: Vec<Vec<(Place, Clock)>>,
    pub calls: IndexSet<Place, FxBuildHasher>,
    /// The first place of each kind.
    pub gaps: BTreeMap<Gap, Place>,
    /// Flat accesses that went to other memory.
    pub elsewhere: FxHashSet<SiteId>,
    /// Every wave ran to its end.
    pub is_complete: bool,
    /// The inputs that decided which code ran, or that would have.
    pub steering: Inputs,
    /// The inputs to blame for an assertion or assumption that failed.
    pub violation: Option<Inputs>,
    /// The inputs that made a loop with barriers so long that it was cut short.
    pub long_loop: Inputs,
    pub work: u64,
}

impl Trace {
    /// The calls that lead to a place, from the kernel on, and then the place itself.
    pub fn sites(&self, place: Place) -> Vec<SiteId> {
        let caller = |it: &Place| Some(self.calls[it.path.checked_sub(1)? as usize]);
        let mut sites: Vec<SiteId> = std::iter::successors(Some(place), caller).map(|it| it.site).collect();
        sites.reverse();
        sites
    }
}
