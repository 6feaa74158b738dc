//! What is kept of a unit, and the store in which a fault is only a miss.

use std::time::Duration;

use amdgpu_rs_cache::{Key, Lookup, Store};
use amdgpu_rs_report::usage::schema::Report;
use serde::{Deserialize, Serialize};

use crate::llvm::Diagnostic;

/// The key has the plugin's build, so no other build reads this.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "serde_bytes")]
    pub object: Vec<u8>,
    /// The copies that are global symbols of the object.
    pub global_copies: Vec<Vec<u8>>,
    /// A cookie here is a position among the blueprint's, counted from 1.
    pub diagnostics: Vec<Diagnostic>,
    pub report: Option<Report>,
    pub compile_time: Duration,
}

impl Entry {
    pub fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("a vector takes any bytes")
    }
}

pub struct Entries {
    store: Store,
    /// Only the first is worth a warning.
    fault: Option<String>,
    has_stored: bool,
}

impl Entries {
    pub fn new(store: Store) -> Self {
        Entries { store, fault: None, has_stored: false }
    }

    fn note(&mut self, fault: impl ToString) {
        self.fault.get_or_insert_with(|| fault.to_string());
    }

    pub fn get(&mut self, key: &Key) -> Option<Entry> {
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

    /// Stores what a worker encoded, and returns it as a hit would.
    pub fn put(&mut self, key: &Key, bytes: &[u8]) -> Entry {
        self.has_stored = true;
        if let Err(error) = self.store.put(key, bytes) {
            self.note(format_args!("the cache is not filled, because it {error}"));
        }
        rmp_serde::from_slice(bytes).expect("a worker encodes an entry")
    }

    /// Keeps the store within its size, and returns the first fault.
    pub fn finish(mut self) -> Option<String> {
        if let Some(Err(error)) = self.has_stored.then(|| self.store.trim_if_needed()) {
            self.note(format_args!("the cache is not trimmed, because it {error}"));
        }
        self.fault
    }
}
