//! Metadata nodes, their attachments, and debug info.

use std::marker::PhantomData;
use std::ptr;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::sys::{Text, borrow_bytes, linked_list};
use super::{Constant, GlobalVar, Instruction, Module, Value};

unsafe extern "C" {
    fn amdgpu_rs_attachment(holder: LLVMValueRef, kind: u32) -> LLVMMetadataRef;
    fn amdgpu_rs_attach(holder: LLVMValueRef, kind: u32, node: LLVMMetadataRef);
    fn amdgpu_rs_node_size(node: LLVMMetadataRef) -> u32;
    fn amdgpu_rs_node_operand(node: LLVMMetadataRef, index: u32) -> LLVMMetadataRef;
    fn amdgpu_rs_metadata_constant(metadata: LLVMMetadataRef) -> LLVMValueRef;
    fn amdgpu_rs_new_alias_scope(context: LLVMContextRef, domain: LLVMMetadataRef) -> LLVMMetadataRef;
    fn amdgpu_rs_source_line<'m>(value: LLVMValueRef, depth: u32, file: &mut Text<'m>) -> u32;
    fn amdgpu_rs_location_line<'m>(location: Location<'m>, depth: u32, file: &mut Text<'m>) -> u32;
    fn amdgpu_rs_drop_guids(module: LLVMModuleRef);
    fn amdgpu_rs_has_plain_locations(variable: LLVMValueRef) -> bool;
    fn amdgpu_rs_copy_debug_info(from: LLVMValueRef, to: LLVMValueRef, prefix: *const u64, size: usize);
    fn amdgpu_rs_metadata_string<'m>(metadata: LLVMMetadataRef) -> Text<'m>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Metadata<'m>(LLVMMetadataRef, PhantomData<&'m ()>);

/// A machine instruction's place in the source, or null. The context owns it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Location<'m>(LLVMMetadataRef, PhantomData<&'m ()>);

/// `at` gives the line, and sets the file, at a depth of inlining.
fn source_lines<'m>(at: impl Fn(u32, &mut Text<'m>) -> u32) -> impl Iterator<Item = (String, u32)> {
    (0..).map_while(move |depth| {
        let mut file = Text::new("");
        let line = at(depth, &mut file);
        (line != 0 || !file.bytes().is_empty()).then(|| (file.to_lossy_string(), line))
    })
}

impl Location<'_> {
    /// Like [`Value::source_lines`].
    pub fn source_lines(self) -> impl Iterator<Item = (String, u32)> {
        // SAFETY: the context owns the location and the file's name.
        source_lines(move |depth, file| unsafe { amdgpu_rs_location_line(self, depth, file) })
    }
}

/// The name of an attachment, such as `callees`, as the context numbers it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct MetadataKind(u32);

impl<'m> Metadata<'m> {
    /// # Safety
    /// `raw` is null, or metadata whose context lives for `'m`.
    pub(super) unsafe fn from_raw(raw: LLVMMetadataRef) -> Option<Self> {
        (!raw.is_null()).then_some(Metadata(raw, PhantomData))
    }

    pub(super) fn raw(self) -> LLVMMetadataRef {
        self.0
    }

    /// A node's operands, with `None` for a null one.
    pub fn operands(self) -> impl Iterator<Item = Option<Metadata<'m>>> {
        // SAFETY: the metadata is live, and the size of anything but a node is 0.
        unsafe {
            (0..amdgpu_rs_node_size(self.0))
                .map(move |i| Metadata::from_raw(amdgpu_rs_node_operand(self.0, i)))
        }
    }

    pub fn as_constant(self) -> Option<Constant<'m>> {
        // SAFETY: the metadata is live, and so is a constant that it wraps.
        unsafe {
            let raw = amdgpu_rs_metadata_constant(self.0);
            (!raw.is_null()).then(|| Constant::from_raw(raw))
        }
    }

    /// Empty for all but a string.
    pub fn text(self) -> &'m [u8] {
        // SAFETY: the metadata is live, and the context owns its strings.
        unsafe { amdgpu_rs_metadata_string(self.raw()) }.bytes()
    }
}

