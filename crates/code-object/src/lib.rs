//! AMD GPU code objects, without LLVM: what one declares about its kernels.

#![forbid(unsafe_code)]

mod descriptor;
mod elf;
mod metadata;
mod read;

pub use descriptor::Descriptor;
pub use metadata::{Argument, KernelMetadata};
pub use read::{CodeObject, Kernel, ReadError};
