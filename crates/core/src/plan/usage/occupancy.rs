//! How many waves of a kernel fit on a SIMD, what stops more, and what would allow more.

use std::ops::RangeInclusive;

use crate::model::processor::{Generation, Processor};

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
    pub group_size: RangeInclusive<u32>,
    pub tries_small_groups: bool,
    /// The VGPRs that `"amdgpu-waves-per-eu"` has the kernel ask for, whatever it uses.
    pub padded_vgprs: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
pub struct Step {
    pub waves: u32,
    pub free: Demand,
}

/// The most SGPRs that allow each number of waves, from 10 downwards. Any more allow one wave less.
fn sgpr_steps(generation: Generation) -> &'static [u32] {
    match generation {
        Generation::UpToGfx7 => &[48, 56, 64, 72, 80],
        Generation::Gfx8Or9 => &[80, 88, 100],
        Generation::FromGfx10 => &[],
    }
}

impl Launch<'_> {
    fn waves_by_vgprs(&self, vgprs: u32) -> u32 {
        self.processor.vgpr_file / vgprs.max(1).next_multiple_of(self.processor.vgpr_block)
    }

    fn waves_by_sgprs(&self, sgprs: u32) -> u32 {
        match sgpr_steps(self.processor.generation) {
            [] => self.processor.max_waves,
            steps => 10 - steps.iter().filter(|&&most| sgprs > most).count() as u32,
        }
    }

    fn waves_by_groups(&self, lds_bytes: u64) -> u32 {
        let Processor { max_waves, simds, wave_size, max_groups, lds_pool, .. } = *self.processor;
        let slots = max_waves * simds;
        let resident = |width: u32| {
            // A group of one wave needs no barrier.
            let barriers = if width == 1 { slots } else { max_groups };
            u64::from((slots / width).min(barriers)).min(lds_pool / lds_bytes.max(1)) as u32
        };
        let [narrow, wide] =
            [self.group_size.start(), self.group_size.end()].map(|size| size.div_ceil(wave_size));
        let mut waves = resident(wide) * wide;
        if self.tries_small_groups && resident(narrow) * narrow > waves {
            waves = resident(narrow) * (slots / resident(narrow)).min(wide);
        }
        waves.div_ceil(simds)
    }

    /// The waves that each limiter would allow if it were the only one.
    pub fn allowances(&self, demand: Demand) -> [(Limiter, u32); 6] {
        let most = self.processor.max_waves;
        let by_size = self.waves_by_groups(0);
        let by_lds = Some(self.waves_by_groups(demand.lds_bytes)).filter(|&waves| waves != by_size);
        [
            (Limiter::Hardware, most),
            (Limiter::Vgprs, self.waves_by_vgprs(demand.vgprs)),
            (Limiter::Sgprs, self.waves_by_sgprs(demand.sgprs)),
            (Limiter::Lds, by_lds.unwrap_or(most)),
            (Limiter::GroupSize, if by_lds.is_some() { most } else { by_size }),
            (Limiter::WavesPerEu, self.padded_vgprs.map_or(most, |vgprs| self.waves_by_vgprs(vgprs))),
        ]
        .map(|(limiter, waves)| (limiter, waves.clamp(1, most)))
    }

    pub fn waves(&self, demand: Demand) -> u32 {
        self.allowances(demand).into_iter().map(|(_, waves)| waves).min().unwrap_or(1)
    }

    /// Everything that would have to give way for one more wave.
    pub fn limiters(&self, demand: Demand) -> Vec<Limiter> {
        match self.waves(demand) {
            waves if waves == self.processor.max_waves => vec![Limiter::Hardware],
            waves => self.allowances(demand).into_iter().filter(|a| a.1 == waves).map(|a| a.0).collect(),
        }
    }

    /// `None` if no saving gives more waves.
    pub fn next_step(&self, demand: Demand) -> Option<Step> {
        let now = self.waves(demand);
        let allows_more = |vgprs, sgprs, lds_bytes| self.waves(Demand { vgprs, sgprs, lds_bytes }) > now;
        // Only a size that lets another group in can make a difference.
        let slots = u64::from(self.processor.max_waves * self.processor.simds);
        let mut shares = (1..=slots).map(|groups| (self.processor.lds_pool / groups).min(demand.lds_bytes));
        let lds_bytes = shares.find(|&bytes| allows_more(0, 0, bytes))?;
        let target = Demand {
            vgprs: (0..=demand.vgprs).rfind(|&vgprs| allows_more(vgprs, 0, lds_bytes))?,
            sgprs: (0..=demand.sgprs).rfind(|&sgprs| allows_more(0, sgprs, lds_bytes))?,
            lds_bytes,
        };
        let free = Demand {
            vgprs: demand.vgprs - target.vgprs,
            sgprs: demand.sgprs - target.sgprs,
            lds_bytes: demand.lds_bytes - target.lds_bytes,
        };
        Some(Step { waves: self.waves(target), free })
    }
}
