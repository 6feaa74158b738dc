//! Adds races and bank conflicts to a report.

use std::cell::LazyCell;
use std::time::Duration;

use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::plan;
use amdgpu_rs_report::analysis::{banks, races};
use amdgpu_rs_report::gate::settings::Settings;
use amdgpu_rs_report::model::Report;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::lds_code::{self, KernelsCode, Selected};
use super::measure::timed;
use crate::llvm::Module;

/// What was known of a module's LDS before it was compiled.
#[derive(Clone, Copy)]
pub struct Prepared<'a> {
    pub effects: &'a KernelsCode,
    pub maps: &'a [KernelLds],
    pub settings: &'a Settings,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Times {
    pub races: Duration,
    pub banks: Duration,
}

/// If the back end did not list every function's instructions, no kernel gets conflicts, and `max-bank-ways` then fails.
pub fn add<'m>(
    report: &mut Report,
    module: &Module<'m>,
    selected: &Selected<'m>,
    prepared: Prepared<'_>,
    times: &mut Times,
) {
    let Prepared { effects, maps, settings } = prepared;
    let maps: FxHashMap<&str, &KernelLds> = maps.iter().map(|map| (&*map.kernel.name, map)).collect();
    let accesses = timed(&mut times.banks, || lds_code::read_accesses(module, selected, report));
    let of_banks = accesses.as_ref().map(|it| (plan::banks::Analyser::new(&it.code), &it.entries));
    let of_races = LazyCell::new(|| {
        plan::races::Analyser::new(&effects.code, effects.entries.values().flatten().count())
    });
    let has_hidden_sizes = report.has_hidden_sizes();
    for kernel in &mut report.kernels {
        let (map, launches) = (maps.get(&*kernel.id.name).copied(), settings.possible_launches(&kernel.id));
        let subject = timed(&mut times.races, || {
            // The back end makes some kernels itself.
            let entry = effects.entries.get(&kernel.id.name).and_then(Option::as_ref);
            let subject =
                entry.map(|entry| races::Subject { analyser: &of_races, entry, map, has_hidden_sizes });
            races::examine(kernel, subject, &launches);
            subject
        });
        report.warnings.extend(subject.into_iter().flat_map(|it| it.unused_arguments(kernel, &launches)));
        if let Some((analyser, entries)) = &of_banks
            && let Some(entry) = entries.get(&kernel.id.name)
        {
            let arguments = |kernel: &_, launch: &_| subject?.plausible_arguments(kernel, launch);
            timed(&mut times.banks, || {
                banks::examine(kernel, analyser, entry.as_ref(), map, &launches, arguments)
            });
        }
    }
    banks::withhold_unshared(&mut report.kernels);
}
