//! Counts the turns that LDS takes to serve each executed instruction, by AMD's tables for 32 banks.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::lds_access::{Access, Use};

const BANKS: u64 = 32;
/// The two runs of four lanes in each phase of a half wave's `ds_read_b128`.
const WIDE_READ: [[usize; 2]; 4] = [[0, 20], [4, 16], [8, 28], [12, 24]];

/// Of one instruction, over all its executions.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Count {
    /// The most different words that a phase had in one bank.
    pub ways: usize,
    /// The turns beyond one a phase, which is what the hardware's conflict counter adds up.
    pub extra_turns: usize,
}

/// By the instruction's address.
pub type Counts = BTreeMap<u64, Count>;

/// Where AMD has no table, adjacent lanes are taken to share a phase of 128 bytes.
fn phase(access: &Access<'_>, lane: usize) -> usize {
    match (access.usage, access.size) {
        (Use::Read, 16) => {
            let run = lane % 32 / 4 * 4;
            lane / 32 * 4
                + WIDE_READ.iter().position(|runs| runs.contains(&run)).expect("the table has every run")
        }
        (_, 0..=4) => lane / 32,
        (_, 5..=8) => lane / 16,
        _ => lane / 8,
    }
}

pub fn count(counts: &mut Counts, access: &Access<'_>) {
    let mut words = BTreeSet::new();
    for &(lane, first) in access.lanes {
        let touched = first / 4..(first + access.size as u64).div_ceil(4);
        words.extend(touched.map(|word| (phase(access, lane), word)));
    }
    let mut depths = [[0; BANKS as usize]; 8];
    words.iter().for_each(|&(phase, word)| depths[phase][(word % BANKS) as usize] += 1);
    for turns in depths.iter().flat_map(|banks| banks.iter().max()).filter(|&&turns| turns > 0) {
        let count = counts.entry(access.pc).or_default();
        *count = Count { ways: count.ways.max(*turns), extra_turns: count.extra_turns + turns - 1 };
    }
}
