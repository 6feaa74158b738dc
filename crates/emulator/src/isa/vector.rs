//! The vector unit: where its opcodes find their operands, and the modifiers that it applies to them.

use super::arithmetic::{self, Arithmetic};
use super::cross_lane::Dpp;
use super::operand::{B32, B64, Operand, Source, Type};
use super::syntax::Syntax;
use super::{Handler, compare, handler};
use crate::fault::{Result, ensure, fault};
use crate::state::registers::{Lanes, Register, Registers, VCC};
use crate::state::wave::Wave;
use crate::state::{LANES, Machine, lanes};
use crate::value::{Value, known};

/// The first bit and the width of the part of a register that an SDWA modifier picks.
fn selected_field(syntax: &mut Syntax<'_>, modifier: &str) -> Result<Option<(u32, u32)>> {
    Ok(match syntax.modifier(modifier) {
        None | Some("DWORD") => None,
        Some("BYTE_0") => Some((0, 8)),
        Some("BYTE_1") => Some((8, 8)),
        Some("BYTE_2") => Some((16, 8)),
        Some("BYTE_3") => Some((24, 8)),
        Some("WORD_0") => Some((0, 16)),
        Some("WORD_1") => Some((16, 16)),
        Some(other) => return Err(fault!(Unsupported, "unknown modifier {modifier}:{other}")),
    })
}

enum Input {
    Data {
        source: Source,
        ty: Type,
        field: Option<(u32, u32)>,
    },
    /// Each lane takes its own bit of a scalar pair.
    Mask(Operand),
    LanesBelow,
}

impl Input {
    fn decode(syntax: &mut Syntax<'_>, position: usize, ty: Type) -> Result<Self> {
        Ok(Self::Data {
            source: syntax.source()?,
            ty,
            field: selected_field(syntax, &format!("src{position}_sel"))?,
        })
    }

    fn read(&self, registers: &mut Registers) -> Result<Lanes> {
        match *self {
            Self::LanesBelow => Ok(std::array::from_fn(|lane| known((1 << lane) - 1))),
            Self::Mask(operand) => {
                let mask = operand.scalar(registers, B64)?;
                Ok(std::array::from_fn(|lane| mask.field(lane as u32, 1)))
            }
            Self::Data { source, ty, field } => {
                let mut values = source.operand.vector(registers, if field.is_some() { B32 } else { ty })?;
                let sign = |wanted: bool| known(u64::from(wanted) << (ty.width() - 1));
                let (kept, flipped) = (!sign(source.absolute), sign(source.negate));
                for value in &mut values {
                    if let Some((first, width)) = field {
                        let part =
                            if source.sign_extend { Type::Signed(width) } else { Type::Unsigned(width) };
                        *value = part.extend(*value >> first);
                    }
                    *value = ty.extend((*value & kept) ^ flipped);
                }
                Ok(values)
            }
        }
    }
}

fn unindexed(wave: &mut Wave) -> Result<&mut Registers> {
    ensure!(wave.indexing.is_none(), Unsupported, "register indexing on anything but a move");
    Ok(&mut wave.registers)
}

/// Inactive lanes give 0.
fn gather_mask(exec: u64, bit: impl Fn(usize) -> Value) -> Value {
    lanes(exec).fold(known(0), |mask, lane| mask | bit(lane).low(1) << lane as u32)
}

fn comparison(syntax: &mut Syntax<'_>, suffix: &str) -> Result<Option<Handler>> {
    let Some((condition, ty)) = compare::condition(suffix) else { return Ok(None) };
    let destination = syntax.register()?;
    let a = Input::decode(syntax, 0, ty)?;
    let b = Input::decode(syntax, 1, if suffix.starts_with("class") { B32 } else { ty })?;
    handler(move |machine| {
        let registers = unindexed(machine.wave)?;
        let (a, b) = (a.read(registers)?, b.read(registers)?);
        let mask = gather_mask(registers.exec(), |lane| condition(a[lane], b[lane]));
        registers.set_scalar(destination, mask, None)
    })
}

fn lookup(opcode: &str) -> Option<Arithmetic> {
    arithmetic::integer(opcode).map(Arithmetic::Integer).or_else(|| arithmetic::float(opcode))
}

