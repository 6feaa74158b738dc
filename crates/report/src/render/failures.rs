//! The gate's outcome in sentences. Each failure has a budget's key or an id, which docs/findings.md explains.

use itertools::{Itertools, chain};

use super::changes::list;
use crate::gate::breaches::Breach;
use crate::gate::budgets::Budget;
use crate::gate::comparison::{Change, Difference, Regression, Verdict};
use crate::gate::{Failure, Outcome};
use crate::model::findings::FindingKind;
use crate::model::{Identity, Row, gpu_of_target};
use crate::names::spellings;
use crate::wording::phrases::{about, about_kernel, count, full_name, keyword, printable};
use crate::wording::{advice, banks, causes, findings};

fn why_unbounded(row: Row<'_>) -> Option<String> {
    let why =
        || causes::finding(row, FindingKind::UnboundedStack).unwrap_or("its stack is dynamic".to_owned());
    row.kernel.has_unbounded_stack().then(why)
}

fn cause(row: Row<'_>, budget: Budget, limit: u64) -> Option<String> {
    let (kernel, own, callee) = (row.kernel, row.kernel.spills, row.kernel.callee_spills());
    match budget {
        Budget::MaxLds => causes::of_lds(row),
        Budget::MaxStack => causes::of_stack(row, limit),
        Budget::MaxVgprs => causes::of_vgprs(row),
        Budget::MinOccupancy => causes::of_occupancy(row),
        Budget::MaxSpills if callee.total() > own.total() => causes::of_callee_spills(row),
        Budget::MaxVgprSpills if callee.vgprs > own.vgprs => causes::of_callee_spills(row),
        Budget::MaxSpills | Budget::MaxVgprSpills => {
            let counts = format!("{} and {}", count(own.vgprs, "VGPR"), count(own.sgprs, "SGPR"));
            Some(chain!([counts], kernel.occupancy.as_ref().and_then(advice::against_spills)).join("; "))
        }
        Budget::MaxBankWays => {
            let worst = kernel.banks()?.conflicts.iter().rev().max_by_key(|conflict| conflict.ways)?;
            Some(format!("{}: {}", banks::conflict(kernel, worst), printable(&worst.advice)))
        }
    }
}

fn broken(row: Row<'_>, budget: Budget, limit: u64, value: u64) -> String {
    let why = why_unbounded(row).filter(|_| budget == Budget::MaxStack);
    let added = row.kernel.lds_bytes() - row.kernel.declared.lds_bytes;
    let what = match budget {
        Budget::MaxLds if added > 0 => {
            format!("uses {} of LDS, {added} from its launch, over", count(value, "byte"))
        }
        Budget::MaxLds => format!("uses {} of LDS, over", count(value, "byte")),
        Budget::MaxStack if why.is_some() => format!("uses at least {} of stack, over", count(value, "byte")),
        Budget::MaxStack => format!("uses {} of stack, over", count(value, "byte")),
        Budget::MaxVgprs => format!("uses {}, over", count(value, "VGPR")),
        Budget::MinOccupancy => format!("has an occupancy of {}, under", count(value, "wave")),
        Budget::MaxSpills => format!("spills {}, over", count(value, "register")),
        Budget::MaxVgprSpills => format!("spills {}, over", count(value, "VGPR")),
        Budget::MaxBankWays => format!("has an LDS bank conflict of {value} ways, over"),
    };
    let cause = cause(row, budget, limit).map(|cause| format!(": {cause}")).unwrap_or_default();
    let why = why.map(|why| format!("; {why}")).unwrap_or_default();
    format!("{what} {}={limit}{cause}{why}", keyword(budget))
}

