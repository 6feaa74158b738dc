//! A kernel's occupancy as a report holds it: for any launch that the kernel allows, or for one that the user names.

use std::borrow::Cow;
use std::cmp::Reverse;

use amdgpu_rs_core::model::processor::{Generation, Mode, Processor};
pub use amdgpu_rs_core::plan::usage::occupancy::LARGEST_GROUP;
use amdgpu_rs_core::plan::usage::occupancy::{Demand, Launch, Limiter, USUAL_GROUPS};

use super::register_cap;
use crate::model::{
    self, BlockWaves, Figures, Kernel, LaunchSize, LaunchWaves, NextStep, Occupancy, RegisterCap,
};

/// No GPU has more of any kind.
const MOST_REGISTERS: u32 = 2048;

/// What occupancy depends on, beside the figures and the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub wave_size: u32,
    pub is_cu_mode: bool,
    pub group_size: [u32; 2],
    /// The VGPRs that the hardware is asked for.
    pub allotted: Allotted,
    pub allotted_sgprs: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allotted {
    /// As the kernel descriptor counts them.
    Blocks(u32),
    Padded(Option<u32>),
}

/// All that a kernel's occupancy and its advice come from, in the pass and in the command.
pub(super) struct Facts<'a> {
    pub processor: &'a Processor,
    pub declared: Figures,
    pub needed: Option<Figures>,
    pub group_size: [u32; 2],
    pub padded_vgprs: Option<u32>,
    pub padded_sgprs: Option<u32>,
    pub register_cap: Option<RegisterCap>,
}

fn demand(figures: Figures, size: LaunchSize) -> Demand {
    let lds_bytes = figures.lds_bytes.saturating_add(size.dynamic_lds_bytes.unwrap_or(0));
    Demand { vgprs: figures.vgprs, sgprs: figures.sgprs, lds_bytes }
}

impl Facts<'_> {
    fn launch(&self, block: Option<u32>) -> Launch<'_> {
        let [least, most] = block.map_or(self.group_size, |block| [block; 2]);
        let Facts { processor, padded_vgprs, padded_sgprs, .. } = *self;
        Launch { processor, group_size: least..=most, padded_vgprs, padded_sgprs }
    }

    /// Whether padding to so many VGPRs costs waves. The back end also pads kernels that have another limit.
    pub fn is_held_down_by(&self, allotted_vgprs: u32) -> bool {
        let (launch, demand) = (self.launch(None), demand(self.declared, LaunchSize::default()));
        Launch { padded_vgprs: Some(allotted_vgprs), ..launch.clone() }.waves(demand) < launch.waves(demand)
    }

    /// Takes the descriptor's SGPRs for padding, if they cost waves.
    pub fn pad_sgprs(&mut self, allotted: Option<u32>) {
        let (launch, demand) = (self.launch(None), demand(self.declared, LaunchSize::default()));
        let costs_waves = |&sgprs: &u32| {
            sgprs > demand.sgprs
                && Launch { padded_sgprs: Some(sgprs), ..launch.clone() }.waves(demand) < launch.waves(demand)
        };
        self.padded_sgprs = allotted.filter(costs_waves);
    }

    fn by_block(&self, demand: Demand, best: u32) -> Vec<BlockWaves> {
        let [least, most] = self.group_size;
        let blocks = USUAL_GROUPS.into_iter().filter(|block| (least..most).contains(block)).chain([most]);
        let at = |block| BlockWaves { block, waves: self.launch(Some(block)).waves(demand) };
        Some(blocks.map(at).collect::<Vec<_>>())
            .filter(|sizes| sizes.iter().any(|size| size.waves != best))
            .unwrap_or_default()
    }

    fn next_step(&self, launch: &Launch<'_>, demand: Demand) -> Option<NextStep> {
        let step = launch.next_step(demand)?;
        // Fewer registers would only mean more spills, or a still greater shortage.
        let is_short = self.register_cap.is_some()
            || self.needed.is_some_and(|needed| needed.vgprs > demand.vgprs || needed.sgprs > demand.sgprs);
        (!is_short || step.free.vgprs + step.free.sgprs == 0).then_some(NextStep {
            waves: step.waves,
            free_vgprs: step.free.vgprs,
            free_sgprs: step.free.sgprs,
            free_lds_bytes: step.free.lds_bytes,
        })
    }

    pub fn describe(&self, size: LaunchSize) -> Occupancy {
        let (processor, [least, most]) = (self.processor, self.group_size);
        let (launch, declared) = (self.launch(size.block), demand(self.declared, size));
        let waves = launch.waves(declared);
        let largest_block = self.launch(None).largest_group(Demand { lds_bytes: 0, ..declared });
        let mut occupancy = Occupancy {
            waves,
            needed_waves: self.needed.map(|needed| launch.waves(demand(needed, size))),
            max_waves: processor.max_waves,
            wave_size: processor.wave_size,
            // Two compute units have twice the barriers.
            cu_mode: processor.generation == Generation::FromGfx10 && processor.max_groups == 16,
            min_workgroup_size: least,
            max_workgroup_size: most,
            padded_vgprs: self.padded_vgprs,
            padded_sgprs: self.padded_sgprs,
            launch: size,
            launches: Vec::new(),
            mode_assumed: false,
            lds_granule: processor.lds_granule,
            by_block: if size.block.is_none() { self.by_block(declared, waves) } else { Vec::new() },
            worst_block: (launch.worst_group(declared).filter(|worst| worst.1 < waves))
                .map(|(block, waves)| BlockWaves { block, waves }),
            largest_block: (largest_block < most).then_some(largest_block),
            register_cap: self.register_cap,
            limiters: launch.limiters(declared).into_iter().map(Into::into).collect(),
            next_step: if waves < processor.max_waves { self.next_step(&launch, declared) } else { None },
        };
        register_cap::advise(&mut occupancy, processor, self.declared, &[]);
        occupancy
    }
}