impl<'m> Module<'m> {
    pub fn metadata_kind(&self, name: &str) -> MetadataKind {
        // SAFETY: the context is live, and copies the name.
        MetadataKind(unsafe {
            LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32)
        })
    }

    pub fn node(&self, operands: &[Metadata<'m>]) -> Metadata<'m> {
        let raw = operands.as_ptr().cast_mut().cast();
        // SAFETY: `Metadata` is a transparent `LLVMMetadataRef`, and LLVM only reads the array.
        Metadata(unsafe { LLVMMDNodeInContext2(self.context(), raw, operands.len()) }, PhantomData)
    }

    pub fn metadata_string(&self, text: &[u8]) -> Metadata<'m> {
        // SAFETY: the context is live, and copies the text.
        Metadata(
            unsafe { LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len()) },
            PhantomData,
        )
    }

    /// A node of `i32` constants.
    pub fn number_node(&self, numbers: &[u64]) -> Metadata<'m> {
        self.number_node_of_width(32, numbers)
    }

    pub fn number_node_of_width(&self, bits: u32, numbers: &[u64]) -> Metadata<'m> {
        let wrap = |&number: &u64| {
            // SAFETY: the constant is live.
            Metadata(unsafe { LLVMValueAsMetadata(self.int_type(bits).int(number).raw()) }, PhantomData)
        };
        self.node(&numbers.iter().map(wrap).collect::<Vec<_>>())
    }

    /// A new anonymous alias scope in `domain`, or without one, a new domain.
    pub fn new_alias_scope(&self, domain: Option<Metadata<'m>>) -> Metadata<'m> {
        let domain = domain.map_or(ptr::null_mut(), |domain| domain.0);
        // SAFETY: the context and the domain are live.
        Metadata(unsafe { amdgpu_rs_new_alias_scope(self.context(), domain) }, PhantomData)
    }

    /// From LLVM 23, a pipeline for LTO ends by giving each global that has none a hash of its name and, for a local
    /// one, of its source file. A link tells live symbols by these.
    pub fn drop_guids(&self) {
        // SAFETY: the module is live.
        unsafe { amdgpu_rs_drop_guids(self.raw()) }
    }

    pub fn has_flag(&self, name: &str) -> bool {
        // SAFETY: the module is live, and LLVM only reads the name.
        unsafe { !LLVMGetModuleFlag(self.raw(), name.as_ptr().cast(), name.len()).is_null() }
    }

    /// The names of its named metadata lists.
    pub fn named_metadata(&self) -> Vec<Vec<u8>> {
        // SAFETY: the module is live, and each name is copied at once.
        unsafe {
            linked_list(LLVMGetFirstNamedMetadata(self.raw()), LLVMGetNextNamedMetadata)
                .map(|list| {
                    let mut size = 0;
                    borrow_bytes(LLVMGetNamedMetadataName(list, &mut size), size).to_vec()
                })
                .collect()
        }
    }
}

impl<'m> Value<'m> {
    /// The node attached to an instruction, function or variable.
    pub fn attachment(self, kind: MetadataKind) -> Option<Metadata<'m>> {
        // SAFETY: the value is live, and the shim checks its class.
        unsafe { Metadata::from_raw(amdgpu_rs_attachment(self.raw(), kind.0)) }
    }

    pub fn attach(self, kind: MetadataKind, node: Metadata<'m>) {
        // SAFETY: both are live, and the shim checks their classes.
        unsafe { amdgpu_rs_attach(self.raw(), kind.0, node.0) }
    }

    pub fn detach(self, kind: MetadataKind) {
        // SAFETY: as in `attach`; null removes the attachment.
        unsafe { amdgpu_rs_attach(self.raw(), kind.0, ptr::null_mut()) }
    }

    /// The file and line of an instruction, function or variable that has debug info.
    pub fn source_line(self) -> Option<(String, u32)> {
        self.source_lines().next().filter(|&(_, line)| line != 0)
    }

    /// That place, and then each call that it was inlined at. A line is 0 where it is not known.
    pub fn source_lines(self) -> impl Iterator<Item = (String, u32)> {
        // SAFETY: the value is live, and the context owns the file's name.
        source_lines(move |depth, file| unsafe { amdgpu_rs_source_line(self.raw(), depth, file) })
    }
}

impl<'m> GlobalVar<'m> {
    /// Whether its debug locations are DWARF operations on its address. AMD's clang writes `DIOp` expressions
    /// instead, which read as the one operation `DW_OP_LLVM_poisoned`.
    pub fn has_plain_locations(self) -> bool {
        // SAFETY: the variable is live.
        unsafe { amdgpu_rs_has_plain_locations(self.raw()) }
    }

    /// Copies its debug info, which must have plain locations, to `holder`. The DWARF operations in `prefix`
    /// must turn the holder's address into the variable's.
    pub fn copy_debug_info(self, holder: GlobalVar<'m>, prefix: &[u64]) {
        // SAFETY: both are live, and the shim only reads the array.
        unsafe { amdgpu_rs_copy_debug_info(self.raw(), holder.raw(), prefix.as_ptr(), prefix.len()) }
    }
}

impl Instruction<'_> {
    /// The kinds of all its attachments but the debug location.
    pub fn attachment_kinds(self) -> Vec<MetadataKind> {
        let mut count = 0;
        // SAFETY: the instruction is live, and the array has `count` entries and is ours to free.
        unsafe {
            let entries = LLVMInstructionGetAllMetadataOtherThanDebugLoc(self.raw(), &mut count);
            let kind = |index| MetadataKind(LLVMValueMetadataEntriesGetKind(entries, index));
            let kinds = (0..count as u32).map(kind).collect();
            LLVMDisposeValueMetadataEntries(entries);
            kinds
        }
    }
}
