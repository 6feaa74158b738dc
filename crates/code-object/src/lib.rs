//! AMD GPU code objects, without LLVM: what one declares about its kernels, and merging several into one.

#![forbid(unsafe_code)]

mod descriptor;
mod elf;
mod merge;
mod metadata;
mod read;

pub use descriptor::Descriptor;
pub use merge::{InputError, MergeError, Rules, merge};
pub use metadata::{Argument, KernelMetadata};
pub use read::{CodeObject, Kernel, ReadError, undefined_symbols};
