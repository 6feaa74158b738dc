//! Operations on values: lane by lane where all is known, and by algebra where a symbol is added.

use std::rc::Rc;

use super::symbols::{Origin, Symbols, Term};
use super::value::{Row, UnknownReason, Value};
use crate::model::lds_code::{APERTURE, Binary, Space, Unary};
use crate::plan::wave::bits::{bits_of_product, bits_of_sum, low_bits, signed, up_to_highest};
use crate::plan::wave::fold::{fold, fold_unary, result_bits};
use crate::plan::wave::{Lanes, each};

/// The most rows of one value.
pub const MOST_CASES: usize = 64;
/// The work of computing a row, where an operation on constants is 1.
pub const ROW_WORK: u64 = 3;

#[derive(Default)]
pub struct Evaluator {
    pub symbols: Symbols,
    /// The lanes that may be running. A result says nothing of the others.
    pub active: Lanes,
    pub work: u64,
    /// Where the kernel's variables start, rising.
    pub starts: Vec<i64>,
}

impl Evaluator {
    /// Combines what both hold besides their symbols, case by case.
    pub fn zip_rows(&mut self, a: &Value, b: &Value, bits: u8, combine: impl Fn(Row, Row) -> Row) -> Value {
        let (m, n) = (a.cases(), b.cases());
        let is_paired = m > 1 && n > 1 && (a.choice, m) != (b.choice, n);
        let (count, choice) = match is_paired {
            true if m * n > MOST_CASES => return Value::unknown(UnknownReason::Index, bits),
            true => (m * n, self.symbols.id(Origin::Pair(a.choice, b.choice))),
            false => (m.max(n), if m > 1 { a.choice } else { b.choice }),
        };
        self.work += ROW_WORK * count as u64;
        let row = |case: usize| combine(a.row(case % m), b.row(if is_paired { case / m } else { case % n }));
        Value::of_rows((0..count).map(row).collect::<Rc<[Row]>>(), choice, bits, self.active)
    }

    pub fn zip(&mut self, a: &Value, b: &Value, bits: u8, combine: impl Fn(u64, u64) -> u64) -> Value {
        let mask = low_bits(bits.into());
        let result = if a.rows.is_none() && b.rows.is_none() {
            Value::constant(combine(a.constant, b.constant), bits)
        } else {
            self.zip_rows(a, b, bits, |x, y| std::array::from_fn(|lane| combine(x[lane], y[lane]) & mask))
        };
        result.tainted_by(a).tainted_by(b)
    }

    pub fn map(&mut self, value: &Value, bits: u8, change: impl Fn(u64) -> u64) -> Value {
        self.zip(value, &Value::constant(0, value.bits), bits, |x, _| change(x))
    }

    /// The lanes in which a plain value is certainly `wanted`.
    pub fn lanes_with(&self, value: &Value, wanted: u64) -> Lanes {
        let matching = |row: Row| {
            each(self.active).filter(|&lane| row[lane] == wanted).map(|lane| 1 << lane).sum::<Lanes>()
        };
        (0..value.cases()).fold(!value.unknown, |lanes, case| lanes & matching(value.row(case)))
    }

    pub fn add(&mut self, a: &Value, b: &Value) -> Value {
        let sum = match (&a.rows, &b.rows) {
            (Some(_), Some(_)) => self.zip(a, b, a.bits, u64::wrapping_add),
            _ => {
                let varying = if a.rows.is_some() { a } else { b };
                let constant = Value::constant(a.constant.wrapping_add(b.constant), a.bits);
                Value { rows: varying.rows.clone(), choice: varying.choice, ..constant }
                    .tainted_by(a)
                    .tainted_by(b)
            }
        };
        let exact_bits = a.exact_bits.min(b.exact_bits);
        let still_decide = |x: &Value, y: &Value| {
            x.exact_bits_decide
                && y.is_uniform(self.active)
                && (x.exact_bits == exact_bits || x.is_uniform(self.active))
        };
        let exact_bits_decide = exact_bits >= a.bits || still_decide(a, b) || still_decide(b, a);
        let space = if a.space == Space::Any { b.space } else { a.space };
        Value { symbol: self.symbols.sum(a.symbol, b.symbol, a.bits), space, ..sum }
            .exact_to(exact_bits, exact_bits_decide)
    }

