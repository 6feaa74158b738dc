//! Function bodies, reduced to what decides when LDS is live: pointers, branches and barriers.

use std::ops::Range;

use index_vec::{IndexVec, define_index_type};

use super::calls::FuncId;
use super::lds::VarId;

define_index_type! {
    /// An instruction, numbered in order within its function.
    pub struct OpId = u32;
}

define_index_type! {
    /// A block, numbered in order within its function; the entry is 0.
    pub struct BlockId = u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub function: FuncId,
    pub op: OpId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Result(OpId),
    Parameter {
        index: usize,
        may_point: bool,
    },
    /// A constant pointer into the variable.
    Variable(VarId),
    /// Any other constant.
    Constant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// The result follows from the operands alone.
    Compute,
    /// The same, and a pointer operand lives on in the result: a GEP, cast or select.
    Forward,
    /// Operand by operand, the blocks that they come from.
    Phi(Vec<BlockId>),
    Compare,
    /// Reads or writes through the operands in this range; a load of memory that cannot change
    /// while the kernel runs `is_invariant`.
    Access {
        pointers: Range<usize>,
        is_invariant: bool,
    },
    /// Orders the work-group's LDS accesses.
    Fence {
        releases: bool,
        acquires: bool,
    },
    /// A work-group barrier, or one half of it.
    Barrier {
        signals: bool,
        waits: bool,
    },
    /// A call of the very body that the module holds. The operands are its arguments.
    Call(FuncId),
    Return,
    /// Any other terminator. LLVM's uniformity analysis found the lanes of a wave `may_diverge`.
    Branch {
        may_diverge: bool,
    },
    /// The result is the same across a wave, but perhaps not across the work-group.
    PerWave,
    /// Does nothing with a pointer but look at it.
    Ignore,
    /// May do anything with its operands, but keeps the waves in step.
    Opaque,
    /// May hold a barrier, end the wave or touch any LDS, unseen.
    Unanalysable,
}

#[derive(Clone, Debug)]
pub struct Op {
    pub action: Action,
    pub operands: Vec<Operand>,
    pub block: BlockId,
}

#[derive(Clone, Debug)]
pub struct Block {
    /// Never empty; the last is the terminator.
    pub ops: Range<usize>,
    pub successors: Vec<BlockId>,
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub ops: IndexVec<OpId, Op>,
    pub blocks: IndexVec<BlockId, Block>,
    /// Variables given away other than as an operand: inside a constant, or by name to outside code.
    pub mangled: Vec<(VarId, OpId)>,
    /// Parameters with `noalias` or a like attribute: nothing else may touch their bytes until the function returns.
    pub exclusive_parameters: Vec<usize>,
    /// Functions that it names in a call that is no `Action::Call`: with another type, say.
    pub loosely_called: Vec<FuncId>,
}

impl Block {
    pub fn op_ids(&self) -> impl Iterator<Item = OpId> + use<> {
        self.ops.clone().map(OpId::new)
    }

    pub fn terminator(&self) -> OpId {
        OpId::new(self.ops.end - 1)
    }
}

impl Body {
    /// For each instruction, those that use its result.
    pub fn users(&self) -> IndexVec<OpId, Vec<OpId>> {
        let mut users: IndexVec<OpId, Vec<OpId>> = self.ops.iter().map(|_| Vec::new()).collect();
        for (user, op) in self.ops.iter_enumerated() {
            for operand in &op.operands {
                if let Operand::Result(used) = *operand {
                    users[used].push(user);
                }
            }
        }
        users
    }
}
