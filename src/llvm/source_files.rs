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
