//! Functions as the analyses of LDS run them. A statement says what one lane does.
//!
//! For bank conflicts, the back end's IR is sliced down to what decides which lanes reach which addresses, and each
//! [`Access`] is an instruction that it selected. For races, the optimizer's IR is read whole, with every [`Effect`].

use rustc_hash::FxHashSet;

use super::symbol::SourceLine;

/// One of `Code::routines`.
pub type RoutineId = u32;
/// One of `Code::sites`.
pub type SiteId = u32;
/// Set by one statement or phi. A routine's first registers are its parameters.
pub type Register = u32;

/// What a number points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// It is no pointer, or may point anywhere.
    Any,
    /// An address in the kernel's map of variables, computed from the constant pointer with this value.
    Lds(u32),
    /// LDS, from a base that is not known.
    SomeLds,
    Elsewhere,
    /// Read-only memory that has the block's three 16-bit sizes at this offset.
    Sizes(u8),
    /// One of `Code::tables`.
    Table(u32),
    /// The kernel's arguments, which start at `APERTURE`.
    Arguments,
    /// An offset into one of `Code::unplaced`.
    Unplaced(u32),
    /// The lane's own stack.
    Private,
}

impl Space {
    pub const DISPATCH_PACKET: Space = Space::Sizes(4);
    /// From version 5 of code objects on.
    pub const HIDDEN_ARGUMENTS: Space = Space::Sizes(12);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Constant {
        value: u64,
        bits: u8,
        space: Space,
    },
    /// A constant whose value is not known. Equal keys in one routine mean equal values.
    Uniform {
        key: u32,
        bits: u8,
        space: Space,
    },
    /// Any value will do, since a correct program does not use it.
    Poison {
        bits: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    UMin,
    UMax,
    SMin,
    SMax,
    Equal,
    NotEqual,
    ULess,
    UAtMost,
    SLess,
    SAtMost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    /// Truncates, or extends with zeros.
    Resize,
    SignExtend,
    Reverse,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    /// From an LDS pointer to a flat one.
    LdsToFlat,
    /// From any other pointer to a flat one.
    OtherToFlat,
    /// The value that the first active lane has.
    FirstLane,
    /// Like `Resize`. Only for races.
    Doubt(Doubt),
}

/// When two results may be equal although they are computed from different things.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    #[default]
    Never,
    /// As for an element of a vector, which other code may compute by itself.
    AcrossInstructions,
    /// As after rounding.
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// It does not change while the kernel runs.
    Constant,
    /// Lanes that read one address at one time get one value.
    Shared,
    /// It may be a stack, where each lane has its own bytes at one address.
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Op {
    Copy(Operand),
    Unary(Unary, Operand),
    Binary(Binary, Operand, Operand),
    Select(Operand, Operand, Operand),
    Load(Memory, Operand),
    /// Reads a local variable whose address does not escape.
    Local(u32),
    ThreadId(u8),
    BlockId(u8),
    BlockSize(u8),
    /// How many of these lanes are below the one that asks.
    LanesBelow(u64),
    WaveSize,
    /// The kernel's row in `Code::tables`.
    KernelId,
    /// A pure function of these operands that is not modelled.
    Opaque(Vec<Operand>),
    /// The same, but of the operands of all active lanes.
    AcrossLanes(Vec<Operand>),
    /// A bit for each active lane in which the operand holds.
    Ballot(Operand),
    /// The first operand as it is in the lane that the second names.
    FromLane(Operand, Operand),
    /// The address of a new object on the stack.
    Allocate,
    /// Read from memory that may differ from lane to lane.
    Loaded,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AccessKind {
    Read,
    Write,
    AtomicRead,
    /// A store, or a read-modify-write.
    AtomicWrite,
}

/// What the type and the origin of a pointer say of its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Lds,
    Private,
    Global,
    Flat,
}

/// A load, a store or an atomic of the IR.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub kind: AccessKind,
    pub segment: Segment,
    pub address: Operand,
    pub bytes: u32,
    pub stored: Option<Operand>,
    /// With its bits.
    pub result: Option<(Register, u8)>,
    /// It is volatile or atomic, so it may be meant to see what other waves do.
    pub is_shared: bool,
}

