//! The functions that debug info describes, inlined ones included.

use std::ffi::c_void;

use llvm_sys::prelude::LLVMModuleRef;

use super::Module;
use super::sys::Text;

unsafe extern "C" {
    fn amdgpu_rs_subprograms(
        module: LLVMModuleRef,
        list: *mut c_void,
        add: extern "C" fn(*mut c_void, Text<'_>, Text<'_>, u32),
    );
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