/// `v_pk_*`: the same operation on both halves, each of which picks its halves of the sources.
fn packed(syntax: &mut Syntax<'_>, name: &str) -> Result<Option<Handler>> {
    let plain = match name {
        "mad_u16" => "v_mad_legacy_u16".into(),
        _ => format!("v_{name}"),
    };
    let (Some(arithmetic), Some((ty, _))) = (lookup(&plain), Type::of(name)) else { return Ok(None) };
    let (destination, width, is_move) = (syntax.register()?, ty.width(), name == "mov_b32");
    let sources = (0..syntax.operands_left()).map(|_| syntax.operand()).collect::<Result<Vec<_>>>()?;
    let mut list = |name, default| Ok(syntax.numbers(name)?.unwrap_or(vec![default; sources.len()]));
    let picks = [list("op_sel", 0)?, list("op_sel_hi", 1)?];
    let negations = [list("neg_lo", 0)?, list("neg_hi", 0)?];
    ensure!(!is_move || picks[1] == [1, 1], Unsupported, "op_sel_hi on a move");
    handler(move |machine| {
        let registers = unindexed(machine.wave)?;
        let mut values = vec![];
        for source in &sources {
            // What a constant's second float holds is not modelled, unless the constant is 0.
            let is_whole = matches!(source, Operand::Register(_) | Operand::Integer(0));
            let unknown = if is_whole { known(0) } else { Value::UNKNOWN << 32 };
            values.push(
                source
                    .vector(registers, if is_whole { B64 } else { Type::Unsigned(32) })?
                    .map(|v| v | unknown),
            );
        }
        registers.update_vector(destination, registers.exec(), None, |lane, _| {
            let input = |half: usize, index: usize| match values.get(index) {
                Some(values) => ty.extend(
                    (values[lane] >> (width * picks[half][index] as u32))
                        ^ known(negations[half][index] << (width - 1)),
                ),
                None => known(0),
            };
            let result = |half| match is_move {
                true => input(0, half),
                false => arithmetic.apply([0, 1, 2].map(|index| input(half, index)), ty, ty),
            };
            result(1) << width | result(0).low(width)
        })
    })
}

fn inputs(
    syntax: &mut Syntax<'_>,
    stem: &str,
    destination: Register,
    types: (Type, Type),
) -> Result<Vec<Input>> {
    let has_mask = matches!(stem, "cndmask" | "addc" | "subb" | "subbrev");
    let mut inputs = vec![];
    while inputs.len() < 3 && syntax.operands_left() > usize::from(has_mask) {
        let ty = match (stem, inputs.len()) {
            ("mad", 2) => types.0,
            ("ldexp", 1) => B32,
            _ => types.1,
        };
        inputs.push(Input::decode(syntax, inputs.len(), ty)?);
    }
    match stem {
        "fmac" | "mac" => inputs.push(Input::Data {
            source: Operand::Register(destination).into(),
            ty: types.0,
            field: None,
        }),
        "mbcnt" => inputs.push(Input::LanesBelow),
        _ if has_mask => inputs.push(Input::Mask(syntax.operand()?)),
        _ => {}
    }
    Ok(inputs)
}

fn clamp(value: Value, ty: Type) -> Value {
    value.then(|bits| {
        known(match ty {
            Type::Float(_) if ty.to_float(bits) > 0.0 => ty.encode(ty.to_float(bits).min(1.0)),
            Type::Float(_) => 0,
            Type::Signed(width) => (bits as i64).clamp(-1 << (width - 1), (1 << (width - 1)) - 1) as u64,
            Type::Unsigned(width) => (bits as i64).clamp(0, (1 << width) - 1) as u64,
        })
    })
}

/// A plain `v_mov_b32`, which is how the compiler reaches a register by an index.
fn indexed_move(wave: &mut Wave, destination: Register, source: Operand) -> Result<()> {
    let (from, to) = wave.indexing.map_or((0, 0), |indexing| (indexing.source, indexing.destination));
    let values = match source {
        Operand::Register(register) if register.file == destination.file => {
            wave.registers.vector(register.part(from, 1))?
        }
        _ => source.vector(&mut wave.registers, B32)?,
    };
    wave.registers.update_vector(destination.part(to, 1), wave.registers.exec(), None, |lane, _| values[lane])
}

