//! What limits the vector registers that the back end may give a function, and the launch bound that lifts it.

use super::occupancy::{LARGEST_GROUP, USUAL_GROUPS};
use crate::model::processor::Processor;
use crate::model::usage::RegisterLimits;

/// The most VGPRs that an instruction can name where AGPRs share their file.
const PLAIN_VGPRS: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    DefaultGroupSize,
    LaunchBounds,
    WavesPerEu,
    NumVgpr,
    Hardware,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cap {
    pub cause: Cause,
    pub vgprs: u32,
}

/// The most VGPRs with which so many waves fit on a SIMD.
pub fn vgprs_for_waves(processor: &Processor, waves: u32) -> u32 {
    let share = processor.vgpr_file / waves.max(1);
    (share - share % processor.vgpr_block).min(processor.addressable_vgprs)
}

/// The most VGPRs with which one group of so many threads fits.
pub fn vgprs_for_group(processor: &Processor, threads: u32) -> u32 {
    vgprs_for_waves(processor, threads.div_ceil(processor.wave_size).div_ceil(processor.simds))
}

/// The tightest limit. A tie goes to the one listed first, since LLVM derives a waves-per-eu from the group's size.
pub fn cap(processor: &Processor, limits: RegisterLimits) -> Cap {
    let size =
        if limits.largest_group == LARGEST_GROUP { Cause::DefaultGroupSize } else { Cause::LaunchBounds };
    // The back end ignores a request that the hardware cannot meet.
    let waves = limits.least_waves.filter(|&waves| waves <= processor.max_waves);
    let kinds = if processor.has_unified_registers { 2 } else { 1 };
    let requested = limits.vgprs.filter(|&vgprs| vgprs > 0).map(|vgprs| vgprs.saturating_mul(kinds));
    let hardware = Cap { cause: Cause::Hardware, vgprs: vgprs_for_waves(processor, 1) };
    let others = [
        (size, Some(vgprs_for_group(processor, limits.largest_group))),
        (Cause::WavesPerEu, waves.map(|waves| vgprs_for_waves(processor, waves))),
        (Cause::NumVgpr, requested),
    ];
    others.into_iter().fold(hardware, |tightest, (cause, vgprs)| match vgprs {
        Some(vgprs) if vgprs < tightest.vgprs => Cap { cause, vgprs },
        _ => tightest,
    })
}

impl Cap {
    /// Whether a function with these counts has used up its share. `vgprs` includes AGPRs that share the file.
    pub fn is_reached(self, processor: &Processor, vgprs: u32, agprs: u32) -> bool {
        // Values that span several registers leave gaps, so spilling may start a little early.
        let fills = |used: u32, room: u32| used + (room / 8).max(processor.vgpr_block) > room;
        // A function that uses AGPRs keeps half of a shared file for them.
        let plain = if agprs > 0 { self.vgprs / 2 } else { self.vgprs }.min(PLAIN_VGPRS);
        fills(vgprs, self.vgprs)
            || processor.has_unified_registers && fills(vgprs.saturating_sub(agprs), plain)
    }
}

/// The largest usual size of a group that may have every VGPR.
pub fn uncapped_group(processor: &Processor) -> u32 {
    let is_uncapped = |&threads: &u32| vgprs_for_group(processor, threads) == vgprs_for_group(processor, 1);
    USUAL_GROUPS.into_iter().rfind(is_uncapped).unwrap_or(processor.wave_size)
}

/// A bound that gives more VGPRs than `largest_group` does, and allows the largest `block` that is known: that
/// block, or without one the `uncapped_group`.
pub fn lifting_bound(processor: &Processor, largest_group: u32, block: Option<u32>) -> Option<u32> {
    let bound = block.unwrap_or_else(|| uncapped_group(processor));
    (vgprs_for_group(processor, bound) > vgprs_for_group(processor, largest_group)).then_some(bound)
}