/// Code that the statements cannot describe, and that may hold a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfollowed {
    Assembly,
    Call,
    /// A named barrier, or one of a cluster.
    Barrier,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Transfer(Transfer),
    /// Something that is not modelled writes through this pointer.
    Clobber(Segment, Operand),
    /// The operand leaves the statements, as into assembly or a buffer.
    Use(Operand),
    /// Of the whole block. From gfx12 on, its halves are two instructions.
    Barrier {
        signals: bool,
        waits: bool,
    },
    /// A fence or a sleep. A loop that has one may be waiting for another wave.
    Yield,
    Assume(Operand),
    Unfollowed(Unfollowed),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    Let {
        result: Register,
        bits: u8,
        op: Op,
    },
    SetLocal(u32, Operand),
    Call {
        callee: RoutineId,
        arguments: Vec<Operand>,
        result: Option<(Register, u8)>,
        site: SiteId,
    },
    /// Runs this one of the routine's accesses.
    Access(u32, Operand),
    Effect(SiteId, Effect),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phi {
    pub result: Register,
    /// For each block that leads here.
    pub inputs: Vec<(u32, Operand)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(u32),
    /// Lanes for which the condition holds go to the first target.
    Branch {
        condition: Operand,
        targets: [u32; 2],
        may_diverge: bool,
    },
    /// The first target is the default, and each other has a case.
    Switch {
        value: Operand,
        cases: Vec<u64>,
        targets: Vec<u32>,
    },
    Return(Option<Operand>),
    #[default]
    Unreachable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    pub phis: Vec<Phi>,
    pub statements: Vec<Statement>,
    pub terminator: Terminator,
    /// Of the terminator.
    pub site: SiteId,
}

/// A machine instruction that may touch LDS, or one half of a `ds_read2` or `ds_write2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// One of `Code::instructions`.
    pub instruction: u32,
    /// What a lane moves.
    pub bytes: u8,
    /// What the compiler knows of the address.
    pub align: u8,
    /// Whether a statement runs it. If not, the back end has lost track of where it came from.
    pub is_traced: bool,
    /// A load from global memory straight into LDS. Its lanes write side by side, whatever the layout.
    pub is_direct: bool,
    /// Among `Code::lines`: where it is written, and the line of the routine itself that this was inlined at.
    pub source: Option<u32>,
    pub inlined_at: Option<u32>,
    /// The innermost of those lines, and of the calls between them, that is not in a header.
    pub users_line: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Routine {
    /// The entry is first. Empty if the control flow is of a kind that `Terminator` cannot hold.
    pub blocks: Vec<Block>,
    pub registers: u32,
    pub locals: u32,
    pub accesses: Vec<Access>,
    /// Those that its statements call.
    pub callees: Vec<RoutineId>,
    /// Those that it may call with no statement to show it, as through a pointer.
    pub unfollowed_callees: Vec<RoutineId>,
}

/// An integer or a pointer that a launch passes: an argument, or a field of one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    /// Counted from 1.
    pub argument: u32,
    /// The argument's, if debug info tells.
    pub name: Option<String>,
    /// Its offset in the argument, if that is a struct.
    pub field: Option<u32>,
    /// Among the bytes of all arguments.
    pub offset: u32,
    pub bits: u8,
    pub is_pointer: bool,
}

/// A kernel that may touch LDS.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelCode {
    pub routine: RoutineId,
    pub kernel_id: Option<u32>,
    /// From `reqd_work_group_size`.
    pub required_shape: Option<[u32; 3]>,
    /// Whether it, or anything that it may call, reads the work-item id of each axis.
    pub reads_axis: [bool; 3],
    /// Whether that code may have a flat pointer to LDS.
    pub has_flat_lds: bool,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub routines: Vec<Routine>,
    /// The tables in which functions look addresses up, as 32-bit words.
    pub tables: Vec<Vec<Option<u32>>>,
    /// As gfx9's assembly spells them.
    pub instructions: Vec<String>,
    pub lines: Vec<SourceLine>,
    /// For an instruction of the IR, its line and then each that it was inlined at.
    pub sites: Vec<Vec<u32>>,
    /// The names of variables that are not lowered yet, and lie elsewhere in each kernel. `None` is dynamic LDS.
    pub unplaced: Vec<Option<String>>,
}

