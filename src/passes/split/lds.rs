//! Gives no kernel more LDS than it has in the unsplit build.
//!
//! Where a variable that a function names ends up depends on every kernel of the module, so parts
//! must not be lowered one by one. Variables that only kernels name are laid out kernel by kernel.

use amdgpu_rs_core::model::call_graph::{CallGraph, Precision};
use amdgpu_rs_core::model::calls::{Calls, FuncId, Role};
use amdgpu_rs_core::model::symbol_graph::{Kind, Reason, SymbolGraph, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::plan::lds::{StockStrategy, Strategy};
use itertools::Itertools;

use crate::llvm::{
    Alias, Changed, ClonedModule, Function, Global, Host, Instruction, Linkage, MetadataKind, Module, version,
};
use crate::passes::const_expr::Expansion;
use crate::passes::lds::{Options, lower, reserved_names};
use crate::passes::read;
use crate::passes::symbols::{STARTUP_LISTS, Symbols, symbol_of};

fn lacks_address(global: Global<'_>, absolute_symbol: MetadataKind) -> bool {
    global.address_space() == LDS_ADDRESS_SPACE && global.attachment(absolute_symbol).is_none()
}

/// A clone with the layout that the back end would give the whole module, if that matters and
/// can be had. With `keeps_functions`, it must also have all of the module's functions and calls.
pub fn lowered<'m>(module: &Module<'m>, host: &Host<'_>, keeps_functions: bool) -> Option<ClonedModule<'m>> {
    let absolute_symbol = module.metadata_kind("absolute_symbol");
    let variables = module.variables().filter(|variable| lacks_address(variable.global(), absolute_symbol));
    let uses = Expansion::above(variables.map(|variable| variable.value()), true);
    let users = uses.users().map(Instruction::function).filter(|&user| read::role(user) == Role::Callable);
    let users = users.unique().collect_vec();
    if users.is_empty() || startup_kernel_reaches(module, &users) {
        return None;
    }

    // The back end takes these two steps before it lowers, and both change who reaches what.
    let has_aliases = module.aliases().any(is_dissolved);
    let has_inlining = module.functions().any(|function| function.has_attribute("alwaysinline"));
    let mut clone = ClonedModule::of(module);
    clone.replace_aliases(is_dissolved);
    if has_inlining {
        clone.inline_always();
    }
    let mut exact = lower_like_back_end(clone, host)?;
    if !keeps_functions || !has_aliases && !has_inlining {
        return Some(exact);
    }
    let mut intact = lower_like_back_end(ClonedModule::of(module), host)?;
    (intact.lend(kernel_sizes) == exact.lend(kernel_sizes)).then_some(intact)
}

fn kernel_sizes(module: &Module<'_>) -> Vec<String> {
    module
        .functions()
        .filter_map(|kernel| kernel.string_attribute("amdgpu-lds-size"))
        .map(str::to_owned)
        .collect()
}

fn lower_like_back_end<'m>(mut clone: ClonedModule<'m>, host: &Host<'_>) -> Option<ClonedModule<'m>> {
    let mut options = Options::like_stock();
    if options.strategy == Strategy::Stock(StockStrategy::Hybrid) {
        options.strategy = Strategy::BackEnd { may_take_subsets: version::module_struct_may_take_subsets() };
    }
    // What lowering refuses is the back end's to report, as it would be without the split.
    let outcome = clone.lend(|module| lower(module, host, &options));
    let outcome = outcome.inspect_err(|refusal| log::info!("LDS stays unlowered: {refusal}"));
    matches!(outcome, Ok(Changed::Yes)).then_some(clone)
}

fn is_dissolved(alias: Alias<'_>) -> bool {
    alias.linkage() == Linkage::Internal && alias.aliasee().as_function().is_some()
}

/// The kernel that the back end makes for constructors may call any function whose address is taken.
fn startup_targets(module: &Module<'_>, calls: &Calls) -> Vec<FuncId> {
    let is_taken = |id: &FuncId| calls.functions[*id].is_address_taken;
    if has_startup(module) { calls.functions.indices().filter(is_taken).collect() } else { Vec::new() }
}

fn has_startup(module: &Module<'_>) -> bool {
    STARTUP_LISTS.iter().any(|name| module.find_global(name).is_some())
}

/// That kernel has a share in the layout, but does not exist yet.
fn startup_kernel_reaches<'m>(module: &Module<'m>, users: &[Function<'m>]) -> bool {
    has_startup(module) && {
        let (calls, functions) = read::calls(module);
        let reached = CallGraph::new(&calls, Precision::Stock).below(startup_targets(module, &calls));
        users.iter().any(|&user| reached.contains(functions.id(user).index()))
    }
}

pub fn add_bonds<'m>(graph: &mut SymbolGraph, module: &Module<'m>, symbols: &Symbols<'m>, calls: &Calls) {
    // The back end looks these up by name.
    for kernel in calls.kernels().map(symbol_of) {
        let Some(function) = symbols.globals[kernel].as_function() else { continue };
        let found = [reserved_names::kernel_block(function), reserved_names::dynamic_symbol(function)]
            .into_iter()
            .filter_map(|name| module.find_global(&name));
        graph.nodes[kernel].mentions.extend(found.map(|global| symbols.id(global)));
    }
    tie_unlowered(graph, module, symbols, calls);
}

/// What could not be lowered beforehand is left to one part, which then has all that bears on it.
fn tie_unlowered<'m>(graph: &mut SymbolGraph, module: &Module<'m>, symbols: &Symbols<'m>, calls: &Calls) {
    let absolute_symbol = module.metadata_kind("absolute_symbol");
    let lacks_address = |id: &SymbolId| lacks_address(symbols.globals[*id], absolute_symbol);
    let functions = calls.functions.iter_enumerated().filter(|(_, function)| function.role == Role::Callable);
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
    let reached = call_graph.below(calls.kernels().chain(startup_targets(module, calls)));
    let users = users.into_iter().filter(|(user, _)| reached.contains(user.index())).collect_vec();
    let Some(&(_, variable)) = users.first() else { return };
    let above = call_graph.above(users.iter().map(|(user, _)| *user));
    for id in above.intersection(&reached).map(SymbolId::new).chain(startup) {
        if graph.nodes[id].is_definition() {
            graph.pin(id, variable, Reason::Lds);
        }
    }
}
