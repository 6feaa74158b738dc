//! Gives each input section its place in an output section.

use std::collections::HashMap;

use index_vec::index_vec;
use object::elf::*;
use rustc_hash::FxHashMap;

use super::code_end::{CodeEnd, pad_code};
use super::model::*;
use super::{InputError, MergeError, Rules, line_table};
use crate::elf::printable;

index_vec::define_index_type! { pub struct OutputId = u32; }

#[derive(Clone, Copy)]
pub enum Target {
    Symbol(SymbolId),
    Section(OutputId),
}

pub struct Output<'a> {
    pub format: Format<'a>,
    pub align: u64,
    pub size: u64,
    pub data: Vec<u8>,
    pub link: Option<OutputId>,
    pub group: Option<GroupId>,
    pub relocations: Vec<Relocation<Target>>,
}

pub struct Layout<'a> {
    pub outputs: IndexVec<OutputId, Output<'a>>,
    /// The output section and the offset in it, unless the section was discarded.
    places: IndexVec<SectionId, Option<(OutputId, u64)>>,
}

/// Input sections with the same key are joined.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    format: Format<'a>,
    group: Option<GroupId>,
    link: Option<SectionId>,
    /// A linker gives each constant of a section the alignment of the whole.
    constants_align: Option<u64>,
    apart: Option<SectionId>,
}

impl<'a> Output<'a> {
    fn new(format: Format<'a>, group: Option<GroupId>) -> Self {
        Self { format, align: 1, size: 0, data: Vec::new(), link: None, group, relocations: Vec::new() }
    }

    fn append(&mut self, section: &Section<'_>, data: &[u8]) -> Option<u64> {
        let mut offset = self.size.checked_next_multiple_of(section.align)?;
        if self.format.flags.contains(SHF_MERGE) && offset % self.format.entry_size != 0 {
            offset =
                self.size.checked_next_multiple_of(section.align.checked_mul(self.format.entry_size)?)?;
        }
        self.align = self.align.max(section.align);
        if self.format.kind == SHT_NOBITS {
            self.size = offset.checked_add(section.size)?;
            return Some(offset);
        }
        if self.format.flags.contains(SHF_EXECINSTR) {
            pad_code(&mut self.data, offset.try_into().ok()?);
        }
        self.data.resize(offset.try_into().ok()?, 0);
        self.data.extend_from_slice(data);
        self.size = self.data.len() as u64;
        Some(offset)
    }
}

/// A later link folds groups by name, so only the first stays one, and only if it still exports something.
fn remaining_groups(inputs: &Inputs<'_>) -> IndexVec<GroupId, bool> {
    let mut remains: IndexVec<GroupId, _> = inputs.groups.iter().map(|group| !group.is_comdat).collect();
    let exported = inputs.symbols.iter().filter(|symbol| symbol.is_written() && !symbol.is_local());
    for group in exported.filter_map(|symbol| inputs.group_of(symbol)) {
        remains[group] = !inputs.groups[group].is_repeat;
    }
    remains
}

/// Where each section's last symbol or relocation ends.
fn used_bytes(inputs: &Inputs<'_>) -> IndexVec<SectionId, u64> {
    let last =
        |section: &Section<'_>| section.relocations.iter().map(|relocation| relocation.offset + 4).max();
    let mut used: IndexVec<SectionId, _> = inputs.sections.iter().map(|s| last(s).unwrap_or(0)).collect();
    for symbol in &inputs.symbols {
        if let Some(section) = symbol.section() {
            used[section] = used[section].max(symbol.value.saturating_add(symbol.size));
        }
    }
    used
}

fn write_checksums(line_tables: &mut [u8], real: &HashMap<[u8; 16], [u8; 16]>) -> Option<()> {
    for offset in line_table::checksum_offsets(line_tables)? {
        let checksum = line_tables[offset..].first_chunk_mut()?;
        *checksum = *real.get(checksum).unwrap_or(checksum);
    }
    Some(())
}

