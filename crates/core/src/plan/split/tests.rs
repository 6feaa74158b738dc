use std::collections::BTreeSet;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::check::check;
use super::*;
use crate::model::symbol_graph::{Copying, Kind, Node};
use crate::plan::groups::{flood, no_symbols};
use crate::plan::testing::{any_graph, program, seeded};

fn stock_view(graph: &SymbolGraph) -> Vec<StockFunction> {
    let describe = |node: &Node| StockFunction {
        unique: (node.copying == Copying::ForRegisters).then_some(Reason::NotFinal),
        is_pointer_target: node.kind == Kind::Function && node.cost % 2 == 1,
        has_unknown_call: !node.may_call.is_empty(),
        callees: node.calls.iter().copied().filter(|&callee| graph.nodes[callee].has_code()).collect(),
    };
    graph.nodes.iter().take_while(|node| node.has_code()).map(describe).collect()
}

fn checked(graph: &SymbolGraph, parts: usize, search: Option<StockSearch>) -> Plan {
    let (mut graph, functions) = (graph.clone(), stock_view(graph));
    let plan = plan(
        &mut graph,
        parts,
        &search.map_or(Grouping::Balanced, |search| Grouping::Stock(search, &functions)),
    );
    assert_eq!(check(&graph, &plan, parts), Ok(()));
    plan
}

/// The ids stand for the hashes of names.
fn stable(graph: &SymbolGraph, parts: usize) -> Plan {
    let (hashes, mut graph) = ((0..graph.nodes.len() as u64).collect_vec(), graph.clone());
    let plan = plan(&mut graph, parts, &Grouping::Stable(&hashes));
    assert_eq!(check(&graph, &plan, parts), Ok(()));
    plan
}

fn costs(plan: &Plan) -> Vec<u64> {
    plan.parts.iter().map(|part| part.cost).collect()
}

fn heaviest_and_total(costs: &[u64]) -> (u64, u64) {
    (costs.iter().copied().max().unwrap(), costs.iter().sum())
}

fn cost_of(graph: &SymbolGraph, roots: impl Iterator<Item = usize>) -> u64 {
    let (mut held, mut pending) = (BTreeSet::new(), roots.map(SymbolId::new).collect_vec());
    while let Some(id) = pending.pop() {
        if held.insert(id) {
            pending.extend(&graph.nodes[id].calls);
        }
    }
    held.into_iter().map(|id| graph.nodes[id].cost).sum()
}

