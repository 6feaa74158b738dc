//! From a module to its symbol graph: what each symbol needs, and which must stay together.
//! The splitter and the cache both plan on it.

mod assembly;
mod assembly_text;
mod classify;
mod constraints;
mod features;
mod printf;
mod references;
mod table;

use amdgpu_rs_core::model::calls::{Calls, FuncId};
use amdgpu_rs_core::model::symbol_graph::SymbolGraph;

use super::{exposure, read};
use crate::llvm::{Host, Module};
pub use classify::{CopiedConstants, Policy, STARTUP_LISTS};
pub use printf::PRINTF_FORMATS;
pub use table::{Symbols, global_behind, names_function, symbol_of, used_globals};

pub struct Reading<'m> {
    pub graph: SymbolGraph,
    pub symbols: Symbols<'m>,
    pub calls: Calls,
}

pub fn read<'m>(module: &Module<'m>, host: &Host<'_>, policy: Policy) -> Reading<'m> {
    let (calls, _) = read::calls(module);
    let mut symbols = Symbols::new(module, policy.internalizes);
    let nodes = symbols.globals.iter_enumerated().map(|(id, &global)| {
        let role = calls.functions.get(FuncId::new(id.index())).map(|function| function.role);
        classify::classify(module, global, role, symbols.internalized.contains(&id), policy)
    });
    let mut graph = SymbolGraph { nodes: nodes.collect(), constraints: Vec::new() };
    let inline_assembly = references::add_named(&mut graph, module, &mut symbols);
    let exposed = exposure::functions(module, inline_assembly.iter().map(|&(_, text)| text));
    references::add_pointer_calls(&mut graph, &symbols, &calls, &exposed);
    constraints::add(&mut graph, module, &symbols);
    symbols.assembly = assembly::add(&mut graph, module, &symbols, &inline_assembly);
    symbols.printf_formats = printf::add(&mut graph, module, &symbols);
    symbols.removable = features::add(&mut graph, module, host, &symbols);
    Reading { graph, symbols, calls }
}
