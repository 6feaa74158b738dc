//! The gate. The pass and the command both call [`judge`], and only report its outcome differently.

pub mod breaches;
pub mod budgets;
pub mod comparison;
pub mod launches;
mod outdated;
mod pairing;
pub mod settings;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use self::breaches::Breach;
use self::comparison::{Change, Comparison, Difference, Verdict};
use self::settings::Settings;
use crate::model::{Function, Report, Row, rows};
use crate::wording::races;

#[derive(Debug)]
pub enum Failure<'r> {
    Breach(Row<'r>, Breach),
    Regression(Change<'r>),
    /// A kernel's figure shows only its worst callee, behind which another could begin to spill.
    CalleeSpills(&'r Report, &'r Function, Vec<Difference>),
    /// A kernel, or a function that one may call.
    NotCompiled(&'r Report, &'r Function),
    NotCompiledInBaseline(Row<'r>),
}

#[derive(Debug, Default)]
pub struct Outcome<'r> {
    pub comparison: Option<Comparison<'r>>,
    pub failures: Vec<Failure<'r>>,
    /// The build's processors that the baseline lacks.
    pub new_processors: Vec<&'r String>,
    /// These pass, but only as far as is known.
    pub best_cases: Vec<Row<'r>>,
    /// These meet `max-lds` only without what a launch may add.
    pub unseen_lds: Vec<Row<'r>>,
    pub unseen_banks: Vec<(Row<'r>, String)>,
    /// These meet `no-races`, but were not run whole, or race under guessed arguments.
    pub unseen_races: Vec<(Row<'r>, String)>,
}

/// Such a baseline would let everything pass.
#[derive(Debug, thiserror::Error)]
#[error("it was made for {theirs}, and this build is for {ours}")]
pub struct OtherGpu {
    theirs: String,
    ours: String,
}

fn new_processors<'r>(old: &'r [Report], new: &'r [Report]) -> Result<Vec<&'r String>, OtherGpu> {
    let [theirs, ours] =
        [old, new].map(|side| rows(side).map(|row| &row.kernel.processor).unique().sorted().collect_vec());
    if theirs.is_empty() || ours.is_empty() || theirs.iter().any(|gpu| ours.contains(gpu)) {
        return Ok(ours.into_iter().filter(|gpu| !theirs.contains(gpu)).collect());
    }
    Err(OtherGpu { theirs: theirs.iter().join(", "), ours: ours.iter().join(", ") })
}

fn regressions<'r>(old: &[Report], comparison: &Comparison<'r>) -> Vec<Failure<'r>> {
    let unmeasured: FxHashSet<&str> = old.iter().flat_map(Report::failed).map(|it| &*it.id.name).collect();
    let kernels = comparison.changes.iter().filter_map(|change| match change.verdict {
        Verdict::Worse | Verdict::Trade => Some(Failure::Regression(change.clone())),
        Verdict::New if unmeasured.contains(&*change.row().kernel.id.name) => {
            Some(Failure::NotCompiledInBaseline(change.row()))
        }
        _ => None,
    });
    let callees = comparison.callee_spills.iter();
    kernels
        .chain(callees.map(|(report, callee, grown)| Failure::CalleeSpills(report, callee, grown.clone())))
        .collect()
}

/// The launches of the settings must have been applied to `build`.
pub fn judge<'r>(
    settings: &Settings,
    baseline: Option<&'r [Report]>,
    build: &'r [Report],
) -> Result<Outcome<'r>, OtherGpu> {
    let mut outcome = Outcome::default();
    if let Some(old) = baseline {
        outcome.new_processors = new_processors(old, build)?;
        outcome.failures = regressions(old, outcome.comparison.insert(comparison::compare(old, build)));
    }
    for row in rows(build) {
        let budgets = settings.budgets_for(&row.kernel.id);
        outcome.failures.extend(breaches::of(row.kernel, budgets).map(|breach| Failure::Breach(row, breach)));
        outcome
            .best_cases
            .extend(budgets.min_occupancy.filter(|&it| breaches::is_best_case(row.kernel, it)).map(|_| row));
        let meets_lds = budgets.max_lds.is_some_and(|limit| row.kernel.lds_bytes() <= limit);
        outcome.unseen_lds.extend((meets_lds && row.kernel.has_unknown_lds()).then_some(row));
        let reasons = budgets.max_bank_ways.and_then(|limit| breaches::unseen_banks(row.kernel, limit.get()));
        outcome.unseen_banks.extend(reasons.map(|all| (row, all)));
        let reasons = (budgets.no_races == Some(true)).then(|| races::unseen(row.kernel)).flatten();
        outcome.unseen_races.extend(reasons.map(|all| (row, all)));
    }
    let is_gated = |it: &&Function| {
        baseline.is_some()
            || if it.is_kernel() { settings.budgets_for(&it.id).has_limits() } else { settings.has_budgets() }
    };
    for report in build {
        outcome.failures.extend(report.failed().filter(is_gated).map(|it| Failure::NotCompiled(report, it)));
    }
    Ok(outcome)
}
