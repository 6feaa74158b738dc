//! What a kernel declares. Its descriptor and its metadata both give most figures, and it is held to the smaller.

use serde::Deserialize;

use crate::state::registers::Declared;

pub const DESCRIPTOR_BYTES: usize = 64;

/// Where the descriptor's words are.
const LDS: usize = 0;
const STACK: usize = 4;
const ENTRY: usize = 16;
const RSRC3: usize = 44;
const RSRC1: usize = 48;
const RSRC2: usize = 52;
const PROPERTIES: usize = 56;

#[derive(Deserialize)]
pub struct Note {
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<Metadata>,
}

#[derive(Deserialize)]
pub struct Metadata {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".kind")]
    pub kind: Option<String>,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_segment_size: u16,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_flat_workgroup_size: usize,
    #[serde(rename = ".reqd_workgroup_size")]
    pub reqd_workgroup_size: Option<[u16; 3]>,
    #[serde(rename = ".group_segment_fixed_size")]
    lds: usize,
    #[serde(rename = ".private_segment_fixed_size")]
    stack: usize,
    #[serde(rename = ".uses_dynamic_stack", default)]
    uses_dynamic_stack: bool,
    #[serde(rename = ".sgpr_count")]
    sgprs: usize,
    /// With the AGPRs.
    #[serde(rename = ".vgpr_count")]
    vgprs: usize,
    #[serde(rename = ".agpr_count")]
    agprs: usize,
}

#[derive(Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: u16,
    #[serde(rename = ".size")]
    pub size: u16,
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

pub struct Kernel {
    pub metadata: Metadata,
    /// Of the descriptor.
    pub address: u64,
    pub descriptor: [u8; DESCRIPTOR_BYTES],
    pub is_gfx942: bool,
}

impl Kernel {
    fn field(&self, word: usize, first: u32, width: u32) -> usize {
        let word = u32::from_le_bytes(std::array::from_fn(|byte| self.descriptor[word + byte]));
        (word >> first & u32::MAX >> (32 - width)) as usize
    }

    pub fn lds(&self) -> usize {
        self.field(LDS, 0, 32).min(self.metadata.lds)
    }

    pub fn has_stack(&self) -> bool {
        self.field(RSRC2, 0, 1) == 1
    }

    pub fn stack(&self) -> usize {
        if self.has_stack() { self.field(STACK, 0, 32).min(self.metadata.stack) } else { 0 }
    }

    pub fn has_dynamic_stack(&self) -> bool {
        self.has_stack() && self.field(PROPERTIES, 11, 1) == 1 && self.metadata.uses_dynamic_stack
    }

    pub fn registers(&self) -> Declared {
        let Metadata { sgprs, vgprs, agprs, .. } = self.metadata;
        let (vectors, first_agpr) = (8 * (self.field(RSRC1, 0, 6) + 1), 4 * (self.field(RSRC3, 0, 6) + 1));
        Declared {
            sgprs: sgprs.min(8 * (self.field(RSRC1, 6, 4) + 1)),
            reserved_sgprs: if self.is_gfx942 { 6 } else { 0 },
            vgprs: vgprs.saturating_sub(agprs).min(first_agpr).min(vectors),
            agprs: agprs.min(vectors.saturating_sub(first_agpr)),
        }
    }

    /// Round to nearest, keep denormals, clamp NaN to 0, and follow IEEE 754.
    pub fn has_default_float_mode(&self) -> bool {
        self.field(RSRC1, 12, 8) == 0xf0 && self.field(RSRC1, 21, 1) == 1 && self.field(RSRC1, 23, 1) == 1
    }

    pub fn entry(&self) -> u64 {
        // With preloading, the first 256 bytes are for firmware that lacks it.
        let skipped = if self.preloaded_words().is_empty() { 0 } else { 256 };
        let offset = self.field(ENTRY + 4, 0, 32) << 32 | self.field(ENTRY, 0, 32);
        self.address.wrapping_add(offset as u64).wrapping_add(skipped)
    }

    /// Takes a bit of the properties, from 0 for the stack's resource to 6 for its size.
    pub fn wants_user_sgprs(&self, bit: usize) -> bool {
        self.field(PROPERTIES, bit as u32, 1) == 1
    }

    /// The words of the arguments that follow in the user SGPRs.
    pub fn preloaded_words(&self) -> std::ops::Range<usize> {
        let first = self.field(PROPERTIES, 23, 9);
        first..first + self.field(PROPERTIES, 16, 7)
    }

    pub fn user_sgprs(&self) -> usize {
        self.field(RSRC2, 1, 5)
    }

    pub fn wants_group_id(&self, dimension: usize) -> bool {
        self.field(RSRC2, 7 + dimension as u32, 1) == 1
    }

    pub fn wants_group_info(&self) -> bool {
        self.field(RSRC2, 10, 1) == 1
    }

    pub fn thread_id_dimensions(&self) -> usize {
        self.field(RSRC2, 11, 2) + 1
    }
}
