//! Reads what a code object, linked or not, declares: its metadata notes and its kernel descriptors.

use std::collections::VecDeque;

use amdgpu_rs_core::model::target::canonical_target_id;
use object::elf::{ET_REL, SHT_SYMTAB, STT_FUNC};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, ReadRef};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::descriptor::Descriptor;
use crate::elf::{self, ELFOSABI_AMDGPU_HSA, Elf, printable, unescaped};
use crate::metadata::{KernelMetadata, Metadata};
use crate::target;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not an ELF file for an AMD GPU")]
    NotAmdgpu,
    #[error("it is truncated or damaged: {0}")]
    Elf(#[from] object::Error),
    #[error("it is damaged: its notes overlap")]
    Overlap,
    #[error("it has code object version 2, and only later ones can be read")]
    Version2,
    #[error("it has no metadata")]
    NoMetadata,
    #[error("its metadata cannot be read: {0}")]
    Metadata(#[from] rmp_serde::decode::Error),
    #[error("its metadata names two targets, '{}' and '{}'", .0.escape_debug(), .1.escape_debug())]
    TwoTargets(String, String),
    #[error("the kernel descriptor '{0}' lies outside its section")]
    Descriptor(String),
}

#[derive(Clone, Debug)]
pub struct CodeObject<'a> {
    /// Of the code object format.
    pub version: u32,
    /// False if it is for a graphics runtime.
    pub is_hsa: bool,
    /// The ELF header's `e_flags`, which name the GPU and its features.
    pub flags: u32,
    /// Such as `amdgcn-amd-amdhsa--gfx90a:xnack-`, however the compiler spelled it. Version 3 has none.
    pub target_id: Option<String>,
    /// Those of all notes, in the file's order. An object for a graphics runtime has none.
    pub kernels: Vec<Kernel<'a>>,
    pub printf_formats: Vec<&'a [u8]>,
    /// The `.comment` section, where the compiler and the linker name themselves.
    pub comment: &'a [u8],
}

#[derive(Clone, Debug)]
pub struct Kernel<'a> {
    pub metadata: KernelMetadata<'a>,
    /// `None` if it has no symbol: the kernel is private, or it is local and the file was stripped.
    pub descriptor: Option<Descriptor>,
    /// Its own code, without what it calls. `None` if that has no symbol.
    pub code_bytes: Option<u64>,
}

/// By symbol, in the order of their addresses. Local kernels of several parts may share a name.
type Descriptors<'a> = FxHashMap<&'a [u8], VecDeque<(Descriptor, Option<u64>)>>;

/// The metadata spells a symbol as the IR does. The symbol table may add `.L`, or name an unnamed one; this undoes that.
fn spelling_in_metadata<'a>(symbol: &'a [u8], listed: &FxHashSet<&[u8]>) -> &'a [u8] {
    match symbol {
        _ if listed.contains(symbol) => symbol,
        _ if symbol.starts_with(b"__unnamed_") => b".kd",
        _ => symbol.strip_prefix(b".L").unwrap_or(symbol),
    }
}

struct Function<'a> {
    name: &'a [u8],
    section: usize,
    address: u64,
    size: u64,
    section_end: u64,
}

/// By name, in the order of their addresses. Assembly often states no size, and then a function runs up to the next.
fn sizes<'a>(mut functions: Vec<Function<'a>>) -> FxHashMap<&'a [u8], VecDeque<u64>> {
    let mut sizes = FxHashMap::<_, VecDeque<u64>>::default();
    functions.sort_by_key(|it| (it.section, it.address));
    for it in &functions {
        let up_to_next = || {
            let next =
                functions.partition_point(|other| (other.section, other.address) <= (it.section, it.address));
            let next = functions.get(next).filter(|next| next.section == it.section);
            next.map_or(it.section_end, |next| next.address).saturating_sub(it.address)
        };
        sizes.entry(it.name).or_default().push_back(if it.size > 0 { it.size } else { up_to_next() });
    }
    sizes
}

fn descriptors<'a>(
    elf: &Elf<'a, impl ReadRef<'a>>,
    listed: &FxHashSet<&[u8]>,
) -> Result<Descriptors<'a>, ReadError> {
    let Elf { header, sections, symbols, .. } = elf;
    let (mut found, mut functions) = (Vec::new(), Vec::new());
    for (index, symbol) in symbols.enumerate() {
        let name = symbols.symbol_name(LE, symbol)?;
        let key = name.ends_with(b".kd").then(|| spelling_in_metadata(name, listed));
        let key = key.filter(|key| listed.contains(key));
        if key.is_none() && symbol.st_type() != STT_FUNC {
            continue;
        }
        let Some(section_index) = symbols.symbol_section(LE, symbol, index)? else { continue };
        let section = sections.section(section_index)?;
        let start = if header.e_type(LE) == ET_REL { 0 } else { section.sh_addr(LE) };
        let Some(key) = key else {
            let (address, size) = (symbol.st_value(LE), symbol.st_size(LE));
            let section_end = start.saturating_add(section.sh_size(LE));
            functions.push(Function { name, section: section_index.0, address, size, section_end });
            continue;
        };
        let data = section.data(LE, elf.data)?;
        let offset = symbol.st_value(LE).checked_sub(start).and_then(|offset| usize::try_from(offset).ok());
        let descriptor = offset.and_then(|offset| data.get(offset..)?.first_chunk());
        let descriptor = descriptor.ok_or_else(|| ReadError::Descriptor(printable(name)))?;
        found.push(((section_index.0, offset), key, name, Descriptor::parse(descriptor)));
    }
    found.sort_by_key(|(place, ..)| *place);
    let (mut descriptors, mut sizes) = (Descriptors::default(), sizes(functions));
    for (_, key, name, descriptor) in found {
        let code_bytes = name.strip_suffix(b".kd").and_then(|name| sizes.get_mut(name)?.pop_front());
        descriptors.entry(key).or_default().push_back((descriptor, code_bytes));
    }
    Ok(descriptors)
}

