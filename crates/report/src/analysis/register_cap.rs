//! Why a kernel that spills has no more registers, what lifts the cap, and what that costs.

use amdgpu_rs_core::model::calls::FuncId;
use amdgpu_rs_core::model::processor::Processor;
use amdgpu_rs_core::model::usage::{Kernel, RegisterLimits};
use amdgpu_rs_core::plan::usage::occupancy::{Demand, LARGEST_GROUP, Launch};
use amdgpu_rs_core::plan::usage::register_cap::{self, Cause};
use itertools::Itertools;

use super::occupancy;
use super::program::Analysis;
use crate::model::{
    self, CapCause, Figures, FunctionPressure, LaunchSize, Occupancy, RegisterCap, WavesAfter,
};

/// `vgprs` includes AGPRs, as in a kernel's metadata.
fn of(
    processor: &Processor,
    limits: RegisterLimits,
    [vgprs, agprs]: [u32; 2],
    spilled_vgprs: u32,
    parking_agprs: u32,
) -> RegisterCap {
    let cap = register_cap::cap(processor, limits);
    let is_reached = cap.is_reached(processor, vgprs, agprs);
    let overflow_agprs = if is_reached && !limits.is_unoptimized { parking_agprs } else { 0 };
    let cause = match cap.cause {
        _ if limits.is_unoptimized => CapCause::Unoptimized,
        _ if spilled_vgprs == 0 && overflow_agprs == 0 => CapCause::Sgprs,
        _ if !is_reached => CapCause::NotReached,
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
        smaller_block: None,
        known_block: None,
        knows_all_blocks: false,
        spilled_vgprs,
        overflow_agprs,
        waves_after: None,
    }
}

/// Of the attributes, metadata tells only the work-group size.
pub(super) fn by_metadata(
    processor: &Processor,
    kernel: &model::Kernel,
    largest_group: u32,
) -> Option<RegisterCap> {
    let limits = RegisterLimits { largest_group, ..RegisterLimits::default() };
    let used = [kernel.declared.vgprs, kernel.declared.agprs];
    let cap = (kernel.spills.total() > 0).then(|| of(processor, limits, used, kernel.spills.vgprs, 0))?;
    Some(if cap.cause == CapCause::NotReached {
        RegisterCap { cause: CapCause::Unknown, ..cap }
    } else {
        cap
    })
}

/// The size of each launch's block. Attributes that allow only one size tell it too.
fn blocks(occupancy: &Occupancy) -> impl Iterator<Item = Option<u32>> {
    let only = Some(occupancy.max_workgroup_size).filter(|&most| most == occupancy.min_workgroup_size);
    occupancy.all_launches().map(move |launch| launch.block.filter(|_| !launch.is_impossible()).or(only))
}

/// Fills in the remedy and its cost. It must also allow `other_blocks`, those of the kernels that share the callee.
pub(super) fn advise(
    occupancy: &mut Occupancy,
    processor: &Processor,
    declared: Figures,
    other_blocks: &[Option<u32>],
) {
    use CapCause::{DefaultWorkgroupSize, LaunchBounds, NumVgpr, WavesPerEu};
    // A stored report may claim any size.
    let is_liftable = |cap: &RegisterCap| {
        matches!(cap.cause, DefaultWorkgroupSize | LaunchBounds | WavesPerEu | NumVgpr)
            && (1..=LARGEST_GROUP).contains(&cap.max_workgroup_size)
    };
    let Some(cap) = occupancy.register_cap.filter(is_liftable) else { return };
    let blocks = blocks(occupancy).chain(other_blocks.iter().copied()).collect_vec();
    let (known_block, knows_all_blocks) = (blocks.iter().copied().max().flatten(), !blocks.contains(&None));
    let uncapped = register_cap::uncapped_group(processor);
    let to_allow = known_block.map(|block| if knows_all_blocks { block } else { block.max(uncapped) });
    let launch_bound = register_cap::lifting_bound(processor, cap.max_workgroup_size, to_allow);
    let is_stuck = launch_bound.is_none() && matches!(cap.cause, DefaultWorkgroupSize | LaunchBounds);
    let smaller_block = is_stuck.then_some(uncapped);
    let bound = launch_bound.or(smaller_block).unwrap_or(cap.max_workgroup_size);
    let lifted_vgprs = register_cap::vgprs_for_group(processor, bound);

    let waves = |vgprs: u32| {
        let at = |size: LaunchSize| {
            let allowed = [occupancy.min_workgroup_size, occupancy.max_workgroup_size];
            let [least, most] = size.block.map_or(allowed, |block| [block; 2]).map(|it| it.clamp(1, bound));
            let lds_bytes = declared.lds_bytes.saturating_add(size.dynamic_lds_bytes.unwrap_or(0));
            let launch =
                Launch { processor, group_size: least..=most, padded_vgprs: None, padded_sgprs: None };
            launch.waves(Demand { vgprs, sgprs: declared.sgprs, lds_bytes })
        };
        occupancy.all_launches().map(at).min().unwrap_or(0)
    };
    // Where both kinds share a file, the cap already counts the AGPRs.
    let overflow = if processor.has_unified_registers { 0 } else { cap.overflow_agprs };
    let wanted = cap.vgprs.saturating_add(cap.spilled_vgprs).saturating_add(overflow);
    let waves_after =
        Some(WavesAfter { likely: waves(wanted.min(lifted_vgprs)), fewest: waves(lifted_vgprs) });
    occupancy.register_cap = Some(RegisterCap {
        launch_bound,
        lifted_vgprs,
        smaller_block,
        known_block,
        knows_all_blocks,
        waves_after,
        ..cap
    });
}