fn complaint(row: Row<'_>, breach: Breach) -> String {
    match breach {
        Breach::Broken { budget, limit, value } => broken(row, budget, limit, value),
        Breach::UnboundedStack(limit) => format!(
            "cannot be held to max-stack={limit}: {}. To check only its known part, add 'allow-unbounded-stack'",
            why_unbounded(row).unwrap_or_default()
        ),
        Breach::UnknownOccupancy(limit) => format!(
            "cannot be held to min-occupancy={limit}: this release cannot tell its occupancy on '{}'",
            printable(&row.kernel.processor)
        ),
        Breach::UnknownBanks(limit) if row.kernel.occupancy.is_none() => format!(
            "cannot be held to max-bank-ways={limit}: this release cannot tell its bank conflicts on '{}'",
            printable(&row.kernel.processor)
        ),
        Breach::UnknownBanks(limit) => format!(
            "cannot be held to max-bank-ways={limit}: its bank conflicts are not known. Only amdgpu-resource-usage \
             finds them; check a report that this release's pass wrote with the same block"
        ),
        Breach::Race(index) => format!("fails no-races: it {}", findings::with_id(row, &row.kernel.findings[index])),
        Breach::UnknownRaces if row.kernel.occupancy.is_none() => format!(
            "cannot be held to no-races: this release does not know the waves of '{}'",
            printable(&row.kernel.processor)
        ),
        Breach::UnknownRaces => "cannot be held to no-races: its races were not looked for. Only amdgpu-resource-usage \
                                 finds them; check a report that this release's pass wrote with the same launches"
            .to_owned(),
        Breach::EmptyBlock => "cannot be launched with block = 0 [impossible-launch]".to_owned(),
        Breach::BlockTooLarge { block, most } => {
            format!(
                "cannot be launched with block = {block}: it allows at most {} [impossible-launch]",
                count(most, "thread")
            )
        }
        Breach::BlockDoesNotFit { block, most } => {
            format!(
                "cannot be launched with block = {block}: its registers leave room for {} [impossible-launch]",
                count(most, "thread")
            )
        }
        Breach::LaunchTooLarge { bytes, most } => {
            format!(
                "cannot be launched: with its dynamic-lds it needs {bytes} bytes of LDS, and the GPU has {most} \
                 [impossible-launch]"
            )
        }
    }
}

fn regression(row: Row<'_>, kind: Regression, grown: &[Difference]) -> String {
    let (id, text, cause) = match (kind, grown) {
        (Regression::LostOccupancy, [Difference { before, after, .. }]) => {
            let text = format!("lost occupancy, from {before} to {}", count(*after, "wave"));
            ("lost-occupancy", text, causes::of_occupancy(row).map(|cause| format!(": {cause}")))
        }
        (Regression::LostOccupancy | Regression::UnknownOccupancy, _) => {
            let text =
                format!("may have lost occupancy, which this release cannot tell for it: {}", list(grown));
            ("unknown-occupancy", text, None)
        }
        (Regression::LostLaunch, _) => {
            let text = "may have lost occupancy: Triton's .json gave its launch in the baseline, and does not now; \
                        keep that file beside the code object";
            ("unknown-occupancy", text.to_owned(), None)
        }
        (Regression::MoreSpills, _) => {
            let cause = causes::of_callee_spills(row).map(|cause| format!("; {cause}"));
            ("more-spills", format!("has new spills: {}", list(grown)), cause)
        }
        (Regression::LargerStack, _) => {
            let cause = causes::of_stack(row, 0).map(|cause| format!("; {cause}"));
            ("larger-stack", format!("has a larger stack: {}", list(grown)), cause)
        }
    };
    format!("{text}{} [{id}]", cause.unwrap_or_default())
}

fn regressions(change: &Change<'_>) -> Vec<String> {
    let row = change.row();
    let complaints = match (change.verdict, &change.regressions[..]) {
        (Verdict::Trade, [(kind, _), ..]) => {
            let trade = if *kind == Regression::LostOccupancy { "fewer spills" } else { "more waves" };
            let cost = if *kind == Regression::LostOccupancy { "lost occupancy" } else { "has new spills" };
            vec![format!("{cost} in a trade for {trade}: {} [trade]", list(&change.differences))]
        }
        (_, all) => (all.chunk_by(|a, b| a.0 == b.0))
            .map(|same| regression(row, same[0].0, &same.iter().map(|it| it.1).collect_vec()))
            .collect(),
    };
    let old = match (spellings(&change.old.unwrap_or(row).kernel.id), spellings(&row.kernel.id)) {
        (old, new) if old.signature == new.signature => String::new(),
        (old, new) if old.label == new.label => "(compared with its earlier signature) ".to_owned(),
        (old, _) => format!("(compared with the earlier {}) ", old.label.concat()),
    };
    complaints.iter().map(|complaint| about_kernel(&row.kernel.id, &format!("{old}{complaint}"))).collect()
}