/// Kernels that between them call every helper.
fn any_program(
    kernels: std::ops::Range<usize>,
    helpers: usize,
) -> impl Strategy<Value = (usize, SymbolGraph)> {
    let function = move |most| (1..100_u64, vec(0..helpers, 0..most));
    (vec(function(4), kernels), vec(function(2), helpers)).prop_map(|(kernels, helpers)| {
        let mut graph = program(&kernels, &helpers);
        let mut called = no_symbols(&graph);
        flood(&mut called, (0..kernels.len()).map(SymbolId::new), |id| graph.nodes[id].calls.clone());
        called
            .zeroes()
            .for_each(|uncalled| graph.nodes[uncalled] = Node { kind: Kind::Abstract, ..Node::default() });
        (kernels.len(), graph)
    })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn balanced_plans_are_valid_and_repeatable(graph in any_graph(), parts in 1..6_usize) {
        prop_assert_eq!(checked(&graph, parts, None), checked(&graph, parts, None));
    }

    #[test]
    fn stable_plans_are_valid_with_large_callees(mut graph in any_graph(), parts in 1..6_usize, scale in 1..2000_u64) {
        graph.nodes.iter_mut().for_each(|node| node.cost *= scale);
        stable(&graph, parts);
    }

    #[test]
    fn a_kernel_that_grows_changes_one_stable_part((kernels, mut graph) in any_program(1..20, 10), edited: Index) {
        let (before, edited) = (stable(&graph, 4), edited.index(kernels));
        graph.nodes[edited].cost += 1_000_000;
        let after = stable(&graph, 4);
        let changed = before.parts.iter().zip(&after.parts).positions(|(old, new)| old != new);
        prop_assert_eq!(changed.collect_vec(), [edited % 4]);
    }

    #[test]
    fn stock_plans_are_valid(
        graph in any_graph(),
        parts in 1..6_usize,
        max_depth in 0..4_u32,
        large_threshold in select(&[0.0_f32, 0.3, 2.0][..]),
    ) {
        checked(&graph, parts, Some(StockSearch { max_depth, large_threshold, merge_threshold: 0.5 }));
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn few_kernels_get_the_best_split_there_is((kernels, graph) in any_program(1..8, 10), parts in 2..4_usize) {
        let score = |places: Vec<usize>| {
            let cost = |part| cost_of(&graph, places.iter().positions(|&place| place == part));
            heaviest_and_total(&(0..parts).map(cost).collect_vec())
        };
        let best = (0..kernels).map(|_| 0..parts).multi_cartesian_product().map(score).min();
        prop_assert_eq!(Some(heaviest_and_total(&costs(&checked(&graph, parts, None)))), best);
    }

    #[test]
    fn many_kernels_do_as_well_as_under_stock((_, graph) in any_program(17..60, 40), parts in 2..9_usize) {
        let mut graph = graph;
        // Stock's view lists every function, and so needs the unused ones to be functions.
        graph.nodes.iter_mut().filter(|node| !node.has_code()).for_each(|node| *node = Node::default());
        let [ours, stock] = [None, Some(StockSearch::default())].map(|search| heaviest_and_total(&costs(&checked(&graph, parts, search))).0);
        prop_assert!(ours <= stock + stock / 50, "{ours} against {stock}");
    }
}

#[test]
fn only_a_large_callee_keeps_stable_kernels_together() {
    let kernels = [(1, Vec::new()), (1, vec![0]), (1, vec![0])];
    let with_callee = |cost| costs(&stable(&program(&kernels, &[(cost, Vec::new())]), 3));
    assert_eq!(with_callee(9_999), [1, 10_000, 10_000]);
    assert_eq!(with_callee(10_000), [1, 10_002, 0]);
}

#[test]
fn libraries_stay_whole_under_a_common_runtime() {
    // Kernels of 24 libraries take turns in the module; helper 0 is the runtime.
    let kernels = (0..192).map(|kernel| (10, vec![0, 1 + kernel % 24])).collect_vec();
    let plan = checked(&program(&kernels, &vec![(200, Vec::new()); 25]), 8, None);
    assert_eq!(costs(&plan), [200 + 3 * (200 + 8 * 10); 8]);
}

#[test]
fn nothing_is_duplicated_when_one_kernel_outweighs_the_rest() {
    let kernels = [(5000, Vec::new())].into_iter().chain(vec![(10, vec![0]); 30]).collect_vec();
    assert_eq!(costs(&checked(&program(&kernels, &[(100, Vec::new())]), 4, None)), [5000, 400, 0, 0]);
}

#[test]
fn an_interposable_callee_ties_its_callers_but_a_pointer_call_does_not() {
    let mut graph = program(&[(10, vec![0]), (10, vec![0]), (10, Vec::new())], &[(1, Vec::new())]);
    let weak = SymbolId::new(3);
    graph.nodes[weak].copying = Copying::ForRegisters;
    graph.nodes[2].may_call.push(weak);
    let plan = checked(&graph, 3, None);
    assert_eq!(costs(&plan), [21, 11, 0]);
    assert_eq!(plan.clusters[0].causes, [(weak, Reason::Interposable)]);
}

#[test]
fn stock_merges_large_clusters_and_fills_parts_from_the_last() {
    let graph = program(&[(2, vec![0]), (2, vec![0]), (3, Vec::new())], &[(12, Vec::new())]);
    let search = StockSearch { max_depth: 0, large_threshold: 1.2, merge_threshold: 0.5 };
    assert_eq!(costs(&checked(&graph, 3, Some(search))), [0, 3, 16]);
    assert_eq!(costs(&checked(&graph, 3, Some(StockSearch { large_threshold: 0.0, ..search }))), [3, 14, 14]);
}

#[test]
fn stock_s_search_ends_where_every_cluster_would_fork() {
    let kernels = (0..80).map(|kernel| (1, vec![0, 1 + kernel])).collect_vec();
    let search = StockSearch { max_depth: 0, large_threshold: 0.01, merge_threshold: 0.9 };
    let plan = checked(&program(&kernels, &vec![(100, Vec::new()); 81]), 400, Some(search));
    assert_eq!(heaviest_and_total(&costs(&plan)).0, 201);
}

#[test]
fn a_deep_chain_needs_no_stack() {
    let links = (0..100_000_usize).map(|link| (1, Vec::from_iter(link.checked_sub(1)))).collect_vec();
    let plan = checked(&program(&[(1, vec![99_999]), (1, vec![10])], &links), 2, None);
    assert_eq!(costs(&plan), [100_001, 12]);
}

#[test]
fn the_checker_notices_each_kind_of_fault() {
    let mut graph = program(&[(10, vec![0]), (10, vec![0])], &[(1, Vec::new()), (1, Vec::new())]);
    let [callee, target] = [2, 3].map(SymbolId::new);
    let counter = graph.nodes.push(Node { kind: Kind::Variable, copying: Copying::Never, ..Node::default() });
    for kernel in &mut graph.nodes.raw[..2] {
        kernel.may_call.push(target);
        kernel.mentions.push(counter);
    }
    let plan = checked(&graph, 2, None);
    let complaint = |damage: &dyn Fn(&mut SymbolGraph, &mut Plan)| {
        let (mut graph, mut plan) = (graph.clone(), plan.clone());
        damage(&mut graph, &mut plan);
        check(&graph, &plan, 2).unwrap_err()
    };
    let drop_from_second = |plan: &mut Plan, id| {
        plan.parts[1].held.retain(|held| held.0 != id);
        plan.parts[1].cost -= 1;
    };
    assert!(complaint(&|_, plan| drop_from_second(plan, callee)).contains("cannot count its registers"));
    assert!(complaint(&|_, plan| drop_from_second(plan, target)).contains("cannot count its registers"));
    assert!(complaint(&|_, plan| plan.parts[1].held[1].1 = Holding::Original).contains("exactly once"));
    assert!(complaint(&|_, plan| plan.parts[1].held.push((counter, Holding::Copy))).contains("must not be"));
    assert!(complaint(&|_, plan| plan.parts[1].declared.clear()).contains("but uses"));
    assert!(complaint(&|_, plan| plan.shared.clear()).contains("does not offer it"));
    assert!(
        complaint(&|graph, _| graph.nodes[callee].copying = Copying::ForRegisters)
            .contains("only its original")
    );
    assert!(
        complaint(&|graph, _| graph.keep_together(SymbolId::new(1), counter, Reason::Comdat))
            .contains("is parted")
    );
}
