//! Drops what an uncut compile would not have made, and makes local what it would not have exported.
//!
//! A piece is the bytes of a definition that may go: a weak one that lost, or one that the rules let
//! drop. It is live if something outside the dead pieces refers to it. A dead piece loses its
//! relocations. Its bytes go only if they are a whole section that no debug information describes.

use std::ops::Range;

use index_vec::index_vec;
use object::elf::*;
use rustc_hash::FxHashSet;

use super::model::*;
use super::{MergeError, Rules};
use crate::elf::{R_AMDGPU_REL32_HI, R_AMDGPU_REL32_LO, printable};

type Flags<Id> = IndexVec<Id, bool>;

/// Sorted and disjoint.
struct Pieces(Vec<(SectionId, Range<u64>)>);

fn extent(symbol: &Symbol<'_>) -> Range<u64> {
    symbol.value..symbol.value.saturating_add(symbol.size)
}

impl Pieces {
    fn new<'s>(symbols: impl Iterator<Item = &'s Symbol<'s>>) -> Self {
        let mut pieces: Vec<_> =
            symbols.filter_map(|symbol| Some((symbol.section()?, extent(symbol)))).collect();
        pieces.retain(|(_, bytes)| !bytes.is_empty());
        pieces.sort_unstable_by_key(|(section, bytes)| (*section, bytes.start));
        pieces.dedup_by(|next, last| {
            let overlaps = next.0 == last.0 && next.1.start < last.1.end;
            if overlaps {
                last.1.end = last.1.end.max(next.1.end);
            }
            overlaps
        });
        Self(pieces)
    }

    /// An empty range stands for the byte at its start.
    fn overlapping(&self, section: SectionId, bytes: Range<u64>) -> Range<usize> {
        let end = bytes.end.max(bytes.start.saturating_add(1));
        self.0.partition_point(|piece| (piece.0, piece.1.end) <= (section, bytes.start))
            ..self.0.partition_point(|piece| (piece.0, piece.1.start) < (section, end))
    }

    fn at(&self, section: SectionId, offset: u64) -> Option<usize> {
        self.overlapping(section, offset..offset).next()
    }

    fn under(&self, symbol: &Symbol<'_>) -> Range<usize> {
        symbol.section().map_or(0..0, |section| self.overlapping(section, extent(symbol)))
    }
}

/// Where in a section a relocation against the section's symbol points.
fn place_in_section(inputs: &Inputs<'_>, relocation: &Relocation<SymbolId>) -> Option<(SectionId, u64)> {
    let symbol = &inputs.symbols[relocation.target?];
    // Code counts from `s_getpc_b64`, so its addends include the way from there to the operand.
    let bias = match relocation.kind {
        R_AMDGPU_REL32_LO => 4,
        R_AMDGPU_REL32_HI => 12,
        _ => 0,
    };
    Some((
        symbol.section().filter(|_| symbol.kind == STT_SECTION)?,
        relocation.addend.wrapping_sub(bias) as u64,
    ))
}

fn loaded_relocations<'i>(
    inputs: &'i Inputs<'_>,
) -> impl Iterator<Item = (SectionId, &'i Relocation<SymbolId>)> {
    let loaded = inputs.sections.iter_enumerated().filter(|(_, section)| section.format.is_loaded());
    loaded.flat_map(|(id, section)| section.relocations.iter().map(move |relocation| (id, relocation)))
}

#[derive(Clone, Copy)]
enum Node {
    Symbol(SymbolId),
    Piece(usize),
}

/// Which pieces are live, and which symbols something live refers to.
fn mark(inputs: &Inputs<'_>, may_go: &Flags<SymbolId>, pieces: &Pieces) -> (Vec<bool>, Flags<SymbolId>) {
    let (mut pending, mut edges) = (Vec::new(), vec![Vec::new(); pieces.0.len()]);
    for (id, symbol) in inputs.symbols.iter_enumerated() {
        if !may_go[id] && symbol.kind != STT_SECTION {
            pending.extend(pieces.under(symbol).map(Node::Piece));
        }
    }
    for (section, relocation) in loaded_relocations(inputs) {
        let target = match place_in_section(inputs, relocation) {
            Some((section, offset)) => pieces.at(section, offset).map(Node::Piece),
            None => relocation.target.filter(|&symbol| may_go[symbol]).map(Node::Symbol),
        };
        pieces.at(section, relocation.offset).map_or(&mut pending, |piece| &mut edges[piece]).extend(target);
    }
    let (mut is_live, mut is_referenced) = (vec![false; pieces.0.len()], index_vec![false; may_go.len()]);
    while let Some(node) = pending.pop() {
        match node {
            Node::Piece(piece) => {
                is_live[piece] = true;
                pending.append(&mut edges[piece]);
            }
            Node::Symbol(id) if !is_referenced[id] => {
                is_referenced[id] = true;
                let symbol = &inputs.symbols[id];
                pending.extend(pieces.under(symbol).map(Node::Piece));
                let descriptor = inputs.globals.get(&[symbol.name, b".kd"].concat()[..]);
                pending.extend(descriptor.copied().map(Node::Symbol));
            }
            Node::Symbol(_) => {}
        }
    }
    (is_live, is_referenced)
}

