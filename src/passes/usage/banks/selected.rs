//! The selected instructions that may touch LDS.

use amdgpu_rs_core::model::target::FLAT_ADDRESS_SPACE;
use rustc_hash::FxHashMap;

use crate::llvm::{Block, Compilation, Function, MemoryInstruction, MemoryOperand, Opcode, Value};
use crate::passes::read;

/// The global data share has the same instructions as LDS.
const GDS_ADDRESS_SPACE: u32 = 2;
/// These use the LDS hardware, but no address from a register.
const WITHOUT_ADDRESS: [&str; 9] = [
    "ds_swizzle",
    "ds_permute",
    "ds_bpermute",
    "ds_append",
    "ds_consume",
    "ds_gws",
    "ds_ordered",
    "ds_bvh",
    "ds_nop",
];
/// What LLVM adds to the names of an instruction's variants.
const VARIANTS: [&str; 5] = ["_gfx9", "_agpr", "_t16", "_fake16", "_saddr"];

/// An instruction, or one half of a `ds_read2` or `ds_write2`.
pub struct MachineAccess<'m> {
    pub name: String,
    pub bytes: u8,
    pub align: u8,
    /// A pointer, and the bytes that are added to it.
    pub address: Option<(Value<'m>, i64)>,
    pub block: Option<Block<'m>>,
    pub line: u32,
    pub loads: bool,
}

pub struct Body<'m> {
    pub function: Function<'m>,
    pub machine_accesses: Vec<MachineAccess<'m>>,
    /// `None` stands for a pointer.
    pub callees: Vec<Option<Value<'m>>>,
}

pub struct Selected<'m> {
    pub(super) bodies: Vec<Body<'m>>,
    positions: FxHashMap<Function<'m>, usize>,
    /// Whether the back end showed the instructions of every function.
    pub(super) is_complete: bool,
}

impl MachineAccess<'_> {
    pub fn is_flat(&self) -> bool {
        self.name.starts_with("flat")
    }
}

fn has_address(name: &str) -> bool {
    !WITHOUT_ADDRESS.iter().any(|other| name.starts_with(other))
}

/// Such as `global_load_lds_dword`, which moves data between memory and LDS with no register between.
fn is_direct_transfer(name: &str) -> bool {
    name.split('_').any(|word| word.eq_ignore_ascii_case("lds"))
}

/// From the `b64` of `ds_read_b64`.
fn named_bytes(name: &str) -> Option<u64> {
    let width =
        name.split('_').nth(2).filter(|_| name.starts_with("ds_read") || name.starts_with("ds_write"))?;
    Some(width.get(1..)?.parse::<u64>().ok()? / 8)
}

/// Unoptimized code reaches its local variables through flat pointers.
fn is_local_variable(operand: &MemoryOperand<'_>) -> bool {
    operand.pointer.and_then(|pointer| read::bases(pointer).last()?.operation()) == Some(Opcode::Alloca)
}

fn machine_accesses<'m>(instruction: &MemoryInstruction<'m>) -> Vec<MachineAccess<'m>> {
    let MemoryInstruction { opcode, assembly, block, line, loads, operands } = instruction;
    let machine_access = |name: &str, bytes: u64, operand: Option<MemoryOperand<'m>>| MachineAccess {
        name: name.to_owned(),
        bytes: bytes.clamp(1, 16) as u8,
        align: operand.map_or(1, |operand| operand.align.min(16) as u8),
        address: operand.and_then(|operand| Some((operand.pointer?, operand.offset))).filter(|_| bytes > 0),
        block: *block,
        line: *line,
        loads: *loads,
    };
    let mut words = assembly.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    if words.any(|word| word.starts_with("ds_") && has_address(word) || is_direct_transfer(word)) {
        return vec![machine_access("inline assembly", 0, None)];
    }
    if is_direct_transfer(opcode) {
        return vec![machine_access(&opcode.to_lowercase(), 0, None)];
    }
    let is_flat = |operand: &MemoryOperand<'_>| {
        operand.pointer.is_none_or(|pointer| pointer.ty().address_space() == Some(FLAT_ADDRESS_SPACE))
    };
    let may_be_flat_lds = || operands.iter().all(|operand| is_flat(operand) && !is_local_variable(operand));
    if !(opcode.starts_with("DS_") || opcode.starts_with("FLAT_") && may_be_flat_lds()) {
        return Vec::new();
    }
    if operands
        .iter()
        .filter_map(|operand| operand.pointer?.ty().address_space())
        .any(|space| space == GDS_ADDRESS_SPACE)
    {
        return Vec::new();
    }
    let name = VARIANTS.iter().fold(opcode.to_lowercase(), |name, variant| name.replace(variant, ""));
    if !has_address(&name) {
        return Vec::new();
    }
    let is_pair = name.starts_with("ds_read2") || name.starts_with("ds_write2");
    let bytes = named_bytes(&name).or(operands.first().map(|operand| operand.bytes)).unwrap_or(0);
    let halves = match operands[..] {
        [one] if !is_pair => vec![Some(one)],
        [first, second] if is_pair && [first.bytes, second.bytes] == [bytes; 2] => {
            vec![Some(first), Some(second)]
        }
        [both] if both.bytes == 2 * bytes => {
            let second =
                MemoryOperand { offset: both.offset + bytes as i64, align: both.align.min(bytes), ..both };
            vec![Some(both), Some(second)]
        }
        _ => vec![None; 1 + usize::from(is_pair)],
    };
    halves.into_iter().map(|half| machine_access(&name, bytes, half)).collect()
}

impl<'m> Selected<'m> {
    pub fn of(compilation: &Compilation<'m>) -> Self {
        let bodies: Vec<Body<'m>> = (compilation.functions.iter())
            .map(|code| Body {
                function: code.function,
                machine_accesses: code
                    .memory_instructions
                    .iter()
                    .flatten()
                    .flat_map(machine_accesses)
                    .collect(),
                callees: code.calls.iter().map(|call| call.callee).collect(),
            })
            .collect();
        Selected {
            positions: bodies.iter().enumerate().map(|(position, body)| (body.function, position)).collect(),
            is_complete: compilation.functions.iter().all(|code| code.memory_instructions.is_some()),
            bodies,
        }
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = Function<'m>> {
        self.bodies.iter().map(|body| body.function)
    }

    pub(super) fn body(&self, function: Function<'m>) -> Option<&Body<'m>> {
        Some(&self.bodies[*self.positions.get(&function)?])
    }
}
