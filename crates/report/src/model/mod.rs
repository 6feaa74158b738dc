//! The one model of a kernel, for the pass and the command. Workers and the cache pass it on as it is.
//!
//! Users' JSON is made from it in `stored`, which embeds the small records that need no conversion.

pub mod banks;
mod detail;
mod figures;
pub mod findings;
mod identity;
mod kernel;
mod occupancy;
pub mod races;
mod report;

pub use detail::*;
pub use figures::*;
pub use identity::*;
pub use kernel::*;
pub use occupancy::*;
pub use report::*;
