//! Brings a report of an earlier release up to date, so that nothing else need know its age.

use amdgpu_rs_core::model::target::canonical_target_id;
use amdgpu_rs_core::plan::banks::is_documented;
use amdgpu_rs_core::plan::usage::register_cap::vgprs_for_waves;

use crate::analysis::{occupancy, register_cap};
use crate::model::{Kernel, LaunchSize, Limiter, Report, processor_of_target};

const HALVED_WAYS: &str = "an earlier release wrote this report, and gave bank conflicts on this GPU as few as half \
                           their ways; write it again";

pub fn report(report: &mut Report) {
    report.target = canonical_target_id(&report.target);
    report.kernels.iter_mut().for_each(kernel);
    if report.is_outdated {
        report.kernels.iter_mut().for_each(add_worst_block);
    }
    if report.kernels.iter().any(has_halved_ways) && !report.warnings.iter().any(|it| it == HALVED_WAYS) {
        report.warnings.push(HALVED_WAYS.to_owned());
    }
}

/// Only the usual sizes of a block were tried.
fn add_worst_block(kernel: &mut Kernel) {
    let new = occupancy::relaunched(kernel, kernel.launch());
    if let Some((old, new)) = kernel.occupancy.as_mut().zip(new) {
        old.worst_block = new.worst_block;
    }
}

/// RDNA 3 and 4 were allowed 64 banks.
fn has_halved_ways(kernel: &Kernel) -> bool {
    kernel.banks().zip(kernel.occupancy.as_ref()).is_some_and(|(banks, occupancy)| {
        let is_measured = is_documented(&kernel.processor, occupancy.wave_size);
        is_measured && !banks.check.documented_gpu && banks.check.accesses > 0
    })
}

fn kernel(kernel: &mut Kernel) {
    // The command once took the whole of LLVM 23's target for the processor.
    kernel.processor = processor_of_target(&canonical_target_id(&kernel.processor)).to_owned();
    // The first release had llc's occupancy, which counts neither granules of LDS nor whole work-groups.
    if let Some(old) = kernel.occupancy.as_mut().filter(|it| it.lds_granule == 0) {
        old.mode_assumed = true;
        // It did not store the padding, only that this was the limit.
        let processor = occupancy::processor(&kernel.processor, old.wave_size, old.cu_mode);
        if let Some(processor) = processor.filter(|_| old.limiters.contains(&Limiter::WavesPerEu)) {
            old.padded_vgprs =
                Some(vgprs_for_waves(&processor, old.waves.saturating_add(1)) + processor.vgpr_block);
        }
        kernel.occupancy = occupancy::relaunched(kernel, LaunchSize::default()).or(kernel.occupancy.take());
    }
    // The second left out the trap handler's SGPRs, and had too small a granule of LDS for gfx1250.
    if let Some(old) = &kernel.occupancy
        && let Some(new) = occupancy::launched(kernel, &kernel.launches().collect::<Vec<_>>())
        && (new.lds_granule != old.lds_granule || new.limiters.contains(&Limiter::Sgprs))
    {
        kernel.occupancy = Some(new);
    }
    // Nor did it say what a remedy for spills costs.
    if kernel
        .occupancy
        .as_ref()
        .and_then(|it| it.register_cap)
        .is_some_and(|cap| cap.waves_after.is_none() && cap.lifted_vgprs > cap.vgprs)
    {
        register_cap::advise_again(kernel);
    }
    // The command once stored no findings.
    let known = kernel.occupancy.take();
    kernel.set_occupancy(known);
}
