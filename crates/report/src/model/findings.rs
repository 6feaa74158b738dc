//! What is wrong with a kernel, or why what it declares is not what it needs.

use serde::{Deserialize, Serialize};

use super::detail::{Call, ScratchObject};
use super::identity::Identity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    TooFewRegisters,
    TooLittleStack,
    CannotLaunch,
    StackOverLimit,
    SurplusRegisters,
    SurplusStack,
    UnboundedStack,
    CalleeSpills,
    UnreachedLds,
    LdsMapDiffers,
    LdsRace,
    DivergentBarrier,
    LdsOutOfBounds,
    /// One of a later release.
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Warning,
    #[serde(other)]
    Note,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Register {
    Vgpr,
    Agpr,
    Sgpr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegisterGap {
    pub register: Register,
    pub declared: u32,
    pub needed: u32,
    /// To the function that needs the most.
    pub path: Vec<Call>,
}

/// A reason, and the path to the nearest function that gives it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cause<Reason> {
    pub reason: Reason,
    pub path: Vec<Call>,
    pub ends_in_pointer: bool,
}

/// Why the size of a stack cannot be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unbounded {
    FailedCallee,
    ExternalCallee,
    UnknownPointer,
    Recursion,
    DynamicAlloca,
}

/// Why the back end assumes the worst of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pessimism {
    Pointer,
    ExternalCallee,
    Cycle,
    Alias,
    MissingNorecurse,
    CycleAsRecursion,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Finding {
    TooFewRegisters {
        gaps: Vec<RegisterGap>,
    },
    MissingDynamicStack {
        cause: Cause<Unbounded>,
    },
    TooLittleStack {
        declared: u64,
        needed: u64,
        is_dynamic: bool,
        sums_a_cycle: bool,
        path: Vec<Call>,
    },
    StackOverLimit {
        bytes: u64,
        limit: u64,
        largest: Vec<ScratchObject>,
    },
    CannotLaunch {
        /// The function whose registers it is charged for, if it needs fewer.
        pays_for: Option<Identity>,
    },
    UnboundedStack {
        includes_registers: bool,
        assumed_bytes: u64,
        cause: Cause<Unbounded>,
    },
    SurplusRegisters {
        gaps: Vec<RegisterGap>,
        is_need_known: bool,
        lost_waves: u32,
        pays_for: Option<(Identity, Cause<Pessimism>)>,
    },
    NeedlessDynamicStack {
        cause: Option<Cause<Pessimism>>,
    },
    SurplusStack {
        declared: u64,
        needed: u64,
        cause: Option<Cause<Pessimism>>,
    },
    CalleeSpills {
        vgprs: u32,
        sgprs: u32,
        saved_vgprs: u32,
        path: Vec<Call>,
    },
    UnreachedLds {
        bytes: u64,
        largest: Identity,
    },
    LdsMapDiffers {
        declared: u64,
        mapped: u64,
    },
    /// From a stored report, which has only the words, or from a kernel's `Races`, which have the data.
    Worded {
        kind: FindingKind,
        severity: Severity,
        message: String,
    },
}

impl FindingKind {
    /// Whether it comes from running a block.
    pub fn is_of_races(self) -> bool {
        matches!(self, Self::LdsRace | Self::DivergentBarrier | Self::LdsOutOfBounds)
    }
}

impl Finding {
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::TooFewRegisters { .. } => FindingKind::TooFewRegisters,
            Self::MissingDynamicStack { .. } | Self::TooLittleStack { .. } => FindingKind::TooLittleStack,
            Self::StackOverLimit { .. } => FindingKind::StackOverLimit,
            Self::CannotLaunch { .. } => FindingKind::CannotLaunch,
            Self::UnboundedStack { .. } => FindingKind::UnboundedStack,
            Self::SurplusRegisters { .. } => FindingKind::SurplusRegisters,
            Self::NeedlessDynamicStack { .. } | Self::SurplusStack { .. } => FindingKind::SurplusStack,
            Self::CalleeSpills { .. } => FindingKind::CalleeSpills,
            Self::UnreachedLds { .. } => FindingKind::UnreachedLds,
            Self::LdsMapDiffers { .. } => FindingKind::LdsMapDiffers,
            Self::Worded { kind, .. } => *kind,
        }
    }

    /// A kernel that can corrupt memory, or cannot run, gets a warning.
    pub fn severity(&self) -> Severity {
        use FindingKind::{CannotLaunch, StackOverLimit, TooFewRegisters, TooLittleStack};
        match (self, self.kind()) {
            (Self::Worded { severity, .. }, _) => *severity,
            (_, TooFewRegisters | TooLittleStack | CannotLaunch | StackOverLimit) => Severity::Warning,
            _ => Severity::Note,
        }
    }

    /// The paths whose functions' own figures it quotes.
    pub fn paths_mut(&mut self) -> Vec<&mut Vec<Call>> {
        match self {
            Self::TooFewRegisters { gaps } => gaps.iter_mut().map(|gap| &mut gap.path).collect(),
            Self::TooLittleStack { path, .. } | Self::CalleeSpills { path, .. } => vec![path],
            _ => Vec::new(),
        }
    }
}
