//! What running a block of a kernel has found: races on LDS, divergent barriers, and indices out of bounds.

use std::collections::BTreeMap;

pub use amdgpu_rs_core::model::lds_code::AccessKind;
pub use amdgpu_rs_core::plan::races::Gap;
use serde::{Deserialize, Serialize};

use super::figures::is_default;
use super::identity::Source;
use super::occupancy::LaunchSize;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Races {
    /// Those that needed no guess come first.
    pub races: Vec<Race>,
    pub divergent_barriers: Vec<DivergentBarrier>,
    pub out_of_bounds: Vec<OutOfBounds>,
    #[serde(rename = "race_check")]
    pub check: Check,
}

/// How much of the kernel was run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Check {
    pub accesses: u32,
    pub covered: u32,
    pub covered_without_guess: u32,
    pub gaps: Vec<PlacedGap>,
    pub omitted_findings: usize,
    /// The launches that were given. Empty for a kernel with neither LDS nor a barrier.
    pub launches: Vec<Launch>,
    /// By `reqd_work_group_size`, so that no launch has another.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shape_is_required: bool,
    /// Later settings have given a launch that these findings do not answer for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outdated: bool,
    /// The settings say `no-races = false`, so its findings are only notes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exempt: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Launch {
    #[serde(flatten)]
    pub size: LaunchSize,
    /// By their keys in the settings.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arguments: BTreeMap<String, i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlacedGap {
    pub reason: Gap,
    pub source: Option<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub source: Option<Source>,
    /// The kernel's own line that leads there, if that is another.
    pub reached_from: Option<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Access {
    pub kind: AccessKind,
    /// Its index in the block.
    pub thread: u32,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Race {
    pub variable: String,
    /// Indices into the kernel's LDS variables.
    pub variables: Vec<usize>,
    /// In the first of those, or else in all of LDS.
    pub byte: u64,
    /// In the order of the program.
    pub accesses: [Access; 2],
    pub barrier_between: Option<[Source; 2]>,
    pub spans_iterations: bool,
    pub needs_wave64: bool,
    pub assumes: Vec<String>,
    pub launch: LaunchSize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DivergentBarrier {
    #[serde(flatten)]
    pub place: Place,
    pub waiting_thread: u32,
    pub passing_thread: u32,
    pub launch: LaunchSize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutOfBounds {
    pub variable: String,
    pub variables: Vec<usize>,
    pub variable_bytes: Option<u64>,
    pub byte: i64,
    pub bytes: u32,
    pub access: Access,
    pub launch: LaunchSize,
}
