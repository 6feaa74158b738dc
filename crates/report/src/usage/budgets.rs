//! Limits that fail the run.

use std::cmp::Reverse;

use itertools::Itertools;

use super::schema::{FindingKind, Kernel, Limiter, Report};
use super::words::{self, count};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budgets {
    pub max_lds: Option<u64>,
    pub max_stack: Option<u64>,
    pub max_vgprs: Option<u32>,
    pub min_occupancy: Option<u32>,
    /// Holds a stack of unknown size to its known part.
    pub allows_unbounded_stack: bool,
}

fn finding(kernel: &Kernel, kind: FindingKind) -> Option<String> {
    kernel.finding(kind).map(|finding| format!("it {}", finding.message))
}

fn lds_cause(report: &Report, kernel: &Kernel) -> String {
    const SHOWN: usize = 3;
    let largest = kernel.lds.variables.iter().filter(|v| !v.dynamic).sorted_by_key(|v| Reverse(v.size));
    let variables = largest.take(SHOWN).map(|variable| {
        let reach = match &variable.path[..] {
            [] => "never reached".to_owned(),
            path => format!("by {}", words::path(report, path)),
        };
        format!("{} takes {} ({reach})", words::full_name(&variable.id), count(variable.size, "byte"))
    });
    variables.chain(finding(kernel, FindingKind::LdsMapDiffers)).join("; ")
}

fn vgpr_cause(report: &Report, kernel: &Kernel) -> String {
    let surplus = finding(kernel, FindingKind::SurplusRegisters);
    surplus.filter(|_| kernel.declared.vgprs > kernel.needed.vgprs).unwrap_or_else(|| {
        let vgprs = format!("the most are used at {}", words::path(report, &kernel.paths.vgprs));
        match kernel.needed.agprs {
            0 => vgprs,
            agprs => format!(
                "{vgprs}, and {} at {}",
                count(agprs, "AGPR"),
                words::path(report, &kernel.paths.agprs)
            ),
        }
    })
}

/// What keeps a kernel's occupancy down.
pub(super) fn occupancy_cause(report: &Report, kernel: &Kernel) -> String {
    let occupancy = &kernel.occupancy;
    if let Some(shortage) = finding(kernel, FindingKind::TooFewRegisters) {
        return shortage;
    }
    let causes = occupancy.limiters.iter().filter_map(|limiter| match limiter {
        Limiter::Vgprs => {
            Some(format!("of its {} VGPRs, {}", kernel.declared.vgprs, vgpr_cause(report, kernel)))
        }
        Limiter::Sgprs => {
            Some(format!("the most SGPRs are used at {}", words::path(report, &kernel.paths.sgprs)))
        }
        Limiter::Lds => Some(lds_cause(report, kernel)),
        _ => None,
    });
    let limit = format!("it is limited by {}", words::limiters(occupancy));
    [limit].into_iter().chain(causes).chain(occupancy.advice.clone()).join("; ")
}

impl Budgets {
    fn lds(&self, report: &Report, kernel: &Kernel) -> Option<String> {
        let bytes = kernel.declared.lds_bytes;
        let most = self.max_lds.filter(|&most| bytes > most)?;
        Some(format!(
            "uses {} of LDS, over max-lds={most}: {}",
            count(bytes, "byte"),
            lds_cause(report, kernel)
        ))
    }

    fn stack(&self, report: &Report, kernel: &Kernel) -> Option<String> {
        let (most, Kernel { declared, needed, .. }) = (self.max_stack?, kernel);
        let bytes = declared.stack_bytes.max(needed.stack_bytes);
        let unbounded = kernel.finding(FindingKind::UnboundedStack).map(|finding| &finding.message);
        if bytes <= most {
            let why = unbounded.filter(|_| !self.allows_unbounded_stack)?;
            return Some(format!(
                "cannot be held to max-stack={most}: {why}. To check only its known part, add 'allow-unbounded-stack'"
            ));
        }
        let surplus = finding(kernel, FindingKind::SurplusStack).filter(|_| needed.stack_bytes <= most);
        let cause = surplus.unwrap_or_else(|| words::stack_path(report, &kernel.paths.stack));
        let (at_least, why) = unbounded.map_or(("", String::new()), |why| ("at least ", format!("; {why}")));
        Some(format!("uses {at_least}{} of stack, over max-stack={most}: {cause}{why}", count(bytes, "byte")))
    }

    fn vgprs(&self, report: &Report, kernel: &Kernel) -> Option<String> {
        let vgprs = kernel.declared.vgprs.max(kernel.needed.vgprs);
        let most = self.max_vgprs.filter(|&most| vgprs > most)?;
        Some(format!("uses {}, over max-vgprs={most}: {}", count(vgprs, "VGPR"), vgpr_cause(report, kernel)))
    }

    fn occupancy(&self, report: &Report, kernel: &Kernel) -> Option<String> {
        let waves = kernel.occupancy.safe_waves();
        let least = self.min_occupancy.filter(|&least| waves < least)?;
        let cause = occupancy_cause(report, kernel);
        Some(format!("has an occupancy of {}, under min-occupancy={least}: {cause}", count(waves, "wave")))
    }

    /// One sentence for each budget that a kernel breaks.
    pub fn violations(&self, report: &Report) -> Vec<String> {
        let broken = report.kernels.iter().flat_map(|kernel| {
            let complaints =
                [Self::lds, Self::stack, Self::vgprs, Self::occupancy].map(|rule| rule(self, report, kernel));
            complaints.into_iter().flatten().map(|complaint| (&kernel.id, complaint))
        });
        let has_any = *self != Budgets::default();
        let unknown = report.failed_kernels().filter(|_| has_any);
        let unknown = unknown.map(|id| (id, "did not compile, so it cannot be held to a budget".to_owned()));
        broken.chain(unknown).map(|(id, complaint)| words::about_kernel(id, &complaint)).collect()
    }
}
