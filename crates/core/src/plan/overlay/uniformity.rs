//! Whether all threads of a work-group reach a function's barriers together.
//!
//! LLVM's uniformity analysis speaks of one wave and one function. A value such as a wave's first
//! lane id is uniform there and still differs between waves, and a parameter is divergent there
//! though every caller may pass a constant. So this analysis proves uniformity across the group and
//! through calls itself, and LLVM's verdict overrules it wherever that applies.

use index_vec::{IndexVec, index_vec};
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Condition, Summaries, followed};
use crate::model::calls::FuncId;
use crate::model::flow::{Action, BlockId, Body, Op, OpId, Operand, Site};

/// What may make a value, or the decision to run a block, differ between threads: a bit for each
/// parameter that it depends on, and two more.
pub type Variance = u64;
pub const VARIES: Variance = 1 << 63;
/// It depends on a call's result, which LLVM's analysis does not look into.
const THROUGH_CALL: Variance = 1 << 62;
pub const PARAMETER_BITS: usize = 62;

const MAX_CONTROL_DEPENDENCES: usize = 1 << 20;

pub struct Uniformity {
    results: IndexVec<OpId, Variance>,
    pub blocks: IndexVec<BlockId, Variance>,
    returned: Variance,
    /// What its barriers and its callees' depend on, if there are any.
    barriers: Option<Variance>,
    /// A barrier, or a call of one, that some threads may skip whatever the arguments are.
    skipped: Option<Site>,
}

/// For each block, the blocks that run or not by its choice. `None` if some block never exits,
/// or there are too many to list.
fn controlled_blocks(body: &Body) -> Option<IndexVec<BlockId, Vec<BlockId>>> {
    let node = |block: BlockId| NodeIndex::new(block.index());
    let exit = NodeIndex::<u32>::new(body.blocks.len());
    let mut reversed = DiGraph::<(), ()>::new();
    (0..=exit.index()).for_each(|_| _ = reversed.add_node(()));
    for (id, block) in body.blocks.iter_enumerated() {
        let successors = block
            .successors
            .iter()
            .map(|&next| node(next))
            .chain(block.successors.is_empty().then_some(exit));
        reversed.extend_with_edges(successors.map(|next| (next, node(id))));
    }
    let post_dominators = dominators::simple_fast(&reversed, exit);
    let mut room = MAX_CONTROL_DEPENDENCES;
    let controlled_by = |id: BlockId| {
        let join = post_dominators.immediate_dominator(node(id))?;
        let mut controlled = Vec::new();
        for &next in &body.blocks[id].successors {
            controlled.extend(
                post_dominators
                    .dominators(node(next))?
                    .take_while(|&n| n != join)
                    .map(|n| BlockId::new(n.index())),
            );
        }
        room = room.checked_sub(controlled.len())?;
        Some(controlled)
    };
    body.blocks.indices().map(controlled_by).collect()
}

