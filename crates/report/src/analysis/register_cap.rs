//! Why a kernel that spills has no more registers, as a report holds it.

use amdgpu_rs_core::model::processor::Processor;
use amdgpu_rs_core::model::usage::{Kernel, RegisterLimits};
use amdgpu_rs_core::plan::usage::register_cap::{self, Cause};

use super::program::Analysis;
use crate::model::{self, CapCause, RegisterCap};

/// `vgprs` includes AGPRs, as in a kernel's metadata.
fn of(
    processor: &Processor,
    limits: RegisterLimits,
    [vgprs, agprs]: [u32; 2],
    spills_vgprs: bool,
) -> RegisterCap {
    let cap = register_cap::cap(processor, limits);
    let cause = match cap.cause {
        _ if limits.is_unoptimized => CapCause::Unoptimized,
        _ if !spills_vgprs => CapCause::Sgprs,
        _ if !cap.is_reached(processor, vgprs, agprs) => CapCause::NotReached,
        Cause::DefaultGroupSize => CapCause::DefaultWorkgroupSize,
        Cause::LaunchBounds => CapCause::LaunchBounds,
        Cause::WavesPerEu => CapCause::WavesPerEu,
        Cause::NumVgpr => CapCause::NumVgpr,
        Cause::Hardware => CapCause::Hardware,
    };
    RegisterCap {
        cause,
        in_callee: false,
        vgprs: cap.vgprs,
        max_workgroup_size: limits.largest_group,
        least_waves: limits.least_waves.filter(|_| cause == CapCause::WavesPerEu),
        launch_bound: None,
        lifted_vgprs: cap.vgprs,
    }
}

/// Of the attributes, metadata tells only the work-group size.
pub fn by_metadata(processor: &Processor, kernel: &model::Kernel, largest_group: u32) -> Option<RegisterCap> {
    let limits = RegisterLimits { largest_group, ..RegisterLimits::default() };
    let used = [kernel.declared.vgprs, kernel.declared.agprs];
    let cap = (kernel.spills.total() > 0).then(|| of(processor, limits, used, kernel.spills.vgprs > 0))?;
    Some(if cap.cause == CapCause::NotReached {
        RegisterCap { cause: CapCause::Unknown, ..cap }
    } else {
        cap
    })
}

pub fn with_remedy(cap: RegisterCap, processor: &Processor, block: Option<u32>) -> RegisterCap {
    use CapCause::{DefaultWorkgroupSize, LaunchBounds, NumVgpr, WavesPerEu};
    if !matches!(cap.cause, DefaultWorkgroupSize | LaunchBounds | WavesPerEu | NumVgpr) {
        return cap;
    }
    let launch_bound = register_cap::lifting_bound(processor, cap.max_workgroup_size, block);
    let lifted_vgprs =
        register_cap::vgprs_for_group(processor, launch_bound.unwrap_or(cap.max_workgroup_size));
    RegisterCap { launch_bound, lifted_vgprs, ..cap }
}

impl Analysis<'_> {
    /// Spills of vector registers matter most, since they go to memory.
    pub(super) fn register_cap(self, kernel: &Kernel) -> Option<RegisterCap> {
        let (declared, nodes, processor) = (kernel.declared, &self.program.nodes, &kernel.processor);
        let callees = &self.totals.callee_forced_spills;
        if declared.vgpr_spills == 0 && callees.holds(kernel.id) {
            let callee = &nodes[callees.origin(kernel.id)];
            let own = callee.own();
            let used = [processor.vector_registers(own.vgprs, own.agprs), own.agprs];
            return Some(RegisterCap { in_callee: true, ..of(processor, callee.limits, used, true) });
        }
        let (limits, used) = (nodes[kernel.id].limits, [declared.vgprs, declared.agprs]);
        (declared.vgpr_spills + declared.sgpr_spills > 0)
            .then(|| of(processor, limits, used, declared.vgpr_spills > 0))
    }
}
