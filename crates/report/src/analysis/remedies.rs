//! What a remedy costs, and whether it holds for every kernel that it would change.

use rustc_hash::FxHashMap;

use super::occupancy;
use crate::model::banks::{Conflict, Layout};
use crate::model::{Kernel, LaunchSize, LdsMap, Occupancy};
use crate::wording::banks as wording;

/// Works out what each remedy costs under the kernel's launches, and puts that into words. One that would leave no
/// room for a launch is dropped.
pub(super) fn price(kernel: &mut Kernel) {
    let Some(Occupancy { waves, .. }) = kernel.occupancy else { return };
    let Some(mut banks) = kernel.detail.as_mut().and_then(|detail| detail.lds.banks.take()) else { return };
    let dynamic_bytes = kernel.launches().try_fold(0, |most: u64, it| Some(most.max(it.dynamic_lds_bytes?)));
    for conflict in banks.conflicts.iter_mut().filter(|conflict| !conflict.remedies.is_empty()) {
        let variable = conflict.variables.first().and_then(|&index| kernel.variables().get(index));
        let bytes = variable.and_then(|it| if it.dynamic { dynamic_bytes } else { Some(it.size) });
        for remedy in &mut conflict.remedies {
            remedy.variable_bytes = bytes;
            remedy.added_bytes = match remedy.layout {
                Layout::Padding { row_bytes, pad_bytes } => {
                    bytes.and_then(|bytes| bytes.checked_div(row_bytes)?.checked_mul(pad_bytes))
                }
                Layout::Swizzle { .. } => Some(0),
            };
            remedy.waves = remedy.added_bytes.and_then(|added| {
                let padded = kernel.launches().map(|size| {
                    let dynamic_lds_bytes = Some(size.dynamic_lds_bytes.unwrap_or(0).saturating_add(added));
                    LaunchSize { dynamic_lds_bytes, ..size }
                });
                Some(occupancy::launched(kernel, &padded.collect::<Vec<_>>())?.waves)
            });
        }
        conflict.remedies.retain(|remedy| waves == 0 || remedy.waves != Some(0));
        conflict.advice = wording::remedies(&conflict.remedies, waves);
    }
    kernel.detail.get_or_insert_default().lds.banks = Some(banks);
}

/// The layouts that the kernel offers for one of its variables.
fn offers(kernel: &Kernel, variable: usize) -> impl Iterator<Item = Layout> {
    let conflicts = kernel.banks().into_iter().flat_map(|banks| &banks.conflicts);
    let on_it = conflicts.filter(move |conflict| conflict.variables.contains(&variable));
    on_it.flat_map(|conflict| &conflict.remedies).map(|remedy| remedy.layout)
}

/// Keeps a remedy only if every kernel that uses the variable offers it, since all share its declaration.
/// Dynamic LDS is exempt: each kernel lays that out itself.
pub fn withhold_unshared(kernels: &mut [Kernel]) {
    let mut common: FxHashMap<String, Vec<Layout>> = FxHashMap::default();
    for kernel in kernels.iter() {
        for (index, variable) in kernel.variables().iter().enumerate().filter(|(_, it)| !it.dynamic) {
            let layouts =
                common.entry(variable.id.name.clone()).or_insert_with(|| offers(kernel, index).collect());
            layouts.retain(|&layout| offers(kernel, index).any(|offered| offered == layout));
        }
    }
    for kernel in kernels {
        let lds = kernel.detail.as_mut().map(|detail| &mut detail.lds);
        let Some(LdsMap { banks: Some(banks), variables, .. }) = lds else { continue };
        for Conflict { variables: indices, remedies, advice, .. } in &mut banks.conflicts {
            let allowed = || indices.iter().filter_map(|&index| common.get(&variables.get(index)?.id.name));
            let offered = remedies.len();
            remedies.retain(|remedy| allowed().all(|layouts| layouts.contains(&remedy.layout)));
            if remedies.len() < offered {
                wording::SHARED.clone_into(advice);
            }
        }
        price(kernel);
    }
}
