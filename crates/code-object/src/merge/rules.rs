//! What the caller did to the units so that they could be compiled apart, and the merge must undo.

use std::collections::{HashMap, HashSet};

use super::Placeholders;

/// Names are those of the symbol table. A kernel's name stands for its descriptor's too.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// For each object, the names that it has placeholders for. The other rules have the real ones.
    pub placeholders: Vec<Placeholders>,
    /// Symbols that are global only so that units can reach each other. They become local.
    pub localize: HashSet<Vec<u8>>,
    /// Symbols that are not exported unless code or data that stays refers to them. Debug information
    /// does not count, and nor does a reference from another symbol that is dropped.
    pub drop_if_unreferenced: HashSet<Vec<u8>>,
    /// For each object, the global definitions that are its private copies. Its own references go to them, and
    /// they become local. Only if no object has the original does the first copy stay global.
    pub copies: Vec<HashSet<Vec<u8>>>,
    /// Each copy that stays is in a section of its own, which a linker can drop.
    pub keeps_copies_apart: bool,
    /// From placeholders to the real MD5s of files in DWARF 5 line tables. Other MD5s stay.
    pub checksums: HashMap<[u8; 16], [u8; 16]>,
}
