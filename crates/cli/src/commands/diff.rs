use std::cmp::Reverse;
use std::slice::from_ref;

use amdgpu_rs_report::gate::budgets::Budgets;
use amdgpu_rs_report::gate::comparison::compare;
use amdgpu_rs_report::model::Report;
use amdgpu_rs_report::render::changes;
use amdgpu_rs_report::render::order::Order;
use amdgpu_rs_report::wording::phrases::about;
use anyhow::Result;

use crate::arguments::Diff;
use crate::input::{Purpose, Reader};
use crate::terminal;

pub fn run(arguments: &Diff) -> Result<()> {
    let reader = Reader::new(&arguments.selection, Budgets::default())?;
    let old = reader.read(from_ref(&arguments.old), from_ref(&arguments.new), Purpose::Compare)?;
    let new = reader.read(from_ref(&arguments.new), from_ref(&arguments.old), Purpose::Compare)?;
    reader.warn_of_unmatched(&[&old, &new]);
    let (old, new) = (reader.select_old(old, &new), reader.select(new));
    for function in old.iter().chain(&new).flat_map(Report::failed) {
        terminal::warn(&about(function, "did not compile, so it cannot be compared"));
    }
    let render = if arguments.markdown { changes::markdown } else { changes::table };
    let mut comparison = compare(&old, &new);
    comparison.changes.retain(|change| reader.is_selected(&change.row().kernel.id));
    comparison.add_up_code([&old, &new], |id| reader.is_selected(id));
    if arguments.sort == Order::Code {
        comparison.changes.sort_by_key(|change| Reverse(change.code_growth()));
    }
    terminal::print(&render(&comparison, arguments.table.layout()))
}
