//! What is known of a number in every lane of a wave.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::symbols::Symbol;
use crate::model::lds_code::Space;
use crate::plan::wave::bits::low_bits;
use crate::plan::wave::{Lanes, each};

pub const LANES: usize = 64;
pub type Row = [u64; LANES];

/// Why the ways of an access are not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnknownReason {
    /// Its index is read from memory.
    Memory,
    /// The block's size or shape matters.
    Block,
    /// Its index depends on a value that is not known, or on an operation that is not modelled.
    Index,
    /// It would conflict if all lanes ran it, and they may not.
    Lanes,
    /// It would conflict if adjacent lanes shared a phase, and no table says that they do.
    Phases,
    /// It goes through a flat pointer, which may or may not lead to LDS.
    Pointer,
    /// It is reached by recursion or through a function pointer.
    Call,
    /// The back end does not say which address the instruction has.
    Untraced,
    /// The analysis reached its bound on work.
    Limit,
    /// One of a later release.
    #[serde(other)]
    Other,
}

/// A lane holds `rows[case][lane] + constant + symbol`, where the case and the symbol are the same across the wave.
#[derive(Clone, Debug)]
pub struct Value {
    pub bits: u8,
    /// `None` stands for one row of zeros.
    pub rows: Option<Rc<[Row]>>,
    /// Values with several rows and an equal `choice` are in the same case.
    pub choice: u32,
    pub constant: u64,
    pub symbol: Option<Symbol>,
    /// How many of the low bits the sum gets right.
    pub exact_bits: u8,
    /// Whether lanes that agree in the exact bits agree in all bits.
    pub exact_bits_decide: bool,
    /// In these lanes something unknown is added. The sum still hints at the variable that a pointer is in.
    pub unknown: Lanes,
    /// Why those lanes are not known.
    pub reason: UnknownReason,
    pub space: Space,
    pub is_poison: bool,
}

impl Value {
    pub fn constant(value: u64, bits: u8) -> Self {
        Value {
            bits,
            rows: None,
            choice: 0,
            constant: value & low_bits(bits.into()),
            symbol: None,
            exact_bits: bits,
            exact_bits_decide: true,
            unknown: 0,
            reason: UnknownReason::Index,
            space: Space::Any,
            is_poison: false,
        }
    }

    pub fn uniform(symbol: Option<Symbol>, bits: u8) -> Self {
        Value { symbol, ..Value::constant(0, bits) }
    }

    pub fn unknown(reason: UnknownReason, bits: u8) -> Self {
        Value { unknown: !0, reason, ..Value::constant(0, bits) }
    }

    pub fn poison(bits: u8) -> Self {
        Value { is_poison: true, ..Value::unknown(UnknownReason::Index, bits) }
    }

    /// The simplest value that has these rows in the `active` lanes.
    pub fn of_rows(rows: Rc<[Row]>, choice: u32, bits: u8, active: Lanes) -> Self {
        let first = &rows[0];
        if rows[1..].iter().any(|row| row != first) {
            return Value { rows: Some(rows), choice, ..Value::constant(0, bits) };
        }
        let some = first[active.trailing_zeros() as usize % LANES];
        if each(active).all(|lane| first[lane] == some) {
            return Value::constant(some, bits);
        }
        let rows = if rows.len() == 1 { rows } else { Rc::from([*first]) };
        Value { rows: Some(rows), ..Value::constant(0, bits) }
    }

    pub fn by_lane(bits: u8, value_in: impl Fn(usize) -> u64) -> Self {
        Value::of_rows(Rc::from([std::array::from_fn(value_in)]), 0, bits, !0)
    }

    pub fn mask(&self) -> u64 {
        low_bits(self.bits.into())
    }

    pub fn cases(&self) -> usize {
        self.rows.as_ref().map_or(1, |rows| rows.len())
    }

    /// Without the symbol.
    pub fn row(&self, case: usize) -> Row {
        let (constant, mask) = (self.constant, self.mask());
        match &self.rows {
            Some(rows) => std::array::from_fn(|lane| rows[case][lane].wrapping_add(constant) & mask),
            None => [constant; LANES],
        }
    }

    /// What the `active` lanes hold in any case, without the symbol.
    pub fn parts(&self, active: Lanes) -> impl Iterator<Item = u64> {
        let rows = self.rows.iter().flat_map(|rows| rows.iter());
        let varying = rows.flat_map(move |row| each(active).map(|lane| row[lane]));
        varying
            .chain(self.rows.is_none().then_some(0))
            .map(|part| part.wrapping_add(self.constant) & self.mask())
    }

    pub fn is_exact(&self) -> bool {
        self.exact_bits >= self.bits
    }

    /// Whether the rows and the constant give its known lanes in full.
    pub fn is_plain(&self) -> bool {
        self.symbol.is_none() && self.is_exact()
    }

    /// The bits that the symbol may have.
    pub fn possible(&self) -> u64 {
        self.symbol.map_or(0, |symbol| symbol.possible)
    }

    pub fn is_uniform(&self, active: Lanes) -> bool {
        let is_uniform = |row: &Row| {
            let some = row[active.trailing_zeros() as usize % LANES];
            each(active).all(|lane| (row[lane] ^ some) & self.mask() == 0)
        };
        self.unknown & active == 0
            && self.exact_bits_decide
            && self.rows.as_ref().is_none_or(|rows| rows.iter().all(is_uniform))
    }

    pub fn as_constant(&self, active: Lanes) -> Option<u64> {
        (self.is_plain() && self.cases() == 1 && self.is_uniform(active))
            .then(|| self.parts(active).next())?
    }

    /// Whether both are certainly equal in the lanes that are known.
    pub fn is_same(&self, other: &Value) -> bool {
        let have_same_rows = match (&self.rows, &other.rows) {
            (Some(ours), Some(theirs)) => Rc::ptr_eq(ours, theirs) || ours == theirs,
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        let facts =
            |v: &Value| (v.constant, v.symbol, v.choice, v.exact_bits, v.unknown, v.space, v.is_poison);
        facts(self) == facts(other) && self.is_exact() && have_same_rows
    }

    /// Forgets these lanes.
    pub fn made_unknown(self, lanes: Lanes, reason: UnknownReason) -> Self {
        match (lanes, self.unknown) {
            (0, _) => self,
            (_, 0) => Value { unknown: lanes, reason, ..self },
            _ => Value { unknown: self.unknown | lanes, reason: reason.min(self.reason), ..self },
        }
    }

    /// Forgets the lanes that are not known in `source`.
    pub fn tainted_by(self, source: &Value) -> Self {
        self.made_unknown(source.unknown, source.reason)
    }

    /// Says that only the low bits are right.
    pub fn exact_to(self, exact_bits: u8, exact_bits_decide: bool) -> Self {
        Value {
            exact_bits: exact_bits.min(self.bits),
            exact_bits_decide: exact_bits_decide || exact_bits >= self.bits,
            ..self
        }
    }
}
