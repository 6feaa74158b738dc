//! Gives a report the lines and names from a second compile, which had debug info.
//!
//! Debug info can change the code. So every figure stays, and a part is taken only if the two compiles agree on it.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::remedies;
use crate::model::{
    Detail, FunctionPressure, Identity, Kernel, Pressure, Report, ScratchObject, ScratchReason,
};
use crate::names::without_hash;

fn variables(detail: &Detail) -> impl PartialEq + use<> {
    detail.lds.variables.iter().map(|it| (it.offset, it.size)).collect_vec()
}

/// With lines, like conflicts are listed apart, so the lists themselves differ.
fn banks(detail: &Detail) -> impl PartialEq + use<> {
    let summary = detail.lds.banks.as_ref().map(|banks| {
        let (check, worst) = (&banks.check, banks.conflicts.iter().map(|it| it.ways).max());
        let unknown = check.unknown.iter().map(|it| (it.reason, it.accesses, it.most_ways)).collect_vec();
        (check.accesses, check.conflicting, check.most_ways, worst, unknown)
    });
    (variables(detail), summary)
}

/// With lines, one fault may be listed as several.
fn races(detail: &Detail) -> impl PartialEq + use<> {
    let summary = detail.lds.races.as_ref().map(|it| {
        let races = it
            .races
            .iter()
            .map(|race| (race.variables.clone(), race.assumes.is_empty()))
            .sorted()
            .dedup()
            .collect_vec();
        (races, it.divergent_barriers.is_empty(), it.out_of_bounds.is_empty())
    });
    (variables(detail), summary)
}

fn is_variable(object: &ScratchObject) -> bool {
    object.reason != ScratchReason::Registers
}

fn scratch_bytes(detail: &Detail) -> u64 {
    detail.scratch.iter().filter(|it| is_variable(it)).map(|it| it.bytes * u64::from(it.copies)).sum()
}

fn scratch_agrees(ours: &Detail, theirs: &Detail) -> bool {
    ours.needed.stack_bytes == theirs.needed.stack_bytes || scratch_bytes(ours) == scratch_bytes(theirs)
}

fn peak(detail: &Detail) -> Option<(&str, u32)> {
    detail.pressure.as_ref().map(|it| (&*it.function, it.peak.vgprs))
}

fn take_parts(ours: &mut Detail, theirs: &Detail) {
    if banks(ours) == banks(theirs) {
        ours.lds.banks.clone_from(&theirs.lds.banks);
    }
    if races(ours) == races(theirs) {
        ours.lds.races.clone_from(&theirs.lds.races);
    }
    if variables(ours) == variables(theirs) {
        ours.lds
            .variables
            .iter_mut()
            .zip(&theirs.lds.variables)
            .for_each(|(it, other)| it.id = other.id.clone());
    }
    if scratch_agrees(ours, theirs) {
        ours.scratch.retain(|it| !is_variable(it));
        ours.scratch.extend(theirs.scratch.iter().filter(|it| is_variable(it)).cloned());
        ours.scratch.sort_by_key(|it| (it.bytes > 0, Reverse(it.bytes)));
    }
    // A peak that differs a little is still the best hint at a line.
    if let (Some(FunctionPressure { function, peak }), Some(other)) = (&mut ours.pressure, &theirs.pressure)
        && *function == other.function
        && (peak.vgprs == other.peak.vgprs || peak.place.source.is_none())
    {
        *peak = Pressure { vgprs: peak.vgprs, ..other.peak.clone() };
    }
}

fn by_name(report: &Report) -> FxHashMap<&str, &Kernel> {
    report.kernels.iter().map(|kernel| (without_hash(&kernel.id.name), kernel)).collect()
}

/// Whether `other` has every part that [`take`] looks for.
pub fn agree(report: &Report, other: &Report) -> bool {
    let twins = by_name(other);
    report.kernels.iter().all(|kernel| {
        let theirs = twins.get(without_hash(&kernel.id.name)).and_then(|twin| twin.detail.as_ref());
        kernel.detail.as_ref().zip(theirs).is_some_and(|(ours, theirs)| {
            banks(ours) == banks(theirs)
                && races(ours) == races(theirs)
                && scratch_agrees(ours, theirs)
                && peak(ours) == peak(theirs)
        })
    })
}

pub fn take(report: &mut Report, other: &Report) {
    let locate = |id: &mut Identity, twin: &Identity| id.source = twin.source.clone().or(id.source.take());
    for function in &mut report.functions {
        other.function(&function.id.name).inspect(|twin| locate(&mut function.id, &twin.id));
    }
    let twins = by_name(other);
    for kernel in &mut report.kernels {
        let Some(twin) = twins.get(without_hash(&kernel.id.name)) else { continue };
        locate(&mut kernel.id, &twin.id);
        let figures = |it: &Kernel| (it.declared, it.needed(), it.spills, it.callee_spills());
        if figures(kernel) == figures(twin) {
            kernel.findings.clone_from(&twin.findings);
        }
        if let (Some(ours), Some(theirs)) = (&mut kernel.detail, &twin.detail) {
            take_parts(ours, theirs);
        }
        remedies::price(kernel);
        kernel.races().cloned().into_iter().for_each(|found| super::races::set(kernel, found));
    }
}
