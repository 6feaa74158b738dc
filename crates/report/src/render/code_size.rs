//! The totals of code under the table.

use super::layout::{Layout, PLAIN};
use crate::analysis::code_size::{CodeSize, Total};
use crate::model::Report;
use crate::wording::phrases::{count, printable};

/// Unless the totals are asked for.
const MOST_TEMPLATES: usize = 5;

fn table(heading: &str, totals: &[Total], layout: Layout) -> String {
    let line = |it: &Total| {
        let [kernels, code, repeated] = [it.count, it.bytes, it.repeated_bytes].map(|it| it.to_string());
        (PLAIN, [kernels, code, repeated, printable(&it.group).into_owned()])
    };
    layout.align(["Kernels", "Code", "Repeated", heading], totals.iter().map(line).collect(), 3)
}

/// Empty unless the totals are asked for, the list of kernels is cut, or code is repeated.
pub fn render(reports: &[Report], is_cut: bool, layout: Layout) -> String {
    let is_wanted = layout.has_code_totals || is_cut;
    if !is_wanted && reports.len() < 2 {
        return String::new();
    }
    let CodeSize { by_gpu, by_template } = CodeSize::of(reports);
    let has_repeats = by_gpu.iter().any(|it| it.repeated_bytes > 0);
    if by_gpu.is_empty() || !is_wanted && !has_repeats {
        return String::new();
    }
    let most = if layout.has_code_totals { layout.most_rows } else { MOST_TEMPLATES };
    let shown = &by_template[..most.min(by_template.len())];
    let mut text = format!("\n{}\n{}", table("GPU", &by_gpu, layout), table("Template", shown, layout));
    if has_repeats {
        text += "Repeated bytes are in further copies of kernels that several code objects hold.\n";
    }
    if shown.len() < by_template.len() {
        let (first, all) = (shown.len(), count(by_template.len() as u64, "template"));
        text += &format!("These are the largest {first} of {all}. To see all, add --sort code --all.\n");
    }
    text
}