/// The high bits that stand for those of a flat pointer to LDS, and of `Space::Sizes` and `Space::Table`.
pub const APERTURE: u64 = 1 << 48;

/// The distance between the lanes of a direct load of so many bytes each.
pub fn direct_stride(bytes: u32) -> u32 {
    bytes.next_power_of_two().max(4)
}

impl Statement {
    pub fn result(&self) -> Option<Register> {
        match self {
            Self::Let { result, .. } => Some(*result),
            Self::Call { result, .. } | Self::Effect(_, Effect::Transfer(Transfer { result, .. })) => {
                result.map(|(register, _)| register)
            }
            _ => None,
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        let (few, many): ([Option<&Operand>; 3], &[Operand]) = match self {
            Self::Let { op: Op::Binary(_, a, b) | Op::FromLane(a, b), .. } => ([Some(a), Some(b), None], &[]),
            Self::Let { op: Op::Select(a, b, c), .. } => ([Some(a), Some(b), Some(c)], &[]),
            Self::Let { op: Op::Copy(a) | Op::Unary(_, a) | Op::Load(_, a) | Op::Ballot(a), .. }
            | Self::SetLocal(_, a)
            | Self::Access(_, a)
            | Self::Effect(_, Effect::Clobber(_, a) | Effect::Use(a) | Effect::Assume(a)) => {
                ([Some(a), None, None], &[])
            }
            Self::Effect(_, Effect::Transfer(it)) => ([Some(&it.address), it.stored.as_ref(), None], &[]),
            Self::Let { op: Op::Opaque(many) | Op::AcrossLanes(many), .. }
            | Self::Call { arguments: many, .. } => ([None; 3], many),
            Self::Let { .. } | Self::Effect(..) => ([None; 3], &[]),
        };
        few.into_iter().flatten().chain(many).copied()
    }
}

impl Block {
    pub fn results(&self) -> impl Iterator<Item = Register> {
        self.phis.iter().map(|phi| phi.result).chain(self.statements.iter().filter_map(Statement::result))
    }

    /// Without the inputs of its phis.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        self.statements.iter().flat_map(Statement::operands).chain(match self.terminator {
            Terminator::Branch { condition: operand, .. }
            | Terminator::Switch { value: operand, .. }
            | Terminator::Return(Some(operand)) => Some(operand),
            _ => None,
        })
    }
}

impl Phi {
    pub fn input(&self, from: u32) -> Operand {
        let index = self.inputs.binary_search_by_key(&from, |input| input.0);
        self.inputs[index.expect("a phi has an input for each edge")].1
    }
}

impl AccessKind {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite)
    }
}

impl Terminator {
    pub fn targets(&self) -> &[u32] {
        match self {
            Terminator::Jump(target) => std::slice::from_ref(target),
            Terminator::Branch { targets, .. } => targets,
            Terminator::Switch { targets, .. } => targets,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }
}

impl Code {
    pub fn routine(&self, id: RoutineId) -> &Routine {
        &self.routines[id as usize]
    }

    /// The routine and all that it may call, in an order that does not depend on what else the module has.
    pub fn in_order_of_calls(&self, root: RoutineId) -> Vec<RoutineId> {
        let (mut found, mut seen, mut next) = (vec![root], FxHashSet::from_iter([root]), 0);
        while let Some(routine) = found.get(next).map(|&id| self.routine(id)) {
            found.extend(
                routine.callees.iter().chain(&routine.unfollowed_callees).filter(|&&id| seen.insert(id)),
            );
            next += 1;
        }
        found
    }

    /// The statements and terminators of a routine.
    pub fn size(&self, id: RoutineId) -> u64 {
        self.routine(id).blocks.iter().map(|block| 1 + block.statements.len() as u64).sum()
    }

    pub fn is_flat(&self, access: &Access) -> bool {
        self.instructions[access.instruction as usize].starts_with("flat")
    }
}
