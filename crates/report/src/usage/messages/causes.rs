//! What makes a kernel use as much as it does.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::usage::schema::{FindingKind, Kernel, Limiter, Occupancy, Report, ScratchObject};
use crate::usage::scratch;
use crate::usage::words::{self, count};

const SHOWN: usize = 3;

pub(super) fn finding(kernel: &Kernel, kind: FindingKind) -> Option<String> {
    kernel.finding(kind).map(|finding| format!("it {}", finding.message))
}

/// The end of a sentence about a stack that is too large.
pub(super) fn fillers(objects: &[ScratchObject]) -> String {
    let sized = objects.iter().filter(|object| object.bytes > 0).take(SHOWN);
    let list = sized.map(|object| format!("{} ({} B)", scratch::label(object), object.bytes)).join(", ");
    if list.is_empty() { list } else { format!("; it holds {list}") }
}

pub(super) fn lds_cause(report: &Report, kernel: &Kernel) -> String {
    let largest = kernel.lds.variables.iter().filter(|v| !v.dynamic).sorted_by_key(|v| Reverse(v.size));
    let variables = largest.take(SHOWN).map(|variable| {
        let reach = match &variable.path[..] {
            [] => "never reached".to_owned(),
            path => format!("by {}", words::path(report, path)),
        };
        format!("{} takes {} ({reach})", words::full_name(&variable.id), count(variable.size, "byte"))
    });
    variables.chain(finding(kernel, FindingKind::LdsMapDiffers)).join("; ")
}

pub(super) fn vgpr_cause(report: &Report, kernel: &Kernel) -> String {
    let surplus = finding(kernel, FindingKind::SurplusRegisters);
    surplus.filter(|_| kernel.declared.vgprs > kernel.needed.vgprs).unwrap_or_else(|| {
        let vgprs = format!("the most are used at {}", words::path(report, &kernel.paths.vgprs));
        match kernel.needed.agprs {
            0 => vgprs,
            agprs => format!(
                "{vgprs}, and {} at {}",
                count(agprs, "AGPR"),
                words::path(report, &kernel.paths.agprs)
            ),
        }
    })
}

/// As much of the cause as a binary shows.
pub(super) fn occupancy_limit(occupancy: &Occupancy) -> String {
    let limit = format!("it is limited by {}", words::limiters(occupancy));
    [limit].into_iter().chain(occupancy.advice.clone()).join("; ")
}

/// What keeps a kernel's occupancy down.
pub(super) fn occupancy_cause(report: &Report, kernel: &Kernel) -> String {
    let Some(occupancy) = &kernel.occupancy else { return "its GPU is not known".to_owned() };
    if let Some(shortage) = finding(kernel, FindingKind::TooFewRegisters) {
        return shortage;
    }
    let causes = occupancy.limiters.iter().filter_map(|limiter| match limiter {
        Limiter::Vgprs => {
            Some(format!("of its {} VGPRs, {}", kernel.declared.vgprs, vgpr_cause(report, kernel)))
        }
        Limiter::Sgprs => {
            Some(format!("the most SGPRs are used at {}", words::path(report, &kernel.paths.sgprs)))
        }
        Limiter::Lds => Some(lds_cause(report, kernel)),
        _ => None,
    });
    let limit = format!("it is limited by {}", words::limiters(occupancy));
    [limit].into_iter().chain(causes).chain(occupancy.advice.clone()).join("; ")
}
