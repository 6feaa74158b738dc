//! The phrases that the table, the remarks and the messages share.

pub use amdgpu_rs_core::text::printable;
use itertools::Itertools;

use super::names::spelled;
pub use super::names::{brief, full_name, label, located};
use super::schema::{Bound, Function, FunctionKind, Identity, Limiter, Occupancy, Report, Step};

pub fn about_kernel(id: &Identity, predicate: &str) -> String {
    format!("kernel {} {predicate}", full_name(id))
}

pub fn about(function: &Function, predicate: &str) -> String {
    about_kind(function.kind, &function.id, predicate)
}

pub fn about_kind(kind: FunctionKind, id: &Identity, predicate: &str) -> String {
    let is_kernel = matches!(kind, FunctionKind::Kernel | FunctionKind::FailedKernel);
    format!("{} {} {predicate}", if is_kernel { "kernel" } else { "function" }, full_name(id))
}

pub fn bounded(bound: Bound, value: impl ToString) -> String {
    let sign = match bound {
        Bound::Exact => "",
        Bound::AtLeast => ">=",
        Bound::AtMost => "<=",
    };
    format!("{sign}{}", value.to_string())
}

pub fn count(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a -> b -> c`. `note` may add a figure to each function's name.
pub fn path_with(report: &Report, steps: &[Step], note: impl Fn(&Step) -> Option<String>) -> String {
    let describe = |(index, step): (usize, &Step)| {
        // The first is the kernel, which has been introduced.
        let spell = if index == 0 { spelled } else { label };
        let name = report.function(&step.function).map_or_else(String::new, |function| spell(&function.id));
        let facts = [(step.through_pointer, "by pointer"), (step.in_cycle, "in a cycle")];
        let facts = facts.into_iter().filter(|fact| fact.0).map(|fact| fact.1.to_owned());
        let notes = note(step).into_iter().chain(facts).join(", ");
        let gap = (step.omitted_before > 0).then(|| format!("({} more)", step.omitted_before));
        gap.into_iter().chain([if notes.is_empty() { name } else { format!("{name} ({notes})") }])
    };
    steps.iter().enumerate().flat_map(describe).join(" -> ")
}

pub fn path(report: &Report, steps: &[Step]) -> String {
    path_with(report, steps, |_| None)
}

/// A path with each function's frame.
pub fn stack_path(report: &Report, steps: &[Step]) -> String {
    path_with(report, steps, |step| Some(format!("{} B", report.function(&step.function)?.own?.frame_bytes)))
}

pub fn limiters(occupancy: &Occupancy) -> String {
    let name = |limiter: &Limiter| match limiter {
        Limiter::Hardware => "hardware",
        Limiter::Vgprs => "VGPRs",
        Limiter::Sgprs => "SGPRs",
        Limiter::Lds => "LDS",
        Limiter::WorkgroupSize => "group size",
        Limiter::WavesPerEu => "waves-per-eu",
        Limiter::Other => "other",
    };
    occupancy.limiters.iter().map(name).join(", ")
}
