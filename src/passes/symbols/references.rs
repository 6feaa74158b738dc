//! What each symbol calls and mentions, and what its pointer calls may reach.

use amdgpu_rs_core::model::calls::{Calls, Role};
use amdgpu_rs_core::model::symbol_graph::{Kind, Node, Reason, SymbolGraph, SymbolId};
use itertools::{Itertools, chain};
use rustc_hash::FxHashSet;

use super::table::{Symbols, is_seen_through, names_function, symbol_of};
use crate::llvm::{Constant, Function, Linkage, MetadataKind, Module, Value};
use crate::passes::read;

/// Fills in the costs and the edges that the IR spells out, and returns each function's inline assembly.
pub fn add_named<'m>(
    graph: &mut SymbolGraph,
    module: &Module<'m>,
    symbols: &mut Symbols<'m>,
) -> Vec<(SymbolId, &'m [u8])> {
    let mut reader =
        Reader { symbols, graph, callees_kind: module.metadata_kind("callees"), inline_assembly: Vec::new() };
    symbols.globals.indices().for_each(|id| reader.read(id));
    let inline_assembly = reader.inline_assembly;
    for node in &mut graph.nodes {
        symbols.uses.push(chain(&node.calls, &node.mentions).copied().unique().collect());
        for edges in [&mut node.calls, &mut node.mentions] {
            edges.sort_unstable();
            edges.dedup();
        }
    }
    inline_assembly
}

struct Reader<'a, 'm> {
    symbols: &'a Symbols<'m>,
    graph: &'a mut SymbolGraph,
    callees_kind: MetadataKind,
    inline_assembly: Vec<(SymbolId, &'m [u8])>,
}

impl<'m> Reader<'_, 'm> {
    fn read(&mut self, id: SymbolId) {
        if !self.graph.nodes[id].is_definition() {
            return;
        }
        let global = self.symbols.globals[id];
        // An initializer, an alias's target, a resolver, or a function's personality and prefix.
        let mut constants = global.parts().collect_vec();
        if let Some(function) = global.as_function() {
            self.read_body(id, function, &mut constants);
        } else if names_function(global) {
            let targets = constants.drain(..).filter_map(|target| target.as_global());
            self.graph.nodes[id].calls.extend(targets.map(|target| self.symbols.id(target)));
        }

        let mut seen = FxHashSet::default();
        while let Some(constant) = constants.pop() {
            if let Some(mentioned) = constant.as_global().filter(|&global| !is_seen_through(global)) {
                self.graph.nodes[id].mentions.push(self.symbols.id(mentioned));
            } else if let Some(function) = constant.block_address_function() {
                let function = self.symbols.id(function.global());
                self.graph.pin(function, function, Reason::BlockAddress);
                self.graph.pin(id, function, Reason::BlockAddress);
            } else if constant.operand_count() > 0 && seen.insert(constant) {
                constants.extend(constant.parts());
            }
        }
    }

    fn read_body(&mut self, id: SymbolId, function: Function<'m>, constants: &mut Vec<Constant<'m>>) {
        for instruction in function.instructions() {
            self.graph.nodes[id].cost += 1;
            let mut operands = instruction.operands();
            if let Some(call) = instruction.as_call() {
                let callee = call.callee();
                let target = callee.as_global().filter(|&callee| names_function(callee));
                if let Some(target) = target {
                    self.graph.nodes[id].calls.push(self.symbols.id(target));
                    operands.next_back();
                } else if callee.is_inline_asm() {
                    self.inline_assembly.push((id, callee.assembly()));
                }
                // The list must go on naming the functions that the pointer can be equal to.
                let listed = call.attachment(self.callees_kind).into_iter().flat_map(|list| list.operands());
                constants.extend(listed.filter_map(|entry| entry?.as_constant()));
            }
            constants.extend(operands.filter_map(Value::as_constant));
        }
    }
}

/// Adds a node for each list of targets, and one for all that an unknown call may reach.
pub fn add_pointer_calls<'m>(
    graph: &mut SymbolGraph,
    symbols: &Symbols<'m>,
    calls: &Calls,
    exposed: &FxHashSet<Function<'m>>,
) {
    // Another object may call what the module exports, or hand out its address. It has its own
    // definition of any hidden `linkonce` function that it uses, but the loader can look up the others.
    let is_exported = |id: SymbolId| {
        let global = symbols.globals[id];
        let has_symbol = match global.linkage() {
            Linkage::External | Linkage::WeakAny | Linkage::WeakOdr => true,
            Linkage::LinkOnceAny | Linkage::LinkOnceOdr => !global.is_hidden(),
            _ => false,
        };
        let is_exposed = global.as_function().is_some_and(|function| exposed.contains(&function));
        (has_symbol && !symbols.internalized.contains(&id) || is_exposed) && !global.is_declaration()
    };
    let reachable = calls.functions.iter_enumerated().filter(|(id, function)| {
        function.role == Role::Callable && (function.escapes || is_exported(symbol_of(*id)))
    });
    let mut add_list = |targets: Vec<SymbolId>| {
        graph.nodes.push(Node { kind: Kind::Abstract, may_call: targets, ..Node::default() })
    };
    let anything = add_list(reachable.map(|(id, _)| symbol_of(id)).collect());
    let lists = calls
        .targets
        .iter()
        .map(|list| add_list(list.iter().copied().map(symbol_of).collect()))
        .collect_vec();

    for (id, function) in calls.functions.iter_enumerated() {
        // The body that runs in place of an `available_externally` one is not ours.
        let is_foreign = symbols.globals[symbol_of(id)].linkage() == Linkage::AvailableExternally;
        graph.nodes[symbol_of(id)].may_call = chain!(
            function.renamed.iter().copied().map(symbol_of),
            function.narrowed.iter().map(|list| lists[list.index()]),
            (function.calls_unknown || is_foreign).then_some(anything),
        )
        .collect();
    }
    for id in graph.nodes.indices().filter(|&id| graph.nodes[id].kind == Kind::Startup).collect_vec() {
        let listed = graph.nodes[id].mentions.iter().filter_map(|&listed| {
            let function = read::named_function(symbols.globals[listed].value())?.0;
            Some(symbols.id(function.global()))
        });
        graph.nodes[id].may_call = listed.collect();
    }
}
