//! Keeps one of the copies of a function or a constant that came out the same in several objects.
//!
//! The caller vouches that nobody compares a definition's address by giving it a `copy_section`. Two such sections
//! are the same if their bytes and symbols are, and if their relocations lead to the same places once those are folded.

use std::collections::VecDeque;

use amdgpu_rs_core::text::starts_with_any;
use index_vec::index_vec;
use object::elf::*;
use rustc_hash::FxHashMap;

use super::Rules;
use super::model::*;

const CODE: &str = ".text.amdgpu.rs.copy.";
const DATA: &str = ".rodata.amdgpu.rs.copy.";

/// A section for one function or constant, which the merge may fold. The number is to be unique in its object.
pub fn copy_section(is_code: bool, number: usize) -> String {
    format!("{}{number}", if is_code { CODE } else { DATA })
}

/// Where a copy's section goes in the end.
fn final_name(format: &Format<'_>) -> Option<&'static [u8]> {
    if format.name.starts_with(CODE.as_bytes()) {
        Some(b".text")
    } else if format.flags.contains(SHF_MERGE) {
        format.name.starts_with(DATA.as_bytes()).then_some(b".rodata.merged")
    } else {
        format.name.starts_with(DATA.as_bytes()).then_some(b".rodata")
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Target {
    Symbol(SymbolId),
    /// An offset into the section that refers to it.
    Own(u64),
}

#[derive(PartialEq, Eq, Hash)]
struct Contents<'a> {
    format: Format<'a>,
    align: u64,
    data: &'a [u8],
    symbols: Vec<(&'a [u8], u64, u64)>,
    relocations: Vec<(u64, u32, Option<Target>, i64)>,
}

struct Folder<'i, 'a> {
    inputs: &'i Inputs<'a>,
    /// Of each section, but for its section symbol.
    symbols: IndexVec<SectionId, Vec<SymbolId>>,
    section_symbols: IndexVec<SectionId, Option<SymbolId>>,
    /// What stands for each symbol of a folded section.
    survivors: FxHashMap<SymbolId, SymbolId>,
}

impl<'a> Folder<'_, 'a> {
    fn contents(&self, id: SectionId) -> Contents<'a> {
        let Inputs { sections, symbols, .. } = self.inputs;
        let &Section { format, align, data, ref relocations, .. } = &sections[id];
        // LLVM makes up such names in each object anew.
        let describe = |&symbol: &SymbolId| {
            let Symbol { name, value, size, .. } = symbols[symbol];
            (if starts_with_any(name, &[".L", "__unnamed_"]) { &[][..] } else { name }, value, size)
        };
        let target = |symbol: SymbolId| match symbols[symbol].section() == Some(id) {
            true => Target::Own(symbols[symbol].value),
            false => Target::Symbol(self.survivors.get(&symbol).copied().unwrap_or(symbol)),
        };
        Contents {
            format,
            align,
            data,
            symbols: self.symbols[id].iter().map(describe).collect(),
            relocations: (relocations.iter())
                .map(|relocation| {
                    (relocation.offset, relocation.kind.0, relocation.target.map(target), relocation.addend)
                })
                .collect(),
        }
    }

    /// Returns the sections that go, each with the one that stands for it. Those in a cycle of calls stay.
    fn fold(&mut self, is_copy: &IndexVec<SectionId, bool>) -> Vec<(SectionId, SectionId)> {
        let Inputs { sections, symbols, .. } = self.inputs;
        let (mut users, mut waiting) =
            (index_vec![Vec::new(); sections.len()], index_vec![0; sections.len()]);
        let copies = || sections.indices().filter(|&id| is_copy[id]);
        for id in copies() {
            let targets = sections[id]
                .relocations
                .iter()
                .filter_map(|relocation| symbols[relocation.target?].section());
            for target in targets.filter(|&target| is_copy[target] && target != id) {
                users[target].push(id);
                waiting[id] += 1;
            }
        }
        let mut ready: VecDeque<SectionId> = copies().filter(|&id| waiting[id] == 0).collect();
        let (mut first_with, mut folded) = (FxHashMap::default(), Vec::new());
        while let Some(id) = ready.pop_front() {
            let first = *first_with.entry(self.contents(id)).or_insert(id);
            if first != id {
                self.survivors
                    .extend(self.symbols[id].iter().copied().zip(self.symbols[first].iter().copied()));
                if let Some(own) = self.section_symbols[id] {
                    self.survivors.insert(own, *self.section_symbols[first].get_or_insert(own));
                }
                folded.push((id, first));
            }
            for &user in &users[id] {
                waiting[user] -= 1;
                ready.extend((waiting[user] == 0).then_some(user));
            }
        }
        folded
    }
}

/// Only code may refer to a copy that is folded. Anything else, such as debug information, may describe it. Unwind
/// tables do too, but alike for equal code, and a linker takes several entries for one address.
fn rule_out(inputs: &Inputs<'_>, is_copy: &mut IndexVec<SectionId, bool>) {
    let may_refer = |format: &Format<'_>| format.flags.contains(SHF_EXECINSTR) || format.name == b".eh_frame";
    for section in inputs.sections.iter().filter(|section| !may_refer(&section.format)) {
        let targets =
            section.relocations.iter().filter_map(|relocation| inputs.symbols[relocation.target?].section());
        targets.chain(section.link).for_each(|target| is_copy[target] = false);
    }
    let exported = inputs.symbols.iter().filter(|symbol| !symbol.is_local());
    exported.filter_map(Symbol::section).for_each(|section| is_copy[section] = false);
}

pub fn fold(inputs: &mut Inputs<'_>, rules: &Rules) {
    let mut is_copy = IndexVec::new();
    for section in &mut inputs.sections {
        let name = final_name(&section.format);
        section.is_apart = name.is_some() && rules.keeps_copies_apart;
        section.format.name = name.unwrap_or(section.format.name);
        is_copy.push(
            name.is_some() && section.group.is_none() && section.link.is_none() && !section.is_discarded,
        );
    }
    rule_out(inputs, &mut is_copy);

    let count = inputs.sections.len();
    let mut folder = Folder {
        inputs,
        symbols: index_vec![Vec::new(); count],
        section_symbols: index_vec![None; count],
        survivors: FxHashMap::default(),
    };
    for (id, symbol) in inputs.symbols.iter_enumerated() {
        match symbol.section() {
            Some(section) if symbol.kind == STT_SECTION => folder.section_symbols[section] = Some(id),
            Some(section) => folder.symbols[section].push(id),
            None => {}
        }
    }
    let folded: FxHashMap<SectionId, SectionId> = folder.fold(&is_copy).into_iter().collect();
    let survivors = folder.survivors;

    for (id, symbol) in inputs.symbols.iter_mut_enumerated() {
        if let Some(&first) = symbol.section().and_then(|section| folded.get(&section)) {
            symbol.place = Place::Section(first);
            symbol.fate = survivors
                .get(&id)
                .filter(|&&other| other != id)
                .map_or(symbol.fate, |&other| Fate::ResolvedTo(other));
        }
    }
    for (id, section) in inputs.sections.iter_mut_enumerated() {
        section.is_discarded |= folded.contains_key(&id);
        for target in section.relocations.iter_mut().filter_map(|relocation| relocation.target.as_mut()) {
            *target = survivors.get(target).copied().unwrap_or(*target);
        }
    }
}
