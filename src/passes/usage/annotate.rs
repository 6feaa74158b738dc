//! `annotate`: tells the back end what the call graph shows.

use std::collections::BTreeMap;
use std::rc::Rc;

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::plan::usage::norecurse::{self, Exposure};
use amdgpu_rs_report::usage::schema::{FindingKind, Kernel, Report};

use super::analysis::Analyzer;
use super::remarks::PASS;
use crate::llvm::{Changed, Function, Module, Opcode, Refusal, Remark, RemarkKind};
use crate::passes::{exposure, read};

/// Edits as plain data, since they are tried on a copy of the module before the module gets them.
#[derive(Default)]
pub struct Annotations {
    /// Positions in the module, ascending.
    norecurse: Vec<usize>,
    /// The registers that each kernel, by name, must claim.
    clobbers: BTreeMap<String, Vec<String>>,
}

fn unmarked_functions<'m>(module: &Module<'m>) -> Vec<usize> {
    let (calls, functions) = read::calls(module);
    let instructions = module.functions().flat_map(Function::instructions);
    let callees = instructions.filter_map(|instruction| Some(instruction.as_call()?.callee()));
    let inline = callees.filter(|callee| callee.is_inline_asm()).map(|callee| callee.assembly());
    let exposed = exposure::functions(module, inline);
    let exposure = |function: &Function<'m>| Exposure {
        can_be_named: !function.linkage().is_local() || exposed.contains(function),
        can_be_replaced: function.is_interposable() && !function.is_declaration(),
    };
    let proven = norecurse::proven(&calls, &functions.handles.iter().map(exposure).collect());
    proven
        .into_iter()
        .filter(|&id| !functions.handles[id].has_attribute("norecurse"))
        .map(|id| id.index())
        .collect()
}

/// The highest register of each kind that the kernel needs and may not have declared.
fn missing_registers(report: &Report, kernel: &Kernel) -> Option<Vec<String>> {
    kernel.finding(FindingKind::TooFewRegisters)?;
    let function = report.function(&kernel.id.name)?;
    let (own, total) = (function.own?, function.total?);
    let lacks_sgprs = kernel.declared.sgprs < kernel.needed.sgprs;
    let registers = [
        (total.vgprs > own.vgprs).then(|| format!("v{}", total.vgprs - 1)),
        (total.agprs > own.agprs).then(|| format!("a{}", total.agprs - 1)),
        (lacks_sgprs && total.sgprs > 0).then(|| format!("s{}", total.sgprs - 1)),
        (lacks_sgprs && total.uses_vcc && !own.uses_vcc).then(|| "vcc".to_owned()),
        (lacks_sgprs && total.uses_flat_scratch && !own.uses_flat_scratch).then(|| "flat_scratch".to_owned()),
    ];
    Some(registers.into_iter().flatten().collect()).filter(|registers: &Vec<_>| !registers.is_empty())
}

/// The edits, and the report of the module as they will leave it.
pub fn plan(module: &Module<'_>, analyzer: &Analyzer<'_, '_>) -> Result<(Rc<Report>, Annotations), Refusal> {
    let mut annotations = Annotations { norecurse: unmarked_functions(module), ..Annotations::default() };
    let mut report = analyzer.report_with(&annotations)?;
    let clobbers = |kernel: &Kernel| Some((kernel.id.name.clone(), missing_registers(&report, kernel)?));
    annotations.clobbers = report.kernels.iter().filter_map(clobbers).collect();
    if !annotations.clobbers.is_empty() {
        // Only the back end can say that the repair worked, and what the kernels now declare.
        report = analyzer.report_with(&annotations)?;
    }
    analyzer.warn(&report);
    Ok((Rc::new(report), annotations))
}

impl Annotations {
    fn marked<'m>(&self, module: &Module<'m>) -> impl Iterator<Item = Function<'m>> {
        let is_marked = |(position, _): &(usize, _)| self.norecurse.binary_search(position).is_ok();
        module.functions().enumerate().filter(is_marked).map(|(_, function)| function)
    }

    fn raised<'m>(&self, module: &Module<'m>) -> impl Iterator<Item = (Function<'m>, &[String])> {
        let kernels =
            module.functions().filter(|&f| !self.clobbers.is_empty() && read::role(f) == Role::Kernel);
        kernels
            .filter_map(|kernel| Some((kernel, &self.clobbers.get(&read::symbol(kernel.global()).name)?[..])))
    }

    pub fn apply(&self, module: &Module<'_>) {
        self.marked(module).for_each(|function| function.add_attribute("norecurse"));
        for (kernel, registers) in self.raised(module) {
            // The entry block ends in a terminator, so the search stays inside it.
            if let Some(place) =
                kernel.instructions().find(|instruction| instruction.opcode() != Opcode::Alloca)
            {
                module.clobber_before(place, registers);
            }
        }
    }

    pub fn apply_and_remark(&self, module: &Module<'_>) -> Changed {
        self.apply(module);
        if module.wants_remarks(PASS) {
            let remark = |name, function: Function<'_>| {
                Remark::new(RemarkKind::Passed, PASS, name)
                    .field("Function", read::symbol(function.global()).demangled)
            };
            for function in self.marked(module) {
                remark("MarkedNoRecurse", function)
                    .text(" is on no cycle, and is now norecurse")
                    .emit(function);
            }
            for (kernel, registers) in self.raised(module) {
                let claim =
                    remark("RaisedRegisters", kernel).text(" now declares the registers of its callees: ");
                claim.field("Registers", registers.join(", ")).emit(kernel);
            }
        }
        if self.norecurse.is_empty() && self.clobbers.is_empty() { Changed::No } else { Changed::Yes }
    }
}
