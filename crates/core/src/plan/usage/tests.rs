use index_vec::{IndexVec, index_vec};
use proptest::collection::vec;
use proptest::prelude::*;

use super::norecurse::{Exposure, proven};
use super::*;
use crate::model::calls::{Calls, FunctionCalls};
use crate::model::frame::{FrameObject, Reason};
use crate::model::usage::{CallSite, Own};
use crate::plan::testing::seeded;

const ASSUMED: Assumptions = Assumptions { call_bytes: 700, dynamic_alloca_bytes: 90 };

fn function(frame_bytes: u64, vgprs: u32, callees: &[usize]) -> Node {
    Node {
        symbol: Default::default(),
        body: Body::Compiled(Own { frame_bytes, vgprs, ..Own::default() }),
        is_entry: false,
        is_norecurse: false,
        calls_alias: false,
        limits: Default::default(),
        frame: Vec::new(),
        pressure: None,
        parking_agprs: 0,
        calls: callees
            .iter()
            .map(|&callee| CallSite { callee: FuncId::new(callee), is_tail: false })
            .collect(),
    }
}

fn any_body() -> impl Strategy<Value = Body> {
    let rarely = || proptest::bool::weighted(0.15);
    let own = ([(); 5].map(|()| 0..6u32), [rarely(), rarely(), rarely()], 0..300u64).prop_map(
        |(
            [sgprs, vgprs, agprs, sgpr_spills, vgpr_spills],
            [uses_vcc, uses_flat_scratch, has_dynamic_alloca],
            frame_bytes,
        )| Own {
            sgprs,
            vgprs,
            agprs,
            uses_vcc,
            uses_flat_scratch,
            frame_bytes,
            has_dynamic_alloca,
            sgpr_spills,
            vgpr_spills,
            saved_vgprs: 0,
        },
    );
    let others = proptest::sample::select(vec![
        Body::External,
        Body::Failed,
        Body::KnownPointer,
        Body::UnknownPointer,
    ]);
    prop_oneof![5 => own.prop_map(Body::Compiled), 1 => others]
}

fn any_nodes() -> impl Strategy<Value = Nodes> {
    (1..14usize).prop_flat_map(|count| {
        let call = (0..count, any::<bool>())
            .prop_map(|(callee, is_tail)| CallSite { callee: FuncId::new(callee), is_tail });
        let node = (any_body(), any::<[bool; 2]>(), vec(call, 0..3)).prop_map(
            |(body, [is_entry, is_norecurse], calls)| Node {
                body,
                is_entry,
                is_norecurse,
                calls,
                ..function(0, 0, &[])
            },
        );
        vec(node, count).prop_map(Nodes::from)
    })
}

fn figures(totals: &Totals, id: FuncId) -> ([u32; 7], u64, bool) {
    let Totals { sgprs, vgprs, agprs, vcc, flat_scratch, recursion, callee_vgpr_spills, .. } = totals;
    let peaks =
        [sgprs, vgprs, agprs, vcc, flat_scratch, recursion, callee_vgpr_spills].map(|peaks| peaks.value(id));
    (peaks, totals.stack.bytes(id), totals.needs_dynamic_stack(id))
}

