//! Plans as text, JSON and HTML.
#![forbid(unsafe_code)]

pub mod lds;
pub mod manifest;
pub mod usage;
