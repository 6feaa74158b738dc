//! The resource report. `schema` is its JSON form, from which every other form is made.

pub mod baseline;
pub mod budgets;
mod build;
mod findings;
pub mod html;
mod lds;
pub mod schema;
pub mod table;
pub mod words;

pub use build::build;
