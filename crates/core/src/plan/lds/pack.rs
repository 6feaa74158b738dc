//! Packs one kernel's movable variables around the ones whose addresses are fixed.

use std::cmp::Reverse;
use std::collections::VecDeque;

use crate::model::lds::{Lifetimes, VarId};

/// The holes tried for one variable, which keeps packing linear.
const HOLES_TRIED: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub variable: VarId,
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

pub fn align_up(address: u64, align: u64) -> u64 {
    (address + align - 1) & !(align - 1)
}

impl Item {
    pub fn at(&self, address: u64) -> Span {
        Span { start: address, end: address + self.size }
    }

    pub fn padded_size(&self) -> u64 {
        align_up(self.size, self.align)
    }
}

impl Span {
    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// The bytes that one kernel cannot move.
#[derive(Clone, Debug, Default)]
pub struct Taken {
    /// Live throughout. Sorted, and merged where they touch.
    solid: Vec<Span>,
    /// Live only in some phases.
    passing: Vec<(Span, VarId)>,
}

impl Taken {
    pub fn add(&mut self, variable: VarId, span: Span, lifetimes: &Lifetimes) {
        if lifetimes.is_limited(variable) {
            self.passing.push((span, variable))
        } else {
            self.add_solid(span)
        }
    }

    /// Like `clone`, but keeps the buffers.
    pub fn copy_from(&mut self, other: &Taken) {
        self.solid.clone_from(&other.solid);
        self.passing.clone_from(&other.passing);
    }

    fn add_solid(&mut self, span: Span) {
        if let Some(last) = self.solid.last_mut().filter(|last| last.end == span.start) {
            last.end = span.end;
            return;
        }
        let first = self.solid.partition_point(|other| other.end < span.start);
        let count = self.solid[first..].partition_point(|other| other.start <= span.end);
        if count == 0 {
            return self.solid.insert(first, span);
        }
        self.solid[first] = Span {
            start: span.start.min(self.solid[first].start),
            end: span.end.max(self.solid[first + count - 1].end),
        };
        self.solid.drain(first + 1..first + count);
    }

    pub fn end(&self) -> u64 {
        self.passing
            .iter()
            .fold(self.solid.last().map_or(0, |span| span.end), |end, (span, _)| end.max(span.end))
    }

    /// Where the holes start, and the end.
    pub fn edges(&self) -> impl Iterator<Item = u64> {
        self.solid.iter().map(|span| span.end).chain(self.passing.iter().map(|(span, _)| span.end))
    }

    /// Something that the variable would collide with at `span`.
    pub fn obstacle(&self, variable: VarId, span: Span, lifetimes: &Lifetimes) -> Option<Span> {
        let solid = self.solid.get(self.solid.partition_point(|other| other.end <= span.start)).copied();
        solid.filter(|other| other.overlaps(span)).or_else(|| {
            let collides = |(other, owner): &&(Span, VarId)| {
                other.overlaps(span) && !lifetimes.are_apart(variable, *owner)
            };
            self.passing.iter().find(collides).map(|(other, _)| *other)
        })
    }

    /// The lowest address from `address` on where the item collides with nothing.
    pub fn first_fit(&self, item: &Item, mut address: u64, lifetimes: &Lifetimes) -> u64 {
        if address >= self.end() {
            return address;
        }
        while let Some(obstacle) = self.obstacle(item.variable, item.at(address), lifetimes) {
            address = align_up(obstacle.end, item.align);
        }
        address
    }
}

/// Buffers that many packings reuse.
#[derive(Default)]
pub struct Packer {
    /// Holes that hold an address of the current alignment, lowest first.
    usable: VecDeque<Span>,
    /// The others, which wait for a smaller alignment.
    spare: Vec<Span>,
    trial: Vec<(VarId, u64)>,
    /// The result of the last `pack`.
    pub addresses: Vec<(VarId, u64)>,
}

impl Packer {
    /// What `pack` would return, often without the work.
    pub fn size(&mut self, taken: &Taken, items: &[Item], lifetimes: &Lifetimes) -> u64 {
        let is_seamless = taken.end() == 0
            && lifetimes.0.is_empty()
            && items.iter().all(|item| item.padded_size() == item.size);
        if is_seamless {
            items.iter().map(|item| item.size).sum()
        } else {
            self.pack(taken, items, lifetimes, 0)
        }
    }

