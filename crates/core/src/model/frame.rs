//! What a function keeps in scratch memory, and why that is not in registers.

use super::symbol::{SourceLine, Symbol};

/// Where an object has several, the first is the one to deal with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    RunTimeSize,
    Unoptimized,
    PassedByValue,
    Returned,
    AddressPassed,
    AddressEscapes,
    Volatile,
    RunTimeIndex,
    ChosenAtRunTime,
    /// Nothing in its uses explains it.
    #[serde(rename = "other")]
    Unexplained,
    /// No variable, but the arguments that the argument registers have no room for.
    StackArguments,
    /// No variable, but spilled or saved registers.
    Registers,
    /// The whole frame of a function of ROCm's own, which a user cannot change.
    Library,
}

/// A variable as the source has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    pub name: Option<String>,
    pub source: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameObject {
    pub variable: Variable,
    pub is_argument: bool,
    /// Of one copy. Inlining makes one for each call, and they may share their bytes.
    pub bytes: u64,
    pub copies: u32,
    pub reason: Reason,
    /// The instruction that gives the reason, and what it calls.
    pub site: Option<SourceLine>,
    pub callee: Option<Symbol>,
}

/// A private array that the back end moved to LDS, with a copy for each thread that the kernel allows.
#[derive(Clone, Debug)]
pub struct PromotedArray {
    pub symbol: String,
    pub variable: Variable,
    pub bytes: u64,
    pub alignment: u64,
}

impl FrameObject {
    pub fn unnamed(bytes: u64, reason: Reason) -> Self {
        let variable = Variable::default();
        FrameObject { variable, is_argument: false, bytes, copies: 1, reason, site: None, callee: None }
    }
}
