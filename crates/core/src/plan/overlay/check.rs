//! A slow validator of phases that knows nothing of them: for each pair that is said to be apart, it
//! searches the timeline for a path on which the two could meet.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::VarMask;
use super::timeline::{Event, NodeId, Timeline};

/// Whether a path from `start` takes the automaton from state 0 to `goal`.
fn has_path(timeline: &Timeline, start: NodeId, goal: u8, step: impl Fn(u8, Event) -> Vec<u8>) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![(start, 0)];
    while let Some((node, state)) = pending.pop() {
        if seen.insert((node, state)) {
            let states = step(state, timeline.nodes[node].event);
            if states.contains(&goal) {
                return true;
            }
            pending.extend(timeline.successors[node].iter().copied().cartesian_product(states));
        }
    }
    false
}

fn touches(event: Event, variable: usize) -> bool {
    matches!(event, Event::Access(variables) if variables >> variable & 1 != 0)
}

/// `first` is accessed, then `second`, then `first` again.
fn interleave(timeline: &Timeline, first: usize, second: usize) -> bool {
    has_path(timeline, Timeline::ENTRY, 3, |state, event| {
        vec![state + u8::from(touches(event, if state == 1 { second } else { first }))]
    })
}

/// `second` follows `first` without a release, signal, wait and acquire between them, in that order.
fn follows_unordered(timeline: &Timeline, first: usize, second: usize) -> bool {
    const MET: u8 = 9;
    has_path(timeline, Timeline::ENTRY, MET, |state, event| match (state, event) {
        (0, _) if touches(event, first) => vec![0, if touches(event, second) { MET } else { 1 }],
        (1.., _) if touches(event, second) => vec![MET],
        (1, Event::Fence { releases: true, .. }) | (2, Event::Signal) | (3, Event::Wait) => vec![state + 1],
        (4, Event::Fence { acquires: true, .. }) => Vec::new(),
        _ => vec![state],
    })
}

/// Two waves may go different ways from one point, and get to the two variables with no wait between.
fn race_on_two_paths(timeline: &Timeline, first: usize, second: usize) -> bool {
    let gets_to = |start, variable| {
        has_path(timeline, start, 1, |_, event| {
            if event == Event::Wait { Vec::new() } else { vec![u8::from(touches(event, variable))] }
        })
    };
    let mut reachable = BTreeSet::new();
    let mut pending = vec![Timeline::ENTRY];
    while let Some(node) = pending.pop() {
        pending.extend(timeline.successors[node].iter().filter(|&&next| reachable.insert(next)));
    }
    let mut forks =
        reachable.into_iter().chain([Timeline::ENTRY]).filter(|&node| timeline.successors[node].len() > 1);
    forks.any(|fork| {
        let any_way_to = |variable| timeline.successors[fork].iter().any(|&next| gets_to(next, variable));
        any_way_to(first) && any_way_to(second)
    })
}

pub fn phases(timeline: &Timeline, live: &[VarMask], variables: usize) -> Result<(), String> {
    for (first, second) in
        (0..variables).cartesian_product(0..variables).filter(|(first, second)| first != second)
    {
        let are_apart = live.iter().all(|phase| phase >> first & phase >> second & 1 == 0);
        let hazards = [interleave, follows_unordered, race_on_two_paths];
        if let Some(hazard) = hazards.iter().position(|hazard| are_apart && hazard(timeline, first, second)) {
            return Err(format!(
                "variables {first} and {second} share no phase, but hazard {hazard} is there"
            ));
        }
    }
    Ok(())
}
