//! The names that symbols have in the parts.

use index_vec::IndexVec;
use sha2::{Digest, Sha256};

use super::read::Symbols;
use crate::llvm::{Linkage, Module};
use crate::model::symbol_graph::SymbolId;

pub struct Names {
    own: IndexVec<SymbolId, Vec<u8>>,
    /// Tells this module's local symbols from those of other modules in the same link.
    suffix: String,
    assembly: Option<SymbolId>,
}

impl Names {
    pub fn new(module: &Module<'_>, symbols: &Symbols<'_>) -> Self {
        let mut digest = Sha256::new_with_prefix(module.source_name());
        let mut own = IndexVec::with_capacity(symbols.globals.len());
        let mut unnamed = (1..).map(|number| format!("__unnamed_{number}").into_bytes());
        for global in &symbols.globals {
            let mut name = global.name();
            // The back end would number these from 1 in each part.
            if name.is_empty() && global.linkage() != Linkage::Private {
                name = unnamed.find(|name| module.find_global(name).is_none()).unwrap_or_default();
            }
            // Bodies stay out of it, so that editing one function leaves the other parts' bytes alone.
            if !global.is_declaration() {
                digest.update(&name);
                digest.update([0]);
            }
            own.push(name);
        }
        let suffix = digest.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        Names { own, suffix, assembly: symbols.assembly }
    }

    pub fn own(&self, id: SymbolId) -> &[u8] {
        &self.own[id]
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
            None => String::from_utf8_lossy(super::printf::FORMATS).into_owned(),
        }
    }
}
