//! Giving the host a finished object in place of the code that it would generate.

use std::ffi::c_void;

use llvm_sys::prelude::LLVMModuleRef;

use super::sys::Text;
use super::{Host, Module, PassName, Refusal};

unsafe extern "C" {
    pub(super) fn amdgpu_rs_discard_contents(module: LLVMModuleRef);
    safe fn amdgpu_rs_can_hand_over() -> bool;
    fn amdgpu_rs_hand_over(machine: *mut c_void, object: Text<'_>, has_one_printer: bool);
    fn amdgpu_rs_is_emptied(module: LLVMModuleRef) -> bool;
}

/// Whether this LLVM's headers show a way to its output.
pub fn can_hand_over() -> bool {
    amdgpu_rs_can_hand_over()
}

impl Module<'_> {
    /// When the pass has ended, empties the module and has the host write `object`. The host must go on to write an
    /// ELF object, in one piece unless it is a linker.
    pub fn hand_over(&self, host: &Host<'_>, object: Vec<u8>, is_link: bool) {
        assert!(host.can_compile() && can_hand_over());
        let machine = host.target_machine;
        self.empty_afterwards();
        // SAFETY: the machine is live when deferred edits run.
        self.defer(move || unsafe { amdgpu_rs_hand_over(machine, Text::new(&object), !is_link) });
    }

    /// Reports an error in another pass's name, and empties the module when the running pass has ended.
    pub fn refuse(&self, pass: PassName, refusal: &Refusal) {
        self.error(&format!("{}: {refusal}", pass.in_pipelines));
        self.empty_afterwards();
    }

    /// When the pass has ended, erases all globals.
    pub fn empty_afterwards(&self) {
        let module = self.raw();
        // SAFETY: the module is live when deferred edits run, and no handle into it is left.
        self.defer(move || unsafe { amdgpu_rs_discard_contents(module) });
    }

    /// Whether a pass has emptied it, for an object or after a refusal. It must not pass for the program.
    pub fn is_emptied(&self) -> bool {
        // SAFETY: the module is live.
        unsafe { amdgpu_rs_is_emptied(self.raw()) }
    }
}
