//! What kernels use, the gate that holds them to it, and every form that this is shown or stored in.
//!
//! Each module uses only those before it: `model`, `names`, `wording`, `analysis`, `stored`, `gate`, `render`.
//! `output` writes files for all passes and the command.
#![forbid(unsafe_code)]

pub mod analysis;
pub mod gate;
pub mod model;
pub mod names;
pub mod output;
pub mod render;
pub mod stored;
pub mod wording;
