//! The values of LLVM's own `cl::opt` flags.

use std::marker::PhantomData;

use super::sys::Text;

unsafe extern "C" {
    fn amdgpu_rs_bool_flag(name: Text<'_>, value: &mut bool) -> bool;
    fn amdgpu_rs_u32_flag(name: Text<'_>, value: &mut u32) -> bool;
}

/// A flag that stores a `T`. LLVM cannot be asked for a flag's type, so only this file makes them.
pub struct Flag<T>(&'static str, PhantomData<T>);

pub const SUPER_ALIGN_LDS: Flag<bool> = Flag("amdgpu-super-align-lds-globals", PhantomData);
pub const LDS_STRATEGY: Flag<u32> = Flag("amdgpu-lower-module-lds-strategy", PhantomData);
pub const EXTERNAL_CALL_STACK: Flag<u32> = Flag("amdgpu-assume-external-call-stack-size", PhantomData);
pub const DYNAMIC_OBJECT_STACK: Flag<u32> = Flag("amdgpu-assume-dynamic-stack-object-size", PhantomData);
/// Only `opt` has it.
pub const CODEGEN_LEVEL: Flag<u32> = Flag("codegen-opt-level", PhantomData);

impl Flag<bool> {
    /// `None` unless the user gave it.
    pub fn value(&self) -> Option<bool> {
        let mut value = false;
        // SAFETY: each `Flag<bool>` above names a `cl::opt<bool>`.
        unsafe { amdgpu_rs_bool_flag(Text::new(self.0), &mut value) }.then_some(value)
    }
}

impl Flag<u32> {
    /// `None` unless the user gave it.
    pub fn value(&self) -> Option<u32> {
        let mut value = 0;
        // SAFETY: each `Flag<u32>` above names a `cl::opt` of a 32-bit number or enum.
        unsafe { amdgpu_rs_u32_flag(Text::new(self.0), &mut value) }.then_some(value)
    }
}
