//! What each arithmetic opcode computes, for one lane or one scalar.
//!
//! Sources arrive extended to 64 bits by the type that the opcode names last, and the result is cut to
//! the type that it names first. So one formula serves several widths, and bit 32 of a sum is its carry.

use super::operand::Type;
use crate::value::{Value, known};

pub type Formula = fn([Value; 3]) -> Value;

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Integer(Formula),
    /// In doubles, which round to the same float as the exact result does for `+`, `*`, `/` and roots.
    Float(fn([f64; 3]) -> f64),
    /// A float and an exponent.
    Scale,
}

impl Arithmetic {
    /// Sources that the opcode lacks are 0.
    pub fn apply(self, sources: [Value; 3], result: Type, source: Type) -> Value {
        let [a, b, c] = sources;
        let float = |value: Value| source.to_float(value.bits);
        let number = match self {
            Self::Integer(formula) => return formula(sources),
            _ if a.unknown | b.unknown | c.unknown != 0 => return Value::UNKNOWN,
            Self::Float(formula) => formula(sources.map(float)),
            Self::Scale => libm::scalbn(float(a), b.bits as i32),
        };
        known(result.encode(number))
    }
}

fn least(a: Value, b: Value) -> Value {
    a.is_less(b).select(a, b)
}

fn greatest(a: Value, b: Value) -> Value {
    a.is_less(b).select(b, a)
}

/// A count of zeros, or -1 if no bit is set.
fn position(value: Value, count: fn(u64) -> u32) -> Value {
    value.then(|bits| known(if bits == 0 { !0 } else { count(bits).into() }))
}

fn population(value: Value) -> Value {
    value.then(|bits| known(bits.count_ones().into()))
}

fn mask(width: Value) -> Value {
    (known(1) << width) - known(1)
}

fn extract(value: Value, first: Value, width: Value, ty: fn(u32) -> Type) -> Value {
    width.then(|width| match width {
        0 => known(0),
        _ => ty(width.min(64) as u32).extend(value.shift_right_signed(first)),
    })
}

fn permute([high, low, selectors]: [Value; 3]) -> Value {
    let bytes = high << 32 | low;
    (0..4).fold(known(0), |result, index| {
        let byte = selectors.field(8 * index, 8).then(|selector| match selector as u32 {
            byte @ 0..8 => bytes >> (8 * byte),
            sign @ 8..12 => (bytes >> (16 * (sign - 8) + 15)).sign_extend(1),
            12 => known(0),
            _ => known(!0),
        });
        result.with_field(8 * index, 8, byte)
    })
}

