//! Which LLVM the plugin was built for, which one loaded it, and how they differ.

use std::ffi::c_uint;

use itertools::Itertools;

use super::sys::{Sink, collect_string};

unsafe extern "C" {
    safe fn amdgpu_rs_llvm_major() -> c_uint;
    safe fn amdgpu_rs_host_version(sink: Sink<'_>);
    safe fn amdgpu_rs_unresolved_symbols(sink: Sink<'_>);
}

pub const BUILT_FOR: &str = env!("AMDGPU_RS_LLVM_VERSION");

/// Whether the back end moves LDS for the address sanitizer, which it does only before lowering.
pub fn sanitizes_lds() -> bool {
    amdgpu_rs_llvm_major() >= 20
}

/// Whether the back end raises the alignment of LDS definitions that already have an address.
pub fn realigns_placed_lds() -> bool {
    amdgpu_rs_llvm_major() == 19
}

/// Whether stock's `hybrid` puts a variable in the module struct if only some of its carriers use it.
pub fn module_struct_takes_subsets() -> bool {
    amdgpu_rs_llvm_major() < 22
}

/// Whether a VGPR that a function only passes on to its callee counts as its own.
pub fn counts_vgprs_that_ride_through() -> bool {
    amdgpu_rs_llvm_major() < 22
}

/// Whether the back end takes a call that closes a cycle, or goes through an alias, for an unknown one.
pub fn loses_track_of_calls() -> bool {
    amdgpu_rs_llvm_major() == 19
}

/// Whether clang and llc call plugins just before code generation.
pub const CALLS_BEFORE_CODEGEN: bool = cfg!(llvm_has_pre_codegen_callback);

/// The major in a version, a tool's banner or a library's file name.
fn major_in(text: &str) -> Option<u32> {
    text.split([' ', '-']).find_map(|word| word.split_once('.')?.0.parse().ok())
}

/// Why the plugin cannot run in this process, if it cannot. Calls nothing that varies by version.
pub(super) fn mismatch() -> Option<String> {
    let host = collect_string(|sink| amdgpu_rs_host_version(sink));
    if let Some(major) = major_in(&host).filter(|&major| major != amdgpu_rs_llvm_major()) {
        return Some(format!(
            "this plugin was built for LLVM {BUILT_FOR}, but was loaded into LLVM {major} ({host}); use a tool \
             of LLVM {}, or rebuild the plugin with LLVM_CONFIG set to this tool's llvm-config",
            amdgpu_rs_llvm_major()
        ));
    }
    let missing = collect_string(|sink| amdgpu_rs_unresolved_symbols(sink));
    let missing: Vec<&str> = missing.lines().unique().collect();
    let example = missing.first()?;
    Some(format!(
        "this tool lacks {} of the LLVM symbols that the plugin needs, such as '{example}'. The plugin was built \
         for LLVM {BUILT_FOR}; rebuild it with LLVM_CONFIG set to this tool's llvm-config. A statically linked \
         tool must also export its symbols",
        missing.len()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_versions_banners_and_library_names() {
        assert_eq!(major_in("19.1.7"), Some(19));
        assert_eq!(major_in("AMD clang version 20.0.0git (roc-7.0.0 25314)"), Some(20));
        assert_eq!(major_in("x86_64 Vendor2 LLD 22.1.8"), Some(22));
        assert_eq!(major_in("libLLVM-14.so.1"), Some(14));
        assert_eq!(major_in("libLLVM.so"), None);
    }
}
