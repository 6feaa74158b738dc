//! The sections and symbols of all inputs, each kind in one table.

use std::collections::HashSet;

use object::elf::*;
use rustc_hash::FxHashMap;

use crate::Descriptor;

index_vec::define_index_type! { pub struct SectionId = u32; }
index_vec::define_index_type! { pub struct SymbolId = u32; }
index_vec::define_index_type! { pub struct GroupId = u32; }
pub use index_vec::IndexVec;

/// LDS that the linker is to place. Like a common symbol, it has its alignment as its value.
pub const SHN_AMDGPU_LDS: SymbolSection = SymbolSection(0xff00);

#[derive(Default)]
pub struct Inputs<'a> {
    pub abi_version: u8,
    pub flags: u32,
    pub sections: IndexVec<SectionId, Section<'a>>,
    pub symbols: IndexVec<SymbolId, Symbol<'a>>,
    pub groups: IndexVec<GroupId, Group>,
    /// Each metadata note's input and contents.
    pub notes: Vec<(usize, &'a [u8])>,
    /// The symbols whose addresses matter. `None`, as when an input has no such table, means all.
    pub significant: Option<Vec<SymbolId>>,
    /// The symbol that each global name resolves to.
    pub globals: FxHashMap<&'a [u8], SymbolId>,
}

pub struct Section<'a> {
    pub input: usize,
    pub format: Format<'a>,
    pub align: u64,
    pub size: u64,
    pub data: &'a [u8],
    /// With `SHF_LINK_ORDER`, the section that this one describes.
    pub link: Option<SectionId>,
    pub group: Option<GroupId>,
    pub relocations: Vec<Relocation<SymbolId>>,
    pub is_discarded: bool,
    /// It is joined with no other.
    pub is_apart: bool,
}

/// What sections must share to be joined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format<'a> {
    pub name: &'a [u8],
    pub kind: SectionType,
    /// Without `SHF_GROUP`.
    pub flags: SectionFlags,
    pub entry_size: u64,
}

impl Format<'_> {
    pub fn is_loaded(&self) -> bool {
        self.flags.contains(SHF_ALLOC)
    }
}

#[derive(Clone, Copy)]
pub struct Relocation<Target> {
    pub offset: u64,
    pub kind: RelocationType,
    pub target: Option<Target>,
    pub addend: i64,
}

pub struct Group {
    pub signature: SymbolId,
    pub is_comdat: bool,
    /// An earlier comdat has the same signature.
    pub is_repeat: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Undefined,
    Absolute,
    Common,
    Lds,
    Section(SectionId),
    /// The symbol is there only to name a group.
    Group,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Kept,
    /// Another symbol of the same name stands for it.
    ResolvedTo(SymbolId),
    Dropped,
    /// Dropped, but debug information or bytes that could not be removed still name it.
    Hidden,
}

pub struct Symbol<'a> {
    pub input: usize,
    pub name: &'a [u8],
    pub binding: SymbolBind,
    pub kind: SymbolType,
    pub other: SymbolOther,
    pub place: Place,
    pub value: u64,
    pub size: u64,
    pub fate: Fate,
}

impl Symbol<'_> {
    pub fn is_local(&self) -> bool {
        self.binding == STB_LOCAL
    }

    pub fn localize(&mut self) {
        (self.binding, self.other) = (STB_LOCAL, self.other.with_visibility(STV_DEFAULT));
    }

    pub fn section(&self) -> Option<SectionId> {
        if let Place::Section(section) = self.place { Some(section) } else { None }
    }

    /// The kernel's name, if this is its descriptor.
    pub fn described_kernel(&self) -> Option<&[u8]> {
        self.name
            .strip_suffix(b".kd")
            .filter(|_| self.kind == STT_OBJECT && self.size == Descriptor::BYTES as u64)
    }

    pub fn is_among(&self, names: &HashSet<Vec<u8>>) -> bool {
        names.contains(self.name) || self.described_kernel().is_some_and(|kernel| names.contains(kernel))
    }

    pub fn is_written(&self) -> bool {
        matches!(self.fate, Fate::Kept | Fate::Hidden)
            && self.kind != STT_SECTION
            && self.place != Place::Group
    }
}

impl Inputs<'_> {
    pub fn resolved(&self, symbol: SymbolId) -> SymbolId {
        if let Fate::ResolvedTo(other) = self.symbols[symbol].fate { other } else { symbol }
    }

    pub fn group_of(&self, symbol: &Symbol<'_>) -> Option<GroupId> {
        self.sections[symbol.section()?].group
    }
}
