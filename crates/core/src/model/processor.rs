//! How an AMD GPU counts registers and divides its resources between waves.

use super::gpu::{Gpu, USUAL_LDS_GRANULE, USUAL_LDS_LIMIT};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    UpToGfx7,
    Gfx8Or9,
    FromGfx10,
}

/// What a compile chooses, on the GPUs that leave a choice.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub is_wave32: bool,
    /// A work-group stays on one compute unit.
    pub is_cu_mode: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: String,
    pub generation: Generation,
    pub wave_size: u32,
    /// AGPRs are taken from the VGPR file.
    pub has_unified_registers: bool,
    pub has_architected_flat_scratch: bool,
    pub supports_xnack: bool,
    /// A hardware fault makes every kernel ask for 96 SGPRs.
    pub has_fixed_sgpr_count: bool,
    /// The waves that one SIMD can hold.
    pub max_waves: u32,
    pub vgpr_file: u32,
    /// VGPRs are handed out in multiples of this.
    pub vgpr_block: u32,
    /// The most that one thread can have, with its AGPRs if those share the file.
    pub addressable_vgprs: u32,
    /// The unit of the kernel descriptor's VGPR field.
    pub descriptor_block: u32,
    /// What one work-group may use, and the unit that it is handed out in.
    pub lds_limit: u64,
    pub lds_granule: u64,
    /// The LDS, SIMDs and barriers that resident work-groups share.
    pub lds_pool: u64,
    pub simds: u32,
    pub max_groups: u32,
}

impl Processor {
    /// `None` for a GPU that we do not know.
    pub fn named(name: &str, mode: Mode) -> Option<Self> {
        let gpu = Gpu::named(name)?;
        Some(Processor::with(name, mode, |wanted| gpu.features().any(|feature| feature == wanted)))
    }

    /// From LLVM's names for the subtarget's features, which also cover its modes. Ask `has_known_limits` before
    /// relying on more than how it counts registers.
    pub fn new(name: &str, features: &[impl AsRef<str>]) -> Self {
        let has = |wanted: &str| features.iter().any(|feature| feature.as_ref() == wanted);
        let mode =
            Mode { is_wave32: has("wavefrontsize32") && !has("wavefrontsize64"), is_cu_mode: has("cumode") };
        let described = Processor::with(name, mode, has);
        // The table holds even if LLVM renames a feature.
        let Some(listed) = Processor::named(name, mode) else { return described };
        if listed == described {
            log::trace!("{name} is as the table of GPUs says");
        } else {
            log::trace!("LLVM describes {described:?}, and the table of GPUs {listed:?}");
        }
        listed
    }

    /// LLVM's stand-in for a GPU that was not named.
    pub fn is_placeholder(&self) -> bool {
        matches!(self.name.as_str(), "" | "generic" | "generic-hsa")
    }

    /// False for a GPU that is not in the table. Its LDS size and its rules for occupancy are then not known.
    pub fn has_known_limits(&self) -> bool {
        self.is_placeholder() || Gpu::named(&self.name).is_some()
    }

    fn with(name: &str, mode: Mode, has: impl Fn(&str) -> bool) -> Self {
        let generation = match (has("gfx10-insts"), has("gfx8-insts")) {
            (true, _) => Generation::FromGfx10,
            (false, true) => Generation::Gfx8Or9,
            (false, false) => Generation::UpToGfx7,
        };
        let is_rdna = generation == Generation::FromGfx10;
        let halves = if mode.is_wave32 { 2 } else { 1 };
        let (max_waves, vgpr_file, vgpr_block) = if has("gfx90a-insts") {
            (8, 512, 8)
        } else if !is_rdna {
            (10, 256, 4)
        } else if has("allocate1_5xvgprs") || has("1536-physical-vgprs") {
            (16, 768 * halves, 12 * halves)
        } else if has("gfx10-3-insts") {
            (16, 512 * halves, 8 * halves)
        } else {
            (20, 512 * halves, 4 * halves)
        };
        // Outside CU mode a work-group is spread over two compute units.
        let units = if is_rdna && !mode.is_cu_mode && !has("cumode") { 2 } else { 1 };
        let (lds_limit, lds_per_unit, lds_granule) = Gpu::named(name)
            .map_or((USUAL_LDS_LIMIT, USUAL_LDS_LIMIT, USUAL_LDS_GRANULE), |gpu| {
                (gpu.lds_limit, gpu.lds_per_unit, gpu.lds_granule)
            });
        let lds_pool = lds_per_unit * u64::from(units);
        Processor {
            name: name.to_owned(),
            generation,
            wave_size: 64 / halves,
            has_unified_registers: has("gfx90a-insts"),
            has_architected_flat_scratch: has("architected-flat-scratch"),
            supports_xnack: has("xnack-support"),
            has_fixed_sgpr_count: has("sgpr-init-bug"),
            max_waves,
            vgpr_file,
            vgpr_block,
            addressable_vgprs: match (has("gfx90a-insts"), has("1024-addressable-vgprs")) {
                (true, _) => 512,
                (false, true) => 512 * halves,
                (false, false) => 256,
            },
            descriptor_block: match (has("gfx90a-insts"), has("1024-addressable-vgprs")) {
                (true, _) => 8,
                (false, true) => 8 * halves,
                (false, false) => 4 * halves,
            },
            lds_limit: lds_limit.min(lds_pool),
            lds_granule,
            lds_pool,
            simds: if is_rdna && !has("gfx1250-insts") { 2 * units } else { 4 },
            max_groups: 16 * units,
        }
    }

