//! Keeps each kernel's LDS as it is in the unsplit build.
//!
//! Where a variable that a function names ends up depends on every kernel of the module, so parts
//! must not be lowered one by one. Variables that only kernels name are laid out kernel by kernel.

use itertools::Itertools;

use super::read::{Symbols, symbol_of};
use crate::llvm::{Duplicate, Host, Module};
use crate::model::call_graph::{CallGraph, Precision};
use crate::model::calls::{Calls, FuncId, Role};
use crate::model::symbol_graph::{Kind, Reason, SymbolGraph, SymbolId};
use crate::model::target::LDS_ADDRESS_SPACE;

/// The constant on which lowering hangs the debug info of LDS variables.
pub const DEBUG_ANCHOR: &[u8] = b"amdgpu.rs.lds.anchor";

/// These are indexed by the running kernel, so no load from them can be folded.
pub fn is_offset_table(name: &[u8]) -> bool {
    matches!(name, b"llvm.amdgcn.lds.offset.table" | b"llvm.amdgcn.dynlds.offset.table")
}

pub fn lowered<'m>(_: &Module<'m>, _: &Host<'_>) -> Option<Duplicate<'m>> {
    None
}

pub fn add_bonds<'m>(graph: &mut SymbolGraph, module: &Module<'m>, symbols: &Symbols<'m>, calls: &Calls) {
    // The back end looks these up by name.
    for kernel in calls.kernels().map(symbol_of) {
        let name = symbols.globals[kernel].name();
        let frame = [&b"llvm.amdgcn.kernel."[..], &name, b".lds"].concat();
        let dynamic = [&b"llvm.amdgcn."[..], &name, b".dynlds"].concat();
        let found = [frame, dynamic].into_iter().filter_map(|name| module.find_global(&name));
        graph.nodes[kernel].mentions.extend(found.map(|global| symbols.id(global)));
    }
    tie_unlowered(graph, module, symbols, calls);
}

/// What could not be lowered beforehand is left to one part, which then has all that bears on it.
fn tie_unlowered<'m>(graph: &mut SymbolGraph, module: &Module<'m>, symbols: &Symbols<'m>, calls: &Calls) {
    let address = module.metadata_kind("absolute_symbol");
    let lacks_address = |id: &SymbolId| {
        let global = symbols.globals[*id];
        global.address_space() == LDS_ADDRESS_SPACE && global.attachment(address).is_none()
    };
    let functions = calls.functions.iter_enumerated().filter(|(_, function)| function.role != Role::Kernel);
    let users: Vec<(FuncId, SymbolId)> = functions
        .filter_map(|(id, _)| {
            Some((id, graph.nodes[symbol_of(id)].mentions.iter().copied().find(lacks_address)?))
        })
        .collect();
    if users.is_empty() {
        return;
    }
    let call_graph = CallGraph::new(calls, Precision::Stock);
    let startup = graph.nodes.indices().filter(|&id| graph.nodes[id].kind == Kind::Startup).collect_vec();
    // The kernel that the back end makes for constructors may call any function whose address is taken.
    let taken = calls.functions.iter_enumerated().filter(|(_, f)| f.is_address_taken && !startup.is_empty());
    let reached = call_graph.below(calls.kernels().chain(taken.map(|(id, _)| id)));
    let users = users.into_iter().filter(|(user, _)| reached.contains(user.index())).collect_vec();
    let Some(&(_, variable)) = users.first() else { return };
    let above = call_graph.above(users.iter().map(|(user, _)| *user));
    for id in above.intersection(&reached).map(SymbolId::new).chain(startup) {
        if graph.nodes[id].is_definition() {
            graph.pin(id, variable, Reason::Lds);
        }
    }
}
