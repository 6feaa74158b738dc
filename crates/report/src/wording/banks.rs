//! Bank conflicts and their remedies in words.

use amdgpu_rs_core::plan::banks::Obstacle;
use itertools::Itertools;

use super::phrases::{blocks, count, printable};
use crate::model::banks::{Conflict, Layout, Remedy, Unknown, UnknownReason};
use crate::model::{Bound, Kernel, LaunchSize, Source};
use crate::names::label;

pub(crate) const UNNAMED: &str = "an LDS variable that cannot be told";
pub(crate) const SHARED: &str = "no layout is known to suit the other kernels that use this variable";
const NO_ROOM: &str = "padding would help, but then the LDS would not fit";
pub(super) const COMPILE_AGAIN: &str =
    "compile again with these settings, by 'amdgpu-rs report -- COMPILER ...' or the pass's config=";
const HEADING: &str = "Banks";
const MOST_SHOWN: usize = 5;

/// From gfx11 on, the assembly has other names for the same instructions.
pub(crate) fn instruction(name: &str, gpu: &str) -> String {
    const RENAMED: [(&str, &str); 12] = [
        ("2st64", "_2addr_stride64"),
        ("read2", "read_2addr"),
        ("write2", "write_2addr"),
        ("ds_read", "ds_load"),
        ("ds_write", "ds_store"),
        ("cmpst", "cmpstore"),
        ("wrxchg", "storexchg"),
        ("dwordx2", "b64"),
        ("dwordx3", "b96"),
        ("dwordx4", "b128"),
        ("dword", "b32"),
        ("_ubyte", "_u8"),
    ];
    let is_renamed = ["gfx11", "gfx12", "gfx13"].iter().any(|family| gpu.starts_with(family));
    RENAMED.iter().filter(|_| is_renamed).fold(name.to_owned(), |name, (old, new)| name.replace(old, new))
}

pub(crate) fn why_no_remedy(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::UnknownVariable => "no remedy can be checked without knowing the variable",
        Obstacle::UnknownUse => {
            "no remedy can be checked, since another access that may be to this variable is not known"
        }
        Obstacle::NotUsers => {
            "the back end chose this layout; an index that is a constant keeps the array in registers"
        }
        Obstacle::Limit => "the search for a remedy ran out of steps",
        Obstacle::NothingHelps => {
            "no padding or xor swizzle was found that helps without making another access worse"
        }
    }
}

fn times(factor: u64) -> String {
    if factor == 1 { String::new() } else { format!(" * {factor}") }
}

fn change(remedy: &Remedy) -> String {
    let (unit, index) =
        remedy.element_bytes.filter(|&bytes| bytes > 0).map_or((1, "byte offset"), |bytes| (bytes, "index"));
    let row = remedy.layout.row_bytes() / unit;
    match (remedy.layout, remedy.declared_row) {
        (Layout::Padding { pad_bytes, .. }, true) => {
            format!("pad its rows from {row} to {} elements", row.saturating_add(pad_bytes / unit))
        }
        (Layout::Padding { pad_bytes, .. }, false) => {
            let units = if unit == 1 && remedy.element_bytes.is_none() { "bytes" } else { "elements" };
            let sizes = match remedy.variable_bytes.zip(remedy.added_bytes) {
                Some((old, added)) => {
                    format!("from {} to {} {units}", old / unit, old.saturating_add(added) / unit)
                }
                None => format!("from n to n + n / {row}{} {units}", times(pad_bytes / unit)),
            };
            format!("pad it {sizes}, and replace each {index} i by i + i / {row}{}", times(pad_bytes / unit))
        }
        (Layout::Swizzle { unit_bytes, rows, .. }, true) => {
            format!("replace each [r][c] by [r][c ^ (r % {rows}{})]", times(unit_bytes / unit))
        }
        (Layout::Swizzle { unit_bytes, rows, .. }, false) => {
            format!("replace each {index} i by i ^ (i / {row} % {rows}{})", times(unit_bytes / unit))
        }
    }
}

fn cost(remedy: &Remedy, waves: u32) -> String {
    let bytes = match (remedy.added_bytes, remedy.layout) {
        (None, Layout::Padding { row_bytes, pad_bytes }) => {
            format!("{pad_bytes} B more for every {row_bytes}")
        }
        (None | Some(0), _) => "no more LDS".to_owned(),
        (Some(bytes), _) => format!("{bytes} B more"),
    };
    match remedy.waves {
        None => bytes,
        Some(after) if after == waves => format!("{bytes}, still {}", count(waves, "wave")),
        Some(0) => format!("{bytes}, which does not fit"),
        Some(after) => format!("{bytes}, {} instead of {waves}", count(after, "wave")),
    }
}

pub(crate) fn remedies(remedies: &[Remedy], waves: u32) -> String {
    let one = |remedy: &Remedy| {
        let left =
            if remedy.ways > 1 { format!("leaves at most {} ways; ", remedy.ways) } else { String::new() };
        format!("{} ({left}{})", change(remedy), cost(remedy, waves))
    };
    if remedies.is_empty() { NO_ROOM.to_owned() } else { remedies.iter().map(one).join(", or ") }
}

pub(super) fn place(source: &Source) -> String {
    format!("{}:{}", printable(&source.file), source.line)
}

