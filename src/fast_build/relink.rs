//! For a compile that writes bitcode: from optimized units back to one module.

use std::mem;

use amdgpu_rs_code_object::Placeholders;
use amdgpu_rs_core::model::symbol_graph::SymbolId;
use itertools::{Itertools, chain};
use rustc_hash::FxHashSet;

use super::Fallback;
use super::checksums::Checksums;
use super::cut::CutModule;
use super::serialized_unit::SerializedUnit;
use super::type_names::TypeNames;
use super::unit_module::TAKEN_ADDRESSES;
use super::units::Unit;
use crate::llvm::{Global, Link, Linkage, Module, UsedList};
use crate::passes::symbols::{PRINTF_FORMATS, global_behind};

/// The link may rename any symbol that is local, or that the units' pipeline makes local.
pub fn check_names(cut: &CutModule<'_>) -> Result<(), Fallback> {
    let kernels = cut.plan.units.iter().flat_map(|unit| &unit.kernels);
    let is_local = |&id: &SymbolId| cut.symbols.globals[id].linkage().is_local() || cut.is_internalized(id);
    match chain(kernels, &cut.symbols.assembly.named).any(is_local) {
        true => Err(Fallback::Module("it has a local kernel, or a local symbol that assembly names")),
        false => Ok(()),
    }
}

/// Takes from an optimized unit what it had only to stand alone.
pub fn prepare(module: &Module<'_>, unit: &SerializedUnit) {
    let contents = &unit.contents;
    for (list, listed) in UsedList::BOTH.into_iter().zip(&contents.listed) {
        module.update_used(
            list,
            |entry| global_behind(entry.value()).is_none_or(|global| !listed.contains(&global.name())),
            &[],
        );
    }
    module.find_global(TAKEN_ADDRESSES).inspect(|&table| module.erase_if_unused(table));
    // The unit's code may rely on what the optimizer found out about this very body.
    let copies = contents.global_copies.iter().filter_map(|name| module.find_global(name));
    copies.filter(|copy| copy.is_exact()).for_each(|copy| copy.localize(Linkage::Internal));
    // Their contents come from their homes.
    let views = contents.views.iter().filter_map(|name| module.find_global(name)?.as_variable());
    views.for_each(|view| view.drop_initializer());
    let is_own = |name: &Vec<u8>| [PRINTF_FORMATS, b"llvm.module.flags", b"llvm.dbg.cu"].contains(&&name[..]);
    let lists = module.named_metadata().into_iter().filter(|name| !is_own(name) && !unit.is_last);
    lists.for_each(|name| module.erase_named_metadata(name));
    if !unit.owns_assembly {
        module.clear_assembly();
    }
    // The host's pipeline assigns them from the names and the source file of the linked module.
    module.drop_guids();
}

struct Shared {
    in_units: Vec<u8>,
    name: Vec<u8>,
    linkage: Linkage,
}

pub struct OptimizedUnits {
    bitcode: Vec<Vec<u8>>,
    names: Vec<(Placeholders, TypeNames)>,
    shared: Vec<Shared>,
    /// For each unit, its copies whose originals are sure to be there. Only an original knows that its address is
    /// taken, has its comdat, and as an alias names the original of its target.
    passed_over: Vec<FxHashSet<Vec<u8>>>,
}

impl OptimizedUnits {
    pub fn new(cut: &CutModule<'_>, checksums: &Checksums<'_>, units: &mut [Unit]) -> Self {
        let shared = cut.plan.shared.ones().map(SymbolId::new).map(|id| {
            let global = cut.symbols.globals[id];
            Shared { in_units: cut.name(id), name: global.name(), linkage: global.linkage() }
        });
        let shared = shared.filter(|symbol| symbol.linkage != Linkage::AvailableExternally).collect_vec();
        let ids = cut.symbols.globals.indices().filter(|&id| cut.is_retained(id));
        let retained = ids.map(|id| cut.name(id));
        let names: FxHashSet<Vec<u8>> =
            shared.iter().map(|symbol| symbol.in_units.clone()).chain(retained).collect();
        let take = |Unit { compiled, placeholders, hidden, .. }: &mut Unit| {
            checksums.restore_in_bitcode(&mut compiled.output);
            let passed_over =
                compiled.global_copies.iter().filter(|&name| names.contains(name)).cloned().collect();
            (
                mem::take(&mut compiled.output),
                (mem::take(placeholders), mem::take(&mut hidden.types)),
                passed_over,
            )
        };
        let (bitcode, names, passed_over) = units.iter_mut().map(take).multiunzip();
        OptimizedUnits { bitcode, names, shared, passed_over }
    }

    /// For the module that was emptied.
    pub fn link_into(self, module: &Module<'_>) {
        module.named_metadata().into_iter().for_each(|name| module.erase_named_metadata(name));
        module.link_afterwards(self);
    }
}

impl Link for OptimizedUnits {
    fn modules(&self) -> &[Vec<u8>] {
        &self.bitcode
    }

    fn prepare(&self, unit: usize, module: &Module<'_>) {
        let (placeholders, types) = &self.names[unit];
        // Of two that want one name, LLVM renames the second, which therefore must be the local one.
        for global in module.globals().sorted_by_key(|global| global.linkage().is_local()) {
            placeholders.restore(&global.name()).inspect(|name| global.set_name(name));
            global
                .comdat()
                .and_then(|comdat| placeholders.restore(comdat))
                .inspect(|name| global.rename_comdat(name));
        }
        types.restore(module);
    }

    fn wants(&self, unit: usize, offered: Global<'_>, present: Option<Global<'_>>) -> bool {
        let present = present.filter(|present| !present.is_declaration() && !present.linkage().is_local());
        match offered.linkage() {
            Linkage::Internal | Linkage::Private | Linkage::Appending => true,
            _ if self.passed_over[unit].contains(&offered.name()) => false,
            Linkage::AvailableExternally => present.is_none(),
            _ => present.is_none_or(|present| present.linkage() == Linkage::AvailableExternally),
        }
    }

    fn finish(&self, module: &Module<'_>) {
        for Shared { in_units, name, linkage } in &self.shared {
            let Some(global) = module.find_global(in_units) else { continue };
            global.set_linkage(*linkage);
            global.set_name(name);
        }
    }
}
