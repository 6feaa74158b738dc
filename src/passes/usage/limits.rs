//! What a function's attributes say of its work-groups and registers.

use std::ops::RangeInclusive;

use amdgpu_rs_core::model::usage::RegisterLimits;
use amdgpu_rs_core::plan::usage::occupancy::LARGEST_GROUP;

use crate::llvm::Function;

const WAVES_PER_EU: &str = "amdgpu-waves-per-eu";

/// From a value such as `1,256`.
fn number(function: Function<'_>, attribute: &str, index: usize) -> Option<u32> {
    function.string_attribute(attribute)?.split(',').nth(index)?.trim().parse().ok()
}

pub fn group_size(function: Function<'_>) -> RangeInclusive<u32> {
    match [0, 1].map(|index| number(function, "amdgpu-flat-work-group-size", index)) {
        [Some(least @ 1..), Some(most @ ..=LARGEST_GROUP)] if least <= most => least..=most,
        _ => 1..=LARGEST_GROUP,
    }
}

pub fn caps_waves(kernel: Function<'_>) -> bool {
    number(kernel, WAVES_PER_EU, 1).is_some()
}

pub fn registers(function: Function<'_>) -> RegisterLimits {
    RegisterLimits {
        largest_group: *group_size(function).end(),
        least_waves: number(function, WAVES_PER_EU, 0),
        vgprs: number(function, "amdgpu-num-vgpr", 0),
        is_unoptimized: function.has_attribute("optnone"),
    }
}
