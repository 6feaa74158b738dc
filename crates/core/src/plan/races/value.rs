//! A number in every lane of a wave, and the operations on it.

use std::rc::Rc;

use super::uses::{Origin, Uses};
use crate::model::lds_code::{Binary, Doubt, Space, Unary};
use crate::plan::wave::bits::low_bits;
use crate::plan::wave::fold::{fold, fold_unary, result_bits};
use crate::plan::wave::{Lanes, each};

/// A bit for each of a kernel's first inputs, and `GRID`.
pub type Inputs = u64;
pub const GRID: Inputs = 1 << 63;

#[derive(Clone, Debug)]
enum Words {
    Same(u64),
    Each(Rc<[u64]>),
}

#[derive(Clone, Debug)]
pub struct Value {
    words: Words,
    pub bits: u8,
    /// These lanes hold a sample of what is not known. Equal expressions get equal samples, so two samples that differ
    /// show that the values differ for some data, unless there is `doubt`.
    pub sampled: Lanes,
    pub doubt: Doubt,
    /// These hold nothing of use.
    pub lost: Lanes,
    pub space: Space,
    /// The inputs that it rests on and that no launch gives, whether or not they were guessed.
    pub inputs: Inputs,
    pub origin: Origin,
}

pub fn scramble(number: u64) -> u64 {
    let product = (number ^ 0x6a09_e667_f3bc_c909).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 29
}

impl Words {
    fn map(&self, change: impl Fn(u64) -> u64) -> Words {
        match self {
            Words::Same(x) => Words::Same(change(*x)),
            Words::Each(xs) => Words::Each(xs.iter().map(|&x| change(x)).collect()),
        }
    }

    fn zip(&self, other: &Words, combine: impl Fn(u64, u64) -> u64) -> Words {
        match (self, other) {
            (_, &Words::Same(y)) => self.map(|x| combine(x, y)),
            (&Words::Same(x), _) => other.map(|y| combine(x, y)),
            (Words::Each(xs), Words::Each(ys)) => {
                Words::Each(xs.iter().zip(ys.iter()).map(|(&x, &y)| combine(x, y)).collect())
            }
        }
    }
}

impl Value {
    pub fn known(number: u64, bits: u8) -> Self {
        let words = Words::Same(number & low_bits(bits.into()));
        Value {
            words,
            bits,
            sampled: 0,
            doubt: Doubt::Never,
            lost: 0,
            space: Space::Any,
            inputs: 0,
            origin: 0,
        }
    }

    /// The same in all lanes, and in all values with this key.
    pub fn sample(key: u64, bits: u8) -> Self {
        Value { sampled: !0, ..Value::known(scramble(key), bits) }
    }

    pub fn lost(bits: u8) -> Self {
        Value { lost: !0, ..Value::known(0, bits) }
    }

    pub fn by_lane(width: usize, bits: u8, mut word: impl FnMut(usize) -> u64) -> Self {
        let mask = low_bits(bits.into());
        Value {
            words: Words::Each((0..width).map(|lane| word(lane) & mask).collect()),
            ..Value::known(0, bits)
        }
    }

    pub fn pointing_into(self, space: Space) -> Self {
        Value { space, ..self }
    }

    pub fn resting_on(self, inputs: Inputs) -> Self {
        Value { inputs, ..self }
    }

    #[inline]
    pub fn word(&self, lane: usize) -> u64 {
        match &self.words {
            Words::Same(word) => *word,
            Words::Each(words) => words[lane],
        }
    }

    pub fn unknown(&self) -> Lanes {
        self.sampled | self.lost
    }

    /// The lanes whose number, or sample, is `wanted`.
    fn lanes_like(&self, wanted: u64) -> Lanes {
        match &self.words {
            Words::Same(word) => Lanes::from(*word == wanted).wrapping_neg(),
            Words::Each(words) => {
                words.iter().rfold(0, |lanes, &word| lanes << 1 | Lanes::from(word == wanted))
            }
        }
    }

    pub fn lanes_with(&self, wanted: u64) -> Lanes {
        self.lanes_like(wanted) & !self.unknown()
    }

    /// The number that all these lanes are known to have.
    pub fn as_uniform(&self, lanes: Lanes) -> Option<u64> {
        let first = self.word(each(lanes).next()?);
        (self.lanes_with(first) & lanes == lanes).then_some(first)
    }

