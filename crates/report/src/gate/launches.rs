//! Writes launches as entries of the settings file.

use itertools::Itertools;

use crate::model::LaunchSize;

fn keys(LaunchSize { block, shape, dynamic_lds_bytes }: LaunchSize) -> impl Iterator<Item = String> {
    let block = shape.map(|shape| format!("{shape:?}")).or(block.map(|threads| threads.to_string()));
    let lds = dynamic_lds_bytes.map(|bytes| format!("dynamic-lds = {bytes}"));
    block.map(|block| format!("block = {block}")).into_iter().chain(lds)
}

/// An entry whose own keys are those of `every`.
pub fn entry(pattern: &str, every: LaunchSize, launches: &[LaunchSize]) -> String {
    let tables = launches.iter().sorted().dedup().map(|&launch| format!("{{{}}}", keys(launch).join(", ")));
    let list = (!launches.is_empty()).then(|| format!("launches = [{}]", tables.format(", ")));
    let lines = keys(every).chain(list).map(|line| line + "\n").join("");
    // A string of JSON is also one of TOML.
    format!("[[kernel]]\nmatch = {}\n{lines}", serde_json::Value::from(pattern))
}

/// With `-fgpu-rdc`, the device's name for a static kernel has a suffix.
pub fn pattern_of_static(glob: &str) -> String {
    format!("{{{glob},{glob}.*}}")
}

/// For a pattern of recorded launches, where any other brace is escaped.
pub fn is_of_static(pattern: &str) -> bool {
    pattern.starts_with('{')
}
