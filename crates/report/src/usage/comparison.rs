//! How a report differs from its baseline.

use super::schema::{Function, Identity, Kernel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Vgprs,
    Agprs,
    Sgprs,
    LdsBytes,
    StackBytes,
    /// 0 or 1.
    DynamicStack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Waves,
    Declared(Resource),
    Needed(Resource),
    VgprSpills,
    SgprSpills,
    CalleeVgprSpills,
    CalleeSgprSpills,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    pub figure: Figure,
    pub before: u64,
    pub after: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    New,
    Gone,
    Differs(Vec<Difference>),
}

#[derive(Clone, Debug)]
pub enum Regression<'r> {
    LostOccupancy {
        kernel: &'r Kernel,
        before: u32,
        after: u32,
    },
    /// What occupancy depends on has grown, and a side has no occupancy.
    UnknownOccupancy {
        kernel: &'r Kernel,
        grown: Vec<Difference>,
    },
    KernelSpills {
        kernel: &'r Kernel,
        grown: Vec<Difference>,
    },
    FunctionSpills {
        function: &'r Function,
        grown: Vec<Difference>,
    },
    /// A kernel, or a function that one may call.
    NotCompiled(&'r Function),
    /// It did not compile when the baseline was made.
    NoBaseline(&'r Kernel),
}

#[derive(Debug, Default)]
pub struct Comparison<'r> {
    /// One for each kernel that differs.
    pub changes: Vec<(Identity, Change)>,
    pub regressions: Vec<Regression<'r>>,
}

impl Figure {
    pub(super) fn bears_on_occupancy(self) -> bool {
        matches!(self, Figure::Declared(Resource::Vgprs | Resource::Sgprs | Resource::LdsBytes))
    }
}
