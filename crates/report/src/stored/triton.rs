//! The JSON file that Triton writes beside each code object. Only that has the kernel's LDS and its block.

use serde::Deserialize;
use serde_json::Value;

use crate::analysis::occupancy::LARGEST_GROUP;
use crate::model::LaunchSize;

#[derive(Debug, Deserialize, PartialEq, Eq)]
pub struct Metadata {
    pub name: Option<String>,
    shared: u64,
    num_warps: u32,
}

impl Metadata {
    /// `None` for any other file.
    pub fn parse(bytes: &[u8]) -> serde_json::Result<Option<Self>> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        if !text.contains("\"num_warps\"") {
            return Ok(None);
        }
        let fields: Value = serde_json::from_str(&text)?;
        let is_tritons = ["shared", "num_warps"].iter().all(|key| fields.get(key).is_some());
        is_tritons.then(|| Metadata::deserialize(fields)).transpose()
    }

    /// `None` if no work-group has so many waves.
    pub fn launch(&self, wave_size: u32) -> Option<LaunchSize> {
        let block =
            self.num_warps.checked_mul(wave_size).filter(|block| (1..=LARGEST_GROUP).contains(block))?;
        Some(LaunchSize { block: Some(block), shape: None, dynamic_lds_bytes: Some(self.shared) })
    }
}