pub fn integer(opcode: &str) -> Option<Formula> {
    // Where both units have an opcode, they differ only in SCC.
    Some(match opcode.get(2..)? {
        "mov_b32" | "mov_b64" | "movk_i32" | "sext_i32_i8" | "sext_i32_i16" | "accvgpr_read_b32"
        | "accvgpr_write_b32" | "accvgpr_mov_b32" => |[a, ..]| a,
        "cndmask_b32" => |[a, b, c]| c.select(b, a),
        "cselect_b32" | "cselect_b64" => |[a, b, c]| c.select(a, b),

        "not_b32" | "not_b64" => |[a, ..]| !a,
        "and_b32" | "and_b64" => |[a, b, _]| a & b,
        "or_b32" | "or_b64" | "or3_b32" => |[a, b, c]| a | b | c,
        "xor_b32" | "xor_b64" => |[a, b, _]| a ^ b,
        "andn2_b32" | "andn2_b64" => |[a, b, _]| a & !b,
        "orn2_b32" | "orn2_b64" => |[a, b, _]| a | !b,
        "nand_b32" | "nand_b64" => |[a, b, _]| !(a & b),
        "nor_b32" | "nor_b64" => |[a, b, _]| !(a | b),
        "xnor_b32" | "xnor_b64" => |[a, b, _]| !(a ^ b),
        "and_or_b32" => |[a, b, c]| (a & b) | c,
        "bfi_b32" => |[a, b, c]| (a & b) | (!a & c),
        "bfm_b32" => |[a, b, _]| mask(a.low(5)) << b.low(5),
        "bitset0_b32" => |[a, b, _]| b & !(known(1) << a.low(5)),
        "bitset1_b32" => |[a, b, _]| b | known(1) << a.low(5),
        "perm_b32" => permute,
        "pack_ll_b32_b16" => |[a, b, _]| b << 16 | a,
        "brev_b32" | "bfrev_b32" => |[a, ..]| a.rearrange(u64::reverse_bits) >> 32,
        "brev_b64" => |[a, ..]| a.rearrange(u64::reverse_bits),
        "bcnt1_i32_b32" | "bcnt1_i32_b64" | "bcnt_u32_b32" => |[a, b, _]| population(a) + b,
        "ff1_i32_b32" | "ff1_i32_b64" | "ffbl_b32" => |[a, ..]| position(a, u64::trailing_zeros),
        "flbit_i32_b32" | "ffbh_u32" => |[a, ..]| position(a << 32, u64::leading_zeros),
        "flbit_i32_b64" => |[a, ..]| position(a, u64::leading_zeros),
        "flbit_i32" | "ffbh_i32" => |[a, ..]| position((a ^ a >> 32) << 32, u64::leading_zeros),
        // The third source has a bit for each lane below this one.
        "mbcnt_lo_u32_b32" => |[a, b, c]| population(a & c) + b,
        "mbcnt_hi_u32_b32" => |[a, b, c]| population(a & c >> 32) + b,

        "lshl_b32" => |[a, b, _]| a << b.low(5),
        "lshl_b64" => |[a, b, _]| a << b.low(6),
        "lshr_b32" | "ashr_i32" => |[a, b, _]| a >> b.low(5),
        "lshr_b64" => |[a, b, _]| a >> b.low(6),
        "ashr_i64" => |[a, b, _]| a.shift_right_signed(b.low(6)),
        "lshlrev_b16" => |[a, b, _]| b << a.low(4),
        "lshlrev_b32" => |[a, b, _]| b << a.low(5),
        "lshlrev_b64" => |[a, b, _]| b << a.low(6),
        "lshrrev_b16" | "ashrrev_i16" => |[a, b, _]| b >> a.low(4),
        "lshrrev_b32" | "ashrrev_i32" => |[a, b, _]| b >> a.low(5),
        "lshrrev_b64" => |[a, b, _]| b >> a.low(6),
        "ashrrev_i64" => |[a, b, _]| b.shift_right_signed(a.low(6)),
        "alignbit_b32" => |[a, b, c]| (a << 32 | b) >> c.low(5),
        "lshl_or_b32" => |[a, b, c]| a << b.low(5) | c,
        "lshl_add_u32" => |[a, b, c]| (a << b.low(5)) + c,
        "lshl_add_u64" => |[a, b, c]| (a << b.low(3)) + c,
        "add_lshl_u32" => |[a, b, c]| (a + b) << c.low(5),
        "lshl1_add_u32" => |[a, b, _]| (a << 1) + b,
        "lshl2_add_u32" => |[a, b, _]| (a << 2) + b,
        "lshl3_add_u32" => |[a, b, _]| (a << 3) + b,
        "lshl4_add_u32" => |[a, b, _]| (a << 4) + b,
        _ if opcode == "v_bfe_u32" => |[a, b, c]| extract(a, b.low(5), c.low(5), Type::Unsigned),
        _ if opcode == "v_bfe_i32" => |[a, b, c]| extract(a, b.low(5), c.low(5), Type::Signed),
        "bfe_u32" => |[a, b, _]| extract(a, b.low(5), b.field(16, 7), Type::Unsigned),
        "bfe_i32" => |[a, b, _]| extract(a, b.low(5), b.field(16, 7), Type::Signed),
        "bfe_i64" => |[a, b, _]| extract(a, b.low(6), b.field(16, 7), Type::Signed),

        "add_u16" | "add_i16" | "add_u32" | "add_i32" | "addk_i32" | "add3_u32" | "addc_u32"
        | "add_co_u32" | "addc_co_u32" => |[a, b, c]| a + b + c,
        "sub_u16" | "sub_i16" | "sub_u32" | "sub_i32" | "subb_u32" | "sub_co_u32" | "subb_co_u32" => {
            |[a, b, c]| a - b - c
        }
        "subrev_u16" | "subrev_u32" | "subrev_co_u32" | "subbrev_co_u32" => |[a, b, c]| b - a - c,
        "xad_u32" => |[a, b, c]| (a ^ b) + c,
        "abs_i32" => |[a, ..]| greatest(a, known(0) - a),
        "sad_u32" => |[a, b, c]| greatest(a, b) - least(a, b) + c,
        "mul_i32" | "mulk_i32" | "mul_lo_u16" | "mul_lo_u32" | "mul_u32_u24" | "mul_i32_i24"
        | "mad_u32_u24" | "mad_i32_i24" | "mad_legacy_u16" | "mad_u64_u32" | "mad_i64_i32" => {
            |[a, b, c]| a * b + c
        }
        "mul_hi_u32" | "mul_hi_i32" | "mul_hi_u32_u24" | "mul_hi_i32_i24" => |[a, b, _]| (a * b) >> 32,
        "min_u16" | "min_i16" | "min_u32" | "min_i32" => |[a, b, _]| least(a, b),
        "max_u16" | "max_i16" | "max_u32" | "max_i32" => |[a, b, _]| greatest(a, b),
        "min3_u32" | "min3_i32" => |[a, b, c]| least(least(a, b), c),
        "max3_u32" | "max3_i32" => |[a, b, c]| greatest(greatest(a, b), c),
        "med3_u32" | "med3_i32" => |[a, b, c]| greatest(least(a, b), least(greatest(a, b), c)),
        _ => return None,
    })
}

