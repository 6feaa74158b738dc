//! Hands units to workers in batches, the largest first, as far as the machine has room.

use std::cmp::Reverse;
use std::time::Duration;

use amdgpu_rs_cache::Slots;
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Fallback;
use crate::codegen::Workers;
use crate::llvm::{Module, Scratch, Span};

/// A fork pays off over a batch of this cost, in instructions before the optimizer.
const SMALLEST_BATCH: u64 = 2_000;
/// A batch holds its slot until it ends, and an interrupted one is lost.
const LARGEST_BATCH: u64 = 60_000;
/// What a worker adds to the memory that it shares with the host.
const WORKER_BYTES: u64 = 100 << 20;
const BYTES_PER_INSTRUCTION: u64 = 4 << 10;
/// How often to ask for another slot.
const PATIENCE: Duration = Duration::from_millis(50);

/// How many of the first costs go into one batch. Batches shrink towards the end, so that workers finish together.
fn batch_length(costs: &[u64], left: u64, cores: usize) -> usize {
    let aim = (left / (2 * cores.max(1) as u64)).clamp(SMALLEST_BATCH, LARGEST_BATCH);
    let sums = costs.iter().scan(0, |sum, cost| {
        *sum += cost;
        Some(*sum)
    });
    sums.take_while(|&sum| sum <= aim).count().max(1)
}

pub struct Scheduler<'a, 'm> {
    /// The host's.
    pub module: &'a Module<'m>,
    pub slots: Slots,
    pub cores: usize,
}

impl Scheduler<'_, '_> {
    /// What to add to a unit's cost, so that it gets a batch to itself if it must.
    pub fn cost_if_alone(must_be_alone: bool) -> u64 {
        if must_be_alone { LARGEST_BATCH } else { 0 }
    }

    /// Runs `work` in workers on each task, a unit with its cost, and `deliver` here on each result. A batch ends
    /// at its first failure, so `deliver` must fail then too. `verb` is for the log. With `titles`, a time trace
    /// shows each unit, which then is a batch of its own.
    pub fn run<T: Serialize + DeserializeOwned>(
        &mut self,
        verb: &str,
        titles: Option<&dyn Fn(usize) -> String>,
        tasks: impl IntoIterator<Item = (usize, u64)>,
        mut work: impl FnMut(&Scratch, usize) -> Result<T, String>,
        mut deliver: impl FnMut(usize, Result<T, String>) -> Result<(), Fallback>,
    ) -> Result<(), Fallback> {
        let (units, costs): (Vec<usize>, Vec<u64>) =
            tasks.into_iter().sorted_by_key(|task| Reverse(task.1)).unzip();
        let (mut workers, mut started, mut left) = (Workers::new()?, 0, costs.iter().sum::<u64>());
        let titles = titles.filter(|_| Span::are_traced());
        while started < units.len() || !workers.is_empty() {
            if let Some(largest) = costs.get(started) {
                self.slots.set_worker_memory(WORKER_BYTES + BYTES_PER_INSTRUCTION * largest);
                if let Some(slot) = self.slots.try_acquire() {
                    let span = titles.and_then(|title| Span::begin(&title(units[started])));
                    let length =
                        if span.is_some() { 1 } else { batch_length(&costs[started..], left, self.cores) };
                    let end = started + length;
                    let batch = &units[started..end];
                    log::debug!("a worker {verb} {} units, beside {} others", batch.len(), workers.len());
                    workers.start((slot, span, batch), self.module, |scratch| {
                        log::set_max_level(log::LevelFilter::Off);
                        let results = batch.iter().map(|&unit| work(&scratch, unit));
                        rmp_serde::to_vec(&results.take_while_inclusive(Result::is_ok).collect_vec())
                            .expect("a vector takes any bytes")
                    })?;
                    left -= costs[started..end].iter().sum::<u64>();
                    started = end;
                    continue;
                }
            }
            let Some(((_, _, batch), answer)) = workers.wait_at_most(PATIENCE)? else { continue };
            let bytes = answer.map_err(|crash| Fallback::UnitFailed(crash.reason))?;
            let results: Vec<_> = rmp_serde::from_slice(&bytes).expect("the worker wrote this type");
            batch.iter().zip(results).try_for_each(|(&unit, result)| deliver(unit, result))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_shrink_but_are_never_empty() {
        assert_eq!(batch_length(&[1_000_000, 500], 1_000_500, 2), 1);
        assert_eq!(batch_length(&[500; 1000], 500_000, 2), 120);
        assert_eq!(batch_length(&[500; 40], 20_000, 2), 10);
        assert_eq!(batch_length(&[500; 40], 20_000, 64), 4);
    }
}
