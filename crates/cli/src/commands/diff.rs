use std::slice::from_ref;

use amdgpu_rs_report::usage::budgets::Budgets;
use amdgpu_rs_report::usage::diff::diff;
use amdgpu_rs_report::usage::summary::Summary;
use amdgpu_rs_report::usage::views::changes;
use amdgpu_rs_report::usage::words;
use anyhow::Result;

use crate::arguments::Diff;
use crate::input::{Lines, Reader};
use crate::terminal;

pub fn run(arguments: &Diff) -> Result<()> {
    let reader = Reader::new(&arguments.selection, Budgets::default())?;
    let old = reader.read(from_ref(&arguments.old), from_ref(&arguments.new), Lines::Skip)?;
    let new = reader.read(from_ref(&arguments.new), from_ref(&arguments.old), Lines::Skip)?;
    reader.warn_of_unmatched(&[&old, &new]);
    let [old, new] = [old, new].map(|side| reader.select(side));
    for function in old.iter().chain(&new).flat_map(Summary::failed) {
        terminal::warn(&words::about_kind(
            function.kind,
            &function.id,
            "did not compile, so it cannot be compared",
        ));
    }
    let render = if arguments.markdown { changes::markdown } else { changes::table };
    terminal::print(&render(&diff(&old, &new), arguments.table.extent()))
}
