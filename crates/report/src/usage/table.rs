//! The report as text: one row a kernel, then the causes.

use itertools::Itertools;

use super::schema::{Bound, Kernel, Report, Severity, Step, Variable};
use super::words::{self, bounded, count};
use super::{advice, scratch};

/// Names come last, so that neither their length nor their script upsets a column.
const HEADINGS: [&str; 10] =
    ["#", "VGPRs", "AGPRs", "SGPRs", "LDS", "Stack", "Spills", "Waves", "Limiter", "Kernel"];
const FIRST_TEXT_COLUMN: usize = 8;

const LEGEND: &str = "Figures are as declared; (N) is what is needed. LDS and Stack are in bytes; + is dynamic.\n\
                      Spills are the kernel's own/the most in a callee. ! marks a warning.\n";
pub(super) const BEST_CASE: &str =
    "<= marks the best case. A settings file that gives block and dynamic-lds makes it exact.\n";
pub(super) const PROMOTED: &str = "a private array that the back end moved here, once for each thread allowed; a lower launch bound takes less";

fn beside(declared: String, needed: String, bound: Bound) -> String {
    if declared == needed && bound == Bound::Exact {
        return declared;
    }
    format!("{declared} ({})", bounded(bound, needed))
}

fn open_ended(bytes: u64, is_dynamic: bool) -> String {
    format!("{bytes}{}", if is_dynamic { "+" } else { "" })
}

fn row(number: usize, kernel: &Kernel) -> [String; 10] {
    let Kernel { declared, needed, bounds, occupancy, spills, .. } = kernel;
    let registers = |has: u32, needs: u32| beside(has.to_string(), needs.to_string(), bounds.registers);
    let has_warning = kernel.findings.iter().any(|finding| finding.severity == Severity::Warning);
    let spilled = spills.sgprs + spills.vgprs;
    [
        format!("{}{number}", if has_warning { "!" } else { "" }),
        registers(declared.vgprs, needed.vgprs),
        registers(declared.agprs, needed.agprs),
        registers(declared.sgprs, needed.sgprs),
        open_ended(declared.lds_bytes, bounds.lds == Bound::AtLeast),
        beside(
            open_ended(declared.stack_bytes, declared.dynamic_stack),
            needed.stack_bytes.to_string(),
            bounds.stack,
        ),
        if kernel.paths.spills.is_empty() {
            spilled.to_string()
        } else {
            format!("{spilled}/{}", spills.callee_sgprs + spills.callee_vgprs)
        },
        occupancy
            .as_ref()
            .map_or("?".to_owned(), |it| format!("{}/{}", bounded(bounds.occupancy, it.waves), it.max_waves)),
        occupancy.as_ref().map_or("?".to_owned(), words::limiters),
        words::brief(&kernel.id),
    ]
}

fn align(rows: &[[String; 10]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..HEADINGS.len() - 1).map(width).chain([0]).collect();
    let cell = |(column, text): (usize, &String)| match widths[column] {
        width if column < FIRST_TEXT_COLUMN => format!("{text:>width$}"),
        width => format!("{text:<width$}"),
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).join("  ") + "\n").collect()
}

fn variable(report: &Report, variable: &Variable) -> String {
    if variable.promoted {
        return format!("{} B: {}, {PROMOTED}", variable.size, words::label(&variable.id));
    }
    let size = if variable.dynamic { "dynamic".to_owned() } else { format!("{} B", variable.size) };
    let reach = match &variable.path[..] {
        [] => ", never reached".to_owned(),
        [_] => String::new(),
        path => format!(", by {}", words::path(report, path)),
    };
    let shared = if variable.shares_with.is_empty() { "" } else { " (overlaid)" };
    format!("{size} at {}{shared}: {}{reach}", variable.offset, words::label(&variable.id))
}

/// Each cause under its heading. A path of the kernel alone says nothing that the row does not.
pub fn causes(report: &Report, kernel: &Kernel) -> Vec<(&'static str, String)> {
    let Kernel { paths, occupancy, .. } = kernel;
    let own = |step: &Step| report.function(&step.function)?.own;
    let mut lines =
        occupancy.as_ref().map(|it| advice::lines(it, kernel.bounds.occupancy)).unwrap_or_default();
    let registers = [
        (
            "VGPRs",
            &paths.vgprs,
            words::path_with(report, &paths.vgprs, |step| Some(own(step)?.vgprs.to_string())),
        ),
        (
            "AGPRs",
            &paths.agprs,
            words::path_with(report, &paths.agprs, |step| Some(own(step)?.agprs.to_string())),
        ),
        (
            "SGPRs",
            &paths.sgprs,
            words::path_with(report, &paths.sgprs, |step| Some(own(step)?.sgprs.to_string())),
        ),
        ("Stack", &paths.stack, words::stack_path(report, &paths.stack)),
    ];
    lines.extend(
        registers.into_iter().filter(|line| line.1.len() > 1).map(|(heading, _, text)| (heading, text)),
    );
    lines.extend(scratch::lines(report, kernel));
    lines.extend(kernel.lds.variables.iter().map(|placed| ("LDS", variable(report, placed))));
    if kernel.lds.omitted_variables > 0 {
        lines.push(("LDS", format!("and {} smaller variables", kernel.lds.omitted_variables)));
    }
    lines.extend(kernel.lds.overlay_notes.iter().map(|note| ("LDS", words::printable(note).into_owned())));
    lines.extend(super::banks::lines(kernel));
    lines
}

pub(super) fn indented(lines: &[(&str, String)]) -> String {
    lines.iter().map(|(heading, line)| format!("   {heading:<8}{line}\n")).join("")
}

fn details(report: &Report, number: usize, kernel: &Kernel, is_ambiguous: bool) -> String {
    let findings = kernel.findings.iter().map(|finding| {
        (if finding.severity == Severity::Warning { "WARNING" } else { "Note" }, finding.message.clone())
    });
    let lines: Vec<_> = causes(report, kernel).into_iter().chain(findings).collect();
    if lines.is_empty() && !is_ambiguous {
        return String::new();
    }
    let name = words::located(words::printable(&kernel.id.demangled).into_owned(), &kernel.id);
    format!("\n{number}. {name}\n{}", indented(&lines))
}

pub fn render(report: &Report) -> String {
    let processors = report.kernels.iter().map(|kernel| &kernel.processor).filter(|name| !name.is_empty());
    let on = processors.unique().map(|name| format!(", {}", words::printable(name))).join("");
    let kernels = count(report.kernels.len() as u64, "kernel");
    let mut text = format!("Resource usage of {} ({kernels}{on})\n", words::printable(&report.module));
    if !report.kernels.is_empty() {
        let rows = (1..).zip(&report.kernels).map(|(number, kernel)| row(number, kernel));
        text += &align(&[HEADINGS.map(str::to_owned)].into_iter().chain(rows).collect::<Vec<_>>());
        text += LEGEND;
        if report.kernels.iter().any(|kernel| kernel.bounds.occupancy == Bound::AtMost) {
            text += BEST_CASE;
        }
    }
    let namesakes = report.kernels.iter().counts_by(|kernel| words::brief(&kernel.id));
    for (number, kernel) in (1..).zip(&report.kernels) {
        text += &details(report, number, kernel, namesakes[&words::brief(&kernel.id)] > 1);
    }
    text.extend(report.failed_kernels().map(|kernel| format!("\nNot compiled: {}\n", words::label(kernel))));
    text
}
