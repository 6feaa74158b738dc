//! The JSON report, as docs/resource-report-format.md describes it.
//!
//! Fields may be added within a version. None may be renamed, removed or given another meaning.

use amdgpu_rs_core::model::symbol::{SourceLine, Symbol};
use serde::{Deserialize, Serialize};

use super::banks::schema::Banks;

pub const VERSION: u64 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub version: u64,
    pub producer: String,
    pub llvm_version: String,
    pub module: String,
    pub target: String,
    pub code_object_version: Option<u32>,
    /// By name, as are the functions.
    pub kernels: Vec<Kernel>,
    pub functions: Vec<Function>,
    pub back_end_errors: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub demangled: String,
    pub source: Option<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    #[serde(flatten)]
    pub id: Identity,
    pub processor: String,
    pub declared: Figures,
    pub needed: Figures,
    pub bounds: Bounds,
    /// `None` on a GPU that we do not know.
    pub occupancy: Option<Occupancy>,
    pub spills: Spills,
    pub calls: CallFacts,
    pub paths: Paths,
    pub lds: LdsMap,
    /// The largest objects in its frame and in those of its callees.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scratch: Vec<ScratchObject>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub lds_bytes: u64,
    pub stack_bytes: u64,
    pub dynamic_stack: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Exact,
    AtLeast,
    AtMost,
}

