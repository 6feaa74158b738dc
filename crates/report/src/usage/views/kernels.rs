//! A build's kernels as text: a summary for each GPU, and a row for each kernel.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Extent, Style, align, file_name};
use crate::usage::schema::Bound;
use crate::usage::summary::{Row, Summary};
use crate::usage::words::{self, bounded, count, printable};
use crate::usage::{advice, banks, scratch, table};

/// The JSON and the page have the advice for the rest.
const MOST_ADVISED: usize = 10;

fn summary_by_gpu(rows: &[Row<'_>]) -> String {
    let mut by_gpu: BTreeMap<&str, [usize; 4]> = BTreeMap::new();
    for row in rows {
        let kernel = row.kernel;
        let facts = [
            true,
            kernel.spills.worst() > 0,
            kernel.stack_bytes() > 0 || kernel.has_unbounded_stack(),
            kernel.occupancy.as_ref().is_some_and(|it| it.safe_waves() < it.max_waves.div_ceil(2)),
        ];
        let counts = by_gpu.entry(row.gpu()).or_default();
        counts.iter_mut().zip(facts).for_each(|(count, holds)| *count += usize::from(holds));
    }
    let line = |(gpu, counts): (&str, [usize; 4])| {
        let [all, spill, stack, low] = counts.map(|count| count.to_string());
        (Style::Plain, [all, spill, stack, low, printable(gpu).into_owned()])
    };
    align(
        ["Kernels", "Spill", "Use stack", "Under half occupancy", "GPU"],
        by_gpu.into_iter().map(line).collect(),
        4,
    )
}

fn line(row: Row<'_>, names_file: bool, extent: Extent) -> (Style, [String; 10]) {
    let (kernel, declared) = (row.kernel, row.kernel.declared);
    let needed = kernel.needed.unwrap_or(declared);
    let figure = |has: u64, needs: u64, is_open: bool| {
        let beside = if has == needs { String::new() } else { format!(" ({needs})") };
        format!("{has}{}{beside}", if is_open { "+" } else { "" })
    };
    let registers = |has: u32, needs: u32| figure(has.into(), needs.into(), false);
    let occupancy = kernel.occupancy.as_ref();
    let mut name = words::located(extent.name(&kernel.id), &kernel.id);
    if names_file && kernel.id.source.is_none() {
        name += &format!(" [{}]", printable(file_name(&row.summary.module)));
    }
    let cells = [
        registers(declared.vgprs, needed.vgprs),
        registers(declared.agprs, needed.agprs),
        registers(declared.sgprs, needed.sgprs),
        figure(declared.lds_bytes, kernel.lds_bytes(), kernel.bounds.lds != Bound::Exact),
        figure(declared.stack_bytes, needed.stack_bytes, declared.dynamic_stack),
        match kernel.spills.in_callee() {
            0 => kernel.spills.own().to_string(),
            callee => format!("{}/{callee}", kernel.spills.own()),
        },
        occupancy.map_or("?".to_owned(), |it| {
            format!("{}/{}", bounded(kernel.bounds.occupancy, it.waves), it.max_waves)
        }),
        occupancy.map_or("?".to_owned(), words::limiters),
        printable(row.gpu()).into_owned(),
        if row.has_warning() { format!("! {name}") } else { name },
    ];
    let style = match (row.has_warning(), kernel.spills.worst() > 0) {
        (true, _) => Style::Red,
        (false, true) => Style::Yellow,
        (false, false) => Style::Plain,
    };
    (style, cells)
}

fn advice_for(row: Row<'_>, extent: Extent) -> Option<String> {
    let (kernel, occupancy) = (row.kernel, row.kernel.occupancy.as_ref()?);
    let mut lines = advice::lines(occupancy, kernel.bounds.occupancy);
    lines.extend(row.detail().into_iter().flat_map(|(report, kernel)| scratch::lines(report, kernel)));
    lines.extend(row.detail().into_iter().flat_map(|(_, kernel)| banks::lines(kernel)));
    lines.extend(advice::cannot_launch(occupancy, kernel.declared.vgprs).map(|text| ("WARNING", text)));
    let name = words::located(extent.name(&kernel.id), &kernel.id);
    (!lines.is_empty()).then(|| format!("\n{name} ({})\n{}", printable(row.gpu()), table::indented(&lines)))
}

pub fn render(summaries: &[Summary], rows: &[Row<'_>], extent: Extent) -> String {
    const HEADINGS: [&str; 10] =
        ["VGPRs", "AGPRs", "SGPRs", "LDS", "Stack", "Spills", "Waves", "Limiter", "GPU", "Kernel"];
    let most = extent.most_rows;
    let (kernels, objects) =
        (count(rows.len() as u64, "kernel"), count(summaries.len() as u64, "code object"));
    let mut text = format!("{kernels} in {objects}\n");
    if rows.len() > most {
        text += &format!("\n{}", summary_by_gpu(rows));
    }
    let shown = &rows[..most.min(rows.len())];
    if !shown.is_empty() {
        let names_file = !summaries.iter().map(|summary| &summary.module).all_equal();
        text += &format!(
            "\n{}",
            align(HEADINGS, shown.iter().map(|&row| line(row, names_file, extent)).collect(), 7)
        );
        text += "LDS and Stack are in bytes; + is dynamic.";
        if shown
            .iter()
            .any(|row| row.kernel.needed.is_some() || row.kernel.lds_bytes() > row.kernel.declared.lds_bytes)
        {
            text += " (N) is what is needed. Spills are the kernel's own/the most in a callee. ! marks a warning.";
        }
        text += "\n";
        if shown.iter().any(|row| row.kernel.bounds.occupancy == Bound::AtMost) {
            text += table::BEST_CASE;
        }
    }
    if rows.len() > most {
        text += &format!(
            "These are the first {most} of {kernels}. To see all, add --all, --csv FILE or --html FILE.\n"
        );
    }
    text.extend(shown.iter().filter_map(|&row| advice_for(row, extent)).take(MOST_ADVISED));
    let failed = summaries.iter().flat_map(Summary::failed);
    text.extend(failed.map(|function| format!("Not compiled: {}\n", words::label(&function.id))));
    text
}
