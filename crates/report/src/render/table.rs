//! The table of the pass and the command: a row for each kernel, and then the causes.

use std::collections::{BTreeMap, HashMap};

use anstyle::Style;
use itertools::{Itertools, chain};

use super::code_size;
use super::layout::{Layout, PLAIN, RED, YELLOW, file_name};
use crate::model::findings::Severity;
use crate::model::{Bound, Figures, Report, Row};
use crate::wording::phrases::{self, bounded, count, printable};
use crate::wording::{advice, causes, findings};

/// Names come last, so that neither their length nor their script upsets a column.
const HEADINGS: [&str; 11] =
    ["VGPRs", "AGPRs", "SGPRs", "LDS", "Stack", "Spills", "Code", "Waves", "Limiter", "GPU", "Kernel"];
const LEGEND: &str = "Figures are as declared; (N) is what is needed. LDS, Stack and Code are in bytes; + is dynamic.\n\
                      Spills are the kernel's own/the most in a callee. ! marks a warning.\n";
/// Unless all rows are asked for. Warnings are shown for every row.
const MOST_EXPLAINED: usize = 10;

fn summary_by_gpu(rows: &[Row<'_>], layout: Layout) -> String {
    let mut by_gpu: BTreeMap<&str, [usize; 5]> = BTreeMap::new();
    for row in rows {
        let kernel = row.kernel;
        let facts = [
            true,
            kernel.has_warning(),
            kernel.most_vgpr_spills() > 0,
            kernel.stack_bytes() > 0 || kernel.has_unbounded_stack(),
            kernel.occupancy.as_ref().is_some_and(|it| it.safe_waves() < it.max_waves.div_ceil(2)),
        ];
        let counts = by_gpu.entry(row.gpu()).or_default();
        counts.iter_mut().zip(facts).for_each(|(count, holds)| *count += usize::from(holds));
    }
    let line = |(gpu, counts): (&str, [usize; 5])| {
        let [all, warned, spill, stack, low] = counts.map(|count| count.to_string());
        (PLAIN, [all, warned, spill, stack, low, printable(gpu).into_owned()])
    };
    let headings = ["Kernels", "Warnings", "Spill VGPRs", "Use stack", "Under half occupancy", "GPU"];
    layout.align(headings, by_gpu.into_iter().map(line).collect(), 5)
}

/// Without a line, the file tells namesakes apart. `files` counts the paths that have each file name.
fn name(Row { report, kernel }: Row<'_>, files: &HashMap<&str, usize>, layout: Layout) -> String {
    match &kernel.id.source {
        None if files.values().take(2).sum::<usize>() > 1 => {
            let file =
                Some(file_name(&report.module)).filter(|name| files[name] == 1).unwrap_or(&report.module);
            format!("{} [{}]", layout.name(&kernel.id), printable(file))
        }
        source => layout.name(&kernel.id) + &phrases::place(source.as_ref()),
    }
}

fn open_ended(bytes: u64, is_dynamic: bool) -> String {
    format!("{bytes}{}", if is_dynamic { "+" } else { "" })
}

fn beside(declared: String, needed: String) -> String {
    if declared == needed { declared } else { format!("{declared} ({needed})") }
}

fn cells(row: Row<'_>, name: String) -> (Style, [String; 11]) {
    let (kernel, declared, occupancy) = (row.kernel, row.kernel.declared, row.kernel.occupancy.as_ref());
    let detail = kernel.detail.as_deref();
    let registers = |of: fn(Figures) -> u32| match detail {
        Some(detail) => beside(of(declared).to_string(), bounded(detail.registers_bound, of(detail.needed))),
        None => of(declared).to_string(),
    };
    let [stack, lds] =
        [(declared.stack_bytes, declared.dynamic_stack), (declared.lds_bytes, kernel.has_dynamic_lds)]
            .map(|(bytes, is_dynamic)| open_ended(bytes, is_dynamic));
    let cells = [
        registers(|it| it.vgprs),
        registers(|it| it.agprs),
        registers(|it| it.sgprs),
        if kernel.lds_bytes() > declared.lds_bytes {
            beside(lds, kernel.lds_bytes().to_string())
        } else if kernel.may_have_dynamic_lds && kernel.has_unknown_lds() {
            bounded(Bound::AtLeast, lds)
        } else {
            lds
        },
        detail.map_or(stack.clone(), |it| beside(stack, bounded(it.stack_bound, it.needed.stack_bytes))),
        match kernel.callee_spills().total() {
            0 => kernel.spills.total().to_string(),
            callee => format!("{}/{callee}", kernel.spills.total()),
        },
        kernel.code_bytes.map_or("?".to_owned(), |bytes| bytes.to_string()),
        occupancy.map_or("?".to_owned(), |it| {
            format!("{}/{}", bounded(kernel.occupancy_bound(), it.waves), it.max_waves)
        }),
        occupancy.map_or("?".to_owned(), phrases::limiters),
        printable(row.gpu()).into_owned(),
        if kernel.has_warning() { format!("! {name}") } else { name },
    ];
    let style = match (kernel.has_warning(), kernel.most_vgpr_spills() > 0) {
        (true, _) => RED,
        (false, true) => YELLOW,
        (false, false) => PLAIN,
    };
    (style, cells)
}

/// Explains figures that other tools, which read the metadata, do not show.
fn overruled(Row { kernel, .. }: Row<'_>) -> Option<(&'static str, String)> {
    let list = |it: Figures| {
        let registers =
            [(it.vgprs, "VGPR"), (it.agprs, "AGPR"), (it.sgprs, "SGPR")].map(|(n, kind)| count(n, kind));
        chain!(
            registers,
            [count(it.lds_bytes, "LDS byte"), open_ended(it.stack_bytes, it.dynamic_stack) + " stack bytes"]
        )
    };
    let noted = list(kernel.noted?).zip(list(kernel.declared)).filter(|(noted, given)| noted != given);
    let noted = noted.map(|pair| pair.0).join(", ");
    Some(("Figures", format!("are its descriptor's, which the hardware obeys; its metadata says {noted}")))
}

fn explanation(row: Row<'_>, number: usize, name: &str) -> Option<String> {
    let findings = row.kernel.findings.iter().map(|finding| {
        (
            if finding.severity() == Severity::Warning { "WARNING" } else { "Note" },
            findings::with_id(row, finding),
        )
    });
    let lines = chain!(causes::lines(row), overruled(row), findings)
        .map(|(heading, line)| format!("   {heading:<8}{line}\n"))
        .join("");
    (!lines.is_empty()).then(|| format!("\n{number}. {name} ({})\n{lines}", printable(row.gpu())))
}

fn title(reports: &[Report], rows: &[Row<'_>]) -> String {
    let kernels = count(rows.len() as u64, "kernel");
    let [report] = reports else {
        return format!("{kernels} in {}\n", count(reports.len() as u64, "code object"));
    };
    let gpus = rows.iter().map(|row| &row.kernel.processor).filter(|name| !name.is_empty()).unique().sorted();
    let gpus = gpus.map(|name| format!(", {}", printable(name))).join("");
    format!("Resource usage of {} ({kernels}{gpus})\n", printable(&report.module))
}

pub fn render(reports: &[Report], rows: &[Row<'_>], layout: Layout) -> String {
    let (shown, mut text) = (&rows[..layout.most_rows.min(rows.len())], title(reports, rows));
    let files = &reports.iter().map(|report| &*report.module).unique().counts_by(file_name);
    if shown.len() < rows.len() {
        text += &format!("\n{}\n", summary_by_gpu(rows, layout));
    }
    if !shown.is_empty() {
        text += &layout.align(
            HEADINGS,
            shown.iter().map(|&row| cells(row, name(row, files, layout))).collect(),
            8,
        );
        text += LEGEND;
    }
    if shown.iter().any(|row| row.kernel.may_have_dynamic_lds && row.kernel.has_unknown_lds()) {
        text += ">= marks LDS that a launch may add to; the binary does not tell.\n";
    }
    text.extend(advice::best_case(shown.iter().map(|row| row.kernel)).map(|line| line + "\n"));
    if shown.len() < rows.len() {
        let (first, all) = (shown.len(), count(rows.len() as u64, "kernel"));
        text += &format!(
            "These are the first {first} of {all}. To see all, add --all, --csv FILE or --html FILE.\n"
        );
    }
    let mut explained = 0;
    let room = if layout.most_rows == usize::MAX { usize::MAX } else { MOST_EXPLAINED };
    for &row in shown {
        if (explained < room || row.kernel.has_warning())
            && let Some(lines) = explanation(row, explained + 1, &name(row, files, layout))
        {
            text += &lines;
            explained += 1;
        }
    }
    text += &code_size::render(reports, shown.len() < rows.len(), layout);
    text.extend(
        reports
            .iter()
            .flat_map(Report::failed)
            .map(|it| format!("\nNot compiled: {}\n", phrases::mention(&it.id))),
    );
    text
}