    fn subtract(&mut self, a: &Value, b: &Value) -> Value {
        let space = if b.space == Space::Any { a.space } else { Space::Any };
        let [a, b] = [a, b]
            .map(|value| Value { symbol: value.symbol.filter(|_| a.symbol != b.symbol), ..value.clone() });
        let negated = self.scale(&b, b.mask());
        Value { space, ..self.add(&a, &negated) }
    }

    fn scale(&mut self, value: &Value, factor: u64) -> Value {
        let factor = factor & value.mask();
        if factor == 0 {
            return Value::constant(0, value.bits);
        }
        let product = self.map(value, value.bits, |x| x.wrapping_mul(factor));
        Value { symbol: self.symbols.scaled(value.symbol, factor, value.bits), ..product }
            .exact_to(value.exact_bits + factor.trailing_zeros() as u8, value.exact_bits_decide)
    }

    /// A uniform value as a term, and the bits that it may have.
    pub fn term(&mut self, value: &Value) -> (Term, u64) {
        let parts = value.parts(self.active & self.active.wrapping_neg()).fold(0, |all, part| all | part);
        let possible = if value.is_exact() { bits_of_sum(parts, value.possible()) } else { !0 };
        let term = match value.is_exact() && value.cases() == 1 {
            true => (value.symbol.map_or(0, |symbol| symbol.id), parts),
            false => (self.symbols.fresh_id(), 0),
        };
        (term, possible & value.mask())
    }

    fn of_uniforms(&mut self, op: Binary, a: &Value, b: &Value) -> Value {
        let ((left, x), (right, y), bits) = (self.term(a), self.term(b), result_bits(op, a.bits));
        let (is_constant, is_natural) = (right.0 == 0, (x | y) >> (a.bits - 1) == 0);
        let possible = match op {
            Binary::And => x & y,
            Binary::Or | Binary::Xor | Binary::UMin | Binary::UMax | Binary::SMin | Binary::SMax => x | y,
            Binary::Mul => bits_of_product(x, y),
            Binary::Shl => !low_bits(x.trailing_zeros()),
            Binary::LShr if is_constant => fold(op, x, y, bits),
            Binary::LShr | Binary::UDiv => up_to_highest(x),
            Binary::URem if is_constant && y > 0 => up_to_highest(x.min(y - 1)),
            Binary::URem => up_to_highest(x.min(y)),
            Binary::AShr | Binary::SDiv | Binary::SRem if is_natural => up_to_highest(x),
            _ => !0,
        };
        let origin = Origin::Binary(op, a.bits, left, right);
        Value::uniform(self.symbols.named(origin, possible & low_bits(bits.into())), bits)
    }

    fn of_plain(&mut self, op: Binary, a: &Value, b: &Value) -> Value {
        let bits = a.bits;
        // The commonest get loops of their own, which the compiler can vectorize.
        let mut result = match op {
            Binary::And => self.zip(a, b, bits, |x, y| x & y),
            Binary::Or => self.zip(a, b, bits, |x, y| x | y),
            Binary::Xor => self.zip(a, b, bits, |x, y| x ^ y),
            Binary::LShr => self.zip(a, b, bits, |x, y| fold(Binary::LShr, x, y, bits)),
            _ => self.zip(a, b, result_bits(op, bits), |x, y| fold(op, x, y, bits)),
        };
        if matches!(op, Binary::And | Binary::Or)
            && result.unknown != 0
            && a.cases() * b.cases() <= MOST_CASES
        {
            let deciding = if op == Binary::And { 0 } else { a.mask() };
            result.unknown &= !(self.lanes_with(a, deciding) | self.lanes_with(b, deciding));
        }
        result
    }

