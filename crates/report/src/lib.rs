//! Plans as text, JSON and HTML, and the safe writing of them.
#![forbid(unsafe_code)]

pub mod lds;
pub mod manifest;
pub mod output;
pub mod usage;
