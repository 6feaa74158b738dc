//! A kernel's occupancy as a report holds it: for any launch that the kernel allows, or for one that the user names.

use amdgpu_rs_core::model::gpu::Gpu;
use amdgpu_rs_core::model::processor::{Generation, Mode, Processor};
use amdgpu_rs_core::plan::usage::occupancy::{Demand, Launch, Limiter};

use super::schema::{self, Figures, LaunchSize, Occupancy};
use super::summary::Kernel;
use super::words;

pub const LARGEST_GROUP: u32 = 1024;
/// No GPU has more of any kind.
const MOST_REGISTERS: u32 = 2048;

/// What occupancy depends on, beside the figures and the GPU.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub wave_size: u32,
    pub is_cu_mode: bool,
    pub group_size: [u32; 2],
    /// The VGPRs that the hardware is asked for.
    pub allotted: Allotted,
    pub tries_small_groups: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Allotted {
    /// As the kernel descriptor counts them.
    Blocks(u32),
    Padded(Option<u32>),
}

/// Whether this LLVM gives the best occupancy over the range of work-group sizes, not that of the largest.
pub fn tries_small_groups(llvm_version: Option<&str>) -> bool {
    let major = llvm_version.and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    major.is_none_or(|major| major >= 20)
}

fn demand(figures: Figures) -> Demand {
    Demand { vgprs: figures.vgprs, sgprs: figures.sgprs, lds_bytes: figures.lds_bytes }
}

pub(super) fn describe(launch: &Launch<'_>, declared: Figures, needed: Figures) -> Occupancy {
    let processor = launch.processor;
    let waves = launch.waves(demand(declared));
    let limiters: Vec<schema::Limiter> =
        launch.limiters(demand(declared)).into_iter().map(Into::into).collect();
    let step = if waves < processor.max_waves { launch.next_step(demand(declared)) } else { None };
    let next_step = step.map(|step| schema::NextStep {
        waves: step.waves,
        free_vgprs: step.free.vgprs,
        free_sgprs: step.free.sgprs,
        free_lds_bytes: step.free.lds_bytes,
    });
    Occupancy {
        waves,
        needed_waves: Some(launch.waves(demand(needed))),
        max_waves: processor.max_waves,
        wave_size: processor.wave_size,
        // Two compute units have twice the barriers.
        cu_mode: processor.generation == Generation::FromGfx10 && processor.max_groups == 16,
        min_workgroup_size: *launch.group_size.start(),
        max_workgroup_size: *launch.group_size.end(),
        padded_vgprs: launch.padded_vgprs,
        launch: LaunchSize::default(),
        advice: words::advice(&limiters, next_step),
        limiters,
        next_step,
    }
}

/// `None` for a GPU that we do not know, and for figures that no GPU allows.
pub fn of(kernel: &Kernel, shape: Shape, size: LaunchSize) -> Option<Occupancy> {
    let (mut declared, mut needed) = (kernel.declared, kernel.needed.unwrap_or(kernel.declared));
    let [least, most] = shape.group_size;
    let mode = Mode { is_wave32: shape.wave_size == 32, is_cu_mode: shape.is_cu_mode };
    let processor = &Processor::named(&kernel.processor, mode)?;
    let allotted = match shape.allotted {
        Allotted::Blocks(blocks) => Some(blocks * processor.descriptor_block),
        Allotted::Padded(vgprs) => vgprs,
    };
    let registers = [declared.vgprs, declared.sgprs, needed.vgprs, needed.sgprs, allotted.unwrap_or(0)];
    let sizes = [least, most, size.block.unwrap_or(most)];
    if registers.iter().any(|&count| count > MOST_REGISTERS)
        || sizes.iter().any(|size| !(1..=LARGEST_GROUP).contains(size))
        || least > most
        || processor.wave_size != shape.wave_size
    {
        return None;
    }
    if size != LaunchSize::default() {
        // A real launch gets whole granules.
        let granule = Gpu::named(&kernel.processor)?.lds_granule;
        let bytes = declared.lds_bytes.checked_add(size.dynamic_lds_bytes.unwrap_or(0))?;
        declared.lds_bytes = bytes.checked_next_multiple_of(granule)?;
        needed.lds_bytes = declared.lds_bytes;
    }
    let mut launch = Launch {
        processor,
        group_size: size.block.map_or(least..=most, |block| block..=block),
        tries_small_groups: shape.tries_small_groups,
        padded_vgprs: None,
    };
    // The back end also pads a kernel that something else holds down, and then the padding is no cause.
    let padded = Launch { padded_vgprs: allotted, ..launch.clone() };
    if matches!(shape.allotted, Allotted::Padded(_))
        || padded.waves(demand(declared)) < launch.waves(demand(declared))
    {
        launch = padded;
    }
    let occupancy = describe(&launch, declared, needed);
    Some(Occupancy {
        needed_waves: kernel.needed.and(occupancy.needed_waves),
        min_workgroup_size: least,
        max_workgroup_size: most,
        launch: size,
        ..occupancy
    })
}

/// The kernel's occupancy under another launch.
pub fn relaunched(kernel: &Kernel, size: LaunchSize, tries_small_groups: bool) -> Option<Occupancy> {
    let old = kernel.occupancy.as_ref()?;
    let shape = Shape {
        wave_size: old.wave_size,
        is_cu_mode: old.cu_mode,
        group_size: [old.min_workgroup_size, old.max_workgroup_size],
        allotted: Allotted::Padded(old.padded_vgprs),
        tries_small_groups,
    };
    let mut new = of(kernel, shape, size)?;
    // The first release did not store the padding.
    if old.padded_vgprs.is_none()
        && old.limiters.contains(&schema::Limiter::WavesPerEu)
        && new.waves > old.waves
    {
        new = Occupancy { launch: size, ..old.clone() };
    }
    Some(new)
}

impl From<Limiter> for schema::Limiter {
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
