//! Operations on the numbers of one lane.

use super::bits::signed;
use crate::model::lds_code::{APERTURE, Binary, Unary};

/// An undefined result, such as that of a division by zero, is 0.
#[inline]
pub fn fold(op: Binary, a: u64, b: u64, bits: u8) -> u64 {
    let (x, y, shift) = (signed(a, bits), signed(b, bits), b.min(64) as u32);
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::UDiv => a.checked_div(b).unwrap_or(0),
        Binary::SDiv => x.checked_div(y).unwrap_or(0) as u64,
        Binary::URem => a.checked_rem(b).unwrap_or(0),
        Binary::SRem => x.checked_rem(y).unwrap_or(0) as u64,
        Binary::Shl => a.checked_shl(shift).unwrap_or(0),
        Binary::LShr => a.checked_shr(shift).unwrap_or(0),
        Binary::AShr => (x >> shift.min(63)) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::UMin => a.min(b),
        Binary::UMax => a.max(b),
        Binary::SMin => x.min(y) as u64,
        Binary::SMax => x.max(y) as u64,
        Binary::Equal => (a == b).into(),
        Binary::NotEqual => (a != b).into(),
        Binary::ULess => (a < b).into(),
        Binary::UAtMost => (a <= b).into(),
        Binary::SLess => (x < y).into(),
        Binary::SAtMost => (x <= y).into(),
    }
}

pub fn result_bits(op: Binary, bits: u8) -> u8 {
    use Binary::*;
    if matches!(op, Equal | NotEqual | ULess | UAtMost | SLess | SAtMost) { 1 } else { bits }
}

/// `bits` are those of the operand.
#[inline]
pub fn fold_unary(op: Unary, a: u64, bits: u8) -> u64 {
    let unused = 64 - u32::from(bits);
    match op {
        Unary::Resize | Unary::OtherToFlat | Unary::FirstLane | Unary::Doubt(_) => a,
        Unary::LdsToFlat => a | APERTURE,
        Unary::SignExtend => signed(a, bits) as u64,
        Unary::Reverse => a.reverse_bits() >> unused,
        Unary::CountOnes => a.count_ones().into(),
        Unary::LeadingZeros => (a.leading_zeros() - unused).into(),
        Unary::TrailingZeros => a.trailing_zeros().min(bits.into()).into(),
    }
}