pub(crate) fn processor(name: &str, wave_size: u32, is_cu_mode: bool) -> Option<Processor> {
    let processor = Processor::named(name, Mode { is_wave32: wave_size == 32, is_cu_mode })?;
    (processor.wave_size == wave_size).then_some(processor)
}

/// `None` for a GPU that we do not know, and for figures that no GPU allows.
pub fn of(kernel: &Kernel, shape: Shape, size: LaunchSize) -> Option<Occupancy> {
    let (declared, needed) = (kernel.declared, kernel.needed().unwrap_or_default());
    let ([least, most], size) = (shape.group_size, size.or(kernel.fixed_launch));
    let processor = &processor(&kernel.processor, shape.wave_size, shape.is_cu_mode)?;
    let allotted = match shape.allotted {
        Allotted::Blocks(blocks) => Some(blocks * processor.descriptor_block),
        Allotted::Padded(vgprs) => vgprs,
    };
    let registers = [declared.vgprs, declared.sgprs, needed.vgprs, needed.sgprs, allotted.unwrap_or(0)];
    if registers.iter().any(|&count| count > MOST_REGISTERS)
        || [least, most].iter().any(|size| !(1..=LARGEST_GROUP).contains(size))
        || least > most
    {
        return None;
    }
    let known_cap = kernel.occupancy.as_ref().and_then(|occupancy| occupancy.register_cap);
    let mut facts = Facts {
        processor,
        declared,
        needed: kernel.needed(),
        group_size: shape.group_size,
        padded_vgprs: None,
        padded_sgprs: None,
        register_cap: known_cap.or_else(|| register_cap::by_metadata(processor, kernel, most)),
    };
    facts.padded_vgprs = allotted
        .filter(|&vgprs| matches!(shape.allotted, Allotted::Padded(_)) || facts.is_held_down_by(vgprs));
    facts.pad_sgprs(shape.allotted_sgprs);
    // A launch that no GPU can start is kept for the gate, with the figures of the nearest that one can.
    let nearest = LaunchSize { block: size.block.map(|block| block.clamp(1, LARGEST_GROUP)), ..size };
    Some(Occupancy { launch: size, ..facts.describe(nearest) })
}

