//! What a cut before the optimizer keeps together.

use fixedbitset::FixedBitSet;
use index_vec::index_vec;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Facts;
use crate::model::symbol_graph::{Constraint, Kind, Node, Reason, SymbolGraph, SymbolId};
use crate::plan::groups::{flood, no_symbols, reversed};

pub fn add(graph: &mut SymbolGraph, facts: &Facts) {
    let constraints = [pointer_calls(graph), startup_variables(graph)].concat();
    graph.constraints.extend(constraints);
    let constraints = [lds_outside_kernels(graph, facts), large_callees(graph, facts.large_cost)].concat();
    graph.constraints.extend(constraints);
}

/// One optimizer must see every use of such a function's address, through tables too. Otherwise the function would
/// outlive a vtable that is optimized away, with its warnings and with its LDS in the kernels that call pointers.
pub fn confine_droppable_code(graph: &mut SymbolGraph, facts: &Facts) {
    let nodes = &graph.nodes;
    let is_droppable = |id: &SymbolId| facts.droppable.contains(id.index()) && nodes[*id].is_definition();
    let is_callable = |id: &SymbolId| {
        nodes[*id].kind == Kind::Function || nodes[*id].kind == Kind::Alias && !nodes[*id].calls.is_empty()
    };
    let mentioners = reversed(graph, |node| node.mentions.iter().copied());
    let tables =
        |id: SymbolId| mentioners[id].iter().copied().filter(|id| is_droppable(id) && !nodes[*id].has_code());
    for id in flood(&mut no_symbols(graph), nodes.indices().filter(is_droppable).filter(is_callable), tables)
    {
        graph.nodes[id].confined.get_or_insert(Reason::AddressTaken);
    }
}

/// What `caller` may run without naming it or an alias of it.
fn pointer_targets(graph: &SymbolGraph, caller: SymbolId) -> impl Iterator<Item = SymbolId> {
    let node = &graph.nodes[caller];
    let behind = |&callee: &SymbolId| {
        let target = |&link: &SymbolId| {
            graph.nodes[link].calls.first().copied().filter(|_| graph.nodes[link].kind == Kind::Alias)
        };
        std::iter::successors(Some(callee), target).take(graph.nodes.len())
    };
    let named: FxHashSet<SymbolId> = if node.may_call.is_empty() {
        FxHashSet::default()
    } else {
        node.calls.iter().flat_map(behind).collect()
    };
    node.may_call.iter().copied().filter(move |target| !named.contains(target))
}

/// A pointer call runs its target's original. Only beside that are the kernel's registers, stack and LDS sure to
/// cover it, since a copy would be optimized for other callers.
fn pointer_calls(graph: &SymbolGraph) -> Vec<Constraint> {
    let definitions =
        |caller| pointer_targets(graph, caller).filter(|&target| graph.nodes[target].is_definition());
    let callers = reversed(graph, Node::possible_callees);
    let mut leads_to_one = no_symbols(graph);
    let direct = graph.nodes.indices().filter(|&id| definitions(id).next().is_some());
    flood(&mut leads_to_one, direct, |id| callers[id].iter().copied());

    let launched = graph.nodes.indices().filter(|&id| graph.nodes[id].is_launched());
    let mut constraints = Vec::new();
    for caller in flood(&mut no_symbols(graph), launched, |id| graph.nodes[id].possible_callees()) {
        let on_the_way =
            graph.nodes[caller].possible_callees().filter(|id| leads_to_one.contains(id.index()));
        let constraint = |symbol, cause| Constraint { symbol, cause, reason: Reason::AddressTaken };
        constraints.extend(definitions(caller).map(|target| constraint(caller, target)));
        constraints.extend(
            on_the_way.map(|callee| Constraint { reason: Reason::OnTheWay, ..constraint(caller, callee) }),
        );
    }
    constraints
}

/// The optimizer runs a constructor itself if it has the variables that it sets.
fn startup_variables(graph: &SymbolGraph) -> Vec<Constraint> {
    let mut constraints = Vec::new();
    for list in graph.nodes.indices().filter(|&id| graph.nodes[id].kind == Kind::Startup) {
        let run = flood(&mut no_symbols(graph), [list], |id| graph.nodes[id].possible_callees());
        let mentioned = run.into_iter().flat_map(|id| &graph.nodes[id].mentions);
        let variables = mentioned
            .filter(|&&id| graph.nodes[id].kind == Kind::Variable && !graph.nodes[id].is_copied_data());
        constraints.extend(variables.map(|&symbol| Constraint {
            symbol,
            cause: list,
            reason: Reason::Startup,
        }));
    }
    constraints
}

