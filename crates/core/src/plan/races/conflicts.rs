//! Finds the pairs of accesses in a trace that race.

use std::cell::OnceCell;

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::memory::{MOST_LDS, WIDEST_NUMBER};
use super::trace::{Access, Place, Trace};
use super::value::Inputs;
use crate::model::lds_code::{AccessKind, Doubt};
use crate::plan::wave::bits::low_bits;
use crate::plan::wave::{Lanes, each};

/// Pairs of instructions; unrolling makes many of one fault.
const MOST_PAIRS: usize = 1024;

/// One lane of one of `Trace::accesses`.
#[derive(Clone, Copy)]
pub struct Touch {
    pub access: u32,
    pub lane: u8,
}

#[derive(Clone, Copy)]
pub struct Witness {
    /// In the order of the program.
    pub touches: [Touch; 2],
    pub address: u32,
    /// Both threads would be in one wave of 64.
    pub is_in_wide_wave: bool,
}

#[derive(Default)]
pub struct Conflicts {
    pub witnesses: IndexMap<[Place; 2], Witness, FxBuildHasher>,
    /// Some read would race if it were used.
    pub has_unused_read: bool,
    /// The inputs behind the addresses of plain stores by which two waves wrote one byte.
    pub overlapping: Inputs,
}

/// Who has written some bytes in this interval.
#[derive(Clone, Copy, Default)]
struct Slot {
    interval: u32,
    /// Plain writes, and atomic ones. Two of different waves are enough to find one that is not of a given wave.
    writers: [[Option<Touch>; 2]; 2],
    /// The waves that have written them before the read that is being judged.
    owners: u32,
}

/// What one lane has stored to a slot.
struct Written {
    number: u64,
    /// The start and size of the whole store.
    span: (u32, u32),
    /// Only for a sample.
    doubt: Option<Doubt>,
    is_lost: bool,
}

struct Search<'t> {
    accesses: &'t [Access],
    wave_size: u32,
    /// The bytes of a slot. No access starts or ends inside one.
    granule: u32,
    slots: Vec<Slot>,
    /// The slots that are ever read. `None` if the run left something out.
    read: Option<OnceCell<FixedBitSet>>,
    interval: u32,
    found: Conflicts,
}