impl Uniformity {
    pub fn new(
        function: FuncId,
        is_kernel: bool,
        body: &Body,
        summaries: &Summaries<'_>,
        waived: Option<Condition>,
    ) -> Self {
        let controlled = controlled_blocks(body);
        let mut this = Uniformity {
            results: index_vec![0; body.ops.len()],
            blocks: index_vec![if controlled.is_some() { 0 } else { VARIES }; body.blocks.len()],
            returned: 0,
            barriers: None,
            skipped: None,
        };
        let users = body.users();
        let spread = |this: &mut Uniformity, mut pending: Vec<OpId>, forced: &[OpId]| {
            while let Some(id) = pending.pop() {
                let op = &body.ops[id];
                let floor = if forced.binary_search(&id).is_ok() { VARIES } else { this.results[id] };
                let variance = floor | this.evaluate(body, op, summaries, waived);
                if std::mem::replace(&mut this.results[id], variance) == variance {
                    continue;
                }
                pending.extend(&users[id]);
                if id != body.blocks[op.block].terminator() {
                    continue;
                }
                for &next in &body.blocks[op.block].successors {
                    pending.extend(
                        body.blocks[next]
                            .op_ids()
                            .take_while(|&id| matches!(body.ops[id].action, Action::Phi(_))),
                    );
                }
                for &block in controlled.iter().flat_map(|controlled| &controlled[op.block]) {
                    this.blocks[block] |= variance;
                    pending.push(body.blocks[block].terminator());
                }
            }
        };
        spread(&mut this, body.ops.indices().rev().collect(), &[]);

        // LLVM's analysis cannot see into calls, nor into the parameters of anything but a kernel.
        let unseen_by_llvm = if is_kernel { THROUGH_CALL } else { Variance::MAX };
        let is_overruled = |&id: &OpId| {
            body.ops[id].action == Action::Branch { may_diverge: true }
                && this.results[id] & unseen_by_llvm == 0
        };
        let overruled: Vec<OpId> = body.ops.indices().filter(is_overruled).collect();
        spread(&mut this, overruled.clone(), &overruled);

        for (id, op) in body.ops.iter_enumerated() {
            this.note_barriers(Site { function, op: id }, op, summaries);
            if op.action == Action::Return {
                this.returned |= this.results[id];
            }
        }
        this
    }

    pub fn of(&self, operand: Operand) -> Variance {
        match operand {
            Operand::Result(id) => self.results[id],
            Operand::Parameter { index, .. } if index < PARAMETER_BITS => 1 << index,
            Operand::Parameter { .. } => VARIES,
            Operand::Variable(_) | Operand::Constant => 0,
        }
    }

    /// A callee's variance, with each parameter replaced by the call's argument.
    fn as_caller_sees(&self, variance: Variance, call: &Op) -> Variance {
        let arguments = call
            .operands
            .iter()
            .take(PARAMETER_BITS)
            .enumerate()
            .filter(|(index, _)| variance >> index & 1 != 0);
        arguments.fold(variance & VARIES, |sum, (_, &argument)| sum | self.of(argument))
    }

    /// For a terminator, this covers both reaching it and the way that it goes.
    fn evaluate(
        &self,
        body: &Body,
        op: &Op,
        summaries: &Summaries<'_>,
        waived: Option<Condition>,
    ) -> Variance {
        let inputs = op.operands.iter().fold(0, |sum, &operand| sum | self.of(operand));
        match &op.action {
            Action::Compute
            | Action::Forward
            | Action::Compare
            | Action::Access { is_invariant: true, .. } => inputs,
            Action::Phi(sources) => sources
                .iter()
                .fold(inputs, |sum, &source| sum | self.results[body.blocks[source].terminator()]),
            Action::Return => inputs | self.blocks[op.block],

            Action::Branch { .. } => inputs | self.blocks[op.block],
            Action::PerWave if waived == Some(Condition::AcrossWaves) => 0,
            action => followed(summaries, action)
                .map_or(VARIES, |callee| self.as_caller_sees(callee.uniformity.returned, op) | THROUGH_CALL),
        }
    }

    fn note_barriers(&mut self, site: Site, op: &Op, summaries: &Summaries<'_>) {
        let callee = followed(summaries, &op.action).map(|callee| &callee.uniformity);
        let inside = match callee.and_then(|callee| callee.barriers) {
            Some(variance) => self.as_caller_sees(variance, op),
            None if matches!(op.action, Action::Barrier { .. }) => 0,
            None => return,
        };
        let variance = inside | self.blocks[op.block];
        self.barriers = Some(self.barriers.unwrap_or(0) | variance);
        if variance & VARIES != 0 && self.skipped.is_none() {
            self.skipped = callee.and_then(|callee| callee.skipped).or(Some(site));
        }
    }

    /// For a kernel, whose arguments are the same for all threads.
    pub fn out_of_step(&self) -> Option<Site> {
        self.skipped
    }
}
