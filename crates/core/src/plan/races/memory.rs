//! What LDS, the lanes' stacks and the kernel's arguments hold.

use std::collections::BTreeMap;
use std::ops::{Range, RangeBounds};

use itertools::Itertools;

use super::value::{Evaluator, Inputs, Value, scramble};
use crate::model::lds_code::{Binary, Doubt, Unary};
use crate::plan::wave::Lanes;
use crate::plan::wave::bits::low_bits;

/// No GPU has more LDS.
pub const MOST_LDS: u32 = 1 << 19;
/// Of a wider access, a value holds only a sample.
pub const WIDEST_NUMBER: u32 = 8;

/// Memory that all lanes use at the same offsets: for each, the bytes and the value that were stored there.
#[derive(Default)]
pub struct Cells(BTreeMap<u64, (u32, Value)>);

impl Cells {
    fn overlapping(&self, at: u64, bytes: u32) -> impl Iterator<Item = (u64, u32, &Value)> {
        let before = self.0.range(..at.saturating_add(bytes.into())).rev();
        before
            .map(|(&start, (size, value))| (start, *size, value))
            .take_while(move |it| it.0 + u64::from(it.1) > at)
    }

    /// `None` unless all the bytes have been stored.
    pub fn load(&self, evaluator: &mut Evaluator, at: u64, bytes: u32, bits: u8) -> Option<Value> {
        if let Some((_, value)) = self.0.get(&at).filter(|cell| cell.0 == bytes) {
            return Some(value.unary(Unary::Resize, bits));
        }
        let (mut whole, mut found) = (Value::known(0, 64), 0);
        for (start, size, value) in self.overlapping(at, bytes) {
            found += (start + u64::from(size)).min(at + u64::from(bytes)) - start.max(at);
            let shift = Value::known(8 * start.abs_diff(at), 64);
            let piece = match value.unary(Unary::Resize, 64) {
                _ if size.max(bytes) > WIDEST_NUMBER => {
                    (whole.sampled, whole.doubt) = (!0, whole.doubt.max(Doubt::AcrossInstructions));
                    whole = evaluator.absorb(whole, value);
                    whole = evaluator.absorb(whole, &shift);
                    continue;
                }
                piece if start == at => piece,
                piece => {
                    evaluator.binary(if start < at { Binary::LShr } else { Binary::Shl }, &piece, &shift)
                }
            };
            whole = evaluator.binary(Binary::Add, &whole, &piece);
        }
        (found == bytes.into()).then(|| whole.unary(Unary::Resize, bits))
    }

    pub fn set(&mut self, at: u64, bytes: u32, value: Value) {
        for start in self.overlapping(at, bytes).map(|it| it.0).collect_vec() {
            self.0.remove(&start);
        }
        self.0.insert(at, (bytes, value));
    }

    /// The active lanes store, and the `others` keep what they had.
    pub fn store(&mut self, evaluator: &mut Evaluator, at: u64, bytes: u32, value: &Value, others: Lanes) {
        let (nothing, lanes) = (Value::lost(value.bits), [evaluator.active, others]);
        match self.0.get_mut(&at).filter(|cell| cell.0 == bytes) {
            Some((_, old)) => *old = evaluator.blend(value, old, lanes),
            None => self.set(at, bytes, evaluator.blend(value, &nothing, lanes)),
        }
    }

    /// Returns the number of cells.
    pub fn forget(&mut self, range: impl RangeBounds<u64>, lanes: Lanes) -> u64 {
        self.0.range_mut(range).map(|(_, (_, value))| value.lost |= lanes).count() as u64
    }

    pub fn drop_from(&mut self, at: u64) {
        self.0.split_off(&at);
    }
}

/// What one lane loads or stores.
#[derive(Clone, Copy, Default)]
pub struct Datum {
    pub number: u64,
    pub is_sampled: bool,
    pub is_lost: bool,
    pub doubt: Doubt,
    pub inputs: Inputs,
}

