//! The ways of one execution of an access, over all that is not known about it.

use super::phases::{Addresses, Service, WORD};
use super::reach::Reach;
use super::value::{Lanes, UnknownReason, Value, low_bits};

/// No LDS is larger, so two addresses in it that agree in these bits are equal.
pub const ADDRESS_BITS: u8 = 20;
pub const UNBOUNDED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ways {
    pub least: u32,
    /// By the phases of the `Service`, even if they are a guess.
    pub most: u32,
    /// Why the two differ.
    pub doubt: UnknownReason,
}

#[derive(Clone, Debug)]
pub struct Execution {
    pub address: Value,
    pub reach: Reach,
    pub ways: Ways,
    /// Of its wave.
    pub first_thread: u32,
}

impl Ways {
    pub const NONE: Ways = Ways { least: 0, most: 0, doubt: UnknownReason::Other };

    pub fn unknown(doubt: UnknownReason) -> Self {
        Ways { least: 1, most: UNBOUNDED, doubt }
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
        // The compiler's word on the alignment rules some of the symbol's values out.
        let fits = move |shift: &u64| {
            shift & !possible == 0 && row[first].wrapping_add(*shift).is_multiple_of(align.into())
        };
        let is_constrained = (0..WORD.into()).any(|shift| fits(&shift));
        (0..=possible).filter(move |shift| !is_constrained || fits(shift)).map(shifted)
    })
}

pub fn judge(service: &Service, address: &Value, reach: Reach, align: u32) -> Ways {
    let is_alone = |phase: &Lanes| (phase & reach.may).count_ones() <= 1;
    if address.is_uniform(reach.may) || service.phases.iter().all(is_alone) {
        return Ways { least: 1, most: 1, doubt: UnknownReason::Other };
    }
    let banks = service.guess.map_or(service.banks, |guess| guess.most_banks);
    let (sure, may) = (reach.sure & !address.unknown, reach.may & !address.unknown);
    let is_whole = service.bytes >= WORD && align >= service.bytes;
    // Where the sum wraps around early, a word that seems to be shared may be two.
    let may_share = address.exact_bits >= ADDRESS_BITS || (address.is_faithful && is_whole);
    if may == 0 || u32::from(address.exact_bits) < (banks * WORD).ilog2() {
        return Ways::unknown(if may == reach.may { UnknownReason::Index } else { address.doubt });
    }
    let (mut least, mut most, mut fewest, mut is_lanes) = (UNBOUNDED, 1, UNBOUNDED, false);
    for addresses in layouts(address, may, align) {
        let ways = service.worst_phase(&addresses, may, may_share).0;
        let is_all = sure == may && may_share;
        let of_sure = if is_all || ways == 1 { ways } else { service.worst_phase(&addresses, sure, true).0 };
        let certain = match service.guess {
            // Bytes on both sides of the wrap can seem to be in two words of one bank, and be in two banks.
            _ if address.exact_bits < ADDRESS_BITS && align < service.bytes => 1,
            Some(_) if of_sure > 1 => service.certain_ways(&addresses, sure),
            _ => of_sure,
        };
        (least, most, fewest) = (least.min(certain.max(1)), most.max(ways), fewest.min(of_sure));
        is_lanes |= sure != may && of_sure < ways;
    }
    match () {
        () if may != reach.may => Ways { least, most: UNBOUNDED, doubt: address.doubt },
        () if is_lanes => Ways { least, most, doubt: UnknownReason::Lanes },
        () if fewest == most && service.guess.is_some() => Ways { least, most, doubt: UnknownReason::Phases },
        () => Ways { least, most, doubt: UnknownReason::Index },
    }
}
