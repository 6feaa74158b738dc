//! How many waves of a kernel fit on a SIMD, what stops more, and what would allow more.

use std::ops::RangeInclusive;

use super::padding::{MISSED_WAVES, MISSING_SGPRS};
use crate::model::processor::{Generation, Processor};

pub const LARGEST_GROUP: u32 = 1024;
/// The work-group sizes that programs mostly launch with.
pub const USUAL_GROUPS: [u32; 5] = [64, 128, 256, 512, LARGEST_GROUP];

/// What a wave or a work-group takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    pub vgprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Launch<'a> {
    pub processor: &'a Processor,
    /// The occupancy is that of the best size in the range.
    pub group_size: RangeInclusive<u32>,
    /// The VGPRs that `"amdgpu-waves-per-eu"` has the kernel ask for, whatever it uses.
    pub padded_vgprs: Option<u32>,
    /// Likewise, or because its LDS or its size allow no more waves.
    pub padded_sgprs: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limiter {
    Hardware,
    Vgprs,
    Sgprs,
    Lds,
    GroupSize,
    WavesPerEu,
}

/// The least that must be freed for more waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Saving {
    pub waves: u32,
    pub free: Demand,
}

/// Before gfx10, a wave takes whole blocks from its SIMD's file of SGPRs, and so does its trap handler.
pub(super) fn waves_by_sgprs(generation: Generation, sgprs: u32) -> u32 {
    const TRAP_HANDLER_SGPRS: u32 = 16;
    let (file, block) = match generation {
        Generation::UpToGfx7 => (512, 8),
        Generation::Gfx8Or9 => (800, 16),
        Generation::FromGfx10 => return u32::MAX,
    };
    // A damaged file may claim any count.
    (file / (sgprs.clamp(1, file).next_multiple_of(block) + TRAP_HANDLER_SGPRS)).max(1)
}

/// The largest number up to `most` that passes, given that all below it pass too.
fn largest(most: u64, passes: impl Fn(u64) -> bool) -> Option<u64> {
    if passes(most) {
        return Some(most);
    }
    let (mut good, mut bad) = (passes(0).then_some(0)?, most);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *(if passes(middle) { &mut good } else { &mut bad }) = middle;
    }
    Some(good)
}

/// How many waves or groups one resource allows.
#[derive(Clone, Copy)]
enum Capacity {
    WavesOnASimd(u32),
    Groups(u32),
}

impl<'a> Launch<'a> {
    pub fn unpadded(processor: &'a Processor, group_size: RangeInclusive<u32>) -> Self {
        Launch { processor, group_size, padded_vgprs: None, padded_sgprs: None }
    }

    fn capacities(&self, demand: Demand) -> [(Limiter, Capacity); 4] {
        let Processor { vgpr_file, vgpr_block, lds_limit, lds_granule, lds_pool, generation, .. } =
            *self.processor;
        let by_vgprs = |vgprs: u32| vgpr_file / vgprs.max(1).next_multiple_of(vgpr_block);
        let by_sgprs = |sgprs: u32| waves_by_sgprs(generation, sgprs).min(self.processor.max_waves);
        let by_padding =
            by_vgprs(self.padded_vgprs.unwrap_or(0)).min(self.padded_sgprs.map_or(u32::MAX, by_sgprs));
        let by_lds = match demand.lds_bytes {
            0 => u32::MAX,
            bytes if bytes > lds_limit => 0,
            bytes => (lds_pool / bytes.next_multiple_of(lds_granule)) as u32,
        };
        [
            (Limiter::Vgprs, Capacity::WavesOnASimd(by_vgprs(demand.vgprs))),
            (Limiter::Sgprs, Capacity::WavesOnASimd(by_sgprs(demand.sgprs))),
            (Limiter::Lds, Capacity::Groups(by_lds)),
            (Limiter::WavesPerEu, Capacity::WavesOnASimd(by_padding)),
        ]
    }

    /// The sizes that a group may have, in waves.
    fn widths(&self) -> RangeInclusive<u32> {
        let width = |size: &u32| size.div_ceil(self.processor.wave_size);
        width(self.group_size.start())..=width(self.group_size.end())
    }

    /// Only whole groups are resident.
    fn waves_at(&self, width: u32, capacities: &[(Limiter, Capacity)]) -> u32 {
        let Processor { max_waves, simds, max_groups, .. } = *self.processor;
        // A group of one wave needs no barrier.
        let (mut waves, mut groups) = (max_waves, if width == 1 { u32::MAX } else { max_groups });
        for &(_, capacity) in capacities {
            match capacity {
                Capacity::WavesOnASimd(most) => waves = waves.min(most),
                Capacity::Groups(most) => groups = groups.min(most),
            }
        }
        (groups.min(waves * simds / width) * width).div_ceil(simds)
    }

    fn best(&self, capacities: &[(Limiter, Capacity)]) -> u32 {
        self.widths().map(|width| self.waves_at(width, capacities)).max().unwrap_or(0)
    }

    /// 0 if not even one group fits.
    pub fn waves(&self, demand: Demand) -> u32 {
        self.best(&self.capacities(demand))
    }

