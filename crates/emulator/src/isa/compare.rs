//! The conditions of `s_cmp`, `s_cmpk` and `v_cmp`.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::operand::Type;
use crate::value::{Value, known};

pub type Condition = Box<dyn Fn(Value, Value) -> Value>;

/// The bit that stands for this float in the mask of `v_cmp_class`.
fn class(bits: u64, ty: Type) -> u32 {
    let number = ty.to_float(bits);
    let (quiet_bit, least_normal) =
        if ty.width() == 32 { (22, f32::MIN_POSITIVE.into()) } else { (51, f64::MIN_POSITIVE) };
    let magnitude = match number.abs() {
        magnitude if magnitude.is_nan() => return (bits >> quiet_bit & 1) as u32,
        0.0 => 0,
        f64::INFINITY => 3,
        magnitude => 1 + u32::from(magnitude >= least_normal),
    };
    if number.is_sign_negative() { 5 - magnitude } else { 6 + magnitude }
}

fn float(name: &str, ty: Type) -> Option<Condition> {
    if name == "class" {
        return Some(Box::new(move |a, mask| a.then(|a| mask >> class(a, ty)).low(1)));
    }
    let (name, negate) = match name {
        "u" => ("o", true),
        _ => name.strip_prefix('n').map_or((name, false), |name| (name, true)),
    };
    let orders: &[_] = match name {
        "lt" => &[Less],
        "eq" => &[Equal],
        "gt" => &[Greater],
        "le" => &[Less, Equal],
        "ge" => &[Equal, Greater],
        "lg" => &[Less, Greater],
        "o" => &[Less, Equal, Greater],
        _ => return None,
    };
    let holds =
        move |a, b| ty.to_float(a).partial_cmp(&ty.to_float(b)).is_some_and(|order| orders.contains(&order));
    Some(Box::new(move |a, b| a.then(|a| b.then(|b| known((holds(a, b) != negate).into()))).low(1)))
}

/// Takes the end of an opcode, as in `lt_u32`.
pub fn condition(suffix: &str) -> Option<(Condition, Type)> {
    let (name, ty) = (suffix.split_once('_')?.0, Type::of(suffix)?.0);
    let less = match ty {
        Type::Float(_) => return Some((float(name, ty)?, ty)),
        Type::Signed(_) => Value::is_less,
        Type::Unsigned(_) => Value::is_below,
    };
    let condition: Condition = match name {
        "eq" => Box::new(Value::equals),
        "ne" | "lg" => Box::new(|a, b| (a ^ b).is_nonzero()),
        "lt" => Box::new(less),
        "gt" => Box::new(move |a, b| less(b, a)),
        "le" => Box::new(move |a, b| less(b, a) ^ known(1)),
        "ge" => Box::new(move |a, b| less(a, b) ^ known(1)),
        _ => return None,
    };
    Some((condition, ty))
}
