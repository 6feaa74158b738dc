//! One file for each subcommand.

pub mod cache;
pub mod check;
pub mod diff;
pub mod report;
pub mod setup;
