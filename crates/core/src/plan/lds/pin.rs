//! Gives shared variables one address in all their kernels, wherever every kernel stays in budget.
//!
//! Two greedy orders give a start. Then each variable that is left gets a few chances: the pins
//! around it are pulled, and all are set again in another order. The work is bounded throughout.

use std::cmp::Reverse;

use fastrand::Rng;
use index_vec::IndexVec;
use itertools::Itertools;

use super::constraints::{Constraints, Pins};
use super::pack::{Item, Packer, Span, Taken, align_up};
use crate::model::lds::{KernelId, VarId};

/// The addresses considered for one variable.
const MAX_CANDIDATES: usize = 32;
/// The work allowed for one stage, in variables packed: a base, and more for a larger module.
const BASE_FUEL: usize = 200_000;
const FUEL_PER_USE: usize = 60;
/// The most kernels of a variable, and variables around it, that a repair takes on.
const REPAIR_SIZE: usize = 16;
/// Repairs end after this many rounds in a row that gain nothing.
const IDLE_ROUNDS: usize = 3;

/// One kernel during a search.
#[derive(Clone)]
struct Room {
    budget: u64,
    taken: Taken,
    /// The padded sizes of the movable variables, and at least their largest alignment.
    padded_bytes: u64,
    align: u64,
    movable_count: usize,
}

impl Room {
    fn new(
        constraints: &Constraints<'_>,
        kernel: KernelId,
        pins: &Pins,
        budget: u64,
        items: &mut Vec<Item>,
    ) -> Self {
        constraints.movable(kernel, pins, items);
        Room {
            budget,
            taken: constraints.taken(kernel, pins),
            padded_bytes: items.iter().map(Item::padded_size).sum(),
            align: items.first().map_or(1, |item| item.align),
            movable_count: items.len(),
        }
    }
}

struct Search<'a> {
    constraints: &'a Constraints<'a>,
    pins: Pins,
    rooms: IndexVec<KernelId, Room>,
    fuel: usize,
    /// Seeded, so the same input gives the same layout. Without it, the lowest address is taken.
    random: Option<Rng>,
    packer: Packer,
    items: Vec<Item>,
    trial: Taken,
}

/// Adds to `seed`, and also returns the bytes that each kernel's pins take. Every kernel that gains
/// a pin can still be packed within its budget.
pub fn search(
    constraints: &Constraints<'_>,
    seed: &Pins,
    budgets: &IndexVec<KernelId, u64>,
) -> (Pins, IndexVec<KernelId, Taken>) {
    let mut order: Vec<VarId> = constraints.shared().filter(|&variable| seed[variable].is_none()).collect();
    let mut items = Vec::new();
    let room = |(kernel, &budget)| Room::new(constraints, kernel, seed, budget, &mut items);
    let rooms: IndexVec<KernelId, Room> = budgets.iter_enumerated().map(room).collect();
    let fuel = BASE_FUEL + FUEL_PER_USE * constraints.module.uses.iter().map(Vec::len).sum::<usize>();
    let greedy = |order: &[VarId]| {
        let (pins, rooms, packer, trial) = (seed.clone(), rooms.clone(), Packer::default(), Taken::default());
        let mut search =
            Search { constraints, pins, rooms, fuel, random: None, packer, items: Vec::new(), trial };
        order.iter().for_each(|&variable| search.pin(variable));
        search
    };

    // Widely shared variables first is right when the sets of kernels nest.
    let kernel_count = |variable: VarId| constraints.kernels_of[variable].len();
    order.sort_by_key(|&variable| Reverse(kernel_count(variable)));
    let mut best = greedy(&order);
    if constraints.look_ups(&best.pins) == 0 {
        return best.finish();
    }
    // Otherwise one of them shifts some kernels against the rest, and blocks many others.
    let everybody = order.iter().flat_map(|&variable| &constraints.kernels_of[variable]).unique().count();
    order.sort_by_key(|&variable| kernel_count(variable) % everybody);
    let other = greedy(&order);
    if constraints.look_ups(&other.pins) < constraints.look_ups(&best.pins) {
        best = other;
    }
    best.fuel = fuel;
    best.repair_all(&order, seed);
    best.finish()
}

