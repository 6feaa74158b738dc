//! Writes small objects in the shape of llc's.

use object::Endianness;
use object::elf::*;
use object::write::elf::{FileHeader, Rel, SectionHeader, Sym, Writer};
use serde_json::{Value, json};

pub const ABS64: u32 = 3;
pub const REL64: u32 = 5;
pub const TARGET: &str = "amdgcn-amd-amdhsa--gfx90a";

#[derive(Clone)]
pub struct Section {
    pub name: String,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub align: u64,
    pub entry_size: u64,
    pub data: Vec<u8>,
    /// The symbol that is its group's signature.
    pub group: Option<usize>,
    /// Offset, type, symbol and addend.
    pub relocations: Vec<(u64, u32, usize, i64)>,
}

#[derive(Clone)]
pub struct Symbol {
    pub name: String,
    pub binding: SymbolBind,
    pub kind: SymbolType,
    pub visibility: SymbolVisibility,
    pub section: Option<usize>,
    pub special_section: SymbolSection,
    pub value: u64,
    pub size: u64,
}

#[derive(Clone)]
pub struct Fixture {
    pub flags: u32,
    pub abi_version: u8,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub notes: Vec<Value>,
}

pub fn metadata(kernels: &[Value]) -> Value {
    json!({"amdhsa.kernels": kernels, "amdhsa.target": TARGET, "amdhsa.version": [1, 2]})
}

pub fn kernel_metadata(name: &str, vgprs: u32) -> Value {
    json!({
        ".name": name, ".symbol": format!("{name}.kd"), ".kernarg_segment_size": 8, ".kernarg_segment_align": 8,
        ".group_segment_fixed_size": 256, ".private_segment_fixed_size": 16, ".wavefront_size": 64,
        ".max_flat_workgroup_size": 1024, ".sgpr_count": 10, ".vgpr_count": vgprs,
        ".args": [{".offset": 0, ".size": 8, ".value_kind": "global_buffer"}],
    })
}

