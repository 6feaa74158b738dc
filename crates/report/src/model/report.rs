//! The kernels of one code object, or of one run of the pass.

pub use amdgpu_rs_core::model::usage::Own;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::figures::Bound;
use super::identity::Identity;
use super::kernel::Kernel;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Report {
    pub producer: Option<String>,
    pub llvm_version: Option<String>,
    pub module: String,
    pub target: String,
    pub code_object_version: Option<u32>,
    /// By name, as are the functions.
    pub kernels: Vec<Kernel>,
    /// Empty for a binary.
    pub functions: Vec<Function>,
    pub back_end_errors: Vec<String>,
    pub warnings: Vec<String>,
    /// It was stored by a release that took registers from the metadata alone, and missed padded SGPRs.
    pub is_outdated: bool,
    /// Which of the command's input files held it. Two reports may be of one module.
    #[serde(skip)]
    pub input: usize,
}

/// From a worker or the cache, a report travels as one string of JSON, whatever holds it. Serde's code for the model is
/// then compiled once, here. Once more for each format and crate would double the plugin's time to build.
impl Report {
    fn to_json(&self) -> String {
        let mut json = Vec::new();
        Self::serialize(self, &mut serde_json::Serializer::new(&mut json))
            .expect("a report has only string keys");
        String::from_utf8(json).expect("JSON is text")
    }

    fn from_json(json: &str) -> serde_json::Result<Self> {
        Self::deserialize(&mut serde_json::Deserializer::from_str(json))
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.to_json())
    }
}

impl<'de> Deserialize<'de> for Report {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::from_json(&String::deserialize(from)?).map_err(de::Error::custom)
    }
}

pub const PRODUCER: &str = concat!("amdgpu-rs ", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FunctionKind {
    Kernel,
    Function,
    External,
    /// It lies on an LDS variable's path, and the back end inlined or removed it.
    Inlined,
    FailedKernel,
    FailedFunction,
    /// One of a later release.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    #[serde(flatten)]
    pub id: Identity,
    pub kind: FunctionKind,
    /// Whether it is a kernel, or one may call it.
    pub reachable: bool,
    pub own: Option<Own>,
    pub total: Option<Total>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Total {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    pub uses_flat_scratch: bool,
    pub stack_bytes: u64,
    pub registers_bound: Bound,
    pub stack_bound: Bound,
}

/// A kernel, with where it is.
#[derive(Clone, Copy, Debug)]
pub struct Row<'r> {
    pub report: &'r Report,
    pub kernel: &'r Kernel,
}

pub fn rows(reports: &[Report]) -> impl Iterator<Item = Row<'_>> {
    reports.iter().flat_map(|report| report.kernels.iter().map(move |kernel| Row { report, kernel }))
}

/// `gfx90a:xnack-`, from `amdgcn-amd-amdhsa--gfx90a:xnack-`.
pub fn gpu_of_target(target: &str) -> &str {
    target.split_once("--").map_or(target, |parts| parts.1)
}

pub fn processor_of_target(target: &str) -> &str {
    gpu_of_target(target).split(':').next().unwrap_or_default()
}

impl Report {
    pub fn function(&self, name: &str) -> Option<&Function> {
        let index = self.functions.binary_search_by(|function| function.id.name.as_str().cmp(name));
        Some(&self.functions[index.ok()?])
    }

    /// Whether the hidden arguments hold the sizes of the block and the grid.
    pub fn has_hidden_sizes(&self) -> bool {
        self.code_object_version >= Some(5)
    }

    /// The kernels that did not compile, and such functions as a kernel may call.
    pub fn failed(&self) -> impl Iterator<Item = &Function> {
        let has_failed = |kind| matches!(kind, FunctionKind::FailedKernel | FunctionKind::FailedFunction);
        self.functions.iter().filter(move |function| function.reachable && has_failed(function.kind))
    }

    /// The compiled functions that a kernel may call.
    pub fn callees(&self) -> impl Iterator<Item = (&Function, Own)> {
        let callees = self.functions.iter().filter(|it| it.kind == FunctionKind::Function && it.reachable);
        callees.filter_map(|function| Some((function, function.own?)))
    }

    /// Those of its kernels and functions.
    pub fn identities_mut(&mut self) -> impl Iterator<Item = &mut Identity> {
        self.kernels.iter_mut().map(|it| &mut it.id).chain(self.functions.iter_mut().map(|it| &mut it.id))
    }

    pub fn retain_kernels(&mut self, is_wanted: impl Fn(&Identity) -> bool) {
        self.kernels.retain(|kernel| is_wanted(&kernel.id));
        self.functions.retain(|it| it.kind != FunctionKind::FailedKernel || is_wanted(&it.id));
    }
}

impl Function {
    pub fn is_kernel(&self) -> bool {
        matches!(self.kind, FunctionKind::Kernel | FunctionKind::FailedKernel)
    }
}

impl<'r> Row<'r> {
    /// The processor, with the target's features.
    pub fn gpu(self) -> &'r str {
        let is_targeted = processor_of_target(&self.report.target) == self.kernel.processor;
        if is_targeted { gpu_of_target(&self.report.target) } else { &self.kernel.processor }
    }
}
