//! Limits that fail a run of the pass, or the command's check.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Budgets {
    pub max_lds: Option<u64>,
    pub max_stack: Option<u64>,
    pub max_vgprs: Option<u32>,
    pub min_occupancy: Option<u32>,
    pub max_spills: Option<u32>,
    pub max_vgpr_spills: Option<u32>,
    pub max_bank_ways: Option<NonZeroU32>,
    /// `false` exempts a kernel, whose findings are then no warnings either.
    pub no_races: Option<bool>,
    /// Holds a stack of unknown size to its known part.
    pub allow_unbounded_stack: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Budget {
    MaxLds,
    MaxStack,
    MaxVgprs,
    MinOccupancy,
    MaxSpills,
    MaxVgprSpills,
    MaxBankWays,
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
            max_vgpr_spills: self.max_vgpr_spills.or(other.max_vgpr_spills),
            max_bank_ways: self.max_bank_ways.or(other.max_bank_ways),
            no_races: self.no_races.or(other.no_races),
            allow_unbounded_stack: self.allow_unbounded_stack.or(other.allow_unbounded_stack),
        }
    }

    pub fn has_limits(self) -> bool {
        self.limits().next().is_some() || self.no_races == Some(true)
    }

    pub fn limits(self) -> impl Iterator<Item = (Budget, u64)> {
        let all = [
            (Budget::MaxLds, self.max_lds),
            (Budget::MaxStack, self.max_stack),
            (Budget::MaxVgprs, self.max_vgprs.map(u64::from)),
            (Budget::MinOccupancy, self.min_occupancy.map(u64::from)),
            (Budget::MaxSpills, self.max_spills.map(u64::from)),
            (Budget::MaxVgprSpills, self.max_vgpr_spills.map(u64::from)),
            (Budget::MaxBankWays, self.max_bank_ways.map(|ways| ways.get().into())),
        ];
        all.into_iter().filter_map(|(budget, limit)| Some((budget, limit?)))
    }
}