pub(super) fn variable(kernel: &Kernel, indices: &[usize]) -> String {
    let variables = indices.iter().filter_map(|&index| kernel.variables().get(index));
    let names = variables.map(|variable| label(&variable.id)).join(" or ");
    if names.is_empty() { UNNAMED.to_owned() } else { names }
}

fn shown_by(assumptions: &[String]) -> String {
    match assumptions {
        [] => "in the first block".to_owned(),
        all => format!("in the first block if {}", printable(&all.join(", "))),
    }
}

/// Such as `32-way conflict on tile at a.hip:8 (ds_read_b32, loop depth 1)`.
pub(crate) fn conflict(kernel: &Kernel, conflict: &Conflict) -> String {
    let names = variable(kernel, &conflict.variables);
    let at = conflict.source.as_ref().map(|source| format!(" at {}", place(source))).unwrap_or_default();
    let from = conflict
        .inlined_at
        .as_ref()
        .map(|source| format!(", inlined at {}", place(source)))
        .unwrap_or_default();
    format!(
        "{}{}-way conflict on {names}{at}{from} ({}{}, loop depth {}{}{})",
        if conflict.bound == Bound::Exact { "" } else { "at least " },
        conflict.ways,
        if conflict.count > 1 { format!("{} x ", conflict.count) } else { String::new() },
        printable(&conflict.instruction),
        conflict.loop_depth,
        conflict.launch.map(|launch| format!(", in {}", blocks(launch))).unwrap_or_default(),
        conflict.assumes.as_deref().map(|all| format!(", {}", shown_by(all))).unwrap_or_default()
    )
}

/// Whether the settings say more of the blocks than the analysis knew, and enough to settle them.
fn came_too_late(kernel: &Kernel) -> bool {
    kernel.banks().is_some_and(|banks| {
        let is_line = banks.check.reads_axis[1..] == [false; 2];
        let is_settled = |it: LaunchSize| it.shape.is_some() || is_line && it.block.is_some();
        kernel.launches().all(is_settled) && !banks.check.blocks().all(is_settled)
    })
}

fn reason(kernel: &Kernel, unknown: &Unknown) -> String {
    let why = match unknown.reason {
        UnknownReason::Memory => "with an index from memory",
        UnknownReason::Block if came_too_late(kernel) => {
            &format!("for want of the block when this report was made; {COMPILE_AGAIN}")
        }
        UnknownReason::Block => "for want of the block's shape, which a settings file can give",
        UnknownReason::Index => "with an index that cannot be followed",
        UnknownReason::Lanes => "under a condition that may switch lanes off",
        UnknownReason::Phases => {
            "that may conflict, but AMD has not documented which lanes this instruction serves together"
        }
        UnknownReason::Pointer => "through a pointer that may not be to LDS",
        UnknownReason::Call => "behind recursion or a function pointer",
        UnknownReason::Untraced => "whose address the back end does not tell",
        UnknownReason::Limit => "in more code than the analysis follows",
        UnknownReason::Other => "for another reason",
    };
    let most = unknown.most_ways.map(|ways| format!("up to {ways} ways"));
    let example = most
        .into_iter()
        .chain(unknown.source.as_ref().map(|source| format!("at {}", place(source))))
        .join(" ");
    format!(
        "{} {why}{}",
        unknown.accesses,
        if example.is_empty() { example } else { format!(" ({example})") }
    )
}

pub(crate) fn not_known(kernel: &Kernel) -> Option<String> {
    let Some(check) = kernel.banks().map(|banks| &banks.check) else {
        let has_block = kernel.launches().any(|launch| launch.block.is_some());
        let is_stale = kernel.detail.is_some() && kernel.has_lds() && has_block;
        return is_stale.then(|| format!("not known for this block; {COMPILE_AGAIN}"));
    };
    let (unknown, all) = (check.unknown_accesses(), check.accesses);
    let reasons = check.unknown.iter().map(|unknown| reason(kernel, unknown)).join("; ");
    (unknown > 0).then(|| {
        format!("not known for {unknown} of {all} LDS access{}: {reasons}", if all == 1 { "" } else { "es" })
    })
}

/// For the table and the remarks. Advice follows the first conflict that it is for.
pub fn lines(kernel: &Kernel) -> Vec<(&'static str, String)> {
    let Some(banks) = kernel.banks() else {
        return Vec::from_iter(not_known(kernel).map(|line| (HEADING, line)));
    };
    let (shown, mut lines) = (&banks.conflicts[..banks.conflicts.len().min(MOST_SHOWN)], Vec::new());
    for (index, one) in shown.iter().enumerate() {
        let is_first = shown[..index].iter().all(|earlier| earlier.variables != one.variables);
        let advice = if is_first { format!(": {}", printable(&one.advice)) } else { String::new() };
        lines.push(conflict(kernel, one) + &advice);
    }
    let more = (banks.conflicts.len() - shown.len()).saturating_add(banks.check.omitted_conflicts);
    lines.extend((more > 0).then(|| format!("and {} no worse than these", count(more as u64, "conflict"))));
    if !shown.is_empty() && banks.check.block.is_none() && kernel.launches().any(|it| it.block.is_none()) {
        lines.push("the block's size is not known, and is taken to fill whole waves".to_owned());
    }
    lines.extend(not_known(kernel));
    lines.into_iter().map(|line| (HEADING, line)).collect()
}
