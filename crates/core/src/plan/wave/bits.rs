//! Arithmetic on masks of the bits that a number may have.

pub fn low_bits(count: u32) -> u64 {
    1_u64.checked_shl(count).unwrap_or(0).wrapping_sub(1)
}

/// All bits up to the highest that is set.
pub fn up_to_highest(bits: u64) -> u64 {
    low_bits(64 - bits.leading_zeros())
}

pub fn signed(value: u64, bits: u8) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// Every number that has no other bits than these, rising.
pub fn submasks(bits: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(0), move |&last: &u64| (last != bits).then(|| last.wrapping_sub(bits) & bits))
}

/// The bits that the sum of two numbers with these bits may have.
pub fn bits_of_sum(a: u64, b: u64) -> u64 {
    if a & b == 0 {
        return a | b;
    }
    a.checked_add(b).map_or(!0, up_to_highest) & !low_bits((a | b).trailing_zeros())
}

pub fn bits_of_product(a: u64, b: u64) -> u64 {
    if a.is_power_of_two() || b.is_power_of_two() {
        return a.wrapping_mul(b);
    }
    a.checked_mul(b).map_or(!0, up_to_highest) & !low_bits(a.trailing_zeros() + b.trailing_zeros())
}
