//! The report as optimization remarks, at each kernel's place in the source.

use std::ffi::CStr;

use amdgpu_rs_report::usage::schema::{Kernel, Report};
use amdgpu_rs_report::usage::{table, words};

use crate::llvm::{Module, Remark, RemarkKind};

pub const PASS: &CStr = c"amdgpu-resource-usage";

fn about(kernel: &Kernel, name: &'static str) -> Remark {
    Remark::new(RemarkKind::Analysis, PASS, name).field("Kernel", words::brief(&kernel.id)).text(": ")
}

fn summary(kernel: &Kernel) -> Remark {
    let Kernel { declared, occupancy, bounds, .. } = kernel;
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
    let Some(occupancy) = occupancy else { return figures.text("), unknown occupancy") };
    figures
        .text(format!("), {}", words::bounded(bounds.occupancy, "")))
        .field("Waves", occupancy.waves)
        .text(" waves, limited by ")
        .field("Limiter", words::limiters(occupancy))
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
        for (figure, cause) in table::causes(report, kernel) {
            about(kernel, "Cause").field("Figure", figure).text(": ").field("Cause", cause).emit(function);
        }
        for finding in &kernel.findings {
            about(kernel, "Finding").field("Finding", &finding.message).emit(function);
        }
    }
}
