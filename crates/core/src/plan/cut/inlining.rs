//! Foresees what the inliner will do. A wrong guess costs time or hits, and cannot give wrong code.

use std::hash::BuildHasher;

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxBuildHasher;

use super::{Body, Facts, Inlining};
use crate::model::symbol_graph::{SymbolGraph, SymbolId};
use crate::plan::groups::no_symbols;

/// The inliner takes about 500 instructions on this target, and fewer at a call that is seldom made.
const ALWAYS_INLINED_WORK: u64 = 300;
/// It takes many times that to keep a caller's variables in registers.
const INLINED_FOR_LOCALS_WORK: u64 = 3000;

pub struct Forecast {
    /// Inlined into each caller, and alike whatever other callers there are.
    pub inlined: FixedBitSet,
    /// Likely to stay functions of their own.
    pub outlined: FixedBitSet,
    /// Of each body, together with all that it calls.
    pub digests: IndexVec<SymbolId, u64>,
}

/// Each cycle of calls, or lone symbol, after those that it calls.
fn callees_first(graph: &SymbolGraph) -> impl Iterator<Item = Vec<SymbolId>> {
    let mut calls = DiGraph::<(), ()>::new();
    graph.nodes.iter().for_each(|_| _ = calls.add_node(()));
    for (caller, node) in graph.nodes.iter_enumerated() {
        calls.extend_with_edges(node.calls.iter().map(|callee| (caller.raw(), callee.raw())));
    }
    kosaraju_scc(&calls).into_iter().map(|cycle| cycle.iter().map(|id| SymbolId::new(id.index())).collect())
}

pub fn forecast(graph: &SymbolGraph, facts: &Facts) -> Forecast {
    let (nodes, order) = (&graph.nodes, callees_first(graph).collect::<Vec<_>>());
    // What must be inlined goes first, and hands its calls to each of its callers.
    let (mut callers, mut gets_local) = (index_vec![0_u32; nodes.len()], no_symbols(graph));
    for &id in order.iter().flatten().rev() {
        let body = facts.body(id);
        let count = if body.inlining == Inlining::Always { callers[id] } else { 1 };
        nodes[id].calls.iter().for_each(|&callee| callers[callee] = callers[callee].saturating_add(count));
        gets_local.set(id.index(), body.has_pointer_parameter && (body.gets_local || gets_local[id.index()]));
        // It may pass the address on.
        if gets_local[id.index()] {
            gets_local.extend(nodes[id].calls.iter().map(|callee| callee.index()));
        }
    }
    let (mut inlined, mut outlined) = (no_symbols(graph), no_symbols(graph));
    // Each body with what is inlined into it.
    let mut grown = index_vec![Body::default(); nodes.len()];
    for cycle in order {
        let grow = |&id: &SymbolId| {
            let mut body = facts.body(id);
            for &callee in &nodes[id].calls {
                // A sum, since callees stand in the module's order.
                body.digest = body.digest.wrapping_add(FxBuildHasher.hash_one(grown[callee].digest));
                if !outlined.contains(callee.index()) {
                    body.work = body.work.saturating_add(grown[callee].work);
                    body.is_unsure |= grown[callee].is_unsure;
                }
            }
            body
        };
        for (&id, body) in cycle.iter().zip(cycle.iter().map(grow).collect::<Vec<_>>()) {
            let limit = if gets_local[id.index()] { INLINED_FOR_LOCALS_WORK } else { ALWAYS_INLINED_WORK };
            let (is_inlined, is_outlined) = match body.inlining {
                _ if cycle.len() > 1 || nodes[id].calls.contains(&id) => (false, true),
                Inlining::Always => (true, false),
                Inlining::Never => (false, true),
                Inlining::ByCost if body.work <= limit => {
                    (!body.is_unsure && body.work <= ALWAYS_INLINED_WORK, false)
                }
                // A function's only call is inlined at any size.
                Inlining::ByCost => (false, callers[id] > 1),
            };
            inlined.set(id.index(), is_inlined);
            outlined.set(id.index(), is_outlined);
            grown[id] = body;
        }
    }
    Forecast { inlined, outlined, digests: grown.iter().map(|body| body.digest).collect() }
}
