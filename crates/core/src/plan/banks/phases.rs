//! How a GPU serves one LDS instruction: its banks, and the lanes that it takes together.

use super::value::LANES;
use crate::plan::wave::bits::low_bits;
use crate::plan::wave::{Lanes, each};

pub const WORD: u32 = 4;
/// The fewest bytes that any documented phase moves.
const BYTES_PER_PHASE: u32 = 128;
/// The fewest lanes in any documented phase.
const NARROWEST_PHASE: u32 = 8;

const READ_B128_32_BANKS: [u32; 4] = [0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000];
const READ_B128_64_BANKS: [u32; 2] = [0x0ff0_f00f, 0xf00f_0ff0];

/// Each lane's first byte.
pub type Addresses = [u32; LANES];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BankModel {
    pub bytes: u32,
    pub banks: u32,
    /// The lanes of each phase. Where nothing is documented, the likeliest.
    pub phases: Vec<Lanes>,
    /// `None` if the phases are documented.
    pub undocumented: Option<PhaseBounds>,
}

/// What is certain where no table says which lanes share a phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PhaseBounds {
    pub most_banks: u32,
    pub most_phases: u32,
}

fn adjacent(lanes: u32, wave_size: u32) -> Vec<Lanes> {
    (0..wave_size / lanes).map(|phase| low_bits(lanes) << (phase * lanes)).collect()
}

fn in_both_halves(phases: &[u32]) -> Vec<Lanes> {
    [0, 32].iter().flat_map(|half| phases.iter().map(move |&phase| Lanes::from(phase) << half)).collect()
}

/// GPUs whose LDS is taken to be that of the one that AMD describes or has measured.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Gfx9,
    Gfx950,
    Rdna3,
    Rdna4,
}

impl Family {
    fn of(gpu: &str) -> Option<Self> {
        let is_among = |names: &[&str]| names.iter().any(|name| gpu.starts_with(name));
        match gpu {
            "gfx950" => Some(Family::Gfx950),
            _ if is_among(&["gfx90", "gfx94", "gfx9-generic"]) => Some(Family::Gfx9),
            _ if is_among(&["gfx110", "gfx115", "gfx11-generic"]) => Some(Family::Rdna3),
            _ if is_among(&["gfx120", "gfx12-generic"]) => Some(Family::Rdna4),
            _ => None,
        }
    }

    /// The only one that its phases are known for.
    fn wave_size(self) -> u32 {
        if matches!(self, Family::Rdna3 | Family::Rdna4) { 32 } else { 64 }
    }
}

/// Whether AMD has published the phases of the GPU's reads, for waves of this size.
pub fn is_documented(gpu: &str, wave_size: u32) -> bool {
    Family::of(gpu).is_some_and(|family| family.wave_size() == wave_size)
}

impl BankModel {
    /// `bytes` are a lane's, or those of one half of a `ds_read2`.
    pub fn of(gpu: &str, wave_size: u32, instruction: &str, bytes: u32) -> Self {
        use Family::{Gfx9, Gfx950, Rdna3, Rdna4};
        let has_32_banks = Family::of(gpu).is_some_and(|family| family != Gfx950);
        let pairs_runs = matches!(Family::of(gpu), Some(Gfx9 | Rdna3));
        let paired_runs = || in_both_halves(&READ_B128_32_BANKS)[..wave_size as usize / 8].to_vec();
        let single = instruction.replace("read2st64", "read").replace("read2", "read");
        let measured = Family::of(gpu).filter(|family| family.wave_size() == wave_size);
        let (banks, phases) = match (measured, &*single, bytes) {
            (Some(Gfx9 | Rdna3 | Rdna4), "ds_read_b32", 4) => (32, adjacent(32, wave_size)),
            (Some(Gfx9 | Rdna3 | Rdna4), "ds_read_b64", 8) => (32, adjacent(16, wave_size)),
            (Some(Gfx9 | Rdna3), "ds_read_b128", 16) => (32, paired_runs()),
            (Some(Rdna4), "ds_read_b128", 16) | (Some(Gfx9), "ds_write_b128", 16) => {
                (32, adjacent(8, wave_size))
            }
            (Some(Gfx950), "ds_read_b32", 4) => (64, adjacent(64, 64)),
            (Some(Gfx950), "ds_read_b64", 8) => (64, adjacent(32, 64)),
            (Some(Gfx950), "ds_read_b128", 16) => (64, in_both_halves(&READ_B128_64_BANKS)),
            _ => {
                let lanes = (BYTES_PER_PHASE / bytes.next_power_of_two().max(WORD)).max(1);
                let families = ["gfx9", "gfx10", "gfx11", "gfx120", "gfx12-generic"];
                let has_known_rate =
                    instruction.starts_with("ds_") && families.iter().any(|name| gpu.starts_with(name));
                let undocumented = PhaseBounds {
                    most_banks: if has_32_banks { 32 } else { 64 },
                    most_phases: wave_size / if has_known_rate { lanes } else { lanes.min(NARROWEST_PHASE) },
                };
                let is_wide_read = matches!(instruction, "flat_load_dwordx4" | "ds_read_b128");
                let phases =
                    if pairs_runs && is_wide_read { paired_runs() } else { adjacent(lanes, wave_size) };
                return BankModel { bytes, banks: 32, phases, undocumented: Some(undocumented) };
            }
        };
        BankModel { bytes, banks, phases, undocumented: None }
    }

    /// The most different words that these lanes have in one bank. Unless lanes `may_share`, all their words differ.
    fn depth(&self, addresses: &Addresses, lanes: Lanes, banks: u32, may_share: bool) -> u32 {
        const MOST_WORDS: usize = 5 * LANES + 1;
        // A list for each bank, linked by indices that count from 1.
        let (mut heads, mut depths) = ([0_u16; 64], [0_u8; 64]);
        let (mut listed, mut count) = ([(0_u32, 0_u16); MOST_WORDS], 0);
        for address in each(lanes).map(|lane| addresses[lane]) {
            for word in address / WORD..=address / WORD + (address % WORD + self.bytes.min(16) - 1) / WORD {
                let bank = (word & (banks - 1)) as usize;
                let mut next = if may_share { heads[bank] } else { 0 };
                while next != 0 && listed[usize::from(next)].0 != word {
                    next = listed[usize::from(next)].1;
                }
                if next == 0 {
                    count += 1;
                    (listed[usize::from(count)], heads[bank]) = ((word, heads[bank]), count);
                    depths[bank] += 1;
                }
            }
        }
        depths.into_iter().max().unwrap_or(0).into()
    }

    /// The ways by `phases`, and the lanes of the first phase that has so many.
    pub fn worst_phase(&self, addresses: &Addresses, lanes: Lanes, may_share: bool) -> (u32, Lanes) {
        let ways = |&phase: &Lanes| (self.depth(addresses, lanes & phase, self.banks, may_share), phase);
        self.phases.iter().rev().map(ways).max_by_key(|&(ways, _)| ways).unwrap_or((0, 0))
    }

    /// The ways that some phase has, however the lanes are grouped where that is not documented.
    pub fn certain_ways(&self, addresses: &Addresses, lanes: Lanes) -> u32 {
        match self.undocumented {
            None => self.worst_phase(addresses, lanes, true).0,
            Some(undocumented) => {
                self.depth(addresses, lanes, undocumented.most_banks, true).div_ceil(undocumented.most_phases)
            }
        }
    }
}
