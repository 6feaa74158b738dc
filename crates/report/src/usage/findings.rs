//! Why what a kernel declares is not what it needs.

use std::cmp::Reverse;

use amdgpu_rs_core::model::calls::FuncId;
use amdgpu_rs_core::model::usage::Body;
use amdgpu_rs_core::plan::usage::Peaks;
use itertools::Itertools;

use super::build::Analysis;
use super::schema::{Bound, Finding, FindingKind, Kernel, Report, Severity};
use super::words::{self, count};

pub(super) struct Inquiry<'a> {
    pub analysis: Analysis<'a>,
    /// With its functions, but not yet its kernels.
    pub report: &'a Report,
    pub id: FuncId,
    pub kernel: &'a Kernel,
}

impl Inquiry<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        use FindingKind::*;
        use Severity::*;
        let answers = [
            (TooFewRegisters, Warning, self.too_few_registers()),
            (TooLittleStack, Warning, self.too_little_stack()),
            (UnboundedStack, Note, self.unbounded_stack()),
            (SurplusRegisters, Note, self.surplus_registers()),
            (SurplusStack, Note, self.surplus_stack()),
            (CalleeSpills, Note, self.callee_spills()),
            (UnreachedLds, Note, self.unreached_lds()),
            (LdsMapDiffers, Note, self.lds_map_differs()),
        ];
        let finding = |(kind, severity, message): (_, _, Option<_>)| {
            Some(Finding { kind, severity, message: message? })
        };
        answers.into_iter().filter_map(finding).collect()
    }

    /// The path to the nearest function of which the fact is true.
    fn witness(&self, fact: &Peaks) -> Option<String> {
        let end =
            if self.analysis.program.nodes[fact.origin(self.id)].is_pointer() { " -> (pointer)" } else { "" };
        fact.holds(self.id).then(|| words::path(self.report, &self.analysis.steps(fact.path(self.id))) + end)
    }

    /// The first of the facts that holds, as its phrase and its path.
    fn first_cause(&self, causes: &[(&Peaks, &str)]) -> Option<String> {
        causes.iter().find_map(|(fact, phrase)| Some(format!("{phrase}: {}", self.witness(fact)?)))
    }

    fn too_few_registers(&self) -> Option<String> {
        let (Kernel { declared, needed, paths, .. }, totals) = (self.kernel, self.analysis.totals);
        // Where both kinds share a file, too few VGPRs run into the AGPRs even if the sum is enough.
        let shares_file = self.analysis.program.processor.has_unified_registers && declared.agprs > 0;
        let plain = (declared.vgprs.saturating_sub(declared.agprs), totals.vgprs.value(self.id));
        let (vgprs, needed_vgprs) = if shares_file { plain } else { (declared.vgprs, plain.1) };
        let kinds = [
            ("VGPR", vgprs, needed_vgprs, &paths.vgprs),
            ("AGPR", declared.agprs, needed.agprs, &paths.agprs),
            ("SGPR", declared.sgprs, needed.sgprs, &paths.sgprs),
        ];
        let short = kinds.into_iter().filter(|(_, has, needs, _)| has < needs);
        let gaps = short
            .map(|(kind, has, needs, path)| {
                format!("{} but needs {needs} ({})", count(has, kind), words::path(self.report, path))
            })
            .join(", and ");
        (!gaps.is_empty()).then(|| {
            format!(
                "declares {gaps}. It will use registers that it was not given, and corrupt memory; the parameter \
                 'annotate' makes it declare enough"
            )
        })
    }

    fn too_little_stack(&self) -> Option<String> {
        let (declared, stacks) = (self.kernel.declared, &self.analysis.totals.known_stack);
        // What is merely assumed cannot show that a kernel is wrong.
        let known = stacks.bytes(self.id);
        let has_flag = self.analysis.program.code_object_version >= 5;
        if known <= declared.stack_bytes {
            let cause = self.why_unbounded().filter(|_| has_flag && !declared.dynamic_stack)?;
            return Some(format!("declares no dynamic stack, so it can corrupt memory when it {cause}"));
        }
        let verb = if stacks.sums_a_cycle(self.id) { "may need" } else { "needs" };
        let path = words::stack_path(
            self.report,
            &self.analysis.steps(stacks.path(&self.analysis.program.nodes, self.id)),
        );
        let remedy = if declared.dynamic_stack {
            "Its stack is dynamic, so it can corrupt memory unless the launch supplies that much \
             (hipLimitStackSize)"
        } else {
            "It can overrun its stack and corrupt memory; inline those calls or break their cycle"
        };
        Some(format!(
            "declares {} of stack but {verb} {known} ({path}). {remedy}",
            count(declared.stack_bytes, "byte")
        ))
    }

    fn why_unbounded(&self) -> Option<String> {
        let totals = self.analysis.totals;
        let has_failed = self.analysis.program.nodes[totals.external.origin(self.id)].body == Body::Failed;
        let external =
            if has_failed { "calls code that did not compile" } else { "calls code outside the module" };
        self.first_cause(&[
            (&totals.external, external),
            (&totals.unknown_pointer, "calls a pointer whose targets are not known"),
            (&totals.recursion, "recurses"),
            (&totals.dynamic_alloca, "allocates stack at run time"),
        ])
    }

    fn unbounded_stack(&self) -> Option<String> {
        let unknown =
            if self.kernel.bounds.registers == Bound::Exact { "stack is" } else { "stack and registers are" };
        let assumed = self.kernel.needed.stack_bytes - self.analysis.totals.known_stack.bytes(self.id);
        let share =
            if assumed > 0 { format!(", with {} assumed", count(assumed, "byte")) } else { String::new() };
        Some(format!("its {unknown} only a lower bound{share}, because it {}", self.why_unbounded()?))
    }

    /// What makes the back end assume the worst of a call.
    fn why_unfollowed(&self) -> Option<String> {
        let totals = self.analysis.totals;
        let causes = [
            (&totals.known_pointer, "the back end does not follow a call through a pointer"),
            (&totals.unknown_pointer, "the back end does not follow a call through a pointer"),
            (&totals.external, "the back end cannot see into a callee"),
            (&totals.cycle, "this LLVM's back end does not follow a cycle of calls"),
            (&totals.alias_call, "this LLVM's back end does not follow a call through an alias"),
        ];
        self.first_cause(if self.analysis.program.quirks.loses_track_of_calls {
            &causes
        } else {
            &causes[..3]
        })
    }

    fn surplus_registers(&self) -> Option<String> {
        let Kernel { declared, needed, occupancy, .. } = self.kernel;
        let kinds = [
            ("VGPR", declared.vgprs, needed.vgprs, &self.analysis.hungriest[0]),
            ("AGPR", declared.agprs, needed.agprs, &self.analysis.hungriest[1]),
            ("SGPR", declared.sgprs, needed.sgprs, &self.analysis.hungriest[2]),
        ];
        let surplus: Vec<_> = kinds.into_iter().filter(|(_, has, needs, _)| has > needs).collect();
        let hungriest =
            surplus.first()?.3.map(|id| words::label(&(&self.analysis.program.nodes[id].symbol).into()));
        let gaps = surplus
            .iter()
            .map(|(kind, has, needs, _)| format!("{} for {needs}", count(*has, kind)))
            .join(" and ");
        let cost = match occupancy.needed_waves.saturating_sub(occupancy.waves) {
            0 => String::new(),
            lost => format!(", which costs {}", count(lost, "wave")),
        };
        Some(match self.why_unfollowed().zip(hungriest) {
            Some((why, largest)) => format!(
                "declares {gaps} needed{cost}. It pays for the module's largest function, {largest}, because {why}"
            ),
            None => {
                format!("declares {gaps} needed{cost}; the back end reserves the rest for reasons of its own")
            }
        })
    }

    fn surplus_stack(&self) -> Option<String> {
        let (Kernel { declared, needed, .. }, totals) = (self.kernel, self.analysis.totals);
        let what = if declared.dynamic_stack && !needed.dynamic_stack {
            "declares a dynamic stack that it does not need".to_owned()
        } else if declared.stack_bytes > needed.stack_bytes {
            format!(
                "declares {} of stack for {} needed",
                count(declared.stack_bytes, "byte"),
                needed.stack_bytes
            )
        } else {
            return None;
        };
        let why = self.why_unfollowed().or_else(|| {
            self.first_cause(&[
                (&totals.lacks_norecurse, "a callee lacks 'norecurse', which the parameter 'annotate' adds"),
                (&totals.cycle, "the back end takes a cycle of calls for recursion"),
            ])
        });
        Some(why.map_or(what.clone(), |why| format!("{what}, because {why}")))
    }

    fn callee_spills(&self) -> Option<String> {
        let path = &self.kernel.paths.spills;
        let own = self.report.function(&path.last()?.function)?.own?;
        let kinds = [(own.vgpr_spills, "VGPR"), (own.sgpr_spills, "SGPR")];
        let spills = kinds
            .into_iter()
            .filter(|kind| kind.0 > 0)
            .map(|(number, kind)| count(number, kind))
            .join(" and ");
        let saved = match own.saved_vgprs {
            0 => String::new(),
            saved => format!(" ({saved} to preserve them for its callers)"),
        };
        Some(format!("a callee spills {spills}{saved}: {}", words::path(self.report, path)))
    }

    fn unreached_lds(&self) -> Option<String> {
        let unreached = || self.kernel.lds.variables.iter().filter(|v| v.path.is_empty() && !v.dynamic);
        let largest = unreached().min_by_key(|variable| Reverse(variable.size))?;
        Some(format!(
            "carries {} of LDS that it never reaches, the largest being {}; lowering with strategy=packed \
             avoids most of this",
            count(unreached().map(|variable| variable.size).sum::<u64>(), "byte"),
            words::label(&largest.id)
        ))
    }

    fn lds_map_differs(&self) -> Option<String> {
        let (declared, mapped) = (self.kernel.declared.lds_bytes, self.kernel.lds.mapped_bytes);
        let why = if declared > mapped {
            "the rest is the back end's: private arrays that it moved to LDS, alignment, or its own layout"
        } else {
            "the back end lays the variables out in its own way, so their offsets may differ too"
        };
        (declared != mapped).then(|| {
            format!("declares {} of LDS, and the map covers {mapped}; {why}", count(declared, "byte"))
        })
    }
}
