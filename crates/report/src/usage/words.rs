//! The phrases that the table, the remarks and the messages share.

use amdgpu_rs_core::model::symbol::{SourceLine, Symbol};
pub use amdgpu_rs_core::text::printable;
use itertools::Itertools;

use super::schema::{Bound, Function, FunctionKind, Identity, Limiter, NextStep, Occupancy, Report, Step};

/// The longest name that a table row or a call path shows whole.
const LONGEST_NAME: usize = 72;

/// Replaces what stands more than `depth` brackets deep with dots.
fn fold(name: &str, [open, close]: [char; 2], depth: usize) -> String {
    let (mut folded, mut level) = (String::new(), 0);
    for c in name.chars() {
        level -= usize::from(c == close && level > 0);
        if level <= depth {
            folded.push(c);
        }
        level += usize::from(c == open);
        folded += if c == open && level == depth + 1 { "..." } else { "" };
    }
    folded
}

/// A name without parameters that fits a line. Template arguments go next, the innermost first.
pub fn brief(id: &Identity) -> String {
    let mut name = printable(&id.demangled).into_owned();
    if id.demangled != id.name {
        let plain = name.trim_start_matches("void ").replace("(anonymous namespace)::", "");
        let pieces = plain.split("operator()").map(|piece| fold(piece, ['(', ')'], 0).replace("(...)", ""));
        name = pieces.collect::<Vec<_>>().join("operator()");
    }
    let fits = |text: &String| text.chars().count() <= LONGEST_NAME;
    [usize::MAX - 1, 1, 0].into_iter().map(|depth| fold(&name, ['<', '>'], depth)).find(fits).unwrap_or_else(
        || {
            let letters: Vec<char> = fold(&name, ['<', '>'], 0).chars().collect();
            format!("...{}", String::from_iter(&letters[letters.len() + 3 - LONGEST_NAME..]))
        },
    )
}

pub fn located(text: String, id: &Identity) -> String {
    match &id.source {
        Some(source) => format!("{text} [{}:{}]", printable(&source.file), source.line),
        None => text,
    }
}

fn spelled(id: &Identity) -> String {
    if id.demangled == id.name { format!("@{}", brief(id)) } else { brief(id) }
}

/// As the source names it, for reading.
pub fn label(id: &Identity) -> String {
    located(spelled(id), id)
}

/// As the IR names it too, for diagnostics.
pub fn full_name(id: &Identity) -> String {
    let source = id.source.as_ref().map(|at| SourceLine { file: at.file.clone(), line: at.line });
    let demangled = if id.demangled == id.name { id.name.clone() } else { brief(id) };
    printable(&Symbol { name: id.name.clone(), demangled, source }.to_string()).into_owned()
}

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

/// What would give more waves, if anything would.
pub fn advice(limiters: &[Limiter], step: Option<NextStep>) -> Option<String> {
    if let Some(step) = step {
        let savings = [
            (step.free_vgprs > 0).then(|| count(step.free_vgprs, "VGPR")),
            (step.free_sgprs > 0).then(|| count(step.free_sgprs, "SGPR")),
            (step.free_lds_bytes > 0).then(|| count(step.free_lds_bytes, "LDS byte")),
        ];
        return Some(format!(
            "free {} for {} waves",
            savings.into_iter().flatten().join(" and "),
            step.waves
        ));
    }
    if limiters.contains(&Limiter::WavesPerEu) {
        return Some("raise the maximum in amdgpu-waves-per-eu".to_owned());
    }
    (limiters != [Limiter::Hardware]).then(|| "use another work-group size".to_owned())
}

/// `4 of 8 waves, limited by VGPRs; free 24 VGPRs for 5 waves`
pub fn occupancy(occupancy: &Occupancy, bound: Bound) -> String {
    let waves = format!("{} of {} waves", bounded(bound, occupancy.waves), occupancy.max_waves);
    match &occupancy.advice {
        Some(advice) => format!("{waves}, limited by {}; {advice}", limiters(occupancy)),
        None => waves,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(demangled: &str) -> String {
        brief(&Identity { name: "_Z".to_owned(), demangled: demangled.to_owned(), source: None })
    }

    #[test]
    fn parameters_are_left_out() {
        assert_eq!(of("void f<int>(int (*)(int))::tile"), "f<int>::tile");
        assert_eq!(of("(anonymous namespace)::Sum::operator()(int) const"), "Sum::operator() const");
    }

    #[test]
    fn long_names_lose_their_innermost_arguments_first() {
        let inner = "config<1u, 2u, 3u, 4u, 5u, 6u, 7u, 8u, 9u, 10u, 11u, 12u, 13u, 14u>";
        assert_eq!(of(&format!("void ns::scan<{inner}, int>(int*)")), "ns::scan<config<...>, int>");
        assert_eq!(of(&format!("void scan<{}int>(int*)", "long, ".repeat(20))), "scan<...>");
        assert_eq!(of(&"é".repeat(100)), format!("...{}", "é".repeat(69)));
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(of("a\n\u{1b}[2Jb"), "a\\n\\u{1b}[2Jb");
    }
}
