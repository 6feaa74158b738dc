//! The definitions that an object file must keep together.

use amdgpu_rs_core::model::symbol_graph::{Kind, Reason, SymbolGraph, SymbolId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::table::{Symbols, global_behind, names_function};
use crate::llvm::{Module, Value};

pub fn add<'m>(graph: &mut SymbolGraph, module: &Module<'m>, symbols: &Symbols<'m>) {
    let associated = module.metadata_kind("associated");
    let mut first_in_comdat: FxHashMap<&[u8], SymbolId> = FxHashMap::default();
    let mut first_in_section: FxHashMap<&[u8], SymbolId> = FxHashMap::default();
    let id_behind = |value: Value<'m>| global_behind(value).map(|global| symbols.id(global));
    for (id, global) in symbols.globals.iter_enumerated() {
        if !graph.nodes[id].is_definition() {
            continue;
        }
        if let Some(first) = global.comdat().map(|name| *first_in_comdat.entry(name).or_insert(id)) {
            if first != id {
                graph.keep_together(id, first, Reason::Comdat);
            }
            // The linker may discard the group, and with it a member that no other object can supply.
            if global.linkage().is_local() && global.comdat() != Some(&global.name()) {
                graph.nodes[id].confined = Some(Reason::Comdat);
            }
        }
        // Variables in a section of their own are often walked as one array, in the module's order.
        let section =
            global.section().filter(|&name| global.as_variable().is_some() && name != b"llvm.metadata");
        if let Some(first) = section.map(|name| *first_in_section.entry(name).or_insert(id)) {
            graph.keep_together(id, first, Reason::Section);
        }
        let partner = global.attachment(associated).and_then(|node| node.operands().next()??.as_constant());
        if let Some(partner) = partner.and_then(|partner| id_behind(partner.value())) {
            graph.pin(id, partner, Reason::Associated);
            graph.nodes[id].mentions.push(partner);
        }
        match graph.nodes[id].kind {
            Kind::Alias => {
                let node = &graph.nodes[id];
                for target in node.calls.iter().chain(&node.mentions).copied().collect_vec() {
                    graph.keep_together(id, target, Reason::Alias);
                }
                // Elsewhere, a data alias that is not seen through would pass for a second variable.
                let is_ifunc = global.as_alias().is_none();
                if is_ifunc && global.linkage().is_local() || !is_ifunc && !names_function(*global) {
                    graph.nodes[id].confined = Some(Reason::Alias);
                }
            }
            // LLVM 19 turns each use of such a kernel into a handle, which it defines beside the use.
            Kind::Entry
                if global.as_function().and_then(|f| f.string_attribute("enqueued-block")).is_some() =>
            {
                graph.nodes[id].confined = Some(Reason::Associated);
            }
            Kind::Startup => {
                // The back end drops an entry whose key is only declared.
                let entries = global.parts().flat_map(|list| list.parts());
                for key in entries.filter_map(|entry| id_behind(entry.operands().nth(2)?)) {
                    graph.keep_together(id, key, Reason::Associated);
                }
            }
            _ => {}
        }
    }
}
