//! Patterns that pick kernels by name: globs, and names as they are printed.

use amdgpu_rs_core::text::printable;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use itertools::{Itertools, chain};

use super::labels::{GAP, spellings, tag};
use crate::model::Identity;

#[derive(Debug, thiserror::Error)]
#[error("'{}' is not a valid pattern: {}", printable(.0.glob().unwrap_or_default()), .0.kind())]
pub struct PatternError(#[from] globset::Error);

#[derive(Clone, Debug, Default)]
pub struct Patterns {
    globs: GlobSet,
    /// The same texts, in which only a gap is special.
    printed: GlobSet,
}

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

/// A name may have been copied with its `@`, or with the place that follows it in a table.
fn as_printed(text: &str) -> String {
    let name = text.rsplit_once(" [").filter(|_| text.ends_with(']')).map_or(text, |parts| parts.0);
    let parts = name.strip_prefix('@').unwrap_or(name).split(GAP);
    parts.map(globset::escape).join("*")
}

impl Patterns {
    pub fn new<'t>(texts: impl IntoIterator<Item = &'t str>) -> Result<Self, PatternError> {
        let (mut globs, mut printed) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for text in texts {
            let glob = |text: &str| GlobBuilder::new(text).backslash_escape(true).build();
            // A name with `int []`, or with a gap after a bracket, is no glob.
            let is_name = text.contains("[]") || text.contains(GAP);
            globs.add(glob(text).or_else(|error| if is_name { glob("") } else { Err(error) })?);
            printed.add(GlobBuilder::new(&as_printed(text)).backslash_escape(false).build()?);
        }
        Ok(Patterns { globs: globs.build()?, printed: printed.build()? })
    }

    /// The numbers of those that match, in order. A demangled name counts with and without its return type
    /// and its parameters, so that `gemm*` finds `void gemm<float>(float*)`.
    pub fn matching(&self, id: &Identity) -> Vec<usize> {
        if self.globs.is_empty() {
            return Vec::new();
        }
        let (short, whole) = (spellings(id), id.demangled.strip_prefix("void ").unwrap_or(&id.demangled));
        let names = [&id.name, &id.demangled, &short.plain, &short.signature].map(String::as_str);
        let tagged = [&short.plain, &short.signature].map(|name| name.clone() + &tag(&id.name));
        let globbed =
            chain!(names, [whole], without_parameters(whole)).flat_map(|name| self.globs.matches(name));
        let printed =
            chain!(names, tagged.iter().map(String::as_str)).flat_map(|name| self.printed.matches(name));
        globbed.chain(printed).sorted_unstable().dedup().collect()
    }
}
