//! A sentence for each broken budget.

use super::causes::{finding, lds_cause, occupancy_cause, vgpr_cause};
use crate::usage::budgets::{Budget, Violation};
use crate::usage::schema::{FindingKind, Kernel, Report};
use crate::usage::words::{self, count};

fn why_unbounded(kernel: &Kernel) -> Option<&str> {
    kernel.finding(FindingKind::UnboundedStack).map(|finding| finding.message.as_str())
}

fn broken(report: &Report, kernel: &Kernel, budget: Budget, limit: u64, value: u64) -> String {
    let (what, side, cause) = match budget {
        Budget::MaxLds => {
            (format!("uses {} of LDS", count(value, "byte")), "over", lds_cause(report, kernel))
        }
        Budget::MaxStack => {
            let surplus =
                finding(kernel, FindingKind::SurplusStack).filter(|_| kernel.needed.stack_bytes <= limit);
            let cause = surplus.unwrap_or_else(|| words::stack_path(report, &kernel.paths.stack));
            let (at_least, why) =
                why_unbounded(kernel).map_or(("", String::new()), |why| ("at least ", format!("; {why}")));
            (format!("uses {at_least}{} of stack", count(value, "byte")), "over", cause + &why)
        }
        Budget::MaxVgprs => (format!("uses {}", count(value, "VGPR")), "over", vgpr_cause(report, kernel)),
        Budget::MinOccupancy => (
            format!("has an occupancy of {}", count(value, "wave")),
            "under",
            occupancy_cause(report, kernel),
        ),
    };
    format!("{what}, {side} {}={limit}: {cause}", budget.key())
}

pub fn violation(report: &Report, violation: &Violation<'_>) -> String {
    match *violation {
        Violation::Broken { kernel, budget, limit, value } => {
            words::about_kernel(&kernel.id, &broken(report, kernel, budget, limit, value))
        }
        Violation::UnboundedStack { kernel, limit } => {
            let why = why_unbounded(kernel).unwrap_or_default();
            let complaint = format!(
                "cannot be held to max-stack={limit}: {why}. To check only its known part, add 'allow-unbounded-stack'"
            );
            words::about_kernel(&kernel.id, &complaint)
        }
        Violation::NotCompiled(function) => {
            words::about(function, "did not compile, so it cannot be held to a budget")
        }
    }
}
