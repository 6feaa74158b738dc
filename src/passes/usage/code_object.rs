//! Reads what a code object declares: its metadata note and its kernel descriptors.

use std::error::Error;

use amdgpu_rs_core::model::usage::Declared;
use object::elf::{FileHeader64, NoteType};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use rmpv::Value;
use rustc_hash::FxHashMap;

const NT_AMDGPU_METADATA: NoteType = NoteType(32);

/// A kernel descriptor's size, and where its fields are.
const DESCRIPTOR_BYTES: u64 = 64;
const PROGRAM_RESOURCES_1: usize = 48;
const PROGRAM_RESOURCES_2: usize = 52;
const KERNEL_ARGUMENT_PRELOAD: usize = 58;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

pub struct CodeObject {
    pub version: u32,
    pub target_id: String,
    /// In the order in which they were compiled.
    pub kernels: Vec<Declared>,
}

fn metadata(file: &Elf<'_>) -> Result<Value, Box<dyn Error>> {
    for section in file.elf_section_table().iter() {
        let Some(notes) = section.notes(LittleEndian, file.data())? else { continue };
        for note in notes {
            let note: object::read::elf::Note<'_, FileHeader64<LittleEndian>> = note?;
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA {
                return Ok(rmpv::decode::read_value(&mut note.desc())?);
            }
        }
    }
    Err("it has no metadata".into())
}

fn descriptors<'a>(file: &Elf<'a>) -> FxHashMap<&'a [u8], &'a [u8]> {
    let descriptor = |symbol: object::read::elf::ElfSymbol64<'a, '_, LittleEndian>| {
        let name = symbol.name_bytes().ok().filter(|name| name.ends_with(b".kd"))?;
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        Some((name, section.data_range(symbol.address(), DESCRIPTOR_BYTES).ok()??))
    };
    file.symbols().filter_map(descriptor).collect()
}

fn declared(entry: &Value, descriptor: Option<&[u8]>) -> Declared {
    let number = |key: &str| entry[key].as_u64().unwrap_or(0);
    let count = |key: &str| u32::try_from(number(key)).unwrap_or(u32::MAX);
    let field = |offset: usize| descriptor.map_or(0, |bytes| u32::from(bytes[offset]));
    let is_dynamic_lds = |argument: &Value| {
        matches!(argument[".value_kind"].as_str(), Some("dynamic_shared_pointer" | "hidden_dynamic_lds_size"))
    };
    let preloads_arguments = field(KERNEL_ARGUMENT_PRELOAD) & 0x7f != 0;
    Declared {
        sgprs: count(".sgpr_count"),
        vgprs: count(".vgpr_count"),
        agprs: count(".agpr_count"),
        lds_bytes: number(".group_segment_fixed_size"),
        stack_bytes: number(".private_segment_fixed_size"),
        has_dynamic_stack: entry[".uses_dynamic_stack"].as_bool().unwrap_or(false),
        has_dynamic_lds: entry[".args"]
            .as_array()
            .is_some_and(|arguments| arguments.iter().any(is_dynamic_lds)),
        sgpr_spills: count(".sgpr_spill_count"),
        vgpr_spills: count(".vgpr_spill_count"),
        vgpr_blocks: (field(PROGRAM_RESOURCES_1) & 0x3f) + 1,
        preloaded_sgprs: if preloads_arguments { field(PROGRAM_RESOURCES_2) >> 1 & 0x1f } else { 0 },
    }
}

pub fn parse(bytes: &[u8]) -> Result<CodeObject, Box<dyn Error>> {
    let file = Elf::parse(bytes)?;
    let (metadata, descriptors) = (metadata(&file)?, descriptors(&file));
    let kernel = |entry: &Value| {
        declared(entry, entry[".symbol"].as_slice().and_then(|name| descriptors.get(name)).copied())
    };
    Ok(CodeObject {
        // The ELF header counts from code object version 2.
        version: u32::from(file.elf_header().e_ident.abi_version) + 2,
        target_id: metadata["amdhsa.target"].as_str().unwrap_or_default().to_owned(),
        kernels: metadata["amdhsa.kernels"].as_array().into_iter().flatten().map(kernel).collect(),
    })
}
