//! Loads, stores and atomics.

use super::address::{Address, Family, Targets};
use super::arithmetic::{self, Arithmetic};
use super::operand::{B32, B64, Type};
use super::syntax::Syntax;
use super::{Handler, handler};
use crate::fault::{Result, ensure};
use crate::state::bytes::Bytes;
use crate::state::counters::{Queue, Ticket};
use crate::state::lds_access::{Access, Use};
use crate::state::memory::Role;
use crate::state::registers::{M0, Register};
use crate::state::{LANES, Machine, lanes};
use crate::value::{Value, known};

/// What a lane moves.
#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    is_signed: bool,
    /// Whether it is in the upper half of the register.
    is_high: bool,
}

impl Shape {
    fn parse(name: &str) -> Option<Self> {
        let (name, is_high) = name.strip_suffix("_d16_hi").map_or((name, false), |name| (name, true));
        let size = match name {
            "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
            "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
            "dword" | "b32" => 4,
            "dwordx2" | "b64" => 8,
            "dwordx3" | "b96" => 12,
            "dwordx4" | "b128" => 16,
            _ => return None,
        };
        Some(Self { size, is_signed: matches!(name, "sbyte" | "sshort" | "i8" | "i16"), is_high })
    }

    fn words(self) -> usize {
        self.size.div_ceil(4)
    }

    fn load(self, bytes: &Bytes, offset: usize, word: usize) -> Value {
        let value = bytes.load(offset + 4 * word, self.size.min(4));
        if self.is_signed { value.sign_extend(8 * self.size as u32) } else { value }
    }
}

/// Checks each lane's access, and hands `visit` the lane, the storage and the offset in it.
fn reach(
    machine: &mut Machine<'_>,
    targets: &Targets,
    size: usize,
    usage: Use,
    mut visit: impl FnMut(usize, &mut Bytes, usize),
) -> Result<()> {
    let Machine { wave, lds, memory } = machine;
    for &(lane, address) in targets.lds.iter().chain(&targets.stack).chain(&targets.global) {
        ensure!(
            usage != Use::Atomic || address % size as u64 == 0,
            Misaligned,
            "lane {lane} has {address:#x}"
        );
    }
    let access =
        Access { wave: wave.index, pc: wave.pc, usage, lanes: &targets.lds, size, direct_load: None };
    let bytes = lds.access(&access)?;
    for &(lane, address) in &targets.lds {
        visit(lane, bytes, address as usize);
    }
    for &(lane, address) in &targets.stack {
        let (bytes, offset) = wave.stack(lane, address, size)?;
        visit(lane, bytes, offset);
    }
    for &(lane, address) in &targets.global {
        let (role, bytes, offset) = memory.find(address, size)?;
        ensure!(usage == Use::Read || role != Role::Constant, MemoryBounds, "{address:#x} is read-only");
        visit(lane, bytes, offset);
        if usage != Use::Read && role == Role::Buffer {
            (offset..offset + size)
                .try_for_each(|byte| bytes.load(byte, 1).require("an output").map(drop))?;
        }
    }
    Ok(())
}

/// Issues an instruction that has these addresses: one, or the two of a `ds_read2` or `ds_write2`.
fn issue(machine: &mut Machine<'_>, addresses: &[Address], size: usize) -> Result<(Vec<Targets>, Ticket)> {
    let wave = &mut machine.wave;
    let targets = addresses.iter().map(|address| address.resolve(wave, size)).collect::<Result<Vec<_>>>()?;
    let ticket = wave.registers.counters.issue(addresses[0].queue(&targets[0]), wave.pc);
    Ok((targets, ticket))
}

fn load(addresses: Vec<Address>, shape: Shape, destination: Register) -> Result<Option<Handler>> {
    ensure!(!shape.is_high, Unsupported, "a load into half a register");
    handler(move |machine| {
        let (parts, ticket) = issue(machine, &addresses, shape.size)?;
        for (part, targets) in parts.iter().enumerate() {
            let mut words = vec![[known(0); LANES]; shape.words()];
            reach(machine, targets, shape.size, Use::Read, |lane, bytes, offset| {
                for (word, values) in words.iter_mut().enumerate() {
                    values[lane] = shape.load(bytes, offset, word);
                }
            })?;
            let registers = &mut machine.wave.registers;
            for (word, values) in words.iter().enumerate() {
                let register = destination.part(part * shape.words() + word, 1);
                registers.update_vector(register, registers.exec(), Some(ticket), |lane, _| values[lane])?;
            }
        }
        Ok(())
    })
}

