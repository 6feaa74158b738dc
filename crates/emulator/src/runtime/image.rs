//! Maps a linked code object's segments, relocates them, and finds its kernels.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use object::elf::{EM_AMDGPU, ET_DYN, NoteType};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{
    LittleEndian, Object, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget,
};
use serde::Serialize;

use super::kernel::{DESCRIPTOR_BYTES, Kernel, Note};
use crate::state::bytes::Bytes;
use crate::state::memory::{IMAGE, Memory, Role};
use crate::value::known;

const NT_AMDGPU_METADATA: NoteType = NoteType(32);
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;
const GFX90A: u32 = 0x3f;
const GFX942: u32 = 0x4c;
const MOST_BYTES: u64 = 1 << 30;

type Elf<'a> = ElfFile64<'a, LittleEndian>;
type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Serialize)]
pub struct Symbol {
    address: u64,
    size: u64,
}

pub struct Image {
    pub kernels: BTreeMap<String, Kernel>,
    pub symbols: BTreeMap<String, Symbol>,
}

fn map_segments(file: &Elf<'_>, memory: &mut Memory) -> Result<()> {
    for segment in file.segments() {
        let (start, size, data) = (segment.address(), segment.size(), segment.data()?);
        if start.saturating_add(size) > MOST_BYTES || data.len() as u64 > size {
            return Err("a segment is too large".into());
        }
        // The compiler widens a load of a byte or two to the word around them.
        let mut bytes = Bytes::unwritten(((start + size).next_multiple_of(4) - start) as usize);
        bytes.fill(0, &vec![0; size as usize]);
        bytes.fill(0, data);
        let role = if segment.permissions().writable() { Role::Variables } else { Role::Constant };
        memory.map(IMAGE + start, role, bytes);
    }
    Ok(())
}

fn relocate(file: &Elf<'_>, memory: &mut Memory) -> Result<()> {
    for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { unreachable!("the file is ELF") };
        let base = match (r_type.0, relocation.target(), file.dynamic_symbol_table()) {
            (R_AMDGPU_RELATIVE64, ..) => IMAGE,
            (R_AMDGPU_ABS64, RelocationTarget::Symbol(index), Some(symbols)) => {
                match symbols.symbol_by_index(index)? {
                    symbol if symbol.is_undefined() => {
                        return Err(format!("{} is undefined", symbol.name()?).into());
                    }
                    symbol => IMAGE.wrapping_add(symbol.address()),
                }
            }
            (other, ..) => return Err(format!("relocation type {other} is not supported").into()),
        };
        // A relocation in the text would be lost, as instructions come from the file.
        let Ok((Role::Variables, bytes, offset)) = memory.find(IMAGE.wrapping_add(place), 8) else {
            return Err(format!("the relocation at {place:#x} is not in writable data").into());
        };
        bytes.store(offset, 8, known(base.wrapping_add_signed(relocation.addend())));
    }
    Ok(())
}

/// A link keeps one note for each of its inputs.
fn notes(file: &Elf<'_>) -> Result<Vec<Note>> {
    let mut found = vec![];
    for header in file.elf_program_headers() {
        for note in header.notes(LittleEndian, file.data())?.into_iter().flatten() {
            let note = note?;
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA {
                found.push(rmp_serde::from_slice(note.desc())?);
            }
        }
    }
    Ok(found)
}

impl Image {
    pub fn load(path: &Path, memory: &mut Memory) -> Result<Self> {
        let data = std::fs::read(path)?;
        let file = Elf::parse(&*data)?;
        let header = file.elf_header();
        if header.e_machine(LittleEndian) != EM_AMDGPU || header.e_type(LittleEndian) != ET_DYN {
            return Err("not a linked AMDGPU code object".into());
        }
        // The ELF header counts from code object version 2.
        let (processor, version) =
            (header.e_flags(LittleEndian).0 & 0xff, u32::from(header.e_ident.abi_version) + 2);
        if !matches!((processor, version), (GFX90A | GFX942, 5 | 6)) {
            return Err("only gfx90a and gfx942 are supported, in code object versions 5 and 6".into());
        }
        map_segments(&file, memory)?;
        relocate(&file, memory)?;

        let mut image = Self { kernels: BTreeMap::new(), symbols: BTreeMap::new() };
        for symbol in file.dynamic_symbols().filter(|symbol| !symbol.is_undefined()) {
            let address = IMAGE.wrapping_add(symbol.address());
            image.symbols.insert(symbol.name()?.into(), Symbol { address, size: symbol.size() });
        }
        for metadata in notes(&file)?.into_iter().flat_map(|note| note.kernels) {
            let name = metadata.name.clone();
            // A kernel that is not exported cannot be launched.
            let Some(&Symbol { address, .. }) = image.symbols.get(&metadata.symbol) else { continue };
            let descriptor = memory.copy_out(address, DESCRIPTOR_BYTES).map_err(|fault| fault.message)?;
            let descriptor = std::array::from_fn(|byte| descriptor[byte].unwrap_or(0));
            let kernel = Kernel { metadata, address, descriptor, is_gfx942: processor == GFX942 };
            if image.kernels.insert(name.clone(), kernel).is_some() {
                return Err(format!("the metadata lists {name} twice").into());
            }
        }
        Ok(image)
    }
}
