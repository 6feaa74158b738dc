//! What a code object declares about the kernels that were compiled into it.

use amdgpu_rs_code_object::{CodeObject, Descriptor, Kernel};
use amdgpu_rs_core::model::usage::Declared;
use itertools::Itertools;

fn declared(Kernel { metadata, descriptor, code_bytes }: &Kernel<'_>) -> Declared {
    Declared {
        sgprs: metadata.sgpr_count,
        vgprs: metadata.vgpr_count,
        agprs: metadata.agpr_count.unwrap_or(0),
        lds_bytes: metadata.group_segment_fixed_size,
        stack_bytes: metadata.private_segment_fixed_size,
        has_dynamic_stack: metadata.uses_dynamic_stack.unwrap_or(false),
        has_dynamic_lds: metadata.has_dynamic_lds(),
        sgpr_spills: metadata.sgpr_spill_count.unwrap_or(0),
        vgpr_spills: metadata.vgpr_spill_count.unwrap_or(0),
        // A private kernel's descriptor has no symbol, so nothing is known of its padding.
        vgpr_blocks: descriptor.as_ref().map_or(1, Descriptor::vgpr_blocks),
        sgpr_blocks: descriptor.as_ref().map_or(1, Descriptor::sgpr_blocks),
        code_bytes: *code_bytes,
        preloaded_sgprs: descriptor.filter(Descriptor::preloads_arguments).map_or(0, |kd| kd.user_sgprs()),
    }
}

/// The figures of the kernels with these names in the IR, or `None` if the object lists other kernels.
/// Unnamed kernels share a symbol in the metadata, so give them in the order in which they were compiled.
pub fn declared_by(object: &CodeObject<'_>, names: impl Iterator<Item = Vec<u8>>) -> Option<Vec<Declared>> {
    let mut by_symbol =
        object.kernels.iter().rev().into_group_map_by(|kernel| kernel.metadata.symbol.to_vec());
    let figures = names.map(|name| by_symbol.get_mut(&[&name, &b".kd"[..]].concat())?.pop().map(declared));
    figures.collect::<Option<Vec<_>>>().filter(|figures| figures.len() == object.kernels.len())
}
