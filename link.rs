//! The Rust code of src/, twice: as the plugin for one LLVM, with the shim that build.rs has compiled, and as a static
//! archive from which `amdgpu-rs setup` makes the plugin for any other.

use amdgpu_rs as _;

/// See `amdgpu_rs_shim_build::sources`.
#[used]
#[allow(unsafe_code)]
#[unsafe(link_section = ".amdgpu_rs.sources")]
static SOURCES: [u8; include_bytes!(concat!(env!("OUT_DIR"), "/sources")).len()] =
    *include_bytes!(concat!(env!("OUT_DIR"), "/sources"));
