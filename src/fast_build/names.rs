//! Names for local symbols that do not change when others come and go.

use amdgpu_rs_cache::Key;
use amdgpu_rs_core::model::symbol_graph::SymbolId;
use rustc_hash::FxHashMap;

use crate::llvm::{Global, Linkage};

/// A name without the numbers that LLVM appends to make it unique.
pub fn stem(mut name: &[u8]) -> &[u8] {
    while let Some(dot) =
        name.iter().rposition(|byte| !byte.is_ascii_digit()).filter(|&at| name[at] == b'.' && at > 0)
    {
        name = &name[..dot];
    }
    name
}

/// New names for those of the shared symbols that are local and numbered, as strings are.
pub fn for_numbered<'m>(
    shared: impl Iterator<Item = (SymbolId, Global<'m>)>,
) -> FxHashMap<SymbolId, Vec<u8>> {
    let mut counts = FxHashMap::<Vec<u8>, usize>::default();
    let rename = |(id, global): (SymbolId, Global<'m>)| {
        let name = global.name();
        // The assembler would keep a name that starts with `.L` out of the object.
        let is_numbered = global.linkage() == Linkage::Private
            || name.is_empty()
            || stem(&name) != name
            || name.starts_with(b".L");
        if !global.linkage().is_local() || !is_numbered || global.comdat().is_some() {
            return None;
        }
        let text = global.as_variable().and_then(|variable| variable.initializer()?.text());
        let family = [
            b"amdgpu.rs.",
            stem(&name),
            format!(".{:.8}", Key::of(text.unwrap_or_default()).to_string()).as_bytes(),
        ]
        .concat();
        let count = counts.entry(family.clone()).or_default();
        *count += 1;
        Some((id, [&family[..], format!(".{count}").as_bytes()].concat()))
    };
    shared.filter_map(rename).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_lacks_only_appended_numbers() {
        for (name, expected) in
            [(".str.12", ".str"), ("f.1.23", "f"), ("v4", "v4"), ("a.b1", "a.b1"), (".1", ".1"), ("", "")]
        {
            assert_eq!(stem(name.as_bytes()), expected.as_bytes());
        }
    }
}