/// Takes a number before a NaN, and holds -0 to be less than 0.
fn minimum(a: f64, b: f64) -> f64 {
    if b.is_nan() || (!a.is_nan() && a.total_cmp(&b).is_le()) { a } else { b }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

/// Rounds to a float that is not denormal.
fn flush(number: f64) -> f64 {
    let rounded = number as f32;
    if rounded.is_subnormal() { 0f64.copysign(number) } else { rounded.into() }
}

/// The hardware scales operands that are beyond `safe`, which is not modelled: those are divided here.
fn finish_division([quotient, divisor, dividend]: [f64; 3], safe: f64) -> f64 {
    let is_safe = [divisor, dividend].iter().all(|number| (1.0 / safe..safe).contains(&number.abs()));
    if is_safe { quotient.copysign(dividend * divisor) } else { dividend / divisor }
}

pub fn float(opcode: &str) -> Option<Arithmetic> {
    Some(Arithmetic::Float(match opcode.strip_prefix("v_")? {
        "cvt_f32_u32" | "cvt_f32_i32" | "cvt_u32_f32" | "cvt_i32_f32" | "cvt_f64_u32" | "cvt_f64_i32"
        | "cvt_u32_f64" | "cvt_i32_f64" | "cvt_f32_f64" | "cvt_f64_f32" | "div_scale_f32"
        | "div_scale_f64" | "cvt_f32_ubyte0" | "cvt_f32_ubyte1" | "cvt_f32_ubyte2" | "cvt_f32_ubyte3" => {
            |[a, ..]| a
        }
        "add_f32" | "add_f64" => |[a, b, _]| a + b,
        "sub_f32" => |[a, b, _]| a - b,
        "subrev_f32" => |[a, b, _]| b - a,
        "mul_f32" | "mul_f64" => |[a, b, _]| a * b,
        "fma_f32" | "fmac_f32" | "fmamk_f32" | "fmaak_f32" | "div_fmas_f32" => {
            |[a, b, c]| (a as f32).mul_add(b as f32, c as f32).into()
        }
        "mad_f32" | "mac_f32" | "madmk_f32" | "madak_f32" => {
            |[a, b, c]| flush(flush(flush(a) * flush(b)) + flush(c))
        }
        "fma_f64" | "fmac_f64" | "div_fmas_f64" => |[a, b, c]| a.mul_add(b, c),
        "div_fixup_f32" => |sources| finish_division(sources, 1e12),
        "div_fixup_f64" => |sources| finish_division(sources, 1e100),
        "min_f32" | "min_f64" => |[a, b, _]| minimum(a, b),
        "max_f32" | "max_f64" => |[a, b, _]| maximum(a, b),
        "min3_f32" => |[a, b, c]| minimum(minimum(a, b), c),
        "max3_f32" => |[a, b, c]| maximum(maximum(a, b), c),
        "trunc_f32" | "trunc_f64" => |[a, ..]| a.trunc(),
        "floor_f32" | "floor_f64" => |[a, ..]| a.floor(),
        "ceil_f32" | "ceil_f64" => |[a, ..]| a.ceil(),
        "rndne_f32" | "rndne_f64" => |[a, ..]| a.round_ties_even(),
        "rcp_f32" | "rcp_iflag_f32" | "rcp_f64" => |[a, ..]| a.recip(),
        "sqrt_f32" => |[a, ..]| a.sqrt(),
        "rsq_f32" | "rsq_f64" => |[a, ..]| a.sqrt().recip(),
        "exp_f32" => |[a, ..]| libm::exp2(a),
        "log_f32" => |[a, ..]| libm::log2(a),
        "ldexp_f32" | "ldexp_f64" => return Some(Arithmetic::Scale),
        _ => return None,
    }))
}

/// What an atomic stores, from the old value, its data, and the value to compare with.
pub fn atomic(name: &str) -> Option<Arithmetic> {
    Some(Arithmetic::Integer(match name {
        "swap" | "wrxchg" => |[_, data, _]| data,
        "cmpswap" | "cmpst" => |[old, data, expected]| old.equals(expected).select(data, old),
        "add" => |[old, data, _]| old + data,
        "sub" => |[old, data, _]| old - data,
        "and" => |[old, data, _]| old & data,
        "or" => |[old, data, _]| old | data,
        "xor" => |[old, data, _]| old ^ data,
        "smin" => |[old, data, _]| least(old, data),
        "smax" => |[old, data, _]| greatest(old, data),
        "umin" => |[old, data, _]| old.is_below(data).select(old, data),
        "umax" => |[old, data, _]| old.is_below(data).select(data, old),
        "fadd" => return float("v_add_f64"),
        _ => return None,
    }))
}
