//! Compiled functions, reduced to what decides which lanes reach which LDS addresses.
//!
//! A statement says what one lane does. The accesses are the instructions that the back end selected.

use super::symbol::SourceLine;

/// One of `Code::routines`.
pub type RoutineId = u32;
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
    BlockSize(u8),
    /// How many of these lanes are below the one that asks.
    LanesBelow(u64),
    WaveSize,
    /// The kernel's row in `Code::tables`.
    KernelId,
    /// A pure function of these operands that is not modelled.
    Opaque(Vec<Operand>),
    /// Read from memory that may differ from lane to lane.
    Loaded,
    Unknown,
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
    },
    /// Runs this one of the routine's accesses.
    Access(u32, Operand),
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
    Return(Option<Operand>),
    #[default]
    Unreachable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    pub phis: Vec<Phi>,
    pub statements: Vec<Statement>,
    pub terminator: Terminator,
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
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub routines: Vec<Routine>,
    /// The tables in which functions look addresses up, as 32-bit words.
    pub tables: Vec<Vec<Option<u32>>>,
    /// As gfx9's assembly spells them.
    pub instructions: Vec<String>,
    pub lines: Vec<SourceLine>,
}

/// The high bits that stand for those of a flat pointer to LDS, and of `Space::Sizes` and `Space::Table`.
pub const APERTURE: u64 = 1 << 48;

/// The distance between the lanes of a direct load of so many bytes each.
pub fn direct_stride(bytes: u32) -> u32 {
    bytes.next_power_of_two().max(4)
}

impl Terminator {
    pub fn targets(&self) -> &[u32] {
        match self {
            Terminator::Jump(target) => std::slice::from_ref(target),
            Terminator::Branch { targets, .. } => targets,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }
}

impl Code {
    pub fn routine(&self, id: RoutineId) -> &Routine {
        &self.routines[id as usize]
    }

    pub fn is_flat(&self, access: &Access) -> bool {
        self.instructions[access.instruction as usize].starts_with("flat")
    }
}
