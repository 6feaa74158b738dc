//! What cached, parallel builds need from the machine: settings, keys, a store on disk, and a share of the cores.
//!
//! Nothing here but `remote` starts a thread or handles a signal, because the host compiler forks.

#![forbid(unsafe_code)]

pub mod entry;
mod key;
#[cfg(feature = "remote")]
pub mod remote;
pub mod settings;
mod slots;
mod store;

pub use entry::Lookup;
pub use key::{Key, KeyBuilder};
pub use settings::{Remote, SettingError, Settings, SizeLimit};
pub use slots::{Machine, Slot, Slots};
pub use store::{Counts, Stats, Store, StoreError, Trimmed};
