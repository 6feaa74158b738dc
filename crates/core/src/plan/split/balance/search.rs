//! Places overlapping items in parts: a few first guesses, each improved by moves and swaps.
//!
//! The problem is NP-hard. Every stage stops after a number of steps that is linear in the graph.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::plan::split::loads::{Loads, Score, square};
use crate::plan::split::overlap::Overlap;

/// With no more items than this, every placement is tried, steps permitting.
const FEW_ITEMS: usize = 16;

fn step_limit(overlap: &Overlap) -> u64 {
    200_000 + 40 * overlap.size()
}

/// Each item's cost with all that it needs; an upper bound for the items left when steps run out.
pub fn weights(overlap: &Overlap) -> Vec<u64> {
    let (mut empty, bounds) = (Loads::new(overlap, 1), overlap.bounds());
    let limit = 20 * step_limit(overlap);
    (0..overlap.items)
        .map(|item| if empty.work < limit { empty.extra(item, 0) } else { bounds[item] })
        .collect()
}

/// The part of each item.
pub fn place(overlap: &Overlap, weights: &[u64], parts: usize) -> Vec<usize> {
    let parts = parts.min(overlap.items);
    if parts <= 1 {
        return vec![0; overlap.items];
    }
    let heavy_first = (0..overlap.items).sorted_by_key(|&item| Reverse(weights[item])).collect_vec();
    let problem = Problem { overlap, parts, heavy_first, limit: step_limit(overlap) };

    let mut best = problem.improve(problem.cut_into_runs());
    if let Some(even) = problem.greedy(|load, extra| (load + extra, extra)) {
        best = best.min(problem.improve(even));
    }
    let cap = best.0.heaviest;
    if let Some(snug) = problem.greedy(|load, extra| (cap.max(load + extra), extra)) {
        best = best.min(problem.improve(snug));
    }
    if overlap.items <= FEW_ITEMS {
        problem.try_all(&mut Loads::new(overlap, parts), &mut vec![0; overlap.items], 0, 0, &mut best);
    }
    best.1
}

type Scored = (Score, Vec<usize>);

struct Problem<'a> {
    overlap: &'a Overlap,
    parts: usize,
    heavy_first: Vec<usize>,
    limit: u64,
}

impl Problem<'_> {
    /// Cuts the neighborly order into runs, under the lowest cap that a bisection finds.
    fn cut_into_runs(&self) -> Vec<usize> {
        let order = self.overlap.neighborly_order();
        let cut = |cap: u64| {
            let mut loads = Loads::new(self.overlap, self.parts);
            let (mut places, mut part) = (vec![0; order.len()], 0);
            for &item in &order {
                if loads.loads[part] > 0 && loads.loads[part] + loads.extra(item, part) > cap {
                    part = Some(part + 1).filter(|&next| next < self.parts)?;
                }
                loads.add(item, part);
                places[item] = part;
            }
            (loads.heaviest() <= cap).then_some(places)
        };
        let whole: u64 = self.overlap.costs.iter().sum();
        let (mut low, mut high, mut best) = (whole / self.parts as u64, whole, vec![0; order.len()]);
        while low + low / 512 < high {
            let cap = low.midpoint(high);
            match cut(cap) {
                Some(places) => (high, best) = (cap, places),
                None => low = cap + 1,
            }
        }
        best
    }

    /// Gives each item, heaviest first, to the part that `rank(load, extra)` puts lowest.
    fn greedy(&self, rank: impl Fn(u64, u64) -> (u64, u64)) -> Option<Vec<usize>> {
        let mut loads = Loads::new(self.overlap, self.parts);
        let mut places = vec![0; self.overlap.items];
        for &item in &self.heavy_first {
            if loads.work > 4 * self.limit {
                return None;
            }
            places[item] = (0..self.parts)
                .min_by_key(|&part| (rank(loads.loads[part], loads.extra(item, part)), loads.loads[part]))?;
            loads.add(item, places[item]);
        }
        Some(places)
    }

    fn improve(&self, places: Vec<usize>) -> Scored {
        let mut loads = Loads::new(self.overlap, self.parts);
        places.iter().enumerate().for_each(|(item, &part)| loads.add(item, part));
        let mut state = Placement { problem: self, loads, places };
        let less_duplication = |from: u64, to: u64| (from + to, square(from) + square(to));
        state.move_items(less_duplication);
        let thrifty = (state.loads.score(), state.places.clone());
        // Evening out the lighter parts may duplicate code, but makes room for the heaviest's items.
        state.move_items(|from, to| (0, square(from) + square(to)));
        let deadline = state.loads.work + self.limit;
        while state.relieve_heaviest(deadline) {}
        state.move_items(less_duplication);
        thrifty.min((state.loads.score(), state.places))
    }

    /// Branch and bound. It recurses once for each item, and these are few.
    fn try_all(
        &self,
        loads: &mut Loads<'_>,
        places: &mut [usize],
        placed: usize,
        used: usize,
        best: &mut Scored,
    ) {
        if loads.work > self.limit || loads.score() >= best.0 {
            return;
        }
        let Some(&item) = self.heavy_first.get(placed) else {
            *best = (loads.score(), places.to_vec());
            return;
        };
        // Empty parts are all alike, so one stands for them.
        for part in (0..self.parts.min(used + 1)).rev() {
            places[item] = part;
            loads.add(item, part);
            self.try_all(loads, places, placed + 1, used.max(part + 1), best);
            loads.remove(item, part);
        }
    }
}

