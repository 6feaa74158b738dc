//! Writes the merged ELF file. The `object` crate's writer wants everything reserved, then written in the
//! same order.

use std::collections::BTreeMap;

use index_vec::index_vec;
use object::Endianness;
use object::elf::*;
use object::write::StringId;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};

use super::MergeError;
use super::layout::{Layout, Output, OutputId, Target};
use super::model::*;
use crate::elf::{ELFOSABI_AMDGPU_HSA, SHT_LLVM_ADDRSIG};

struct GroupSlot {
    index: SectionIndex,
    members: Vec<SectionIndex>,
    signature: SymbolIndex,
    offset: u64,
}

struct SectionSlot {
    index: SectionIndex,
    name: StringId,
    relocations_name: Option<StringId>,
    symbol: Option<SymbolIndex>,
    offset: u64,
    relocations_offset: u64,
}

struct File<'w, 'a> {
    inputs: &'w Inputs<'a>,
    layout: &'w Layout<'a>,
    writer: Writer<'w>,
    groups: BTreeMap<GroupId, GroupSlot>,
    sections: IndexVec<OutputId, SectionSlot>,
    symbols: Vec<(Option<StringId>, Sym)>,
    symbol_indices: IndexVec<SymbolId, Option<SymbolIndex>>,
}

/// In the file, a section needs no more alignment than its widest field.
fn file_align(output: &Output<'_>) -> u64 {
    output.align.min(256)
}

fn local(kind: SymbolType, section: SectionIndex) -> Sym {
    Sym {
        section: Some(section.0),
        st_name: 0,
        st_info: SymbolInfo::new(STB_LOCAL, kind),
        st_other: SymbolOther(0),
        st_shndx: SHN_UNDEF,
        st_value: 0,
        st_size: 0,
    }
}

