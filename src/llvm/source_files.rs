//! The files that debug info has an MD5 of.

use std::ffi::c_void;

use llvm_sys::prelude::*;

use super::Module;
use super::sys::Text;

unsafe extern "C" {
    fn amdgpu_rs_source_files(
        module: LLVMModuleRef,
        state: *mut c_void,
        hear: extern "C" fn(*mut c_void, SourceFile<'_>),
    );
    fn amdgpu_rs_set_checksum(file: LLVMMetadataRef, digits: Text<'_>);
}

/// The twin of `SourceFile` in shim/source_files.cpp.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SourceFile<'m> {
    pub(super) node: LLVMMetadataRef,
    folder: Text<'m>,
    name: Text<'m>,
    checksum: Text<'m>,
}

impl<'m> SourceFile<'m> {
    pub fn folder_and_name(self) -> [&'m [u8]; 2] {
        [self.folder.bytes(), self.name.bytes()]
    }

    /// `None` if it is not hexadecimal.
    pub fn checksum(self) -> Option<u128> {
        u128::from_str_radix(&self.checksum.to_lossy_string(), 16).ok()
    }
}

impl<'m> Module<'m> {
    /// For a module that is only to be written: its context no longer finds the file by its fields.
    pub fn set_checksum(&self, file: SourceFile<'m>, digits: &str) {
        // SAFETY: the file is live, and LLVM copies the digits.
        unsafe { amdgpu_rs_set_checksum(file.node, Text::new(digits)) }
    }

    pub fn source_files(&self) -> Vec<SourceFile<'m>> {
        extern "C" fn hear(files: *mut c_void, file: SourceFile<'_>) {
            // SAFETY: it is the vector below, and the module's context owns the file's texts.
            unsafe { &mut *files.cast::<Vec<SourceFile<'_>>>() }.push(file);
        }
        let mut files = Vec::new();
        // SAFETY: the module is live, and the vector outlives the call.
        unsafe { amdgpu_rs_source_files(self.raw(), (&raw mut files).cast(), hear) };
        files
    }
}
