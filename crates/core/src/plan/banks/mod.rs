//! Finds LDS bank conflicts, by following a wave's lanes through a kernel.
//!
//! Each access gets the least and the most ways that it may have. Only the least are ever claimed.
//! The independent check is the emulator's count, in `lit-tests/banks`.

mod arithmetic;
mod blocks;
mod cases;
mod conflicts;
mod judge;
mod loops;
mod merge;
mod order;
mod phases;
mod reach;
mod remedy;
mod run;
mod steps;
mod symbols;
mod tally;
#[cfg(test)]
mod tests;
mod value;
mod variables;

use std::cell::OnceCell;

pub use blocks::Launch;
pub use conflicts::{Conflict, Findings, Obstacle, Picture, Unknown};
pub use phases::is_documented;
pub use remedy::{Layout, Remedy};
use rustc_hash::FxHashSet;
pub use value::UnknownReason;
pub use variables::Variable;

use self::blocks::Block;
use self::conflicts::Assessor;
use self::judge::Ways;
use self::order::Order;
use self::run::Runner;
use self::tally::Tally;
use crate::model::lds_code::{Code, KernelCode, RoutineId};

/// The work that a kernel may take: so much, and so much more for each step of its code.
const BASE_WORK: u64 = 60_000;
const WORK_A_STEP: u64 = 24;
/// What trying a remedy on one execution costs.
const REMEDY_WORK: u64 = 16;
/// The rounds of a loop that a close look follows.
const MOST_ROUNDS: u32 = 130;

pub struct Kernel<'a> {
    pub entry: &'a KernelCode,
    pub gpu: &'a str,
    pub variables: &'a [Variable],
    /// Code outside the module, which may access any variable.
    pub calls_unseen_code: bool,
}

pub struct Analyser<'a> {
    code: &'a Code,
    orders: Vec<OnceCell<Option<Order>>>,
}

/// A quick look, and a close one if that could tell more. Remedies gain from knowing a loop's real rounds.
fn examine(runner: &mut Runner<'_>, block: &Block, wants_remedies: bool) -> Tally {
    let sampled = block.sampled_waves(runner.wave_size, &mut runner.calculator.symbols);
    let is_sampled = sampled.is_some();
    let mut tally = runner.tally(sampled.unwrap_or_else(|| block.waves(runner.wave_size)), 1);
    let is_open = !tally.sites.values().all(|verdict| verdict.is_settled());
    let needs_remedy = wants_remedies && tally.sites.values().any(|verdict| verdict.witness.is_some());
    if (is_sampled && is_open) || (runner.has_cut_short && (is_open || needs_remedy)) {
        tally.refine(runner.tally(block.waves(runner.wave_size), MOST_ROUNDS));
    }
    tally
}

/// What holds whichever shape the block has.
fn examine_all_shapes(runner: &mut Runner<'_>, launch: &Launch) -> Tally {
    let mut blind = runner.tally(vec![launch.any_wave()], 1);
    let is_sized = launch.threads[0] == launch.threads[1];
    let mut all: Option<Tally> = None;
    for block in launch.all_blocks(runner.entry.reads_axis) {
        let one = examine(runner, &block, false);
        match &mut all {
            Some(all) => all.allow(one),
            None => all = Some(one),
        }
        let has_hope = |(site, verdict): (_, &tally::Verdict)| {
            let is_open = blind.sites.get(site).is_some_and(|blind| blind.ways.most > 1);
            is_open && (verdict.ways.least > 1 || (is_sized && verdict.ways.most <= 1))
        };
        if !all.as_ref().is_some_and(|all| all.is_complete && all.sites.iter().any(has_hope)) {
            return blind;
        }
    }
    let mut all = all.unwrap_or_default();
    if !is_sized {
        // Only first waves were run, and an access that they may skip may yet run in a later one.
        all.is_complete = false;
        all.sites.retain(|_, verdict| verdict.is_unconditional);
        all.sites.values_mut().for_each(|verdict| {
            verdict.ways = Ways { least: verdict.ways.least, ..Ways::unknown(UnknownReason::Block) }
        });
    }
    blind.refine(all);
    blind
}

impl<'a> Analyser<'a> {
    pub fn new(code: &'a Code) -> Self {
        Analyser { code, orders: code.routines.iter().map(|_| OnceCell::new()).collect() }
    }

    pub fn code(&self) -> &'a Code {
        self.code
    }

    fn order(&self, id: RoutineId) -> Option<&Order> {
        self.orders[id as usize].get_or_init(|| Order::of(self.code.routine(id))).as_ref()
    }

    fn below(&self, roots: impl IntoIterator<Item = RoutineId>) -> FxHashSet<RoutineId> {
        let (mut pending, mut found) = (Vec::from_iter(roots), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(
                    self.code.routine(id).callees.iter().chain(&self.code.routine(id).hidden_callees),
                );
            }
        }
        found
    }

    /// The routine and those below it, in an order that does not depend on what else the module has.
    fn in_order_of_calls(&self, root: RoutineId) -> Vec<RoutineId> {
        let (mut found, mut seen, mut next) = (vec![root], FxHashSet::from_iter([root]), 0);
        while let Some(routine) = found.get(next).map(|&id| self.code.routine(id)) {
            found
                .extend(routine.callees.iter().chain(&routine.hidden_callees).filter(|&&id| seen.insert(id)));
            next += 1;
        }
        found
    }

    pub fn analyse(&self, kernel: &Kernel<'_>, launch: &Launch) -> Findings {
        let routines = self.in_order_of_calls(kernel.entry.routine);
        let blocks = routines.iter().flat_map(|&id| &self.code.routine(id).blocks);
        let work = BASE_WORK + WORK_A_STEP * blocks.map(|block| 1 + block.steps.len() as u64).sum::<u64>();
        let mut runner = Runner::new(self, kernel, launch, work);
        let tally = match launch.only_block(kernel.entry.reads_axis) {
            Some(block) => examine(&mut runner, &block, true),
            None => examine_all_shapes(&mut runner, launch),
        };
        log::debug!("banks: {} of {work} units of work", runner.calculator.work);
        Assessor {
            skipped: self.below(runner.skipped.iter().copied()),
            runner: &mut runner,
            tally,
            variables: kernel.variables,
            routines: &routines,
            assumes_size: launch.shape.is_none() && launch.threads[0] < launch.threads[1],
            calls_unseen_code: kernel.calls_unseen_code,
            remedy_work: work / REMEDY_WORK,
        }
        .findings()
    }
}
