//! Which lanes run a block, and on what condition.

use rustc_hash::FxHashMap;

use crate::plan::wave::Lanes;

/// A condition that is not known, but is the same for a whole wave. It implies its parent.
pub type Context = u32;
pub const ALWAYS: Context = 0;

/// No lane runs unless the context holds. If it does, the `sure` lanes run, and none outside `may`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicate {
    pub context: Context,
    pub sure: Lanes,
    pub may: Lanes,
}

/// What a context adds to its parent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Condition {
    /// The `Value::choice` with this id is one of the cases in this mask.
    Cases(u32, u64),
    AnyOf(Context, Context),
}

pub struct Contexts {
    /// A parent has a lower number than its children.
    parents: Vec<Context>,
    known: FxHashMap<(Context, Condition), Context>,
}

impl Predicate {
    /// Whether exactly these lanes run, if any does.
    pub fn is_all_or_none_of(self, lanes: Lanes) -> bool {
        self.sure == lanes && self.may == lanes
    }
}

impl Default for Contexts {
    fn default() -> Self {
        Contexts { parents: vec![ALWAYS], known: FxHashMap::default() }
    }
}

impl Contexts {
    pub fn fresh(&mut self, parent: Context) -> Context {
        self.parents.push(parent);
        self.parents.len() as Context - 1
    }

    pub fn child(&mut self, parent: Context, condition: Condition) -> Context {
        *self.known.entry((parent, condition)).or_insert_with(|| {
            self.parents.push(parent);
            self.parents.len() as Context - 1
        })
    }

    /// The context and all that it implies.
    pub fn implied(&self, context: Context) -> impl Iterator<Item = Context> {
        std::iter::successors(Some(context), |&child| (child != ALWAYS).then(|| self.parents[child as usize]))
    }

    pub fn join(&mut self, a: Predicate, b: Predicate) -> Predicate {
        let (mut common, mut other) = (a.context, b.context);
        while common != other {
            (common, other) = (common.min(other), self.parents[common.max(other) as usize]);
        }
        let (context, sure) = match (a.context == common, b.context == common) {
            (true, true) => (common, a.sure | b.sure),
            (true, false) => (common, a.sure),
            (false, true) => (common, b.sure),
            (false, false) => (self.child(common, Condition::AnyOf(a.context, b.context)), a.sure & b.sure),
        };
        Predicate { context, sure, may: a.may | b.may }
    }
}
