//! What the planners' property tests share.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::model::symbol_graph::{Copying, Kind, Node, Reason, SymbolGraph, SymbolId};

/// The same `cases` inputs on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` still override it.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Functions first, as in a module.
const SPECIES: [(Kind, Copying); 16] = [
    (Kind::Entry, Copying::Never),
    (Kind::Entry, Copying::Never),
    (Kind::Entry, Copying::Never),
    (Kind::Function, Copying::Allowed),
    (Kind::Function, Copying::Allowed),
    (Kind::Function, Copying::Allowed),
    (Kind::Function, Copying::Allowed),
    (Kind::Function, Copying::ForRegisters),
    (Kind::Function, Copying::Never),
    (Kind::Declaration, Copying::Never),
    (Kind::Alias, Copying::Allowed),
    (Kind::Variable, Copying::Allowed),
    (Kind::Variable, Copying::Never),
    (Kind::Foldable, Copying::Never),
    (Kind::Startup, Copying::Never),
    (Kind::Abstract, Copying::Allowed),
];

fn connect(graph: &mut SymbolGraph, from: SymbolId, to: SymbolId, how: u32) {
    let (source, target) = (graph.nodes[from].clone(), graph.nodes[to].kind);
    let is_callable = matches!(target, Kind::Function | Kind::Declaration | Kind::Alias);
    let calls_pointers =
        source.has_code() || matches!(source.kind, Kind::Declaration | Kind::Startup | Kind::Abstract);
    match how {
        _ if source.kind == Kind::Alias && target == Kind::Function && source.calls.is_empty() => {
            graph.nodes[from].calls.push(to);
            graph.keep_together(from, to, Reason::Alias);
        }
        0..16 if source.has_code() && is_callable => graph.nodes[from].calls.push(to),
        16..20 if calls_pointers && (is_callable || target == Kind::Abstract) => {
            graph.nodes[from].may_call.push(to)
        }
        _ if !source.is_definition() || target == Kind::Abstract => {}
        20..29 => graph.nodes[from].mentions.push(to),
        29 => graph.keep_together(from, to, Reason::Comdat),
        30 => graph.pin(from, to, Reason::Assembly),
        31 => graph.nodes[from].confined = Some(Reason::NotExternalized),
        _ => {}
    }
}

pub fn any_graph() -> impl Strategy<Value = SymbolGraph> {
    let nodes = vec((0..SPECIES.len(), 0..40_u64), 1..40);
    (nodes, vec(any::<(Index, Index)>().prop_flat_map(|ends| (Just(ends), 0..32_u32)), 0..120)).prop_map(
        |(nodes, edges)| {
            let node = |(species, cost): (usize, u64)| {
                let node = Node { kind: SPECIES[species].0, copying: SPECIES[species].1, ..Node::default() };
                Node { cost: if node.has_code() { cost } else { 0 }, ..node }
            };
            let mut graph = SymbolGraph {
                nodes: nodes.into_iter().sorted().map(node).collect(),
                constraints: Vec::new(),
            };
            for ((from, to), how) in edges {
                let [from, to] = [from, to].map(|end| SymbolId::new(end.index(graph.nodes.len())));
                connect(&mut graph, from, to, how);
            }
            graph
        },
    )
}

/// Kernels, then helpers, each given by its cost and callees.
pub fn program(kernels: &[(u64, Vec<usize>)], helpers: &[(u64, Vec<usize>)]) -> SymbolGraph {
    let node = |kind, copying, (cost, callees): &(u64, Vec<usize>)| {
        let calls = callees.iter().map(|callee| SymbolId::new(kernels.len() + callee)).collect();
        Node { kind, copying, cost: *cost, calls, ..Node::default() }
    };
    let entries = kernels.iter().map(|kernel| node(Kind::Entry, Copying::Never, kernel));
    let others = helpers.iter().map(|helper| node(Kind::Function, Copying::Allowed, helper));
    SymbolGraph { nodes: entries.chain(others).collect(), constraints: Vec::new() }
}
