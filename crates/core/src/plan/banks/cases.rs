//! Masks, shifts, xor and division of a value that has a symbol in it.
//!
//! Such an operation sees only a few of the symbol's bits. Each value of those becomes a case, and the rest stays a symbol.

use std::rc::Rc;

use super::arithmetic::{Evaluator, MOST_CASES, ROW_WORK};
use super::symbols::{Origin, Symbol};
use super::value::{LANES, Row, Value};
use crate::model::lds_code::Binary;
use crate::plan::wave::bits::{low_bits, submasks, up_to_highest};
use crate::plan::wave::fold::fold;

impl Evaluator {
    fn ones(&self, value: &Value) -> u64 {
        value.parts(self.active).fold(0, |ones, part| ones | part)
    }

    fn common_ones(&self, value: &Value) -> u64 {
        value.parts(self.active).fold(!0, |ones, part| ones & part)
    }

    /// Whether the symbol and the rest have no bit in common, so that their sum has no carry.
    fn is_disjoint(&self, value: &Value) -> bool {
        value.is_exact() && self.ones(value) & value.possible() == 0
    }

    /// Whether the sum, taken without wrapping, fits in so many bits.
    pub fn stays_below(&self, value: &Value, bits: u8) -> bool {
        let most = value.parts(self.active).max().and_then(|most| most.checked_add(value.possible()));
        value.is_exact() && most.is_some_and(|most| most <= low_bits(bits.into()))
    }

    fn plus_cases(&mut self, value: &Value, choice: u32, cases: impl Iterator<Item = u64>) -> Option<Value> {
        let rows: Rc<[Row]> = cases.take(MOST_CASES + 1).map(|case| [case; LANES]).collect();
        self.work += ROW_WORK * rows.len() as u64;
        (rows.len() * if value.choice == choice { 1 } else { value.cases() } <= MOST_CASES).then(|| {
            let cases = Value { rows: Some(rows), choice, ..Value::constant(0, value.bits) };
            self.zip(value, &cases, value.bits, u64::wrapping_add)
        })
    }

    /// Turns the `seen` bits of the symbol into cases. Returns that plain value, and a symbol for the other bits.
    fn split(&mut self, value: &Value, seen: u64) -> Option<(Value, Option<Symbol>)> {
        if (value.possible() & seen).count_ones() > MOST_CASES.ilog2() {
            return None;
        }
        let plain = match self.symbols.masked(value.symbol, seen) {
            Some(low) => self.plus_cases(value, low.id, submasks(low.possible))?,
            None => Value { symbol: None, ..value.clone() }.exact_to(value.bits, true),
        };
        Some((plain, self.symbols.masked(value.symbol, !seen)))
    }

    /// The same value, with all of its symbol turned into cases.
    pub fn without_symbol(&mut self, value: &Value) -> Option<Value> {
        Some(self.split(Some(value).filter(|value| value.is_exact())?, !0)?.0)
    }

    fn and(&mut self, value: &Value, mask: &Value) -> Option<Value> {
        let (ones, bits, is_disjoint) = (self.ones(mask), value.bits, self.is_disjoint(value));
        let always = self.common_ones(mask);
        if is_disjoint {
            let (plain, rest) = self.split(value, ones & !always)?;
            return Some(Value {
                symbol: self.symbols.masked(rest, always),
                ..self.zip(&plain, mask, bits, |x, y| x & y)
            });
        }
        let (kept, exact) = (up_to_highest(ones), low_bits(value.exact_bits.into()));
        if kept <= exact
            && let Some((plain, _)) = self.split(value, kept)
        {
            return Some(self.zip(&plain, mask, bits, |x, y| x & y));
        }
        // Above its highest zero, the mask only truncates the sum.
        let gaps = Some(up_to_highest(kept & !always)).filter(|&gaps| gaps <= exact)?;
        let (plain, rest) = self.split(value, gaps)?;
        let wrapped =
            Value { symbol: self.symbols.masked(rest, kept), ..self.zip(&plain, mask, bits, |x, y| x & y) };
        let width = kept.count_ones() as u8;
        Some(match kept <= exact {
            true if self.stays_below(&wrapped, width) => wrapped,
            true => wrapped.exact_to(width, true),
            false => wrapped.exact_to(value.exact_bits, false),
        })
    }

