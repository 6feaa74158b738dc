//! Builds the module of one part.

use amdgpu_rs_core::model::symbol_graph::{Holding, SymbolId};
use amdgpu_rs_core::plan::split::Plan;
use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashMap;

use super::names::Names;
use super::options::Options;
use crate::llvm::{Function, Global, GlobalVar, Linkage, Module, Part, Twin, UsedList};
use crate::passes::lds::reserved_names::DEBUG_ANCHOR;
use crate::passes::symbols::{PRINTF_FORMATS, Symbols, used_globals};

pub struct Emitter<'a, 'm> {
    symbols: &'a Symbols<'m>,
    plan: &'a Plan,
    options: &'a Options,
    pub names: Names,
    metadata_lists: Vec<Vec<u8>>,
    debug_anchor: Option<GlobalVar<'m>>,
    /// For each of `UsedList::BOTH`, its entries by the part that defines them.
    used: [FxHashMap<Option<usize>, Vec<SymbolId>>; 2],
}

impl<'a, 'm> Emitter<'a, 'm> {
    pub fn new(module: &Module<'m>, symbols: &'a Symbols<'m>, plan: &'a Plan, options: &'a Options) -> Self {
        let used = UsedList::BOTH.map(|list| {
            let globals = used_globals(module, list);
            let by_home = globals.map(|global| symbols.id(global)).into_group_map_by(|&id| plan.homes[id]);
            by_home.into_iter().collect()
        });
        Emitter {
            symbols,
            plan,
            options,
            names: Names::new(module, symbols, options.is_stable),
            metadata_lists: module.named_metadata(),
            debug_anchor: module.find_global(DEBUG_ANCHOR).and_then(|anchor| anchor.as_variable()),
            used,
        }
    }

    pub fn build<'p>(&self, part: &Part<'_, 'm, 'p>, number: usize) {
        let members = self.add_members(part, number);
        for member in &members {
            if let Some((twin, holding)) = member.definition {
                part.fill(twin, holding != Holding::AvailableExternally);
            }
        }
        let mut kept_alive = Vec::new();
        for member in &members {
            let Some((twin, holding)) = member.definition else { continue };
            if let Some(declaration) = member.declaration {
                part.redirect_calls(declaration, twin.new);
            }
            match holding {
                Holding::Original => self.finish_original(part, member.id, twin),
                Holding::Copy => finish_copy(twin),
                Holding::AvailableExternally => finish_view(twin),
            }
        }
        let lasting = members.iter().filter(|member| !self.symbols.removable.contains(&member.id));
        for (twin, holding) in lasting.filter_map(|member| member.definition) {
            kept_alive.extend(needs_keeping(twin, holding).then_some(twin.new));
        }

        let is_primary = number == self.plan.primary;
        let is_home = |text: SymbolId| self.plan.homes[text] == Some(number);
        if self.symbols.assembly.node.map_or(is_primary || !members.is_empty(), is_home) {
            part.copy_assembly();
        }
        for name in self.metadata_lists.iter().filter(|&name| name != b"llvm.dbg.cu") {
            if name != PRINTF_FORMATS || self.symbols.printf_formats.is_some_and(is_home) {
                part.copy_list(name);
            }
        }
        kept_alive.extend(self.debug_anchor.and_then(|anchor| add_debug_anchor(part, anchor, is_primary)));
        part.add_compile_units(is_primary);
        self.add_used_lists(part.module, number, &members, kept_alive);
        if self.options.is_stable {
            drop_source_offsets(part.module);
        }
        // Stock never writes a module without declarations, and tests written for it look for one.
        if members.is_empty() && self.options.stock_search.is_some() {
            part.module.add_procedure(c"llvm.donothing");
        }
    }

    /// Creates the part's globals, without contents. Unless the parts are stable, they keep the module's order.
    fn add_members<'p>(&self, part: &Part<'_, 'm, 'p>, number: usize) -> Vec<Member<'m, 'p>> {
        let planned = &self.plan.parts[number];
        let add = |entry: EitherOrBoth<&(SymbolId, Holding), &SymbolId>| {
            let (id, holding) = match entry.clone() {
                EitherOrBoth::Left(&(id, holding)) | EitherOrBoth::Both(&(id, holding), _) => {
                    (id, Some(holding))
                }
                EitherOrBoth::Right(&id) => (id, None),
            };
            let original = *self.symbols.globals.get(id)?;
            let is_local = original.linkage().is_local();
            let outer_name =
                || if is_local { self.names.externalized(id) } else { self.names.own(id).to_vec() };
            // A part may repeat these as they are, since they give no code and no symbol.
            let holding = match original.linkage() {
                _ if original.is_declaration() => Some(Holding::Original),
                Linkage::AvailableExternally => holding.map(|_| Holding::Original),
                _ => holding,
            };
            let declaration = (entry.has_right() && holding != Some(Holding::Original)).then(|| {
                let declaration = part.declare(original, &outer_name());
                if is_local {
                    declaration.hide();
                }
                declaration
            });
            let definition = holding.map(|holding| {
                let name = match holding {
                    Holding::AvailableExternally => outer_name(),
                    Holding::Copy if self.is_renamed(original, declaration.is_some()) => {
                        self.names.of_copy(id)
                    }
                    _ => self.names.own(id).to_vec(),
                };
                (part.add_twin(original, &name), holding)
            });
            part.map(original, declaration.or(definition.map(|(twin, _)| twin.new))?);
            Some(Member { id, definition, declaration })
        };
        let mut entries =
            planned.held.iter().merge_join_by(&planned.declared, |held, id| held.0.cmp(id)).collect_vec();
        if self.options.is_stable {
            entries
                .sort_by_key(|entry| self.stable_rank(*entry.clone().map_left(|held| &held.0).into_left()));
        }
        entries.into_iter().filter_map(add).collect()
    }

    /// The module's order follows first uses, which an edit elsewhere changes. Only within a section does it matter.
    fn stable_rank(&self, id: SymbolId) -> Option<&[u8]> {
        self.symbols.globals.get(id).filter(|global| global.section().is_none()).map(|_| self.names.own(id))
    }

    /// A copy goes by another name if the original's name stands for an address that it does not have.
    fn is_renamed(&self, original: Global<'m>, is_declared_too: bool) -> bool {
        let is_taken = original.as_function().is_some_and(Function::is_used_besides_calls);
        match original.linkage().is_local() {
            true => is_taken && self.options.externalizes_address_taken,
            false => is_taken || is_declared_too,
        }
    }

    fn finish_original<'p>(&self, part: &Part<'_, 'm, 'p>, id: SymbolId, twin: Twin<'m, 'p>) {
        part.join_comdat(twin);
        if !self.plan.shared.contains(id.index()) {
            return;
        }
        match twin.original.linkage() {
            Linkage::Internal | Linkage::Private => {
                part.module.add_alias(&self.names.externalized(id), twin.new).hide();
            }
            // Its users may all be elsewhere, and an unused `linkonce` definition can be dropped.
            Linkage::LinkOnceAny => twin.new.set_linkage(Linkage::WeakAny),
            Linkage::LinkOnceOdr => twin.new.set_linkage(Linkage::WeakOdr),
            _ => {}
        }
    }

    fn add_used_lists<'p>(
        &self,
        module: &Module<'p>,
        number: usize,
        members: &[Member<'m, 'p>],
        kept_alive: Vec<Global<'p>>,
    ) {
        let defined: FxHashMap<SymbolId, Global<'p>> =
            members.iter().filter_map(|member| Some((member.id, member.definition?.0.new))).collect();
        let find = |id: &SymbolId| defined.get(id).copied();
        for ((list, entries), added) in
            UsedList::BOTH.into_iter().zip(&self.used).zip([Vec::new(), kept_alive])
        {
            // A declaration has no home, and is listed wherever it is declared.
            let listed = [Some(number), None].into_iter().filter_map(|home| entries.get(&home)).flatten();
            module.update_used(list, |_| false, &listed.filter_map(find).chain(added).unique().collect_vec());
        }
    }
}

