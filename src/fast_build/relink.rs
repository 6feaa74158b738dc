//! For a compile that writes bitcode: from optimized units back to one module.

use amdgpu_rs_core::model::symbol_graph::SymbolId;
use itertools::{Itertools, chain};
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Fallback;
use super::compiled_unit::CompiledUnit;
use super::cut::CutModule;
use super::unit_module::{Contents, TAKEN_ADDRESSES, placeholder_checksum};
use super::unit_spec::UnitSpec;
use crate::llvm::{Global, Link, Linkage, Metadata, Module, UsedList};
use crate::passes::symbols::{PRINTF_FORMATS, global_behind};

/// The link may rename any local symbol.
pub fn check_names(cut: &CutModule<'_>) -> Result<(), Fallback> {
    let kernels = cut.plan.units.iter().flat_map(|unit| unit.kernels.iter().copied());
    let mut named = chain(kernels, cut.named_in_assembly.ones().map(SymbolId::new))
        .filter_map(|id| cut.symbols.globals.get(id));
    match named.any(|global| global.linkage().is_local()) {
        true => Err(Fallback::Module("it has a local kernel, or a local symbol that assembly names")),
        false => Ok(()),
    }
}

/// A cookie means nothing after the compile, and would make an entry depend on where its source stood.
fn renumber_cookies(module: &Module<'_>, cookies: &[u64]) {
    let positions: FxHashMap<u64, u64> = cookies.iter().copied().zip(1..).collect();
    let kind = module.metadata_kind("srcloc");
    let holders = module
        .functions()
        .flat_map(|function| chain([function.value()], function.instructions().map(|i| i.value())));
    for holder in holders.take_while(|_| !cookies.is_empty()) {
        let Some(node) = holder.attachment(kind) else { continue };
        let position =
            |operand: Option<Metadata<'_>>| positions.get(&operand?.as_constant()?.as_u64()?).copied();
        if let Some(numbers) = node.operands().map(position).collect::<Option<Vec<u64>>>() {
            holder.attach(kind, module.number_node_of_width(64, &numbers));
        }
    }
}

/// Takes from an optimized unit what it had only to stand alone.
pub fn prepare(module: &Module<'_>, contents: &Contents<'_>, spec: &UnitSpec<'_>) {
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
    let is_own = |name: &Vec<u8>| [PRINTF_FORMATS, b"llvm.module.flags", b"llvm.dbg.cu"].contains(&&name[..]);
    let lists = module.named_metadata().into_iter().filter(|name| !is_own(name) && !spec.is_last);
    lists.for_each(|name| module.erase_named_metadata(name));
    if !spec.owns_assembly {
        module.set_assembly(b"");
    }
    renumber_cookies(module, &spec.cookies);
}

fn digits(checksum: [u8; 16]) -> String {
    format!("{:032x}", u128::from_be_bytes(checksum))
}

/// Bitcode holds the strings of metadata as plain bytes.
fn write_checksums(bitcode: &mut [u8], spec: &UnitSpec<'_>) {
    let files = spec.files.iter().enumerate();
    let real: FxHashMap<Vec<u8>, String> = files
        .map(|(position, file)| {
            (digits(placeholder_checksum(position)).into(), digits(file.checksum().unwrap_or_default()))
        })
        .collect();
    let start = digits(placeholder_checksum(0));
    for at in memmem::find_iter(bitcode, &start[..26]).collect_vec() {
        if let Some(checksum) = bitcode.get(at..at + 32).and_then(|placeholder| real.get(placeholder)) {
            bitcode[at..at + 32].copy_from_slice(checksum.as_bytes());
        }
    }
}

struct Shared {
    in_units: Vec<u8>,
    name: Vec<u8>,
    linkage: Linkage,
}

pub struct OptimizedUnits {
    bitcode: Vec<Vec<u8>>,
    shared: Vec<Shared>,
    /// For each unit, its copies of shared functions. Only the original knows that its address is taken.
    passed_over: Vec<FxHashSet<Vec<u8>>>,
}

impl OptimizedUnits {
    pub fn new(cut: &CutModule<'_>, specs: &[UnitSpec<'_>], entries: &mut [CompiledUnit]) -> Self {
        let take = |(entry, spec): (&mut CompiledUnit, &UnitSpec<'_>)| {
            write_checksums(&mut entry.output, spec);
            std::mem::take(&mut entry.output)
        };
        let shared = cut.plan.shared.ones().map(SymbolId::new).map(|id| {
            let global = cut.symbols.globals[id];
            Shared { in_units: cut.name(id), name: global.name(), linkage: global.linkage() }
        });
        let shared = shared.filter(|symbol| symbol.linkage != Linkage::AvailableExternally).collect_vec();
        let names: FxHashSet<&[u8]> = shared.iter().map(|symbol| &symbol.in_units[..]).collect();
        let copies = |entry: &CompiledUnit| {
            entry.global_copies.iter().filter(|name| names.contains(&name[..])).cloned().collect()
        };
        let passed_over = entries.iter().map(copies).collect();
        OptimizedUnits { bitcode: entries.iter_mut().zip(specs).map(take).collect(), shared, passed_over }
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
