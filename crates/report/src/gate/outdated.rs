//! Keeps a baseline from failing because a later release reads the same code better.
//!
//! Where a stored report has the facts, `stored` corrects it as it is read. It has none of the descriptor's but the
//! waves that its VGPRs allow, so the old kernel is taken to have differed from its metadata as the new one does.

use std::borrow::Cow;

use crate::analysis::occupancy;
use crate::model::{Figures, Kernel, LaunchSize, Row};

fn best_waves(kernel: &Kernel) -> Option<u32> {
    Some(occupancy::relaunched(kernel, LaunchSize::default())?.waves)
}

fn follow_descriptor(kernel: &mut Kernel, noted: Figures, given: Figures) {
    let (old, waves) = (kernel.declared, best_waves(kernel));
    let registers = |of: fn(Figures) -> u32| of(old).saturating_add(of(given)).saturating_sub(of(noted));
    let bytes = |of: fn(Figures) -> u64| of(old).saturating_add(of(given)).saturating_sub(of(noted));
    kernel.declared.vgprs = registers(|it| it.vgprs);
    if best_waves(kernel) < waves {
        kernel.declared.vgprs = kernel.occupancy.as_ref().and_then(|it| it.padded_vgprs).unwrap_or(old.vgprs);
    }
    kernel.declared = Figures {
        vgprs: kernel.declared.vgprs,
        agprs: registers(|it| it.agprs),
        sgprs: registers(|it| it.sgprs),
        lds_bytes: bytes(|it| it.lds_bytes),
        stack_bytes: bytes(|it| it.stack_bytes),
        dynamic_stack: old.dynamic_stack || given.dynamic_stack && !noted.dynamic_stack,
    };
}

/// The old kernel, as this release would have read it.
pub fn corrected<'r>(old: Row<'r>, new: &Kernel) -> Cow<'r, Kernel> {
    let padded_sgprs = new.occupancy.as_ref().and_then(|it| it.padded_sgprs);
    if !old.report.is_outdated || new.noted.is_none() && padded_sgprs.is_none() {
        return Cow::Borrowed(old.kernel);
    }
    let (mut kernel, waves) = (old.kernel.clone(), best_waves(old.kernel));
    new.noted.inspect(|&noted| follow_descriptor(&mut kernel, noted, new.declared));
    // A kernel that had all the waves was not padded.
    if let Some(stored) = kernel.occupancy.as_mut().filter(|it| waves < Some(it.max_waves)) {
        stored.padded_sgprs = padded_sgprs;
    }
    kernel.occupancy = occupancy::relaunched(&kernel, kernel.launch()).or(kernel.occupancy.take());
    Cow::Owned(kernel)
}
