//! What the LLVM that the plugin was built for may do.
//!
//! ROCm's LLVMs are snapshots with later changes picked in, so a major says only which changes an LLVM is sure to have.
//! A test of the major therefore asks what *may* happen, and its `true` must lead to output that is right under either
//! rule. What must be known exactly is asked of the headers, or of the running back end.

use std::ffi::c_uint;

use super::sys::Text;

unsafe extern "C" {
    safe fn amdgpu_rs_llvm_major() -> c_uint;
    safe fn amdgpu_rs_built_version() -> Text<'static>;
    pub(super) safe fn amdgpu_rs_plugin_api_version() -> u32;
}

/// The version in the headers that the shim was compiled against, such as `22.0.0git`.
pub fn built_for() -> String {
    amdgpu_rs_built_version().to_lossy_string()
}

/// Whether the back end may raise the alignment of LDS definitions that already have an address.
pub fn may_realign_placed_lds() -> bool {
    amdgpu_rs_llvm_major() <= 20
}

/// Whether stock's `hybrid` may put a variable in the module struct though only some of its carriers use it.
pub fn module_struct_may_take_subsets() -> bool {
    amdgpu_rs_llvm_major() <= 21 || built_for().starts_with("22.0.")
}

/// Whether clang and llc call plugins just before code generation.
pub fn calls_before_codegen() -> bool {
    amdgpu_rs_plugin_api_version() >= 2
}