    pub fn binary(&mut self, op: Binary, a: &Value, b: &Value) -> Value {
        let active = self.active;
        match (op, b.as_constant(active)) {
            (Binary::Add, _) => return self.add(a, b),
            (Binary::Sub, _) => return self.subtract(a, b),
            (Binary::Mul, Some(factor)) => return self.scale(a, factor),
            (Binary::Shl, Some(shift)) => return self.scale(a, fold(op, 1, shift, 64)),
            (Binary::Xor, Some(ones)) if ones == a.mask() && !a.is_plain() => return self.subtract(b, a),
            (Binary::URem, Some(divisor)) if divisor.is_power_of_two() => {
                return self.binary(Binary::And, a, &Value::constant(divisor - 1, a.bits));
            }
            (Binary::UDiv, Some(divisor)) if divisor.is_power_of_two() => {
                return self.binary(Binary::LShr, a, &Value::constant(divisor.ilog2().into(), a.bits));
            }
            _ => {}
        }
        if let (Binary::Mul, Some(factor)) = (op, a.as_constant(active)) {
            return self.scale(b, factor);
        }
        let unknown =
            Value::unknown(UnknownReason::Index, result_bits(op, a.bits)).tainted_by(a).tainted_by(b);
        let is_logic = a.bits == 1 && matches!(op, Binary::And | Binary::Or);
        if !is_logic && active & !(a.unknown | b.unknown) == 0 {
            return unknown;
        }
        if a.is_plain() && b.is_plain() {
            return self.of_plain(op, a, b);
        }
        let are_uniform = a.is_uniform(active) && b.is_uniform(active);
        if let Some(result) = self.binary_with_symbol(op, a, b, are_uniform) {
            return result;
        }
        let has_constant = || a.as_constant(active).or(b.as_constant(active)).is_some();
        if are_uniform && !(is_logic && has_constant()) {
            return self.of_uniforms(op, a, b);
        }
        match (self.without_symbol(a), self.without_symbol(b)) {
            (Some(a), Some(b)) => self.of_plain(op, &a, &b),
            _ => unknown,
        }
    }

    fn extend(&mut self, value: &Value, bits: u8, is_signed: bool) -> Value {
        let from = value.bits;
        let widen = |x: u64| if is_signed { signed(x, from) as u64 } else { x };
        let is_exact = value.is_plain() || self.stays_below(value, from - u8::from(is_signed));
        if !is_exact && value.is_uniform(self.active) && value.space == Space::Any {
            let (term, possible) = self.term(value);
            let origin = Origin::Extended { from, to: bits, is_signed, term };
            return Value::uniform(self.symbols.named(origin, widen(possible) & low_bits(bits.into())), bits);
        }
        let wide = Value { symbol: value.symbol, space: value.space, ..self.map(value, bits, widen) };
        if is_exact { wide } else { wide.exact_to(value.exact_bits, value.exact_bits_decide) }
    }

    pub fn resize(&mut self, value: &Value, bits: u8) -> Value {
        if bits > value.bits {
            return self.extend(value, bits, false);
        }
        let mask = low_bits(bits.into());
        let symbol = self.symbols.masked(value.symbol, mask);
        Value { bits, constant: value.constant & mask, symbol, ..value.clone() }
            .exact_to(value.exact_bits, value.exact_bits_decide)
    }

    /// The result of a pure operation that is not modelled.
    pub fn opaque(&mut self, operands: &[Value], bits: u8) -> Value {
        if operands.iter().all(|operand| operand.is_uniform(self.active)) {
            return Value::uniform(self.symbols.fresh(low_bits(bits.into())), bits);
        }
        operands.iter().fold(Value::unknown(UnknownReason::Index, bits), Value::tainted_by)
    }

    pub fn unary(&mut self, op: Unary, value: &Value, bits: u8) -> Value {
        match op {
            Unary::SignExtend if bits > value.bits => self.extend(value, bits, true),
            Unary::Resize | Unary::SignExtend => self.resize(value, bits),
            Unary::LdsToFlat => {
                let space = if matches!(value.space, Space::Lds(_)) { value.space } else { Space::SomeLds };
                let wide = self.resize(&Value { space, ..value.clone() }, bits);
                self.add(&wide, &Value::constant(APERTURE, bits))
            }
            Unary::OtherToFlat if value.bits == bits && value.space != Space::Any => value.clone(),
            Unary::OtherToFlat if value.bits == bits => Value { space: Space::Elsewhere, ..value.clone() },
            Unary::OtherToFlat => {
                Value { space: Space::Elsewhere, ..Value::unknown(UnknownReason::Memory, bits) }
            }
            Unary::FirstLane if value.is_uniform(self.active) => value.clone(),
            Unary::FirstLane => self.opaque(&[], bits),
            _ if !value.is_plain() => self.opaque(std::slice::from_ref(value), bits),
            _ => self.map(value, bits, |x| fold_unary(op, x, value.bits)),
        }
    }
}
