//! Cuts a timeline into phases at its fenced barriers, and finds what is live in each.

use std::collections::BTreeMap;

use index_vec::{IndexVec, index_vec};

use super::timeline::{Event, NodeId, Timeline};
use super::{Condition, Obstacle, VarMask};

pub struct Phases {
    /// For the kernel's start and for each fenced barrier, what is live from there to the next one.
    pub live: Vec<VarMask>,
    /// For each node, the variables that may be accessed up to it, and from it on.
    pub before: IndexVec<NodeId, VarMask>,
    pub after: IndexVec<NodeId, VarMask>,
    /// The waits of the barriers that end a phase.
    pub ends_phase: IndexVec<NodeId, bool>,
}

/// Each reachable signal with the waits that complete it. The two must alternate on every path.
fn pair_halves(timeline: &Timeline) -> Result<BTreeMap<NodeId, Vec<NodeId>>, Obstacle> {
    let mut barriers: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
    let mut open_at: IndexVec<NodeId, Option<Option<NodeId>>> = index_vec![None; timeline.nodes.len()];
    let mut pending = vec![(Timeline::ENTRY, None)];
    while let Some((node, open)) = pending.pop() {
        let unpaired = |culprit: Option<NodeId>| {
            Err(Obstacle::UnpairedBarrier(timeline.nodes[culprit.unwrap_or(node)].site))
        };
        match open_at[node].replace(open) {
            Some(earlier) if earlier == open => continue,
            Some(earlier) => return unpaired(open.or(earlier)),
            None => {}
        }
        let open = match (timeline.nodes[node].event, open) {
            (Event::Signal, None) => Some(node),
            (Event::Wait, Some(signal)) => {
                barriers.entry(signal).or_default().push(node);
                None
            }
            (Event::Signal | Event::Wait, _) => return unpaired(None),
            _ => open,
        };
        pending.extend(timeline.successors[node].iter().map(|&next| (next, open)));
    }
    Ok(barriers)
}

/// The accesses that get to each node along `edges`, without going into a node that `stops` them.
pub fn spread(
    timeline: &Timeline,
    edges: &IndexVec<NodeId, Vec<NodeId>>,
    stops: impl Fn(NodeId) -> bool,
) -> IndexVec<NodeId, VarMask> {
    let mut accessed: IndexVec<NodeId, VarMask> = timeline.nodes.iter().map(|node| node.accessed()).collect();
    let mut pending: Vec<NodeId> = accessed.indices().filter(|&node| accessed[node] != 0).collect();
    while let Some(from) = pending.pop() {
        for &to in &edges[from] {
            if accessed[from] & !accessed[to] != 0 && !stops(to) {
                accessed[to] |= accessed[from];
                pending.push(to);
            }
        }
    }
    accessed
}

impl Phases {
    pub fn new(timeline: &Timeline, waived: Option<Condition>) -> Result<Self, Obstacle> {
        let (forward, backward) = (&timeline.successors, &timeline.predecessors());
        let event = |node: NodeId| timeline.nodes[node].event;
        let enforces = |condition| waived != Some(condition);

        let unreleased =
            spread(timeline, forward, |node| matches!(event(node), Event::Fence { releases: true, .. }));
        let unacquired =
            spread(timeline, backward, |node| matches!(event(node), Event::Fence { acquires: true, .. }));
        let mut barriers = pair_halves(timeline)?;
        if enforces(Condition::Fenced) {
            barriers.retain(|&signal, waits| {
                unreleased[signal] == 0 && waits.iter().all(|&wait| unacquired[wait] == 0)
            });
        }
        let mut ends_phase = index_vec![false; timeline.nodes.len()];
        barriers.values().flatten().for_each(|&wait| ends_phase[wait] = true);

        let (before, after) = (spread(timeline, forward, |_| false), spread(timeline, backward, |_| false));
        let rest_of_phase = spread(timeline, backward, |node| ends_phase[node]);
        let live_from = |(&signal, waits): (&NodeId, &Vec<NodeId>)| {
            // A phase starts at the signal: one wave may still be between the two halves when another
            // has passed both.
            let start = if enforces(Condition::SplitWindow) { signal } else { waits[0] };
            let kept = if enforces(Condition::LiveBetween) { before[start] & after[start] } else { 0 };
            let onward = waits.iter().flat_map(|&wait| &forward[wait]);
            onward.fold(rest_of_phase[start] | kept, |live, &next| live | rest_of_phase[next])
        };
        let live =
            [rest_of_phase[Timeline::ENTRY]].into_iter().chain(barriers.iter().map(live_from)).collect();
        Ok(Phases { live, before, after, ends_phase })
    }
}