impl<'a> Layout<'a> {
    fn place_sections(inputs: &Inputs<'a>, rules: &Rules) -> Result<Self, MergeError> {
        let mut layout = Self { outputs: IndexVec::new(), places: index_vec![None; inputs.sections.len()] };
        let (remaining_groups, used) = (remaining_groups(inputs), used_bytes(inputs));
        let (mut by_key, mut comments) = (FxHashMap::default(), FxHashMap::default());
        let mut code_ends = FxHashMap::<OutputId, CodeEnd<'_>>::default();
        for (id, section) in inputs.sections.iter_enumerated().filter(|(_, section)| !section.is_discarded) {
            let &Section { format, link, mut data, .. } = section;
            let group = section.group.filter(|&group| remaining_groups[group]);
            let constants_align = format.flags.contains(SHF_MERGE).then_some(section.align);
            let output_id = *by_key
                .entry(Key { format, group, link, constants_align, apart: section.is_apart.then_some(id) })
                .or_insert_with(|| layout.outputs.push(Output::new(format, group)));
            let is_comment =
                format.name == b".comment" && !format.is_loaded() && section.relocations.is_empty();
            if is_comment && let Some(&earlier) = comments.get(&(output_id, data)) {
                layout.places[id] = Some((output_id, earlier));
                continue;
            }
            if format.name == b".text" && format.kind == SHT_PROGBITS {
                data = code_ends.entry(output_id).or_default().strip(data, used[id]);
            }
            let output = &mut layout.outputs[output_id];
            let too_large = || MergeError::TooLarge(format!("section '{}'", printable(format.name)));
            let offset = output.append(section, data).ok_or_else(too_large)?;
            layout.places[id] = Some((output_id, offset));
            if is_comment {
                comments.insert((output_id, data), offset);
            }
            if format.name == b".debug_line" && !format.is_loaded() && !rules.checksums.is_empty() {
                write_checksums(&mut output.data[offset as usize..], &rules.checksums)
                    .ok_or(InputError::Damaged("its line tables cannot be read").of(section.input))?;
            }
        }
        for (id, code_end) in code_ends {
            let output = &mut layout.outputs[id];
            code_end.append_to(&mut output.data);
            output.size = output.data.len() as u64;
        }
        Ok(layout)
    }

    pub fn place(&self, section: SectionId) -> (OutputId, u64) {
        self.places[section].expect("nothing that stays refers to a discarded section")
    }

    fn moved(&self, inputs: &Inputs<'_>, relocation: &Relocation<SymbolId>, by: u64) -> Relocation<Target> {
        let &Relocation { offset, kind, target, mut addend } = relocation;
        let target = target.map(|id| match &inputs.symbols[id] {
            &Symbol { kind: STT_SECTION, place: Place::Section(section), .. } => {
                let (output, start) = self.place(section);
                addend = addend.wrapping_add_unsigned(start);
                Target::Section(output)
            }
            _ => Target::Symbol(id),
        });
        Relocation { offset: offset + by, kind, target, addend }
    }
}

pub fn lay_out<'a>(inputs: &Inputs<'a>, note: Vec<u8>, rules: &Rules) -> Result<Layout<'a>, MergeError> {
    let mut layout = Layout::place_sections(inputs, rules)?;
    for (id, section) in inputs.sections.iter_enumerated().filter(|(_, section)| !section.is_discarded) {
        let (output, offset) = layout.place(id);
        layout.outputs[output].link = section.link.map(|link| layout.place(link).0);
        for relocation in &section.relocations {
            let relocation = layout.moved(inputs, relocation, offset);
            layout.outputs[output].relocations.push(relocation);
        }
    }
    let format = Format { name: b".note", kind: SHT_NOTE, flags: SHF_ALLOC, entry_size: 0 };
    layout.outputs.push(Output {
        align: 4,
        size: note.len() as u64,
        data: note,
        ..Output::new(format, None)
    });
    Ok(layout)
}
