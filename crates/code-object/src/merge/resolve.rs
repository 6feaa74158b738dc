//! Chooses one symbol for each global name, by a linker's rules. Local symbols are left alone.

use std::collections::hash_map::Entry;

use object::elf::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::*;
use super::{MergeError, Rules};
use crate::elf::printable;

/// A stronger claim to a name wins, and of two equal ones the first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Reference,
    Weak,
    Common,
    Strong,
}

fn claim(symbol: &Symbol<'_>) -> Claim {
    match symbol.place {
        Place::Undefined => Claim::Reference,
        Place::Common | Place::Lds => Claim::Common,
        _ if symbol.binding == STB_WEAK => Claim::Weak,
        _ => Claim::Strong,
    }
}

fn stricter(a: SymbolVisibility, b: SymbolVisibility) -> SymbolVisibility {
    [STV_INTERNAL, STV_HIDDEN, STV_PROTECTED].into_iter().find(|&v| a == v || b == v).unwrap_or(STV_DEFAULT)
}

fn comdat_name<'i>(inputs: &'i Inputs<'_>, symbol: &Symbol<'_>) -> Option<&'i [u8]> {
    let group = &inputs.groups[inputs.group_of(symbol)?];
    group.is_comdat.then(|| inputs.symbols[group.signature].name)
}

/// Whether `new` takes the name from `old`.
fn wins(inputs: &Inputs<'_>, old: &Symbol<'_>, new: &Symbol<'_>) -> Result<bool, MergeError> {
    let comdat = comdat_name(inputs, old);
    if comdat.is_some() && comdat == comdat_name(inputs, new) {
        return Ok(false);
    }
    let is_conflict = match (old.place, new.place) {
        (Place::Undefined, _) | (_, Place::Undefined) | (Place::Lds, Place::Lds) => false,
        (Place::Lds, _) | (_, Place::Lds) => true,
        (Place::Absolute, Place::Absolute) if old.value == new.value => false,
        _ => claim(old) == Claim::Strong && claim(new) == Claim::Strong,
    };
    if is_conflict {
        return Err(MergeError::DefinedTwice {
            name: printable(new.name),
            first: old.input,
            second: new.input,
        });
    }
    Ok(claim(new) > claim(old))
}

/// The winner takes on what the other symbols of its name ask for.
fn absorb(symbols: &mut IndexVec<SymbolId, Symbol<'_>>, winner: SymbolId, loser: SymbolId) {
    symbols[loser].fate = Fate::ResolvedTo(winner);
    let Symbol { binding, kind, other, place, value, size, .. } = symbols[loser];
    let winner = &mut symbols[winner];
    winner.other = winner.other.with_visibility(stricter(winner.other.visibility(), other.visibility()));
    match winner.place {
        Place::Undefined => {
            winner.binding = if binding == STB_WEAK { winner.binding } else { binding };
            winner.kind = if winner.kind == STT_NOTYPE { kind } else { winner.kind };
        }
        Place::Common | Place::Lds if place == winner.place => {
            (winner.value, winner.size) = (winner.value.max(value), winner.size.max(size));
        }
        _ => {}
    }
}

/// Only a comdat that defines a global symbol counts: one of private copies is like no other.
fn mark_repeated_comdats(inputs: &mut Inputs<'_>) {
    let (mut first, mut repeats) = (FxHashMap::default(), Vec::new());
    for symbol in inputs.symbols.iter().filter(|symbol| !symbol.is_local()) {
        if let (Some(group), Some(name)) = (inputs.group_of(symbol), comdat_name(inputs, symbol))
            && *first.entry(name).or_insert(group) != group
        {
            repeats.push(group);
        }
    }
    for group in repeats {
        inputs.groups[group].is_repeat = true;
    }
}

fn localize_copies(inputs: &mut Inputs<'_>, rules: &Rules) {
    let is_global = |symbol: &Symbol<'_>| !symbol.is_local() && symbol.place != Place::Undefined;
    let is_copy = |symbol: &Symbol<'_>| {
        rules.copies.get(symbol.input).is_some_and(|copies| copies.contains(symbol.name))
    };
    let originals = inputs.symbols.iter().filter(|symbol| is_global(symbol) && !is_copy(symbol));
    let mut exported: FxHashSet<&[u8]> = originals.map(|symbol| symbol.name).collect();
    for symbol in inputs.symbols.iter_mut().filter(|symbol| is_global(symbol) && is_copy(symbol)) {
        if !exported.insert(symbol.name) {
            symbol.localize();
        }
    }
}

pub fn resolve(inputs: &mut Inputs<'_>, rules: &Rules) -> Result<(), MergeError> {
    localize_copies(inputs, rules);
    mark_repeated_comdats(inputs);
    let mut globals = FxHashMap::default();
    for (id, symbol) in inputs.symbols.iter_enumerated().filter(|(_, symbol)| !symbol.is_local()) {
        match globals.entry(symbol.name) {
            Entry::Vacant(entry) => _ = entry.insert(id),
            Entry::Occupied(mut entry) => {
                if wins(inputs, &inputs.symbols[*entry.get()], symbol)? {
                    entry.insert(id);
                }
            }
        }
    }
    for id in inputs.symbols.indices() {
        let symbol = &inputs.symbols[id];
        if !symbol.is_local() && globals[&symbol.name] != id {
            let winner = globals[&symbol.name];
            absorb(&mut inputs.symbols, winner, id);
        }
    }
    inputs.globals = globals;
    Ok(())
}
