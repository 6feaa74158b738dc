use proptest::collection::vec;
use proptest::prelude::*;

use super::phases::Phases;
use super::timeline::{Event, Node, NodeId, Timeline};
use super::{Condition, check};
use crate::model::flow::Site;
use crate::plan::testing::seeded;

const VARIABLES: usize = 4;
const RELEASE: Event = Event::Fence { releases: true, acquires: false };
const ACQUIRE: Event = Event::Fence { releases: false, acquires: true };
const BARRIER: [Event; 4] = [RELEASE, Event::Signal, Event::Wait, ACQUIRE];

/// Statements in a row, with extra edges from the end of one to the start of another.
fn timeline(statements: &[Vec<Event>], jumps: &[(usize, usize)]) -> Timeline {
    let mut timeline = Timeline::default();
    let site = Site { function: 0usize.into(), op: 0usize.into() };
    let mut starts = Vec::new();
    for statement in statements.iter().chain([&Vec::new()]) {
        starts.push(timeline.nodes.next_idx());
        for &event in [Event::Nothing].iter().chain(statement) {
            let node = timeline.add(Node { event, site, is_uniform: true });
            timeline.successors[node].push(node + 1);
        }
    }
    timeline.successors.last_mut().unwrap().clear();
    for &(from, to) in jumps {
        let pick = |index: usize| -> NodeId { starts[index % starts.len()] };
        timeline.successors[pick(from)].push(pick(to));
    }
    timeline
}

fn timelines() -> impl Strategy<Value = Timeline> {
    let access = || (0..VARIABLES).prop_map(|variable| Event::Access(1 << variable));
    let statement = prop_oneof![
        5 => access().prop_map(|access| vec![access]),
        5 => Just(BARRIER.to_vec()),
        1 => (0..4usize).prop_map(|from| if from < 2 { BARRIER[1..].to_vec() } else { BARRIER[..3].to_vec() }),
        2 => access().prop_map(|access| vec![RELEASE, Event::Signal, access, Event::Wait, ACQUIRE]),
    ];
    (vec(statement, 1..10), vec((0..16usize, 0..16usize), 0..3))
        .prop_map(|(statements, jumps)| timeline(&statements, &jumps))
}

fn verdict(timeline: &Timeline, waived: Option<Condition>) -> Result<(), String> {
    check::phases(timeline, &Phases::new(timeline, waived).unwrap().live, VARIABLES)
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn variables_without_a_common_phase_never_meet(timeline in timelines()) {
        prop_assert_eq!(verdict(&timeline, None), Ok(()));
    }
}

#[test]
fn a_fenced_barrier_parts_two_variables() {
    let statements = [vec![Event::Access(1)], BARRIER.to_vec(), vec![Event::Access(2)]];
    assert_eq!(Phases::new(&timeline(&statements, &[]), None).unwrap().live, [1, 2]);
    let in_a_loop = Phases::new(&timeline(&statements, &[(3, 0)]), None).unwrap();
    assert_eq!(in_a_loop.live, [1, 3]);
}

#[test]
fn the_checker_sees_each_waived_condition() {
    let [a, b] = [1, 2].map(Event::Access);
    for (condition, events) in [
        (Condition::Fenced, vec![a, Event::Signal, Event::Wait, b]),
        (Condition::SplitWindow, vec![RELEASE, Event::Signal, a, Event::Wait, ACQUIRE, b]),
        (Condition::LiveBetween, [&[a][..], &BARRIER, &[b], &BARRIER, &[a]].concat()),
    ] {
        let timeline = timeline(&[events], &[]);
        assert_eq!(verdict(&timeline, None), Ok(()));
        assert!(verdict(&timeline, Some(condition)).is_err(), "{condition:?}");
    }
}

#[test]
fn unpaired_halves_rule_the_kernel_out() {
    for events in [vec![Event::Wait], vec![Event::Signal, Event::Signal, Event::Wait]] {
        assert!(Phases::new(&timeline(&[events], &[]), None).is_err());
    }
}
