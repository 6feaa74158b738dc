//! Findings, broken budgets and changes since a baseline, as sentences.

mod baseline;
mod budgets;
mod causes;
mod findings;

pub use baseline::{changes_since, list as differences, regression, setbacks};
pub use budgets::{best_cases, violation};
pub use findings::finding;
