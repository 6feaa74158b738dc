//! A line for each change since a baseline, and a sentence for each regression.

use std::path::Path;

use itertools::Itertools;

use super::causes::{occupancy_cause, occupancy_limit};
use crate::usage::comparison::{Change, Difference, Figure, Regression, Resource};
use crate::usage::diff::{Entry, Setback};
use crate::usage::schema::{Identity, Report};
use crate::usage::words::{self, count};

fn resource_name(resource: Resource) -> &'static str {
    match resource {
        Resource::Vgprs => "VGPRs",
        Resource::Agprs => "AGPRs",
        Resource::Sgprs => "SGPRs",
        Resource::LdsBytes => "LDS",
        Resource::StackBytes => "stack",
        Resource::DynamicStack => "dynamic stack",
    }
}

fn difference(&Difference { figure, before, after }: &Difference) -> String {
    let name = match figure {
        Figure::Waves => "waves",
        Figure::Declared(resource) => resource_name(resource),
        Figure::Needed(resource) => &format!("needed {}", resource_name(resource)),
        Figure::VgprSpills => "VGPR spills",
        Figure::SgprSpills => "SGPR spills",
        Figure::CalleeVgprSpills => "VGPR spills in a callee",
        Figure::CalleeSgprSpills => "SGPR spills in a callee",
    };
    let show = |value: u64| match figure {
        Figure::Declared(Resource::DynamicStack) | Figure::Needed(Resource::DynamicStack) => {
            (if value == 0 { "no" } else { "yes" }).to_owned()
        }
        _ => value.to_string(),
    };
    format!("{name} {} -> {}", show(before), show(after))
}

pub fn list(differences: &[Difference]) -> String {
    // A needed figure is worth a word only where it moves unlike the declared one.
    let is_echo = |one: &Difference| match one.figure {
        Figure::Needed(resource) => {
            differences.contains(&Difference { figure: Figure::Declared(resource), ..*one })
        }
        _ => false,
    };
    differences.iter().filter(|one| !is_echo(one)).map(difference).join(", ")
}

pub fn changes_since(baseline: &Path, changes: &[(Identity, Change)]) -> String {
    if changes.is_empty() {
        return format!("No kernel has changed since {}\n", baseline.display());
    }
    let line = |(kernel, change): &(Identity, Change)| {
        let what = match change {
            Change::New => "new",
            Change::Gone => "gone",
            Change::Differs(differences) => &list(differences),
        };
        format!("  {}: {what}\n", words::label(kernel))
    };
    format!("Changes since {}:\n{}", baseline.display(), changes.iter().map(line).join(""))
}

/// A sentence for each way in which a kernel of a build has got worse.
pub fn setbacks(entry: &Entry<'_>) -> Vec<String> {
    let Some(row) = entry.new else { return Vec::new() };
    let complaint = |setback: &Setback| match setback {
        Setback::LostOccupancy { before, after } => {
            let cause = row.detail().map(|(report, kernel)| occupancy_cause(report, kernel));
            let cause =
                cause.or_else(|| row.kernel.occupancy.as_ref().map(occupancy_limit)).unwrap_or_default();
            format!("lost occupancy, from {before} to {}: {cause}", count(*after, "wave"))
        }
        Setback::UnknownOccupancy(grown) => possible_loss(grown),
        Setback::MoreSpills(grown) => format!("has new spills: {}", list(grown)),
        Setback::LargerStack(grown) => format!("has a larger stack: {}", list(grown)),
    };
    entry.setbacks.iter().map(|setback| words::about_kernel(&row.kernel.id, &complaint(setback))).collect()
}

fn possible_loss(grown: &[Difference]) -> String {
    format!("may have lost occupancy, which this release cannot tell for it: {}", list(grown))
}

pub fn regression(report: &Report, regression: &Regression<'_>) -> String {
    match regression {
        Regression::LostOccupancy { kernel, before, after } => {
            let (after, cause) = (count(*after, "wave"), occupancy_cause(report, kernel));
            words::about_kernel(&kernel.id, &format!("lost occupancy, from {before} to {after}: {cause}"))
        }
        Regression::UnknownOccupancy { kernel, grown } => {
            words::about_kernel(&kernel.id, &possible_loss(grown))
        }
        Regression::KernelSpills { kernel, grown } => {
            let place = match &kernel.paths.spills[..] {
                [] => String::new(),
                path => format!("; the callee that spills most is at {}", words::path(report, path)),
            };
            words::about_kernel(&kernel.id, &format!("has new spills: {}{place}", list(grown)))
        }
        Regression::FunctionSpills { function, grown } => {
            words::about(function, &format!("has new spills: {}", list(grown)))
        }
        Regression::NotCompiled(function) => {
            words::about(function, "did not compile, so it cannot be compared")
        }
        Regression::NoBaseline(kernel) => words::about_kernel(
            &kernel.id,
            "did not compile when the baseline was made, so it cannot be compared; write a new one with json=FILE",
        ),
    }
}
