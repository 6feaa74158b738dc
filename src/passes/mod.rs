//! The passes. Each reads the module into plain data, plans, and only then applies or reports.
#![forbid(unsafe_code)]

pub mod const_expr;
mod exposure;
pub mod lds;
pub mod read;
pub mod split;
pub mod usage;

use std::cell::{Cell, RefCell};

use amdgpu_rs_core::model::lds_map::KernelLds;

/// What the passes of one pipeline tell each other.
#[derive(Default)]
pub struct Shared {
    /// Set when the plugin put the passes into a compiler's own pipeline, where stock's lowering
    /// follows and can take over a module that ours is unsure of.
    pub is_automatic: Cell<bool>,
    /// Set when a pass that reads `lds_map` is created, since the map is costly to make.
    pub wants_lds_map: Cell<bool>,
    /// Left by lowering, after which the module no longer holds the variables.
    pub lds_map: RefCell<Option<Vec<KernelLds>>>,
    /// The last resource report, which serves until the module changes.
    pub usage: usage::Cache,
}