fn swap(first: Register, second: Register) -> Result<Option<Handler>> {
    handler(move |machine| {
        let registers = unindexed(machine.wave)?;
        let (a, b) = (registers.vector(first)?, registers.vector(second)?);
        registers.update_vector(first, registers.exec(), None, |lane, _| b[lane])?;
        registers.update_vector(second, registers.exec(), None, |lane, _| a[lane])
    })
}

pub fn decode(syntax: &mut Syntax<'_>) -> Result<Option<Handler>> {
    let opcode = syntax.opcode;
    let Some((stem, suffix)) = opcode.strip_prefix("v_").and_then(|rest| rest.split_once('_')) else {
        return Ok(None);
    };
    match stem {
        "cmp" => return comparison(syntax, suffix),
        "pk" => return packed(syntax, suffix),
        "swap" if suffix == "b32" => return swap(syntax.register()?, syntax.register()?),
        _ if opcode == "v_mov_b32" && syntax.is_plain() => {
            let (destination, source) = (syntax.register()?, syntax.operand()?);
            return handler(move |machine| indexed_move(machine.wave, destination, source));
        }
        _ => {}
    }
    let (Some(arithmetic), Some((result_type, mut ty))) = (lookup(opcode), Type::of(opcode)) else {
        return Ok(None);
    };

    let destination = syntax.register()?;
    let second_result: Option<fn(Value) -> Value> = match (stem, suffix) {
        (_, "co_u32") => Some(|sum| sum >> 32),
        // No compiler reads this carry.
        ("mad", "u64_u32" | "i64_i32") => Some(|_| Value::UNKNOWN),
        ("div", "scale_f32" | "scale_f64") => Some(|_| known(0)),
        _ => None,
    };
    let second_result = second_result.map(|bit| Ok((syntax.register()?, bit))).transpose()?;
    let mut inputs = inputs(syntax, stem, destination, (result_type, ty))?;
    if let Some(byte) = suffix.strip_prefix("f32_ubyte").and_then(|byte| byte.parse::<u32>().ok()) {
        let [Input::Data { field: field @ None, .. }] = &mut inputs[..] else { return Ok(None) };
        (*field, ty) = (Some((8 * byte, 8)), B32);
    }
    let dpp = Dpp::decode(syntax)?;
    let can_clamp = matches!(result_type, Type::Float(_)) || matches!(stem, "add" | "sub" | "subrev");
    let clamps = can_clamp && syntax.flag("clamp");
    let (field, preserves) = match syntax.modifier("dst_unused") {
        // The other opcodes of 16 bits clear the upper half.
        None if matches!(opcode, "v_add_i16" | "v_sub_i16") => (Some((0, 16)), true),
        None => (None, false),
        Some("UNUSED_PAD") => (selected_field(syntax, "dst_sel")?, false),
        Some("UNUSED_PRESERVE") => (selected_field(syntax, "dst_sel")?, true),
        Some(other) => return Err(fault!(Unsupported, "unknown modifier dst_unused:{other}")),
    };
    let is_scaled_by_vcc = suffix.starts_with("fmas");

    handler(move |Machine { wave, .. }| {
        let registers = unindexed(wave)?;
        let mut sources = [[known(0); LANES]; 3];
        for (values, input) in sources.iter_mut().zip(&inputs) {
            *values = input.read(registers)?;
        }
        let exec = dpp.as_ref().map_or(registers.exec(), |dpp| dpp.apply(&mut sources[0], registers.exec()));
        ensure!(
            !is_scaled_by_vcc || registers.scalar(VCC)?.bits & exec == 0,
            Unsupported,
            "a scaled division"
        );
        let [results, b, c] = &mut sources;
        for lane in lanes(exec) {
            results[lane] = arithmetic.apply([results[lane], b[lane], c[lane]], result_type, ty);
        }
        if let Some((register, bit)) = second_result {
            registers.set_scalar(register, gather_mask(exec, |lane| bit(results[lane])), None)?;
        }
        registers.update_vector(destination, exec, None, |lane, old| {
            let result = if clamps { clamp(results[lane], result_type) } else { results[lane] }
                .low(result_type.width());
            field.map_or(result, |(first, width)| {
                if preserves { old } else { known(0) }.with_field(first, width, result)
            })
        })
    })
}
