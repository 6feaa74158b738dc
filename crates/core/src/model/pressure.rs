//! A function's vector values just before they are given registers, and the point at which most are live.

use serde::{Deserialize, Serialize};

use super::symbol::SourceLine;

/// Two bits for each 32-bit part of a virtual register, as in LLVM's lane masks.
pub type Halves = u64;

/// The twin of `Operand` in the shim's vector_code.cpp.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Operand {
    pub halves: Halves,
    pub register: u32,
    pub is_write: bool,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub operands: Box<[Operand]>,
    pub has_line: bool,
    pub is_copy: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Indices into `VectorCode::instructions`.
    pub instructions: std::ops::Range<usize>,
    pub successors: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct VectorCode {
    /// In the order of the layout. Only those that name a vector register.
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
}

/// A user's line, and the outermost call that it was inlined at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub source: Option<SourceLine>,
    pub inlined_at: Option<SourceLine>,
}

/// The live values that come from one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LiveValues {
    #[serde(flatten)]
    pub place: Place,
    /// They have lost their line, as when they were moved out of a loop, so the place is that of their next use.
    pub is_use: bool,
    pub count: u32,
    pub vgprs: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pressure {
    /// What it would take to hold all that is live at the peak.
    pub vgprs: u32,
    #[serde(flatten)]
    pub place: Place,
    /// The largest groups, largest first.
    pub live: Vec<LiveValues>,
}
