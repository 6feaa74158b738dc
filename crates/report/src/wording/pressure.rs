//! Where a kernel's register pressure peaks, and what is live there.

use super::phrases::{count, printable};
use crate::model::{Kernel, Limiter, LiveValues, Place, Row, Source};
use crate::names::label;

/// `a.hip:4, inlined at a.hip:10`
fn place(Place { source, inlined_at }: &Place) -> Option<String> {
    let text = |at: &Source| format!("{}:{}", printable(&at.file), at.line);
    let from = inlined_at.as_ref().map(|at| format!(", inlined at {}", text(at)));
    Some(text(source.as_ref()?) + &from.unwrap_or_default())
}

fn values(values: &LiveValues) -> String {
    let origin = match place(&values.place) {
        Some(at) if values.is_use => format!("next used at {at}"),
        Some(at) => format!("made at {at}"),
        None => "with no line".to_owned(),
    };
    format!("{}: {} {origin}", count(values.vgprs, "VGPR"), count(values.count, "value"))
}

/// Whether VGPRs cost it waves, spills or copies.
pub fn matters(kernel: &Kernel) -> bool {
    kernel.occupancy.as_ref().is_some_and(|it| {
        it.limiters.contains(&Limiter::Vgprs)
            || it.register_cap.is_some_and(|cap| cap.spilled_vgprs > 0 || cap.overflow_agprs > 0)
    })
}

/// The peak, and then the values, each with its heading.
pub fn lines(Row { report, kernel }: Row<'_>) -> Vec<(&'static str, String)> {
    let Some(pressure) = kernel.detail.as_ref().and_then(|it| it.pressure.as_ref()) else {
        return Vec::new();
    };
    let callee = report.function(&pressure.function).filter(|_| pressure.function != kernel.id.name);
    let callee = callee.map(|function| format!(" in {}", label(&function.id))).unwrap_or_default();
    let at = match place(&pressure.peak.place) {
        Some(at) => format!(" at {at}"),
        None if kernel.id.source.is_none() => "; -gline-tables-only shows where".to_owned(),
        None => String::new(),
    };
    let peak = format!("live values take {}{callee}{at}", count(pressure.peak.vgprs, "VGPR"));
    let has_lines = pressure.peak.live.iter().any(|it| it.place.source.is_some());
    let live = pressure.peak.live.iter().filter(|_| has_lines).map(|it| ("Live", values(it)));
    [("Peak", peak)].into_iter().chain(live).collect()
}
