use std::collections::BTreeSet;
use std::iter::repeat_n;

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

fn helper(work: u64) -> Body {
    Body { work, inlining: Inlining::Never, name: work, ..Body::default() }
}

/// A kernel's name, its work, and the helpers that it calls.
type Caller = (u64, u64, Vec<usize>);

fn any_kernels() -> impl Strategy<Value = Vec<Caller>> {
    let callees = vec(0..4_usize, 0..3).prop_map(|callees| callees.into_iter().sorted().dedup().collect());
    vec((any::<u64>(), prop_oneof![0..30_u64, 0..3000_u64], callees), 100..300)
}

/// The kernels' names in each unit, and the work of all units against that of the module.
fn packed(callers: &[Caller], helpers: &[u64]) -> (BTreeSet<BTreeSet<u64>>, f64) {
    let entries = callers.iter().map(|caller| (1, caller.2.clone())).collect_vec();
    let bodies = callers.iter().map(|&(name, work, _)| Body { name, work, ..Body::default() });
    let bodies = bodies.chain(helpers.iter().copied().map(helper)).collect();
    let facts = Facts { bodies, ..large_from(100) };
    let cut = checked(&program(&entries, &vec![(1, vec![]); helpers.len()]), &facts);
    let held = cut.units.iter().flat_map(|unit| &unit.held).map(|held| facts.body(held.0).work);
    let whole = facts.bodies.iter().map(|body| body.work + 25).sum::<u64>();
    let names = |unit: &Unit| unit.kernels.iter().map(|&id| facts.body(id).name).collect();
    (cut.units.iter().map(names).collect(), held.sum::<u64>() as f64 / whole as f64)
}

fn any_facts() -> impl Strategy<Value = Facts> {
    let set = || vec(0..40_usize, 0..12).prop_map(FixedBitSet::from_iter);
    let body = (0..3000_u64, 0..3_usize, any::<(bool, u64, u64)>(), 0..3_u32).prop_map(
        |(work, inlining, (is_unsure, name, digest), largest_block)| {
            let inlining = [Inlining::Always, Inlining::ByCost, Inlining::Never][inlining];
            Body { work, inlining, is_unsure, name, digest, largest_block, ..Body::default() }
        },
    );
    (set(), set(), set(), set(), any::<bool>(), 20..400_u64, vec(body, 0..40)).prop_map(
        |(retained, droppable, local, in_lds, keeps_unused, large_cost, bodies)| Facts {
            bodies: bodies.into(),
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

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn units_repeat_little_work(callers in any_kernels(), helpers in vec(0..20_000_u64, 4)) {
        prop_assert!(packed(&callers, &helpers).1 < 1.3);
    }

    #[test]
    fn a_new_kernel_changes_few_packs(callers in any_kernels(), helpers in vec(100..2000_u64, 4)) {
        let (before, after) = (packed(&callers[1..], &helpers).0, packed(&callers, &helpers).0);
        prop_assert!(after.difference(&before).count() <= 3);
    }

    #[test]
    fn packs_do_not_depend_on_the_modules_order(mut callers in any_kernels(), helpers in vec(0..2000_u64, 4)) {
        let before = packed(&callers, &helpers).0;
        callers.reverse();
        prop_assert_eq!(before, packed(&callers, &helpers).0);
    }
}

#[test]
fn a_few_kernels_are_not_packed() {
    let callers = |count| (0..count).map(|name| (name, 5, vec![0])).collect_vec();
    assert_eq!(packed(&callers(5), &[500]).0.len(), 5 + 1);
    assert_eq!(packed(&callers(20), &[500]).0.len(), 1 + 1);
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
fn a_function_is_marked_only_if_its_own_callers_are_elsewhere_and_can_matter() {
    let marked = |body: Body| {
        let graph = program(&[(1, vec![0]), (1, vec![0])], &[(1, vec![1]), (1, vec![])]);
        let bodies = [Body::default(), Body::default(), body, body].into_iter().collect();
        checked(&graph, &Facts { bodies, ..large_from(100) }).units[0].used_elsewhere.clone()
    };
    let small = Body { work: 10, ..Body::default() };
    let large = Body { work: 1000, ..small };
    for body in [large, Body { is_unsure: true, ..small }, Body { inlining: Inlining::Never, ..small }] {
        assert_eq!(marked(body), [SymbolId::new(2)]);
    }
    for body in [small, Body { inlining: Inlining::Always, ..large }] {
        assert!(marked(body).is_empty());
    }
}

#[test]
fn a_function_knows_the_larger_blocks_of_other_units() {
    let graph = program(&[(1, vec![0]), (1, vec![0])], &[(1, vec![1]), (1, vec![])]);
    let kernel = |largest_block| Body { largest_block, ..Body::default() };
    let bodies = [kernel(64), kernel(512), Body::default(), helper(1)].into_iter().collect();
    let cut = checked(&graph, &Facts { bodies, ..large_from(100) });
    assert_eq!(cut.units[0].larger_blocks, [(SymbolId::new(3), 512)]);
    assert_eq!(cut.units[1].larger_blocks, []);
}

#[test]
fn too_many_copies_are_refused() {
    let chain = (1..=2000).map(|next| (0, Vec::from_iter((next < 2000).then_some(next)))).collect_vec();
    assert_eq!(plan(&mut program(&vec![(1, vec![0]); 1000], &chain), &large_from(100)), Err(TooMuchCopying));
}

#[test]
fn a_helper_that_gets_its_callers_variables_is_expected_to_be_inlined() {
    let units = |gets_local| {
        let helper = Body { work: 1000, has_pointer_parameter: true, gets_local, ..Body::default() };
        let bodies = repeat_n(Body::default(), 9).chain([helper]).collect();
        checked(&program(&vec![(1, vec![0]); 9], &[(1, vec![])]), &Facts { bodies, ..large_from(100) })
            .units
            .len()
    };
    assert_eq!((units(true), units(false)), (9 + 1, 1 + 1));
}
