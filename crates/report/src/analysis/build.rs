//! From a measured program and its totals to the report.

use std::collections::BTreeMap;

use amdgpu_rs_core::model::calls::FuncId;
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::model::usage::{self, Body, Kernel, Node, Program};
use amdgpu_rs_core::plan::usage::Totals;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::diagnose::Diagnosis;
use super::lds;
use super::occupancy::Facts;
use super::program::Analysis;
use crate::model::{self, Bound, Figures, FunctionKind, Report, Spills};
use crate::wording::phrases;

/// The SGPRs of every kernel on a processor with `has_fixed_sgpr_count`.
const FIXED_SGPR_COUNT: u32 = 96;

/// Fills in `report`, whose header says where it comes from.
pub fn build(mut report: Report, program: &Program, totals: &Totals, maps: &[KernelLds]) -> Report {
    let analysis = Analysis::new(program, totals);
    report.target.clone_from(&program.target_id);
    report.code_object_version = Some(program.code_object_version);
    report.back_end_errors.clone_from(&program.back_end_errors);
    report.functions = analysis.functions(maps);
    report.warnings.extend(analysis.processor_mismatch());
    report.warnings.extend(program.kernels.iter().filter_map(doubt_about_gpu).unique());
    let maps: FxHashMap<&str, &KernelLds> = maps.iter().map(|map| (map.kernel.name.as_str(), map)).collect();
    let describe = |kernel: &Kernel| {
        let name = program.nodes[kernel.id].symbol.name.as_str();
        let map = maps.get(name).map(|map| lds::map(map)).unwrap_or_default();
        let detail = analysis.detail(kernel, lds::with_promoted(map, name, &kernel.promoted));
        let (id, kernel) = (kernel.id, analysis.kernel(kernel, &detail));
        let findings =
            Diagnosis { analysis, report: &report, id, kernel: &kernel, detail: &detail }.findings();
        model::Kernel { findings, detail: Some(Box::new(detail)), ..kernel }
    };
    Report { kernels: program.kernels.iter().map(describe).collect(), ..report }
}

fn doubt_about_gpu(Kernel { processor, .. }: &Kernel) -> Option<String> {
    if processor.is_placeholder() {
        return Some(
            "no GPU is named, so occupancy is that of LLVM's generic processor; pass -mcpu".to_owned(),
        );
    }
    (!processor.has_known_limits()).then(|| {
        let name = phrases::printable(&processor.name);
        format!("this release does not know the GPU '{name}', so it gives no occupancy and checks no launch")
    })
}

