//! Which reads of LDS a value came from, so that a read counts only in the lanes that use it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::plan::wave::{Lanes, each};

/// How many nodes back two values are searched for a common origin.
const MOST_STEPS: usize = 12;

/// A node of the graph below. 0 stands for no read.
pub type Origin = u32;

enum Node {
    /// For each lane, what a volatile store had left there. Empty if there has been none.
    Read(Box<[(Origin, u8)]>),
    /// Each origin counts in its own lanes.
    Join([(Origin, Lanes); 2]),
    /// For each lane, the lane that its value came from.
    Moved(Origin, Box<[u8]>),
}

pub struct Uses {
    nodes: Vec<Node>,
    used: Vec<Lanes>,
    /// By address, the origin and lane of what a volatile store has put in LDS.
    stored: FxHashMap<i32, (Origin, u8)>,
}

impl Default for Uses {
    fn default() -> Self {
        Uses { nodes: vec![Node::Read(Box::default())], used: vec![!0], stored: FxHashMap::default() }
    }
}

impl Uses {
    fn add(&mut self, node: Node) -> Origin {
        self.nodes.push(node);
        self.used.push(0);
        self.nodes.len() as Origin - 1
    }

    pub fn read(&mut self, addresses: &[i32]) -> Origin {
        let addresses = addresses.iter().take_while(|_| !self.stored.is_empty());
        self.add(Node::Read(addresses.map(|at| self.stored.get(at).copied().unwrap_or_default()).collect()))
    }

    /// The origin will count as used where a read of these addresses is.
    pub fn store(&mut self, origin: Origin, addresses: &[i32], lanes: Lanes) {
        if origin != 0 || !self.stored.is_empty() {
            self.stored.extend(each(lanes).map(|lane| (addresses[lane], (origin, lane as u8))));
        }
    }

    /// For a value that has a meaning only in the `live` lanes.
    pub fn join(&mut self, parts: [(Origin, Lanes); 2], live: Lanes) -> Origin {
        match parts.map(|(origin, lanes)| (origin, if origin == 0 { 0 } else { lanes & live })) {
            [(_, 0), (_, 0)] => 0,
            [(origin, lanes), (_, 0)] | [(_, 0), (origin, lanes)] if lanes == live => origin,
            [(a, x), (b, y)] if a == b && x | y == live => a,
            parts => self.add(Node::Join(parts)),
        }
    }

    /// What two values both came from, not long ago.
    pub fn common(&mut self, [a, b]: [Origin; 2], live: Lanes) -> Origin {
        if a == b || a.min(b) == 0 {
            return a.min(b);
        }
        let (mut pending, mut all) = (BTreeMap::from([(a, [live, 0]), (b, [0, live])]), 0);
        for _ in 0..MOST_STEPS {
            let Some((origin, [ours, theirs])) = pending.pop_last() else { break };
            if ours & theirs != 0 {
                all = self.join([(all, !0), (origin, ours & theirs)], live);
            } else if let Node::Join(parts) = self.nodes[origin as usize] {
                for (part, lanes) in parts {
                    let sides = pending.entry(part).or_default();
                    *sides = [sides[0] | ours & lanes, sides[1] | theirs & lanes];
                }
            }
        }
        all
    }

    pub fn moved(&mut self, origin: Origin, sources: impl Iterator<Item = u8>) -> Origin {
        if origin == 0 { 0 } else { self.add(Node::Moved(origin, sources.collect())) }
    }

    pub fn mark(&mut self, origin: Origin, lanes: Lanes) {
        self.used[origin as usize] |= lanes;
    }

    /// Passes the marks on to the reads. A node is younger than those that it names, so one sweep is enough.
    pub fn settle(&mut self) {
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let used = self.used[index];
            match node {
                Node::Read(sources) => each(used)
                    .map_while(|lane| sources.get(lane))
                    .for_each(|&(origin, lane)| self.used[origin as usize] |= 1 << lane),
                Node::Join(parts) => {
                    parts.iter().for_each(|&(origin, lanes)| self.used[origin as usize] |= used & lanes)
                }
                Node::Moved(origin, sources) => {
                    each(used).for_each(|lane| self.used[*origin as usize] |= 1 << sources[lane])
                }
            }
        }
    }

    pub fn lanes_of(&self, read: Origin) -> Lanes {
        self.used[read as usize]
    }
}
