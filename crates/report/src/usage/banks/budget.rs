//! `max-bank-ways`. Only a certain conflict breaks it, and whatever it could not judge is said.

use itertools::Itertools;

use super::schema::Banks;
use super::wording;
use crate::usage::schema::{Bound, Kernel};
use crate::usage::settings::Settings;
use crate::usage::summary::{Row, Summary, rows};
use crate::usage::words::{self, count, printable};

fn findings(row: Row<'_>) -> Option<(&Kernel, &Banks)> {
    let (_, kernel) = row.detail()?;
    Some((kernel, kernel.lds.banks.as_ref()?))
}

/// `None` for a kernel that has LDS, and whose conflicts were not looked for.
pub fn certain_ways(row: Row<'_>) -> Option<u64> {
    let Some((_, banks)) = findings(row) else {
        let has_lds = row.kernel.lds_bytes() > 0 || row.kernel.bounds.lds != Bound::Exact;
        return (!has_lds).then_some(1);
    };
    Some(banks.conflicts.iter().map(|conflict| conflict.ways).fold(1, u32::max).into())
}

/// The worst conflict, and its advice.
pub fn cause(kernel: &Kernel) -> Option<String> {
    let worst = kernel.lds.banks.as_ref()?.conflicts.iter().rev().max_by_key(|conflict| conflict.ways)?;
    Some(format!("{}: {}", wording::conflict(kernel, worst), printable(&worst.advice)))
}

/// Why a kernel that passes may still have more ways.
fn doubt(row: Row<'_>, limit: u32) -> Option<String> {
    let (kernel, Banks { check, .. }) = findings(row).filter(|_| certain_ways(row) <= Some(limit.into()))?;
    let gpu = (!check.documented_gpu && check.accesses > 0)
        .then(|| format!("no table of phases is known for '{}'", printable(&kernel.processor)));
    let open = check.most_ways.is_none_or(|most| most > limit).then(|| match wording::not_known(check) {
        Some(accesses) => format!("the ways are {accesses}"),
        None => "a conflict may have more ways than are certain".to_owned(),
    });
    let external = (kernel.calls.external && super::has_lds(kernel))
        .then(|| "it calls code outside the module".to_owned());
    Some(gpu.into_iter().chain(external).chain(open).join(", and ")).filter(|reasons| !reasons.is_empty())
}

/// A sentence about the kernels that meet the budget only as far as is known.
pub fn caveat(settings: &Settings, summaries: &[Summary]) -> Option<String> {
    let mut doubtful = rows(summaries).filter_map(|row| {
        Some((row, doubt(row, settings.budgets_for(&row.kernel.id).max_bank_ways?.get())?))
    });
    let (first, why) = doubtful.next()?;
    let name = words::full_name(&first.kernel.id);
    Some(match doubtful.count() as u64 {
        0 => format!("kernel {name} meets max-bank-ways only as far as is known: {why}"),
        others => format!(
            "kernel {name} and {} meet max-bank-ways only as far as is known. In the first, {why}",
            count(others, "other")
        ),
    })
}
