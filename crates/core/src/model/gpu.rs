//! Every AMD GPU that we know, by name. `lit-tests/usage/processors.test` holds the table against LLVM.

/// GPUs that are alike in all that we model.
#[derive(Debug, PartialEq, Eq)]
pub struct Gpu {
    /// Separated by spaces, as are the features.
    names: &'static str,
    /// LLVM's names for those of its features that `Processor` looks at.
    features: &'static str,
    /// The LDS that a work-group may use.
    pub lds_limit: u64,
    /// The LDS that one compute unit has.
    pub lds_per_unit: u64,
    /// A work-group's LDS is rounded up to a multiple of this.
    pub lds_granule: u64,
}

/// What most GPUs have, for a layout that must be chosen without knowing the GPU.
pub const USUAL_LDS_LIMIT: u64 = 64 << 10;
pub const USUAL_LDS_GRANULE: u64 = 512;

const fn gpu(names: &'static str, features: &'static str, lds_kib: u64, lds_granule: u64) -> Gpu {
    Gpu { names, features, lds_limit: lds_kib << 10, lds_per_unit: lds_kib << 10, lds_granule }
}

#[rustfmt::skip]
const GPUS: &[Gpu] = &[
    gpu("gfx600 gfx601 gfx602 tahiti pitcairn verde oland hainan", "", 32, 256),
    gpu("gfx700 gfx701 gfx702 gfx703 gfx704 gfx705 kaveri hawaii kabini mullins bonaire", "", 64, 512),
    gpu("gfx801 gfx810 carrizo stoney", "gfx8-insts xnack-support", 64, 512),
    gpu("gfx802 gfx805 iceland tonga tongapro", "gfx8-insts sgpr-init-bug", 64, 512),
    gpu("gfx803 fiji polaris10 polaris11", "gfx8-insts", 64, 512),
    gpu("gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90c gfx9-generic", "gfx8-insts xnack-support", 64, 512),
    gpu("gfx90a", "gfx8-insts gfx90a-insts xnack-support", 64, 512),
    gpu("gfx940 gfx941 gfx942 gfx9-4-generic", "gfx8-insts gfx90a-insts xnack-support architected-flat-scratch", 64, 512),
    gpu("gfx950", "gfx8-insts gfx90a-insts xnack-support architected-flat-scratch", 160, 1280),
    gpu("gfx1010 gfx1011 gfx1012 gfx1013 gfx10-1-generic", "gfx10-insts xnack-support", 64, 512),
    gpu("gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic", "gfx10-insts gfx10-3-insts", 64, 1024),
    gpu("gfx1102 gfx1103 gfx1150 gfx1152 gfx1153 gfx1154 gfx1170 gfx1171 gfx1172 gfx11-generic gfx11-7-generic", "gfx10-insts gfx10-3-insts architected-flat-scratch", 64, 1024),
    gpu("gfx1100 gfx1101 gfx1151 gfx1200 gfx1201 gfx12-generic", "gfx10-insts gfx10-3-insts architected-flat-scratch allocate1_5xvgprs", 64, 1024),
    gpu("gfx1250 gfx1251 gfx12-5-generic", "gfx10-insts gfx10-3-insts gfx1250-insts architected-flat-scratch 1024-addressable-vgprs xnack-support cumode", 320, 2048),
    // LLVM 23 gives these 64 KiB of LDS and 1,536 VGPRs. AMD corrected both in llvm-project's #214513 and #222615.
    Gpu { lds_per_unit: 96 << 10, ..gpu("gfx1310 gfx13-generic", "gfx10-insts gfx10-3-insts architected-flat-scratch", 192, 1024) },
];

impl Gpu {
    pub fn named(name: &str) -> Option<&'static Gpu> {
        GPUS.iter().find(|gpu| gpu.names.split(' ').any(|known| known == name))
    }

    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        self.features.split_whitespace()
    }
}
