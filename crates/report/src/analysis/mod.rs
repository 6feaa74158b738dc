//! From measurements to the model: figures, occupancy, findings and bank conflicts.

pub mod banks;
mod build;
pub mod code_size;
mod combine;
mod diagnose;
mod lds;
pub mod occupancy;
pub mod places;
mod program;
pub mod races;
pub(crate) mod register_cap;
mod remedies;
mod scratch;

pub use build::build;
pub use combine::combine;
