//! A kernel's LDS bank conflicts.

pub use amdgpu_rs_core::plan::banks::{Layout, UnknownReason};
use serde::{Deserialize, Serialize};

use super::figures::Bound;
use super::identity::Source;
use super::occupancy::LaunchSize;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Banks {
    /// The worst first.
    #[serde(rename = "bank_conflicts")]
    pub conflicts: Vec<Conflict>,
    #[serde(rename = "bank_check")]
    pub check: Check,
}

/// How far the analysis got, and what it assumed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Check {
    pub accesses: u32,
    pub conflicting: u32,
    pub unknown: Vec<Unknown>,
    /// No access has more. `None` if there is no such bound.
    pub most_ways: Option<u32>,
    pub omitted_conflicts: usize,
    /// Whether AMD has published a table of phases for the GPU.
    pub documented_gpu: bool,
    /// The block, as far as the kernel or the settings fix it.
    pub block: Option<u32>,
    pub shape: Option<[u32; 3]>,
    /// The other blocks that were analysed, if the kernel has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_blocks: Vec<LaunchSize>,
    /// Without a shape, the block is taken to be 1 thread wide along y or z if the kernel never reads that id.
    pub reads_axis: [bool; 3],
}

/// The accesses that are not known for one reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unknown {
    pub reason: UnknownReason,
    pub accesses: u32,
    /// This and `source` describe the access that may be worst.
    pub most_ways: Option<u32>,
    pub source: Option<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    pub variable: String,
    /// Indices into the kernel's LDS variables.
    pub variables: Vec<usize>,
    pub ways: u32,
    pub bound: Bound,
    /// The smallest block that has a wave with this conflict.
    pub least_block: u32,
    /// Of several blocks, the first that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<LaunchSize>,
    /// The arguments under which the first block has it, if it may not be there under others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assumes: Option<Vec<String>>,
    pub source: Option<Source>,
    pub inlined_at: Option<Source>,
    pub instruction: String,
    /// How many such accesses the code has.
    pub count: u32,
    pub loop_depth: u32,
    pub advice: String,
    pub remedies: Vec<Remedy>,
    pub lanes: Lanes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remedy {
    #[serde(flatten)]
    pub layout: Layout,
    /// The bytes of an element, if the variable's type has small ones.
    pub element_bytes: Option<u64>,
    /// Whether the type's last index runs along such a row.
    pub declared_row: bool,
    /// The most that any access to the variable is left with.
    pub ways: u32,
    /// Both are `None` if they depend on dynamic LDS of unknown size.
    pub added_bytes: Option<u64>,
    pub waves: Option<u32>,
    /// The variable's size before the change, if that is known.
    #[serde(default)]
    pub variable_bytes: Option<u64>,
}

/// One execution that has the ways.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lanes {
    pub banks: u32,
    pub bytes: u32,
    /// `None` for a lane that may be off.
    pub addresses: Vec<Option<u32>>,
    /// The lanes of the worst phase, if the phases are documented.
    pub phase: Option<Vec<u32>>,
}

impl Check {
    pub fn blocks(&self) -> impl Iterator<Item = LaunchSize> {
        let first = LaunchSize { block: self.block, shape: self.shape, dynamic_lds_bytes: None };
        [first].into_iter().chain(self.other_blocks.iter().copied())
    }

    pub fn unknown_accesses(&self) -> u64 {
        self.unknown.iter().map(|unknown| u64::from(unknown.accesses)).sum()
    }
}
