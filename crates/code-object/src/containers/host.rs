//! The sections of a host's object, library or program that hold GPU code, in ELF and in Windows' COFF and PE.

use object::elf::{ET_REL, SHT_NOBITS};
use object::pe::{ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID, AnonObjectHeaderBigobj, ImageFileHeader};
use object::read::coff::CoffHeader;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, ReadCache};

use super::offload::{BUNDLE_MAGIC, names_amdgpu};
use super::{ContainerError, Window};
use crate::elf::Header;

const SECTION: &str = "its section of GPU code";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Host {
    Elf,
    Coff,
    /// An object with more than 65,279 sections.
    BigCoff,
    /// With the offset of its COFF header.
    Pe(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Wrappers,
    Image,
    KpackReference,
}

#[derive(Default)]
pub struct HostFile<'a> {
    pub sections: Vec<(Holds, Window<'a>)>,
    pub is_linked: bool,
    /// It has a section for GPU code, whose bytes were taken out.
    pub is_emptied: bool,
}

impl Holds {
    /// A PE file may keep only eight letters of a name.
    fn of(name: &[u8]) -> Option<Self> {
        match name {
            b".hip_fatbin" | b".hip_fat" | b".llvm.of" => Some(Holds::Wrappers),
            b".rocm_kpack_ref" | b".kpackrf" => Some(Holds::KpackReference),
            _ if name.starts_with(b".llvm.offloading") => Some(Holds::Wrappers),
            // The old driver gives each target of a `-fgpu-rdc` object a section.
            _ => (name.starts_with(BUNDLE_MAGIC) && names_amdgpu(name)).then_some(Holds::Image),
        }
    }
}

impl Host {
    /// Which of Windows' formats a file has that starts with `head`. Only those of 64 bits can hold HIP code.
    pub fn windows(window: Window<'_>, head: &[u8]) -> Option<Self> {
        match head {
            [b'M', b'Z', ..] => {
                let [offset] = window.numbers(0x3c, [4], "").ok()?;
                (window.after(offset).head(4).ok()? == b"PE\0\0").then_some(Host::Pe(offset + 4))
            }
            // An object has no magic number. It starts with its machine, and has no optional header.
            [0x64, 0x86 | 0xaa, ..] => (head.get(16..18)? == [0, 0]).then_some(Host::Coff),
            [0, 0, 0xff, 0xff, ..] => {
                let class = window.after(12).head(16).ok()?;
                (class == ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID.0).then_some(Host::BigCoff)
            }
            _ => None,
        }
    }

    pub fn read(self, window: Window<'_>) -> Result<HostFile<'_>, ContainerError> {
        match self {
            Host::Elf => elf(window),
            Host::Coff => coff::<ImageFileHeader>(window, 0, false),
            Host::BigCoff => coff::<AnonObjectHeaderBigobj>(window, 0, false),
            Host::Pe(offset) => coff::<ImageFileHeader>(window, offset, true),
        }
    }
}

fn elf(window: Window<'_>) -> Result<HostFile<'_>, ContainerError> {
    // HIP's hosts all have 64 bits, and are little-endian.
    if matches!(window.numbers(4, [1, 1], "its ELF header")?, [1, _] | [_, 2]) {
        return Ok(HostFile::default());
    }
    let data = &ReadCache::new(window.reader());
    let header = Header::parse(data)?;
    let sections = header.sections(LE, data)?;
    let mut file = HostFile { is_linked: header.e_type(LE) != ET_REL, ..HostFile::default() };
    let mut is_debug_file = false;
    for section in sections.iter() {
        let name = sections.section_name(LE, section)?;
        is_debug_file |= name == b".text" && section.sh_type(LE) == SHT_NOBITS;
        match (Holds::of(name), section.file_range(LE)) {
            (Some(holds), Some((offset, size))) => {
                file.sections.push((holds, window.part(offset, size, SECTION)?))
            }
            (Some(_), None) => file.is_emptied |= section.sh_size(LE) > 0,
            (None, _) => {}
        }
    }
    // Separate debug info has the headers of all sections, and none of the code.
    file.is_emptied &= !is_debug_file;
    Ok(file)
}

fn coff<Coff: CoffHeader>(
    window: Window<'_>,
    mut offset: u64,
    is_linked: bool,
) -> Result<HostFile<'_>, ContainerError> {
    let data = &ReadCache::new(window.reader());
    let header = Coff::parse(data, &mut offset)?;
    let strings = match header.symbols(data) {
        // A stripped program may still point to its symbols.
        Err(_) if is_linked => Default::default(),
        symbols => symbols?.strings(),
    };
    let mut file = HostFile { is_linked, ..HostFile::default() };
    for section in header.sections(data, offset)?.iter() {
        let Some(holds) = Holds::of(section.name(strings)?) else { continue };
        let range = if is_linked { Some(section.pe_file_range()) } else { section.coff_file_range() };
        match range {
            Some((offset, size)) if !is_linked || size >= section.virtual_size.get(LE) => {
                file.sections.push((holds, window.part(offset.into(), size.into(), SECTION)?));
            }
            _ => file.is_emptied = true,
        }
    }
    Ok(file)
}
