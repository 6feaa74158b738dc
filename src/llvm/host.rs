//! What the host tool knows: its target machine, analyses and command-line flags.

use std::ffi::c_void;
use std::marker::PhantomData;

use super::Function;
use super::sys::Text;

unsafe extern "C" {
    fn amdgpu_rs_target_cpu<'h>(target_machine: *mut c_void) -> Text<'h>;
    fn amdgpu_rs_bool_flag(name: Text<'_>, value: &mut bool) -> bool;
    fn amdgpu_rs_u32_flag(name: Text<'_>, value: &mut u32) -> bool;
}

/// The twin of `Host` in shim/shim.h.
#[repr(C)]
pub struct Host<'h> {
    /// An `llvm::ModuleAnalysisManager`.
    pub(super) analyses: *mut c_void,
    /// An `llvm::TargetMachine`, or null.
    pub(super) target_machine: *mut c_void,
    borrow: PhantomData<&'h ()>,
}

impl Host<'_> {
    /// The processor that the function will be compiled for, if anything says.
    pub fn cpu_of(&self, function: Function<'_>) -> Option<String> {
        let cpu = function.string_attribute("target-cpu").map_or_else(
            // SAFETY: the shim takes a null target machine, and the name is copied at once.
            || unsafe { amdgpu_rs_target_cpu(self.target_machine) }.to_lossy_string(),
            str::to_owned,
        );
        Some(cpu).filter(|cpu| !matches!(cpu.as_str(), "" | "generic" | "generic-hsa"))
    }

    /// The value of one of LLVM's `cl::opt<bool>` flags, if the user gave it.
    pub fn bool_flag(&self, name: &'static str) -> Option<bool> {
        let mut value = false;
        // SAFETY: every `cl::opt` with its own storage holds at least a byte there.
        unsafe { amdgpu_rs_bool_flag(Text::new(name), &mut value) }.then_some(value)
    }

    /// The same for a flag that holds a 32-bit number or an enum.
    pub fn u32_flag(&self, name: &'static str) -> Option<u32> {
        let mut value = 0;
        // SAFETY: callers name only flags that hold 32 bits.
        unsafe { amdgpu_rs_u32_flag(Text::new(name), &mut value) }.then_some(value)
    }
}
