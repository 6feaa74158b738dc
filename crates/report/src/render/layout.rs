//! Columns and colours.

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use crate::model::Identity;
use crate::names::label;
use crate::wording::phrases::printable;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub most_rows: usize,
    pub has_full_names: bool,
    pub has_colour: bool,
    /// The size of the code is what the reader asks about.
    pub has_code_totals: bool,
}

pub const PLAIN: Style = Style::new();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

impl Layout {
    /// The pass's.
    pub const WHOLE: Layout =
        Layout { most_rows: usize::MAX, has_full_names: false, has_colour: false, has_code_totals: false };

    pub(super) fn name(self, id: &Identity) -> String {
        if self.has_full_names { printable(&id.demangled).into_owned() } else { label(id) }
    }

    /// The first `numbers` columns are set to the right, and the last is not padded.
    pub(super) fn align<const N: usize>(
        self,
        headings: [&str; N],
        rows: Vec<(Style, [String; N])>,
        numbers: usize,
    ) -> String {
        let rows = [(PLAIN.bold(), headings.map(str::to_owned))].into_iter().chain(rows).collect_vec();
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| row.1[column].chars().count()).max().unwrap_or(0)
        });
        let cell = |(column, text): (usize, &String)| {
            let padding = " ".repeat(if column + 1 == N { 0 } else { widths[column] - text.chars().count() });
            if column < numbers { padding + text } else { format!("{text}{padding}") }
        };
        let line = |(style, row): &(Style, [String; N])| {
            let style = if self.has_colour { *style } else { PLAIN };
            format!("{style}{}{style:#}\n", row.iter().enumerate().map(cell).join("  "))
        };
        rows.iter().map(line).collect()
    }
}

/// `dir/lib.a(k.o)` as `lib.a(k.o)`.
pub(super) fn file_name(module: &str) -> &str {
    let path = module.split('(').next().unwrap_or(module);
    &module[path.rfind('/').map_or(0, |slash| slash + 1)..]
}