    pub fn unary(&self, op: Unary, bits: u8) -> Value {
        let mask = low_bits(bits.into());
        let words = match op {
            Unary::Resize | Unary::OtherToFlat | Unary::Doubt(_) if bits >= self.bits => self.words.clone(),
            _ => self.words.map(|x| fold_unary(op, x, self.bits) & mask),
        };
        let space = match (op, self.space) {
            (Unary::LdsToFlat, Space::Lds(_)) => self.space,
            (Unary::LdsToFlat, _) => Space::SomeLds,
            (Unary::OtherToFlat, Space::Any) => Space::Elsewhere,
            (_, space) => space,
        };
        let doubt = if let Unary::Doubt(doubt) = op { doubt.max(self.doubt) } else { self.doubt };
        Value { words, bits, space, doubt, ..*self }
    }
}

fn space_of_result(op: Binary, a: Space, b: Space) -> Space {
    match (op, a, b) {
        (Binary::Add | Binary::Or | Binary::And | Binary::Xor, Space::Any, _) => b,
        // The distance between two pointers may lead from one variable to another.
        (Binary::Sub | Binary::Add, Space::Lds(_), Space::Lds(_) | Space::SomeLds) => Space::SomeLds,
        (Binary::Add | Binary::Or | Binary::And | Binary::Xor, ..) | (Binary::Sub, _, Space::Any) => a,
        _ => Space::Any,
    }
}

/// The right divisor or mask makes different numbers equal, and a sample of an argument is not that one.
fn doubt_of_result(op: Binary, a: &Value, b: &Value) -> Doubt {
    use Binary::{AShr, And, LShr, SDiv, SRem, UDiv, URem};
    let has_open_input = [a, b].iter().any(|it| it.inputs != 0 && it.sampled != 0);
    let merges = has_open_input && a.bits > 1 && matches!(op, UDiv | SDiv | URem | SRem | LShr | AShr | And);
    if merges { Doubt::Always } else { a.doubt.max(b.doubt) }
}

fn space_of_either(a: Space, b: Space) -> Space {
    match (a, b) {
        _ if a == b => a,
        (Space::Lds(_) | Space::SomeLds, Space::Lds(_) | Space::SomeLds) => Space::SomeLds,
        _ => Space::Any,
    }
}

#[derive(Default)]
pub struct Evaluator {
    /// The lanes of a wave.
    pub width: usize,
    /// A result says nothing of the other lanes.
    pub active: Lanes,
    pub uses: Uses,
    /// The inputs that have decided, or would decide, which code runs and which reads are used.
    pub steering: Inputs,
}

impl Evaluator {
    pub fn binary(&mut self, op: Binary, a: &Value, b: &Value) -> Value {
        let (bits, active, mask) = (a.bits, self.active, low_bits(a.bits.into()));
        let absorbing = match op {
            Binary::And | Binary::Mul => Some(0),
            Binary::Or => Some(mask),
            _ => None,
        };
        let has_reads = a.origin | b.origin != 0;
        // An operand does not matter in the lanes where the other decides the result.
        let [by_a, by_b] = (absorbing.filter(|_| has_reads || (a.unknown() | b.unknown()) & active != 0))
            .map_or([0; 2], |number| [a.lanes_with(number), b.lanes_with(number)]);
        let mut flows = [(a.origin, !by_b), (b.origin, !by_a)];
        if bits == 1 && absorbing.is_some() && has_reads {
            // The source may have read one side only if the other holds.
            (flows[0].1, flows[1].1) = (!by_b & !b.unknown(), !by_a & !a.unknown());
            self.steering |= a.inputs | b.inputs;
        }
        let (open, result_mask) = (!(by_a | by_b), low_bits(result_bits(op, bits).into()));
        let lost = (a.lost | b.lost) & open;
        // The commonest get loops of their own, which the compiler can vectorize.
        let words = match op {
            _ if active & !lost == 0 => Words::Same(0),
            Binary::Add => a.words.zip(&b.words, |x, y| x.wrapping_add(y) & mask),
            Binary::Mul => a.words.zip(&b.words, |x, y| x.wrapping_mul(y) & mask),
            Binary::And => a.words.zip(&b.words, |x, y| x & y),
            _ => a.words.zip(&b.words, |x, y| fold(op, x, y, bits) & result_mask),
        };
        Value {
            words,
            bits: result_bits(op, bits),
            sampled: (a.sampled | b.sampled) & open,
            doubt: doubt_of_result(op, a, b),
            lost,
            space: space_of_result(op, a.space, b.space),
            inputs: a.inputs | b.inputs,
            origin: self.uses.join(flows, active),
        }
    }