    /// `or` and `xor`, which leave the bits alone that `other` lacks.
    fn change_bits(&mut self, op: Binary, value: &Value, other: &Value) -> Option<Value> {
        let ones = self.ones(other);
        // A bit that all lanes have can go into the symbol, and needs no cases.
        let (seen, shared) = match self.is_disjoint(value) {
            true => (ones, self.common_ones(other) & value.possible()),
            false => (up_to_highest(ones), 0),
        };
        let (plain, mut symbol) =
            self.split(Some(value).filter(|_| seen <= low_bits(value.exact_bits.into()))?, seen & !shared)?;
        if let Some(rest) = symbol.filter(|_| shared != 0) {
            symbol = self.symbols.with_constant(op, value.bits, rest, shared, rest.possible);
        }
        let changed = self.zip(&plain, other, value.bits, |x, y| fold(op, x, y & !shared, 64));
        Some(Value { symbol, ..changed }.exact_to(value.exact_bits, false))
    }

    fn shift_right(&mut self, op: Binary, value: &Value, shift: u64) -> Option<Value> {
        let (bits, shift) = (value.bits, u8::try_from(shift).ok().filter(|&shift| shift < value.exact_bits)?);
        let seen = if self.is_disjoint(value) { 0 } else { low_bits(shift.into()) };
        let (plain, rest) = self.split(value, seen)?;
        let symbol = rest.and_then(|rest| {
            self.symbols.with_constant(Binary::LShr, bits, rest, shift.into(), rest.possible >> shift)
        });
        let shifted = Value { symbol, ..self.map(&plain, bits, |x| x >> shift) };
        Some(match self.stays_below(value, bits - u8::from(op == Binary::AShr)) {
            true => shifted,
            false => shifted.exact_to(value.exact_bits - shift, value.is_exact()),
        })
    }

    fn divide(&mut self, op: Binary, value: &Value, divisor: u64) -> Option<Value> {
        let (bits, symbol) = (value.bits, value.symbol?);
        let is_natural = self.stays_below(value, bits - 1) && (1..=value.mask() >> 1).contains(&divisor);
        let unsigned = match op {
            _ if !is_natural => return None,
            Binary::SDiv | Binary::UDiv => Binary::UDiv,
            _ => Binary::URem,
        };
        if divisor.is_power_of_two() {
            return Some(self.binary(unsigned, value, &Value::constant(divisor, bits)));
        }
        let choice = self.symbols.id(Origin::Remainder(symbol.id, divisor));
        let plain = self.plus_cases(value, choice, 0..divisor)?;
        let most = up_to_highest(symbol.possible / divisor);
        let symbol = self.symbols.with_constant(Binary::UDiv, bits, symbol, divisor, most);
        let result = self.map(&plain, bits, |x| fold(unsigned, x, divisor, bits));
        Some(Value { symbol: symbol.filter(|_| unsigned == Binary::UDiv), ..result })
    }

    /// `None` if no rule fits. For operands that `are_uniform`, only rules that add no cases are worth it.
    pub fn binary_with_symbol(
        &mut self,
        op: Binary,
        a: &Value,
        b: &Value,
        are_uniform: bool,
    ) -> Option<Value> {
        let commutes = matches!(op, Binary::And | Binary::Or | Binary::Xor);
        let (value, other) = if commutes && a.is_plain() { (b, a) } else { (a, b) };
        let constant = other.as_constant(self.active);
        if matches!(op, Binary::Equal | Binary::NotEqual)
            && a.symbol == b.symbol
            && a.is_exact()
            && b.is_exact()
        {
            return Some(self.zip(a, b, 1, |x, y| fold(op, x, y, 64)));
        }
        let is_cheap =
            || matches!(op, Binary::And | Binary::LShr) && constant.is_some() && self.is_disjoint(value);
        if !other.is_plain() || a.bits == 1 || (are_uniform && !is_cheap()) {
            return None;
        }
        match op {
            Binary::And => self.and(value, other),
            Binary::Or | Binary::Xor => self.change_bits(op, value, other),
            Binary::LShr | Binary::AShr => self.shift_right(op, value, constant?),
            Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem => self.divide(op, value, constant?),
            _ => None,
        }
    }
}
