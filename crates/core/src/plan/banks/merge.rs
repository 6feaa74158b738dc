//! Merges two values, where paths meet or at a loop's back edge.

use std::rc::Rc;

use super::arithmetic::{Evaluator, MOST_CASES};
use super::value::{UnknownReason, Value};
use crate::model::lds_code::Space;
use crate::plan::wave::bits::{low_bits, signed};
use crate::plan::wave::{Lanes, each};

/// The merged value, if the two are equal or one is poison.
fn trivial_merge(a: &Value, b: &Value) -> Option<Value> {
    if b.is_poison || a.is_same(b) { Some(a.clone()) } else { a.is_poison.then(|| b.clone()) }
}

impl Evaluator {
    /// Among `starts`, the variable that these lanes seem to point into. They may count up or down from its start.
    fn variable_index(&self, pointer: &Value, lanes: Lanes) -> usize {
        let address = |nth: u32| {
            let lane = each(lanes).nth(nth as usize).unwrap_or(0);
            signed(pointer.rows.as_ref().map_or(0, |rows| rows[0][lane]).wrapping_add(pointer.constant), 32)
        };
        let hint = address(0).max(address(lanes.count_ones() / 2));
        self.starts.partition_point(|&start| start <= hint)
    }

    fn space_in(&self, a: &Value, b: &Value, [in_a, in_b]: [Lanes; 2]) -> Space {
        match (a.space, b.space) {
            (Space::Lds(_), Space::Lds(_)) => {
                // A merged address cannot tell which of two variables it is in.
                let is_one = self.variable_index(a, in_a) == self.variable_index(b, in_b);
                if is_one { a.space } else { Space::SomeLds }
            }
            (ours, theirs) if ours == theirs => ours,
            (Space::Lds(_) | Space::SomeLds, Space::Lds(_) | Space::SomeLds) => Space::SomeLds,
            _ => Space::Any,
        }
    }

    fn common_space(&self, a: &Value, b: &Value) -> Space {
        self.space_in(a, b, [self.active; 2])
    }

    /// Each lane has `a` if it is in the first set, and `b` if it is in the second. If it is in both, it may have either.
    pub fn blend(&mut self, a: &Value, b: &Value, [in_a, in_b]: [Lanes; 2]) -> Value {
        if in_a == 0 || in_b == 0 {
            return if in_b == 0 { a.clone() } else { b.clone() };
        }
        if let Some(value) = trivial_merge(a, b) {
            return value;
        }
        let lost = |value: &Value, lanes: Lanes| lanes & !value.unknown == 0;
        let blended = if lost(a, in_a) {
            b.clone().made_unknown(in_a, a.reason)
        } else if lost(b, in_b) {
            a.clone().made_unknown(in_b, b.reason)
        } else if a.symbol == b.symbol {
            self.blend_known(a, b, [in_a, in_b])
        } else if let (Some(a), Some(b)) = (self.without_symbol(a), self.without_symbol(b)) {
            self.blend_known(&a, &b, [in_a, in_b])
        } else if in_a.count_ones() >= in_b.count_ones() {
            a.clone().made_unknown(in_b, UnknownReason::Index)
        } else {
            b.clone().made_unknown(in_a, UnknownReason::Index)
        };
        Value { space: self.space_in(a, b, [in_a, in_b]), ..blended }
    }

    fn blend_known(&mut self, a: &Value, b: &Value, [in_a, in_b]: [Lanes; 2]) -> Value {
        let pick = |x: [u64; 64], y: [u64; 64]| {
            std::array::from_fn(|lane| [y, x][(in_a >> lane & 1) as usize][lane])
        };
        let blended = Value { symbol: a.symbol, ..self.zip_rows(a, b, a.bits, pick) };
        let mut differing = in_a & in_b;
        if differing != 0 {
            let difference = self.zip(a, b, a.bits, |x, y| x ^ y);
            differing &= !self.lanes_with(&difference, 0);
        }
        blended
            .made_unknown(a.unknown & in_a, a.reason)
            .made_unknown(b.unknown & in_b, b.reason)
            .made_unknown(differing, UnknownReason::Index)
            .exact_to(a.exact_bits.min(b.exact_bits), false)
    }

    /// `b - a` without their symbols, if that is the same in all lanes that both know.
    fn distance(&mut self, a: &Value, b: &Value) -> Option<u64> {
        let known = self.active & !(a.unknown | b.unknown);
        let difference = self.zip(b, a, a.bits, u64::wrapping_sub);
        difference.as_constant(known).filter(|_| known != 0)
    }

