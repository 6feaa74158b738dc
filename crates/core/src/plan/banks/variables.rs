//! Which variable an address is in.

use std::rc::Rc;

use itertools::Itertools;

use super::judge::Execution;
use super::value::{each, signed};
use crate::model::lds_code::Space;
use crate::model::symbol::SourceLine;

/// How far below a variable's start the known part of an index such as `i - 1` may lead.
const NEAR: i64 = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    pub offset: u64,
    /// 0 for dynamic LDS.
    pub size: u64,
    /// The bytes that each index of its array type steps by, from the first to the last.
    pub strides: Vec<u64>,
    /// The lines that access it, if it shares its bytes and debug info tells.
    pub lines: Rc<[SourceLine]>,
    /// Whether the user chose its layout, and not the back end.
    pub is_users: bool,
}

impl Variable {
    fn holds(&self, address: i64) -> bool {
        address >= self.offset as i64 && (self.size == 0 || address < (self.offset + self.size) as i64)
    }

    fn has_room(&self, bytes: i64) -> bool {
        self.size == 0 || bytes <= self.size as i64
    }
}

/// The lanes' addresses without what is unknown, rising.
fn known_parts(run: &Execution) -> Vec<i64> {
    let (row, lanes) = (run.address.row(0), if run.reach.sure == 0 { run.reach.may } else { run.reach.sure });
    each(lanes).map(|lane| signed(row[lane], 32)).sorted_unstable().collect()
}

/// Whether the lanes lie so that no variable can hold them all.
pub fn is_out_of_bounds(variables: &[Variable], run: &Execution) -> bool {
    let (parts, address) = (known_parts(run), &run.address);
    let (first, last) = (parts[0], parts[parts.len() - 1]);
    let fits = |variable: &Variable| match address.is_plain() {
        true => variable.holds(first) && variable.holds(last),
        false => variable.has_room(last - first + 1),
    };
    address.space == Space::Lds && address.is_exact() && !variables.is_empty() && !variables.iter().any(fits)
}

/// Whether each lane's address is known in every case.
pub fn is_known(run: &Execution) -> bool {
    run.address.is_plain() && run.address.unknown & run.reach.may == 0 && run.reach.sure != 0
}

/// The variables that the execution may be in, the likeliest first. `None` if it may be in any.
pub fn candidates(variables: &[Variable], run: &Execution, line: Option<&SourceLine>) -> Option<Vec<usize>> {
    let (address, is_known) = (&run.address, is_known(run));
    if address.space != Space::Lds && !(is_known && address.bits == 32) {
        return None;
    }
    let parts = known_parts(run);
    let holding = |at: i64| (0..variables.len()).filter(move |&index| variables[index].holds(at));
    let (first, middle, last) = (parts[0], parts[parts.len() / 2], parts[parts.len() - 1]);
    let mut found = holding(first).filter(|&index| variables[index].holds(last)).collect_vec();
    if !is_known {
        let starts_one = variables.iter().any(|variable| variable.offset as i64 == first);
        let others = [first, middle, last, first + NEAR].into_iter().take(if starts_one { 1 } else { 4 });
        found = found.into_iter().chain(others.flat_map(holding)).unique().collect();
        if address.unknown == 0 && address.is_exact() && run.reach.sure != 0 {
            found.retain(|&index| variables[index].has_room(last - first + 1));
        }
    } else if found.is_empty() {
        found = parts.iter().flat_map(|&part| holding(part)).unique().collect();
    } else if address.cases() > 1 {
        let others = address.parts(run.reach.sure).flat_map(|part| holding(signed(part, 32)));
        found = found.into_iter().chain(others).unique().collect();
    }
    let may_be_at = |&index: &usize| {
        let lines = &variables[index].lines;
        lines.is_empty() || line.is_none_or(|line| lines.contains(line))
    };
    if found.iter().any(may_be_at) {
        found.retain(may_be_at);
    }
    Some(found).filter(|found| !found.is_empty())
}
