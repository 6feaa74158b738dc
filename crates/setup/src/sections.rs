//! Reads what the build left in the plugin and its archive.

use object::elf::FileHeader64;
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, ReadRef};

pub fn in_object<'a>(object: impl ReadRef<'a>, name: &str) -> Option<&'a [u8]> {
    let header = FileHeader64::<Endianness>::parse(object).ok()?;
    let endian = header.endian().ok()?;
    let (_, section) = header.sections(endian, object).ok()?.section_by_name(endian, name.as_bytes())?;
    section.data(endian, object).ok()
}

pub fn in_archive<'a>(archive: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let members = ArchiveFile::parse(archive).ok()?.members().map_while(Result::ok);
    members.filter_map(|member| member.data(archive).ok()).find_map(|object| in_object(object, name))
}
