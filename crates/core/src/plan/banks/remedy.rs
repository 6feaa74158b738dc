//! Layouts under which a variable's accesses conflict less. Each is tried on every execution of every access.

use std::cmp::Reverse;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::judge::{ADDRESS_BITS, Execution};
use super::phases::{Addresses, BankModel, WORD};
use super::variables::Variable;
use crate::model::lds_code::direct_stride;
use crate::plan::wave::bits::{signed, submasks};
use crate::plan::wave::{Lanes, each};

const MOST_PADDING_UNITS: u64 = 4;
/// A larger element of an array is taken for a row.
const LARGEST_ELEMENT: u64 = 16;

/// In bytes from the variable's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Layout {
    /// Byte `i` moves to `i + i / row_bytes * pad_bytes`.
    Padding { row_bytes: u64, pad_bytes: u64 },
    /// Byte `i` moves to `i ^ (i / row_bytes % rows * unit_bytes)`.
    Swizzle { row_bytes: u64, unit_bytes: u64, rows: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remedy {
    pub layout: Layout,
    /// The most that any access to the variable is left with.
    pub ways: u32,
}

/// An access to the variable.
pub struct Use<'t> {
    pub model: Rc<BankModel>,
    pub align: u32,
    /// A direct load, whose lanes no layout may part.
    pub is_direct: bool,
    pub executions: Vec<&'t Execution>,
}

impl Use<'_> {
    /// The bytes that one execution of a direct load fills.
    fn piece_bytes(&self) -> Option<u64> {
        let lanes = self.executions.iter().map(|run| Lanes::BITS - run.predicate.may.leading_zeros()).max();
        lanes.filter(|_| self.is_direct).map(|lanes| (lanes * direct_stride(self.model.bytes)).into())
    }
}

impl Layout {
    pub fn row_bytes(self) -> u64 {
        let (Self::Padding { row_bytes, .. } | Self::Swizzle { row_bytes, .. }) = self;
        row_bytes
    }

    fn place(self, offset: u32) -> u32 {
        match self {
            Self::Padding { row_bytes, pad_bytes } => {
                offset.wrapping_add((offset / row_bytes as u32).wrapping_mul(pad_bytes as u32))
            }
            Self::Swizzle { row_bytes, unit_bytes, rows } => {
                offset ^ ((offset >> row_bytes.ilog2() & (rows as u32 - 1)) * unit_bytes as u32)
            }
        }
    }

    /// The layout repeats after this many bytes.
    fn period(self) -> u64 {
        match self {
            Self::Padding { row_bytes, .. } => row_bytes,
            Self::Swizzle { row_bytes, rows, .. } => row_bytes * rows,
        }
    }

    /// An access must not reach across a multiple of this.
    fn piece(self) -> u64 {
        match self {
            Self::Padding { row_bytes, .. } => row_bytes,
            Self::Swizzle { unit_bytes, .. } => unit_bytes,
        }
    }
}

impl Variable {
    /// The bytes of the type that it is an array of, if that is a small one.
    pub fn element_bytes(&self) -> Option<u64> {
        self.strides.last().copied().filter(|bytes| (1..=LARGEST_ELEMENT).contains(bytes))
    }

    /// The rows that its type declares, the shortest first.
    pub fn declared_rows(&self) -> impl Iterator<Item = u64> {
        self.strides.iter().rev().skip(self.element_bytes().is_some().into()).copied()
    }
}

struct Search<'s, 't> {
    variable: &'s Variable,
    /// The worst first, so that a bad layout fails soon.
    uses: Vec<(u32, &'s Use<'t>)>,
    work_left: &'s mut u64,
}

impl Search<'_, '_> {
    /// The values of the symbol that keep the lanes inside the variable, up to the period.
    fn shifts(&self, run: &Execution, offsets: &[i64; 64], bytes: u32, period: u64) -> Vec<i64> {
        let possible = run.address.possible() & u64::from(u32::MAX);
        let inside = |lanes: Lanes| each(lanes).map(|lane| offsets[lane]).minmax().into_option();
        let (first, last) = inside(run.predicate.sure).or(inside(run.predicate.may)).unwrap_or_default();
        let is_bounded = self.variable.size != 0 && run.predicate.sure != 0;
        let highest = if is_bounded { self.variable.size as i64 - last - i64::from(bytes) } else { i64::MAX };
        if possible.count_ones() <= 5 {
            let all = submasks(possible).map(|shift| signed(shift, 32));
            return all
                .filter(|shift| possible == 0 || !is_bounded || (-first..=highest).contains(shift))
                .collect();
        }
        let step = 1_i64 << possible.trailing_zeros();
        let lowest = (-first).div_euclid(step) * step + if first % step == 0 { 0 } else { step };
        let distinct = period >> period.trailing_zeros().min(possible.trailing_zeros());
        (0..distinct as i64).map(|n| lowest + n * step).take_while(|&shift| shift <= highest).collect()
    }