    /// `a` plus anything that has only these bits.
    fn displaced(&mut self, a: &Value, b: &Value, possible: u64) -> Value {
        let exact_bits_decide = a.exact_bits_decide && b.exact_bits_decide && a.exact_bits == b.exact_bits;
        Value { symbol: self.symbols.fresh(possible & a.mask()), space: self.common_space(a, b), ..a.clone() }
            .tainted_by(b)
            .exact_to(a.exact_bits.min(b.exact_bits), exact_bits_decide)
    }

    /// The whole wave has `a`, or the whole wave has `b`.
    pub fn either(&mut self, a: &Value, b: &Value) -> Value {
        if let Some(value) = trivial_merge(a, b) {
            return value;
        }
        let (are_plain, distance) = (a.is_plain() && b.is_plain(), self.distance(a, b));
        let space = self.common_space(a, b);
        match distance {
            Some(distance) if are_plain && distance.is_power_of_two() && space == a.space => {
                self.displaced(a, b, distance)
            }
            _ if are_plain
                && a.cases() + b.cases() <= MOST_CASES / 4
                && self.active & !(a.unknown | b.unknown) != 0 =>
            {
                let rows: Rc<[_]> =
                    [a, b].iter().flat_map(|v| (0..v.cases()).map(|case| v.row(case))).collect();
                let both = Value::of_rows(rows, self.symbols.fresh_id(), a.bits, self.active);
                Value { space, ..both }.tainted_by(a).tainted_by(b)
            }
            Some(distance) => {
                self.displaced(a, b, !low_bits((distance | a.possible() | b.possible()).trailing_zeros()))
            }
            None if a.is_uniform(self.active) && b.is_uniform(self.active) => {
                let space = if matches!(space, Space::Lds(_)) { Space::SomeLds } else { space };
                Value { space, ..self.opaque(&[], a.bits) }
            }
            None => self.blend(a, b, [self.active; 2]),
        }
    }

    pub fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        let active = self.active;
        if condition.as_constant(active).is_none() && condition.is_uniform(active) {
            return self.either(a, b);
        }
        let [never, always] =
            [0, 1].map(|bit| if condition.is_plain() { self.lanes_with(condition, bit) } else { 0 });
        let mut chosen = self.blend(a, b, [active & !never, active & !always]);
        if condition.unknown & chosen.unknown != 0 {
            chosen.reason = chosen.reason.min(condition.reason);
        }
        chosen
    }

    /// What a loop's variable may be in any later iteration, or `None` if `old` already covers `new`.
    /// A symbol from `first_own` on was made for this loop, and stands for any value that has its bits.
    pub fn widen(&mut self, old: &Value, new: &Value, first_own: u32) -> Option<Value> {
        let (active, space) = (self.active, self.common_space(old, new));
        if new.is_poison || old.is_same(new) {
            return None;
        }
        if old.is_poison {
            return Some(new.clone());
        }
        if active & !old.unknown == 0 {
            return (space != old.space).then(|| Value { space, ..old.clone() });
        }
        let Some(distance) = self.distance(old, new).filter(|_| old.cases() == 1 && new.cases() == 1) else {
            return Some(match old.is_uniform(active) && new.is_uniform(active) {
                true => self.displaced(
                    &Value {
                        rows: None,
                        choice: 0,
                        constant: old.row(0)[active.ilog2() as usize],
                        ..old.clone()
                    },
                    new,
                    !0,
                ),
                false => Value { space, ..old.clone() }
                    .made_unknown(!0, if new.unknown == 0 { UnknownReason::Index } else { new.reason }),
            })
            .filter(|wider| !is_no_wider(wider, old, first_own));
        };
        let wider = self.displaced(
            old,
            new,
            !low_bits((distance | old.possible() | new.possible()).trailing_zeros()),
        );
        Some(wider).filter(|wider| !is_no_wider(wider, old, first_own))
    }
}

fn is_no_wider(wider: &Value, old: &Value, first_own: u32) -> bool {
    let facts = |v: &Value| (v.possible(), v.cases(), v.unknown, v.exact_bits, v.exact_bits_decide, v.space);
    old.symbol.is_none_or(|symbol| symbol.id >= first_own) && facts(wider) == facts(old)
}
