//! The phrases that the table, the remarks and the messages share.

use amdgpu_rs_core::model::symbol::Symbol;
pub use amdgpu_rs_core::text::printable;
use itertools::Itertools;

use crate::model::{Bound, Call, Function, Identity, LaunchSize, Limiter, Occupancy, Report, Source};
use crate::names::label;

/// ` [k.hip:4]`, or nothing.
pub fn place(source: Option<&Source>) -> String {
    source.map(|at| format!(" [{}:{}]", printable(&at.file), at.line)).unwrap_or_default()
}

fn marked(id: &Identity) -> String {
    format!("{}{}", if id.demangled == id.name { "@" } else { "" }, label(id))
}

/// As the source names it, with its line.
pub fn mention(id: &Identity) -> String {
    marked(id) + &place(id.source.as_ref())
}

/// As the IR names it too, for diagnostics.
pub fn full_name(id: &Identity) -> String {
    let demangled = if id.demangled == id.name { id.name.clone() } else { label(id) };
    printable(&Symbol { name: id.name.clone(), demangled, source: id.source.clone() }.to_string())
        .into_owned()
}

pub fn about_kernel(id: &Identity, predicate: &str) -> String {
    format!("kernel {} {predicate}", full_name(id))
}

pub fn about(function: &Function, predicate: &str) -> String {
    let kind = if function.is_kernel() { "kernel" } else { "function" };
    format!("{kind} {} {predicate}", full_name(&function.id))
}

/// A variant's name as the JSON spells it.
pub fn keyword(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| Some(name.as_str()?.to_owned())).unwrap_or_default()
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

/// `blocks of 16x16`
pub fn blocks(LaunchSize { block, shape, .. }: LaunchSize) -> String {
    let size = match (shape, block) {
        (Some([x, y, z @ (2..)]), _) => format!("{x}x{y}x{z}"),
        (Some([x, y @ (2..), _]), _) => format!("{x}x{y}"),
        (_, Some(threads)) => threads.to_string(),
        (_, None) => "unknown size".to_owned(),
    };
    format!("blocks of {size}")
}

/// `a -> b -> c`. `note` may add a figure to each function's name.
pub fn path_with(report: &Report, steps: &[Call], note: impl Fn(&Call) -> Option<String>) -> String {
    let describe = |(index, step): (usize, &Call)| {
        // The first is the kernel, which has been introduced.
        let spell = if index == 0 { marked } else { mention };
        let name = report.function(&step.function).map_or_else(String::new, |function| spell(&function.id));
        let facts = [(step.through_pointer, "by pointer"), (step.in_cycle, "in a cycle")];
        let facts = facts.into_iter().filter(|fact| fact.0).map(|fact| fact.1.to_owned());
        let notes = note(step).into_iter().chain(facts).join(", ");
        let gap = (step.omitted_before > 0).then(|| format!("({} more)", step.omitted_before));
        gap.into_iter().chain([if notes.is_empty() { name } else { format!("{name} ({notes})") }])
    };
    steps.iter().enumerate().flat_map(describe).join(" -> ")
}

pub fn path(report: &Report, steps: &[Call]) -> String {
    path_with(report, steps, |_| None)
}

/// A path with each function's frame.
pub fn stack_path(report: &Report, steps: &[Call]) -> String {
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
