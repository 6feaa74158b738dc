use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;

use super::check::check;
use super::*;
use crate::plan::testing::{any_graph, program, seeded};

fn checked(graph: &SymbolGraph, facts: &Facts) -> Cut {
    let mut graph = graph.clone();
    let cut = plan(&mut graph, facts).unwrap();
    assert_eq!(check(&graph, facts, &cut), Ok(()));
    cut
}

fn large_from(large_cost: u64) -> Facts {
    Facts { large_cost, ..Facts::default() }
}

fn kernels(cut: &Cut) -> Vec<Vec<usize>> {
    cut.units.iter().map(|unit| unit.kernels.iter().map(|id| id.index()).collect()).collect()
}

fn any_facts() -> impl Strategy<Value = Facts> {
    let set = || vec(0..40_usize, 0..12).prop_map(FixedBitSet::from_iter);
    (set(), set(), set(), set(), any::<bool>(), 20..400_u64).prop_map(
        |(retained, droppable, local, in_lds, keeps_unused, large_cost)| Facts {
            retained,
            droppable,
            local,
            in_lds,
            keeps_unused,
            large_cost,
        },
    )
}

fn any_callers(count: usize) -> impl Strategy<Value = Vec<(u64, Vec<usize>)>> {
    vec(
        (
            1..50_u64,
            vec(0..12_usize, 0..3).prop_map(|callees| callees.into_iter().sorted().dedup().collect()),
        ),
        count,
    )
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn every_cut_is_valid(graph in any_graph(), facts in any_facts()) {
        checked(&graph, &facts);
    }

    #[test]
    fn an_edit_to_a_kernels_own_body_changes_no_other_unit(mut entries in any_callers(6), helpers in any_callers(12), large in 20..300_u64) {
        let before = checked(&program(&entries, &helpers), &large_from(large));
        entries[0].0 += 1000;
        let after = checked(&program(&entries, &helpers), &large_from(large));
        prop_assert_eq!(&before.units[0].held, &after.units[0].held);
        prop_assert_eq!(&before.units[1..], &after.units[1..]);
    }
}

#[test]
fn only_a_large_callee_keeps_its_kernels_together() {
    let graph =
        program(&[(1, vec![0]), (1, vec![0, 2]), (1, vec![2])], &[(60, vec![1]), (40, vec![]), (99, vec![])]);
    let cut = checked(&graph, &large_from(100));
    assert_eq!(kernels(&cut), [vec![0, 1], vec![2], vec![]]);
    assert_eq!(cut.units[0].causes, [(SymbolId::new(3), Reason::LargeCallee)]);
    assert_eq!(kernels(&checked(&graph, &large_from(101))), [vec![0], vec![1], vec![2], vec![]]);
}

#[test]
fn a_function_is_marked_only_if_its_own_callers_are_elsewhere() {
    let cut =
        checked(&program(&[(1, vec![0]), (1, vec![0])], &[(1, vec![1]), (1, vec![])]), &large_from(100));
    assert_eq!(cut.units[0].used_elsewhere, [SymbolId::new(2)]);
}

#[test]
fn too_many_copies_are_refused() {
    let chain = (1..=2000).map(|next| (0, Vec::from_iter((next < 2000).then_some(next)))).collect_vec();
    assert_eq!(plan(&mut program(&vec![(1, vec![0]); 1000], &chain), &large_from(100)), Err(TooMuchCopying));
}
