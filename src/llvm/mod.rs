//! The only code that touches LLVM: typed handles, edits, and the plugin's entry points.
//!
//! A handle `Value<'m>` is valid for the whole of `'m`, one run of a pass, because nothing is erased
//! until that run ends (see [`Module::erase_if_unused`]). SAFETY notes that say "live" rely on this.
//! This layer knows no AMDGPU policy, and holds every test of LLVM's version.

mod annotation;
mod builder;
mod codegen;
mod constant;
mod diagnostics;
mod flow;
mod fork;
mod function;
mod global;
mod host;
mod instruction;
mod linking;
mod machine;
mod metadata;
mod module;
mod part;
mod registration;
mod revision;
mod sys;
pub mod tool;
mod types;
mod value;
pub mod version;

pub use builder::Builder;
pub use codegen::{Compilation, MachineCode};
pub use constant::Constant;
pub use diagnostics::{Remark, RemarkKind};
pub use fork::{Death, Scratch};
pub use function::{Block, Function};
pub use global::{Alias, Global, GlobalVar, Linkage, demangle};
pub use host::Host;
pub use instruction::{Call, Instruction, Opcode};
pub use machine::Machine;
pub use metadata::{Metadata, MetadataKind};
pub use module::Module;
pub use part::{Duplicate, Part, PartSource, Twin};
pub use registration::{Changed, Element, Pass, PassName, Plugin, PluginInfo, Point, Refusal, plugin_info};
pub use revision::Revision;
pub use types::Type;
pub use value::Value;
