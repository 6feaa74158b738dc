//! What is particular to AMD GPUs in an ELF file.

use object::LittleEndian;
use object::elf::{self, NoteType, OsAbi};
use object::read::elf::{FileHeader, Note};

pub type Header = elf::FileHeader64<LittleEndian>;

pub const ELFOSABI_AMDGPU_HSA: OsAbi = OsAbi(64);
pub const NT_AMDGPU_METADATA: NoteType = NoteType(32);
pub const NOTE_OWNER: &[u8] = b"AMDGPU";

/// The file's header, if it is that of an amdgcn object.
pub fn header(bytes: &[u8]) -> Option<&Header> {
    let header = Header::parse(bytes).ok()?;
    (header.is_little_endian() && header.e_machine(LittleEndian) == elf::EM_AMDGPU).then_some(header)
}

pub fn is_metadata(note: &Note<'_, Header>) -> bool {
    note.name() == NOTE_OWNER && note.n_type(LittleEndian) == NT_AMDGPU_METADATA
}

/// A name from a file, for a message.
pub fn printable(name: &[u8]) -> String {
    name.escape_ascii().to_string()
}
