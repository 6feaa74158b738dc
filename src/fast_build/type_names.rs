//! The names of C++ types in a unit's alias metadata. A lambda's changes when another is put before it.
//!
//! Alias analysis asks only whether two nodes are the same one, so any names do that are equal where the real ones are.

use std::collections::hash_map::Entry;

use memchr::memmem;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::llvm::{Metadata, Module};

/// What a mangled type's name has. Placeholders have it too, so no name that stays looks like one.
const MANGLED: &str = "_ZTS";

/// The real names, by the numbers of their placeholders.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TypeNames(Vec<ByteBuf>);

/// `rename` is asked once for each string, in an order that only the code decides.
fn rename_types<'m>(module: &Module<'m>, mut rename: impl FnMut(&[u8]) -> Option<Vec<u8>>) {
    let kinds = ["tbaa", "tbaa.struct"].map(|name| module.metadata_kind(name));
    let mut renamed = FxHashMap::<Metadata<'m>, Metadata<'m>>::default();
    for instruction in module.functions().flat_map(|function| function.instructions()) {
        for (kind, tag) in kinds.into_iter().filter_map(|kind| Some((kind, instruction.attachment(kind)?))) {
            // A node stands for itself until its operands are done, since an anonymous root lists itself.
            let mut pending = vec![(tag, false)];
            while let Some((node, has_operands_done)) = pending.pop() {
                if has_operands_done {
                    let operands: Option<Vec<_>> =
                        node.operands().map(|operand| Some(renamed[&operand?])).collect();
                    let changed = operands.filter(|new| !node.operands().flatten().eq(new.iter().copied()));
                    renamed.extend(changed.map(|operands| (node, module.node(&operands))));
                } else if let Entry::Vacant(entry) = renamed.entry(node) {
                    entry.insert(rename(node.text()).map_or(node, |name| module.metadata_string(&name)));
                    pending.push((node, true));
                    pending.extend(node.operands().flatten().map(|operand| (operand, false)));
                }
            }
            instruction.attach(kind, renamed[&tag]);
        }
    }
}

impl TypeNames {
    pub fn hide(module: &Module<'_>) -> Self {
        let mut names = Vec::new();
        rename_types(module, |name| {
            memmem::find(name, MANGLED.as_bytes())?;
            names.push(ByteBuf::from(name));
            Some(format!("{MANGLED}{}", names.len() - 1).into_bytes())
        });
        TypeNames(names)
    }

    /// For bitcode, which a later link joins with that of other sources.
    pub fn restore(&self, module: &Module<'_>) {
        rename_types(module, |name| {
            let number: usize = str::from_utf8(name).ok()?.strip_prefix(MANGLED)?.parse().ok()?;
            Some(self.0.get(number)?.to_vec())
        });
    }
}
