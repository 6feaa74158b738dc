//! What both a binary and a report can tell of their kernels. The gate and every view of a whole build work on this.
//!
//! Its JSON is a part of the report's, so any stored report reads as a summary.

use serde::{Deserialize, Serialize};

use super::schema::{self, Bound, Figures, FunctionKind, Identity, Occupancy, Report, Severity};

/// Of one code object, or of one run of the pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub version: u64,
    pub producer: Option<String>,
    pub llvm_version: Option<String>,
    #[serde(default)]
    pub module: String,
    #[serde(default)]
    pub target: String,
    pub code_object_version: Option<u32>,
    pub kernels: Vec<Kernel>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Function>,
    /// The pass's report, which knows the causes.
    #[serde(skip)]
    pub detail: Option<Box<Report>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    #[serde(flatten)]
    pub id: Identity,
    pub processor: String,
    pub declared: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed: Option<Figures>,
    #[serde(default)]
    pub bounds: Bounds,
    /// `None` on a GPU that we do not know. A stored report must say so: a lost field is damage.
    #[serde(deserialize_with = "Option::deserialize")]
    pub occupancy: Option<Occupancy>,
    pub spills: Spills,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bounds {
    pub lds: Bound,
    pub occupancy: Bound,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spills {
    pub sgprs: u32,
    pub vgprs: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callee_sgprs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callee_vgprs: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    #[serde(flatten)]
    pub id: Identity,
    pub kind: FunctionKind,
    pub reachable: bool,
    pub own: Option<OwnSpills>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OwnSpills {
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
}

/// A kernel, with where it is.
#[derive(Clone, Copy, Debug)]
pub struct Row<'s> {
    pub summary: &'s Summary,
    pub kernel: &'s Kernel,
}

pub fn rows(summaries: &[Summary]) -> impl Iterator<Item = Row<'_>> {
    summaries.iter().flat_map(|summary| summary.kernels.iter().map(move |kernel| Row { summary, kernel }))
}

impl Bounds {
    pub fn new(has_dynamic_lds: bool) -> Self {
        match has_dynamic_lds {
            true => Bounds { lds: Bound::AtLeast, occupancy: Bound::AtMost },
            false => Bounds { lds: Bound::Exact, occupancy: Bound::Exact },
        }
    }
}

impl Default for Bounds {
    fn default() -> Self {
        Bounds::new(false)
    }
}

impl Spills {
    pub fn own(self) -> u64 {
        u64::from(self.sgprs) + u64::from(self.vgprs)
    }

    pub fn in_callee(self) -> u64 {
        [self.callee_sgprs, self.callee_vgprs].into_iter().flatten().map(u64::from).sum()
    }

    pub fn worst(self) -> u64 {
        self.own().max(self.in_callee())
    }
}

/// Each figure is the worse of what the kernel declares and what it needs.
impl Kernel {
    pub fn vgprs(&self) -> u32 {
        self.declared.vgprs.max(self.needed.unwrap_or_default().vgprs)
    }

    pub fn stack_bytes(&self) -> u64 {
        self.declared.stack_bytes.max(self.needed.unwrap_or_default().stack_bytes)
    }

    pub fn has_unbounded_stack(&self) -> bool {
        self.needed.unwrap_or(self.declared).dynamic_stack
    }

    /// With what the launch adds, if that is known.
    pub fn lds_bytes(&self) -> u64 {
        let added = self.occupancy.as_ref().and_then(|occupancy| occupancy.launch.dynamic_lds_bytes);
        self.declared.lds_bytes.saturating_add(added.unwrap_or(0))
    }

    pub fn waves(&self) -> Option<u32> {
        self.occupancy.as_ref().map(Occupancy::safe_waves)
    }

    pub fn set_occupancy(&mut self, occupancy: Option<Occupancy>) {
        self.bounds.occupancy =
            occupancy.as_ref().map_or(self.bounds.occupancy, |it| it.bound(self.bounds.lds));
        self.occupancy = occupancy;
    }
}

impl From<&schema::Kernel> for Kernel {
    fn from(kernel: &schema::Kernel) -> Self {
        let schema::Spills { sgprs, vgprs, callee_sgprs, callee_vgprs } = kernel.spills;
        Kernel {
            id: kernel.id.clone(),
            processor: kernel.processor.clone(),
            declared: kernel.declared,
            needed: Some(kernel.needed),
            bounds: Bounds { lds: kernel.bounds.lds, occupancy: kernel.bounds.occupancy },
            occupancy: kernel.occupancy.clone(),
            spills: Spills {
                sgprs,
                vgprs,
                callee_sgprs: Some(callee_sgprs),
                callee_vgprs: Some(callee_vgprs),
            },
        }
    }
}

impl From<Report> for Summary {
    fn from(report: Report) -> Self {
        let function = |function: &schema::Function| Function {
            id: function.id.clone(),
            kind: function.kind,
            reachable: function.reachable,
            own: function
                .own
                .map(|own| OwnSpills { sgpr_spills: own.sgpr_spills, vgpr_spills: own.vgpr_spills }),
        };
        Summary {
            version: report.version,
            producer: Some(report.producer.clone()),
            llvm_version: Some(report.llvm_version.clone()),
            module: report.module.clone(),
            target: report.target.clone(),
            code_object_version: report.code_object_version,
            kernels: report.kernels.iter().map(Kernel::from).collect(),
            functions: report.functions.iter().map(function).collect(),
            detail: Some(Box::new(report)),
        }
    }
}

/// Such as `gfx90a:xnack-`.
pub fn gpu_of_target(target: &str) -> &str {
    target.split_once("--").map_or(target, |parts| parts.1)
}

pub fn processor_of_target(target: &str) -> &str {
    gpu_of_target(target).split(':').next().unwrap_or_default()
}

impl Summary {
    /// The kernels that did not compile, and such functions as a kernel may call.
    pub fn failed(&self) -> impl Iterator<Item = &Function> {
        let has_failed = |kind| matches!(kind, FunctionKind::FailedKernel | FunctionKind::FailedFunction);
        self.functions.iter().filter(move |function| function.reachable && has_failed(function.kind))
    }

    pub fn retain_kernels(&mut self, is_wanted: impl Fn(&Identity) -> bool) {
        self.kernels.retain(|kernel| is_wanted(&kernel.id));
        self.functions
            .retain(|function| function.kind != FunctionKind::FailedKernel || is_wanted(&function.id));
        if let Some(report) = &mut self.detail {
            report.kernels.retain(|kernel| is_wanted(&kernel.id));
        }
    }
}

impl<'s> Row<'s> {
    /// The processor, with the target's features.
    pub fn gpu(self) -> &'s str {
        let is_targeted = processor_of_target(&self.summary.target) == self.kernel.processor;
        if is_targeted { gpu_of_target(&self.summary.target) } else { &self.kernel.processor }
    }

    pub fn detail(self) -> Option<(&'s Report, &'s schema::Kernel)> {
        let report = self.summary.detail.as_deref()?;
        let index =
            report.kernels.binary_search_by(|kernel| kernel.id.name.cmp(&self.kernel.id.name)).ok()?;
        Some((report, &report.kernels[index]))
    }

    /// Whether it declares less than it needs, or allows a launch that cannot be placed.
    pub fn has_warning(self) -> bool {
        let findings = self.detail().map_or(&[][..], |(_, kernel)| &kernel.findings);
        findings.iter().any(|finding| finding.severity == Severity::Warning)
            || self.kernel.occupancy.as_ref().is_some_and(|occupancy| occupancy.largest_block.is_some())
    }
}
