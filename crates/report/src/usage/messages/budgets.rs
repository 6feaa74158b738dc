//! A sentence for each broken budget.

use super::causes::{fillers, finding, lds_cause, occupancy_cause, occupancy_limit, vgpr_cause};
use crate::usage::budgets::{Breach, Budget, Violation};
use crate::usage::schema::FindingKind;
use crate::usage::summary::{Kernel, Row};
use crate::usage::words::{self, count};
use crate::usage::{advice, banks};

fn why_unbounded(row: Row<'_>) -> Option<&str> {
    let finding = row.detail().and_then(|(_, kernel)| kernel.finding(FindingKind::UnboundedStack));
    let why = finding.map_or("its stack is dynamic", |finding| &finding.message);
    row.kernel.has_unbounded_stack().then_some(why)
}

/// Only the pass knows most causes.
fn cause(row: Row<'_>, budget: Budget, limit: u64) -> Option<String> {
    let spills = row.kernel.spills;
    if budget == Budget::MaxSpills && spills.own() >= spills.in_callee() {
        let counts = format!("{} and {}", count(spills.vgprs, "VGPR"), count(spills.sgprs, "SGPR"));
        let advice = row.kernel.occupancy.as_ref().and_then(advice::against_spills);
        return Some(advice.map_or(counts.clone(), |advice| format!("{counts}; {advice}")));
    }
    let Some((report, kernel)) = row.detail() else {
        return row.kernel.occupancy.as_ref().filter(|_| budget == Budget::MinOccupancy).map(occupancy_limit);
    };
    Some(match budget {
        Budget::MaxLds => lds_cause(report, kernel),
        Budget::MaxStack => {
            let surplus =
                finding(kernel, FindingKind::SurplusStack).filter(|_| kernel.needed.stack_bytes <= limit);
            surplus
                .unwrap_or_else(|| words::stack_path(report, &kernel.paths.stack) + &fillers(&kernel.scratch))
        }
        Budget::MaxVgprs => vgpr_cause(report, kernel),
        Budget::MinOccupancy => occupancy_cause(report, kernel),
        Budget::MaxBankWays => banks::budget::cause(kernel)?,
        Budget::MaxSpills => {
            format!("the callee that spills most is at {}", words::path(report, &kernel.paths.spills))
        }
    })
}

fn broken(row: Row<'_>, budget: Budget, limit: u64, value: u64) -> String {
    let why = why_unbounded(row).filter(|_| budget == Budget::MaxStack);
    let added = row.kernel.lds_bytes() - row.kernel.declared.lds_bytes;
    let what = match budget {
        Budget::MaxLds if added > 0 => {
            format!("uses {} of LDS, {added} from its launch, over", count(value, "byte"))
        }
        Budget::MaxLds => format!("uses {} of LDS, over", count(value, "byte")),
        Budget::MaxStack => {
            format!("uses {}{} of stack, over", why.map_or("", |_| "at least "), count(value, "byte"))
        }
        Budget::MaxVgprs => format!("uses {}, over", count(value, "VGPR")),
        Budget::MinOccupancy => format!("has an occupancy of {}, under", count(value, "wave")),
        Budget::MaxSpills => format!("spills {}, over", count(value, "register")),
        Budget::MaxBankWays => format!("has an LDS bank conflict of {value} ways, over"),
    };
    let cause = cause(row, budget, limit).filter(|cause| !cause.is_empty());
    let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
    format!("{what} {}={limit}{cause}{}", budget.key(), why.map(|why| format!("; {why}")).unwrap_or_default())
}

fn complaint(row: Row<'_>, breach: Breach) -> String {
    match breach {
        Breach::Broken { budget, limit, value } => broken(row, budget, limit, value),
        Breach::UnboundedStack { limit } => format!(
            "cannot be held to max-stack={limit}: {}. To check only its known part, add 'allow-unbounded-stack'",
            why_unbounded(row).unwrap_or_default()
        ),
        Breach::UnknownOccupancy { limit } => format!(
            "cannot be held to min-occupancy={limit}: this release cannot tell its occupancy on '{}'",
            words::printable(&row.kernel.processor)
        ),
        Breach::UnknownBanks { limit } if row.kernel.occupancy.is_none() => format!(
            "cannot be held to max-bank-ways={limit}: this release cannot tell its bank conflicts on '{}'",
            words::printable(&row.kernel.processor)
        ),
        Breach::UnknownBanks { limit } => format!(
            "cannot be held to max-bank-ways={limit}: its bank conflicts are not known. Only amdgpu-resource-usage \
             finds them; check a report that this release's pass wrote with the same block"
        ),
        Breach::BlockTooLarge { block, most } => {
            format!("cannot be launched with block = {block}: it allows at most {}", count(most, "thread"))
        }
        Breach::BlockDoesNotFit { block, most } => {
            format!(
                "cannot be launched with block = {block}: its registers leave room for {}",
                count(most, "thread")
            )
        }
        Breach::LaunchTooLarge { bytes, most } => {
            format!(
                "cannot be launched: with its dynamic-lds it needs {bytes} bytes of LDS, and the GPU has {most}"
            )
        }
    }
}

pub fn violation(violation: &Violation<'_>) -> String {
    match *violation {
        Violation::Kernel(row, breach) => words::about_kernel(&row.kernel.id, &complaint(row, breach)),
        Violation::NotCompiled(function) => words::about_kind(
            function.kind,
            &function.id,
            "did not compile, so it cannot be held to a budget",
        ),
    }
}

pub fn best_cases(kernels: &[&Kernel]) -> Option<String> {
    let first = words::full_name(&kernels.first()?.id);
    let who = match kernels.len() - 1 {
        0 => format!("kernel {first} meets"),
        others => format!("kernel {first} and {} meet", count(others as u64, "other")),
    };
    Some(format!(
        "{who} min-occupancy only with some launches; to check the real ones, give block and dynamic-lds in a \
         settings file"
    ))
}
