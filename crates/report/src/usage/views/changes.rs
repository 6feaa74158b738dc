//! How two builds differ, as a table for a terminal or in Markdown.

use itertools::Itertools;

use super::{Extent, Style, align, file_name};
use crate::usage::diff::{Diff, Entry, Verdict};
use crate::usage::messages;
use crate::usage::words::{count, printable};

const HEADINGS: [&str; 4] = ["Verdict", "GPU", "Kernel", "Change"];
const VERDICTS: [(Verdict, &str, Style); 5] = [
    (Verdict::Worse, "worse", Style::Red),
    (Verdict::Changed, "changed", Style::Plain),
    (Verdict::New, "new", Style::Plain),
    (Verdict::Better, "better", Style::Green),
    (Verdict::Gone, "gone", Style::Plain),
];

pub fn headline(diff: &Diff<'_>) -> String {
    if diff.entries.is_empty() {
        return format!("No kernel has changed ({} compared)", diff.unchanged);
    }
    let counts = diff.entries.iter().counts_by(|entry| entry.verdict);
    let parts =
        VERDICTS.iter().filter_map(|(verdict, word, _)| Some(format!("{} {word}", counts.get(verdict)?)));
    format!("Kernels: {}, {} unchanged", parts.format(", "), diff.unchanged)
}

fn cells(entry: &Entry<'_>, extent: Extent) -> (Style, [String; 4]) {
    let (row, (_, word, style)) = (entry.row(), VERDICTS[entry.verdict as usize]);
    let kernel = row.kernel;
    let change = match entry.verdict {
        Verdict::New => format!(
            "waves {}, VGPRs {}, LDS {}, stack {}, spills {}",
            kernel.waves().map_or("?".to_owned(), |waves| waves.to_string()),
            kernel.vgprs(),
            kernel.lds_bytes(),
            kernel.stack_bytes(),
            kernel.spills.worst()
        ),
        Verdict::Gone => format!("was in {}", printable(file_name(&row.summary.module))),
        _ => messages::differences(&entry.differences),
    };
    (style, [word.to_owned(), printable(row.gpu()).into_owned(), extent.name(&kernel.id), change])
}

fn rest(diff: &Diff<'_>, most: usize) -> Option<String> {
    let all = count(diff.entries.len() as u64, "change");
    (diff.entries.len() > most)
        .then(|| format!("These are the first {most} of {all}. To see all, add --all.\n"))
}

pub fn table(diff: &Diff<'_>, extent: Extent) -> String {
    let rows = diff.entries.iter().take(extent.most_rows).map(|entry| cells(entry, extent)).collect_vec();
    let table = if rows.is_empty() { String::new() } else { format!("\n{}", align(HEADINGS, rows, 0)) };
    format!("{}\n{table}{}", headline(diff), rest(diff, extent.most_rows).unwrap_or_default())
}

/// In a code span nothing is markup, a link or a mention. Only the table's own bar needs an escape.
fn code(text: &str) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let space = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{space}{}{space}{fence}", text.replace('\\', "\\\\").replace('|', "\\|"))
}

pub fn markdown(diff: &Diff<'_>, extent: Extent) -> String {
    let line = |entry: &Entry<'_>| {
        let (_, [word, gpu, name, change]) = cells(entry, extent);
        let (word, change) = match entry.verdict {
            Verdict::Worse => (format!("**{word}**"), change),
            Verdict::Gone => {
                (word, format!("was in {}", code(&printable(file_name(&entry.row().summary.module)))))
            }
            _ => (word, change),
        };
        format!("| {word} | {} | {} | {change} |\n", code(&gpu), code(&name))
    };
    let mut text = format!("**{}**\n", headline(diff));
    if !diff.entries.is_empty() {
        text += &format!("\n| {} |\n|---|---|---|---|\n", HEADINGS.join(" | "));
        text.extend(diff.entries.iter().take(extent.most_rows).map(line));
    }
    text.extend(rest(diff, extent.most_rows).map(|rest| format!("\n{rest}")));
    text
}