impl<'w> File<'w, '_> {
    /// A group comes before its members, and relocations follow their section.
    fn number_sections(&mut self, relocation_names: &'w IndexVec<OutputId, Vec<u8>>) {
        let writer = &mut self.writer;
        for group in self.layout.outputs.iter().filter_map(|output| output.group) {
            self.groups.entry(group).or_insert(GroupSlot {
                index: SectionIndex(0),
                members: Vec::new(),
                signature: SymbolIndex(0),
                offset: 0,
            });
        }
        self.groups.values_mut().for_each(|group| group.index = writer.reserve_section_index());
        for (output, relocations_name) in self.layout.outputs.iter().zip(relocation_names) {
            let index = writer.reserve_section_index();
            let relocations = (!output.relocations.is_empty()).then(|| writer.reserve_section_index());
            if let Some(group) = output.group.and_then(|group| self.groups.get_mut(&group)) {
                group.members.extend([index].into_iter().chain(relocations));
            }
            self.sections.push(SectionSlot {
                index,
                name: writer.add_section_name(output.format.name),
                relocations_name: relocations.map(|_| writer.add_section_name(relocations_name)),
                symbol: None,
                offset: 0,
                relocations_offset: 0,
            });
        }
    }

    fn add_symbol(&mut self, name: &'w [u8], symbol: Sym) -> SymbolIndex {
        let index = self.writer.reserve_symbol_index(symbol.section.map(SectionIndex));
        self.symbols.push(((!name.is_empty()).then(|| self.writer.add_string(name)), symbol));
        index
    }

    fn add_input_symbols(&mut self, are_local: bool) {
        let symbols = self.inputs.symbols.iter_enumerated();
        for (id, symbol) in
            symbols.filter(|(_, symbol)| symbol.is_written() && symbol.is_local() == are_local)
        {
            let place = symbol.section().map(|section| self.layout.place(section));
            let entry = Sym {
                section: place.map(|(output, _)| self.sections[output].index.0),
                st_name: 0,
                st_info: SymbolInfo::new(symbol.binding, symbol.kind),
                st_other: symbol.other,
                st_shndx: match symbol.place {
                    Place::Absolute => SHN_ABS,
                    Place::Common => SHN_COMMON,
                    Place::Lds => SHN_AMDGPU_LDS,
                    Place::Undefined | Place::Section(_) | Place::Group => SHN_UNDEF,
                },
                st_value: symbol.value + place.map_or(0, |(_, offset)| offset),
                st_size: symbol.size,
            };
            self.symbol_indices[id] = Some(self.add_symbol(symbol.name, entry));
        }
    }

    /// Returns the number of local symbols.
    fn number_symbols(&mut self) -> u32 {
        let (inputs, layout) = (self.inputs, self.layout);
        self.writer.reserve_null_symbol_index();
        for relocation in layout.outputs.iter().flat_map(|output| &output.relocations) {
            if let Some(Target::Section(id)) = relocation.target
                && self.sections[id].symbol.is_none()
            {
                self.sections[id].symbol =
                    Some(self.add_symbol(b"", local(STT_SECTION, self.sections[id].index)));
            }
        }
        let mut groups = std::mem::take(&mut self.groups);
        let signature = |group: GroupId| inputs.resolved(inputs.groups[group].signature);
        for (&id, group) in &mut groups {
            let symbol = &inputs.symbols[signature(id)];
            if !symbol.is_written() {
                group.signature = self.add_symbol(symbol.name, local(STT_NOTYPE, group.index));
            }
        }
        self.add_input_symbols(true);
        let locals = self.writer.symbol_count();
        self.add_input_symbols(false);
        for (&id, group) in &mut groups {
            group.signature = self.symbol_indices[signature(id)].unwrap_or(group.signature);
        }
        self.groups = groups;
        locals
    }

    fn index_of(&self, target: Target) -> Option<SymbolIndex> {
        match target {
            Target::Symbol(symbol) => self.symbol_indices[symbol],
            Target::Section(section) => self.sections[section].symbol,
        }
    }

    /// The contents of `.llvm_addrsig`. Without it a linker takes every address to matter.
    fn significant_addresses(&self) -> Option<Vec<u8>> {
        let mut indices = Vec::new();
        for &id in self.inputs.significant.as_ref()? {
            let symbol = &self.inputs.symbols[id];
            // It stands for a private symbol, and the merged section may have no symbol to stand for it.
            if symbol.kind == STT_SECTION {
                return None;
            }
            indices.extend(self.symbol_indices[self.inputs.resolved(id)].map(|index| index.0));
        }
        indices.sort_unstable();
        indices.dedup();
        let mut table = Vec::new();
        for index in indices {
            leb128::write::unsigned(&mut table, index.into()).ok()?;
        }
        Some(table)
    }

    fn reserve_contents(&mut self) {
        for group in self.groups.values_mut() {
            group.offset = self.writer.reserve_comdat(group.members.len());
        }
        for (output, slot) in self.layout.outputs.iter().zip(&mut self.sections) {
            slot.offset = self.writer.reserve(output.data.len() as u64, file_align(output));
            if !output.relocations.is_empty() {
                slot.relocations_offset = self.writer.reserve_relocations(output.relocations.len(), true);
            }
        }
    }

    fn write_contents(&mut self) {
        for (&id, group) in &self.groups {
            self.writer.pad_until(group.offset);
            self.writer.write(&u32::from(self.inputs.groups[id].is_comdat).to_le_bytes());
            group.members.iter().for_each(|&member| self.writer.write_comdat_entry(member));
        }
        for (output, slot) in self.layout.outputs.iter().zip(&self.sections) {
            self.writer.pad_until(slot.offset);
            self.writer.write(&output.data);
            if !output.relocations.is_empty() {
                self.writer.pad_until(slot.relocations_offset);
            }
            for &Relocation { offset, kind, target, addend } in &output.relocations {
                let index = |target| self.index_of(target).expect("the target of a relocation stays").0;
                let r_sym = target.map_or(0, index);
                self.writer
                    .write_relocation(true, &Rel { r_offset: offset, r_sym, r_type: kind, r_addend: addend });
            }
        }
    }

    fn write_symbols(&mut self) {
        self.writer.write_null_symbol();
        for (name, symbol) in &mut self.symbols {
            symbol.st_name = self.writer.string_offset(*name);
            self.writer.write_symbol(symbol);
        }
        self.writer.write_symtab_shndx();
        self.writer.write_strtab();
    }

    fn write_section_headers(&mut self, group_name: StringId, symbol_table: SectionIndex) {
        let writer = &mut self.writer;
        writer.write_null_section_header();
        for GroupSlot { members, signature, offset, .. } in self.groups.values() {
            writer.write_comdat_section_header(group_name, symbol_table, *signature, *offset, members.len());
        }
        for (output, slot) in self.layout.outputs.iter().zip(&self.sections) {
            let in_group = if output.group.is_some() { SHF_GROUP } else { SectionFlags(0) };
            writer.write_section_header(&SectionHeader {
                sh_name: writer.section_name_offset(Some(slot.name)),
                sh_type: output.format.kind,
                sh_flags: output.format.flags | in_group,
                sh_offset: slot.offset,
                sh_size: output.size,
                sh_link: output.link.map_or(0, |link| self.sections[link].index.0),
                sh_addralign: output.align,
                sh_entsize: output.format.entry_size,
                ..SectionHeader::default()
            });
            if slot.relocations_name.is_some() {
                let entry_size = size_of::<Rela64<Endianness>>() as u64;
                writer.write_section_header(&SectionHeader {
                    sh_name: writer.section_name_offset(slot.relocations_name),
                    sh_type: SHT_RELA,
                    sh_flags: SHF_INFO_LINK | in_group,
                    sh_offset: slot.relocations_offset,
                    sh_size: output.relocations.len() as u64 * entry_size,
                    sh_link: symbol_table.0,
                    sh_info: slot.index.0,
                    sh_addralign: 8,
                    sh_entsize: entry_size,
                    ..SectionHeader::default()
                });
            }
        }
    }
}

