//! Names for the values that are the same across a wave, but not known.

use rustc_hash::FxHashMap;

use crate::model::lds_code::{Binary, RoutineId};
use crate::plan::wave::bits::{bits_of_product, bits_of_sum, low_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Counted from 1, in the order of creation.
    pub id: u32,
    /// The bits that it may have; never 0.
    pub possible: u64,
}

/// A symbol's id or 0, and a constant that is added to it.
pub type Term = (u32, u64);

/// The expression that a symbol stands for. Symbols are value-numbered: equal origins get one id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Binary(Binary, u8, Term, Term),
    Extended {
        from: u8,
        to: u8,
        is_signed: bool,
        term: Term,
    },
    Loaded(u8, Term),
    Uniform(RoutineId, u32),
    BlockId(u8),
    BlockSize(u8),
    /// The choice among all pairs of two choices' cases.
    Pair(u32, u32),
    /// The choice among the remainders of a symbol.
    Remainder(u32, u64),
}

#[derive(Default)]
pub struct Symbols {
    ids: FxHashMap<Origin, u32>,
    count: u32,
}

impl Symbols {
    /// The id that the next new symbol gets.
    pub fn next_id(&self) -> u32 {
        self.count + 1
    }

    pub fn fresh_id(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    pub fn id(&mut self, origin: Origin) -> u32 {
        *self.ids.entry(origin).or_insert_with(|| {
            self.count += 1;
            self.count
        })
    }

    /// `None` stands for 0, here and below.
    pub fn fresh(&mut self, possible: u64) -> Option<Symbol> {
        (possible != 0).then(|| Symbol { id: self.fresh_id(), possible })
    }

    pub fn named(&mut self, origin: Origin, possible: u64) -> Option<Symbol> {
        (possible != 0).then(|| Symbol { id: self.id(origin), possible })
    }

    pub fn with_constant(
        &mut self,
        op: Binary,
        bits: u8,
        symbol: Symbol,
        constant: u64,
        possible: u64,
    ) -> Option<Symbol> {
        self.named(Origin::Binary(op, bits, (symbol.id, 0), (0, constant)), possible & low_bits(bits.into()))
    }

    pub fn masked(&mut self, symbol: Option<Symbol>, mask: u64) -> Option<Symbol> {
        let (symbol, kept) = (symbol?, symbol?.possible & mask);
        if kept == symbol.possible {
            Some(symbol)
        } else {
            self.with_constant(Binary::And, 64, symbol, kept, kept)
        }
    }

    pub fn scaled(&mut self, symbol: Option<Symbol>, factor: u64, bits: u8) -> Option<Symbol> {
        if factor == 1 {
            return symbol;
        }
        self.with_constant(Binary::Mul, bits, symbol?, factor, bits_of_product(symbol?.possible, factor))
    }

    pub fn sum(&mut self, a: Option<Symbol>, b: Option<Symbol>, bits: u8) -> Option<Symbol> {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
        let origin = Origin::Binary(Binary::Add, bits, (a.id.min(b.id), 0), (a.id.max(b.id), 0));
        self.named(origin, bits_of_sum(a.possible, b.possible) & low_bits(bits.into()))
    }
}
