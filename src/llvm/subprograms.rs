//! The functions that debug info describes, inlined ones included.

use std::ffi::c_void;

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use super::sys::Text;
use super::{Function, Module};

unsafe extern "C" {
    fn amdgpu_rs_subprograms(
        module: LLVMModuleRef,
        list: *mut c_void,
        add: extern "C" fn(*mut c_void, Text<'_>, Text<'_>, u32),
    );
    fn amdgpu_rs_parameter_name<'m>(function: LLVMValueRef, number: u32) -> Text<'m>;
}

pub struct Subprogram {
    /// Empty with `-gline-tables-only`.
    pub mangled: String,
    pub file: String,
    pub line: u32,
}

impl Module<'_> {
    pub fn subprograms(&self) -> Vec<Subprogram> {
        extern "C" fn add(list: *mut c_void, name: Text<'_>, file: Text<'_>, line: u32) {
            let found = Subprogram { mangled: name.to_lossy_string(), file: file.to_lossy_string(), line };
            // SAFETY: `list` is the vector below.
            unsafe { &mut *list.cast::<Vec<Subprogram>>() }.push(found);
        }
        let mut list = Vec::<Subprogram>::new();
        // SAFETY: the module is live, and the list outlives the call.
        unsafe { amdgpu_rs_subprograms(self.raw(), (&raw mut list).cast(), add) };
        list
    }
}

impl Function<'_> {
    /// `number` counts from 1. Only optimized code with full debug info tells.
    pub fn parameter_name(self, number: u32) -> Option<String> {
        // SAFETY: the function is live, and the name is copied at once.
        Some(unsafe { amdgpu_rs_parameter_name(self.raw(), number) }.to_lossy_string())
            .filter(|it| !it.is_empty())
    }
}
