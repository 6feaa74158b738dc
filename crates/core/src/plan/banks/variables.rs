//! Which variable an address is in.

use std::rc::Rc;

use itertools::Itertools;

use super::judge::Execution;
use crate::model::lds_code::Space;
use crate::model::symbol::SourceLine;
use crate::plan::wave::bits::signed;
use crate::plan::wave::each;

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

/// The lanes' addresses without what is unknown.
fn lane_parts(run: &Execution) -> impl Iterator<Item = i64> {
    let (row, lanes) =
        (run.address.row(0), if run.predicate.sure == 0 { run.predicate.may } else { run.predicate.sure });
    each(lanes).map(move |lane| signed(row[lane], 32))
}

fn rising_parts(run: &Execution) -> Vec<i64> {
    lane_parts(run).sorted_unstable().collect()
}

/// Whether the lanes lie so that no variable can hold them all.
pub fn is_out_of_bounds(variables: &[Variable], run: &Execution) -> bool {
    let (parts, address) = (rising_parts(run), &run.address);
    let (first, last) = (parts[0], parts[parts.len() - 1]);
    let fits = |variable: &Variable| match address.is_plain() {
        true => variable.holds(first) && variable.holds(last),
        false => variable.has_room(last - first + 1),
    };
    matches!(address.space, Space::Lds(_))
        && address.is_exact()
        && !variables.is_empty()
        && !variables.iter().any(fits)
}

/// The variables that an execution is in.
pub struct Candidates {
    /// Those that the report names.
    pub likely: Vec<usize>,
    /// Those for which a remedy must be tried on this execution too.
    pub possible: Vec<usize>,
}

fn holding(variables: &[Variable], addresses: impl IntoIterator<Item = i64>) -> Vec<usize> {
    let holders = |at: i64| variables.iter().positions(move |variable| variable.holds(at));
    addresses.into_iter().flat_map(holders).unique().collect()
}

/// For an execution whose every address is known.
fn of_known(variables: &[Variable], run: &Execution) -> Candidates {
    let parts = rising_parts(run);
    let mut found = holding(variables, [parts[0]]);
    found.retain(|&index| variables[index].holds(parts[parts.len() - 1]));
    if found.is_empty() || run.address.cases() > 1 {
        found = holding(variables, run.address.parts(run.predicate.sure).map(|part| signed(part, 32)));
    }
    Candidates { likely: found.clone(), possible: found }
}

/// For an address with an unknown part. Its known part may lie outside the variable. So may its base, since the
/// optimizer folds constants into it, and derives one variable's address from another's.
fn guessed(variables: &[Variable], run: &Execution, base: i64) -> Candidates {
    let (parts, address) = (rising_parts(run), &run.address);
    let (first, middle, last) = (parts[0], parts[parts.len() / 2], parts[parts.len() - 1]);
    let starts = || variables.iter().map(|variable| variable.offset as i64);
    let is_start = |at: i64| starts().contains(&at);
    let just_after =
        |at: i64| starts().filter(move |&start| !is_start(at) && (at..=at + NEAR).contains(&start));
    let in_lane_order = lane_parts(run).collect_vec();
    let counts_down = in_lane_order.first() > in_lane_order.last();
    let origin = if counts_down { last } else { first };
    let mut likely = match () {
        () if is_start(origin) => vec![origin],
        () if counts_down => just_after(last).chain([last]).collect(),
        () => vec![middle],
    };
    if origin < base && !is_start(origin) && just_after(origin).next().is_none() {
        likely.push(base);
    }
    let others = [first, middle, last].into_iter().chain(just_after(first));
    let possible = likely.iter().copied().chain(others.filter(|_| !is_start(origin))).collect();
    let has_exact_span = address.unknown == 0 && address.is_exact() && run.predicate.sure != 0;
    let [likely, possible] = [likely, possible].map(|hints: Vec<i64>| {
        let mut found = holding(variables, hints);
        found.retain(|&index| !has_exact_span || variables[index].has_room(last - first + 1));
        found
    });
    Candidates { likely: if likely.is_empty() { possible.clone() } else { likely }, possible }
}

/// `None` if the execution may be in any variable.
pub fn candidates(variables: &[Variable], run: &Execution, line: Option<&SourceLine>) -> Option<Candidates> {
    let address = &run.address;
    let is_known = address.is_plain() && address.unknown & run.predicate.may == 0 && run.predicate.sure != 0;
    let mut found = match address.space {
        Space::Lds(base) if !is_known => guessed(variables, run, signed(base.into(), 32)),
        Space::Lds(_) => of_known(variables, run),
        _ if is_known && address.bits == 32 => of_known(variables, run),
        _ => return None,
    };
    let may_be_at = |&index: &usize| {
        let lines = &variables[index].lines;
        lines.is_empty() || line.is_none_or(|line| lines.contains(line))
    };
    for list in [&mut found.likely, &mut found.possible] {
        if list.iter().any(may_be_at) {
            list.retain(may_be_at);
        }
    }
    Some(found).filter(|found| !found.possible.is_empty())
}