impl Analysis<'_> {
    fn processor_mismatch(self) -> Option<String> {
        let object = &self.program.processor.name;
        let wanted = &self.program.kernels.iter().find(|k| k.processor.name != *object)?.processor.name;
        let given = if object.is_empty() || object.starts_with("generic") {
            "without -mcpu".to_owned()
        } else {
            format!("with -mcpu={object}")
        };
        Some(format!(
            "these are the figures of llc {given}, which counts registers by another processor's rules than \
             the kernels' {wanted}; for those of a real build, pass -mcpu={wanted}"
        ))
    }

    fn functions(self, maps: &[KernelLds]) -> Vec<model::Function> {
        let nodes = &self.program.nodes;
        let reachable = usage::call_graph(nodes).below(nodes.indices().filter(|&id| nodes[id].is_entry));
        let mut functions: BTreeMap<&str, model::Function> = nodes
            .iter_enumerated()
            .filter(|(id, node)| !node.is_pointer() && (node.body != Body::External || reachable[id.index()]))
            .map(|(id, node)| (node.symbol.name.as_str(), self.function(id, node, reachable[id.index()])))
            .collect();
        for symbol in maps.iter().flat_map(|map| &map.variables).flat_map(|variable| &variable.path) {
            functions.entry(&symbol.name).or_insert_with(|| model::Function {
                id: (&**symbol).into(),
                kind: FunctionKind::Inlined,
                reachable: true,
                own: None,
                total: None,
            });
        }
        functions.into_values().collect()
    }

    fn function(self, id: FuncId, node: &Node, reachable: bool) -> model::Function {
        let totals = self.totals;
        model::Function {
            id: (&node.symbol).into(),
            kind: match (node.body, node.is_entry) {
                (Body::Compiled(_), true) => FunctionKind::Kernel,
                (Body::Compiled(_), false) => FunctionKind::Function,
                (Body::Failed, true) => FunctionKind::FailedKernel,
                (Body::Failed, false) => FunctionKind::FailedFunction,
                _ => FunctionKind::External,
            },
            reachable,
            own: node.is_compiled().then(|| node.own()),
            total: node.is_compiled().then(|| model::Total {
                sgprs: totals.sgprs.value(id),
                vgprs: totals.vgprs.value(id),
                agprs: totals.agprs.value(id),
                uses_vcc: totals.vcc.holds(id),
                uses_flat_scratch: totals.flat_scratch.holds(id),
                stack_bytes: totals.stack.bytes(id),
                registers_bound: self.registers_bound(id),
                stack_bound: self.stack_bound(id),
            }),
        }
    }

    fn registers_bound(self, id: FuncId) -> Bound {
        if self.totals.reaches_unmeasured(id) { Bound::AtLeast } else { Bound::Exact }
    }

    fn stack_bound(self, id: FuncId) -> Bound {
        match (self.totals.needs_dynamic_stack(id), self.totals.stack.sums_a_cycle(id)) {
            (true, _) => Bound::AtLeast,
            (false, true) => Bound::AtMost,
            (false, false) => Bound::Exact,
        }
    }

    fn needed(self, kernel: &Kernel) -> Figures {
        let (id, totals, rules) = (kernel.id, self.totals, &self.program.processor);
        let allows_xnack = kernel.processor.supports_xnack && !self.program.target_id.contains("xnack-");
        let sgprs = totals.sgprs.value(id)
            + rules.extra_sgprs(totals.vcc.holds(id), totals.flat_scratch.holds(id), allows_xnack);
        Figures {
            sgprs: if kernel.processor.has_fixed_sgpr_count { FIXED_SGPR_COUNT } else { sgprs },
            vgprs: rules.vector_registers(totals.vgprs.value(id), totals.agprs.value(id)),
            agprs: totals.agprs.value(id),
            lds_bytes: kernel.declared.lds_bytes,
            stack_bytes: totals.stack.bytes(id),
            dynamic_stack: totals.needs_dynamic_stack(id),
        }
    }

    fn occupancy(self, kernel: &Kernel, declared: Figures, needed: Figures) -> model::Occupancy {
        let processor = &kernel.processor;
        let allotted = kernel.declared.vgpr_blocks * processor.descriptor_block;
        let is_padded = allotted > declared.vgprs.max(1).next_multiple_of(processor.descriptor_block);
        let mut facts = Facts {
            processor,
            declared,
            needed: Some(needed),
            group_size: [*kernel.group_size.start(), *kernel.group_size.end()],
            padded_vgprs: None,
            padded_sgprs: None,
            register_cap: self.register_cap(kernel),
        };
        facts.padded_vgprs =
            (kernel.caps_waves && is_padded || facts.is_held_down_by(allotted)).then_some(allotted);
        facts.pad_sgprs(processor.allotted_sgprs(kernel.declared.sgpr_blocks));
        facts.describe(model::LaunchSize::default())
    }

    fn kernel(self, kernel: &Kernel, detail: &model::Detail) -> model::Kernel {
        let metadata = kernel.declared;
        let declared = Figures {
            sgprs: metadata.sgprs,
            vgprs: metadata.vgprs,
            agprs: metadata.agprs,
            lds_bytes: metadata.lds_bytes,
            stack_bytes: metadata.stack_bytes,
            dynamic_stack: metadata.has_dynamic_stack,
        };
        let has_limits = kernel.processor.has_known_limits();
        model::Kernel {
            id: (&self.program.nodes[kernel.id].symbol).into(),
            processor: kernel.processor.name.clone(),
            declared,
            code_bytes: metadata.code_bytes,
            has_dynamic_lds: metadata.has_dynamic_lds || detail.lds.variables.iter().any(|it| it.dynamic),
            spills: Spills { vgprs: metadata.vgpr_spills, sgprs: metadata.sgpr_spills },
            occupancy: has_limits.then(|| self.occupancy(kernel, declared, detail.needed)),
            ..model::Kernel::default()
        }
    }

    fn detail(self, kernel: &Kernel, lds: model::LdsMap) -> model::Detail {
        let (id, totals) = (kernel.id, self.totals);
        let [vgprs, sgprs] = [&totals.callee_vgpr_spills, &totals.callee_sgpr_spills];
        let spiller = [vgprs, sgprs].into_iter().find(|spills| spills.holds(id));
        model::Detail {
            needed: self.needed(kernel),
            registers_bound: self.registers_bound(id),
            stack_bound: self.stack_bound(id),
            callee_spills: Spills { vgprs: vgprs.value(id), sgprs: sgprs.value(id) },
            calls: model::CallFacts {
                recursion: totals.recursion.holds(id),
                dynamic_alloca: totals.dynamic_alloca.holds(id),
                known_indirect: totals.known_pointer.holds(id),
                unknown_indirect: totals.unknown_pointer.holds(id),
                external: totals.external.holds(id),
            },
            paths: model::Paths {
                vgprs: self.steps(totals.vgprs.path(id)),
                agprs: self.steps(totals.agprs.path(id)),
                sgprs: self.steps(totals.sgprs.path(id)),
                stack: self.steps(totals.stack.path(&self.program.nodes, id)),
                spills: spiller.map(|spills| self.steps(spills.path(id))).unwrap_or_default(),
            },
            lds,
            scratch: self.scratch(id),
            pressure: self.pressure(kernel),
        }
    }
}
