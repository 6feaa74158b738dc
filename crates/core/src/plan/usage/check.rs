//! A slow and obvious check of the totals. It knows nothing of components or post-order: it searches
//! the graph afresh from every node.

use fixedbitset::FixedBitSet;

use super::{Path, Peaks, Stacks, Totals};
use crate::model::calls::FuncId;
use crate::model::usage::{Assumptions, Body, Node, Nodes};

struct Checker<'a> {
    nodes: &'a Nodes,
    /// For each node, what it reaches by one call or more.
    below: Vec<FixedBitSet>,
}

fn ensure(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint()) }
}

impl<'a> Checker<'a> {
    fn new(nodes: &'a Nodes) -> Self {
        let search = |start: &Node| {
            let mut seen = FixedBitSet::with_capacity(nodes.len());
            let mut pending: Vec<FuncId> = start.callees().collect();
            while let Some(next) = pending.pop() {
                if !seen.put(next.index()) {
                    pending.extend(nodes[next].callees());
                }
            }
            seen
        };
        Checker { nodes, below: nodes.iter().map(search).collect() }
    }

    fn reaches(&self, from: FuncId, to: FuncId) -> bool {
        self.below[from.index()][to.index()]
    }

    fn with_callees(&self, id: FuncId) -> impl Iterator<Item = FuncId> {
        self.below[id.index()].ones().map(FuncId::new).chain([id])
    }

    /// The node and all that are on a cycle with it.
    fn peers(&self, id: FuncId) -> Vec<FuncId> {
        let others = self.with_callees(id).filter(|&other| other != id && self.reaches(other, id));
        others.chain([id]).collect()
    }

    fn recurses(&self, id: FuncId) -> bool {
        let peers = self.peers(id);
        let keeps_its_frame = |node: &Node| {
            !node.is_pointer() && node.calls.iter().any(|call| !call.is_tail && peers.contains(&call.callee))
        };
        peers.iter().any(|&peer| self.nodes[peer].is_compiled() && !self.nodes[peer].is_norecurse)
            && peers.iter().any(|&peer| keeps_its_frame(&self.nodes[peer]))
    }

    fn peaks(&self, what: &str, peaks: &Peaks, own: impl Fn(FuncId, &Node) -> u32) -> Result<(), String> {
        let own: Vec<u32> = self.nodes.iter_enumerated().map(|(id, node)| own(id, node)).collect();
        self.nodes.indices().try_for_each(|id| {
            let most = self.with_callees(id).map(|other| own[other.index()]).max().unwrap_or(0);
            ensure(peaks.value(id) == most, || format!("{what} of {id:?}: {}, not {most}", peaks.value(id)))?;
            let Path { steps, omitted } = peaks.path(id);
            let unbroken = &steps[..steps.len() - usize::from(omitted > 0)];
            let is_real = unbroken.windows(2).all(|pair| self.nodes[pair[0]].callees().any(|c| c == pair[1]));
            let last = steps[steps.len() - 1];
            let explains = steps[0] == id && last == peaks.origin(id) && own[last.index()] == most;
            ensure(is_real && explains, || format!("{what} of {id:?}: {steps:?} does not explain it"))
        })
    }

    fn stacks(&self, stacks: &Stacks, assumed: Assumptions) -> Result<(), String> {
        let frame = |id: FuncId| {
            let own = self.nodes[id].own();
            own.frame_bytes + u64::from(own.has_dynamic_alloca) * assumed.dynamic_alloca_bytes
        };
        // Each figure must follow from those of the callees, which by induction makes all of them right.
        self.nodes.indices().try_for_each(|id| {
            let peers = self.peers(id);
            let is_open = self.recurses(id) || peers.iter().any(|&peer| self.nodes[peer].is_unmeasured());
            let below = peers.iter().flat_map(|&peer| self.nodes[peer].callees());
            let deepest =
                below.filter(|callee| !peers.contains(callee)).map(|callee| stacks.bytes(callee)).max();
            let right = peers.iter().map(|&peer| frame(peer)).sum::<u64>()
                + deepest.unwrap_or(0).max(u64::from(is_open) * assumed.call_bytes);
            ensure(stacks.bytes(id) == right, || {
                format!("stack of {id:?}: {}, not {right}", stacks.bytes(id))
            })?;

            let Path { steps, omitted } = stacks.path(self.nodes, id);
            let shown: u64 = steps.iter().map(|&step| frame(step)).sum();
            let adds_up = shown == right || shown + assumed.call_bytes == right;
            let descends = steps.windows(2).all(|pair| self.reaches(pair[0], pair[1]));
            ensure(omitted > 0 || adds_up && descends && steps[0] == id, || {
                format!("stack of {id:?}: {steps:?} does not explain it")
            })
        })
    }
}

pub fn check(nodes: &Nodes, assumed: Assumptions, totals: &Totals) -> Result<(), String> {
    let checker = Checker::new(nodes);
    let counts = |what, peaks, own: fn(&Node) -> u32| checker.peaks(what, peaks, |_, node| own(node));
    let facts = |what, peaks, fact: &dyn Fn(FuncId, &Node) -> bool| {
        checker.peaks(what, peaks, |id, node| fact(id, node).into())
    };
    counts("SGPRs", &totals.sgprs, |node| node.own().sgprs)?;
    counts("VGPRs", &totals.vgprs, |node| node.own().vgprs)?;
    counts("AGPRs", &totals.agprs, |node| node.own().agprs)?;
    counts("SGPR spills", &totals.callee_sgpr_spills, |node| {
        node.own().sgpr_spills * u32::from(!node.is_entry)
    })?;
    counts("VGPR spills", &totals.callee_vgpr_spills, |node| {
        node.own().vgpr_spills * u32::from(!node.is_entry)
    })?;
    counts("forced spills", &totals.callee_forced_spills, |node| {
        node.own().forced_vgpr_spills() * u32::from(!node.is_entry)
    })?;
    facts("VCC", &totals.vcc, &|_, node| node.own().uses_vcc)?;
    facts("flat scratch", &totals.flat_scratch, &|_, node| node.own().uses_flat_scratch)?;
    facts("dynamic alloca", &totals.dynamic_alloca, &|_, node| node.own().has_dynamic_alloca)?;
    facts("cycle", &totals.cycle, &|id, node| node.is_compiled() && checker.reaches(id, id))?;
    facts("recursion", &totals.recursion, &|id, node| node.is_compiled() && checker.recurses(id))?;
    facts("unknown pointer", &totals.unknown_pointer, &|_, node| node.body == Body::UnknownPointer)?;
    facts("external call", &totals.external, &|_, node| node.is_unmeasured() && !node.is_pointer())?;
    checker.stacks(&totals.stack, assumed)?;
    checker.stacks(&totals.known_stack, Assumptions::default())
}
