//! From the units' entries to the object and the diagnostics of the whole module.

use amdgpu_rs_code_object::{Placeholders, Rules, merge, undefined_symbols};
use amdgpu_rs_core::model::symbol_graph::SymbolId;
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::checksums::Checksums;
use super::cut::CutModule;
use super::units::Unit;
use super::{BuildStage, Fallback, Job};
use crate::llvm::{Diagnostic, Global, Linkage, Module};

/// A link has the same effect.
const SECTION_FLAGS: [&[u8]; 2] = [b"-ffunction-sections", b"-fdata-sections"];

/// As the symbol table spells it.
fn in_object(name: &[u8]) -> Vec<u8> {
    name.strip_prefix(b"\x01").unwrap_or(name).to_vec()
}

fn rules(cut: &CutModule<'_>, checksums: &Checksums<'_>, units: &[Unit], job: &Job) -> Rules {
    let globals = &cut.symbols.globals;
    let shared = |is_chosen: &dyn Fn(SymbolId) -> bool| {
        let defined = cut
            .plan
            .shared
            .ones()
            .map(SymbolId::new)
            .filter(|&id| globals[id].linkage() != Linkage::AvailableExternally);
        defined.filter(|&id| is_chosen(id)).map(|id| in_object(&cut.name(id))).collect()
    };
    Rules {
        localize: shared(&|id| globals[id].linkage().is_local() || cut.is_internalized(id)),
        drop_if_unreferenced: shared(&|id| cut.is_dropped_if_unused(id)),
        placeholders: units.iter().map(|unit| unit.placeholders.clone()).collect(),
        copies: units
            .iter()
            .map(|unit| unit.compiled.global_copies.iter().map(|name| in_object(name)).collect())
            .collect(),
        keeps_copies_apart: job.step == BuildStage::Link
            || job.configuration.iter().any(|word| SECTION_FLAGS.contains(&&word[..])),
        checksums: checksums.real.clone(),
    }
}

/// Refuses names that the module defines. A pass may call a function by its name alone, which the cut cannot foresee.
pub fn check_outside<'n>(
    module: &Module<'_>,
    names: impl IntoIterator<Item = &'n [u8]>,
) -> Result<(), Fallback> {
    // LDS has no place in an object.
    let is_defined = |global: Global<'_>| {
        !global.is_declaration()
            && global.linkage() != Linkage::AvailableExternally
            && global.address_space() != LDS_ADDRESS_SPACE
    };
    let defined = names.into_iter().find(|name| module.find_global(name).is_some_and(is_defined));
    defined.map_or(Ok(()), |name| Err(Fallback::Undefined(String::from_utf8_lossy(name).into_owned())))
}

pub fn object(
    module: &Module<'_>,
    cut: &CutModule<'_>,
    checksums: &Checksums<'_>,
    units: &[Unit],
    job: &Job,
) -> Result<Vec<u8>, Fallback> {
    let object = merge(
        &units.iter().map(|unit| &unit.compiled.output).collect_vec(),
        &rules(cut, checksums, units, job),
    )?;
    if !cut.hidden.is_clear() && Placeholders::are_in(&object) {
        return Err(Fallback::Module("the name of a symbol is part of its code or data"));
    }
    check_outside(module, undefined_symbols(&object).expect("the merge writes a valid object"))?;
    Ok(object)
}

/// In the order of the units. What several say of a function that they all hold is said once.
pub fn diagnostics(units: &[Unit]) -> Vec<Diagnostic> {
    let (mut all, mut given) = (Vec::new(), FxHashMap::<Diagnostic, usize>::default());
    for Unit { compiled, hidden, .. } in units {
        let mut own = FxHashMap::<Diagnostic, usize>::default();
        for mut diagnostic in compiled.diagnostics.iter().cloned() {
            let position = diagnostic.cookie.checked_sub(1);
            diagnostic.cookie =
                position.and_then(|position| hidden.cookies.get(position as usize).copied()).unwrap_or(0);
            let (here, before) =
                (own.entry(diagnostic.clone()).or_default(), given.entry(diagnostic.clone()).or_default());
            *here += 1;
            if here > before {
                *before += 1;
                all.push(diagnostic);
            }
        }
    }
    all
}
