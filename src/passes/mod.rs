//! The passes. Each reads the module into plain data, plans, and only then applies or reports.
#![forbid(unsafe_code)]

pub mod const_expr;
mod exposure;
mod file_clashes;
pub mod files;
mod launches;
pub mod lds;
pub mod link_order;
pub mod read;
mod request;
mod run;
pub mod split;
pub mod symbols;
pub mod usage;

pub use request::{PassKind, Request};
pub use run::{Downstream, RunState};