/// `!srcloc` changes with any edit above it, and means nothing to a tool that has not read the source.
fn drop_source_offsets(module: &Module<'_>) {
    let srcloc = module.metadata_kind("srcloc");
    for function in module.functions() {
        function.instructions().for_each(|instruction| instruction.value().detach(srcloc));
    }
}

/// What a part has of one symbol. A declaration of the input counts as its own original.
struct Member<'m, 'p> {
    id: SymbolId,
    definition: Option<(Twin<'m, 'p>, Holding)>,
    declaration: Option<Global<'p>>,
}

/// Whether a copy of the function must be treated like one that unseen code may call.
///
/// A copy has to get the registers of its original, because a kernel's figures are taken from the
/// copies in its part while its pointer calls run the originals. Left to itself, the back end would
/// let a private copy skip saving registers, and let callers rely on which ones it leaves alone.
fn has_unseen_callers(original: Function<'_>) -> bool {
    let is_discardable = original.linkage().is_local()
        || original.linkage() == Linkage::LinkOnceOdr && original.has_attribute("alwaysinline");
    !is_discardable || original.is_used_besides_calls()
}

fn finish_copy(Twin { original, new }: Twin<'_, '_>) {
    if !original.linkage().is_local() {
        // The back end dissolves internal aliases only, and the original is not one.
        new.localize(if new.as_alias().is_some() { Linkage::Private } else { Linkage::Internal });
        keep_alignment(original, new);
    }
    // This is the one way to say that a local definition is not exact. It is sound only because the
    // function is also kept in a used list, which makes it save registers as usual.
    if let Some((original, new)) = original.as_function().zip(new.as_function())
        && !original.is_exact()
        && has_unseen_callers(original)
    {
        new.add_attribute("nobuiltin");
    }
}

fn finish_view(Twin { original, new }: Twin<'_, '_>) {
    new.set_linkage(Linkage::AvailableExternally);
    keep_alignment(original, new);
    if original.linkage().is_local() {
        new.hide();
    }
}

/// An alignment that is not written out depends on the linkage.
fn keep_alignment(original: Global<'_>, new: Global<'_>) {
    if let Some((original, new)) = original.as_variable().zip(new.as_variable()) {
        new.set_alignment(original.alignment());
    }
}

/// Whether a function belongs in `llvm.compiler.used`. The back end skips a local one that nothing uses.
fn needs_keeping(Twin { original, new }: Twin<'_, '_>, holding: Holding) -> bool {
    let Some(original) = original.as_function().filter(|_| new.linkage().is_local()) else { return false };
    let is_copy = holding == Holding::Copy;
    let is_unused = |global: Global<'_>| global.users().next().is_none();
    let was_taken =
        has_unseen_callers(original) && !new.as_function().is_some_and(Function::is_used_besides_calls);
    was_taken
        || is_copy && has_unseen_callers(original)
        || is_unused(new) && (is_copy || !is_unused(original.global()))
}

/// Gives the part an anchor of its own, with the LDS variables of its functions.
fn add_debug_anchor<'m, 'p>(
    part: &Part<'_, 'm, 'p>,
    anchor: GlobalVar<'m>,
    is_primary: bool,
) -> Option<Global<'p>> {
    let twin = part.add_twin(anchor.global(), DEBUG_ANCHOR);
    part.fill(twin, false);
    part.module.erase_if_unused(twin.new);
    part.describe(anchor, twin.new.as_variable()?, is_primary).then_some(twin.new)
}