    /// The largest of the sizes in the range that get the fewest waves, and those waves.
    pub fn worst_group(&self, demand: Demand) -> Option<(u32, u32)> {
        let capacities = self.capacities(demand);
        let at = |width: u32| {
            (
                (width * self.processor.wave_size).min(*self.group_size.end()),
                self.waves_at(width, &capacities),
            )
        };
        self.widths().rev().map(at).min_by_key(|&(_, waves)| waves)
    }

    /// The SGPRs that the back end pads to because of the LDS and the size alone, if that costs waves.
    fn derived_padding(&self, lds_bytes: u64) -> Option<u32> {
        let Processor { generation, max_waves, .. } = *self.processor;
        let most = || {
            Launch::unpadded(self.processor, self.group_size.clone())
                .waves(Demand { lds_bytes, ..Demand::default() })
        };
        (generation == Generation::Gfx8Or9 && max_waves > MISSED_WAVES && most() == MISSED_WAVES)
            .then_some(MISSING_SGPRS)
    }

    fn has_derived_padding(&self, lds_bytes: u64) -> bool {
        self.padded_sgprs.is_some()
            && self.padded_vgprs.is_none()
            && self.derived_padding(lds_bytes).is_some()
    }

    /// As the back end would pad the kernel if its LDS went from `before` to `after`.
    pub(super) fn recompiled(&self, before: u64, after: u64) -> Self {
        let kept = self.padded_sgprs.filter(|_| !self.has_derived_padding(before));
        Launch { padded_sgprs: kept.or_else(|| self.derived_padding(after)), ..self.clone() }
    }

    /// The most threads in a group that fits, among the sizes up to the end of the range.
    pub fn largest_group(&self, demand: Demand) -> u32 {
        let capacities = self.capacities(demand);
        let width = (1..=*self.widths().end()).rfind(|&width| self.waves_at(width, &capacities) > 0);
        (width.unwrap_or(0) * self.processor.wave_size).min(*self.group_size.end())
    }

    /// Every limit that prevents one more wave.
    pub fn limiters(&self, demand: Demand) -> Vec<Limiter> {
        let capacities = self.capacities(demand);
        let (waves, by_size) = (self.best(&capacities), self.best(&[]));
        if waves == self.processor.max_waves {
            return vec![Limiter::Hardware];
        }
        let binds = |capacity: &(Limiter, Capacity)| {
            matches!(capacity.1, Capacity::WavesOnASimd(most) if most == waves)
                || waves < by_size && self.best(&[*capacity]) == waves
        };
        let mut limiters: Vec<Limiter> =
            capacities.iter().filter(|capacity| binds(capacity)).map(|capacity| capacity.0).collect();
        limiters.extend((waves == by_size).then_some(Limiter::GroupSize));
        if limiters.is_empty() {
            // No resource binds at every group size, so name those that bind at some size.
            limiters.extend(
                capacities
                    .iter()
                    .filter(|capacity| self.binds_somewhere(**capacity, waves))
                    .map(|capacity| capacity.0),
            );
        }
        if limiters.contains(&Limiter::WavesPerEu) && self.has_derived_padding(demand.lds_bytes) {
            limiters.retain(|&limiter| limiter != Limiter::WavesPerEu);
            let unpadded = Launch::unpadded(self.processor, self.group_size.clone());
            limiters.extend(unpadded.limiters(Demand { vgprs: 0, sgprs: 0, ..demand }));
        }
        limiters.sort_unstable();
        limiters.dedup();
        limiters
    }

    fn binds_somewhere(&self, capacity: (Limiter, Capacity), waves: u32) -> bool {
        let rules_out =
            |width| self.waves_at(width, &[]) > waves && self.waves_at(width, &[capacity]) <= waves;
        self.widths().any(rules_out)
    }

    /// `None` if no saving gives more waves.
    pub fn next_step(&self, demand: Demand) -> Option<Saving> {
        let now = self.waves(demand);
        let lds_bytes = largest(demand.lds_bytes, |lds_bytes| {
            self.recompiled(demand.lds_bytes, lds_bytes).waves(Demand { lds_bytes, ..Demand::default() })
                > now
        })?;
        let leaner = self.recompiled(demand.lds_bytes, lds_bytes);
        let allows_more = |vgprs: u64, sgprs: u64| {
            leaner.waves(Demand { vgprs: vgprs as u32, sgprs: sgprs as u32, lds_bytes }) > now
        };
        let vgprs = largest(demand.vgprs.into(), |vgprs| allows_more(vgprs, 0))?;
        let sgprs = largest(demand.sgprs.into(), |sgprs| allows_more(vgprs, sgprs))?;
        let target = Demand { vgprs: vgprs as u32, sgprs: sgprs as u32, lds_bytes };
        let free = Demand {
            vgprs: demand.vgprs - target.vgprs,
            sgprs: demand.sgprs - target.sgprs,
            lds_bytes: demand.lds_bytes - target.lds_bytes,
        };
        Some(Saving { waves: leaner.waves(target), free })
    }
}
