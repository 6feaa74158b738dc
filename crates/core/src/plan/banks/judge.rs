//! The ways of one execution of an access, over all that is not known about it.

use super::phases::{Addresses, BankModel, WORD};
use super::predicate::Predicate;
use super::value::{UnknownReason, Value};
use crate::plan::wave::Lanes;
use crate::plan::wave::bits::low_bits;

/// No LDS is larger, so two addresses in it that agree in these bits are equal.
pub const ADDRESS_BITS: u8 = 20;
pub const UNBOUNDED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ways {
    pub least: u32,
    /// By the phases of the `BankModel`, even if they are a guess.
    pub most: u32,
    /// Why the two differ.
    pub reason: UnknownReason,
}

#[derive(Clone, Debug)]
pub struct Execution {
    pub address: Value,
    pub predicate: Predicate,
    pub ways: Ways,
    /// The `Wave::first_thread` of its wave.
    pub first_thread: u32,
}

impl Ways {
    pub const NONE: Ways = Ways { least: 0, most: 0, reason: UnknownReason::Other };

    pub fn unknown(reason: UnknownReason) -> Self {
        Ways { least: 1, most: UNBOUNDED, reason }
    }
}

/// The lanes' addresses in each case, up to a whole number of words that is added to them all.
pub fn layouts(address: &Value, lanes: Lanes, align: u32) -> impl Iterator<Item = Addresses> {
    let mask = low_bits(address.exact_bits.min(32).into());
    let possible = address.possible() % u64::from(WORD);
    let (first, align) = (lanes.trailing_zeros() as usize % 64, align.clamp(1, WORD));
    (0..address.cases()).flat_map(move |case| {
        let row = address.row(case);
        let shifted = move |shift: u64| row.map(|part| (part.wrapping_add(shift) & mask) as u32);
        // The known alignment rules some of the symbol's values out.
        let fits = move |shift: &u64| {
            shift & !possible == 0 && row[first].wrapping_add(*shift).is_multiple_of(align.into())
        };
        let is_constrained = (0..WORD.into()).any(|shift| fits(&shift));
        (0..=possible).filter(move |shift| !is_constrained || fits(shift)).map(shifted)
    })
}

pub fn judge(model: &BankModel, address: &Value, predicate: Predicate, align: u32) -> Ways {
    let is_alone = |phase: &Lanes| (phase & predicate.may).count_ones() <= 1;
    if address.is_uniform(predicate.may) || model.phases.iter().all(is_alone) {
        return Ways { least: 1, most: 1, reason: UnknownReason::Other };
    }
    let banks = model.undocumented.map_or(model.banks, |undocumented| undocumented.most_banks);
    let (sure, may) = (predicate.sure & !address.unknown, predicate.may & !address.unknown);
    let is_whole = model.bytes >= WORD && align >= model.bytes;
    // If only a few low bits are exact, two lanes that seem to share a word may be in different words.
    let may_share = address.exact_bits >= ADDRESS_BITS || (address.exact_bits_decide && is_whole);
    if may == 0 || u32::from(address.exact_bits) < (banks * WORD).ilog2() {
        return Ways::unknown(if may == predicate.may { UnknownReason::Index } else { address.reason });
    }
    let (mut least, mut most, mut fewest, mut is_lanes) = (UNBOUNDED, 1, UNBOUNDED, false);
    for addresses in layouts(address, may, align) {
        let ways = model.worst_phase(&addresses, may, may_share).0;
        let is_all = sure == may && may_share;
        let of_sure = if is_all || ways == 1 { ways } else { model.worst_phase(&addresses, sure, true).0 };
        let certain = match model.undocumented {
            // An unaligned access may straddle the point where the exact bits wrap, which would fake a conflict.
            _ if address.exact_bits < ADDRESS_BITS && align < model.bytes => 1,
            Some(_) if of_sure > 1 => model.certain_ways(&addresses, sure),
            _ => of_sure,
        };
        (least, most, fewest) = (least.min(certain.max(1)), most.max(ways), fewest.min(of_sure));
        is_lanes |= sure != may && of_sure < ways;
    }
    match () {
        () if may != predicate.may => Ways { least, most: UNBOUNDED, reason: address.reason },
        () if is_lanes => Ways { least, most, reason: UnknownReason::Lanes },
        () if fewest == most && model.undocumented.is_some() => {
            Ways { least, most, reason: UnknownReason::Phases }
        }
        () => Ways { least, most, reason: UnknownReason::Index },
    }
}
