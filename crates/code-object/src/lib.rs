//! AMD GPU code objects, without LLVM: finding them, what one declares about its kernels, and merging several into one.

#![forbid(unsafe_code)]

mod containers;
mod decompress;
mod descriptor;
mod elf;
mod host_object;
mod lines;
mod merge;
mod metadata;
mod read;
mod target;

pub use containers::{ContainerError, FileKind, Found, GpuCode, KpackReference, Piece, Unread, Window, find};
pub use decompress::is_out_of_memory;
pub use descriptor::Descriptor;
pub use host_object::{is_whole_object, replace_checksums, replace_section};
pub use lines::{LineError, SourceLine, defined_functions, source_lines};
pub use merge::{InputError, MergeError, Placeholders, Rules, copy_section, merge};
pub use metadata::{Argument, KernelMetadata};
pub use object::ReadCache;
pub use read::{CodeObject, Kernel, ReadError, undefined_symbols};