impl Shape {
    pub fn of(occupancy: &Occupancy) -> Self {
        Shape {
            wave_size: occupancy.wave_size,
            is_cu_mode: occupancy.cu_mode,
            group_size: [occupancy.min_workgroup_size, occupancy.max_workgroup_size],
            allotted: Allotted::Padded(occupancy.padded_vgprs),
            allotted_sgprs: occupancy.padded_sgprs,
        }
    }
}

/// The kernel's occupancy under another launch.
pub fn relaunched(kernel: &Kernel, size: LaunchSize) -> Option<Occupancy> {
    let known = kernel.occupancy.as_ref()?;
    Some(Occupancy { mode_assumed: known.mode_assumed, ..of(kernel, Shape::of(known), size)? })
}

/// The kernel's occupancy under the worst of these launches.
pub fn launched(kernel: &Kernel, launches: &[LaunchSize]) -> Option<Occupancy> {
    let all: Vec<Occupancy> = launches.iter().map(|&size| relaunched(kernel, size)).collect::<Option<_>>()?;
    let mut worst = all.iter().min_by_key(|it| (it.safe_waves(), Reverse(it.launch)))?.clone();
    if all.len() > 1 {
        worst.launches = all.iter().map(|it| LaunchWaves { size: it.launch, waves: it.waves }).collect();
        // A launch of unknown size may be worse still.
        let lower = |it: &Occupancy| it.worst_block.is_some_and(|block| block.waves < worst.waves);
        let open = all.into_iter().filter(lower).min_by_key(|it| it.worst_block.map(|block| block.waves));
        (worst.by_block, worst.worst_block) =
            open.map(|it| (it.by_block, it.worst_block)).unwrap_or_default();
        let processor = processor(&kernel.processor, worst.wave_size, worst.cu_mode)?;
        register_cap::advise(&mut worst, &processor, kernel.declared, &[]);
    }
    Some(worst)
}

/// The new kernel's launch, but for the parts that each side's compiler chose.
fn common_launch(old: &Kernel, new: &Kernel) -> LaunchSize {
    let (launch, fixed) = (new.launch(), new.fixed_launch);
    let set = LaunchSize {
        block: launch.block.filter(|&block| Some(block) != fixed.block),
        dynamic_lds_bytes: launch.dynamic_lds_bytes.filter(|&bytes| Some(bytes) != fixed.dynamic_lds_bytes),
        ..launch
    };
    set.or(old.fixed_launch).or(launch)
}

/// The old kernel's occupancy under the new one's launch, so that only the code makes a difference.
pub fn comparable<'k>(old: &'k Kernel, new: &Kernel) -> Option<Cow<'k, Occupancy>> {
    let (stored, terms) = (old.occupancy.as_ref()?, new.occupancy.as_ref()?);
    let mut shape = Shape::of(stored);
    shape.is_cu_mode = if stored.mode_assumed { terms.cu_mode } else { stored.cu_mode };
    // Padding that the old side did not store is taken to be unchanged, unless it costs waves that the old kernel had.
    let is_mixed = old.detail.is_some() != new.detail.is_some();
    let padded = Shape { allotted: Allotted::Padded(terms.padded_vgprs.or(stored.padded_vgprs)), ..shape };
    if (stored.mode_assumed || is_mixed)
        && of(old, padded, stored.launch).is_some_and(|it| it.waves >= stored.waves)
    {
        shape = padded;
    }
    // A binary does not tell the least size.
    if is_mixed && stored.max_workgroup_size == terms.max_workgroup_size {
        shape.group_size[0] = terms.min_workgroup_size;
    }
    let launch = common_launch(old, new);
    let is_alike = shape == Shape::of(stored) && stored.launch == launch;
    Some((!is_alike).then(|| of(old, shape, launch)).flatten().map_or(Cow::Borrowed(stored), Cow::Owned))
}

impl From<Limiter> for model::Limiter {
    fn from(limiter: Limiter) -> Self {
        match limiter {
            Limiter::Hardware => Self::Hardware,
            Limiter::Vgprs => Self::Vgprs,
            Limiter::Sgprs => Self::Sgprs,
            Limiter::Lds => Self::Lds,
            Limiter::GroupSize => Self::WorkgroupSize,
            Limiter::WavesPerEu => Self::WavesPerEu,
        }
    }
}