/// The deepest stack of any chain of calls that repeats no function, by trying them all.
fn deepest_chain(nodes: &Nodes, chain: &mut Vec<FuncId>, id: FuncId) -> u64 {
    chain.push(id);
    let fresh: Vec<FuncId> = nodes[id].callees().filter(|callee| !chain.contains(callee)).collect();
    let below = fresh.into_iter().map(|callee| deepest_chain(nodes, chain, callee)).max();
    chain.pop();
    nodes[id].own().frame_bytes + below.unwrap_or(0)
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn totals_pass_the_checker(nodes in any_nodes()) {
        prop_assert_eq!(check(&nodes, ASSUMED, &Totals::new(&nodes, ASSUMED)), Ok(()));
    }

    #[test]
    fn the_largest_objects_are_those_of_all_that_is_reached(
        mut nodes in any_nodes(),
        frames in vec(vec((0..9u64, 0..3usize), 0..5), 14),
    ) {
        let reasons = [Reason::Volatile, Reason::Registers, Reason::RunTimeSize];
        for (node, frame) in nodes.iter_mut().zip(frames) {
            node.frame = frame.into_iter().map(|(bytes, reason)| FrameObject::unnamed(bytes, reasons[reason])).collect();
        }
        let (totals, calls) = (Totals::new(&nodes, ASSUMED), usage::call_graph(&nodes));
        for id in nodes.indices() {
            let reached = calls.below([id]).ones().map(FuncId::new).collect::<Vec<_>>();
            let all = reached.into_iter().flat_map(|id| (0..nodes[id].frame.len()).map(move |index| (id, index)));
            prop_assert_eq!(totals.scratch.below(id), scratch::choose(&nodes, all));
        }
    }

    #[test]
    fn the_order_of_functions_does_not_matter(
        (nodes, order) in any_nodes().prop_flat_map(|nodes| {
            let order = Just(nodes.indices().collect::<Vec<_>>()).prop_shuffle();
            (Just(nodes), order)
        })
    ) {
        let mut moved = nodes.clone();
        for (id, node) in nodes.iter_enumerated() {
            let calls = node.calls.iter().map(|call| CallSite { callee: order[call.callee.index()], ..*call });
            moved[order[id.index()]] = Node { calls: calls.collect(), ..node.clone() };
        }
        let (before, after) = (Totals::new(&nodes, ASSUMED), Totals::new(&moved, ASSUMED));
        for id in nodes.indices() {
            prop_assert_eq!(figures(&before, id), figures(&after, order[id.index()]));
        }
    }

    #[test]
    fn the_stack_covers_every_chain_and_is_exact_unless_it_says_otherwise(nodes in any_nodes()) {
        let totals = Totals::new(&nodes, Assumptions::default());
        for id in nodes.indices() {
            let deepest = deepest_chain(&nodes, &mut Vec::new(), id);
            prop_assert!(totals.stack.bytes(id) >= deepest);
            prop_assert!(totals.stack.bytes(id) == deepest || totals.stack.sums_a_cycle(id));
        }
    }
}

#[test]
fn the_checker_notices_wrong_totals() {
    let nodes = index_vec![function(8, 1, &[1]), function(16, 2, &[])];
    for other in [function(16, 3, &[]), function(20, 2, &[]), function(16, 2, &[1])] {
        let totals = Totals::new(&index_vec![nodes[0].clone(), other], ASSUMED);
        assert!(check(&nodes, ASSUMED, &totals).is_err());
    }
}

#[test]
fn a_cycle_counts_each_frame_once_wherever_it_is_entered() {
    let nodes = index_vec![function(80, 1, &[2]), function(272, 61, &[0]), function(8, 2, &[1])];
    let totals = Totals::new(&nodes, ASSUMED);
    for id in nodes.indices() {
        assert_eq!(
            (totals.known_stack.bytes(id), totals.stack.bytes(id), totals.vgprs.value(id)),
            (360, 1060, 61)
        );
    }
    assert_eq!(totals.stack.path(&nodes, FuncId::new(0)).steps, [0, 2, 1]);
}

#[test]
fn a_deep_chain_needs_no_stack_and_gets_short_paths() {
    const DEPTH: usize = 100_000;
    let links = (1..DEPTH).map(|next| function(4, 1, &[next]));
    let nodes: Nodes = links.chain([function(4, 9, &[])]).collect();
    let (totals, top) = (Totals::new(&nodes, ASSUMED), FuncId::new(0));
    assert_eq!(totals.stack.bytes(top), 4 * DEPTH as u64);
    for path in [totals.vgprs.path(top), totals.stack.path(&nodes, top)] {
        assert_eq!((path.steps.len(), path.omitted), (LONGEST_PATH, DEPTH - LONGEST_PATH));
        assert_eq!(path.steps.last(), Some(&FuncId::new(DEPTH - 1)));
    }
}

#[test]
fn outside_code_can_close_a_cycle() {
    let defined = |callees: &[usize]| FunctionCalls {
        is_defined: true,
        direct: callees.iter().map(|&callee| FuncId::new(callee)).collect(),
        ..FunctionCalls::default()
    };
    let declared = FunctionCalls { calls_unknown: true, ..FunctionCalls::default() };
    let functions =
        index_vec![defined(&[2]), defined(&[2]), declared, defined(&[4]), defined(&[]), defined(&[])];
    let (local, named) = (Exposure::default(), Exposure { can_be_named: true, can_be_replaced: false });
    let exposures =
        index_vec![local, named, named, named, Exposure { can_be_replaced: true, ..named }, named];
    assert_eq!(proven(&Calls { functions, targets: IndexVec::new() }, &exposures), [0, 5]);
}
