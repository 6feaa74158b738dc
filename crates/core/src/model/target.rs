//! The numbers of AMDGPU's address spaces.

pub const FLAT_ADDRESS_SPACE: u32 = 0;
pub const GLOBAL_ADDRESS_SPACE: u32 = 1;
pub const LDS_ADDRESS_SPACE: u32 = 3;
pub const CONSTANT_ADDRESS_SPACE: u32 = 4;
