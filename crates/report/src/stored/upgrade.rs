//! Brings a report of an earlier release up to date, so that nothing else need know its age.

use amdgpu_rs_core::model::target::canonical_target_id;
use amdgpu_rs_core::plan::usage::register_cap::vgprs_for_waves;

use crate::analysis::occupancy;
use crate::model::{Kernel, LaunchSize, Limiter, Report, processor_of_target};

pub fn report(report: &mut Report) {
    report.target = canonical_target_id(&report.target);
    report.kernels.iter_mut().for_each(kernel);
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
        && let Some(new) = occupancy::relaunched(kernel, old.launch)
        && (new.lds_granule != old.lds_granule || new.limiters.contains(&Limiter::Sgprs))
    {
        kernel.occupancy = Some(new);
    }
    // The command once stored no findings.
    let known = kernel.occupancy.take();
    kernel.set_occupancy(known);
}
