//! A kernel, from a binary or from the pass.

use serde::{Deserialize, Serialize};

use super::banks::Banks;
use super::detail::{Detail, Variable};
use super::figures::{Bound, Figures, Spills};
use super::findings::{Finding, FindingKind, Severity};
use super::identity::Identity;
use super::occupancy::{LaunchSize, Occupancy};
use super::races::Races;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub id: Identity,
    pub processor: String,
    /// As in the code object's metadata, unless the descriptor has other figures.
    pub declared: Figures,
    /// The metadata's figures, if it has.
    pub noted: Option<Figures>,
    /// Its own code, without what it calls.
    pub code_bytes: Option<u64>,
    pub has_dynamic_lds: bool,
    /// Its binary does not tell.
    pub may_have_dynamic_lds: bool,
    /// The launch that its compiler chose, as Triton does. It is a part of the code, and no setting.
    pub fixed_launch: LaunchSize,
    pub spills: Spills,
    /// `None` on a GPU that we do not know.
    pub occupancy: Option<Occupancy>,
    pub findings: Vec<Finding>,
    /// `None` for a binary.
    pub detail: Option<Box<Detail>>,
}

/// Each figure is the worse of what the kernel declares and what it needs.
impl Kernel {
    pub fn vgprs(&self) -> u32 {
        self.declared.vgprs.max(self.needed().unwrap_or_default().vgprs)
    }

    pub fn stack_bytes(&self) -> u64 {
        self.declared.stack_bytes.max(self.needed().unwrap_or_default().stack_bytes)
    }

    pub fn has_unbounded_stack(&self) -> bool {
        self.needed().unwrap_or(self.declared).dynamic_stack
    }

    /// With the most that a launch is known to add.
    pub fn lds_bytes(&self) -> u64 {
        let added = self.launches().filter_map(|launch| launch.dynamic_lds_bytes).max();
        self.declared.lds_bytes.saturating_add(added.unwrap_or(0))
    }

    pub fn waves(&self) -> Option<u32> {
        self.occupancy.as_ref().map(Occupancy::safe_waves)
    }

    pub fn most_spills(&self) -> u64 {
        self.spills.total().max(self.callee_spills().total())
    }

    pub fn most_vgpr_spills(&self) -> u32 {
        self.spills.vgprs.max(self.callee_spills().vgprs)
    }
}

impl Kernel {
    pub fn needed(&self) -> Option<Figures> {
        Some(self.detail.as_ref()?.needed)
    }

    pub fn callee_spills(&self) -> Spills {
        self.detail.as_ref().map(|detail| detail.callee_spills).unwrap_or_default()
    }

    pub fn variables(&self) -> &[Variable] {
        self.detail.as_ref().map_or(&[], |detail| &detail.lds.variables)
    }

    pub fn banks(&self) -> Option<&Banks> {
        self.detail.as_ref()?.lds.banks.as_ref()
    }

    pub fn races(&self) -> Option<&Races> {
        self.detail.as_ref()?.lds.races.as_ref()
    }

    pub fn has_lds(&self) -> bool {
        self.lds_bytes() > 0 || self.has_dynamic_lds
    }

    /// The one with the fewest waves.
    pub fn launch(&self) -> LaunchSize {
        self.occupancy.as_ref().map_or(self.fixed_launch, |occupancy| occupancy.launch)
    }

    /// At least one, of which nothing may be known.
    pub fn launches(&self) -> impl Iterator<Item = LaunchSize> + Clone {
        let known = self.occupancy.iter().flat_map(Occupancy::all_launches);
        known.chain(self.occupancy.is_none().then_some(self.fixed_launch))
    }

    pub fn has_unknown_lds(&self) -> bool {
        (self.has_dynamic_lds || self.may_have_dynamic_lds)
            && self.launches().any(|launch| launch.dynamic_lds_bytes.is_none())
    }

    /// Occupancy is only the best case while a part of the launch that matters is not known.
    pub fn occupancy_bound(&self) -> Bound {
        let depends_on_block = self.occupancy.as_ref().is_some_and(|it| it.worst_block.is_some());
        if self.has_unknown_lds() || depends_on_block { Bound::AtMost } else { Bound::Exact }
    }

    pub fn set_occupancy(&mut self, occupancy: Option<Occupancy>) {
        let cannot_launch = occupancy.as_ref().is_some_and(|it| it.largest_block.is_some());
        if cannot_launch && self.finding(FindingKind::CannotLaunch).is_none() {
            self.findings.insert(0, Finding::CannotLaunch { pays_for: None });
        }
        self.occupancy = occupancy;
    }

    pub fn finding(&self, kind: FindingKind) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.kind() == kind)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity() == Severity::Warning)
    }

    pub fn has_warning(&self) -> bool {
        self.warnings().next().is_some()
    }
}
