//! How two builds differ, as a table for a terminal or in Markdown.

use anstyle::Style;
use itertools::Itertools;

use super::layout::{GREEN, Layout, PLAIN, RED, YELLOW, file_name};
use crate::gate::comparison::{Change, Comparison, Difference, Figure, Verdict};
use crate::wording::phrases::{count, place, printable};

const HEADINGS: [&str; 4] = ["Verdict", "GPU", "Kernel", "Change"];
const VERDICTS: [(Verdict, &str, Style); 6] = [
    (Verdict::Worse, "worse", RED),
    (Verdict::Trade, "trade", YELLOW),
    (Verdict::Changed, "changed", PLAIN),
    (Verdict::New, "new", PLAIN),
    (Verdict::Better, "better", GREEN),
    (Verdict::Gone, "gone", PLAIN),
];

pub fn headline(diff: &Comparison<'_>) -> String {
    if diff.changes.is_empty() {
        return format!("No kernel has changed ({} compared)", diff.unchanged);
    }
    let counts = diff.changes.iter().counts_by(|change| change.verdict);
    let parts =
        VERDICTS.iter().filter_map(|(verdict, word, _)| Some(format!("{} {word}", counts.get(verdict)?)));
    format!("Kernels: {}, {} unchanged", parts.format(", "), diff.unchanged)
}

fn difference(&Difference { figure, with_callees, before, after }: &Difference) -> String {
    let name = match figure {
        Figure::Waves => "waves",
        Figure::Vgprs => "VGPRs",
        Figure::Agprs => "AGPRs",
        Figure::Sgprs => "SGPRs",
        Figure::Lds => "LDS",
        Figure::Stack => "stack",
        Figure::DynamicStack => "dynamic stack",
        Figure::VgprSpills => "VGPR spills",
        Figure::SgprSpills => "SGPR spills",
        Figure::Code => "code",
        Figure::KnownLaunch => "known launch",
    };
    let (needed, in_callee) = match figure {
        _ if !with_callees => ("", ""),
        Figure::VgprSpills | Figure::SgprSpills => ("", " in a callee"),
        _ => ("needed ", ""),
    };
    let [before, after] = [before, after].map(|value| match figure {
        Figure::DynamicStack | Figure::KnownLaunch => (if value == 0 { "no" } else { "yes" }).to_owned(),
        _ => value.to_string(),
    });
    format!("{needed}{name}{in_callee} {before} -> {after}")
}

pub(super) fn list(differences: &[Difference]) -> String {
    // A needed figure is worth a word only where it moves unlike the declared one.
    let is_echo = |it: &Difference| {
        it.with_callees && !it.is_spill() && differences.contains(&Difference { with_callees: false, ..*it })
    };
    differences.iter().filter(|it| !is_echo(it)).map(difference).join(", ")
}

/// `quote` marks what comes from the user.
fn cells(change: &Change<'_>, layout: Layout, quote: fn(&str) -> String) -> (Style, [String; 4]) {
    let (row, (_, word, style)) = (change.row(), VERDICTS[change.verdict as usize]);
    let kernel = row.kernel;
    let code = kernel.code_bytes.map(|bytes| format!(", code {bytes}")).unwrap_or_default();
    let what = match change.verdict {
        Verdict::New => format!(
            "waves {}, VGPRs {}, LDS {}, stack {}, spills {}{code}",
            kernel.waves().map_or("?".to_owned(), |waves| waves.to_string()),
            kernel.vgprs(),
            kernel.lds_bytes(),
            kernel.stack_bytes(),
            kernel.most_spills()
        ),
        Verdict::Gone if row.report.module.is_empty() => format!("was in the baseline{code}"),
        Verdict::Gone => format!("was in {}{code}", quote(&printable(file_name(&row.report.module)))),
        _ => list(&change.differences),
    };
    let name = layout.name(&kernel.id) + &place(kernel.id.source.as_ref());
    (style, [word.to_owned(), quote(&printable(row.gpu())), quote(&name), what])
}

fn rest(diff: &Comparison<'_>, most: usize) -> Option<String> {
    let all = count(diff.changes.len() as u64, "change");
    (diff.changes.len() > most)
        .then(|| format!("These are the first {most} of {all}. To see all, add --all.\n"))
}

/// `Code on gfx90a: 400 -> 500 bytes (+100)`, for each GPU where it differs.
fn growth(diff: &Comparison<'_>, quote: fn(&str) -> String) -> Vec<String> {
    let totals =
        diff.code_bytes.iter().filter(|(_, [before, after])| before != after && !diff.changes.is_empty());
    let line = |(gpu, &[before, after]): (&&str, &[u64; 2])| {
        let growth = i128::from(after) - i128::from(before);
        format!("Code on {}: {before} -> {after} bytes ({growth:+})", quote(&printable(gpu)))
    };
    totals.map(line).collect()
}

pub fn table(diff: &Comparison<'_>, layout: Layout) -> String {
    let rows =
        diff.changes.iter().take(layout.most_rows).map(|it| cells(it, layout, str::to_owned)).collect_vec();
    let table =
        if rows.is_empty() { String::new() } else { format!("\n{}", layout.align(HEADINGS, rows, 0)) };
    let growth = growth(diff, str::to_owned).iter().map(|line| format!("{line}\n")).join("");
    let gap = if growth.is_empty() { "" } else { "\n" };
    format!("{}\n{table}{}{gap}{growth}", headline(diff), rest(diff, layout.most_rows).unwrap_or_default())
}

/// In a code span nothing is markup, a link or a mention. Only the table's own bar needs an escape.
fn code(text: &str) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let space = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{space}{}{space}{fence}", text.replace('\\', "\\\\").replace('|', "\\|"))
}

pub fn markdown(diff: &Comparison<'_>, layout: Layout) -> String {
    let line = |change: &Change<'_>| {
        let (_, [word, gpu, name, what]) = cells(change, layout, code);
        let word = if change.regressions.is_empty() { word } else { format!("**{word}**") };
        format!("| {word} | {gpu} | {name} | {what} |\n")
    };
    let mut text = format!("**{}**\n", headline(diff));
    if !diff.changes.is_empty() {
        text += &format!("\n| {} |\n|---|---|---|---|\n", HEADINGS.join(" | "));
        text.extend(diff.changes.iter().take(layout.most_rows).map(line));
    }
    text.extend(rest(diff, layout.most_rows).map(|rest| format!("\n{rest}")));
    text.extend(growth(diff, code).iter().map(|line| format!("\n{line}\n")));
    text
}
