//! Values that many kernels of a page share, each stored once as JSON.

use indexmap::IndexSet;
use itertools::Itertools;
use serde::Serialize;

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the report has only string keys")
}

#[derive(Default)]
pub struct Pool(IndexSet<String>);

impl Pool {
    pub fn index(&mut self, value: &impl Serialize) -> usize {
        self.0.insert_full(to_json(value)).0
    }

    /// A JSON array.
    pub fn into_json(self) -> String {
        format!("[{}]", self.0.iter().format(","))
    }
}
