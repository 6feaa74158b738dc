//! The report as optimization remarks, at each kernel's place in the source.

use std::ffi::CStr;

use amdgpu_rs_report::model::{Kernel, Report, Row};
use amdgpu_rs_report::names::label;
use amdgpu_rs_report::wording::{causes, findings, phrases};

use crate::llvm::{Module, Remark, RemarkKind};

pub const PASS: &CStr = c"amdgpu-resource-usage";

fn about(kernel: &Kernel, name: &'static str) -> Remark {
    Remark::new(RemarkKind::Analysis, PASS, name).field("Kernel", label(&kernel.id)).text(": ")
}

fn summary(kernel: &Kernel) -> Remark {
    let Kernel { declared, occupancy, .. } = kernel;
    let figures = about(kernel, "Usage")
        .field("VGPRs", declared.vgprs)
        .text(" VGPRs, ")
        .field("AGPRs", declared.agprs)
        .text(" AGPRs, ")
        .field("SGPRs", declared.sgprs)
        .text(" SGPRs, ")
        .field("LDSBytes", declared.lds_bytes)
        .text(" bytes of LDS, ")
        .field("StackBytes", declared.stack_bytes)
        .text(" bytes of stack (")
        .field("StackKind", if declared.dynamic_stack { "dynamic" } else { "fixed" });
    let figures = match occupancy {
        None => figures.text("), unknown occupancy"),
        Some(occupancy) => figures
            .text(format!("), {}", phrases::bounded(kernel.occupancy_bound(), "")))
            .field("Waves", occupancy.waves)
            .text(" waves, limited by ")
            .field("Limiter", phrases::limiters(occupancy)),
    };
    let Some(bytes) = kernel.code_bytes else { return figures };
    figures.text("; ").field("CodeBytes", bytes).text(" bytes of code")
}

pub fn emit(module: &Module<'_>, report: &Report) {
    for kernel in report.kernels.iter().filter(|_| module.wants_remarks(PASS)) {
        // The back end makes some kernels itself, and those have no place to be remarked on.
        let Some(function) =
            module.find_global(kernel.id.name.as_bytes()).and_then(|global| global.as_function())
        else {
            continue;
        };
        summary(kernel).emit(function);
        for (figure, cause) in causes::lines(Row { report, kernel }) {
            about(kernel, "Cause").field("Figure", figure).text(": ").field("Cause", cause).emit(function);
        }
        for finding in &kernel.findings {
            let remark =
                about(kernel, "Finding").field("Finding", findings::message(Row { report, kernel }, finding));
            remark.text(" [").field("Id", findings::id(finding.kind())).text("]").emit(function);
        }
    }
}
