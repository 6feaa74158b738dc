//! Where the bytes of a build's kernels are: by GPU, by template, and in copies.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::model::{Report, rows};
use crate::names;

/// Kernels of unknown size are left out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Total {
    /// The GPU or the template.
    pub group: String,
    pub count: u64,
    pub bytes: u64,
    /// Those in kernels that an earlier code object for the same GPU has too, by name and size.
    pub repeated_bytes: u64,
}

/// The largest first.
#[derive(Debug, Default, Serialize)]
pub struct CodeSize {
    pub by_gpu: Vec<Total>,
    pub by_template: Vec<Total>,
}

impl Total {
    fn add(&mut self, other: &Total) {
        self.count += other.count;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.repeated_bytes = self.repeated_bytes.saturating_add(other.repeated_bytes);
    }
}

fn ranked(totals: BTreeMap<impl Into<String>, Total>) -> Vec<Total> {
    let named = totals.into_iter().map(|(name, total)| Total { group: name.into(), ..total });
    named.sorted_by_key(|total| Reverse(total.bytes)).collect()
}

impl CodeSize {
    pub fn of(reports: &[Report]) -> Self {
        let (mut by_gpu, mut by_template) =
            (BTreeMap::<&str, Total>::new(), BTreeMap::<String, Total>::new());
        // A library has each name once for each GPU.
        let (mut by_name, mut first_homes) = (FxHashMap::default(), FxHashMap::default());
        for row in rows(reports) {
            let (id, Some(code_bytes)) = (&row.kernel.id, row.kernel.code_bytes) else { continue };
            let home = *first_homes.entry((row.gpu(), &id.name, code_bytes)).or_insert(row.report);
            let repeated_bytes = if std::ptr::eq(home, row.report) { 0 } else { code_bytes };
            let own = Total { group: String::new(), count: 1, bytes: code_bytes, repeated_bytes };
            by_gpu.entry(row.gpu()).or_default().add(&own);
            by_name.entry(&id.name).or_insert((id, Total::default())).1.add(&own);
        }
        for (id, total) in by_name.values() {
            by_template.entry(names::template(id)).or_default().add(total);
        }
        CodeSize { by_gpu: ranked(by_gpu), by_template: ranked(by_template) }
    }
}
