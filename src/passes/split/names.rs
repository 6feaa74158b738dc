//! The names that symbols have in the parts.

use amdgpu_rs_core::model::symbol_graph::SymbolId;
use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use crate::llvm::{Global, Linkage, Module};
use crate::passes::symbols::{PRINTF_FORMATS, Symbols};

pub struct Names {
    own: IndexVec<SymbolId, Vec<u8>>,
    /// Tells this module's local symbols from those of other modules in the same link.
    suffix: String,
    assembly: Option<SymbolId>,
    /// The module's own names that a copy could otherwise be given.
    like_copies: FxHashSet<Vec<u8>>,
}

const COPY: &[u8] = b".copy";

/// Whether no other module of the same link can define it.
fn is_unique(global: &Global<'_>) -> bool {
    global.linkage() == Linkage::External && !global.is_declaration() && global.comdat().is_none()
}

/// Stable parts are chosen by this, so it must not vary with the machine or the build.
pub fn hash(global: &Global<'_>) -> u64 {
    u64::from_le_bytes(*blake3::hash(&global.name()).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

/// One name that tells the module from all others, and that most edits leave. No edit changes clang's id of the compile.
fn lasting_name(symbols: &Symbols<'_>) -> Option<Vec<u8>> {
    let names = symbols.globals.iter().filter(|global| is_unique(global)).map(|global| global.name());
    names.filter(|name| !name.is_empty()).min_by(|one, other| {
        let is_source = |name: &[u8]| !name.starts_with(b"__hip_cuid_");
        (is_source(one), one).cmp(&(is_source(other), other))
    })
}

impl Names {
    pub fn new(module: &Module<'_>, symbols: &Symbols<'_>, is_stable: bool) -> Self {
        let lasting_name = is_stable.then(|| lasting_name(symbols)).flatten();
        let mut digest = blake3::Hasher::new();
        digest.update(module.source_path().as_os_str().as_encoded_bytes());
        let mut own = IndexVec::with_capacity(symbols.globals.len());
        let mut unnamed = (1..).map(|number| format!("__unnamed_{number}").into_bytes());
        for global in &symbols.globals {
            let mut name = global.name();
            // The back end would number these from 1 in each part.
            if name.is_empty() && global.linkage() != Linkage::Private {
                name = unnamed.find(|name| module.find_global(name).is_none()).unwrap_or_default();
            }
            // Names suffice if one is unique. Editing a function then leaves the other parts' bytes alone.
            if !global.is_declaration() && lasting_name.as_ref().is_none_or(|lasting| *lasting == name) {
                digest.update(&name);
                digest.update(&[0]);
            }
            own.push(name);
        }
        if !symbols.globals.iter().any(is_unique) {
            digest.update(&module.bitcode());
        }
        let is_like_copy = |name: &&Vec<u8>| name.windows(COPY.len()).any(|window| window == COPY);
        let like_copies = own.iter().filter(is_like_copy).cloned().collect();
        let suffix = digest.finalize().to_hex()[..16].to_owned();
        Names { own, suffix, assembly: symbols.assembly.node, like_copies }
    }

    pub fn own(&self, id: SymbolId) -> &[u8] {
        &self.own[id]
    }

    /// For a copy that cannot have its original's name.
    pub fn of_copy(&self, id: SymbolId) -> Vec<u8> {
        let mut name = [self.own(id), COPY].concat();
        let mut number = 0;
        while self.like_copies.contains(&name) {
            number += 1;
            name = [self.own(id), COPY, format!(".{number}").as_bytes()].concat();
        }
        name
    }

    /// The hidden alias by which other parts refer to a local symbol.
    pub fn externalized(&self, id: SymbolId) -> Vec<u8> {
        let number = if self.own[id].is_empty() { format!("unnamed.{}", id.index()) } else { String::new() };
        // The assembler would keep a name that starts like a private label out of the symbol table.
        let name =
            self.own[id].strip_prefix(b".L").map_or(self.own[id].clone(), |_| [b"_", self.own(id)].concat());
        [&name, number.as_bytes(), b".split.", self.suffix.as_bytes()].concat()
    }

    /// For the manifest.
    pub fn shown(&self, id: SymbolId) -> String {
        match self.own.get(id) {
            Some(name) if name.is_empty() => format!("unnamed.{}", id.index()),
            Some(name) => String::from_utf8_lossy(name).into_owned(),
            None if Some(id) == self.assembly => "module asm".to_owned(),
            None => String::from_utf8_lossy(PRINTF_FORMATS).into_owned(),
        }
    }
}
