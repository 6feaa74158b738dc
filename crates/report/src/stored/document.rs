//! A report as docs/resource-report-format.md describes it. What the model holds as data is put into words here.
//!
//! Fields may be added within a version. None may be renamed, removed or given another meaning.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::findings::{Finding, FindingKind, Severity};
use crate::model::{
    Bound, CallFacts, Detail, Figures, Function, FunctionPressure, Identity, Kernel, LaunchSize, LdsMap,
    Occupancy, Paths, Report, Row, ScratchObject, Spills, is_default,
};
use crate::wording::{advice, findings};

pub const VERSION: u64 = 1;
/// Goes up when a release corrects figures that cannot be worked out again from a stored report.
pub const REVISION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct ReportDocument {
    pub version: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    revision: u32,
    producer: Option<String>,
    llvm_version: Option<String>,
    #[serde(default)]
    module: String,
    #[serde(default)]
    target: String,
    code_object_version: Option<u32>,
    kernels: Vec<KernelDocument>,
    #[serde(default)]
    functions: Vec<Function>,
    #[serde(default)]
    back_end_errors: Vec<String>,
    #[serde(default)]
    warnings: Vec<String>,
}

/// What a binary cannot tell is left out.
#[derive(Serialize, Deserialize)]
struct KernelDocument {
    #[serde(flatten)]
    id: Identity,
    processor: String,
    declared: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    noted: Option<Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    may_have_dynamic_lds: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    fixed_launch: LaunchSize,
    #[serde(skip_serializing_if = "Option::is_none")]
    needed: Option<Figures>,
    bounds: Bounds,
    /// Null on a GPU that was not known. A lost field is damage.
    #[serde(deserialize_with = "Option::deserialize")]
    occupancy: Option<AdvisedOccupancy>,
    spills: AllSpills,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<CallFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    paths: Option<Paths>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lds: Option<LdsMap>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    scratch: Vec<ScratchObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pressure: Option<FunctionPressure>,
    #[serde(default)]
    findings: Vec<WordedFinding>,
}

#[derive(Serialize, Deserialize)]
pub struct Bounds {
    #[serde(skip_serializing_if = "Option::is_none")]
    registers: Option<Bound>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack: Option<Bound>,
    lds: Bound,
    occupancy: Bound,
}

#[derive(Serialize, Deserialize)]
struct AdvisedOccupancy {
    #[serde(flatten)]
    occupancy: Occupancy,
    advice: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct AllSpills {
    sgprs: u32,
    vgprs: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    callee_sgprs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callee_vgprs: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct WordedFinding {
    kind: FindingKind,
    severity: Severity,
    message: String,
}

impl Bounds {
    pub fn of(kernel: &Kernel) -> Self {
        let (registers, stack) =
            kernel.detail.as_ref().map(|it| (it.registers_bound, it.stack_bound)).unzip();
        let lds =
            if kernel.has_dynamic_lds || kernel.may_have_dynamic_lds { Bound::AtLeast } else { Bound::Exact };
        Bounds { registers, stack, lds, occupancy: kernel.occupancy_bound() }
    }
}

impl WordedFinding {
    pub fn all_of(row: Row<'_>) -> Vec<Self> {
        let word = |it: &Finding| Self {
            kind: it.kind(),
            severity: it.severity(),
            message: findings::message(row, it),
        };
        row.kernel.findings.iter().map(word).collect()
    }
}

impl From<Row<'_>> for KernelDocument {
    fn from(row: Row<'_>) -> Self {
        let (kernel, detail) = (row.kernel, row.kernel.detail.as_deref());
        let advised = |it: &Occupancy| AdvisedOccupancy { occupancy: it.clone(), advice: advice::of(it) };
        let Spills { vgprs, sgprs } = kernel.spills;
        let (callee_vgprs, callee_sgprs) =
            detail.map(|it| (it.callee_spills.vgprs, it.callee_spills.sgprs)).unzip();
        KernelDocument {
            id: kernel.id.clone(),
            processor: kernel.processor.clone(),
            declared: kernel.declared,
            noted: kernel.noted,
            code_bytes: kernel.code_bytes,
            may_have_dynamic_lds: kernel.may_have_dynamic_lds,
            fixed_launch: kernel.fixed_launch,
            needed: kernel.needed(),
            bounds: Bounds::of(kernel),
            occupancy: kernel.occupancy.as_ref().map(advised),
            spills: AllSpills { sgprs, vgprs, callee_sgprs, callee_vgprs },
            calls: detail.map(|it| it.calls),
            paths: detail.map(|it| it.paths.clone()),
            lds: detail.map(|it| it.lds.clone()),
            scratch: detail.map(|it| it.scratch.clone()).unwrap_or_default(),
            pressure: detail.and_then(|it| it.pressure.clone()),
            findings: WordedFinding::all_of(row),
        }
    }
}

impl From<KernelDocument> for Kernel {
    fn from(it: KernelDocument) -> Self {
        let AllSpills { sgprs, vgprs, callee_sgprs, callee_vgprs } = it.spills;
        let detail = it.needed.map(|needed| Detail {
            needed,
            registers_bound: it.bounds.registers.unwrap_or_default(),
            stack_bound: it.bounds.stack.unwrap_or_default(),
            callee_spills: Spills { vgprs: callee_vgprs.unwrap_or(0), sgprs: callee_sgprs.unwrap_or(0) },
            calls: it.calls.unwrap_or_default(),
            paths: it.paths.unwrap_or_default(),
            lds: it.lds.unwrap_or_default(),
            scratch: it.scratch,
            pressure: it.pressure,
        });
        let finding = |WordedFinding { kind, severity, message }| Finding::Worded { kind, severity, message };
        Kernel {
            id: it.id,
            processor: it.processor,
            declared: it.declared,
            noted: it.noted,
            code_bytes: it.code_bytes,
            has_dynamic_lds: it.bounds.lds != Bound::Exact && !it.may_have_dynamic_lds,
            may_have_dynamic_lds: it.may_have_dynamic_lds,
            fixed_launch: it.fixed_launch,
            spills: Spills { vgprs, sgprs },
            occupancy: it.occupancy.map(|advised| advised.occupancy),
            findings: it.findings.into_iter().map(finding).collect(),
            detail: detail.map(Box::new),
        }
    }
}

impl From<&Report> for ReportDocument {
    fn from(report: &Report) -> Self {
        ReportDocument {
            version: VERSION,
            revision: if report.is_outdated { 0 } else { REVISION },
            producer: report.producer.clone(),
            llvm_version: report.llvm_version.clone(),
            module: report.module.clone(),
            target: report.target.clone(),
            code_object_version: report.code_object_version,
            kernels: report.kernels.iter().map(|kernel| Row { report, kernel }.into()).collect(),
            functions: report.functions.clone(),
            back_end_errors: report.back_end_errors.clone(),
            warnings: report.warnings.clone(),
        }
    }
}

impl From<ReportDocument> for Report {
    fn from(it: ReportDocument) -> Self {
        Report {
            producer: it.producer,
            llvm_version: it.llvm_version,
            module: it.module,
            target: it.target,
            code_object_version: it.code_object_version,
            kernels: it.kernels.into_iter().sorted_by(|a, b| a.id.name.cmp(&b.id.name)).map_into().collect(),
            functions: it.functions.into_iter().sorted_by(|a, b| a.id.name.cmp(&b.id.name)).collect(),
            back_end_errors: it.back_end_errors,
            warnings: it.warnings,
            is_outdated: it.revision < REVISION,
            input: 0,
        }
    }
}
