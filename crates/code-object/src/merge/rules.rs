//! What the caller did to the units so that they could be compiled apart, and the merge must undo.

use std::collections::{HashMap, HashSet};

/// Names are those of the symbol table. A kernel's name stands for its descriptor's too.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Symbols that are global only so that units can reach each other. They become local.
    pub localize: HashSet<Vec<u8>>,
    /// Symbols that are not exported unless code or data that stays refers to them. Debug information
    /// does not count, and nor does a reference from another symbol that is dropped.
    pub drop_if_unreferenced: HashSet<Vec<u8>>,
    /// For each object, from placeholders to real names. Objects past the end have none. The other rules
    /// use the real names. The metadata and resource symbols such as `NAME.num_vgpr` follow.
    pub rename: Vec<HashMap<Vec<u8>, Vec<u8>>>,
    /// From placeholders to the real MD5s of files in DWARF 5 line tables. Other MD5s stay.
    pub checksums: HashMap<[u8; 16], [u8; 16]>,
}

impl Rules {
    /// `is_derived` says that LLVM made the name by adding a dot and a word to another symbol's.
    pub(super) fn renamed(&self, input: usize, name: &[u8], is_derived: bool) -> Option<Vec<u8>> {
        let names = self.rename.get(input)?;
        names.get(name).cloned().or_else(|| {
            let (stem, suffix) = name.split_at(name.iter().rposition(|&byte| is_derived && byte == b'.')?);
            Some([names.get(stem)?, suffix].concat())
        })
    }
}