/// Each sentence comes with the file and the GPU that it is about.
pub fn sentences(outcome: &Outcome<'_>) -> Vec<(String, String)> {
    let words = |failure: &Failure<'_>| {
        let (report, row, sentences) = match *failure {
            Failure::Breach(row, it) => {
                (row.report, Some(row), vec![about_kernel(&row.kernel.id, &complaint(row, it))])
            }
            Failure::Regression(ref change) => (change.row().report, change.new, regressions(change)),
            Failure::CalleeSpills(report, function, ref grown) => (
                report,
                None,
                vec![about(function, &format!("has new spills: {} [more-spills]", list(grown)))],
            ),
            Failure::NotCompiled(report, function) => {
                let check = if outcome.comparison.is_some() { "compared" } else { "held to a budget" };
                let text = format!("did not compile, so it cannot be {check} [not-compiled]");
                (report, None, vec![about(function, &text)])
            }
            Failure::NotCompiledInBaseline(row) => {
                let text =
                    "did not compile when the baseline was made, so it cannot be compared; write a new one";
                (row.report, Some(row), vec![about_kernel(&row.kernel.id, &format!("{text} [not-compiled]"))])
            }
        };
        let place = format!("{} ({})", report.module, row.map_or(gpu_of_target(&report.target), Row::gpu));
        sentences.into_iter().map(|sentence| (place.clone(), sentence)).collect_vec()
    };
    outcome.failures.iter().flat_map(words).collect()
}

/// `@k meets`, or `@k and 2 others meet`.
fn first_of(first: &Identity, all: usize, verb: &str) -> String {
    match all as u64 - 1 {
        0 => format!("{} {verb}s", full_name(first)),
        others => format!("{} and {} {verb}", full_name(first), count(others, "other")),
    }
}

fn as_far_as_known(kernels: &[(Row<'_>, String)], key: &str) -> Option<String> {
    let (first, reasons) = kernels.first()?;
    Some(format!(
        "kernel {} {key} only as far as is known{} {}",
        first_of(&first.kernel.id, kernels.len(), "meet"),
        if kernels.len() == 1 { ":" } else { ". In the first," },
        printable(reasons)
    ))
}

/// What passes, but must not pass in silence.
pub fn caveats(
    Outcome { comparison, best_cases, unseen_lds, unseen_banks, unseen_races, new_processors, .. }: &Outcome<
        '_,
    >,
) -> Vec<String> {
    let disjoint = comparison.as_ref().filter(|it| {
        it.unchanged == 0
            && it.changes.iter().all(|change| matches!(change.verdict, Verdict::New | Verdict::Gone))
            && it.changes.iter().any(|change| change.new.is_some())
    });
    let spillers = comparison.as_ref().map_or(&[][..], |it| &it.new_spillers);
    chain!(
        disjoint.map(|_| "no kernel of this build is in the baseline".to_owned()),
        new_processors.iter().map(|gpu| format!("the baseline has no kernel for {}", printable(gpu))),
        spillers.first().map(|first| {
            let who = first_of(first, spillers.len(), "spill");
            format!("{who}, with no figures in the baseline; only max-spills and max-vgpr-spills hold new code")
        }),
        best_cases.first().map(|first| format!(
            "kernel {} min-occupancy only with some launches; to check the real ones, give {} in a \
             settings file",
            first_of(&first.kernel.id, best_cases.len(), "meet"),
            advice::missing_keys(best_cases.iter().map(|row| row.kernel))
        )),
        unseen_lds.first().map(|first| format!(
            "kernel {} max-lds only without what a launch may add; to count that, give dynamic-lds in a settings file",
            first_of(&first.kernel.id, unseen_lds.len(), "meet")
        )),
        as_far_as_known(unseen_banks, "max-bank-ways"),
        as_far_as_known(unseen_races, "no-races"),
    )
    .collect()
}
