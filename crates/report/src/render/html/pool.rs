//! Values that many kernels of a page share, each stored once as JSON.

use rustc_hash::FxHashMap;
use serde::Serialize;

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the report has only string keys")
}

#[derive(Default)]
pub struct Pool(FxHashMap<String, usize>);

impl Pool {
    pub fn index(&mut self, value: &impl Serialize) -> usize {
        let fresh = self.0.len();
        *self.0.entry(to_json(value)).or_insert(fresh)
    }

    /// A JSON array.
    pub fn into_json(self) -> String {
        let mut values = vec![String::new(); self.0.len()];
        for (json, index) in self.0 {
            values[index] = json;
        }
        format!("[{}]", values.join(","))
    }
}
