//! Occupancy as the page shows it: in the table's words, and worked out for every block size that a user may try.

use rustc_hash::FxHashMap;
use serde_json::json;

use super::pool::{Pool, to_json};
use crate::analysis::occupancy;
use crate::model::{Bound, Kernel, LaunchSize, Occupancy};
use crate::wording::{advice, phrases};

/// The waves, what limits them, and what would give more.
type Outcome = (u32, String, Option<String>);

fn outcome(occupancy: &Occupancy) -> Outcome {
    (occupancy.waves, phrases::limiters(occupancy), advice::for_more_waves(occupancy))
}

fn tried(kernel: &Kernel, stored: &Occupancy, block: u32) -> Option<Occupancy> {
    occupancy::relaunched(kernel, LaunchSize { block: Some(block), ..stored.launch })
}

/// For blocks of one wave, two waves and so on, up to the largest that the kernel allows.
fn trials(kernel: &Kernel, stored: &Occupancy) -> Option<Vec<Occupancy>> {
    let (step, most) = (stored.wave_size.max(1), stored.max_workgroup_size);
    (1..=most.div_ceil(step))
        .map(|waves| tried(kernel, stored, waves.saturating_mul(step).min(most)))
        .collect()
}

/// The parts of all kernels' occupancies. load.js puts them together again.
#[derive(Default)]
pub struct Occupancies {
    parts: Pool,
    /// By all that the parts depend on, since trials are slow and a library repeats its figures.
    known: FxHashMap<String, usize>,
}

impl Occupancies {
    /// `None` on a GPU that we do not know.
    pub fn index(&mut self, kernel: &Kernel) -> Option<usize> {
        let Kernel { processor, declared, occupancy, spills, .. } = kernel;
        let stored = occupancy.as_ref()?;
        let key = to_json(&(processor, declared, kernel.needed(), kernel.has_unknown_lds(), stored, spills));
        Some(*self.known.entry(key).or_insert_with(|| add(&mut self.parts, kernel, stored)))
    }

    pub fn into_json(self) -> String {
        self.parts.into_json()
    }
}

fn add(parts: &mut Pool, kernel: &Kernel, stored: &Occupancy) -> usize {
    let trials = trials(kernel, stored).unwrap_or_default();
    let terms = json!({
        "max_waves": stored.max_waves,
        "wave_size": stored.wave_size,
        "least": stored.min_workgroup_size,
        "most": stored.max_workgroup_size,
        "block": stored.launch.block,
        "dynamic_lds": stored.launch.dynamic_lds_bytes,
        "best_case": advice::best_case([kernel].into_iter()).map(|text| text.replace("<=", "≤")),
        "trial_bound": if kernel.has_unknown_lds() { Bound::AtMost } else { Bound::Exact },
    });
    // The page words this line itself, as it must for a trial.
    let mut lines = advice::lines(stored, kernel.occupancy_bound());
    lines.retain(|line| line.0 != "Waves");
    let trials: Vec<_> = trials.iter().map(|trial| parts.index(&outcome(trial))).collect();
    let whole =
        [parts.index(&outcome(stored)), parts.index(&terms), parts.index(&lines), parts.index(&trials)];
    parts.index(&whole)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::occupancy::{Allotted, Shape};
    use crate::model::Figures;

    fn kernel(processor: &str, wave_size: u32, most: u32, vgprs: u32, lds_bytes: u64) -> Kernel {
        let declared = Figures { vgprs, sgprs: 20, lds_bytes, ..Figures::default() };
        let mut kernel = Kernel { processor: processor.to_owned(), declared, ..Kernel::default() };
        let shape = Shape {
            wave_size,
            is_cu_mode: false,
            group_size: [1, most],
            allotted: Allotted::Padded(None),
            allotted_sgprs: None,
        };
        kernel.set_occupancy(occupancy::of(&kernel, shape, LaunchSize::default()));
        kernel
    }

    #[test]
    fn a_trial_holds_for_every_block_of_as_many_waves() {
        for kernel in [
            kernel("gfx90a", 64, 1024, 200, 0),
            kernel("gfx900", 64, 300, 40, 14624),
            kernel("gfx1100", 32, 1000, 100, 30000),
        ] {
            let stored = kernel.occupancy.as_ref().unwrap();
            let trials = trials(&kernel, stored).unwrap();
            for block in 1..=stored.max_workgroup_size {
                let trial = &trials[block.div_ceil(stored.wave_size) as usize - 1];
                assert_eq!(outcome(trial), outcome(&tried(&kernel, stored, block).unwrap()), "{block}");
            }
        }
    }

    #[test]
    fn sizes_that_no_gpu_has_get_no_trials() {
        for (wave_size, most) in [(0, 1024), (64, 0), (64, u32::MAX), (u32::MAX, u32::MAX)] {
            let mut kernel = kernel("gfx90a", 64, 1024, 8, 0);
            let stored = kernel.occupancy.as_mut().unwrap();
            (stored.wave_size, stored.max_workgroup_size) = (wave_size, most);
            assert!(trials(&kernel, kernel.occupancy.as_ref().unwrap()).unwrap_or_default().is_empty());
        }
    }
}
