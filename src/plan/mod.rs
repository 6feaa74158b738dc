//! Planners: plain data in, plain data out. Each has a checker that shares no logic with it.
#![forbid(unsafe_code)]

pub mod lds;
#[cfg(test)]
pub mod testing;