/// The back end warns and traps where a function uses LDS that no kernel reaches. So neither a constraint nor a caller
/// that no kernel names may take such a function away from all its kernels.
fn lds_outside_kernels(graph: &SymbolGraph, facts: &Facts) -> Vec<Constraint> {
    let nodes = &graph.nodes;
    let launched = || nodes.indices().filter(|&id| nodes[id].is_launched());
    let (mut kernel_of, mut reached) = (index_vec![None; nodes.len()], no_symbols(graph));
    for kernel in launched() {
        flood(&mut reached, [kernel], |id| nodes[id].calls.iter().copied())
            .into_iter()
            .for_each(|id| kernel_of[id] = Some(kernel));
    }
    let uses_lds =
        |id: &SymbolId| nodes[*id].mentions.iter().any(|variable| facts.in_lds.contains(variable.index()));
    let (callers, mut above_lds) = (reversed(graph, |node| node.calls.iter().copied()), no_symbols(graph));
    flood(&mut above_lds, reached.ones().map(SymbolId::new).filter(uses_lds), |id| {
        callers[id].iter().copied()
    });

    let retained = nodes.indices().filter(|id| facts.keeps_unused || facts.retained.contains(id.index()));
    let used = |id: SymbolId| nodes[id].calls.iter().chain(&nodes[id].mentions).copied();
    let emitted = flood(&mut no_symbols(graph), launched().chain(retained), used);
    let mut constraints = Vec::new();
    for symbol in emitted.into_iter().filter(|id| !reached.contains(id.index())) {
        for &cause in nodes[symbol].calls.iter().filter(|callee| above_lds.contains(callee.index())) {
            constraints.push(Constraint { symbol, cause, reason: Reason::OnTheWay });
        }
    }
    let bound = graph
        .constraints
        .iter()
        .chain(&constraints)
        .flat_map(|constraint| [constraint.symbol, constraint.cause]);
    let to_kernel = |cause: SymbolId| {
        Some(Constraint {
            symbol: kernel_of[cause].filter(|&kernel| kernel != cause)?,
            cause,
            reason: Reason::Lds,
        })
    };
    let to_kernels = bound.filter(|id| above_lds.contains(id.index())).filter_map(to_kernel).collect_vec();
    [constraints, to_kernels].concat()
}

fn costs_at_least(graph: &SymbolGraph, function: SymbolId, limit: u64, seen: &mut FixedBitSet) -> bool {
    let (mut found, mut done, mut cost) = (vec![function], 0, 0);
    seen.insert(function.index());
    while let Some(&next) = found.get(done).filter(|_| cost < limit) {
        cost += graph.nodes[next].cost;
        found.extend(graph.nodes[next].calls.iter().filter(|callee| !seen.put(callee.index())));
        done += 1;
    }
    found.iter().for_each(|id| seen.remove(id.index()));
    cost >= limit
}

/// Copies of a large function would multiply the work. Whether one is large depends on nothing but itself and its
/// callees, so an edit regroups no kernel that it does not touch.
pub fn large_callees(graph: &SymbolGraph, large_cost: u64) -> Vec<Constraint> {
    let (callers, mut scratch) = (reversed(graph, |node| node.calls.iter().copied()), no_symbols(graph));
    let shared = graph.nodes.indices().filter(|&id| callers[id].len() > 1);
    let large = shared.filter(|&id| costs_at_least(graph, id, large_cost, &mut scratch)).collect_vec();
    let direct = large.len();
    let above = flood(&mut no_symbols(graph), large, |id| callers[id].iter().copied());
    let constraints = above.into_iter().enumerate().flat_map(|(index, cause)| {
        let reason = if index < direct { Reason::LargeCallee } else { Reason::OnTheWay };
        callers[cause].iter().map(move |&symbol| Constraint { symbol, cause, reason })
    });
    constraints.collect()
}
