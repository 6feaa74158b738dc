//! How a global's symbol binds, and where it goes: linkage, visibility, comdats and sections.

use std::ffi::CStr;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMDLLStorageClass, LLVMLinkage, LLVMUnnamedAddr, LLVMVisibility};

use super::sys::Text;
use super::{Function, Global, GlobalVar};

unsafe extern "C" {
    fn amdgpu_rs_is_interposable(global: LLVMValueRef) -> bool;
    fn amdgpu_rs_is_exact(global: LLVMValueRef) -> bool;
    fn amdgpu_rs_is_hidden(global: LLVMValueRef) -> bool;
    fn amdgpu_rs_comdat_name<'m>(global: LLVMValueRef) -> Text<'m>;
    fn amdgpu_rs_section_name<'m>(global: LLVMValueRef) -> Text<'m>;
    fn amdgpu_rs_rename_comdat(global: LLVMValueRef, name: Text<'_>);
    // llvm-sys returns enums here, which is unsound on an LLVM with more values.
    #[link_name = "LLVMGetUnnamedAddress"]
    fn unnamed_address(global: LLVMValueRef) -> u32;
    #[link_name = "LLVMGetLinkage"]
    fn linkage(global: LLVMValueRef) -> u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    AvailableExternally,
    LinkOnceAny,
    LinkOnceOdr,
    WeakAny,
    WeakOdr,
    Appending,
    Internal,
    Private,
    ExternalWeak,
    Common,
}

const LINKAGES: [(Linkage, LLVMLinkage); 11] = [
    (Linkage::External, LLVMLinkage::LLVMExternalLinkage),
    (Linkage::AvailableExternally, LLVMLinkage::LLVMAvailableExternallyLinkage),
    (Linkage::LinkOnceAny, LLVMLinkage::LLVMLinkOnceAnyLinkage),
    (Linkage::LinkOnceOdr, LLVMLinkage::LLVMLinkOnceODRLinkage),
    (Linkage::WeakAny, LLVMLinkage::LLVMWeakAnyLinkage),
    (Linkage::WeakOdr, LLVMLinkage::LLVMWeakODRLinkage),
    (Linkage::Appending, LLVMLinkage::LLVMAppendingLinkage),
    (Linkage::Internal, LLVMLinkage::LLVMInternalLinkage),
    (Linkage::Private, LLVMLinkage::LLVMPrivateLinkage),
    (Linkage::ExternalWeak, LLVMLinkage::LLVMExternalWeakLinkage),
    (Linkage::Common, LLVMLinkage::LLVMCommonLinkage),
];

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Private)
    }
}

impl<'m> Global<'m> {
    pub fn linkage(self) -> Linkage {
        // SAFETY: the global is live.
        let raw = unsafe { linkage(self.raw()) };
        LINKAGES
            .into_iter()
            .find(|(_, theirs)| *theirs as u32 == raw)
            .map_or(Linkage::WeakAny, |(ours, _)| ours)
    }

    pub fn set_linkage(self, linkage: Linkage) {
        if let Some((_, theirs)) = LINKAGES.into_iter().find(|(ours, _)| *ours == linkage) {
            // SAFETY: the global is live.
            unsafe { LLVMSetLinkage(self.raw(), theirs) }
        }
    }

    /// Whether the linker may put another definition in its place.
    pub fn is_interposable(self) -> bool {
        // SAFETY: the global is live.
        unsafe { amdgpu_rs_is_interposable(self.raw()) }
    }

    /// Whether this very body is the one that runs, so that callers may rely on its details.
    pub fn is_exact(self) -> bool {
        // SAFETY: the global is live.
        unsafe { amdgpu_rs_is_exact(self.raw()) }
    }

    pub fn is_hidden(self) -> bool {
        // SAFETY: the global is live.
        unsafe { amdgpu_rs_is_hidden(self.raw()) }
    }

    /// The name of its comdat, or of its target's if it is an alias.
    pub fn comdat(self) -> Option<&'m [u8]> {
        // SAFETY: the global is live, and its module owns the name.
        Some(unsafe { amdgpu_rs_comdat_name(self.raw()) }.bytes()).filter(|name| !name.is_empty())
    }

    /// Moves it to a comdat of this name, if it is in one and is no alias.
    pub fn rename_comdat(self, name: &[u8]) {
        // SAFETY: the global is live, and LLVM copies the name. The old comdat stays in the module.
        unsafe { amdgpu_rs_rename_comdat(self.raw(), Text::new(name)) }
    }

    /// Whether it may share its address with another that has the same contents.
    pub fn has_unnamed_address(self) -> bool {
        // SAFETY: the global is live.
        unsafe { unnamed_address(self.raw()) == LLVMUnnamedAddr::LLVMGlobalUnnamedAddr as u32 }
    }

    pub fn section(self) -> Option<&'m [u8]> {
        // SAFETY: the global is live, and its context owns the name.
        Some(unsafe { amdgpu_rs_section_name(self.raw()) }.bytes()).filter(|name| !name.is_empty())
    }

    /// Keeps a symbol that is not local out of the code object's exports.
    pub fn hide(self) {
        assert!(!self.linkage().is_local());
        // SAFETY: the global is live, and may have a visibility.
        unsafe { LLVMSetVisibility(self.raw(), LLVMVisibility::LLVMHiddenVisibility) }
    }

    /// Gives it a local linkage, and drops what only other symbols may have.
    pub fn localize(self, linkage: Linkage) {
        assert!(linkage.is_local());
        // SAFETY: the global is live.
        unsafe { LLVMSetDLLStorageClass(self.raw(), LLVMDLLStorageClass::LLVMDefaultStorageClass) };
        self.set_linkage(linkage);
    }
}

impl GlobalVar<'_> {
    pub fn set_section(self, section: &CStr) {
        // SAFETY: the variable is live, and LLVM copies the name.
        unsafe { LLVMSetSection(self.raw(), section.as_ptr()) }
    }
}

impl Function<'_> {
    pub fn set_section(self, section: &CStr) {
        // SAFETY: the function is live, and LLVM copies the name.
        unsafe { LLVMSetSection(self.raw(), section.as_ptr()) }
    }
}
