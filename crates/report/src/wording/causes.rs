//! What makes a kernel use as much as it does. A binary tells only the limits of its occupancy.

use std::cmp::Reverse;

use itertools::{Itertools, chain};

use super::phrases::{self, count};
use super::{advice, banks, findings, pressure, races, scratch};
use crate::model::findings::FindingKind;
use crate::model::{Call, Limiter, Own, Report, Row, Variable};

pub const PROMOTED: &str = "a private array that the back end moved here, once for each thread allowed; a lower launch bound takes less";

pub fn finding(row: Row<'_>, kind: FindingKind) -> Option<String> {
    row.kernel.finding(kind).map(|finding| findings::message(row, finding))
}

fn as_sentence(row: Row<'_>, kind: FindingKind) -> Option<String> {
    finding(row, kind).map(|message| format!("it {message}"))
}

pub fn of_lds(row: Row<'_>) -> Option<String> {
    let largest = row.kernel.variables().iter().filter(|v| !v.dynamic).sorted_by_key(|v| Reverse(v.size));
    let variables = largest.take(3).map(|variable| {
        let reach = match &variable.path[..] {
            [] => "never reached".to_owned(),
            path => format!("by {}", phrases::path(row.report, path)),
        };
        format!("{} takes {} ({reach})", phrases::full_name(&variable.id), count(variable.size, "byte"))
    });
    Some(variables.chain(as_sentence(row, FindingKind::LdsMapDiffers)).join("; "))
        .filter(|all| !all.is_empty())
}

pub fn of_vgprs(row: Row<'_>) -> Option<String> {
    let (detail, path) = (row.kernel.detail.as_ref()?, |path: &[Call]| phrases::path(row.report, path));
    let surplus = as_sentence(row, FindingKind::SurplusRegisters);
    surplus.filter(|_| row.kernel.declared.vgprs > detail.needed.vgprs).or_else(|| {
        let vgprs = format!("the most are used at {}", path(&detail.paths.vgprs));
        Some(match detail.needed.agprs {
            0 => vgprs,
            agprs => format!("{vgprs}, and {} at {}", count(agprs, "AGPR"), path(&detail.paths.agprs)),
        })
    })
}

/// Why the stack is larger than `limit`.
pub fn of_stack(row: Row<'_>, limit: u64) -> Option<String> {
    let detail = row.kernel.detail.as_ref()?;
    let surplus = as_sentence(row, FindingKind::SurplusStack).filter(|_| detail.needed.stack_bytes <= limit);
    surplus.or_else(|| {
        Some(phrases::stack_path(row.report, &detail.paths.stack) + &scratch::largest(&detail.scratch))
    })
}

pub fn of_callee_spills(row: Row<'_>) -> Option<String> {
    let path = Some(&row.kernel.detail.as_ref()?.paths.spills).filter(|path| !path.is_empty())?;
    Some(format!("the callee that spills most is at {}", phrases::path(row.report, path)))
}

pub fn of_occupancy(row: Row<'_>) -> Option<String> {
    let (kernel, occupancy) = (row.kernel, row.kernel.occupancy.as_ref()?);
    let causes = occupancy.limiters.iter().filter_map(|limiter| match limiter {
        Limiter::Vgprs => Some(format!("of its {} VGPRs, {}", kernel.declared.vgprs, of_vgprs(row)?)),
        Limiter::Sgprs => {
            let path = phrases::path(row.report, &kernel.detail.as_ref()?.paths.sgprs);
            Some(format!("the most SGPRs are used at {path}"))
        }
        Limiter::Lds => of_lds(row),
        _ => None,
    });
    let limit = format!("it is limited by {}", phrases::limiters(occupancy));
    let shortage = as_sentence(row, FindingKind::TooFewRegisters);
    shortage.or_else(|| Some(chain!([limit], causes, advice::of(occupancy)).join("; ")))
}

fn variable(report: &Report, variable: &Variable) -> String {
    if variable.promoted {
        return format!("{} B: {}, {PROMOTED}", variable.size, phrases::mention(&variable.id));
    }
    let size = if variable.dynamic { "dynamic".to_owned() } else { format!("{} B", variable.size) };
    let reach = match &variable.path[..] {
        [] => ", never reached".to_owned(),
        [_] => String::new(),
        path => format!(", by {}", phrases::path(report, path)),
    };
    let shared = if variable.shares_with.is_empty() { "" } else { " (overlaid)" };
    format!("{size} at {}{shared}: {}{reach}", variable.offset, phrases::mention(&variable.id))
}

/// Each cause under its heading. A path of the kernel alone says nothing that its figures do not.
pub fn lines(row: Row<'_>) -> Vec<(&'static str, String)> {
    let Row { report, kernel } = row;
    let mut lines =
        kernel.occupancy.iter().flat_map(|it| advice::lines(it, kernel.occupancy_bound())).collect_vec();
    let Some(detail) = &kernel.detail else { return lines };
    if pressure::matters(kernel) {
        lines.extend(pressure::lines(row));
    }
    let mut add_path = |heading, path: &[Call], figure: fn(Own) -> String| {
        let note = |call: &Call| Some(figure(report.function(&call.function)?.own?));
        lines.extend((path.len() > 1).then(|| (heading, phrases::path_with(report, path, note))));
    };
    add_path("VGPRs", &detail.paths.vgprs, |own| own.vgprs.to_string());
    add_path("AGPRs", &detail.paths.agprs, |own| own.agprs.to_string());
    add_path("SGPRs", &detail.paths.sgprs, |own| own.sgprs.to_string());
    add_path("Stack", &detail.paths.stack, |own| format!("{} B", own.frame_bytes));
    lines.extend(scratch::sentences(row).into_iter().map(|text| ("Scratch", text)));
    lines.extend(detail.lds.variables.iter().map(|placed| ("LDS", variable(report, placed))));
    if detail.lds.omitted_variables > 0 {
        lines.push(("LDS", format!("and {} smaller variables", detail.lds.omitted_variables)));
    }
    lines.extend(detail.lds.overlay_notes.iter().map(|note| ("LDS", phrases::printable(note).into_owned())));
    lines.extend(banks::lines(kernel));
    lines.extend(races::summary(kernel).map(|text| ("Races", text)));
    lines
}