impl<'t> Search<'t> {
    fn access(&self, touch: Touch) -> &'t Access {
        &self.accesses[touch.access as usize]
    }

    fn wide_wave(&self, touch: Touch) -> u32 {
        self.access(touch).wave * self.wave_size / 64
    }

    /// Calls `visit` for the slots of these lanes. With `once`, of neighbours that have one address only for the first.
    fn for_slots(
        &mut self,
        index: u32,
        lanes: Lanes,
        once: bool,
        mut visit: impl FnMut(&mut Self, Touch, usize),
    ) {
        let (access, mut last) = (&self.accesses[index as usize], None);
        for lane in each(lanes) {
            let start = access.addresses[lane] as u32;
            if start < MOST_LDS && (last.replace(start) != Some(start) || !once) {
                for slot in
                    (start / self.granule..(start + access.bytes) / self.granule).map(|it| it as usize)
                {
                    if self.slots[slot].interval != self.interval {
                        self.slots[slot] = Slot { interval: self.interval, ..Slot::default() };
                    }
                    visit(self, Touch { access: index, lane: lane as u8 }, slot);
                }
            }
        }
    }

    /// The writes of other waves that are not both atomic with this access.
    fn rivals(&self, touch: Touch, slot: usize) -> impl Iterator<Item = Touch> + use<'t> {
        let (accesses, ours, [plain, atomic]) = (self.accesses, self.access(touch), self.slots[slot].writers);
        let expects_atomics = ours.kind.is_atomic() || ours.precedes_wait;
        let all = plain.into_iter().chain(atomic.into_iter().filter(move |_| !expects_atomics)).flatten();
        all.filter(move |other| accesses[other.access as usize].wave != ours.wave)
    }

    /// Whether two writes are known to leave different bytes here, for some data.
    fn differ(&self, touches: [Touch; 2], address: u32) -> bool {
        let [a, b] = touches.map(|touch| self.access(touch));
        // If not, one is a read-modify-write.
        let Some((x, y)) = a.stored.as_ref().zip(b.stored.as_ref()) else { return true };
        let [x, y] = [(a, x, touches[0]), (b, y, touches[1])].map(|(access, value, touch)| {
            let (lane, is_wide) = (usize::from(touch.lane), access.bytes > WIDEST_NUMBER);
            let start = access.addresses[lane] as u32;
            let part = || value.word(lane) >> (8 * (address - start)) & low_bits(8 * self.granule);
            Written {
                number: if is_wide { value.word(lane) } else { part() },
                span: (start, access.bytes),
                doubt: (is_wide || value.sampled >> lane & 1 != 0).then_some(value.doubt),
                is_lost: value.lost >> lane & 1 != 0,
            }
        });
        let is_comparable = match (x.doubt, y.doubt) {
            _ if x.is_lost || y.is_lost => false,
            // The parts of a sample are not the samples of its parts.
            (Some(ours), Some(theirs)) => {
                let most = if a.place == b.place { Doubt::AcrossInstructions } else { Doubt::Never };
                x.span == y.span && ours.max(theirs) <= most
            }
            _ => a.bytes.max(b.bytes) <= WIDEST_NUMBER,
        };
        is_comparable && x.number != y.number
    }

    /// Threads that have nothing to store may all store to a spare element.
    fn may_be_read(&self, slot: usize) -> bool {
        let slots = || {
            let reads = self.accesses.iter().filter(|it| it.kind != AccessKind::Write);
            let spans = reads.flat_map(|it| each(it.lanes).map(|lane| (it.addresses[lane] as u32, it.bytes)));
            let inside = spans.filter(|span| span.0 < MOST_LDS).flat_map(|(at, bytes)| at..at + bytes);
            inside.step_by(self.granule as usize).map(|at| (at / self.granule) as usize).collect()
        };
        self.read.as_ref().is_none_or(|read| read.get_or_init(slots).contains(slot))
    }

    fn add(&mut self, mut touches: [Touch; 2], slot: usize) {
        touches.sort_by_key(|&touch| &self.access(touch).clock);
        let is_in_wide_wave = self.wide_wave(touches[0]) == self.wide_wave(touches[1]);
        let new = Witness { touches, address: slot as u32 * self.granule, is_in_wide_wave };
        let (places, count) = (touches.map(|touch| self.access(touch).place), self.found.witnesses.len());
        match self.found.witnesses.get_mut(&places) {
            Some(old) if old.is_in_wide_wave && !is_in_wide_wave => *old = new,
            None if count < MOST_PAIRS => _ = self.found.witnesses.insert(places, new),
            _ => {}
        }
    }

    fn is_silent(&self, write: Touch) -> bool {
        self.access(write).unchanged >> write.lane & 1 != 0
    }

    fn write(&mut self, touch: Touch, slot: usize) {
        let ours = self.access(touch);
        for rival in self.rivals(touch, slot) {
            let theirs = self.access(rival);
            if !ours.kind.is_atomic() && !theirs.kind.is_atomic() {
                self.found.overlapping |= ours.inputs | theirs.inputs;
            }
            if self.differ([rival, touch], slot as u32 * self.granule) && self.may_be_read(slot) {
                self.add([rival, touch], slot);
            }
        }
        let kind = usize::from(ours.kind.is_atomic());
        let [first, second] = self.slots[slot].writers[kind];
        let is_ours = |other: Touch| self.access(other).wave == ours.wave;
        let place = match (first, second) {
            (None, _) => 0,
            (Some(first), _) if is_ours(first) && self.is_silent(first) => 0,
            (Some(first), _) if is_ours(first) => return,
            (_, None) => 1,
            (_, Some(second)) if is_ours(second) && self.is_silent(second) => 1,
            // A witness that wide waves would have too says more.
            (Some(first), Some(second))
                if self.wide_wave(first) == self.wide_wave(second) && !is_ours(second) =>
            {
                1
            }
            _ => return,
        };
        self.slots[slot].writers[kind][place] = Some(touch);
    }

    fn read(&mut self, touch: Touch, slot: usize) {
        let (ours, Slot { writers, owners, .. }) = (self.access(touch), &self.slots[slot]);
        // If its own wave has stored here, then the other store is of the same value, or is a race itself.
        if writers[0][0].is_none() && writers[1][0].is_none() || owners >> ours.wave & 1 != 0 {
            return;
        }
        for rival in self.rivals(touch, slot) {
            match () {
                () if self.is_silent(rival) => {}
                () if ours.counted >> touch.lane & 1 == 0 => self.found.has_unused_read = true,
                () => self.add([rival, touch], slot),
            }
        }
    }

    fn interval(&mut self, members: &[u32]) {
        let accesses = self.accesses;
        let all = || members.iter().map(|&index| (index, &accesses[index as usize]));
        if all().map(|(_, it)| it.wave).all_equal() || !all().any(|(_, it)| it.kind.writes()) {
            return;
        }
        self.interval += 1;
        for (index, access) in all().filter(|(_, it)| it.kind.writes()) {
            self.for_slots(index, access.lanes, true, Self::write);
        }
        let reads_until = members.iter().rposition(|&index| !accesses[index as usize].kind.writes());
        for (index, access) in all().take(reads_until.map_or(0, |last| last + 1)) {
            match (access.kind.writes(), access.kind.is_atomic()) {
                (false, _) => self.for_slots(index, access.lanes, false, Self::read),
                (true, false) => self.for_slots(index, access.lanes, true, |this, _, slot| {
                    this.slots[slot].owners |= 1 << access.wave
                }),
                (true, true) => {}
            }
        }
    }
}

pub fn find(trace: &Trace, wave_size: u32) -> Conflicts {
    let (mut intervals, mut alignment, mut end) = (Vec::<Vec<u32>>::new(), 4, 0);
    for (index, access) in (0..).zip(&trace.accesses) {
        let [first, last] = access.intervals.map(|it| it as usize);
        intervals.resize(intervals.len().max(last + 1), Vec::new());
        intervals[first..=last].iter_mut().for_each(|members| members.push(index));
        for start in each(access.lanes).map(|lane| access.addresses[lane] as u32).filter(|&it| it < MOST_LDS)
        {
            (alignment, end) = (alignment | start | access.bytes, end.max(start + access.bytes));
        }
    }
    let granule = 1 << u32::trailing_zeros(alignment);
    let slots = vec![Slot::default(); (end / granule) as usize];
    let mut search = Search {
        accesses: &trace.accesses,
        wave_size,
        granule,
        slots,
        read: trace.gaps.is_empty().then(OnceCell::new),
        interval: 0,
        found: Conflicts::default(),
    };
    intervals.iter().for_each(|members| search.interval(members));
    search.found
}