pub fn write(inputs: &Inputs<'_>, layout: &Layout<'_>) -> Result<Vec<u8>, MergeError> {
    let relocation_names =
        layout.outputs.iter().map(|output| [b".rela", output.format.name].concat()).collect();
    let mut bytes = Vec::new();
    let mut file = File {
        inputs,
        layout,
        writer: Writer::new(Endianness::Little, true, &mut bytes),
        groups: BTreeMap::new(),
        sections: IndexVec::new(),
        symbols: Vec::new(),
        symbol_indices: index_vec![None; inputs.symbols.len()],
    };
    file.writer.reserve_file_header();
    file.number_sections(&relocation_names);
    let locals = file.number_symbols();
    file.reserve_contents();
    let significant = file.significant_addresses();

    let writer = &mut file.writer;
    let group_name = writer.add_section_name(b".group");
    let significant = significant.map(|table| {
        writer.reserve_section_index();
        (writer.add_section_name(b".llvm_addrsig"), writer.reserve(table.len() as u64, 1), table)
    });
    let symbol_table = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.require_strtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab()?;
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();

    writer.write_file_header(&FileHeader {
        os_abi: ELFOSABI_AMDGPU_HSA,
        abi_version: inputs.abi_version,
        e_type: ET_REL,
        e_machine: EM_AMDGPU,
        e_entry: 0,
        e_flags: FileFlags(inputs.flags),
    })?;
    file.write_contents();
    if let Some((_, _, table)) = &significant {
        file.writer.write(table);
    }
    file.write_symbols();
    file.writer.write_shstrtab();
    file.write_section_headers(group_name, symbol_table);

    let mut writer = file.writer;
    if let Some((name, offset, table)) = significant {
        writer.write_section_header(&SectionHeader {
            sh_name: writer.section_name_offset(Some(name)),
            sh_type: SHT_LLVM_ADDRSIG,
            sh_flags: SHF_EXCLUDE,
            sh_offset: offset,
            sh_size: table.len() as u64,
            sh_link: symbol_table.0,
            sh_addralign: 1,
            ..SectionHeader::default()
        });
    }
    writer.write_symtab_section_header(locals);
    writer.write_symtab_shndx_section_header();
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
