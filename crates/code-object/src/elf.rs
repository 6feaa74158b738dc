//! What is particular to AMD GPUs in an ELF file.

use object::elf::{self, NoteType, OsAbi, RelocationType, SectionType};
use object::read::elf::{FileHeader, Note, SectionTable, SymbolTable};
use object::{LittleEndian, ReadRef, SectionIndex};

pub type Header = elf::FileHeader64<LittleEndian>;

pub const ELFOSABI_AMDGPU_HSA: OsAbi = OsAbi(64);
pub const NT_AMDGPU_METADATA: NoteType = NoteType(32);
pub const NOTE_OWNER: &[u8] = b"AMDGPU";
pub const SHT_LLVM_ADDRSIG: SectionType = SectionType(0x6fff_4c03);
pub const R_AMDGPU_ABS64: RelocationType = RelocationType(3);
pub const R_AMDGPU_ABS32: RelocationType = RelocationType(6);
pub const R_AMDGPU_REL32_LO: RelocationType = RelocationType(10);
pub const R_AMDGPU_REL32_HI: RelocationType = RelocationType(11);

/// The file's header, if it is that of an amdgcn object.
pub fn header(bytes: &[u8]) -> Option<&Header> {
    header_of(bytes)
}

pub fn header_of<'a>(data: impl ReadRef<'a>) -> Option<&'a Header> {
    let header = Header::parse(data).ok()?;
    (header.is_little_endian() && header.e_machine(LittleEndian) == elf::EM_AMDGPU).then_some(header)
}

/// The tables of an ELF file.
pub struct Elf<'a, R: ReadRef<'a>> {
    pub data: R,
    pub header: &'a Header,
    pub sections: SectionTable<'a, Header, R>,
    /// The dynamic ones, if the file is stripped.
    pub symbols: SymbolTable<'a, Header, R>,
}

impl<'a, R: ReadRef<'a>> Elf<'a, R> {
    pub fn new(header: &'a Header, data: R) -> object::Result<Self> {
        let sections = header.sections(LittleEndian, data)?;
        let mut symbols = sections.symbols(LittleEndian, data, elf::SHT_SYMTAB)?;
        if symbols.is_empty() {
            symbols = sections.symbols(LittleEndian, data, elf::SHT_DYNSYM)?;
        }
        Ok(Elf { data, header, sections, symbols })
    }

    pub fn section_named(
        &self,
        name: &[u8],
    ) -> Option<(SectionIndex, &'a elf::SectionHeader64<LittleEndian>)> {
        self.sections.section_by_name(LittleEndian, name)
    }
}

pub fn is_metadata(note: &Note<'_, Header>) -> bool {
    note.name() == NOTE_OWNER && note.n_type(LittleEndian) == NT_AMDGPU_METADATA
}

/// A leading 1 tells LLVM to take the rest of a name as it is.
pub fn unescaped(symbol: &[u8]) -> &[u8] {
    symbol.strip_prefix(b"\x01").unwrap_or(symbol)
}

/// A name from a file, for a message.
pub fn printable(name: &[u8]) -> String {
    name.escape_ascii().to_string()
}