pub fn note(kind: u32, contents: &[u8]) -> Vec<u8> {
    let mut note = [7, contents.len() as u32, kind].map(u32::to_le_bytes).concat();
    note.extend(b"AMDGPU\0\0");
    note.extend(contents);
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

impl Section {
    /// With the type and flags that its name implies.
    fn named(name: &str) -> Self {
        let (kind, flags) = match name.split('.').nth(1).unwrap() {
            "text" => (SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
            "data" => (SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
            "bss" => (SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
            "rodata" => (SHT_PROGBITS, SHF_ALLOC),
            "init_array" => (SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE),
            "note" => (SHT_NOTE, SHF_ALLOC),
            "comment" | "debug_str" => (SHT_PROGBITS, SHF_MERGE | SHF_STRINGS),
            _ => (SHT_PROGBITS, SectionFlags(0)),
        };
        let (align, entry_size) = (if kind == SHT_NOTE { 4 } else { 1 }, flags.contains(SHF_MERGE).into());
        Self {
            name: name.into(),
            kind,
            flags,
            align,
            entry_size,
            data: vec![],
            group: None,
            relocations: vec![],
        }
    }
}

impl Fixture {
    pub fn new() -> Self {
        Self { flags: 0x53f, abi_version: 3, sections: vec![], symbols: vec![], notes: vec![metadata(&[])] }
    }

    /// Adds bytes to a section, which is made if need be, and says where they went.
    pub fn append(&mut self, name: &str, align: u64, bytes: &[u8]) -> (usize, u64) {
        let index = self.sections.iter().position(|section| section.name == name).unwrap_or_else(|| {
            self.sections.push(Section::named(name));
            self.sections.len() - 1
        });
        let section = &mut self.sections[index];
        let offset = section.data.len().next_multiple_of(align as usize);
        section.data.resize(offset, 0);
        section.data.extend(bytes);
        section.align = section.align.max(align);
        (index, offset as u64)
    }

    pub fn declare(&mut self, name: &str) -> usize {
        self.symbols.push(Symbol {
            name: name.into(),
            binding: STB_GLOBAL,
            kind: STT_NOTYPE,
            visibility: STV_DEFAULT,
            section: None,
            special_section: SHN_UNDEF,
            value: 0,
            size: 0,
        });
        self.symbols.len() - 1
    }

    pub fn define(
        &mut self,
        name: &str,
        binding: SymbolBind,
        section: &str,
        align: u64,
        bytes: &[u8],
    ) -> usize {
        let kind = if section.starts_with(".text") { STT_FUNC } else { STT_OBJECT };
        let (section, value) = self.append(section, align, bytes);
        let index = self.declare(name);
        let symbol = &mut self.symbols[index];
        (symbol.binding, symbol.kind, symbol.visibility) = (binding, kind, STV_PROTECTED);
        (symbol.section, symbol.value, symbol.size) = (Some(section), value, bytes.len() as u64);
        index
    }

    /// A variable in `.data`, filled with `tag`.
    pub fn variable(&mut self, name: &str, binding: SymbolBind, tag: u8) -> usize {
        self.define(name, binding, ".data", 8, &[tag; 16])
    }

    /// A variable in a section and a comdat of its own.
    pub fn comdat(&mut self, name: &str, binding: SymbolBind, tag: u8) -> usize {
        let symbol = self.define(name, binding, &format!(".data.{name}"), 8, &[tag; 16]);
        self.sections[self.symbols[symbol].section.unwrap()].group = Some(symbol);
        symbol
    }

    pub fn section_symbol(&mut self, section: usize) -> usize {
        let index = self.declare("");
        let symbol = &mut self.symbols[index];
        (symbol.binding, symbol.kind, symbol.section) = (STB_LOCAL, STT_SECTION, Some(section));
        index
    }

    /// Relocates the bytes at `offset` in the symbol `from`.
    pub fn refer(&mut self, from: usize, offset: u64, kind: u32, to: usize, addend: i64) {
        let from = &self.symbols[from];
        self.sections[from.section.unwrap()].relocations.push((from.value + offset, kind, to, addend));
    }

    /// Its descriptor asks for as many blocks of VGPRs as the metadata has VGPRs, so that tests can pair them.
    pub fn kernel(&mut self, name: &str, symbol: &str, vgprs: u8) -> usize {
        let code = self.define(symbol, STB_GLOBAL, ".text", 256, &[vgprs; 32]);
        let mut descriptor = [0; 64];
        descriptor[48] = vgprs - 1;
        let descriptor = self.define(&format!("{symbol}.kd"), STB_GLOBAL, ".rodata", 64, &descriptor);
        self.refer(descriptor, 16, REL64, code, 16);
        let kernels = self.notes.last_mut().unwrap()["amdhsa.kernels"].as_array_mut().unwrap();
        kernels.push(kernel_metadata(name, vgprs.into()));
        code
    }

    pub fn write(&self) -> Vec<u8> {
        let mut this = self.clone();
        for contents in &self.notes {
            this.append(".note", 4, &note(32, &rmp_serde::to_vec(contents).unwrap()));
        }
        let Self { sections, symbols, .. } = &this;
        let relocation_names: Vec<_> =
            sections.iter().map(|section| format!(".rela{}", section.name)).collect();
        let mut bytes = Vec::new();
        let mut writer = Writer::new(Endianness::Little, true, &mut bytes);

        writer.reserve_file_header();
        let mut groups = std::collections::BTreeMap::<usize, Vec<_>>::new();
        let mut places = Vec::new();
        for (section, relocation_name) in sections.iter().zip(&relocation_names) {
            let index = writer.reserve_section_index();
            let relocations = (!section.relocations.is_empty()).then(|| writer.reserve_section_index());
            if let Some(signature) = section.group {
                groups.entry(signature).or_default().extend([index].into_iter().chain(relocations));
            }
            let names = [&section.name, relocation_name].map(|name| writer.add_section_name(name.as_bytes()));
            let offset = writer.reserve(section.data.len() as u64, 8);
            places.push((index, names, offset, writer.reserve_relocations(section.relocations.len(), true)));
        }
        let group_name = writer.add_section_name(b".group");
        let mut group_offsets = Vec::new();
        for members in groups.values() {
            writer.reserve_section_index();
            group_offsets.push(writer.reserve_comdat(members.len()));
        }
        let (mut order, globals): (Vec<_>, Vec<_>) =
            (0..symbols.len()).partition(|&i| symbols[i].binding == STB_LOCAL);
        let first_global = order.len() as u32 + 1;
        order.extend(globals);
        writer.reserve_null_symbol_index();
        let mut ids = std::collections::HashMap::new();
        for &i in &order {
            let name = (!symbols[i].name.is_empty()).then(|| writer.add_string(symbols[i].name.as_bytes()));
            ids.insert(i, (writer.reserve_symbol_index(None), name));
        }
        let symbol_table = writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        writer.require_strtab();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab().unwrap();
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab().unwrap();
        writer.reserve_section_headers();

        let (os_abi, abi_version, e_flags) = (OsAbi(64), self.abi_version, FileFlags(self.flags));
        let header =
            FileHeader { os_abi, abi_version, e_type: ET_REL, e_machine: EM_AMDGPU, e_entry: 0, e_flags };
        writer.write_file_header(&header).unwrap();
        for (section, &(_, _, offset, relocations)) in sections.iter().zip(&places) {
            writer.pad_until(offset);
            writer.write(&section.data);
            writer.pad_until(relocations);
            for &(r_offset, kind, symbol, r_addend) in &section.relocations {
                let (r_sym, r_type) = (ids[&symbol].0.0, RelocationType(kind));
                writer.write_relocation(true, &Rel { r_offset, r_sym, r_type, r_addend });
            }
        }
        for members in groups.values() {
            writer.write_comdat_header();
            members.iter().for_each(|&member| writer.write_comdat_entry(member));
        }
        writer.write_null_symbol();
        for i in order {
            let symbol = &symbols[i];
            writer.write_symbol(&Sym {
                section: symbol.section.map(|section| places[section].0.0),
                st_name: writer.string_offset(ids[&i].1),
                st_info: SymbolInfo::new(symbol.binding, symbol.kind),
                st_other: SymbolOther(symbol.visibility.0),
                st_shndx: symbol.special_section,
                st_value: symbol.value,
                st_size: symbol.size,
            });
        }
        writer.write_strtab();
        writer.write_shstrtab();
        writer.write_null_section_header();
        for (section, &(index, names, offset, relocations)) in sections.iter().zip(&places) {
            writer.write_section_header(&SectionHeader {
                sh_name: writer.section_name_offset(Some(names[0])),
                sh_type: section.kind,
                sh_flags: if section.group.is_some() { section.flags | SHF_GROUP } else { section.flags },
                sh_offset: offset,
                sh_size: section.data.len() as u64,
                sh_addralign: section.align,
                sh_entsize: section.entry_size,
                ..SectionHeader::default()
            });
            if let count @ 1.. = section.relocations.len() {
                writer.write_relocation_section_header(
                    names[1],
                    index,
                    symbol_table,
                    relocations,
                    count,
                    true,
                );
            }
        }
        for ((signature, members), offset) in groups.iter().zip(group_offsets) {
            writer.write_comdat_section_header(
                group_name,
                symbol_table,
                ids[signature].0,
                offset,
                members.len(),
            );
        }
        writer.write_symtab_section_header(first_global);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        bytes
    }
}

/// Changes a few bytes, often to the extremes that overflow sums.
pub fn damaged(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len() - 8);
        match random.u8(..4) {
            0 => bytes[at] ^= 1 << random.u8(..8),
            1 => bytes[at] = random.u8(..),
            2 => bytes[at & !3] = random.u8(..24),
            _ => {
                let extreme = random.choice([0, u64::MAX, i64::MAX as u64, 1 << 63, 1 << 40]).unwrap();
                bytes[at & !7..][..8].copy_from_slice(&extreme.to_le_bytes());
            }
        }
    }
    bytes
}
