//! What only the pass knows of a kernel.

pub use amdgpu_rs_core::model::frame::Reason as ScratchReason;
pub use amdgpu_rs_core::model::pressure::{LiveValues, Place, Pressure};
use serde::{Deserialize, Serialize};

use super::banks::Banks;
use super::figures::{Bound, Figures, Spills, is_default};
use super::identity::{Identity, Source};
use super::races::Races;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Detail {
    /// What the call graph shows it to need.
    pub needed: Figures,
    pub registers_bound: Bound,
    pub stack_bound: Bound,
    /// The most in any one function that it may call.
    pub callee_spills: Spills,
    pub calls: CallFacts,
    pub paths: Paths,
    pub lds: LdsMap,
    /// The largest objects in its frame and in those of its callees.
    pub scratch: Vec<ScratchObject>,
    pub pressure: Option<FunctionPressure>,
}

/// Of the function that spills, or else of the one with the most VGPRs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionPressure {
    pub function: String,
    #[serde(flatten)]
    pub peak: Pressure,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CallFacts {
    pub recursion: bool,
    pub dynamic_alloca: bool,
    pub known_indirect: bool,
    pub unknown_indirect: bool,
    pub external: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Paths {
    pub vgprs: Vec<Call>,
    pub agprs: Vec<Call>,
    pub sgprs: Vec<Call>,
    pub stack: Vec<Call>,
    /// To the callee that spills most, or empty.
    pub spills: Vec<Call>,
}

/// One function on a path from the kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub through_pointer: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_cycle: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted_before: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LdsMap {
    pub mapped_bytes: u64,
    pub variables: Vec<Variable>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted_variables: usize,
    pub overlay_notes: Vec<String>,
    /// `None` if they were not looked for, or only for another launch.
    #[serde(flatten)]
    pub banks: Option<Banks>,
    /// `None` if they were not looked for.
    #[serde(flatten)]
    pub races: Option<Races>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Variable {
    #[serde(flatten)]
    pub id: Identity,
    pub offset: u64,
    pub size: u64,
    pub dynamic: bool,
    pub looked_up: bool,
    /// A private array that the back end moved here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub promoted: bool,
    pub shares_with: Vec<usize>,
    pub path: Vec<Call>,
}

/// A later release may have more reasons.
fn known_reason<'de, From: serde::Deserializer<'de>>(from: From) -> Result<ScratchReason, From::Error> {
    Ok(serde_json::from_value(String::deserialize(from)?.into()).unwrap_or(ScratchReason::Unexplained))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScratchObject {
    pub name: Option<String>,
    pub source: Option<Source>,
    /// Whose frame holds it.
    pub function: String,
    pub argument: bool,
    /// Of one copy; 0 if it is only known at run time.
    pub bytes: u64,
    pub copies: u32,
    #[serde(deserialize_with = "known_reason")]
    pub reason: ScratchReason,
    /// The reason in words, with its place and a remedy.
    pub message: String,
}
