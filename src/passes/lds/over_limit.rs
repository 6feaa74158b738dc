//! The error for kernels that need more LDS than there is.

use std::cmp::Reverse;

use amdgpu_rs_core::model::lds_map::{KernelLds, PlacedVariable};
use amdgpu_rs_core::text::printable;
use itertools::Itertools;

const KERNELS_SHOWN: usize = 4;
const VARIABLES_SHOWN: usize = 16;

pub struct Excess {
    pub lds: KernelLds,
    pub limit: u64,
    /// Whose limit it is; without one, the address space's.
    pub cpu: Option<String>,
    /// A pass parameter with which the kernel fits, and its size then.
    pub remedy: Option<(&'static str, u64)>,
}

fn variable_line(variable: &PlacedVariable) -> String {
    let cause = match variable.path.as_slice() {
        [] => "carried in the module struct".to_owned(),
        [_] => "used by the kernel itself".to_owned(),
        path => format!("through {}", path.iter().map(|function| &function.demangled).format(" -> ")),
    };
    format!("  {:>10}  {}, {cause}", variable.size, variable.symbol)
}

fn kernel_lines(Excess { lds, limit, cpu, remedy }: Excess) -> Vec<String> {
    let owner = cpu.unwrap_or_else(|| "32-bit addresses".to_owned());
    let mut lines = vec![format!(
        "kernel {} needs {} bytes of LDS, which exceeds the limit of {limit} for {owner}:",
        lds.kernel, lds.bytes
    )];
    let by_size =
        lds.variables.iter().filter(|v| v.size > 0).sorted_by_key(|v| Reverse(v.size)).collect_vec();
    let (shown, rest) = by_size.split_at(by_size.len().min(VARIABLES_SHOWN));
    lines.extend(shown.iter().copied().map(variable_line));
    if !rest.is_empty() {
        lines.push(format!(
            "  {:>10}  in {} smaller variables",
            rest.iter().map(|v| v.size).sum::<u64>(),
            rest.len()
        ));
    }
    if lds.padding() > 0 {
        lines.push(format!("  {:>10}  padding", lds.padding()));
    }
    lines.extend(lds.overlay_notes.iter().map(|note| format!("  {note}")));
    lines.push(match remedy {
        Some((parameter, size)) => {
            format!("  With the pass parameter '{parameter}' it takes {size} bytes, and fits.")
        }
        None => format!("  Save {} bytes: shrink these variables, or split the kernel.", lds.bytes - limit),
    });
    lines
}

pub fn message(mut kernels: impl ExactSizeIterator<Item = Excess>) -> String {
    let mut lines = kernels.by_ref().take(KERNELS_SHOWN).flat_map(kernel_lines).collect_vec();
    if kernels.len() > 0 {
        lines.push(format!("and {} more kernels exceed the limit", kernels.len()));
    }
    lines.iter().map(|line| printable(line)).join("\n")
}
