//! From the cut to compiled units: keys them, looks them up, and compiles those that miss.

use std::time::Duration;

use amdgpu_rs_cache::Key;
use serde_bytes::ByteBuf;

use super::Fallback;
use super::compiled_unit::CompiledUnit;
use super::entries::Entries;
use super::schedule::Scheduler;
use super::serialized_unit::Serializer;
use super::unit_spec::UnitSpec;
use super::worker::Compiler;
use crate::llvm::{Scratch, phase};

/// Costs are instructions before the optimizer. Setting a unit up takes about as long as this many do.
const UNIT_OVERHEAD: u64 = 200;
/// Keying is so much quicker than compiling that its batches are this many times as large.
const KEYS_PER_COMPILE: u64 = 16;

pub struct Units {
    pub compiled: Vec<CompiledUnit>,
    /// For each unit, the numbers of `!srcloc` that it knows by their positions.
    pub cookies: Vec<Vec<u64>>,
    pub misses: usize,
    /// What the hits once took to compile.
    pub saved: Duration,
}

fn mismatch(entry: &str, difference: &str) -> Fallback {
    Fallback::Mismatch(format!(
        "the cache's {entry} differs from a new compile: {difference}. Unless somebody changed the \
         entry, this is a fault of amdgpu-rs; please report it. 'amdgpu-rs cache clear' removes all entries"
    ))
}

pub fn obtain(
    specs: &[UnitSpec],
    job_key: Key,
    mut serializer: Serializer<'_, '_>,
    compiler: &Compiler<'_>,
    mut scheduler: Scheduler<'_, '_>,
    entries: &mut Entries,
) -> Result<Units, Fallback> {
    let cost = |unit: usize| specs[unit].cost + UNIT_OVERHEAD;
    let (mut keys, mut cookies) = (vec![job_key; specs.len()], vec![Vec::new(); specs.len()]);
    let tasks = (0..specs.len()).map(|unit| (unit, cost(unit) / KEYS_PER_COMPILE));
    let key = |_: &Scratch, unit: usize| {
        serializer.serialize(&specs[unit]).map(|(input, cookies)| (input.key(job_key).0, cookies))
    };
    phase("cache: keys", || {
        scheduler.run("keys", tasks, key, |unit, keyed| {
            (keys[unit].0, cookies[unit]) = keyed.map_err(Fallback::UnitFailed)?;
            Ok(())
        })
    })?;

    let mut found = phase("cache: look up", || entries.get_all(&keys));
    let (hits, misses): (Vec<usize>, Vec<usize>) = (0..specs.len()).partition(|&unit| found[unit].is_some());
    let saved = found.iter().flatten().map(|entry| entry.compile_time).sum();

    let tasks = |units: Vec<usize>| {
        units
            .into_iter()
            .map(|unit| (unit, cost(unit) + Scheduler::cost_if_alone(specs[unit].needs_own_process)))
    };
    let (host_module, cut) = (scheduler.module, serializer.cut);
    // Serializing again is quick, and spares the host the memory for all units at once.
    let mut compile = |scratch: &Scratch, unit: usize| {
        let (input, _) = serializer.serialize(&specs[unit])?;
        if input.key(job_key) != keys[unit] {
            return Err("LLVM does not write it the same way twice".to_owned());
        }
        Ok(ByteBuf::from(compiler.compile(scratch, host_module, &input)?.encode()))
    };
    if compiler.job.verifies {
        let compare = |unit: usize, fresh: Result<ByteBuf, String>| {
            let hit = found[unit].as_ref().expect("only hits are verified");
            let difference = match fresh {
                Ok(bytes) => hit.difference(&rmp_serde::from_slice(&bytes).expect("a worker encodes a unit")),
                Err(reason) => Some(format!("that fails, because {reason}")),
            };
            let entry = || format!("entry {} for {}", keys[unit], cut.title(unit));
            difference.map_or(Ok(()), |difference| Err(mismatch(&entry(), &difference)))
        };
        match phase("cache: verify", || scheduler.run("verifies", tasks(hits), &mut compile, compare)) {
            Err(Fallback::UnitFailed(crash)) => {
                Err(mismatch("entry for a unit", &format!("that crashes: {crash}")))
            }
            outcome => outcome,
        }?;
    }
    let store = |unit: usize, fresh: Result<ByteBuf, String>| {
        found[unit] = Some(entries.put(&keys[unit], &fresh.map_err(Fallback::UnitFailed)?));
        Ok(())
    };
    phase("cache: compile", || scheduler.run("starts on", tasks(misses.clone()), compile, store))?;
    let compiled = found.into_iter().map(|entry| entry.expect("each miss was compiled")).collect();
    Ok(Units { compiled, cookies, misses: misses.len(), saved })
}
