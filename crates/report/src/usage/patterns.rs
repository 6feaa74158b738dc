//! Globs that pick kernels by name.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::schema::Identity;
use super::words::printable;

#[derive(Debug, thiserror::Error)]
#[error("'{}' is not a valid pattern: {}", printable(.0.glob().unwrap_or_default()), .0.kind())]
pub struct PatternError(#[from] globset::Error);

#[derive(Clone, Debug, Default)]
pub struct Patterns(GlobSet);

fn without_parameters(name: &str) -> Option<&str> {
    let mut depth = 0usize;
    for (index, letter) in name.strip_suffix(')')?.char_indices().rev() {
        match letter {
            '(' if depth == 0 => return Some(&name[..index]),
            '(' => depth -= 1,
            ')' => depth += 1,
            _ => {}
        }
    }
    None
}

impl Patterns {
    pub fn new<'t>(texts: impl IntoIterator<Item = &'t str>) -> Result<Self, PatternError> {
        let mut set = GlobSetBuilder::new();
        for text in texts {
            set.add(GlobBuilder::new(text).backslash_escape(true).build()?);
        }
        Ok(Patterns(set.build()?))
    }

    /// The numbers of those that match, in order. A demangled name counts with and without its return type
    /// and its parameters, so that `gemm*` finds `void gemm<float>(float*)`.
    pub fn matching(&self, id: &Identity) -> Vec<usize> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let plain = id.demangled.strip_prefix("void ").unwrap_or(&id.demangled);
        let names = [&id.name, &id.demangled, plain].into_iter().chain(without_parameters(plain));
        let mut numbers: Vec<usize> = names.flat_map(|name| self.0.matches(name)).collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}