    /// `a` in the first set of lanes, and `b` in the second.
    pub fn blend(&mut self, a: &Value, b: &Value, [ours, theirs]: [Lanes; 2]) -> Value {
        let is_empty = |it: &Value, lanes: Lanes| lanes & !it.lost == 0;
        if ours == 0 || theirs == 0 {
            return if theirs == 0 { a.clone() } else { b.clone() };
        }
        let words = match (&a.words, &b.words) {
            (Words::Same(x), Words::Same(y)) if x == y => a.words.clone(),
            _ if is_empty(b, theirs) => a.words.clone(),
            _ if is_empty(a, ours) => b.words.clone(),
            _ => Words::Each(
                (0..self.width).map(|lane| [b, a][(ours >> lane & 1) as usize].word(lane)).collect(),
            ),
        };
        // What was never set, and a null pointer, point nowhere.
        let has_no_space = |it: &Value, lanes| it.space == Space::Any && it.lanes_like(0) & lanes == lanes;
        let space = match () {
            () if a.space == b.space || has_no_space(b, theirs) => a.space,
            () if has_no_space(a, ours) => b.space,
            () => space_of_either(a.space, b.space),
        };
        Value {
            words,
            bits: a.bits.max(b.bits),
            sampled: a.sampled & ours | b.sampled & !ours,
            doubt: a.doubt.max(b.doubt),
            lost: a.lost & ours | b.lost & !ours,
            space,
            inputs: a.inputs | b.inputs,
            origin: self.uses.join([(a.origin, ours), (b.origin, theirs)], ours | theirs),
        }
    }

    /// Where the condition is not known, a read counts as used only if both sides need it.
    pub fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        let (active, holds, unknown) = (self.active, condition.lanes_like(1), condition.unknown());
        let mut chosen = self.blend(a, b, [active & holds, active & !holds]);
        if chosen.origin | a.origin | b.origin != 0 {
            self.steering |= condition.inputs;
        }
        if active & unknown != 0 {
            chosen.space = space_of_either(a.space, b.space);
            chosen.inputs |= a.inputs | b.inputs;
            let common = self.uses.common([a.origin, b.origin], active);
            chosen.origin = self.uses.join([(chosen.origin, !unknown), (common, unknown)], active);
        }
        Value {
            sampled: chosen.sampled | condition.sampled,
            doubt: chosen.doubt.max(condition.doubt),
            lost: chosen.lost | condition.lost,
            inputs: chosen.inputs | condition.inputs,
            origin: self.uses.join([(condition.origin, !0), (chosen.origin, !0)], active),
            ..chosen
        }
    }

    /// Adds an operand to the result of an operation that is not modelled, which starts as a `Value::sample`.
    /// The order of the operands does not matter.
    pub fn absorb(&mut self, result: Value, operand: &Value) -> Value {
        let (lost, mask) = (result.lost | operand.lost, low_bits(result.bits.into()));
        let words = match self.active & !lost {
            0 => Words::Same(0),
            _ => result.words.zip(&operand.words, |sum, x| sum.wrapping_add(scramble(x)) & mask),
        };
        let origin = self.uses.join([(result.origin, !0), (operand.origin, !0)], self.active);
        Value { words, lost, origin, doubt: result.doubt.max(operand.doubt), ..result }
    }

    /// One sample for what all active lanes hold. Each lane is taken to use its own reads.
    pub fn across_lanes(&self, value: &Value) -> Value {
        let sum = each(self.active).fold(0, |sum: u64, lane| sum.wrapping_add(value.word(lane)));
        let lost = if value.lost & self.active == 0 { 0 } else { !0 };
        Value { words: Words::Same(scramble(sum) & low_bits(value.bits.into())), sampled: !0, lost, ..*value }
    }

    pub fn ballot(&self, condition: &Value, bits: u8) -> Value {
        match condition.unknown() & self.active {
            0 => Value {
                inputs: condition.inputs,
                origin: condition.origin,
                ..Value::known(self.active & !condition.lanes_like(0), bits)
            },
            _ => self.across_lanes(&condition.unary(Unary::Resize, bits)),
        }
    }

    pub fn shuffle(&mut self, value: &Value, lanes: &Value) -> Value {
        let (width, active) = (self.width, self.active);
        let source = |lane: usize| lanes.word(lane) as usize % width;
        let moved = |set: Lanes| match set {
            0 | Lanes::MAX => set,
            _ => each(active).map(|lane| (set >> source(lane) & 1) << lane).sum(),
        };
        let origin = self.uses.moved(value.origin, (0..width).map(|lane| source(lane) as u8));
        Value {
            sampled: moved(value.sampled) | lanes.sampled,
            doubt: value.doubt.max(lanes.doubt),
            lost: moved(value.lost | !active) | lanes.lost,
            space: value.space,
            inputs: value.inputs | lanes.inputs,
            origin: self.uses.join([(origin, !lanes.unknown()), (lanes.origin, !0)], active),
            ..Value::by_lane(width, value.bits, |lane| value.word(source(lane)))
        }
    }
}