impl Search<'_> {
    fn finish(self) -> (Pins, IndexVec<KernelId, Taken>) {
        (self.pins, self.rooms.into_iter().map(|room| room.taken).collect())
    }

    fn repair_all(&mut self, variables: &[VarId], seed: &Pins) {
        self.random = Some(Rng::with_seed(0));
        let mut idle_rounds = 0;
        while idle_rounds < IDLE_ROUNDS && self.fuel > 0 {
            let before = self.constraints.look_ups(&self.pins);
            for &variable in variables {
                if self.fuel > 0 && self.pins[variable].is_none() {
                    self.repair(variable, seed);
                }
            }
            idle_rounds = if self.constraints.look_ups(&self.pins) < before { 0 } else { idle_rounds + 1 };
        }
    }

    /// Pins `variable` ahead of its neighbours, and keeps the result unless that costs look-ups.
    fn repair(&mut self, variable: VarId, seed: &Pins) {
        let constraints = self.constraints;
        let is_small = |other: VarId| (2..=REPAIR_SIZE).contains(&constraints.kernels_of[other].len());
        if !is_small(variable)
            || !constraints.kernels_of[variable].iter().all(|&kernel| self.spend_on(kernel))
        {
            return;
        }
        let around = constraints.kernels_of[variable]
            .iter()
            .flat_map(|&kernel| &constraints.reach[kernel].indirect)
            .copied();
        let mut group = around
            .filter(|&v| v != variable && seed[v].is_none() && is_small(v))
            .sorted_unstable()
            .dedup()
            .collect_vec();
        self.random.iter_mut().for_each(|random| random.shuffle(&mut group));
        group.truncate(REPAIR_SIZE);
        group.insert(0, variable);

        let saved = |pins: &Pins| {
            group.iter().filter(|&&v| pins[v].is_some()).map(|&v| constraints.weights[v]).sum::<usize>()
        };
        let saved_before = saved(&self.pins);
        let old_pins = group.iter().map(|&v| self.pins[v].take()).collect_vec();
        let kernels = group
            .iter()
            .flat_map(|&v| &constraints.kernels_of[v])
            .copied()
            .sorted_unstable()
            .dedup()
            .collect_vec();
        let mut old_rooms = Vec::new();
        for &kernel in &kernels {
            self.spend_on(kernel);
            let room = Room::new(constraints, kernel, &self.pins, self.rooms[kernel].budget, &mut self.items);
            old_rooms.push(std::mem::replace(&mut self.rooms[kernel], room));
        }
        group.iter().for_each(|&v| self.pin(v));

        // Packing is a heuristic, so even a kernel that only lost a pin has to be tried again.
        if saved(&self.pins) < saved_before || !kernels.iter().all(|&kernel| self.packs(kernel, None)) {
            group.iter().zip(old_pins).for_each(|(&v, pin)| self.pins[v] = pin);
            kernels.iter().zip(old_rooms).for_each(|(&kernel, room)| self.rooms[kernel] = room);
        }
    }

    fn pin(&mut self, variable: VarId) {
        let constraints = self.constraints;
        let item = constraints.item(variable, u64::MAX);
        let kernels = &constraints.kernels_of[variable];
        let ceiling = kernels.iter().map(|&kernel| self.rooms[kernel].budget).min().unwrap_or(0);
        let Some(lowest) = self.lowest_free(&item, ceiling) else { return };
        // Marked now, so that it is left out of the movable variables below.
        self.pins[variable] = Some(lowest);
        let tries_lowest = self.random.as_mut().is_none_or(Rng::bool);
        self.pins[variable] = if tries_lowest && self.fits_everywhere(variable, item.at(lowest)) {
            Some(lowest)
        } else {
            let mut candidates = self.candidates(&item, lowest + u64::from(tries_lowest), ceiling);
            self.random.iter_mut().for_each(|random| random.shuffle(&mut candidates));
            let mut suits = |span| self.is_free(variable, span) && self.fits_everywhere(variable, span);
            candidates.into_iter().find(|&address| suits(item.at(address)))
        };
        let Some(address) = self.pins[variable] else { return };
        for &kernel in kernels {
            let room = &mut self.rooms[kernel];
            room.taken.add(variable, item.at(address), constraints.lifetimes[kernel]);
            room.padded_bytes -= constraints.item(variable, constraints.align_caps[kernel]).padded_size();
            room.movable_count -= 1;
        }
    }

    /// The lowest address at which the item collides with no pin in any of its kernels.
    fn lowest_free(&mut self, item: &Item, ceiling: u64) -> Option<u64> {
        let kernels = &self.constraints.kernels_of[item.variable];
        let (mut address, mut agreeing) = (0, 0);
        for (step, &kernel) in kernels.iter().cycle().enumerate() {
            let next = self.rooms[kernel].taken.first_fit(item, address, self.constraints.lifetimes[kernel]);
            agreeing = if next == address { agreeing + 1 } else { 1 };
            address = next;
            if step >= 2 * kernels.len() {
                self.fuel = self.fuel.checked_sub(1)?;
            }
            if agreeing == kernels.len() || address + item.size > ceiling {
                break;
            }
        }
        (address + item.size <= ceiling).then_some(address)
    }

    /// Without waste, an address is the start of a hole plus the sizes of some movable variables.
    /// The kernel with the fewest of those allows the fewest addresses.
    fn candidates(&mut self, item: &Item, lowest: u64, ceiling: u64) -> Vec<u64> {
        let kernels = self.constraints.kernels_of[item.variable].iter().copied();
        let tightest = kernels.min_by_key(|&kernel| self.rooms[kernel].movable_count);
        let Some(kernel) = tightest.filter(|&kernel| self.spend_on(kernel)) else { return Vec::new() };
        self.constraints.movable(kernel, &self.pins, &mut self.items);
        let mut ends: Vec<u64> =
            [0].into_iter().chain(self.rooms[kernel].taken.edges()).take(MAX_CANDIDATES).collect();
        for other in self.items.iter().take(MAX_CANDIDATES) {
            for index in 0..ends.len() {
                ends.push(align_up(ends[index], other.align) + other.size);
            }
            ends.retain(|&end| end + item.size <= ceiling);
            ends.sort_unstable();
            ends.dedup();
            ends.truncate(MAX_CANDIDATES);
        }
        ends.iter_mut().for_each(|end| *end = align_up(*end, item.align));
        ends.retain(|&address| address >= lowest && address + item.size <= ceiling);
        ends.sort_unstable();
        ends.dedup();
        ends
    }

    fn spend_on(&mut self, kernel: KernelId) -> bool {
        let reach = &self.constraints.reach[kernel];
        self.fuel = self.fuel.saturating_sub(reach.indirect.len() + reach.direct_only.len());
        self.fuel > 0
    }

    fn is_free(&self, variable: VarId, span: Span) -> bool {
        let obstacle = |&kernel: &KernelId| {
            self.rooms[kernel].taken.obstacle(variable, span, self.constraints.lifetimes[kernel])
        };
        self.constraints.kernels_of[variable].iter().find_map(obstacle).is_none()
    }

    fn fits_everywhere(&mut self, variable: VarId, span: Span) -> bool {
        self.constraints.kernels_of[variable].iter().all(|&kernel| self.fits(kernel, variable, span))
    }

    fn fits(&mut self, kernel: KernelId, variable: VarId, span: Span) -> bool {
        let (constraints, room) = (self.constraints, &self.rooms[kernel]);
        let rest =
            room.padded_bytes - constraints.item(variable, constraints.align_caps[kernel]).padded_size();
        align_up(room.taken.end().max(span.end), room.align) + rest <= room.budget
            || self.packs(kernel, Some((variable, span)))
    }

    fn packs(&mut self, kernel: KernelId, new_pin: Option<(VarId, Span)>) -> bool {
        if !self.spend_on(kernel) {
            return false;
        }
        let (room, lifetimes) = (&self.rooms[kernel], self.constraints.lifetimes[kernel]);
        self.trial.copy_from(&room.taken);
        new_pin.into_iter().for_each(|(variable, span)| self.trial.add(variable, span, lifetimes));
        self.constraints.movable(kernel, &self.pins, &mut self.items);
        self.packer.pack(&self.trial, &self.items, lifetimes, room.budget) <= room.budget
    }
}