    /// The SGPRs that a kernel is given after its numbered ones. The reservations overlap.
    pub fn extra_sgprs(&self, uses_vcc: bool, uses_flat_scratch: bool, allows_xnack: bool) -> u32 {
        match self.generation {
            Generation::UpToGfx7 if uses_flat_scratch => 4,
            Generation::Gfx8Or9 if uses_flat_scratch || self.has_architected_flat_scratch => 6,
            Generation::Gfx8Or9 if allows_xnack && self.supports_xnack => 4,
            _ if uses_vcc => 2,
            _ => 0,
        }
    }

    /// The SGPRs that a kernel descriptor's field asks for. From gfx10 on, every wave has them all.
    pub fn allotted_sgprs(&self, blocks: u32) -> Option<u32> {
        (self.generation != Generation::FromGfx10).then_some(8 * blocks)
    }

    /// The count in a kernel's metadata, which covers both kinds of vector register.
    pub fn vector_registers(&self, vgprs: u32, agprs: u32) -> u32 {
        if self.has_unified_registers && agprs > 0 {
            vgprs.next_multiple_of(4) + agprs
        } else {
            vgprs.max(agprs)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renamed_feature_changes_no_known_gpu() {
        for large_file in ["allocate1_5xvgprs", "1536-physical-vgprs", "yet-another-name"] {
            let features = ["gfx10-insts", "gfx10-3-insts", "wavefrontsize32", large_file];
            assert_eq!(Processor::new("gfx1100", &features).vgpr_file, 1536);
        }
    }

    #[test]
    fn a_new_gpu_has_no_known_limits() {
        assert!(Processor::new("gfx12-generic", &["gfx10-insts"]).has_known_limits());
        assert!(!Processor::new("gfx9999", &["gfx10-insts"]).has_known_limits());
    }

    /// The figures are those of LLVM 23's `IsaInfo`, but for the granules from gfx10.3 and the corrections to gfx13.
    #[test]
    fn knows_the_gpus_of_llvm_23() {
        let figures = |name, is_cu_mode| {
            let gpu = Processor::named(name, Mode { is_wave32: true, is_cu_mode }).unwrap();
            (
                [gpu.simds, gpu.vgpr_file, gpu.descriptor_block],
                [gpu.lds_limit, gpu.lds_pool, gpu.lds_granule].map(|bytes| bytes >> 10),
            )
        };
        for name in ["gfx1154", "gfx1170", "gfx1171", "gfx1172", "gfx11-7-generic"] {
            assert_eq!(figures(name, false), ([4, 1024, 8], [64, 128, 1]));
            assert_eq!(figures(name, true), ([2, 1024, 8], [64, 64, 1]));
        }
        for name in ["gfx1250", "gfx12-5-generic"] {
            assert_eq!(figures(name, false), ([4, 1024, 16], [320, 320, 2]));
        }
        for name in ["gfx1310", "gfx13-generic"] {
            assert_eq!(figures(name, false), ([4, 1024, 8], [192, 192, 1]));
            assert_eq!(figures(name, true), ([2, 1024, 8], [96, 96, 1]));
        }
    }
}
