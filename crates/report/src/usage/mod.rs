//! The resource report. `schema` is its JSON form, from which every other form is made.
//!
//! Findings, broken budgets and changes since a baseline are data, and `messages` puts them into words.

pub mod advice;
mod analysis;
pub mod banks;
pub mod baseline;
pub mod budgets;
mod build;
mod combine;
pub mod comparison;
mod diagnose;
pub mod diff;
pub mod findings;
pub mod html;
pub mod launches;
mod lds;
pub mod messages;
pub mod names;
pub mod occupancy;
pub mod patterns;
mod register_cap;
pub mod schema;
mod scratch;
pub mod settings;
pub mod stored;
pub mod summary;
pub mod table;
pub mod views;
pub mod words;

pub use build::{Measurement, build};
pub use combine::combine;
