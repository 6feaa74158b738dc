//! The LDS variables of a module, and who names them.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use super::calls::FuncId;
use super::gpu::{Gpu, USUAL_LDS_GRANULE};

define_index_type! {
    /// Numbered by [`Variable::placement_key`], so that a sorted set is ready to be laid out.
    pub struct VarId = u32;
}

define_index_type! {
    /// A defined kernel, numbered in name order.
    pub struct KernelId = u32;
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// 0 for dynamic LDS, whose bytes the launch supplies.
    pub size: u64,
    /// What the program relies on.
    pub align: u64,
    /// At least `align`; what lets the back end use wide loads.
    pub wide_align: u64,
    /// What its type gets as a field of a struct.
    pub type_align: u64,
    /// Its place in name order.
    pub name_rank: u32,
}

impl Variable {
    pub fn is_dynamic(&self) -> bool {
        self.size == 0
    }

    pub fn placement_key(&self) -> impl Ord + use<> {
        (Reverse(self.wide_align), Reverse(self.size), self.name_rank)
    }
}

/// The alignment that the widest LDS access to an object of this size can use.
pub fn alignment_for_wide_access(size: u64) -> u64 {
    size.clamp(1, 16).next_power_of_two()
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub variable: VarId,
    /// At least this many operands name it.
    pub count: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub function: FuncId,
    pub gpu: Option<&'static Gpu>,
}

impl Kernel {
    /// The LDS that its processor has, if that is known.
    pub fn limit(&self) -> Option<u64> {
        self.gpu.map(|gpu| gpu.lds_limit)
    }

    /// How many granules of LDS the hardware sets aside for a frame of this size.
    pub fn granules(&self, bytes: u64) -> u64 {
        bytes.div_ceil(self.gpu.map_or(USUAL_LDS_GRANULE, |gpu| gpu.lds_granule))
    }
}

#[derive(Clone, Debug, Default)]
pub struct LdsModule {
    pub variables: IndexVec<VarId, Variable>,
    pub kernels: IndexVec<KernelId, Kernel>,
    /// For each kernel and callable function, the variables that its body names, in id order.
    pub uses: IndexVec<FuncId, Vec<Use>>,
    /// Whether the back end will add a kernel that calls the constructors or destructors.
    pub has_constructors: bool,
}

/// For one kernel, the phases in which each variable is live. One that is absent is live throughout.
#[derive(Clone, Debug, Default)]
pub struct Lifetimes(pub FxHashMap<VarId, FixedBitSet>);

impl Lifetimes {
    pub fn is_limited(&self, variable: VarId) -> bool {
        self.0.contains_key(&variable)
    }

    /// The same, but that the two are apart. Each phase becomes two, with one of them in each.
    pub fn with_pair_apart(&self, first: VarId, second: VarId) -> Lifetimes {
        let count = self.0.values().map(FixedBitSet::len).max().unwrap_or(0).max(1);
        let mut doubled: FxHashMap<VarId, FixedBitSet> = self
            .0
            .iter()
            .map(|(&variable, phases)| {
                (variable, phases.ones().flat_map(|phase| [2 * phase, 2 * phase + 1]).collect())
            })
            .collect();
        for (variable, half) in [(first, 0), (second, 1)] {
            let phases =
                (0..count).filter(|&phase| self.0.get(&variable).is_none_or(|phases| phases.contains(phase)));
            doubled.insert(variable, phases.map(|phase| 2 * phase + half).collect());
        }
        Lifetimes(doubled)
    }

    pub fn are_apart(&self, first: VarId, second: VarId) -> bool {
        self.0.get(&first).zip(self.0.get(&second)).is_some_and(|(first, second)| first.is_disjoint(second))
    }
}
