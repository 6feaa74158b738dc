//! From a module to its symbols, and what each one calls and mentions.

use amdgpu_rs_core::model::calls::{Calls, FuncId, Role};
use amdgpu_rs_core::model::symbol_graph::{Copying, Kind, Node, Reason, SymbolGraph, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use index_vec::IndexVec;
use itertools::{Itertools, chain};
use rustc_hash::{FxHashMap, FxHashSet};

use super::options::Options;
use super::{assembly, bonds, features, lds, printf};
use crate::llvm::{
    Constant, Function, Global, GlobalVar, Host, Linkage, MetadataKind, Module, Opcode, Value,
};
use crate::passes::lds::reserved_names;
use crate::passes::{exposure, read};

pub const STARTUP_LISTS: [&[u8]; 2] = [b"llvm.global_ctors", b"llvm.global_dtors"];

/// A larger constant is defined once, since each copy would end up in the code object.
const COPIED_CONSTANT_BYTES: u64 = 1024;

/// The table between ids and handles. The ids after the last global's stand for no global.
pub struct Symbols<'m> {
    pub globals: IndexVec<SymbolId, Global<'m>>,
    ids: FxHashMap<Global<'m>, SymbolId>,
    pub assembly: Option<SymbolId>,
    pub printf_formats: Option<SymbolId>,
    /// The functions that the back end may replace with null.
    pub removable: FxHashSet<SymbolId>,
}

impl<'m> Symbols<'m> {
    pub fn id(&self, global: Global<'m>) -> SymbolId {
        self.ids[&global]
    }
}

pub fn symbol_of(function: FuncId) -> SymbolId {
    SymbolId::new(function.index())
}

/// The global that a constant casts or points into.
pub fn global_behind(value: Value<'_>) -> Option<Global<'_>> {
    std::iter::successors(Some(value), |value| value.operation().map(|_| value.operand(0)))
        .find_map(Value::as_global)
}

pub fn symbol_graph<'m>(
    module: &Module<'m>,
    host: &Host<'_>,
    options: &Options,
) -> (SymbolGraph, Symbols<'m>) {
    let (calls, _) = read::calls(module);
    let globals: IndexVec<SymbolId, Global<'m>> = chain!(
        module.functions().map(|function| function.global()),
        module.variables().map(|variable| variable.global()),
        module.aliases().map(|alias| alias.global()),
        module.ifuncs(),
    )
    .collect();
    let ids = globals.iter_enumerated().map(|(id, &global)| (global, id)).collect();
    let mut symbols =
        Symbols { globals, ids, assembly: None, printf_formats: None, removable: FxHashSet::default() };

    let nodes = symbols.globals.iter_enumerated().map(|(id, &global)| {
        let role = calls.functions.get(FuncId::new(id.index())).map(|function| function.role);
        classify(module, global, role, options)
    });
    let mut reader = Reader {
        symbols: &symbols,
        graph: SymbolGraph { nodes: nodes.collect(), bonds: Vec::new() },
        callees_kind: module.metadata_kind("callees"),
        inline_assembly: Vec::new(),
    };
    symbols.globals.indices().for_each(|id| reader.read(id));
    let Reader { mut graph, inline_assembly, .. } = reader;

    let exposed = exposure::functions(module, inline_assembly.iter().map(|&(_, text)| text));
    add_pointer_calls(&mut graph, &symbols, &calls, &exposed);
    bonds::add(&mut graph, module, &symbols);
    lds::add_bonds(&mut graph, module, &symbols, &calls);
    symbols.assembly = assembly::add(&mut graph, module, &symbols, &inline_assembly);
    symbols.printf_formats = printf::add(&mut graph, module, &symbols);
    symbols.removable = features::add(&mut graph, module, host, &symbols);
    (graph, symbols)
}

