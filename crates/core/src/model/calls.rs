//! Who calls whom, as the IR states it.

use index_vec::{IndexVec, define_index_type};

define_index_type! {
    /// A function or declaration, numbered in module order.
    pub struct FuncId = u32;
}

define_index_type! {
    /// A list of functions that pointer calls choose from. Calls through one table share one list.
    pub struct TargetsId = u32;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    Kernel,
    /// A graphics or compute shader: an entry point, but not a kernel.
    Shader,
    #[default]
    Callable,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionCalls {
    pub role: Role,
    pub is_defined: bool,
    /// Callees named outright, with their own type. Declarations count; intrinsics do not.
    pub direct: Vec<FuncId>,
    /// Callees named through an alias or with another type.
    pub renamed: Vec<FuncId>,
    /// Pointer calls whose possible targets are all known.
    pub narrowed: Vec<TargetsId>,
    /// It calls a pointer that may be any escaped function, or it is a declaration that may do so.
    pub calls_unknown: bool,
    /// It runs inline assembly, or an intrinsic that lacks `nocallback`. Neither is a call by itself.
    pub has_opaque_code: bool,
    /// Its address may end up in a pointer.
    pub escapes: bool,
    /// It is used other than as a `direct` callee or in a used list: LLVM's wider idea of escaping.
    pub is_address_taken: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Calls {
    pub functions: IndexVec<FuncId, FunctionCalls>,
    pub targets: IndexVec<TargetsId, Vec<FuncId>>,
}

impl FunctionCalls {
    /// Notes a call to one of `targets`, or if those are not known, to any escaped function.
    pub fn add_pointer_call(&mut self, targets: Option<Vec<TargetsId>>) {
        self.calls_unknown |= targets.is_none();
        self.narrowed.extend(targets.into_iter().flatten());
    }

    /// The callees that are certain, however they are named.
    pub fn named_callees(&self) -> impl Iterator<Item = FuncId> {
        self.direct.iter().chain(&self.renamed).copied()
    }

    /// Whether stock LLVM's lowering gives up on knowing what it calls.
    pub fn looks_unknown_to_stock(&self) -> bool {
        self.calls_unknown || self.has_opaque_code || !self.renamed.is_empty() || !self.narrowed.is_empty()
    }
}

impl Calls {
    /// The defined kernels, in module order.
    pub fn kernels(&self) -> impl Iterator<Item = FuncId> {
        self.functions
            .iter_enumerated()
            .filter(|(_, f)| f.role == Role::Kernel && f.is_defined)
            .map(|(id, _)| id)
    }
}
