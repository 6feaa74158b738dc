//! The plugin for one LLVM: the Rust code of src/, linked with the shim that build.rs has compiled.

use amdgpu_rs as _;