/// How the truth relates to the `needed` figures, and to the occupancy.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bounds {
    pub registers: Bound,
    pub stack: Bound,
    pub lds: Bound,
    pub occupancy: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limiter {
    Hardware,
    Vgprs,
    Sgprs,
    Lds,
    WorkgroupSize,
    WavesPerEu,
    /// One of a later release.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Occupancy {
    /// 0 if the launch is impossible.
    pub waves: u32,
    /// A binary does not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed_waves: Option<u32>,
    pub max_waves: u32,
    pub wave_size: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cu_mode: bool,
    pub min_workgroup_size: u32,
    pub max_workgroup_size: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub padded_vgprs: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub launch: LaunchSize,
    /// Reports without it counted neither granules of LDS nor the registers of whole work-groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lds_granule: Option<u64>,
    /// For the usual sizes, if the block is not known and makes a difference.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_block: Vec<BlockWaves>,
    /// The most threads that its registers leave room for, if it allows more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest_block: Option<u32>,
    /// Only if it spills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub register_cap: Option<RegisterCap>,
    pub limiters: Vec<Limiter>,
    pub next_step: Option<NextStep>,
    pub advice: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockWaves {
    pub block: u32,
    pub waves: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CapCause {
    DefaultWorkgroupSize,
    LaunchBounds,
    WavesPerEu,
    NumVgpr,
    Hardware,
    /// Only scalar registers spill.
    Sgprs,
    Unoptimized,
    /// It spills with registers to spare.
    NotReached,
    /// A binary shows only that the work-group size is not the cause. Also any cause of a later release.
    #[serde(other)]
    Unknown,
}

/// Why a kernel, or a function that it calls, has too few registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegisterCap {
    pub cause: CapCause,
    pub in_callee: bool,
    pub vgprs: u32,
    /// The limits that it was compiled with.
    pub max_workgroup_size: u32,
    pub least_waves: Option<u32>,
    /// The remedy, if the work-group size is in the way, and the cap after it.
    pub launch_bound: Option<u32>,
    pub lifted_vgprs: u32,
}

/// What the settings file says of a kernel's launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchSize {
    pub block: Option<u32>,
    /// The block's threads along x, y and z, if it was given that way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<[u32; 3]>,
    pub dynamic_lds_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NextStep {
    pub waves: u32,
    pub free_vgprs: u32,
    pub free_sgprs: u32,
    pub free_lds_bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spills {
    pub sgprs: u32,
    pub vgprs: u32,
    /// The most in any one function that the kernel may call.
    pub callee_sgprs: u32,
    pub callee_vgprs: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CallFacts {
    pub recursion: bool,
    pub dynamic_alloca: bool,
    pub known_indirect: bool,
    pub unknown_indirect: bool,
    pub external: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paths {
    pub vgprs: Vec<Step>,
    pub agprs: Vec<Step>,
    pub sgprs: Vec<Step>,
    pub stack: Vec<Step>,
    /// To the callee that spills most, or empty.
    pub spills: Vec<Step>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub function: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub through_pointer: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_cycle: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted_before: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LdsMap {
    pub mapped_bytes: u64,
    pub variables: Vec<Variable>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted_variables: usize,
    pub overlay_notes: Vec<String>,
    /// `None` if they were not looked for, or only for another launch.
    #[serde(flatten)]
    pub banks: Option<Banks>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    #[serde(flatten)]
    pub id: Identity,
    pub offset: u64,
    pub size: u64,
    pub dynamic: bool,
    pub looked_up: bool,
    /// A private array that the back end moved here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub promoted: bool,
    pub shares_with: Vec<usize>,
    pub path: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScratchReason {
    RunTimeSize,
    Unoptimized,
    PassedByValue,
    Returned,
    AddressPassed,
    AddressEscapes,
    Volatile,
    RunTimeIndex,
    ChosenAtRunTime,
    StackArguments,
    Registers,
    Library,
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScratchObject {
    pub name: Option<String>,
    pub source: Option<Source>,
    /// Whose frame holds it.
    pub function: String,
    pub argument: bool,
    /// Of one copy; 0 if it is only known at run time.
    pub bytes: u64,
    pub copies: u32,
    pub reason: ScratchReason,
    /// The reason in words, with its place and a remedy.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Warning,
    Note,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    TooFewRegisters,
    TooLittleStack,
    CannotLaunch,
    StackOverLimit,
    SurplusRegisters,
    SurplusStack,
    UnboundedStack,
    CalleeSpills,
    UnreachedLds,
    LdsMapDiffers,
    /// One of a later release.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    pub message: String,
}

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Own {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    pub uses_flat_scratch: bool,
    pub frame_bytes: u64,
    pub dynamic_alloca: bool,
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
    pub saved_vgprs: u32,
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

impl From<&Symbol> for Identity {
    fn from(symbol: &Symbol) -> Self {
        let source = symbol.source.as_ref().map(Source::from);
        Identity { name: symbol.name.clone(), demangled: symbol.demangled.clone(), source }
    }
}

impl From<&SourceLine> for Source {
    fn from(at: &SourceLine) -> Self {
        Source { file: at.file.clone(), line: at.line }
    }
}

impl Report {
    pub fn function(&self, name: &str) -> Option<&Function> {
        let index = self.functions.binary_search_by(|function| function.id.name.as_str().cmp(name));
        Some(&self.functions[index.ok()?])
    }

    pub fn failed_kernels(&self) -> impl Iterator<Item = &Identity> {
        self.functions.iter().filter(|function| function.kind == FunctionKind::FailedKernel).map(|f| &f.id)
    }

    /// The kernels that did not compile, and such functions as a kernel may call.
    pub fn failed(&self) -> impl Iterator<Item = &Function> {
        let has_failed = |kind| matches!(kind, FunctionKind::FailedKernel | FunctionKind::FailedFunction);
        self.functions.iter().filter(move |function| function.reachable && has_failed(function.kind))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the report has only string keys") + "\n"
    }
}

impl Function {
    pub fn is_kernel(&self) -> bool {
        matches!(self.kind, FunctionKind::Kernel | FunctionKind::FailedKernel)
    }
}

impl Kernel {
    pub fn finding(&self, kind: FindingKind) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.kind == kind)
    }
}

impl Occupancy {
    /// It is only the best case while a part of the launch that matters is not known.
    pub fn bound(&self, lds: Bound) -> Bound {
        let lacks_lds = lds != Bound::Exact && self.launch.dynamic_lds_bytes.is_none();
        if lacks_lds || !self.by_block.is_empty() { Bound::AtMost } else { Bound::Exact }
    }

    /// The waves that it has, or would have if it declared all that it needs.
    pub fn safe_waves(&self) -> u32 {
        self.waves.min(self.needed_waves.unwrap_or(self.waves))
    }
}
