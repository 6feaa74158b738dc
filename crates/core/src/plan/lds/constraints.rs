//! What stays the same while addresses are searched for.

use std::cmp::Reverse;

use index_vec::IndexVec;

use super::pack::{Item, Taken};
use super::reach::{KernelReach, Reach};
use crate::model::lds::{KernelId, LdsModule, Lifetimes, VarId};

/// The address of each variable that has the same one in all its kernels.
pub type Pins = IndexVec<VarId, Option<u64>>;

pub struct Constraints<'a> {
    pub module: &'a LdsModule,
    pub reach: &'a Reach,
    pub kernels_of: &'a IndexVec<VarId, Vec<KernelId>>,
    pub lifetimes: IndexVec<KernelId, &'a Lifetimes>,
    /// The most that each kernel raises an alignment to.
    pub align_caps: IndexVec<KernelId, u64>,
    /// For each variable, the functions that name it: the look-ups that pinning it saves.
    pub weights: &'a IndexVec<VarId, usize>,
}

impl Constraints<'_> {
    pub fn item(&self, variable: VarId, align_cap: u64) -> Item {
        let facts = &self.module.variables[variable];
        Item { variable, size: facts.size, align: facts.wide_align.min(align_cap).max(facts.align) }
    }

    /// The kernel's variables that are not pinned, ready to pack. One that only the kernel's own
    /// body names is a private copy, and moves freely.
    pub fn movable(&self, kernel: KernelId, pins: &Pins, items: &mut Vec<Item>) {
        let KernelReach { indirect, direct_only, .. } = &self.reach[kernel];
        let cap = self.align_caps[kernel];
        let unpinned = indirect.iter().filter(|&&variable| pins[variable].is_none());
        items.clear();
        itertools::merge(unpinned, direct_only).for_each(|&variable| items.push(self.item(variable, cap)));
        if cap != u64::MAX {
            items.sort_by_key(|item| Reverse((item.align, item.size)));
        }
    }

    pub fn taken(&self, kernel: KernelId, pins: &Pins) -> Taken {
        let mut taken = Taken::default();
        let pinned =
            self.reach[kernel].indirect.iter().filter_map(|&variable| Some((pins[variable]?, variable)));
        let mut pinned: Vec<(u64, VarId)> = pinned.collect();
        pinned.sort_unstable();
        for (address, variable) in pinned {
            taken.add(variable, self.item(variable, u64::MAX).at(address), self.lifetimes[kernel]);
        }
        taken
    }

    /// The static variables that need a pin or else the table.
    pub fn shared(&self) -> impl Iterator<Item = VarId> {
        let is_shared = |&v: &VarId| self.kernels_of[v].len() > 1 && !self.module.variables[v].is_dynamic();
        self.module.variables.indices().filter(is_shared)
    }

    pub fn look_ups(&self, pins: &Pins) -> usize {
        self.shared()
            .filter(|&variable| pins[variable].is_none())
            .map(|variable| self.weights[variable])
            .sum()
    }
}
