//! What kernels use, the gate that holds them to it, and every form that this is shown or stored in.
//!
//! Each module uses only those before it: `model`, `names`, `wording`, `analysis`, `stored`, `gate`, `render`.
//! `lds`, `manifest` and `output` serve the other passes.
#![forbid(unsafe_code)]

pub mod analysis;
pub mod gate;
pub mod lds;
pub mod manifest;
pub mod model;
pub mod names;
pub mod output;
pub mod render;
pub mod stored;
pub mod wording;