fn store(addresses: Vec<Address>, shape: Shape, data: Vec<Register>) -> Result<Option<Handler>> {
    handler(move |machine| {
        for (targets, data) in issue(machine, &addresses, shape.size)?.0.iter().zip(&data) {
            let words = (0..shape.words()).map(|word| machine.wave.registers.vector(data.part(word, 1)));
            let words = words.collect::<Result<Vec<_>>>()?;
            reach(machine, targets, shape.size, Use::Write, |lane, bytes, offset| {
                for (word, values) in words.iter().enumerate() {
                    bytes.store(
                        offset + 4 * word,
                        shape.size.min(4),
                        values[lane] >> (16 * u32::from(shape.is_high)),
                    );
                }
            })?;
        }
        Ok(())
    })
}

/// A load from global memory that writes a word a lane to LDS, from the address in M0 on.
fn direct_load(address: Address, shape: Shape) -> Result<Option<Handler>> {
    ensure!(shape.size == 4, Unsupported, "a direct load of {} bytes", shape.size);
    handler(move |machine| {
        let (targets, ticket) = issue(machine, &[address], 4)?;
        let mut values = [known(0); LANES];
        reach(machine, &targets[0], 4, Use::Read, |lane, bytes, offset| {
            values[lane] = bytes.load(offset, 4)
        })?;
        let Machine { wave, lds, .. } = machine;
        let base = wave.registers.scalar(M0)?.require("an address")?.wrapping_add(address.offset) as u32;
        let lanes: Vec<_> =
            lanes(wave.registers.exec()).map(|lane| (lane, u64::from(base) + 4 * lane as u64)).collect();
        let (usage, direct_load) = (Use::Write, Some(ticket));
        let bytes = lds.access(&Access {
            wave: wave.index,
            pc: wave.pc,
            usage,
            lanes: &lanes,
            size: 4,
            direct_load,
        })?;
        lanes.iter().for_each(|&(lane, address)| bytes.store(address as usize, 4, values[lane]));
        Ok(())
    })
}

struct Atomic {
    update: Arithmetic,
    ty: Type,
    destination: Option<Register>,
    data: Register,
    expected: Option<Register>,
}

fn atomic(
    address: Address,
    Atomic { update, ty, destination, data, expected }: Atomic,
) -> Result<Option<Handler>> {
    let size = ty.width() as usize / 8;
    handler(move |machine| {
        let (targets, ticket) = issue(machine, &[address], size)?;
        let registers = &mut machine.wave.registers;
        let (expected, data) = (registers.vector(expected.unwrap_or(data))?, registers.vector(data)?);
        let mut old = [known(0); LANES];
        reach(machine, &targets[0], size, Use::Atomic, |lane, bytes, offset| {
            old[lane] = bytes.load(offset, size);
            let sources = [old[lane], data[lane], expected[lane]].map(|value| ty.extend(value));
            bytes.store(offset, size, update.apply(sources, ty, ty));
        })?;
        let registers = &mut machine.wave.registers;
        let Some(destination) = destination else { return Ok(()) };
        registers.update_vector(destination, registers.exec(), Some(ticket), |lane, _| old[lane])
    })
}

fn scalar_load(syntax: &mut Syntax<'_>) -> Result<Option<Handler>> {
    let (destination, base, offset) = (syntax.register()?, syntax.operand()?, syntax.operand()?);
    let more = known(syntax.number("offset")?.unwrap_or(0));
    take_cache_policy(syntax);
    handler(move |Machine { wave, memory, .. }| {
        let registers = &mut wave.registers;
        let address =
            (base.scalar(registers, B64)? + offset.scalar(registers, B64)? + more).require("an address")?;
        ensure!(address % 4 == 0, Misaligned, "a scalar load from {address:#x}");
        let (_, bytes, offset) = memory.find(address, 4 * destination.count)?;
        let ticket = Some(registers.counters.issue(Queue::Scalar, wave.pc));
        (0..destination.count).try_for_each(|word| {
            registers.set_scalar(destination.part(word, 1), bytes.load(offset + 4 * word, 4), ticket)
        })
    })
}

pub fn take_cache_policy(syntax: &mut Syntax<'_>) {
    for policy in ["glc", "slc", "sc0", "sc1", "nt"] {
        syntax.flag(policy);
    }
}