fn advise_kernel(kernel: &mut model::Kernel, other_blocks: &[Option<u32>]) {
    // This refuses figures that no GPU allows.
    let is_sound = occupancy::relaunched(kernel, LaunchSize::default()).is_some();
    if let Some(occupancy) = kernel.occupancy.as_mut().filter(|_| is_sound)
        && let Some(processor) =
            occupancy::processor(&kernel.processor, occupancy.wave_size, occupancy.cu_mode)
    {
        advise(occupancy, &processor, kernel.declared, other_blocks);
    }
}

/// For a kernel whose report has no costs, nor the count of spills that they follow from.
pub(crate) fn advise_again(kernel: &mut model::Kernel) {
    let spilled_vgprs = kernel.most_vgpr_spills();
    if let Some(cap) = kernel.occupancy.as_mut().and_then(|it| it.register_cap.as_mut()) {
        cap.spilled_vgprs = cap.spilled_vgprs.max(spilled_vgprs);
    }
    advise_kernel(kernel, &[]);
}

/// A callee's cap is lifted only by a bound on all its callers, so that must allow the launches of each.
pub(crate) fn advise_callers(kernels: &mut [model::Kernel]) {
    let spiller =
        |kernel: &model::Kernel| Some(kernel.detail.as_ref()?.paths.spills.last()?.function.clone());
    let callers =
        kernels.iter().filter_map(|it| Some((spiller(it)?, it.occupancy.as_ref()?))).into_group_map();
    let distinct = |all: Vec<&Occupancy>| all.into_iter().flat_map(blocks).unique().collect_vec();
    let blocks: rustc_hash::FxHashMap<_, _> =
        callers.into_iter().map(|(callee, all)| (callee, distinct(all))).collect();
    for kernel in kernels {
        if kernel.occupancy.as_ref().and_then(|it| it.register_cap).is_some_and(|cap| cap.in_callee)
            && let Some(blocks) = spiller(kernel).and_then(|callee| blocks.get(&callee))
        {
            advise_kernel(kernel, blocks);
        }
    }
}

impl Analysis<'_> {
    /// The function that is short of registers, and its cap. Vector registers matter most, since they spill to memory.
    fn shortage(self, kernel: &Kernel) -> Option<(FuncId, RegisterCap)> {
        let (declared, nodes, processor) = (kernel.declared, &self.program.nodes, &kernel.processor);
        let of_callee = |id: FuncId| {
            let (callee, own) = (&nodes[id], nodes[id].own());
            let used = [processor.vector_registers(own.vgprs, own.agprs), own.agprs];
            // A callee also parks the registers that it saves for its callers.
            let parked = callee.parking_agprs.saturating_sub(own.saved_vgprs);
            let cap = of(processor, callee.limits, used, own.forced_vgpr_spills(), parked);
            (id, RegisterCap { in_callee: true, ..cap })
        };
        let callees = &self.totals.callee_forced_spills;
        if declared.vgpr_spills == 0 && callees.holds(kernel.id) {
            return Some(of_callee(callees.origin(kernel.id)));
        }
        let (node, used) = (&nodes[kernel.id], [declared.vgprs, declared.agprs]);
        let own = of(processor, node.limits, used, declared.vgpr_spills, node.parking_agprs);
        if declared.vgpr_spills > 0 || own.overflow_agprs > 0 {
            return Some((kernel.id, own));
        }
        let callee = Some(self.totals.agprs.origin(kernel.id))
            .filter(|&id| id != kernel.id && nodes[id].is_compiled());
        let overflow = callee.map(of_callee).filter(|(_, cap)| cap.overflow_agprs > 0);
        overflow.or((declared.sgpr_spills > 0).then_some((kernel.id, own)))
    }

    pub(super) fn register_cap(self, kernel: &Kernel) -> Option<RegisterCap> {
        kernel.processor.has_known_limits().then(|| self.shortage(kernel))?.map(|(_, cap)| cap)
    }

    pub(super) fn pressure(self, kernel: &Kernel) -> Option<FunctionPressure> {
        let shortage = kernel.processor.has_known_limits().then(|| self.shortage(kernel)).flatten();
        let short = shortage.filter(|(_, cap)| cap.cause != CapCause::Sgprs).map(|(id, _)| id);
        let node = &self.program.nodes[short.unwrap_or_else(|| self.totals.vgprs.origin(kernel.id))];
        // A low peak explains nothing: assembly or a calling convention has then claimed the registers.
        let peak =
            node.pressure.clone().filter(|peak| short.is_some() || 2 * peak.vgprs > node.own().vgprs)?;
        Some(FunctionPressure { function: node.symbol.name.clone(), peak })
    }
}
