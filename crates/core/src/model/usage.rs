//! A compiled module: what each function uses itself, whom it calls, and what each kernel declares.

use std::ops::RangeInclusive;

use index_vec::IndexVec;

use super::call_graph::{CallGraph, Precision};
use super::calls::{Calls, FuncId, FunctionCalls};
use super::frame::{FrameObject, PromotedArray};
use super::pressure::Pressure;
use super::processor::Processor;
use super::symbol::Symbol;

/// What a function's machine code uses, without its callees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Own {
    /// The numbered ones, without VCC and the other reservations.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    pub uses_flat_scratch: bool,
    pub frame_bytes: u64,
    #[serde(rename = "dynamic_alloca")]
    pub has_dynamic_alloca: bool,
    pub sgpr_spills: u32,
    /// Includes `saved_vgprs`.
    pub vgpr_spills: u32,
    /// Vector registers that it stores on entry, because its callers rely on them.
    pub saved_vgprs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    Compiled(Own),
    /// Defined outside the module.
    External,
    /// The back end gave up on it.
    Failed,
    /// No function, but a pointer that is known to hold one of the callees.
    KnownPointer,
    /// No function, but a pointer that holds one of the callees or code outside the module.
    UnknownPointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallSite {
    pub callee: FuncId,
    pub is_tail: bool,
}

/// What a function's attributes say of the registers that it may be given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterLimits {
    pub largest_group: u32,
    /// The minimum in `"amdgpu-waves-per-eu"`.
    pub least_waves: Option<u32>,
    /// `"amdgpu-num-vgpr"`.
    pub vgprs: Option<u32>,
    pub is_unoptimized: bool,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub symbol: Symbol,
    pub body: Body,
    /// Kernels and shaders.
    pub is_entry: bool,
    pub is_norecurse: bool,
    pub calls_alias: bool,
    pub limits: RegisterLimits,
    pub frame: Vec<FrameObject>,
    pub pressure: Option<Pressure>,
    /// The AGPRs that values are only moved to and from.
    pub parking_agprs: u32,
    /// Sorted, each once.
    pub calls: Vec<CallSite>,
}

/// Functions are numbered by name, so that the order of the module breaks no tie.
pub type Nodes = IndexVec<FuncId, Node>;

/// What stands in for stack whose size is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assumptions {
    pub call_bytes: u64,
    pub dynamic_alloca_bytes: u64,
}

/// A kernel's entry in the code object's metadata, and its descriptor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declared {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub lds_bytes: u64,
    pub stack_bytes: u64,
    pub has_dynamic_stack: bool,
    pub has_dynamic_lds: bool,
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
    /// What the hardware is asked for, which `"amdgpu-waves-per-eu"` may pad.
    pub vgpr_blocks: u32,
    pub sgpr_blocks: u32,
    pub code_bytes: Option<u64>,
    /// The user SGPRs of a kernel whose arguments arrive in them, read or not; otherwise 0.
    pub preloaded_sgprs: u32,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub id: FuncId,
    pub processor: Processor,
    pub declared: Declared,
    pub group_size: RangeInclusive<u32>,
    /// Whether `"amdgpu-waves-per-eu"` gives a maximum.
    pub caps_waves: bool,
    pub promoted: Vec<PromotedArray>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub nodes: Nodes,
    /// By name. Kernels that failed to compile are only among the nodes.
    pub kernels: Vec<Kernel>,
    /// Such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub target_id: String,
    /// The code object's processor, by whose rules registers are counted.
    pub processor: Processor,
    pub code_object_version: u32,
    pub assumptions: Assumptions,
    pub quirks: Quirks,
    pub back_end_errors: Vec<String>,
}

/// Where the supported back ends differ.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quirks {
    /// A VGPR that a function only passes on to its callee counts as its own.
    pub counts_passed_on_vgprs: bool,
    /// A call that closes a cycle is charged like a call to unknown code.
    pub loses_track_of_cycles: bool,
    /// The same for a call through an alias.
    pub loses_track_of_aliases: bool,
}

impl Own {
    /// Those that a shortage of registers causes.
    pub fn forced_vgpr_spills(self) -> u32 {
        self.vgpr_spills.saturating_sub(self.saved_vgprs)
    }
}

impl Node {
    pub fn own(&self) -> Own {
        match self.body {
            Body::Compiled(own) => own,
            Body::KnownPointer => Own::default(),
            // Any function may use these two, and its caller must have reserved them.
            _ => Own { uses_vcc: true, uses_flat_scratch: true, ..Own::default() },
        }
    }

    pub fn is_compiled(&self) -> bool {
        matches!(self.body, Body::Compiled(_))
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.body, Body::KnownPointer | Body::UnknownPointer)
    }

    /// Whether it stands for code that could not be measured.
    pub fn is_unmeasured(&self) -> bool {
        matches!(self.body, Body::External | Body::Failed | Body::UnknownPointer)
    }

    pub fn callees(&self) -> impl Iterator<Item = FuncId> {
        self.calls.iter().map(|call| call.callee)
    }
}

pub fn call_graph(nodes: &Nodes) -> CallGraph {
    let calls = |node: &Node| FunctionCalls { direct: node.callees().collect(), ..FunctionCalls::default() };
    let calls = Calls { functions: nodes.iter().map(calls).collect(), targets: IndexVec::new() };
    CallGraph::new(&calls, Precision::Exact)
}
