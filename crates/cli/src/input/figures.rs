//! A kernel's figures, from its descriptor and its metadata.
//!
//! The hardware obeys the descriptor, which has registers only in blocks. So the metadata's counts stand where they
//! round to the descriptor's, and where the rest is LLVM's padding, which the occupancy counts apart.

use amdgpu_rs_code_object::{CodeObject, Descriptor, Kernel, KernelMetadata};
use amdgpu_rs_core::model::processor::{Mode, Processor};
use amdgpu_rs_core::plan::usage::padding;
use amdgpu_rs_report::analysis::occupancy::{Allotted, Shape};
use amdgpu_rs_report::model::Figures;

/// The first LLVM whose hidden arguments show dynamic LDS.
const MARKS_DYNAMIC_LDS: u32 = 18;

/// What the kernels of one code object share.
pub struct Rules {
    version: u32,
    marks_dynamic_lds: bool,
    /// For waves of 64 and of 32.
    processors: [Option<Processor>; 2],
}

pub fn noted(metadata: &KernelMetadata<'_>) -> Figures {
    Figures {
        sgprs: metadata.sgpr_count,
        vgprs: metadata.vgpr_count,
        agprs: metadata.agpr_count.unwrap_or(0),
        lds_bytes: metadata.group_segment_fixed_size,
        stack_bytes: metadata.private_segment_fixed_size,
        dynamic_stack: metadata.uses_dynamic_stack.unwrap_or(false),
    }
}

fn rounds_to(count: u32, block: u32, allotted: u32) -> bool {
    count.max(1).checked_next_multiple_of(block) == Some(allotted)
}

impl Rules {
    pub fn new(object: &CodeObject<'_>, processor: &str, llvm_version: Option<&str>) -> Self {
        let major = llvm_version.and_then(|version| version.split('.').next()?.parse::<u32>().ok());
        Rules {
            version: object.version,
            marks_dynamic_lds: major.is_none_or(|major| major >= MARKS_DYNAMIC_LDS),
            processors: [false, true]
                .map(|is_wave32| Processor::named(processor, Mode { is_wave32, is_cu_mode: false })),
        }
    }

    fn processor(&self, descriptor: Descriptor) -> Option<&Processor> {
        self.processors[usize::from(descriptor.wave_size() == 32)].as_ref()
    }

    /// Whether the metadata has the fields that LLVM always writes, and the AGPRs start where it would put them.
    fn is_compiled(
        &self,
        metadata: &KernelMetadata<'_>,
        descriptor: Descriptor,
        processor: &Processor,
    ) -> bool {
        let plain_vgprs = metadata.agpr_count.map(|agprs| metadata.vgpr_count.saturating_sub(agprs));
        metadata.vgpr_spill_count.is_some()
            && (self.version < 5 || metadata.uses_dynamic_stack.is_some())
            && (!processor.has_unified_registers
                || plain_vgprs.is_some_and(|vgprs| rounds_to(vgprs, 4, descriptor.first_agpr())))
    }

    pub fn declared(&self, Kernel { metadata, descriptor, .. }: &Kernel<'_>) -> Figures {
        let mut figures = noted(metadata);
        let Some(descriptor) = *descriptor else { return figures };
        // A runtime may take either one's sizes for the launch.
        figures.lds_bytes = figures.lds_bytes.max(descriptor.group_segment_fixed_size.into());
        figures.stack_bytes = figures.stack_bytes.max(descriptor.private_segment_fixed_size.into());
        figures.dynamic_stack |= descriptor.uses_dynamic_stack();
        let Some(processor) = self.processor(descriptor) else { return figures };

        let is_compiled = self.is_compiled(metadata, descriptor, processor);
        let (block, vgprs) =
            (processor.descriptor_block, descriptor.vgpr_blocks() * processor.descriptor_block);
        let is_padded = || is_compiled && vgprs > figures.vgprs && padding::explains_vgprs(processor, vgprs);
        if !rounds_to(figures.vgprs, block, vgprs) && !is_padded() {
            figures.vgprs = vgprs;
            let first_agpr = descriptor.first_agpr();
            if processor.has_unified_registers
                && !rounds_to(first_agpr.saturating_add(figures.agprs), block, vgprs)
            {
                figures.agprs = vgprs.saturating_sub(first_agpr);
            }
        }
        if let Some(sgprs) = processor.allotted_sgprs(descriptor.sgpr_blocks()) {
            let is_padded =
                is_compiled && sgprs > figures.sgprs && padding::explains_sgprs(processor, sgprs, vgprs);
            if !rounds_to(figures.sgprs, 8, sgprs) && !is_padded {
                figures.sgprs = sgprs;
            }
        }
        figures
    }

    pub fn shape(&self, Kernel { metadata, descriptor, .. }: &Kernel<'_>) -> Shape {
        let threads = |sizes: [u64; 3]| sizes.into_iter().fold(1, u64::saturating_mul).try_into().ok();
        let required = metadata.reqd_workgroup_size.and_then(threads).filter(|&threads| threads > 0);
        Shape {
            wave_size: descriptor.map_or(metadata.wavefront_size, |descriptor| descriptor.wave_size()),
            is_cu_mode: descriptor.is_some_and(|descriptor| descriptor.is_cu_mode()),
            group_size: required.map_or([1, metadata.max_flat_workgroup_size], |threads| [threads; 2]),
            allotted: Allotted::Blocks(descriptor.map_or(1, |descriptor| descriptor.vgpr_blocks())),
            allotted_sgprs: descriptor.and_then(|it| self.processor(it)?.allotted_sgprs(it.sgpr_blocks())),
        }
    }

    /// Whether the kernel's arguments would show any dynamic LDS.
    pub fn shows_dynamic_lds(&self, metadata: &KernelMetadata<'_>) -> bool {
        metadata.has_dynamic_lds() || self.marks_dynamic_lds && metadata.has_hidden_arguments()
    }
}