fn pair_with_descriptors<'a>(
    kernels: Vec<KernelMetadata<'a>>,
    mut descriptors: Descriptors<'a>,
) -> Vec<Kernel<'a>> {
    let mut counts: FxHashMap<&[u8], usize> = FxHashMap::default();
    for kernel in &kernels {
        *counts.entry(unescaped(kernel.symbol)).or_default() += 1;
    }
    // Kernels of one name are matched by order, which fails if any of them has lost its symbol.
    descriptors.retain(|symbol, namesakes| counts.get(symbol) == Some(&namesakes.len()));
    let pair = |metadata: KernelMetadata<'a>| {
        let found = descriptors.get_mut(unescaped(metadata.symbol)).and_then(VecDeque::pop_front);
        let (descriptor, code_bytes) = found.unzip();
        Kernel { metadata, descriptor, code_bytes: code_bytes.flatten() }
    };
    kernels.into_iter().map(pair).collect()
}

fn metadata_notes<'a>(elf: &Elf<'a, impl ReadRef<'a>>) -> Result<Vec<&'a [u8]>, ReadError> {
    let (mut found, mut unread) = (Vec::new(), elf.data.len().unwrap_or(0));
    for section in elf.sections.iter() {
        let Some(mut notes) = section.notes(LE, elf.data)? else { continue };
        unread = unread.checked_sub(section.sh_size(LE)).ok_or(ReadError::Overlap)?;
        while let Some(note) = notes.next()? {
            found.extend(elf::is_metadata(&note).then(|| note.desc()));
        }
    }
    Ok(found)
}

impl<'a> CodeObject<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        Self::read(bytes)
    }

    /// Reads only the sections that it needs.
    pub fn read(data: impl ReadRef<'a>) -> Result<Self, ReadError> {
        let header = elf::header_of(data).ok_or(ReadError::NotAmdgpu)?;
        let is_hsa = header.e_ident.os_abi == ELFOSABI_AMDGPU_HSA;
        // The ELF header counts from code object version 2.
        let version = u32::from(header.e_ident.abi_version) + 2;
        let elf = Elf::new(header, data)?;
        let notes = metadata_notes(&elf)?;
        if notes.is_empty() {
            return Err(if is_hsa && version == 2 { ReadError::Version2 } else { ReadError::NoMetadata });
        }

        let (mut target_id, mut kernels, mut printf_formats) = (None::<String>, Vec::new(), Vec::new());
        // PAL's notes have the same type, and other contents.
        for note in notes.into_iter().filter(|_| is_hsa) {
            let metadata = Metadata::parse(note)?;
            target_id = match (target_id, metadata.target.map(canonical_target_id)) {
                (Some(first), Some(second)) if first != second => {
                    return Err(ReadError::TwoTargets(first, second));
                }
                (first, second) => first.or(second),
            };
            kernels.extend(metadata.kernels);
            printf_formats.extend(metadata.printf);
        }
        let listed = kernels.iter().map(|kernel| unescaped(kernel.symbol)).collect();
        let kernels = pair_with_descriptors(kernels, descriptors(&elf, &listed)?);
        let comment = elf.section_named(b".comment").map_or(Ok(&[][..]), |found| found.1.data(LE, data))?;
        Ok(Self { version, is_hsa, flags: header.e_flags(LE).0, target_id, kernels, printf_formats, comment })
    }

    /// The target, for version 3 too.
    pub fn target(&self) -> String {
        self.target_id.clone().unwrap_or_else(|| target::of_flags(self.flags))
    }

    /// Such as `22.1.8`. It is the newest, since device libraries bring the names of older compilers along.
    pub fn llvm_version(&self) -> Option<String> {
        let comment = String::from_utf8_lossy(self.comment);
        let after = |marker: &str| {
            let texts = comment.split(marker).skip(1);
            let versions =
                texts.filter_map(|text| text.split(|c: char| !c.is_ascii_digit() && c != '.').next());
            let ranked =
                versions.filter_map(|text| Some((text.split('.').next()?.parse::<u32>().ok()?, text)));
            ranked.max().map(|newest| newest.1.to_owned())
        };
        after("clang version ").or_else(|| after("LLD "))
    }
}

/// What a relocatable object leaves for the linker to find.
pub fn undefined_symbols(bytes: &[u8]) -> Result<Vec<&[u8]>, ReadError> {
    let sections = elf::header(bytes).ok_or(ReadError::NotAmdgpu)?.sections(LE, bytes)?;
    let symbols = sections.symbols(LE, bytes, SHT_SYMTAB)?;
    let undefined = symbols.iter().skip(1).filter(|symbol| symbol.is_undefined(LE));
    Ok(undefined.map(|symbol| symbols.symbol_name(LE, symbol)).collect::<Result<_, _>>()?)
}
