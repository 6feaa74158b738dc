//! The kernel descriptor, `NAME.kd`: what the hardware is told about a kernel.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub group_segment_fixed_size: u32,
    pub private_segment_fixed_size: u32,
    pub kernarg_size: u32,
    /// From the descriptor to the kernel's first instruction. It is 0 until the object is linked.
    pub entry_offset: i64,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub rsrc3: u32,
    pub properties: u16,
    pub kernarg_preload: u16,
}

impl Descriptor {
    pub const BYTES: usize = 64;

    pub fn parse(bytes: &[u8; Self::BYTES]) -> Self {
        fn at<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
            std::array::from_fn(|index| bytes[offset + index])
        }
        Self {
            group_segment_fixed_size: u32::from_le_bytes(at(bytes, 0)),
            private_segment_fixed_size: u32::from_le_bytes(at(bytes, 4)),
            kernarg_size: u32::from_le_bytes(at(bytes, 8)),
            entry_offset: i64::from_le_bytes(at(bytes, 16)),
            rsrc3: u32::from_le_bytes(at(bytes, 44)),
            rsrc1: u32::from_le_bytes(at(bytes, 48)),
            rsrc2: u32::from_le_bytes(at(bytes, 52)),
            properties: u16::from_le_bytes(at(bytes, 56)),
            kernarg_preload: u16::from_le_bytes(at(bytes, 58)),
        }
    }

    /// The granules of VGPRs that each wave is given.
    pub fn vgpr_blocks(&self) -> u32 {
        (self.rsrc1 & 0x3f) + 1
    }

    /// Before gfx10: the granules of SGPRs that each wave is given.
    pub fn sgpr_blocks(&self) -> u32 {
        (self.rsrc1 >> 6 & 0xf) + 1
    }

    /// Where AGPRs share the file of VGPRs: the register at which they start.
    pub fn first_agpr(&self) -> u32 {
        4 * ((self.rsrc3 & 0x3f) + 1)
    }

    pub fn wave_size(&self) -> u32 {
        if self.properties >> 10 & 1 == 1 { 32 } else { 64 }
    }

    pub fn uses_dynamic_stack(&self) -> bool {
        self.properties >> 11 & 1 == 1
    }

    /// From gfx10 on: whether a work-group stays on one compute unit.
    pub fn is_cu_mode(&self) -> bool {
        self.rsrc1 >> 29 & 1 == 0
    }

    pub fn user_sgprs(&self) -> u32 {
        self.rsrc2 >> 1 & 0x1f
    }

    /// Whether some of the kernel's arguments arrive in user SGPRs.
    pub fn preloads_arguments(&self) -> bool {
        self.kernarg_preload & 0x7f != 0
    }
}
