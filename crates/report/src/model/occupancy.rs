//! How many waves of a kernel a SIMD holds, and why no more.

use amdgpu_rs_core::plan::usage::occupancy::LARGEST_GROUP;
use serde::{Deserialize, Serialize};

use super::figures::is_default;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Occupancy {
    /// 0 if the launch is impossible.
    pub waves: u32,
    /// With the needed figures, which a binary lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed_waves: Option<u32>,
    pub max_waves: u32,
    pub wave_size: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cu_mode: bool,
    pub min_workgroup_size: u32,
    pub max_workgroup_size: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub padded_vgprs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub padded_sgprs: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub launch: LaunchSize,
    /// Every launch, if there are several. The other fields are then those of the one with the fewest waves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub launches: Vec<LaunchWaves>,
    /// `cu_mode` and `padded_vgprs` are guesses, since the stored report lacked them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode_assumed: bool,
    #[serde(default)]
    pub lds_granule: u64,
    /// For the usual sizes, if the block is not known and makes a difference.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_block: Vec<BlockWaves>,
    /// Of all sizes, if the block is not known and makes a difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst_block: Option<BlockWaves>,
    /// The most threads that its registers leave room for, if it allows more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest_block: Option<u32>,
    /// Only if it spills, or overflows into AGPRs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub register_cap: Option<RegisterCap>,
    pub limiters: Vec<Limiter>,
    pub next_step: Option<NextStep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limiter {
    Hardware,
    Vgprs,
    Sgprs,
    Lds,
    WorkgroupSize,
    WavesPerEu,
    /// One of a later release.
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockWaves {
    pub block: u32,
    pub waves: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CapCause {
    DefaultWorkgroupSize,
    LaunchBounds,
    WavesPerEu,
    NumVgpr,
    Hardware,
    /// Only scalar registers spill.
    Sgprs,
    Unoptimized,
    /// It spills with registers to spare.
    NotReached,
    /// A binary shows only that the work-group size is not the cause. Also any cause of a later release.
    #[serde(other)]
    Unknown,
}

/// Why a kernel, or a function that it calls, has too few registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegisterCap {
    pub cause: CapCause,
    pub in_callee: bool,
    pub vgprs: u32,
    /// The limits that it was compiled with.
    pub max_workgroup_size: u32,
    pub least_waves: Option<u32>,
    /// The remedy, if the work-group size is in the way, and the cap after it.
    pub launch_bound: Option<u32>,
    pub lifted_vgprs: u32,
    /// No bound both lifts the cap and allows a known launch, so the remedy is blocks of this size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub smaller_block: Option<u32>,
    /// The largest block that is known of this kernel, or of another that calls the same function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_block: Option<u32>,
    #[serde(default)]
    pub knows_all_blocks: bool,
    #[serde(default)]
    pub spilled_vgprs: u32,
    /// The AGPRs that only hold what the VGPRs have no room for.
    #[serde(default)]
    pub overflow_agprs: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waves_after: Option<WavesAfter>,
}

/// What a remedy for spills leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WavesAfter {
    /// With a register for each value that now has none.
    pub likely: u32,
    /// With all that the lifted cap allows.
    pub fewest: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LaunchWaves {
    #[serde(flatten)]
    pub size: LaunchSize,
    pub waves: u32,
}

/// What the settings file says of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LaunchSize {
    pub block: Option<u32>,
    /// The block's threads along x, y and z, if it was given that way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<[u32; 3]>,
    pub dynamic_lds_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NextStep {
    pub waves: u32,
    pub free_vgprs: u32,
    pub free_sgprs: u32,
    pub free_lds_bytes: u64,
}

impl LaunchSize {
    /// `None` if no work-group is like that.
    pub fn of_shape(shape: [u32; 3]) -> Option<Self> {
        Some(Self::as_given(shape)).filter(|size| !size.is_impossible())
    }

    /// As a program may ask for it, whether or not a work-group can be like that.
    pub fn as_given(shape: [u32; 3]) -> Self {
        let threads = shape.into_iter().fold(1, u32::saturating_mul);
        LaunchSize { block: Some(threads), shape: Some(shape), dynamic_lds_bytes: None }
    }

    /// Whether no GPU can start its block.
    pub fn is_impossible(self) -> bool {
        self.block.is_some_and(|threads| !(1..=LARGEST_GROUP).contains(&threads))
    }

    /// Part by part.
    pub fn or(self, other: Self) -> Self {
        let block = if self.block.is_some() { self } else { other };
        LaunchSize { dynamic_lds_bytes: self.dynamic_lds_bytes.or(other.dynamic_lds_bytes), ..block }
    }
}

impl Occupancy {
    /// At least one, of which nothing may be known.
    pub fn all_launches(&self) -> impl Iterator<Item = LaunchSize> + Clone {
        self.launches.iter().map(|it| it.size).chain(self.launches.is_empty().then_some(self.launch))
    }

    /// The waves that it has, or would have if it declared all that it needs.
    pub fn safe_waves(&self) -> u32 {
        self.waves.min(self.needed_waves.unwrap_or(self.waves))
    }
}