    /// Returns the end of the last byte. `items` are sorted by descending alignment, then size.
    /// Stops looking for a better packing once it has one that ends by `enough`.
    ///
    /// The end is at most `taken`'s, aligned for the first item, plus the items' padded sizes.
    pub fn pack(&mut self, taken: &Taken, items: &[Item], lifetimes: &Lifetimes, enough: u64) -> u64 {
        let mut best = u64::MAX;
        self.improve(&mut best, taken, items, &[], enough);
        if best > enough && items.iter().any(|item| lifetimes.is_limited(item.variable)) {
            let (mut passing, solid): (Vec<Item>, Vec<Item>) =
                items.iter().partition(|item| lifetimes.is_limited(item.variable));
            passing.sort_by_key(|item| Reverse(item.size));
            let mut taken = taken.clone();
            let mut place = |item: &Item| {
                let address = taken.first_fit(item, 0, lifetimes);
                taken.add(item.variable, item.at(address), lifetimes);
                (item.variable, address)
            };
            let placed: Vec<(VarId, u64)> = passing.iter().map(&mut place).collect();
            self.improve(&mut best, &taken, &solid, &placed, enough);
        }
        best
    }

    /// Packs `items` on bytes of their own, and keeps the result, with `placed`, if it beats `best`.
    fn improve(
        &mut self,
        best: &mut u64,
        taken: &Taken,
        items: &[Item],
        placed: &[(VarId, u64)],
        enough: u64,
    ) {
        let mut merged;
        let mut solid = &taken.solid;
        if !taken.passing.is_empty() {
            merged = taken.clone();
            taken.passing.iter().for_each(|(span, _)| merged.add_solid(*span));
            solid = &merged.solid;
        }
        // The padding after the last item is free, so the most ragged one may do better there.
        let waste = |index: &usize| items[*index].padded_size() - items[*index].size;
        let most_ragged = (0..items.len()).max_by_key(waste).filter(|index| waste(index) > 0);
        for last in [None].into_iter().chain(most_ragged.map(Some)) {
            let end = self.fill_holes(solid, items, last);
            if end < *best {
                *best = end;
                self.trial.extend(placed);
                std::mem::swap(&mut self.trial, &mut self.addresses);
            }
            if *best <= enough {
                return;
            }
        }
    }

    /// First fit. The item at `last` is held back to the end of those that are aligned like it.
    fn fill_holes(&mut self, solid: &[Span], items: &[Item], last: Option<usize>) -> u64 {
        self.trial.clear();
        self.usable.clear();
        self.spare.clear();
        let mut top = 0;
        for span in solid {
            self.spare.push(Span { start: top, end: span.start });
            top = span.end;
        }
        let last = last.map(|index| items[index]);
        for class in items.chunk_by(|a, b| a.align == b.align) {
            let align = class[0].align;
            self.spare.extend(self.usable.drain(..));
            self.spare.retain(|hole| hole.start < hole.end);
            self.spare.sort_unstable();
            self.usable.extend(self.spare.extract_if(.., |hole| align_up(hole.start, align) < hole.end));
            let held_back = last.filter(|item| item.align == align);
            let others =
                class.iter().filter(|item| held_back.is_none_or(|held| held.variable != item.variable));
            for item in others.chain(&held_back) {
                let address = self.take_from_hole(item).unwrap_or_else(|| {
                    let address = align_up(top, align);
                    if address > top {
                        self.spare.push(Span { start: top, end: address });
                    }
                    top = address + item.size;
                    address
                });
                self.trial.push((item.variable, address));
            }
        }
        top
    }

    fn take_from_hole(&mut self, item: &Item) -> Option<u64> {
        let fits = |hole: &Span| align_up(hole.start, item.align) + item.size <= hole.end;
        let index = self.usable.iter().take(HOLES_TRIED).position(fits)?;
        let hole = self.usable[index];
        let address = align_up(hole.start, item.align);
        let rest = Span { start: address + item.size, end: hole.end };
        self.spare.push(Span { start: hole.start, end: address });
        if align_up(rest.start, item.align) < rest.end {
            self.usable[index] = rest;
        } else {
            self.usable.remove(index);
            self.spare.push(rest);
        }
        Some(address)
    }
}
