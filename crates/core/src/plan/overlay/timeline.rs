//! One kernel as a graph of accesses, fences and barriers. A callee that synchronizes is copied in at
//! each call, with that call's pointers; any other becomes a single access.

use index_vec::{IndexVec, define_index_type};

use super::pointers::{Origin, Origins};
use super::uniformity::{PARAMETER_BITS, VARIES, Variance};
use super::{Summaries, VarMask, followed};
use crate::model::calls::FuncId;
use crate::model::flow::{Action, BlockId, OpId, Site};
use crate::model::lds::VarId;

define_index_type! {
    pub struct NodeId = u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Nothing,
    Access(VarMask),
    Fence {
        releases: bool,
        acquires: bool,
    },
    /// The wave arrives at a barrier.
    Signal,
    /// The wave waits until all have arrived.
    Wait,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub event: Event,
    pub site: Site,
    /// Whether all threads come here together, so that a barrier could be added.
    pub is_uniform: bool,
}

/// Node 0 is the kernel's entry.
#[derive(Debug, Default)]
pub struct Timeline {
    pub nodes: IndexVec<NodeId, Node>,
    pub successors: IndexVec<NodeId, Vec<NodeId>>,
}

/// One call of a function.
struct Instance {
    function: FuncId,
    /// What each argument points to.
    arguments: Vec<VarMask>,
    /// Its parameters that differ between threads, and `VARIES`.
    varying: Variance,
    is_uniform: bool,
    entry: NodeId,
    exit: NodeId,
}

impl Instance {
    fn mask(&self, origins: &Origins, tracked: &[VarId]) -> VarMask {
        let mask_of = |origin: &Origin| match *origin {
            Origin::Variable(variable) => {
                tracked.iter().position(|&other| other == variable).map_or(0, |index| 1 << index)
            }
            Origin::Parameter(index) => self.arguments.get(index).copied().unwrap_or(0),
        };
        origins.iter().map(mask_of).fold(0, |sum, mask| sum | mask)
    }
}

impl Node {
    pub fn accessed(&self) -> VarMask {
        if let Event::Access(variables) = self.event { variables } else { 0 }
    }
}

impl Timeline {
    pub const ENTRY: NodeId = NodeId::from_raw_unchecked(0);

    pub fn add(&mut self, node: Node) -> NodeId {
        self.successors.push(Vec::new());
        self.nodes.push(node)
    }

    pub fn predecessors(&self) -> IndexVec<NodeId, Vec<NodeId>> {
        let mut predecessors: IndexVec<NodeId, Vec<NodeId>> = self.nodes.iter().map(|_| Vec::new()).collect();
        for (from, successors) in self.successors.iter_enumerated() {
            successors.iter().for_each(|&to| predecessors[to].push(from));
        }
        predecessors
    }

    pub(super) fn of_kernel(kernel: FuncId, summaries: &Summaries<'_>, tracked: &[VarId]) -> Self {
        let mut timeline = Timeline::default();
        let end = Node {
            event: Event::Nothing,
            site: Site { function: kernel, op: 0usize.into() },
            is_uniform: true,
        };
        let (entry, exit) = (timeline.add(end), timeline.add(end));
        let mut pending = vec![Instance {
            function: kernel,
            arguments: Vec::new(),
            varying: VARIES,
            is_uniform: true,
            entry,
            exit,
        }];
        while let Some(instance) = pending.pop() {
            timeline.copy_in(&instance, summaries, tracked, &mut pending);
        }
        timeline
    }

    fn copy_in(
        &mut self,
        instance: &Instance,
        summaries: &Summaries<'_>,
        tracked: &[VarId],
        callees: &mut Vec<Instance>,
    ) {
        let summary = &summaries[&instance.function];
        let (body, pointers, uniformity) = (summary.body, &summary.pointers, &summary.uniformity);
        let node = |event, op: OpId| {
            let is_uniform =
                instance.is_uniform && uniformity.blocks[body.ops[op].block] & instance.varying == 0;
            Node { event, site: Site { function: instance.function, op }, is_uniform }
        };
        let starts: IndexVec<BlockId, NodeId> =
            body.blocks.iter().map(|block| self.add(node(Event::Nothing, block.terminator()))).collect();
        self.successors[instance.entry].push(starts[0]);
        for (block, &start) in body.blocks.iter().zip(&starts) {
            let mut last = start;
            for id in block.op_ids() {
                let op = &body.ops[id];
                let mut append = |event| {
                    let next = self.add(node(event, id));
                    self.successors[std::mem::replace(&mut last, next)].push(next);
                };
                match op.action {
                    Action::Fence { releases, acquires } => append(Event::Fence { releases, acquires }),
                    Action::Barrier { signals, waits } => {
                        [signals.then_some(Event::Signal), waits.then_some(Event::Wait)]
                            .into_iter()
                            .flatten()
                            .for_each(append);
                    }
                    Action::Call(function)
                        if followed(summaries, &op.action).is_some_and(|callee| callee.synchronizes) =>
                    {
                        let here = node(Event::Nothing, id);
                        let exit = self.add(here);
                        let varies =
                            |index: &usize| uniformity.of(op.operands[*index]) & instance.varying != 0;
                        callees.push(Instance {
                            function,
                            arguments: op
                                .operands
                                .iter()
                                .map(|argument| instance.mask(&pointers.of_all([argument]), tracked))
                                .collect(),
                            varying: (0..op.operands.len().min(PARAMETER_BITS))
                                .filter(varies)
                                .fold(VARIES, |sum, index| sum | 1 << index),
                            is_uniform: here.is_uniform,
                            entry: std::mem::replace(&mut last, exit),
                            exit,
                        });
                    }
                    Action::Return => self.successors[last].push(instance.exit),
                    _ => match instance.mask(&pointers.touched_by(op, summaries), tracked) {
                        0 => {}
                        variables => append(Event::Access(variables)),
                    },
                }
            }
            self.successors[last].extend(block.successors.iter().map(|&next| starts[next]));
        }
    }
}
