//! `amdgpu-resource-usage` and its printer: what each kernel uses, and why.
//!
//! A [`Measurer`] makes a report of a module. [`warn`], [`print_table`] and a [`Publisher`] take any report.

mod annotate;
mod annotations;
mod code_object;
mod frame_uses;
mod frames;
mod lds_code;
mod lds_findings;
mod limits;
mod measure;
mod options;
mod pressure;
mod program;
mod publish;
mod quirks;
mod remarks;

pub use annotate::plan_annotations;
pub use lds_code::read_effects;
pub use limits::group_size;
pub use measure::{Measurer, report_of_compiled};
pub use options::Options;
pub use publish::{Publisher, print_table, warn};
