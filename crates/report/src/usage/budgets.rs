//! Limits that fail a run of the pass, or the command's check.

use std::num::NonZeroU32;

use amdgpu_rs_core::model::gpu::Gpu;
use serde::Deserialize;

use super::banks;
use super::schema::{Bound, FunctionKind};
use super::settings::Settings;
use super::summary::{Function, Kernel, Row, Summary};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Budgets {
    pub max_lds: Option<u64>,
    pub max_stack: Option<u64>,
    pub max_vgprs: Option<u32>,
    pub min_occupancy: Option<u32>,
    pub max_spills: Option<u32>,
    pub max_bank_ways: Option<NonZeroU32>,
    /// Holds a stack of unknown size to its known part.
    pub allow_unbounded_stack: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    MaxLds,
    MaxStack,
    MaxVgprs,
    MinOccupancy,
    MaxSpills,
    MaxBankWays,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    Broken {
        budget: Budget,
        limit: u64,
        value: u64,
    },
    /// The known part of the stack is within the limit.
    UnboundedStack {
        limit: u64,
    },
    UnknownOccupancy {
        limit: u64,
    },
    /// It has LDS, and its bank conflicts were not looked for.
    UnknownBanks {
        limit: u64,
    },
    /// The settings launch it with more threads than it allows.
    BlockTooLarge {
        block: u32,
        most: u32,
    },
    /// The settings launch it with more threads than its registers leave room for.
    BlockDoesNotFit {
        block: u32,
        most: u32,
    },
    /// The settings launch it with more LDS than the GPU has.
    LaunchTooLarge {
        bytes: u64,
        most: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Violation<'s> {
    Kernel(Row<'s>, Breach),
    /// A kernel, or a function that one may call.
    NotCompiled(&'s Function),
}

impl Budget {
    const ALL: [Self; 6] = [
        Self::MaxLds,
        Self::MaxStack,
        Self::MaxVgprs,
        Self::MinOccupancy,
        Self::MaxSpills,
        Self::MaxBankWays,
    ];

    pub fn key(self) -> &'static str {
        match self {
            Self::MaxLds => "max-lds",
            Self::MaxStack => "max-stack",
            Self::MaxVgprs => "max-vgprs",
            Self::MinOccupancy => "min-occupancy",
            Self::MaxSpills => "max-spills",
            Self::MaxBankWays => "max-bank-ways",
        }
    }

    fn value(self, row: Row<'_>) -> Option<u64> {
        let kernel = row.kernel;
        match self {
            Self::MaxLds => Some(kernel.lds_bytes()),
            Self::MaxStack => Some(kernel.stack_bytes()),
            Self::MaxVgprs => Some(kernel.vgprs().into()),
            Self::MinOccupancy => kernel.waves().map(u64::from),
            Self::MaxSpills => Some(kernel.spills.worst()),
            Self::MaxBankWays => banks::budget::certain_ways(row),
        }
    }
}

impl Budgets {
    /// Key by key.
    pub fn or(self, other: Self) -> Self {
        Budgets {
            max_lds: self.max_lds.or(other.max_lds),
            max_stack: self.max_stack.or(other.max_stack),
            max_vgprs: self.max_vgprs.or(other.max_vgprs),
            min_occupancy: self.min_occupancy.or(other.min_occupancy),
            max_spills: self.max_spills.or(other.max_spills),
            max_bank_ways: self.max_bank_ways.or(other.max_bank_ways),
            allow_unbounded_stack: self.allow_unbounded_stack.or(other.allow_unbounded_stack),
        }
    }

    pub fn has_limits(&self) -> bool {
        Budget::ALL.into_iter().any(|budget| self.limit(budget).is_some())
    }

    fn limit(&self, budget: Budget) -> Option<u64> {
        match budget {
            Budget::MaxLds => self.max_lds,
            Budget::MaxStack => self.max_stack,
            Budget::MaxVgprs => self.max_vgprs.map(u64::from),
            Budget::MinOccupancy => self.min_occupancy.map(u64::from),
            Budget::MaxSpills => self.max_spills.map(u64::from),
            Budget::MaxBankWays => self.max_bank_ways.map(|ways| ways.get().into()),
        }
    }

    fn check(&self, budget: Budget, row: Row<'_>) -> Option<Breach> {
        let (limit, kernel) = (self.limit(budget)?, row.kernel);
        let Some(value) = budget.value(row) else {
            return match budget {
                Budget::MaxBankWays => Some(Breach::UnknownBanks { limit }),
                _ => (limit > 0).then_some(Breach::UnknownOccupancy { limit }),
            };
        };
        let is_broken = if budget == Budget::MinOccupancy { value < limit } else { value > limit };
        if is_broken {
            return Some(Breach::Broken { budget, limit, value });
        }
        let is_unbounded = budget == Budget::MaxStack && kernel.has_unbounded_stack();
        (is_unbounded && self.allow_unbounded_stack != Some(true)).then_some(Breach::UnboundedStack { limit })
    }
}

fn impossible_launch(kernel: &Kernel) -> Option<Breach> {
    let occupancy = kernel.occupancy.as_ref()?;
    let most = occupancy.max_workgroup_size;
    if let Some(block) = occupancy.launch.block.filter(|&block| block > most) {
        return Some(Breach::BlockTooLarge { block, most });
    }
    if let Some((block, most)) =
        occupancy.launch.block.zip(occupancy.largest_block).filter(|(block, most)| block > most)
    {
        return Some(Breach::BlockDoesNotFit { block, most });
    }
    occupancy.launch.dynamic_lds_bytes?;
    let (bytes, most) = (kernel.lds_bytes(), Gpu::named(&kernel.processor)?.lds_limit);
    (bytes > most).then_some(Breach::LaunchTooLarge { bytes, most })
}

/// The launches of the settings must have been applied.
pub fn violations<'s>(settings: &Settings, summary: &'s Summary) -> Vec<Violation<'s>> {
    let broken = summary.kernels.iter().flat_map(|kernel| {
        let budgets = settings.budgets_for(&kernel.id);
        let breaches =
            Budget::ALL.map(|budget| budgets.check(budget, Row { summary, kernel })).into_iter().flatten();
        breaches
            .chain(impossible_launch(kernel))
            .map(move |breach| Violation::Kernel(Row { summary, kernel }, breach))
    });
    let unknown = summary.failed().filter(|function| match function.kind {
        FunctionKind::FailedKernel => settings.budgets_for(&function.id).has_limits(),
        _ => settings.has_budgets(),
    });
    broken.chain(unknown.map(Violation::NotCompiled)).collect()
}

/// The kernels that meet `min-occupancy`, but might not under a launch that the settings leave open.
pub fn best_cases<'s>(settings: &Settings, summary: &'s Summary) -> Vec<&'s Kernel> {
    let may_fall_short = |kernel: &&Kernel| {
        let limit = settings.budgets_for(&kernel.id).min_occupancy.unwrap_or(0);
        kernel.occupancy.as_ref().is_some_and(|occupancy| {
            let lacks_lds = kernel.bounds.lds != Bound::Exact && occupancy.launch.dynamic_lds_bytes.is_none();
            occupancy.safe_waves() >= limit
                && (lacks_lds && limit > 1 || occupancy.by_block.iter().any(|size| size.waves < limit))
        })
    };
    summary.kernels.iter().filter(may_fall_short).collect()
}
