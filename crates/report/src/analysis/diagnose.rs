//! Makes the findings about one kernel.

use std::cmp::Reverse;

use amdgpu_rs_core::model::calls::FuncId;
use amdgpu_rs_core::model::usage::Body;
use amdgpu_rs_core::plan::usage::Peaks;

use super::program::Analysis;
use crate::model::findings::{Cause, Finding, Pessimism, Register, RegisterGap, Unbounded};
use crate::model::{Bound, Detail, Kernel, Report};

pub(super) struct Diagnosis<'a> {
    pub analysis: Analysis<'a>,
    /// With its functions, but not yet its kernels.
    pub report: &'a Report,
    pub id: FuncId,
    pub kernel: &'a Kernel,
    pub detail: &'a Detail,
}

impl Diagnosis<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let shortage = self.too_little_stack();
        // A stack that is too small, or of unknown size, has nothing to spare.
        let may_have_surplus = shortage.is_none() && !self.detail.needed.dynamic_stack;
        let findings = [
            self.too_few_registers(),
            shortage,
            self.stack_over_limit(),
            self.cannot_launch(),
            self.unbounded_stack(),
            self.surplus_registers(),
            self.surplus_stack().filter(|_| may_have_surplus),
            self.callee_spills(),
            self.unreached_lds(),
            self.lds_map_differs(),
        ];
        findings.into_iter().flatten().collect()
    }

    /// The reason that goes with the first fact that holds.
    fn first_cause<Reason: Copy>(&self, causes: &[(&Peaks, Reason)]) -> Option<Cause<Reason>> {
        let &(fact, reason) = causes.iter().find(|(fact, _)| fact.holds(self.id))?;
        Some(Cause {
            reason,
            path: self.analysis.steps(fact.path(self.id)),
            ends_in_pointer: self.analysis.program.nodes[fact.origin(self.id)].is_pointer(),
        })
    }

    fn gaps(&self, declared_vgprs: u32, needed_vgprs: u32) -> [RegisterGap; 3] {
        let (declared, Detail { needed, paths, .. }) = (self.kernel.declared, self.detail);
        [
            (Register::Vgpr, declared_vgprs, needed_vgprs, &paths.vgprs),
            (Register::Agpr, declared.agprs, needed.agprs, &paths.agprs),
            (Register::Sgpr, declared.sgprs, needed.sgprs, &paths.sgprs),
        ]
        .map(|(register, declared, needed, path)| RegisterGap {
            register,
            declared,
            needed,
            path: path.clone(),
        })
    }

    fn shortages(&self) -> Vec<RegisterGap> {
        let declared = self.kernel.declared;
        // Where both kinds share a file, too few VGPRs run into the AGPRs even if the sum is enough.
        let shares_file = self.analysis.program.processor.has_unified_registers;
        let vgprs = declared.vgprs.saturating_sub(if shares_file { declared.agprs } else { 0 });
        let mut gaps = Vec::from(self.gaps(vgprs, self.analysis.totals.vgprs.value(self.id)));
        gaps.retain(|gap| gap.declared < gap.needed);
        gaps
    }

    fn too_few_registers(&self) -> Option<Finding> {
        let gaps = self.shortages();
        (!gaps.is_empty()).then_some(Finding::TooFewRegisters { gaps })
    }

    fn stack_over_limit(&self) -> Option<Finding> {
        let (limit, Detail { needed, scratch, .. }) = (self.analysis.stack_limit?, self.detail);
        let bytes = self.kernel.declared.stack_bytes.max(needed.stack_bytes);
        (bytes > limit).then(|| Finding::StackOverLimit { bytes, limit, largest: scratch.clone() })
    }

    fn cannot_launch(&self) -> Option<Finding> {
        let (Kernel { declared, occupancy, .. }, needed) = (self.kernel, self.detail.needed);
        occupancy.as_ref()?.largest_block?;
        let is_charged = declared.vgprs > needed.vgprs && self.why_unfollowed().is_some();
        let largest = self.analysis.largest[0].filter(|_| is_charged);
        let pays_for = largest.map(|id| (&self.analysis.program.nodes[id].symbol).into());
        Some(Finding::CannotLaunch { pays_for })
    }

    fn too_little_stack(&self) -> Option<Finding> {
        let (declared, stacks) = (self.kernel.declared, &self.analysis.totals.known_stack);
        // Bytes that are only assumed for unknown callees are no ground for a warning.
        let known = stacks.bytes(self.id);
        let has_flag = self.analysis.program.code_object_version >= 5;
        if known <= declared.stack_bytes {
            let cause = self.why_unbounded().filter(|_| has_flag && !declared.dynamic_stack)?;
            return Some(Finding::MissingDynamicStack { cause });
        }
        Some(Finding::TooLittleStack {
            declared: declared.stack_bytes,
            needed: known,
            is_dynamic: declared.dynamic_stack,
            sums_a_cycle: stacks.sums_a_cycle(self.id),
            path: self.analysis.steps(stacks.path(&self.analysis.program.nodes, self.id)),
        })
    }

    fn why_unbounded(&self) -> Option<Cause<Unbounded>> {
        let totals = self.analysis.totals;
        let has_failed = self.analysis.program.nodes[totals.external.origin(self.id)].body == Body::Failed;
        self.first_cause(&[
            (&totals.external, if has_failed { Unbounded::FailedCallee } else { Unbounded::ExternalCallee }),
            (&totals.unknown_pointer, Unbounded::UnknownPointer),
            (&totals.recursion, Unbounded::Recursion),
            (&totals.dynamic_alloca, Unbounded::DynamicAlloca),
        ])
    }

    fn unbounded_stack(&self) -> Option<Finding> {
        Some(Finding::UnboundedStack {
            cause: self.why_unbounded()?,
            includes_registers: self.detail.registers_bound != Bound::Exact,
            assumed_bytes: self.detail.needed.stack_bytes - self.analysis.totals.known_stack.bytes(self.id),
        })
    }

    fn why_unfollowed(&self) -> Option<Cause<Pessimism>> {
        let (totals, quirks) = (self.analysis.totals, self.analysis.program.quirks);
        let mut causes = vec![
            (&totals.known_pointer, Pessimism::Pointer),
            (&totals.unknown_pointer, Pessimism::Pointer),
            (&totals.external, Pessimism::ExternalCallee),
        ];
        causes.extend(quirks.loses_track_of_cycles.then_some((&totals.cycle, Pessimism::Cycle)));
        causes.extend(quirks.loses_track_of_aliases.then_some((&totals.alias_call, Pessimism::Alias)));
        self.first_cause(&causes)
    }

    fn surplus_registers(&self) -> Option<Finding> {
        let (Kernel { declared, occupancy, .. }, needed) = (self.kernel, self.detail.needed);
        let all = self.gaps(declared.vgprs, needed.vgprs).into_iter().zip(self.analysis.largest);
        let shortages = self.shortages();
        let is_surplus = |gap: &RegisterGap| {
            gap.declared > gap.needed && shortages.iter().all(|short| short.register != gap.register)
        };
        let (gaps, largest): (Vec<_>, Vec<_>) = all.filter(|(gap, _)| is_surplus(gap)).unzip();
        let largest = largest.first()?.map(|id| (&self.analysis.program.nodes[id].symbol).into());
        Some(Finding::SurplusRegisters {
            gaps,
            is_need_known: self.detail.registers_bound == Bound::Exact,
            lost_waves: occupancy
                .as_ref()
                .map_or(0, |it| it.needed_waves.unwrap_or(0).saturating_sub(it.waves)),
            pays_for: largest.zip(self.why_unfollowed()),
        })
    }

    fn surplus_stack(&self) -> Option<Finding> {
        let (declared, needed, totals) = (self.kernel.declared, self.detail.needed, self.analysis.totals);
        let others = [
            (&totals.lacks_norecurse, Pessimism::MissingNorecurse),
            (&totals.cycle, Pessimism::CycleAsRecursion),
        ];
        let cause = || self.why_unfollowed().or_else(|| self.first_cause(&others));
        if declared.dynamic_stack && !needed.dynamic_stack {
            return Some(Finding::NeedlessDynamicStack { cause: cause() });
        }
        let (declared, needed) = (declared.stack_bytes, needed.stack_bytes);
        (declared > needed).then(|| Finding::SurplusStack { declared, needed, cause: cause() })
    }

    fn callee_spills(&self) -> Option<Finding> {
        let path = &self.detail.paths.spills;
        let own = self.report.function(&path.last()?.function)?.own?;
        Some(Finding::CalleeSpills {
            vgprs: own.vgpr_spills,
            sgprs: own.sgpr_spills,
            saved_vgprs: own.saved_vgprs,
            path: path.clone(),
        })
    }

    fn unreached_lds(&self) -> Option<Finding> {
        let unreached = || self.detail.lds.variables.iter().filter(|v| v.path.is_empty() && !v.dynamic);
        let largest = unreached().min_by_key(|variable| Reverse(variable.size))?.id.clone();
        Some(Finding::UnreachedLds { bytes: unreached().map(|variable| variable.size).sum(), largest })
    }

    fn lds_map_differs(&self) -> Option<Finding> {
        let (declared, mapped) = (self.kernel.declared.lds_bytes, self.detail.lds.mapped_bytes);
        (declared != mapped).then_some(Finding::LdsMapDiffers { declared, mapped })
    }
}