/// Sections that may hold a private variable. It has no symbol to tell its size, and a piece may be an
/// alias of a part of it, so no relocation there is known to be dead.
fn sections_with_unnamed_data(inputs: &Inputs<'_>) -> FxHashSet<SectionId> {
    let named = inputs.symbols.iter().filter(|symbol| symbol.kind != STT_SECTION && symbol.is_local());
    let starts: FxHashSet<_> = named.filter_map(|symbol| Some((symbol.section()?, symbol.value))).collect();
    let places =
        loaded_relocations(inputs).filter_map(|(_, relocation)| place_in_section(inputs, relocation));
    places.filter(|place| !starts.contains(place)).map(|(section, _)| section).collect()
}

fn relocation_targets(inputs: &Inputs<'_>) -> Flags<SymbolId> {
    let mut is_target = index_vec![false; inputs.symbols.len()];
    let relocations = inputs.sections.iter().flat_map(|section| &section.relocations);
    relocations.filter_map(|relocation| relocation.target).for_each(|symbol| is_target[symbol] = true);
    is_target
}

fn retarget_relocations(inputs: &mut Inputs<'_>) {
    for section in inputs.sections.indices() {
        let mut relocations = std::mem::take(&mut inputs.sections[section].relocations);
        for relocation in &mut relocations {
            relocation.target = relocation.target.map(|symbol| inputs.resolved(symbol));
        }
        inputs.sections[section].relocations = relocations;
    }
}

fn discard_sections(
    inputs: &mut Inputs<'_>,
    dead: impl Iterator<Item = (SectionId, Range<u64>)>,
    is_target: &Flags<SymbolId>,
) {
    let symbols =
        inputs.symbols.iter_enumerated().filter(|&(id, symbol)| is_target[id] || symbol.is_written());
    let mut needed: FxHashSet<_> = symbols.filter_map(|(_, symbol)| symbol.section()).collect();
    needed.extend(inputs.sections.iter().filter_map(|section| section.link));
    for (id, bytes) in dead {
        let section = &mut inputs.sections[id];
        section.is_discarded =
            bytes == (0..section.size) && section.relocations.is_empty() && !needed.contains(&id);
    }
}

fn localize(symbol: &mut Symbol<'_>) -> Result<(), MergeError> {
    if matches!(symbol.place, Place::Undefined | Place::Common) {
        return Err(MergeError::CannotLocalize(printable(symbol.name)));
    }
    symbol.localize();
    Ok(())
}

pub fn prune(inputs: &mut Inputs<'_>, rules: &Rules) -> Result<(), MergeError> {
    retarget_relocations(inputs);
    let may_go = |symbol: &Symbol<'_>| {
        symbol.fate != Fate::Kept || !symbol.is_local() && symbol.is_among(&rules.drop_if_unreferenced)
    };
    let may_go: Flags<SymbolId> = inputs.symbols.iter().map(may_go).collect();
    let pieces = Pieces::new(inputs.symbols.iter_enumerated().filter(|&(id, _)| may_go[id]).map(|(_, s)| s));
    let (is_live, is_referenced) = mark(inputs, &may_go, &pieces);

    let (was_target, uncertain) = (relocation_targets(inputs), sections_with_unnamed_data(inputs));
    for (id, section) in inputs.sections.iter_mut_enumerated().filter(|(id, _)| !uncertain.contains(id)) {
        section
            .relocations
            .retain(|relocation| pieces.at(id, relocation.offset).is_none_or(|at| is_live[at]));
    }
    let is_target = relocation_targets(inputs);
    let needed: FxHashSet<_> =
        loaded_relocations(inputs).filter_map(|(_, relocation)| relocation.target).collect();

    for (id, symbol) in inputs.symbols.iter_mut_enumerated() {
        if symbol.is_local() || symbol.fate != Fate::Kept {
            continue;
        }
        let (is_undefined, is_private) = (symbol.place == Place::Undefined, symbol.is_among(&rules.localize));
        let is_unwanted = may_go[id] && !is_referenced[id];
        if !is_target[id] && (is_unwanted || is_undefined && (was_target[id] || is_private)) {
            symbol.fate = Fate::Dropped;
        } else if is_unwanted && !is_undefined {
            symbol.fate = Fate::Hidden;
            localize(symbol)?;
        } else if is_private && (!is_undefined || needed.contains(&id)) {
            // LLVM 19's debug information names LDS variables that were lowered away. They stay undefined.
            localize(symbol)?;
        }
    }
    let dead = pieces.0.into_iter().zip(is_live).filter_map(|(piece, is_live)| (!is_live).then_some(piece));
    discard_sections(inputs, dead, &is_target);
    Ok(())
}