fn classify<'m>(module: &Module<'m>, global: Global<'m>, role: Option<Role>, options: &Options) -> Node {
    let code_copying = if global.is_interposable() { Copying::ForRegisters } else { Copying::Allowed };
    let (kind, copying) = match (role, global.as_variable(), global.as_alias()) {
        _ if global.is_declaration() => (Kind::Declaration, Copying::Never),
        (Some(Role::Callable), ..) => (Kind::Function, code_copying),
        (Some(_), ..) => (Kind::Entry, Copying::Never),
        (_, Some(variable), _) => classify_variable(module, variable, options),
        (.., Some(_)) if names_function(global) => (Kind::Alias, code_copying),
        _ => (Kind::Alias, Copying::Never),
    };
    let is_code = role.is_some() || names_function(global);
    let may_externalize =
        if is_code { options.externalizes_address_taken } else { options.externalizes_globals };
    // Stock's grouping ignores who uses an address, so there the symbol gets its hidden alias anyway.
    let stays_local = global.linkage().is_local() && !may_externalize && options.stock_search.is_none();
    Node { kind, copying, confined: stays_local.then_some(Reason::NotExternalized), ..Node::default() }
}

/// Whether it is a function, or a chain of plain aliases that ends in one.
pub fn names_function(global: Global<'_>) -> bool {
    let chain = std::iter::successors(Some(global), |link| link.as_alias()?.aliasee().as_global());
    chain.last().is_some_and(|end| end.as_function().is_some())
}

/// Whether it is an alias that other parts replace with its target. If they declared both, the
/// optimizer would take them for two variables.
fn is_seen_through(global: Global<'_>) -> bool {
    let is_plain = global.as_alias().is_some() && global.address_space() != LDS_ADDRESS_SPACE;
    // The alias goes on naming this module's definition when the linker replaces its target.
    let mut chain =
        std::iter::successors(Some(global), |link| global_behind(link.as_alias()?.aliasee().value()));
    is_plain && !chain.any(Global::is_interposable) && !names_function(global)
}

fn classify_variable<'m>(module: &Module<'m>, variable: GlobalVar<'m>, options: &Options) -> (Kind, Copying) {
    let name = variable.name();
    if variable.is_used_list() || name == reserved_names::DEBUG_ANCHOR {
        return (Kind::Abstract, Copying::Never);
    }
    if STARTUP_LISTS.contains(&&name[..]) {
        return (Kind::Startup, Copying::Never);
    }
    // LDS belongs to a kernel's launch, not to the code object.
    if variable.address_space() == LDS_ADDRESS_SPACE {
        return (Kind::Variable, Copying::Allowed);
    }
    if variable.final_contents().is_none() || variable.linkage() == Linkage::Appending {
        return (Kind::Variable, Copying::Never);
    }
    let is_small = module.size_of(variable.value_type()).is_some_and(|size| size <= COPIED_CONSTANT_BYTES);
    let is_private = variable.linkage().is_local() && variable.section().is_none();
    let is_copied = is_private
        && if options.externalizes_globals {
            is_small && is_only_accessed(variable)
        } else {
            variable.is_unnamed_addr() || is_only_accessed(variable)
        };
    match is_copied {
        true => (Kind::Variable, Copying::Allowed),
        // A table is indexed by the running kernel, so no load from it can be folded.
        false if reserved_names::is_offset_table(&name) => (Kind::Variable, Copying::Never),
        false => (Kind::Foldable, Copying::Never),
    }
}

/// Whether the variable's address is never compared, stored or handed to anyone.
fn is_only_accessed(variable: GlobalVar<'_>) -> bool {
    let mut seen = FxHashSet::default();
    let mut pointers = vec![variable.value()];
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            match user.operation() {
                Some(Opcode::GetElementPtr | Opcode::PointerCast | Opcode::Phi | Opcode::Select) => {
                    pointers.extend(seen.insert(user).then_some(user));
                }
                Some(Opcode::Load) => {}
                Some(Opcode::Store) if user.operand(0) != pointer => {}
                Some(Opcode::Call) if is_memory_transfer(user) => {}
                _ => return false,
            }
        }
    }
    true
}

fn is_memory_transfer(call: Value<'_>) -> bool {
    let callee = call.operands().next_back().and_then(Value::as_function).map(|callee| callee.name());
    callee.is_some_and(|name| name.starts_with(b"llvm.memcpy.") || name.starts_with(b"llvm.memmove."))
}

struct Reader<'a, 'm> {
    symbols: &'a Symbols<'m>,
    graph: SymbolGraph,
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
        let node = &mut self.graph.nodes[id];
        for edges in [&mut node.calls, &mut node.mentions] {
            edges.sort_unstable();
            edges.dedup();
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
fn add_pointer_calls<'m>(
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
        (has_symbol || is_exposed) && !global.is_declaration()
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
