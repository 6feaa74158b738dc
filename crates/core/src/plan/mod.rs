//! Planners: plain data in, plain data out. Each has a checker that shares no logic with it.

pub mod banks;
mod check_references;
pub mod cut;
mod groups;
mod holdings;
pub mod lds;
pub mod overlay;
pub mod races;
pub mod split;
#[cfg(test)]
pub mod testing;
pub mod usage;
mod wave;
