//! The caches of compiled units or of the host's objects, in which a fault is only a miss.

use std::marker::PhantomData;

use amdgpu_rs_cache::remote::Fault;
use amdgpu_rs_cache::{Key, Lookup, Settings, Store, StoreError};
use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::compiled_unit::CompiledUnit;
use super::team_cache::TeamCache;

pub struct Entries<T = CompiledUnit> {
    store: Store,
    team: Option<TeamCache>,
    remote_hits: usize,
    /// The folder's first fault. Later ones mostly have the same cause.
    fault: Option<String>,
    has_stored: bool,
    contents: PhantomData<T>,
}

impl<T: DeserializeOwned> Entries<T> {
    pub fn open(settings: &Settings) -> Result<Self, StoreError> {
        let store = Store::open(&settings.folder, settings.limit)?;
        let team = settings.remote.clone().map(TeamCache::new);
        Ok(Entries { store, team, remote_hits: 0, fault: None, has_stored: false, contents: PhantomData })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// For this folder alone, and not worth a warning if it fails.
    pub fn keep_record(&mut self, key: &Key, bytes: &[u8]) {
        self.has_stored |= self.store.put(key, bytes).is_ok();
    }

    /// How many hits came from the team's cache, if there is one.
    pub fn remote_hits(&self) -> Option<usize> {
        self.team.as_ref().map(|_| self.remote_hits)
    }

    fn note(&mut self, fault: impl ToString) {
        self.fault.get_or_insert_with(|| fault.to_string());
    }

    /// Asks the team's cache for all that the folder lacks at once, and keeps what it has in the folder.
    pub fn get_all(&mut self, keys: &[Key]) -> Vec<Option<T>> {
        let mut found = keys.iter().map(|key| self.get(key)).collect_vec();
        let Some(mut team) = self.team.take() else { return found };
        let misses = found.iter().positions(Option::is_none).collect_vec();
        for (miss, bytes) in team.fetch(misses.iter().map(|&unit| keys[unit]).collect()) {
            let unit = misses[miss];
            found[unit] = rmp_serde::from_slice(&bytes).ok();
            if found[unit].is_some() {
                self.keep(&keys[unit], &bytes);
                self.remote_hits += 1;
            } else {
                team.note(Fault::Damaged(keys[unit]), false);
            }
        }
        self.team = Some(team);
        found
    }

    fn get(&mut self, key: &Key) -> Option<T> {
        let entry = match self.store.get(key) {
            Ok(Lookup::Hit(bytes)) => rmp_serde::from_slice(&bytes).ok(),
            Ok(Lookup::Damaged) => None,
            Ok(Lookup::Miss) => return None,
            Err(error) => {
                self.note(format_args!("the cache misses, because it {error}"));
                return None;
            }
        };
        if entry.is_none() {
            self.note(format!(
                "the cache's entry '{}' is damaged, and is compiled again",
                self.store.path(key).display()
            ));
        }
        entry
    }

    fn keep(&mut self, key: &Key, bytes: &[u8]) {
        self.has_stored = true;
        if let Err(error) = self.store.put(key, bytes) {
            self.note(format_args!("the cache is not filled, because it {error}"));
        }
    }

    /// Stores what a worker encoded, and returns it as a hit would.
    pub fn put(&mut self, key: &Key, bytes: &[u8]) -> T {
        self.keep(key, bytes);
        if let Some(team) = &mut self.team {
            team.upload(key, bytes);
        }
        rmp_serde::from_slice(bytes).expect("a worker encodes an entry")
    }

    /// Keeps the store within its size, waits for uploads, and returns the first fault of each cache.
    pub fn finish(mut self) -> impl Iterator<Item = String> {
        if let Some(Err(error)) = self.has_stored.then(|| self.store.trim_if_needed()) {
            self.note(format_args!("the cache is not trimmed, because it {error}"));
        }
        let remote_fault = self.team.and_then(TeamCache::finish);
        self.fault.into_iter().chain(remote_fault)
    }
}
