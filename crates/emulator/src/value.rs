//! Numbers that know which of their bits come from something never written.
//!
//! Compilers copy, mask and merge such bits freely, so using them is no fault by itself. An operation
//! may call a bit of its result unknown that is not, but never the reverse.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

use crate::fault::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    /// Zero where unknown.
    pub bits: u64,
    pub unknown: u64,
}

pub const fn known(bits: u64) -> Value {
    Value { bits, unknown: 0 }
}

impl Value {
    pub const UNKNOWN: Self = Self { bits: 0, unknown: !0 };

    pub fn new(bits: u64, unknown: u64) -> Self {
        Self { bits: bits & !unknown, unknown }
    }

    /// The bits, which are about to decide `what`.
    pub fn require(self, what: &str) -> Result<u64> {
        ensure!(self.unknown == 0, Unwritten, "{what} depends on a value that was never written");
        Ok(self.bits)
    }

    /// Applies a function that only moves, copies or clears bits.
    pub fn rearrange(self, function: impl Fn(u64) -> u64) -> Self {
        Self { bits: function(self.bits), unknown: function(self.unknown) }
    }

    /// Applies a function of which any bit of the result may depend on any bit of `self`.
    pub fn then(self, function: impl FnOnce(u64) -> Self) -> Self {
        if self.unknown == 0 { function(self.bits) } else { Self::UNKNOWN }
    }

    pub fn field(self, first: u32, width: u32) -> Self {
        self.rearrange(|bits| (bits >> first) & u64::MAX.unbounded_shr(64 - width))
    }

    pub fn low(self, width: u32) -> Self {
        self.field(0, width)
    }

    pub fn with_field(self, first: u32, width: u32, field: Self) -> Self {
        (self & !(known(!0).low(width) << first)) | (field.low(width) << first)
    }

    pub fn sign_extend(self, width: u32) -> Self {
        self.rearrange(|bits| ((bits << (64 - width)) as i64 >> (64 - width)) as u64)
    }

    pub fn shift_right_signed(self, amount: Self) -> Self {
        amount.then(|amount| self.rearrange(|bits| (bits as i64 >> amount) as u64))
    }

    pub fn is_nonzero(self) -> Self {
        if self.bits != 0 { known(1) } else { Self::new(0, (self.unknown != 0).into()) }
    }

    pub fn equals(self, other: Self) -> Self {
        (self ^ other).is_nonzero() ^ known(1)
    }

    pub fn is_below(self, other: Self) -> Self {
        let surely = (self.bits | self.unknown) < other.bits;
        let perhaps = self.bits < (other.bits | other.unknown);
        Self::new(surely.into(), (surely != perhaps).into())
    }

    pub fn is_less(self, other: Self) -> Self {
        (self ^ known(1 << 63)).is_below(other ^ known(1 << 63))
    }

    /// Chooses by the lowest bit.
    pub fn select(self, set: Self, clear: Self) -> Self {
        match (self.unknown & 1, self.bits & 1) {
            (0, 0) => clear,
            (0, _) => set,
            _ => Self::new(set.bits, set.unknown | clear.unknown | (set.bits ^ clear.bits)),
        }
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident($a:ident, $b:ident: $type:ty) $body:block)*) => {$(
        impl $trait<$type> for Value {
            type Output = Value;
            #[allow(clippy::suspicious_arithmetic_impl)]
            fn $method(self, $b: $type) -> Value {
                let $a = self;
                $body
            }
        }
    )*};
}

operators! {
    BitAnd::bitand(a, b: Value) {
        let bits = a.bits & b.bits;
        Value { bits, unknown: (a.bits | a.unknown) & (b.bits | b.unknown) & !bits }
    }
    BitOr::bitor(a, b: Value) {
        let bits = a.bits | b.bits;
        Value { bits, unknown: (a.unknown | b.unknown) & !bits }
    }
    BitXor::bitxor(a, b: Value) { Value::new(a.bits ^ b.bits, a.unknown | b.unknown) }
    // A carry is known where the least and the greatest possible sums agree on it.
    Add::add(a, b: Value) {
        let least = a.bits.wrapping_add(b.bits);
        let greatest = least.wrapping_add(a.unknown).wrapping_add(b.unknown);
        Value::new(least, a.unknown | b.unknown | (least ^ greatest))
    }
    Sub::sub(a, b: Value) { !(!a + b) }
    Mul::mul(a, b: Value) {
        let zeros = |value: Value| (value.bits | value.unknown).trailing_zeros();
        let first_unknown = (a.unknown.trailing_zeros() + zeros(b)).min(b.unknown.trailing_zeros() + zeros(a));
        Value::new(a.bits.wrapping_mul(b.bits), u64::MAX.unbounded_shl(first_unknown))
    }
    Shl::shl(a, amount: u32) { a.rearrange(|bits| bits << amount) }
    Shr::shr(a, amount: u32) { a.rearrange(|bits| bits >> amount) }
    Shl::shl(a, amount: Value) { amount.then(|amount| a << amount as u32) }
    Shr::shr(a, amount: Value) { amount.then(|amount| a >> amount as u32) }
}

impl Not for Value {
    type Output = Self;
    fn not(self) -> Self {
        Self::new(!self.bits, self.unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each number of three bits, with the numbers that it may stand for.
    fn values() -> impl Iterator<Item = (Value, Vec<u64>)> {
        let pairs = (0..64).map(|index| (index / 8, index % 8)).filter(|(bits, unknown)| bits & unknown == 0);
        pairs.map(|(bits, unknown)| {
            (Value::new(bits, unknown), (0..8).filter(|n| n & !unknown == bits).collect())
        })
    }

    #[test]
    fn a_known_bit_is_right_whatever_the_unknown_ones_are() {
        type Pair = (fn(Value, Value) -> Value, fn(u64, u64) -> u64);
        let operations: [Pair; 12] = [
            (|a, b| a & b, |a, b| a & b),
            (|a, b| a | b, |a, b| a | b),
            (|a, b| a ^ !b, |a, b| a ^ !b),
            (|a, b| a + b, u64::wrapping_add),
            (|a, b| a - b, u64::wrapping_sub),
            (|a, b| a * b, u64::wrapping_mul),
            (|a, b| a << b, |a, b| a << b),
            (|a, b| a >> b, |a, b| a >> b),
            (|a, b| a.equals(b), |a, b| (a == b).into()),
            (|a, b| a.is_below(b), |a, b| (a < b).into()),
            (|a, b| a.sign_extend(3).is_less(b.sign_extend(3)), |a, b| (a ^ 4 < b ^ 4).into()),
            (|a, b| a.select(b, known(5)), |a, b| if a & 1 == 1 { b } else { 5 }),
        ];
        for (number, (tracked, plain)) in operations.into_iter().enumerate() {
            for (a, lefts) in values() {
                for (b, rights) in values() {
                    let result = tracked(a, b);
                    assert!(a.unknown | b.unknown != 0 || result.unknown == 0, "{number}: {a:?}, {b:?}");
                    for (x, y) in lefts.iter().flat_map(|&x| rights.iter().map(move |&y| (x, y))) {
                        assert_eq!(plain(x, y) & !result.unknown, result.bits, "{number}: {a:?}, {b:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn masking_drops_unknown_bits() {
        let merged = (Value::UNKNOWN & !known(0xff)) | known(0x2a);
        assert_eq!(merged.low(8), known(0x2a));
        assert_eq!(merged.is_nonzero(), known(1));
        assert!(merged.require("a branch").is_err());
    }
}
