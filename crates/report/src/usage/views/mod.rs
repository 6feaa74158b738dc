//! Views of a whole build, and of how two builds differ.

pub mod changes;
pub mod csv;
pub mod kernels;
pub mod order;

use itertools::Itertools;

use super::schema::Identity;
use super::words;

/// How much a table shows.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub most_rows: usize,
    pub has_full_names: bool,
}

impl Extent {
    fn name(self, id: &Identity) -> String {
        if self.has_full_names { words::printable(&id.demangled).into_owned() } else { words::brief(id) }
    }
}

/// A terminal's styles. The command strips them from anything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Bold,
    Red,
    Green,
    Yellow,
}

impl Style {
    pub fn paint(self, text: &str) -> String {
        let code = match self {
            Style::Plain => return text.to_owned(),
            Style::Bold => 1,
            Style::Red => 31,
            Style::Green => 32,
            Style::Yellow => 33,
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}

/// The first `numbers` columns are set to the right, and the last is not padded.
fn align<const N: usize>(headings: [&str; N], rows: Vec<(Style, [String; N])>, numbers: usize) -> String {
    let rows = [(Style::Bold, headings.map(str::to_owned))].into_iter().chain(rows).collect_vec();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row.1[column].chars().count()).max().unwrap_or(0));
    let cell = |(column, text): (usize, &String)| {
        let padding = " ".repeat(if column + 1 == N { 0 } else { widths[column] - text.chars().count() });
        if column < numbers { padding + text } else { format!("{text}{padding}") }
    };
    rows.iter().map(|(style, row)| style.paint(&row.iter().enumerate().map(cell).join("  ")) + "\n").collect()
}

/// `dir/lib.a(k.o)` as `lib.a(k.o)`.
fn file_name(module: &str) -> &str {
    let path = module.split('(').next().unwrap_or(module);
    &module[path.rfind('/').map_or(0, |slash| slash + 1)..]
}
