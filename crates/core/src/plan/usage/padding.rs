//! The registers that LLVM adds in a kernel's descriptor, so that it gets no more waves than it is meant to have.
//!
//! That most is a maximum in `"amdgpu-waves-per-eu"`, or in later LLVMs what its LDS and its work-group's size allow.

use super::occupancy::waves_by_sgprs;
use crate::model::processor::Processor;

/// On gfx8 and gfx9, a kernel that may have so many waves is padded to so many SGPRs, which allow a wave less.
pub(super) const MISSED_WAVES: u32 = 9;
pub(super) const MISSING_SGPRS: u32 = 65;

/// Whether the back end pads to so many VGPRs, for some number of waves.
pub fn explains_vgprs(processor: &Processor, allotted: u32) -> bool {
    let Processor { vgpr_file, vgpr_block, descriptor_block, max_waves, .. } = *processor;
    let share = |waves: u32| vgpr_file / waves / vgpr_block * vgpr_block;
    let padded = |waves: u32| 1 + share(waves + 1).min(share(waves) - vgpr_block);
    (1..max_waves).any(|waves| padded(waves).next_multiple_of(descriptor_block) == allotted)
}

/// Both kinds are padded for the same waves, so padded SGPRs allow as many as the VGPRs do.
pub fn explains_sgprs(processor: &Processor, sgprs: u32, vgprs: u32) -> bool {
    let by_vgprs = processor.vgpr_file / vgprs.max(1).next_multiple_of(processor.vgpr_block);
    let meant = by_vgprs.min(processor.max_waves);
    waves_by_sgprs(processor.generation, sgprs) + u32::from(meant == MISSED_WAVES) >= meant
}
