//! Launches as the settings file has them.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use serde::Deserialize;

use crate::model::LaunchSize;

/// `3` is a kernel's third argument, and `1+8` the field at byte 8 of its first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ArgumentKey {
    pub argument: u32,
    pub field: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Launch {
    pub size: LaunchSize,
    pub arguments: BTreeMap<ArgumentKey, i64>,
}

impl TryFrom<String> for ArgumentKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let numbers: Option<Vec<u32>> = text.split('+').map(|part| part.trim().parse().ok()).collect();
        match numbers.as_deref() {
            Some(&[argument @ 1..=u32::MAX, ref field @ ..]) if field.len() < 2 => {
                Ok(ArgumentKey { argument, field: field.first().copied() })
            }
            _ => Err(format!(
                "'{text}' names no argument; count them from 1, and write \"1+8\" for a field at byte 8"
            )),
        }
    }
}

impl fmt::Display for ArgumentKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.argument, self.field.map(|field| format!("+{field}")).unwrap_or_default())
    }
}

impl From<LaunchSize> for Launch {
    fn from(size: LaunchSize) -> Self {
        Launch { size, ..Launch::default() }
    }
}

impl Launch {
    /// Key by key.
    pub fn or(&self, other: &Self) -> Self {
        let arguments = other.arguments.iter().chain(&self.arguments).map(|(&key, &value)| (key, value));
        Launch { size: self.size.or(other.size), arguments: arguments.collect() }
    }
}

fn keys(Launch { size, arguments }: &Launch) -> impl Iterator<Item = String> {
    let LaunchSize { block, shape, dynamic_lds_bytes } = *size;
    let values = arguments.iter().map(|(key, value)| match key.field {
        None => format!("{key} = {value}"),
        Some(_) => format!("\"{key}\" = {value}"),
    });
    let arguments = (!arguments.is_empty()).then(|| format!("arguments = {{{}}}", values.format(", ")));
    let block = shape.map(|shape| format!("{shape:?}")).or(block.map(|threads| threads.to_string()));
    let lds = dynamic_lds_bytes.map(|bytes| format!("dynamic-lds = {bytes}"));
    block.map(|block| format!("block = {block}")).into_iter().chain(lds).chain(arguments)
}

/// An entry whose own keys are those of `every`.
pub fn entry(pattern: &str, every: &Launch, launches: &[Launch]) -> String {
    let tables = launches.iter().sorted().dedup().map(|launch| format!("{{{}}}", keys(launch).join(", ")));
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
