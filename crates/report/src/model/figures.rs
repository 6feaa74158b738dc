//! Registers, memory and spills.

use amdgpu_rs_core::model::usage::Own;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub lds_bytes: u64,
    pub stack_bytes: u64,
    pub dynamic_stack: bool,
}

/// How the truth relates to a figure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    #[default]
    Exact,
    AtLeast,
    AtMost,
}

/// Ordered by cost: VGPRs spill to memory, and SGPRs only to lanes of VGPRs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Spills {
    pub vgprs: u32,
    pub sgprs: u32,
}

impl Spills {
    pub fn of(own: Own) -> Self {
        Spills { vgprs: own.vgpr_spills, sgprs: own.sgpr_spills }
    }

    pub fn total(self) -> u64 {
        u64::from(self.vgprs) + u64::from(self.sgprs)
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
