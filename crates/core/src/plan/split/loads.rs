//! The cost of each part while items come and go, at a price that follows what changes.

use rustc_hash::FxHashMap;

use super::overlap::Overlap;

/// Lower is better, field by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    pub heaviest: u64,
    pub total: u64,
    /// Lowest when the lighter parts are even too.
    pub squares: u128,
}

pub fn square(load: u64) -> u128 {
    u128::from(load).pow(2)
}

pub struct Loads<'a> {
    overlap: &'a Overlap,
    /// For each part, the lumps that it holds, and how many of its lumps need each.
    references: Vec<FxHashMap<u32, u32>>,
    pub loads: Vec<u64>,
    /// The steps taken so far. Searches stop by this count, not by a clock, to be repeatable.
    pub work: u64,
    pending: Vec<u32>,
    last_visit: Vec<u64>,
}

impl<'a> Loads<'a> {
    pub fn new(overlap: &'a Overlap, parts: usize) -> Self {
        Loads {
            overlap,
            references: vec![FxHashMap::default(); parts],
            loads: vec![0; parts],
            work: 0,
            pending: Vec::new(),
            last_visit: vec![0; overlap.costs.len()],
        }
    }

    pub fn heaviest(&self) -> u64 {
        self.loads.iter().copied().max().unwrap_or(0)
    }

    pub fn score(&self) -> Score {
        Score {
            heaviest: self.heaviest(),
            total: self.loads.iter().sum(),
            squares: self.loads.iter().copied().map(square).sum(),
        }
    }

    /// What `add` would add to the part's load.
    pub fn extra(&mut self, item: usize, part: usize) -> u64 {
        self.work += 1;
        let (visit, mut extra) = (self.work, 0);
        self.pending.push(item as u32);
        while let Some(lump) = self.pending.pop() {
            extra += self.overlap.costs[lump as usize];
            for child in &self.overlap.children[lump as usize] {
                self.work += 1;
                let is_new = std::mem::replace(&mut self.last_visit[*child as usize], visit) != visit;
                if is_new && !self.references[part].contains_key(child) {
                    self.pending.push(*child);
                }
            }
        }
        extra
    }

    pub fn add(&mut self, item: usize, part: usize) {
        self.pending.push(item as u32);
        while let Some(lump) = self.pending.pop() {
            self.work += 1;
            let references = self.references[part].entry(lump).or_insert(0);
            *references += 1;
            if *references == 1 {
                self.loads[part] += self.overlap.costs[lump as usize];
                self.pending.extend(&self.overlap.children[lump as usize]);
            }
        }
    }

    pub fn remove(&mut self, item: usize, part: usize) {
        self.pending.push(item as u32);
        while let Some(lump) = self.pending.pop() {
            self.work += 1;
            let references = self.references[part].get_mut(&lump).expect("the item is in the part");
            *references -= 1;
            if *references == 0 {
                self.references[part].remove(&lump);
                self.loads[part] -= self.overlap.costs[lump as usize];
                self.pending.extend(&self.overlap.children[lump as usize]);
            }
        }
    }
}
