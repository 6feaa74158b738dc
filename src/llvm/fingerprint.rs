//! A module as a graph of items, each described by bytes that the rest of the module does not affect.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::slice;

use llvm_sys::core::LLVMGetNamedMetadata;
use llvm_sys::prelude::*;

use super::sys::Text;
use super::{Global, Module, PartSource};

unsafe extern "C" {
    fn amdgpu_rs_new_encoder(source: *mut c_void) -> *mut c_void;
    fn amdgpu_rs_delete_encoder(encoder: *mut c_void);
    fn amdgpu_rs_describe<'e, 'm>(encoder: *mut c_void, item: Item<'m>) -> RawDescription<'e, 'm>;
    fn amdgpu_rs_file_checksum<'m>(file: LLVMMetadataRef) -> Text<'m>;
}

/// The twin of `ItemKind` in shim/fingerprint.cpp.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(u32)]
#[expect(dead_code, reason = "the shim makes the others")]
enum ItemKind {
    Symbol,
    Contents,
    Cookie,
    File,
    Layout,
    DebugLeftovers,
    NamedList,
    Value,
    Metadata,
    Type,
    Attributes,
}

/// The twin of `Item` in shim/fingerprint.cpp.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Item<'m> {
    kind: ItemKind,
    handle: u64,
    module: PhantomData<Global<'m>>,
}

/// The items whose descriptions leave something out.
pub enum ItemView<'m> {
    /// All but its name and contents are described.
    Symbol(Global<'m>),
    /// A number in `!srcloc`, of which nothing is described.
    Cookie(u64),
    /// All but its MD5 is described.
    File(SourceFile<'m>),
    Other,
}

/// A file that debug info names, and has the MD5 of.
#[derive(Clone, Copy)]
pub struct SourceFile<'m>(LLVMMetadataRef, PhantomData<&'m ()>);

#[repr(C)]
struct RawDescription<'e, 'm> {
    bytes: Text<'e>,
    references: *const Item<'m>,
    count: usize,
    is_complete: bool,
}

impl<'m> Item<'m> {
    /// The data layout and the triple.
    pub const LAYOUT: Self = Self::new(ItemKind::Layout, 0);
    /// The debug info that belongs to no function or variable.
    pub const DEBUG_LEFTOVERS: Self = Self::new(ItemKind::DebugLeftovers, 0);

    const fn new(kind: ItemKind, handle: u64) -> Self {
        Item { kind, handle, module: PhantomData }
    }

    pub fn symbol(global: Global<'m>) -> Self {
        Self::new(ItemKind::Symbol, global.raw() as u64)
    }

    /// Its body, initializer or target, and its metadata.
    pub fn contents(global: Global<'m>) -> Self {
        Self::new(ItemKind::Contents, global.raw() as u64)
    }

    pub fn named_metadata(module: &Module<'m>, name: &[u8]) -> Option<Self> {
        // SAFETY: the module is live, and LLVM only reads the name.
        let list = unsafe { LLVMGetNamedMetadata(module.raw(), name.as_ptr().cast(), name.len()) };
        (!list.is_null()).then(|| Self::new(ItemKind::NamedList, list as u64))
    }

    pub fn view(self) -> ItemView<'m> {
        match self.kind {
            // SAFETY: such an item is made only from a live global.
            ItemKind::Symbol => ItemView::Symbol(unsafe { Global::from_raw(self.handle as LLVMValueRef) }),
            ItemKind::Cookie => ItemView::Cookie(self.handle),
            ItemKind::File => ItemView::File(SourceFile(self.handle as LLVMMetadataRef, PhantomData)),
            _ => ItemView::Other,
        }
    }
}

impl SourceFile<'_> {
    pub(super) fn raw(self) -> LLVMMetadataRef {
        self.0
    }

    /// `None` if it is not 32 hexadecimal digits.
    pub fn checksum(self) -> Option<[u8; 16]> {
        // SAFETY: the file is live, and has a checksum.
        let digits = unsafe { amdgpu_rs_file_checksum(self.0) }.to_lossy_string();
        u128::from_str_radix(&digits, 16).ok().map(u128::to_be_bytes)
    }
}

/// Describes items as the parts of its source would have them.
pub struct Encoder<'s, 'm>(*mut c_void, PhantomData<&'s PartSource<'m>>);

impl<'s, 'm> Encoder<'s, 'm> {
    pub fn new(source: &'s PartSource<'m>) -> Self {
        // SAFETY: the source outlives the encoder.
        Encoder(unsafe { amdgpu_rs_new_encoder(source.0) }, PhantomData)
    }

    /// The item's bytes, and the items that those refer to by position. `None` if it has a form that the
    /// encoder does not know.
    pub fn describe(&mut self, item: Item<'m>) -> Option<(&[u8], &[Item<'m>])> {
        // SAFETY: the item is live, and the encoder owns the answer until it is asked again.
        unsafe {
            let RawDescription { bytes, references, count, is_complete } = amdgpu_rs_describe(self.0, item);
            is_complete.then(|| {
                (bytes.bytes(), if count == 0 { &[][..] } else { slice::from_raw_parts(references, count) })
            })
        }
    }
}

impl Drop for Encoder<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: the encoder is ours.
        unsafe { amdgpu_rs_delete_encoder(self.0) }
    }
}
