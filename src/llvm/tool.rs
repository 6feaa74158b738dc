//! What the host tool was asked to do: its flags, and where its inputs came from.

use std::ffi::{OsString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use llvm_sys::core::{LLVMGetModuleIdentifier, LLVMGetSourceFileName};
use llvm_sys::prelude::LLVMModuleRef;

use super::Module;
use super::sys::{Sink, Text, borrow_bytes, collect_bytes, collect_string};
use itertools::Itertools;

unsafe extern "C" {
    safe fn amdgpu_rs_has_flag(name: Text<'_>) -> bool;
    safe fn amdgpu_rs_flag_is_given(name: Text<'_>) -> bool;
    safe fn amdgpu_rs_given_flags(sink: Sink<'_>);
    safe fn amdgpu_rs_source_in_bitcode(bitcode: Text<'_>, sink: Sink<'_>);
}

/// Whether the host is opt, which generates no code itself.
pub fn is_opt() -> bool {
    amdgpu_rs_has_flag(Text::new("codegen-opt-level"))
}

pub fn is_llc() -> bool {
    amdgpu_rs_has_flag(Text::new("compile-twice"))
}

/// Whether the back end leaves LDS and the totals of kernels to the linker, as LLVM 23 can.
pub fn links_objects() -> bool {
    flag_is_given("amdgpu-enable-object-linking")
}

/// Whether the user gave one of LLVM's flags, of any type.
pub fn flag_is_given(name: &str) -> bool {
    amdgpu_rs_flag_is_given(Text::new(name))
}

/// The names of all LLVM's flags that the user gave, sorted.
pub fn given_flags() -> Vec<String> {
    let names = collect_string(|sink| amdgpu_rs_given_flags(sink));
    names.split_whitespace().sorted_unstable().map(str::to_owned).collect()
}

/// The source file that the bitcode was compiled from.
pub fn source_in_bitcode(bitcode: &[u8]) -> Option<PathBuf> {
    let name = collect_bytes(|sink| amdgpu_rs_source_in_bitcode(Text::new(bitcode), sink));
    (!name.is_empty()).then(|| OsString::from_vec(name).into())
}

impl Module<'_> {
    /// The source file, spelled as it was for the compiler.
    pub fn source_path(&self) -> PathBuf {
        self.path(LLVMGetSourceFileName)
    }

    /// The file that the host read.
    pub fn input_path(&self) -> PathBuf {
        self.path(LLVMGetModuleIdentifier)
    }

    fn path(&self, get: unsafe extern "C" fn(LLVMModuleRef, *mut usize) -> *const c_char) -> PathBuf {
        let mut size = 0;
        // SAFETY: the module is live, and the string is copied at once.
        let bytes = unsafe { borrow_bytes(get(self.raw(), &mut size), size) };
        OsString::from_vec(bytes.to_vec()).into()
    }
}
