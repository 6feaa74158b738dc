//! Edits a host object that LLVM wrote, so that it has the very bytes which LLVM would have written.

use std::collections::HashMap;

use object::elf::{self, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, SectionIndex};

use crate::elf::{Elf, Header};
use crate::merge::checksum_offsets;

type Section = SectionHeader64<LittleEndian>;

fn read(object: &[u8]) -> Option<Elf<'_, &[u8]>> {
    Elf::new(Header::parse(object).ok().filter(|header| header.is_little_endian())?, object).ok()
}

/// LLVM places a compressed section at the alignment that it had before.
fn alignment(section: &Section, object: &[u8]) -> Option<usize> {
    let compression = section.compression(LittleEndian, object).ok()?;
    let before = compression.map(|(header, ..)| header.ch_addralign.get(LittleEndian));
    Some(usize::try_from(before.unwrap_or(section.sh_addralign(LittleEndian))).ok()?.max(1))
}

/// Writes the sections in the order that they have, each at its alignment, and then their table.
fn lay_out<'a>(file: &Elf<'a, &'a [u8]>, changed: SectionIndex, contents: &[u8]) -> Option<Vec<u8>> {
    let mut table: Vec<Section> = file.sections.iter().copied().collect();
    let mut order: Vec<usize> = (1..table.len()).collect();
    let size_in_file = |section: &Section| section.file_range(LittleEndian).map_or(0, |range| range.1);
    order.sort_by_key(|&index| (table[index].sh_offset(LittleEndian), size_in_file(&table[index])));
    let mut bytes = object::bytes_of(file.header).to_vec();
    for index in order {
        let section = &mut table[index];
        let mut data = section.data(LittleEndian, file.data).ok()?;
        bytes.resize(bytes.len().next_multiple_of(alignment(section, file.data)?), 0);
        section.sh_offset.set(LittleEndian, bytes.len() as u64);
        if index == changed.0 {
            section.sh_size.set(LittleEndian, contents.len() as u64);
            data = contents;
        }
        bytes.extend_from_slice(data);
    }
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    let mut header = *file.header;
    header.e_shoff.set(LittleEndian, bytes.len() as u64);
    bytes[..size_of::<Header>()].copy_from_slice(object::bytes_of(&header));
    bytes.extend_from_slice(object::bytes_of_slice(&table));
    Some(bytes)
}

/// The object with `contents` in place of the placeholder, which is all that the named section holds. An object
/// without the placeholder stays as it is. `None` if anything else may depend on it.
pub fn replace_section(object: &[u8], name: &[u8], placeholder: &[u8], contents: &[u8]) -> Option<Vec<u8>> {
    let file = read(object)?;
    match memchr::memmem::find_iter(object, placeholder).count() {
        0 if file.section_named(name).is_none() => return Some(object.to_vec()),
        1 => {}
        _ => return None,
    }
    let (index, section) = file.section_named(name)?;
    let old = section.data(LittleEndian, object).ok()?;
    // Older clangs end it as a string.
    let end = old.strip_prefix(placeholder).filter(|end| matches!(end, [] | [0]))?;
    let has_own_symbol = file.symbols.enumerate().any(|(position, symbol)| {
        symbol.st_type() != elf::STT_SECTION
            && file.symbols.symbol_section(LittleEndian, symbol, position) == Ok(Some(index))
    });
    // An LLVM that lays objects out by another rule shows that in this one.
    let follows_rule = lay_out(&file, index, old)? == object;
    (follows_rule && !has_own_symbol).then(|| lay_out(&file, index, &[contents, end].concat()))?
}

/// Whether it is an object to its last byte, as one that is still being written is not.
pub fn is_whole_object(object: &[u8]) -> bool {
    read(object).is_some_and(|file| {
        let table = (file.sections.len() * size_of::<Section>()) as u64;
        file.header.e_shoff(LittleEndian).checked_add(table) == Some(object.len() as u64)
    })
}

/// Changes the MD5s of source files in the object's line table. `None` if that cannot be read.
pub fn replace_checksums(object: &mut [u8], changes: &HashMap<[u8; 16], [u8; 16]>) -> Option<()> {
    let Some((_, &section)) = read(object)?.section_named(b".debug_line") else { return Some(()) };
    section.compression(LittleEndian, &*object).ok()?.is_none().then_some(())?;
    let start = usize::try_from(section.sh_offset(LittleEndian)).ok()?;
    for offset in checksum_offsets(section.data(LittleEndian, &*object).ok()?)? {
        let checksum: &mut [u8; 16] = object.get_mut(start + offset..)?.first_chunk_mut()?;
        *checksum = *changes.get(checksum).unwrap_or(checksum);
    }
    Some(())
}
