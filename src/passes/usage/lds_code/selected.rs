//! The selected instructions that may touch LDS.

use amdgpu_rs_core::model::target::{FLAT_ADDRESS_SPACE, LDS_ADDRESS_SPACE};
use rustc_hash::FxHashMap;

use super::assembly::{self, LdsUse, has_address, is_direct_transfer};
use crate::llvm::{Block, Compilation, Function, Location, MemoryInstruction, MemoryOperand, Opcode, Value};
use crate::passes::read;

/// The global data share has the same instructions as LDS.
const GDS_ADDRESS_SPACE: u32 = 2;
/// What LLVM adds to the names of an instruction's variants.
const VARIANTS: [&str; 5] = ["_gfx9", "_agpr", "_t16", "_fake16", "_saddr"];

/// An instruction, or one half of a `ds_read2` or `ds_write2`.
pub struct MachineAccess<'m> {
    pub name: String,
    pub bytes: u8,
    pub align: u8,
    /// A pointer, and the bytes that are added to it. `None` if the back end does not tell.
    pub address: Option<(Value<'m>, i64)>,
    pub block: Option<Block<'m>>,
    pub location: Location<'m>,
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

/// From the `b64` of `ds_read_b64`.
fn named_bytes(name: &str) -> Option<u64> {
    let width =
        name.split('_').nth(2).filter(|_| name.starts_with("ds_read") || name.starts_with("ds_write"))?;
    Some(width.get(1..)?.parse::<u64>().ok()? / 8)
}

fn address_space(operand: &MemoryOperand<'_>) -> Option<u32> {
    operand.pointer?.ty().address_space()
}

/// For an operand of a flat instruction. Unoptimized code reaches its local variables through those too.
fn may_be_lds(operand: &MemoryOperand<'_>) -> bool {
    let base = operand.pointer.and_then(|pointer| read::bases(pointer).last()?.operation());
    matches!(address_space(operand), None | Some(FLAT_ADDRESS_SPACE | LDS_ADDRESS_SPACE))
        && base != Some(Opcode::Alloca)
}

fn machine_accesses<'m>(instruction: &MemoryInstruction<'m>) -> Vec<MachineAccess<'m>> {
    let MemoryInstruction { opcode, assembly, block, location, line, loads, operands } = instruction;
    let machine_access = |name: &str, bytes: u64, operand: Option<MemoryOperand<'m>>| MachineAccess {
        name: name.to_owned(),
        bytes: bytes.clamp(1, 16) as u8,
        align: operand.map_or(1, |operand| operand.align.min(16) as u8),
        address: operand.and_then(|operand| Some((operand.pointer?, operand.offset))).filter(|_| bytes > 0),
        block: *block,
        location: *location,
        line: *line,
        loads: *loads,
    };
    let untraced = |name: &str| vec![machine_access(name, 0, None)];
    match assembly::lds_use(assembly) {
        LdsUse::Possible => return untraced("inline assembly"),
        LdsUse::Flat => return untraced("flat inline assembly"),
        LdsUse::None => {}
    }
    let name = VARIANTS.iter().fold(opcode.to_lowercase(), |name, variant| name.replace(variant, ""));
    let points_into = |space: u32| operands.iter().any(|operand| address_space(operand) == Some(space));
    match name.split('_').next().unwrap_or_default() {
        _ if is_direct_transfer(&name) => return untraced(&name),
        "ds" if has_address(&name) && !points_into(GDS_ADDRESS_SPACE) => {}
        "flat" if operands.is_empty() || operands.iter().any(may_be_lds) => {}
        // A scalar instruction has one address for the whole wave.
        "ds" | "flat" | "s" => return Vec::new(),
        _ if points_into(LDS_ADDRESS_SPACE) => return untraced(&name),
        _ => return Vec::new(),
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
