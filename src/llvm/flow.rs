//! Control flow, parameters and synchronization.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{Sink, Text, collect_string, linked_list};
use super::{Block, Call, Function, Host, Instruction, Metadata, Opcode, Value};

unsafe extern "C" {
    fn amdgpu_rs_has_divergent_terminator(host: &Host<'_>, terminator: LLVMValueRef) -> bool;
    fn amdgpu_rs_subtarget_features(host: &Host<'_>, function: LLVMValueRef, sink: Sink<'_>);
    fn amdgpu_rs_describe_fence<'m>(fence: LLVMValueRef) -> Fence<'m>;
    fn amdgpu_rs_is_simple_load(value: LLVMValueRef) -> bool;
    fn amdgpu_rs_argument_has(value: LLVMValueRef, attribute: Text<'_>) -> bool;

    fn amdgpu_rs_metadata_string<'m>(metadata: LLVMMetadataRef) -> Text<'m>;
}

/// The twin of `Fence` in shim/flow.cpp.
#[repr(C)]
pub struct Fence<'m> {
    pub releases: bool,
    pub acquires: bool,
    scope: Text<'m>,
}

impl Fence<'_> {
    /// Empty for the whole system.
    pub fn scope(&self) -> &[u8] {
        self.scope.bytes()
    }
}

impl Host<'_> {
    /// LLVM's names for the features of the processor and mode that the function is compiled for.
    pub fn features_of(&self, function: Function<'_>) -> Vec<String> {
        // SAFETY: the function is live, and the shim takes a host without a target machine.
        let names =
            collect_string(|sink| unsafe { amdgpu_rs_subtarget_features(self, function.raw(), sink) });
        names.split_whitespace().map(str::to_owned).collect()
    }
    /// Whether LLVM's uniformity analysis says that lanes of one wave may part ways here. Ask only
    /// before the first edit, since the analysis is cached.
    pub fn is_divergent(&self, terminator: Instruction<'_>) -> bool {
        // SAFETY: the host's analyses and the instruction are live.
        unsafe { amdgpu_rs_has_divergent_terminator(self, terminator.raw()) }
    }
}

impl<'m> Function<'m> {
    pub fn parameters(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: the function is live, and so are its parameters.
        unsafe {
            linked_list(LLVMGetFirstParam(self.raw()), LLVMGetNextParam).map(|raw| Value::from_raw(raw))
        }
    }
}

impl<'m> Instruction<'m> {
    /// Empty for all but a terminator.
    pub fn successors(self) -> impl Iterator<Item = Block<'m>> {
        // SAFETY: only a live terminator is asked, and only for the successors that it has.
        unsafe {
            let count = if LLVMIsATerminatorInst(self.raw()).is_null() {
                0
            } else {
                LLVMGetNumSuccessors(self.raw())
            };
            (0..count).map(move |index| Block::from_raw(LLVMGetSuccessor(self.raw(), index)))
        }
    }

    pub fn as_fence(self) -> Option<Fence<'m>> {
        // SAFETY: it is a live fence, and the context owns the scope's name.
        (self.opcode() == Opcode::Fence).then(|| unsafe { amdgpu_rs_describe_fence(self.raw()) })
    }

    /// A load that is neither volatile nor atomic.
    pub fn is_simple_load(self) -> bool {
        // SAFETY: the instruction is live.
        unsafe { amdgpu_rs_is_simple_load(self.raw()) }
    }
}

impl<'m> Call<'m> {
    /// Whether the call itself gives an argument this built-in attribute.
    pub fn marks_argument(self, index: u32, attribute: &str) -> bool {
        // SAFETY: it is a live call, and any index may be asked about.
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(attribute.as_ptr().cast(), attribute.len());
            !LLVMGetCallSiteEnumAttribute(self.raw(), index + 1, kind).is_null()
        }
    }
    /// The leading operands; bundles and the callee follow.
    pub fn argument_count(self) -> usize {
        // SAFETY: it is a live call.
        unsafe { LLVMGetNumArgOperands(self.raw()) as usize }
    }
}

impl<'m> Value<'m> {
    /// Whether it is a parameter with this built-in attribute.
    pub fn is_parameter_with(self, attribute: &str) -> bool {
        // SAFETY: the value is live, and the shim checks its class.
        unsafe { amdgpu_rs_argument_has(self.raw(), Text::new(attribute)) }
    }
}

impl<'m> Metadata<'m> {
    /// Empty for all but a string.
    pub fn text(self) -> &'m [u8] {
        // SAFETY: the metadata is live, and the context owns its strings.
        unsafe { amdgpu_rs_metadata_string(self.raw()) }.bytes()
    }
}