    /// `None` if some access gets worse, is torn apart, or cannot be checked.
    fn ways_of(&mut self, layout: Layout, access: &Use<'_>, before: u32) -> Option<u32> {
        let (bytes, period, mut worst) = (access.model.bytes, layout.period(), 1);
        let mut seen = FxHashSet::default();
        let is_wide = bytes > WORD || access.is_direct;
        for run in
            access.executions.iter().filter(|run| is_wide || !run.address.is_uniform(run.predicate.may))
        {
            let (address, lanes) = (&run.address, run.predicate.may);
            if address.unknown & lanes != 0 && run.ways.most == 1 && !is_wide {
                continue;
            }
            if address.unknown & lanes != 0 || address.exact_bits < ADDRESS_BITS {
                return None;
            }
            let rows = address.rows.as_ref().map(|rows| Rc::as_ptr(rows).cast::<()>());
            if address.symbol.is_none() && !seen.insert((rows, address.constant % period, lanes)) {
                continue;
            }
            for case in 0..address.cases() {
                let offsets = address.row(case).map(|part| signed(part, 32) - self.variable.offset as i64);
                for shift in self.shifts(run, &offsets, bytes, period) {
                    let at = |lane: usize| (offsets[lane] + shift) as u32;
                    let start = at(lanes.trailing_zeros() as usize).wrapping_add(self.variable.offset as u32);
                    if shift != 0 && start % access.align.clamp(1, bytes.next_power_of_two()) != 0 {
                        continue;
                    }
                    *self.work_left = self.work_left.checked_sub(1)?;
                    let piece = layout.piece() as u32;
                    if access.is_direct {
                        // The source gives the address of lane 0, even if that is off.
                        let last = lanes.checked_ilog2()?;
                        let start = at(last as usize).wrapping_sub(last * direct_stride(bytes));
                        (start % piece + last * direct_stride(bytes) + bytes <= piece).then_some(())?;
                        continue;
                    }
                    if bytes > WORD && each(lanes).any(|lane| at(lane) % piece + bytes > piece) {
                        return None;
                    }
                    let base = self.variable.offset as u32;
                    let addresses: Addresses =
                        std::array::from_fn(|lane| base.wrapping_add(layout.place(at(lane))));
                    worst = worst.max(access.model.worst_phase(&addresses, lanes, true).0);
                    if worst > before {
                        return None;
                    }
                }
            }
        }
        Some(worst)
    }

    /// The first of the layouts that leave the fewest ways, if that is fewer than now.
    fn best(&mut self, layouts: impl Iterator<Item = Layout>) -> Option<Remedy> {
        let (mut best, mut to_beat) = (None, self.uses.first()?.0);
        for layout in layouts {
            let left = (0..self.uses.len()).try_fold(1, |worst: u32, index| {
                let (before, access) = self.uses[index];
                Some(worst.max(self.ways_of(layout, access, before.min(to_beat - 1))?))
            });
            let Some(ways) = left else { continue };
            (best, to_beat) = (Some(Remedy { layout, ways }), ways);
            if ways == 1 {
                break;
            }
        }
        best
    }
}

/// The best padding and the best swizzle, as far as they help. `work_left` counts the executions that may be tried.
pub fn find(
    variable: &Variable,
    uses: &[Use<'_>],
    lane_stride: Option<u64>,
    work_left: &mut u64,
) -> Vec<Remedy> {
    let most = |access: &Use<'_>| access.executions.iter().map(|run| run.ways.most).max().unwrap_or(1);
    let uses = uses
        .iter()
        .map(|access| (most(access), access))
        .sorted_by_key(|&(ways, _)| Reverse(ways))
        .collect_vec();
    let Some(&(2.., worst)) = uses.first() else { return Vec::new() };
    // Whole units keep every access aligned, so that the back end can keep its instructions.
    let widest = uses.iter().map(|(_, access)| access.model.bytes.next_power_of_two()).fold(WORD, u32::max);
    let element = variable.element_bytes().unwrap_or(1);
    let unit =
        (1..).map(|count| count * element).find(|unit| unit % u64::from(widest) == 0).unwrap_or(element);
    let all_banks = u64::from(worst.model.banks * WORD);
    let guessed = [Some(all_banks), lane_stride.filter(|&stride| stride > all_banks)].into_iter().flatten();
    // Padding can only go between the pieces that direct loads fill.
    let piece = uses.iter().filter_map(|(_, access)| access.piece_bytes()).max();
    let whole_pieces = |row: u64| {
        piece.and_then(|piece| (1..=piece).map(|count| count * row).find(|bytes| bytes % piece == 0))
    };
    let guessed = guessed.chain(piece).chain(variable.declared_rows().filter_map(whole_pieces));
    let is_row = |&row: &u64| {
        row > unit
            && row % unit == 0
            && (variable.size == 0 || row < variable.size)
            && row < 1 << ADDRESS_BITS
    };
    let rows = variable.declared_rows().chain(guessed).filter(is_row).unique().collect_vec();

    let padded = |row_bytes: u64| {
        // Rows that are better aligned than before would let the back end merge accesses.
        let is_no_wider = move |&pad: &u64| (row_bytes + pad).trailing_zeros() <= row_bytes.trailing_zeros();
        let pads = (1..=MOST_PADDING_UNITS).map(move |count| count * unit).filter(is_no_wider);
        pads.map(move |pad_bytes| Layout::Padding { row_bytes, pad_bytes })
    };
    let swizzled = |row_bytes: u64| {
        let fits =
            row_bytes.is_power_of_two() && unit.is_power_of_two() && variable.size.is_multiple_of(row_bytes);
        // The index of a row starts again in each plane, and so must the pattern.
        let plane =
            variable.declared_rows().skip_while(|&row| row != row_bytes).nth(1).filter(|&bytes| bytes > 0);
        let most_rows = plane.map_or(u64::MAX, |bytes| 1 << (bytes / row_bytes).trailing_zeros());
        let rows = most_rows.min(row_bytes.min(all_banks) / unit);
        (fits && rows > 1).then_some(Layout::Swizzle { row_bytes, unit_bytes: unit, rows })
    };
    let mut search = Search { variable, uses, work_left };
    let padding = search.best(rows.iter().copied().flat_map(padded));
    let swizzle = search.best(rows.iter().copied().filter(|_| piece.is_none()).filter_map(swizzled));
    [padding, swizzle].into_iter().flatten().min_set_by_key(|remedy| remedy.ways)
}
