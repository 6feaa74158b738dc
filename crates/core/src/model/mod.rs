//! Plain data that describes a module. Nothing here names an LLVM type.

pub mod call_graph;
pub mod calls;
pub mod flow;
pub mod frame;
pub mod gpu;
pub mod lds;
pub mod lds_code;
pub mod lds_map;
pub mod pressure;
pub mod processor;
pub mod symbol;
pub mod symbol_graph;
pub mod target;
pub mod usage;
