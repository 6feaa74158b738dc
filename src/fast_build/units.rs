//! From the cut to compiled units: keys them, looks them up, and compiles those that miss.

use amdgpu_rs_cache::Key;
use amdgpu_rs_code_object::Placeholders;
use amdgpu_rs_core::text::PLEASE_REPORT;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_bytes::ByteBuf;

use super::compiled_unit::{CompiledUnit, with_real_names};
use super::entries::Entries;
use super::schedule::Scheduler;
use super::serialized_unit::{Hidden, Serializer};
use super::unit_spec::UnitSpec;
use super::worker::Compiler;
use super::{Fallback, unit_names};
use crate::llvm::{Scratch, phase};

/// Costs are instructions before the optimizer. Setting a unit up takes about as long as this many do.
const UNIT_OVERHEAD: u64 = 200;
/// Keying is so much quicker than compiling that its batches are this many times as large.
const KEYS_PER_COMPILE: u64 = 16;

pub struct Unit {
    pub key: Key,
    /// Only its output still has placeholders.
    pub compiled: CompiledUnit,
    pub placeholders: Placeholders,
    pub hidden: Hidden,
    /// It was compiled for this unit, and neither found nor compiled for another with the same key.
    pub is_miss: bool,
}

pub struct Supplier<'a, 'h, 'm> {
    pub job_key: Key,
    pub serializer: Serializer<'a, 'm>,
    pub compiler: Compiler<'a>,
    pub scheduler: Scheduler<'a, 'h>,
}

fn mismatch(entry: &str, difference: &str) -> Fallback {
    Fallback::Mismatch(format!(
        "the cache's {entry} differs from a new compile: {difference}. Unless somebody changed the \
         entry, this is a fault of amdgpu-rs; {PLEASE_REPORT}. 'amdgpu-rs cache clear' removes all entries"
    ))
}

fn cost(spec: &UnitSpec) -> u64 {
    spec.cost + UNIT_OVERHEAD
}

impl Supplier<'_, '_, '_> {
    pub fn obtain(&mut self, specs: &mut [UnitSpec], entries: &mut Entries) -> Result<Vec<Unit>, Fallback> {
        let mut units = self.obtain_as_named(&specs.iter().collect_vec(), entries)?;
        let again = units.iter().positions(|unit| unit.compiled.needs_real_names()).collect_vec();
        if !again.is_empty() {
            again.iter().for_each(|&unit| specs[unit].hides_names = false);
            let named =
                self.obtain_as_named(&again.iter().map(|&unit| &specs[unit]).collect_vec(), entries)?;
            again.into_iter().zip(named).for_each(|(unit, named)| units[unit] = named);
        }
        units.iter_mut().for_each(|unit| unit.compiled.restore_names(&unit.placeholders));
        Ok(units)
    }

    fn keys(&mut self, specs: &[&UnitSpec]) -> Result<Vec<(Key, Hidden)>, Fallback> {
        let mut keyed = vec![(self.job_key, Hidden::default()); specs.len()];
        let tasks = specs.iter().map(|spec| cost(spec) / KEYS_PER_COMPILE).enumerate();
        let key = |_: &Scratch, unit: usize| {
            self.serializer.serialize(specs[unit]).map(|(input, hidden)| (input.key(self.job_key).0, hidden))
        };
        self.scheduler.run("keys", None, tasks, key, |unit, result| {
            (keyed[unit].0.0, keyed[unit].1) = result.map_err(Fallback::UnitFailed)?;
            Ok(())
        })?;
        Ok(keyed)
    }

    fn compile(
        &mut self,
        verb: &str,
        units: &[(&UnitSpec, Key)],
        deliver: impl FnMut(usize, Result<ByteBuf, String>) -> Result<(), Fallback>,
    ) -> Result<(), Fallback> {
        let (host_module, cut) = (self.scheduler.module, self.serializer.cut);
        let costs =
            units.iter().map(|(spec, _)| cost(spec) + Scheduler::cost_if_alone(spec.needs_own_process));
        // Serializing again is quick, and spares the host the memory for all units at once.
        let compile = |scratch: &Scratch, unit: usize| {
            let (spec, key) = units[unit];
            let (input, _) = self.serializer.serialize(spec)?;
            if input.key(self.job_key) != key {
                return Err("LLVM does not write it the same way twice".to_owned());
            }
            match self.compiler.compile(scratch, host_module, &input) {
                Ok(compiled) => Ok(ByteBuf::from(compiled.encode())),
                Err(reason) => Err(with_real_names(&reason, &unit_names::of_unit(cut, spec).placeholders)),
            }
        };
        self.scheduler.run(
            verb,
            Some(&|unit| cut.title(units[unit].0.number)),
            costs.enumerate(),
            compile,
            deliver,
        )
    }

    fn verify(
        &mut self,
        hits: &[(&UnitSpec, Key)],
        found: &FxHashMap<Key, CompiledUnit>,
    ) -> Result<(), Fallback> {
        let cut = self.serializer.cut;
        let compare = |hit: usize, fresh: Result<ByteBuf, String>| {
            let (spec, key) = hits[hit];
            let difference = match fresh {
                Ok(bytes) => {
                    found[&key].difference(&rmp_serde::from_slice(&bytes).expect("a worker encodes a unit"))
                }
                Err(reason) => Some(format!("that fails, because {reason}")),
            };
            let entry = || format!("entry {key} for {}", cut.title(spec.number));
            difference.map_or(Ok(()), |difference| Err(mismatch(&entry(), &difference)))
        };
        match self.compile("verifies", hits, compare) {
            Err(Fallback::UnitFailed(crash)) => {
                Err(mismatch("entry for a unit", &format!("that crashes: {crash}")))
            }
            outcome => outcome,
        }
    }

    fn obtain_as_named(&mut self, specs: &[&UnitSpec], entries: &mut Entries) -> Result<Vec<Unit>, Fallback> {
        let keyed = phase("cache: keys", || self.keys(specs))?;
        let keys = keyed.iter().map(|keyed| keyed.0).unique().collect_vec();
        let found = keys.iter().copied().zip(phase("cache: look up", || entries.get_all(&keys)));
        let mut found: FxHashMap<Key, CompiledUnit> =
            found.filter_map(|(key, entry)| Some((key, entry?))).collect();

        let units = || specs.iter().copied().zip(keyed.iter().map(|keyed| keyed.0));
        let misses =
            units().filter(|unit| !found.contains_key(&unit.1)).unique_by(|unit| unit.1).collect_vec();
        let store = |miss: usize, fresh: Result<ByteBuf, String>| {
            let key = misses[miss].1;
            found.insert(key, entries.put(&key, &fresh.map_err(Fallback::UnitFailed)?));
            Ok(())
        };
        phase("cache: compile", || self.compile("starts on", &misses, store))?;
        let is_miss =
            |spec: &UnitSpec| misses.binary_search_by_key(&spec.number, |miss| miss.0.number).is_ok();
        if self.compiler.job.verifies {
            let hits = units().filter(|unit| !is_miss(unit.0)).collect_vec();
            phase("cache: verify", || self.verify(&hits, &found))?;
        }
        let unit = |(spec, (key, hidden)): (&&UnitSpec, &(Key, Hidden))| Unit {
            key: *key,
            compiled: found[key].clone(),
            placeholders: unit_names::of_unit(self.serializer.cut, spec).placeholders,
            hidden: hidden.clone(),
            is_miss: is_miss(spec),
        };
        Ok(specs.iter().zip(&keyed).map(unit).collect())
    }
}
