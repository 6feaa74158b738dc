//! Hands the misses to workers, the largest first, as far as the machine has room.

use std::cmp::Reverse;
use std::time::Duration;

use amdgpu_rs_cache::Slots;
use itertools::Itertools;

use super::Fallback;
use super::worker::{Answer, Compiler};
use crate::codegen::Workers;
use crate::llvm::PartSource;

/// Costs are instructions before the optimizer. Setting a unit up takes about as long as this many do.
const UNIT_OVERHEAD: u64 = 200;
/// A fork pays off over a batch of this cost.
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

/// Calls `deliver` with each unit's number and encoded entry, and stops at the first that fails.
pub fn compile<'m>(
    compiler: &Compiler<'_, 'm>,
    source: &mut PartSource<'m>,
    misses: &[usize],
    slots: &mut Slots,
    cores: usize,
    mut deliver: impl FnMut(usize, &[u8]),
) -> Result<(), Fallback> {
    let cost = |unit: usize| {
        let spec = &compiler.specs[unit];
        spec.cost + if spec.needs_own_process { LARGEST_BATCH } else { UNIT_OVERHEAD }
    };
    let units = misses.iter().copied().sorted_by_key(|&unit| Reverse(cost(unit))).collect_vec();
    let costs = units.iter().copied().map(cost).collect_vec();
    let (mut workers, mut started, mut left) = (Workers::new()?, 0, costs.iter().sum::<u64>());
    while started < units.len() || !workers.is_empty() {
        if let Some(largest) = costs.get(started) {
            slots.set_worker_memory(WORKER_BYTES + BYTES_PER_INSTRUCTION * largest);
            if let Some(slot) = slots.try_acquire() {
                let end = started + batch_length(&costs[started..], left, cores);
                let batch = &units[started..end];
                log::debug!("a worker starts on {} units, beside {} others", batch.len(), workers.len());
                workers.start((slot, batch), compiler.module, |scratch| {
                    rmp_serde::to_vec(&compiler.compile_batch(&scratch, source, batch))
                        .expect("a vector takes any bytes")
                })?;
                left -= costs[started..end].iter().sum::<u64>();
                started = end;
                continue;
            }
        }
        let Some(((_, batch), answer)) = workers.wait_at_most(PATIENCE)? else { continue };
        let bytes = answer.map_err(|crash| Fallback::UnitFailed(crash.reason))?;
        let (entries, failure): Answer = rmp_serde::from_slice(&bytes).expect("the worker wrote this type");
        batch.iter().zip(&entries).for_each(|(&unit, entry)| deliver(unit, entry));
        failure.map_or(Ok(()), |reason| Err(Fallback::UnitFailed(reason)))?;
    }
    Ok(())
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
