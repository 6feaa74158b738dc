//! `annotate`: tells the back end what the call graph shows.

use amdgpu_rs_core::plan::usage::norecurse::{self, Exposure};
use amdgpu_rs_report::model::findings::FindingKind;
use amdgpu_rs_report::model::{Kernel, Report};

use super::annotations::Annotations;
use super::measure::Measurer;
use crate::llvm::{Function, Module, Refusal};
use crate::passes::{exposure, read};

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
    let lacks_sgprs = kernel.declared.sgprs < kernel.needed()?.sgprs;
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
pub fn plan_annotations(measurer: &Measurer<'_, '_>) -> Result<(Report, Annotations), Refusal> {
    let mut annotations =
        Annotations { norecurse: unmarked_functions(measurer.module), ..Annotations::default() };
    let mut report = measurer.report_with(&annotations)?;
    let clobbers = |kernel: &Kernel| Some((kernel.id.name.clone(), missing_registers(&report, kernel)?));
    annotations.clobbers = report.kernels.iter().filter_map(clobbers).collect();
    if !annotations.clobbers.is_empty() {
        // Only the back end can say that the repair worked, and what the kernels now declare.
        report = measurer.report_with(&annotations)?;
    }
    Ok((report, annotations))
}
