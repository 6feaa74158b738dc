//! The only code that touches LLVM: typed handles, edits, and the plugin's entry points.
//!
//! A handle `Value<'m>` is valid for the whole of `'m`, one run of a pass, because nothing is erased
//! until that run ends (see [`Module::erase_if_unused`]). SAFETY notes that say "live" rely on this.
//! This layer knows no AMDGPU policy, and holds every test of LLVM's version.

mod analysis;
mod attributes;
mod builder;
mod cloning;
mod codegen;
pub mod command_line;
mod compatibility;
mod computation;
mod constant;
mod default_pipeline;
mod diagnostics;
mod fork;
mod frame;
mod function;
mod global;
mod hand_over;
mod host;
mod inline_asm;
mod instruction;
mod interrupts;
mod linkage;
mod linking;
mod load_check;
mod machine;
mod memory_instructions;
mod metadata;
mod module;
mod partitions;
pub mod process;
mod recording;
mod registration;
mod source_files;
mod standalone;
mod subprograms;
mod subtarget;
mod sys;
mod time_trace;
pub mod tool;
mod transforms;
mod types;
mod used_lists;
mod value;
mod vector_code;
pub mod version;

pub use analysis::Revision;
pub use attributes::Slot;
pub use builder::Builder;
pub use cloning::{ClonedModule, Part, PartSource, Twin};
pub use codegen::{Compilation, MachineCode};
pub use computation::Computation;
pub use constant::Constant;
pub use default_pipeline::DefaultPipeline;
pub use diagnostics::{Remark, RemarkKind};
pub use fork::{Child, Crash, Exit, Scratch};
pub use frame::{Frame, Local, StackSlot, Use};
pub use function::{Block, Function};
pub use global::{Alias, Global, GlobalVar, demangle};
pub use hand_over::can_hand_over;
pub use host::Host;
pub use instruction::{Call, Instruction, Opcode};
pub use interrupts::HeldInterrupts;
pub use linkage::Linkage;
pub use linking::Link;
pub use load_check::Loader;
pub use machine::Machine;
pub use memory_instructions::{MemoryInstruction, MemoryOperand};
pub use metadata::{Location, Metadata, MetadataKind};
pub use module::Module;
pub use recording::{Diagnostic, Listener};
pub use registration::{
    Changed, Element, NO_OP_SPELLING, Offer, Pass, PassName, Plugin, PluginInfo, Point, Refusal,
};
pub use source_files::SourceFile;
pub use standalone::{ContextNames, Standalone};
pub use time_trace::{Span, cpu_time, log_time, phase};
pub use types::Type;
pub use used_lists::UsedList;
pub use value::Value;
pub use vector_code::LocatedCode;
