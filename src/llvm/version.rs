//! Which LLVM the plugin was built for, which one loaded it, and how they differ.

use std::ffi::c_uint;

use super::sys::{Sink, collect_string};

unsafe extern "C" {
    safe fn amdgpu_rs_llvm_major() -> c_uint;
    safe fn amdgpu_rs_host_version(sink: Sink<'_>);
}

const BUILT_FOR: &str = env!("AMDGPU_RS_LLVM_VERSION");

/// Whether the back end raises the alignment of LDS definitions that already have an address.
pub fn realigns_placed_lds() -> bool {
    amdgpu_rs_llvm_major() == 19
}

/// The first number in a version or a library's file name.
fn major_in(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

/// Why the plugin cannot run in this process, if it cannot. Calls nothing that varies by version.
pub(super) fn mismatch() -> Option<String> {
    let host = collect_string(|sink| amdgpu_rs_host_version(sink));
    let major = major_in(&host).filter(|&major| major != amdgpu_rs_llvm_major())?;
    Some(format!(
        "this plugin was built for LLVM {BUILT_FOR}, but was loaded into LLVM {major} ({host}); use a tool of \
         LLVM {}, or rebuild the plugin with LLVM_CONFIG set to this tool's llvm-config",
        amdgpu_rs_llvm_major()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_versions_and_library_names() {
        assert_eq!(major_in("19.1.7"), Some(19));
        assert_eq!(major_in("libLLVM-14.so.1"), Some(14));
        assert_eq!(major_in("libLLVM.so"), None);
    }
}
