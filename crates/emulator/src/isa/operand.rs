//! Operands, and the types that opcodes give them.

use crate::fault::{Result, ensure, fault};
use crate::state::LANES;
use crate::state::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::state::registers::{EXEC, FLAT_SCRATCH, File, Lanes, M0, Register, Registers, VCC};
use crate::value::{Value, known};

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

pub const B32: Type = Type::Unsigned(32);
pub const B64: Type = Type::Unsigned(64);

impl Type {
    /// The types of an opcode's result and of its sources: the first and the last that it names.
    pub fn of(opcode: &str) -> Option<(Self, Self)> {
        let mut types = opcode.split('_').filter_map(|word| match word.split_at_checked(1)? {
            ("b" | "u", width) => width.parse().ok().map(Self::Unsigned),
            ("i", width) => width.parse().ok().map(Self::Signed),
            ("f", width @ ("32" | "64")) => width.parse().ok().map(Self::Float),
            _ => None,
        });
        let first = types.next()?;
        Some((first, types.next_back().unwrap_or(first)))
    }

    pub fn width(self) -> u32 {
        let (Self::Unsigned(width) | Self::Signed(width) | Self::Float(width)) = self;
        width
    }

    /// To 64 bits, in which all integer arithmetic is done.
    pub fn extend(self, value: Value) -> Value {
        match self {
            Self::Signed(width) => value.sign_extend(width),
            _ => value.low(self.width()),
        }
    }

    pub fn to_float(self, extended: u64) -> f64 {
        match self {
            Self::Unsigned(_) => extended as f64,
            Self::Signed(_) => extended as i64 as f64,
            Self::Float(32) => f32::from_bits(extended as u32).into(),
            Self::Float(_) => f64::from_bits(extended),
        }
    }

    /// Rounds to a float, or truncates and saturates to an integer of 32 bits.
    pub fn encode(self, number: f64) -> u64 {
        match self {
            Self::Unsigned(_) => (number as u32).into(),
            Self::Signed(_) => number as i32 as u64,
            Self::Float(32) => (number as f32).to_bits().into(),
            Self::Float(_) => number.to_bits(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Register(Register),
    /// An inline constant, extended to 64 bits.
    Integer(u64),
    Float(f64),
    /// The 32 bits that follow an instruction.
    Literal(u64),
    Scc,
    Off,
}

pub fn number(text: &str) -> Option<u64> {
    let (digits, sign) = text.strip_prefix('-').map_or((text, 1), |digits| (digits, u64::MAX));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    Some(u64::from_str_radix(digits, radix).ok()?.wrapping_mul(sign))
}

fn register(text: &str) -> Option<Register> {
    for (name, pair) in [("vcc", VCC), ("exec", EXEC), ("flat_scratch", FLAT_SCRATCH)] {
        match text.strip_prefix(name) {
            Some("") => return Some(pair),
            Some("_lo") => return Some(pair.part(0, 1)),
            Some("_hi") => return Some(pair.part(1, 1)),
            _ => {}
        }
    }
    let (file, range) = match text.split_at_checked(1)? {
        ("m", "0") => return Some(M0),
        ("s", range) => (File::Scalar, range),
        ("v", range) => (File::Vector, range),
        ("a", range) => (File::Accumulator, range),
        _ => return None,
    };
    let (first, last) = range.trim_matches(['[', ']']).split_once(':').unwrap_or((range, range));
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    Some(Register { file, first, count: last.checked_sub(first)? + 1 })
}

fn inside<'a>(text: &'a str, open: &str, close: char) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

impl Operand {
    fn parse(text: &str) -> Option<Self> {
        let text = inside(text, "lit(", ')').unwrap_or(text);
        Some(match text {
            "off" => Self::Off,
            "src_scc" => Self::Scc,
            "src_shared_base" => Self::Integer(SHARED_APERTURE),
            "src_private_base" => Self::Integer(PRIVATE_APERTURE),
            // The hardware's 1/(2 pi) is a little below the nearest double.
            "0.15915494309189532" => Self::Float(f64::from_bits(0x3fc4_5f30_6dc9_c882)),
            _ if text.starts_with("0x") => Self::Literal(number(text)?),
            _ if text.contains('.') => Self::Float(text.parse().ok()?),
            _ => number(text).map(Self::Integer).or_else(|| register(text).map(Self::Register))?,
        })
    }

    pub fn scalar(self, registers: &mut Registers, ty: Type) -> Result<Value> {
        Ok(ty.extend(match (self, ty) {
            (Self::Register(register), _) => registers.scalar(register)?,
            (Self::Literal(bits), Type::Float(64)) if bits >> 32 == 0 => known(bits << 32),
            (Self::Literal(bits), Type::Signed(64)) => known(bits).sign_extend(32),
            (Self::Literal(bits) | Self::Integer(bits), _) => known(bits),
            (Self::Float(number), _) if ty.width() > 16 => {
                known(Type::Float(ty.width().max(32)).encode(number))
            }
            (Self::Float(_), _) => return Err(fault!(Unsupported, "a half-precision constant")),
            (Self::Scc, _) => registers.scc,
            (Self::Off, _) => known(0),
        }))
    }

    /// Registers come whole, so that a modifier can pick a part of them.
    pub fn vector(self, registers: &mut Registers, ty: Type) -> Result<Lanes> {
        match self {
            Self::Register(register) => registers.vector(register),
            _ => Ok([self.scalar(registers, ty)?; LANES]),
        }
    }
}

/// An operand with the modifiers that are written around it.
#[derive(Clone, Copy)]
pub struct Source {
    pub operand: Operand,
    pub negate: bool,
    pub absolute: bool,
    pub sign_extend: bool,
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Self {
        Self { operand, negate: false, absolute: false, sign_extend: false }
    }
}

impl Source {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(operand) = Operand::parse(text) {
            Some(operand.into())
        } else if let Some(inner) = text.strip_prefix('-').or(inside(text, "neg(", ')')) {
            Some(Self { negate: true, ..Self::parse(inner)? })
        } else if let Some(inner) = inside(text, "|", '|') {
            Some(Self { absolute: true, ..Self::parse(inner)? })
        } else {
            Some(Self { sign_extend: true, ..Self::parse(inside(text, "sext(", ')')?)? })
        }
    }

    pub fn plain(self) -> Result<Operand> {
        ensure!(
            !(self.negate || self.absolute || self.sign_extend),
            Unsupported,
            "a modifier on this operand"
        );
        Ok(self.operand)
    }
}