#[derive(Clone, Copy, Default)]
struct Word {
    number: u32,
    /// The bits that hold a number or a sample, and those that hold a sample.
    kept: u32,
    sampled: u32,
    doubt: Doubt,
    /// Of the last store; 0 before the first.
    time: u32,
    inputs: Inputs,
}

/// Waves run one after another, so a time also tells whose store it was.
#[derive(Default)]
pub struct Lds {
    words: Vec<Word>,
    now: u32,
    forgotten_at: u32,
    /// When other waves ran, since the last barrier.
    racing: Range<u32>,
}

/// For each word that an access touches: its index, the bits touched, and where its bit 0 lies in the access.
#[inline]
fn pieces(at: u32, bytes: u32) -> impl Iterator<Item = (usize, u32, i32)> {
    let is_whole = (at | bytes).is_multiple_of(4);
    (at / 4..(at + bytes).div_ceil(4)).map(move |index| {
        let part =
            || low_bits(8 * (at + bytes - 4 * index).min(4)) & !low_bits(8 * at.saturating_sub(4 * index));
        (index as usize, if is_whole { u32::MAX } else { part() as u32 }, 8 * (4 * index as i32 - at as i32))
    })
}

impl Lds {
    /// Before each wave's turn.
    pub fn change_wave(&mut self, is_after_barrier: bool) {
        self.now += 1;
        self.racing = if is_after_barrier { self.now } else { self.racing.start }..self.now;
    }

    /// After a store whose address is not known.
    pub fn forget(&mut self) {
        self.forgotten_at = self.now;
        self.now += 1;
    }

    pub fn may_be_written(&self, at: u32) -> bool {
        self.forgotten_at > 0 || self.words.get(at as usize / 4).is_some_and(|word| word.time > 0)
    }

    #[inline]
    pub fn load(&self, at: u32, bytes: u32) -> Datum {
        let mut datum = Datum { is_sampled: bytes > WIDEST_NUMBER, ..Datum::default() };
        for (index, mask, shift) in pieces(at, bytes) {
            let Some(word) = self.words.get(index).filter(|word| word.kept & mask == mask) else {
                return Datum { is_lost: true, ..datum };
            };
            let part = u64::from(word.number & mask);
            datum.number = match shift {
                _ if bytes > WIDEST_NUMBER => scramble(datum.number ^ part),
                ..0 => part >> -shift,
                _ => datum.number | part << shift,
            };
            datum.is_sampled |= word.sampled & mask != 0;
            datum.is_lost |= (word.time <= self.forgotten_at) | self.racing.contains(&word.time);
            (datum.inputs, datum.doubt) = (datum.inputs | word.inputs, datum.doubt.max(word.doubt));
        }
        datum
    }

    /// Returns whether LDS held these bytes already.
    #[inline]
    pub fn store(&mut self, at: u32, bytes: u32, datum: Datum) -> bool {
        let (end, is_wide) = ((at + bytes).div_ceil(4) as usize, bytes > WIDEST_NUMBER);
        if self.words.len() < end {
            self.words.resize(end, Word::default());
        }
        let mut is_same = !datum.is_lost;
        let doubt = if is_wide { datum.doubt.max(Doubt::AcrossInstructions) } else { datum.doubt };
        for (index, mask, shift) in pieces(at, bytes) {
            let word = &mut self.words[index];
            let part = match shift {
                _ if is_wide => scramble(datum.number.wrapping_add(shift as u64)),
                ..0 => datum.number << -shift,
                _ => datum.number >> shift,
            } as u32;
            let kept = if word.time > self.forgotten_at { word.kept } else { 0 };
            is_same &= kept & mask == mask && (word.number ^ part) & mask == 0;
            let with = |bits: u32, is_set: bool| if is_set { bits | mask } else { bits & !mask };
            *word = Word {
                number: word.number & !mask | part & mask,
                kept: with(kept, !datum.is_lost),
                sampled: with(word.sampled, datum.is_sampled || is_wide),
                doubt: if mask == u32::MAX { doubt } else { doubt.max(word.doubt) },
                time: self.now,
                inputs: datum.inputs | if mask == u32::MAX { 0 } else { word.inputs },
            };
        }
        is_same
    }
}
