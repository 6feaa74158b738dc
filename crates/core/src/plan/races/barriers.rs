//! Finds a barrier that some waves of a trace go past.
//!
//! Two things are harmless on AMD's GPUs, and are left out: a wave that ends before a barrier, and waves that wait at
//! different barriers, as long as each passes as many.

use itertools::Itertools;

use super::trace::{Place, Trace};

pub struct Bypass {
    pub barrier: Place,
    /// The wave that waits there, and one that does not.
    pub waves: [u32; 2],
}

/// Whether `other` runs, in this interval, what `waiting` runs only after the barrier that ends it.
fn goes_past(trace: &Trace, interval: usize, waiting: usize, other: usize) -> bool {
    let (ours, theirs) = (&trace.barriers[waiting][interval..], &trace.barriers[other][interval..]);
    if let Some((next, _)) = theirs.first() {
        return ours.len() != theirs.len()
            && ours[0].0 != *next
            && ours.iter().any(|(place, _)| place == next);
    }
    let of =
        |wave: usize| trace.accesses.iter().filter(move |it| it.wave as usize == wave && it.counted != 0);
    let later = of(waiting)
        .filter(|it| it.intervals[0] as usize > interval)
        .map(|it| it.place)
        .sorted()
        .dedup()
        .collect_vec();
    of(other).any(|it| {
        it.intervals[0] as usize == interval && it.clock > ours[0].1 && later.binary_search(&it.place).is_ok()
    })
}

pub fn find(trace: &Trace) -> Option<Bypass> {
    let counts = || trace.barriers.iter().map(Vec::len);
    if !trace.is_complete || counts().all_equal() {
        return None;
    }
    (0..counts().max()?).find_map(|interval| {
        let stop = |&wave: &usize| trace.barriers[wave].get(interval).map(|it| it.0);
        let running = counts().positions(|count| count >= interval);
        let kinds = running.unique_by(|wave| (stop(wave), trace.barriers[*wave].len())).collect_vec();
        kinds.iter().cartesian_product(&kinds).find_map(|(&waiting, &other)| {
            let barrier = stop(&waiting).filter(|_| goes_past(trace, interval, waiting, other))?;
            Some(Bypass { barrier, waves: [waiting as u32, other as u32] })
        })
    })
}