fn ds(syntax: &mut Syntax<'_>, verb: &str, rest: &str) -> Result<Option<Handler>> {
    let (count, stride) = match verb {
        "read" | "write" => (1, 0),
        "read2" | "write2" => (2, 1),
        "read2st64" | "write2st64" => (2, 64),
        _ => return ds_atomic(syntax, verb, rest),
    };
    let Some(shape) = Shape::parse(rest) else { return Ok(None) };
    let destination = verb.starts_with("read").then(|| syntax.register()).transpose()?;
    let vector = syntax.operand()?;
    let mut addresses = vec![Address::decode(syntax, Family::Ds, vector)?; count];
    if let [first, second] = &mut addresses[..] {
        first.offset = syntax.number("offset0")?.unwrap_or(0) * stride * shape.size as u64;
        second.offset = syntax.number("offset1")?.unwrap_or(0) * stride * shape.size as u64;
    }
    match destination {
        Some(destination) => load(addresses, shape, destination),
        None => store(addresses, shape, (0..count).map(|_| syntax.register()).collect::<Result<_>>()?),
    }
}

fn ds_atomic(syntax: &mut Syntax<'_>, verb: &str, rest: &str) -> Result<Option<Handler>> {
    let Some((ty, _)) = Type::of(rest) else { return Ok(None) };
    let sign = match (verb, ty) {
        (_, Type::Float(_)) => "f",
        ("min" | "max", Type::Signed(_)) => "s",
        ("min" | "max", _) => "u",
        _ => "",
    };
    let Some(update) = arithmetic::atomic(&format!("{sign}{verb}")) else { return Ok(None) };
    let destination = rest.starts_with("rtn").then(|| syntax.register()).transpose()?;
    let vector = syntax.operand()?;
    let expected = (verb == "cmpst").then(|| syntax.register()).transpose()?;
    let operation = Atomic { update, ty, destination, data: syntax.register()?, expected };
    atomic(Address::decode(syntax, Family::Ds, vector)?, operation)
}

fn memory_atomic(syntax: &mut Syntax<'_>, family: Family, rest: &str) -> Result<Option<Handler>> {
    let (name, ty) = match rest.split_once('_').unwrap_or((rest, "")) {
        (name @ ("smin" | "smax"), "") => (name, Type::Signed(32)),
        (name, "") => (name, B32),
        (name, "x2") => (name, B64),
        ("add", "f32") => ("fadd", Type::Float(32)),
        ("add", "f64") => ("fadd", Type::Float(64)),
        _ => return Ok(None),
    };
    let Some(update) = arithmetic::atomic(name) else { return Ok(None) };
    let destination = (syntax.flag("glc") || syntax.flag("sc0")).then(|| syntax.register()).transpose()?;
    take_cache_policy(syntax);
    let (vector, data, words) = (syntax.operand()?, syntax.register()?, ty.width() as usize / 32);
    let expected = (name == "cmpswap").then(|| data.part(words, words));
    let operation = Atomic { update, ty, destination, data: data.part(0, words), expected };
    atomic(Address::decode(syntax, family, vector)?, operation)
}

pub fn decode(syntax: &mut Syntax<'_>) -> Result<Option<Handler>> {
    let [prefix, verb, rest] = syntax.opcode.splitn(3, '_').collect::<Vec<_>>()[..] else { return Ok(None) };
    let family = match prefix {
        "s" if verb == "load" && rest.starts_with("dword") => return scalar_load(syntax),
        "ds" => return ds(syntax, verb, rest),
        "flat" => Family::Flat,
        "global" => Family::Global,
        "scratch" => Family::Scratch,
        "buffer" => Family::Buffer,
        _ => return Ok(None),
    };
    if verb == "atomic" && family != Family::Buffer {
        return memory_atomic(syntax, family, rest);
    }
    let Some(shape) = Shape::parse(rest.trim_start_matches("lds_")) else { return Ok(None) };
    take_cache_policy(syntax);
    match verb {
        "load" if rest.starts_with("lds_") || syntax.flag("lds") => {
            let vector = syntax.operand()?;
            direct_load(Address::decode(syntax, family, vector)?, shape)
        }
        "load" => {
            let (destination, vector) = (syntax.register()?, syntax.operand()?);
            load(vec![Address::decode(syntax, family, vector)?], shape, destination)
        }
        "store" => {
            let (data, vector) = match family {
                Family::Buffer => (syntax.register()?, syntax.operand()?),
                _ => syntax.operand().and_then(|vector| Ok((syntax.register()?, vector)))?,
            };
            store(vec![Address::decode(syntax, family, vector)?], shape, vec![data])
        }
        _ => Ok(None),
    }
}