struct Placement<'a> {
    problem: &'a Problem<'a>,
    loads: Loads<'a>,
    places: Vec<usize>,
}

impl Placement<'_> {
    /// Moves items while that lowers `rank` of the two parts' loads and makes no new heaviest part.
    fn move_items(&mut self, rank: impl Fn(u64, u64) -> (u64, u128)) {
        let deadline = self.loads.work + self.problem.limit;
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for &item in &self.problem.heavy_first {
                if self.loads.work > deadline {
                    return;
                }
                let (from, cap) = (self.places[item], self.loads.heaviest());
                let before = self.loads.loads[from];
                self.loads.remove(item, from);
                let after = self.loads.loads[from];
                let gains = (0..self.problem.parts).filter(|&to| to != from).filter_map(|to| {
                    let load = self.loads.loads[to];
                    let grown = load + self.loads.extra(item, to);
                    let (old, new) = (rank(before, load), rank(after, grown));
                    let gain = || (old.0 - new.0, old.1 as i128 - new.1 as i128, Reverse(to));
                    (grown <= cap && new < old).then(gain)
                });
                self.places[item] = gains.max().map_or(from, |(.., Reverse(to))| to);
                self.loads.add(item, self.places[item]);
                has_moved |= self.places[item] != from;
            }
        }
    }

    /// Moves or swaps one item of the heaviest part so that both parts end up lighter than it was.
    fn relieve_heaviest(&mut self, deadline: u64) -> bool {
        let by_load = (0..self.problem.parts).sorted_by_key(|&part| self.loads.loads[part]).collect_vec();
        let Some((&heaviest, others)) = by_load.split_last() else { return false };
        let cap = self.loads.loads[heaviest];
        let mut members = vec![Vec::new(); self.problem.parts];
        self.problem.heavy_first.iter().rev().for_each(|&item| members[self.places[item]].push(item));
        self.loads.work += self.places.len() as u64;
        for (&other, &item) in others.iter().cartesian_product(&members[heaviest]) {
            if self.loads.work > deadline {
                break;
            }
            self.shift(item, other);
            if self.loads.loads[heaviest] < cap {
                if self.loads.loads[other] < cap {
                    return true;
                }
                for &returned in &members[other] {
                    if self.loads.work > deadline {
                        break;
                    }
                    self.shift(returned, heaviest);
                    if self.loads.loads[heaviest].max(self.loads.loads[other]) < cap {
                        return true;
                    }
                    self.shift(returned, other);
                }
            }
            self.shift(item, heaviest);
        }
        false
    }

    fn shift(&mut self, item: usize, to: usize) {
        self.loads.remove(item, std::mem::replace(&mut self.places[item], to));
        self.loads.add(item, to);
    }
}
