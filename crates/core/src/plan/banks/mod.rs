//! Finds LDS bank conflicts by abstract interpretation of one wave at a time.
//!
//! The input is `model::lds_code`: a kernel and its callees, sliced down to what LDS addresses depend on. Each
//! access gets the least and the most ways that it may have.
//!
//! # State
//!
//! - A **value** (`value.rs`) is `rows[case][lane] + constant + symbol`. The rows hold what is known of each lane.
//!   The symbol is a uniform unknown, such as a kernel argument, with a mask of the bits that it may have. The case is
//!   a uniform unknown among at most 64 alternatives. Lanes that this form cannot describe are marked unknown, with a
//!   reason.
//! - A **predicate** (`predicate.rs`) says which lanes run a block: those that surely do, those that may, and a context,
//!   which is a uniform condition that is not known. Contexts form a tree, in which a child implies its parent.
//! - A **frame** (`interpreter.rs`) holds a call's registers, and the lanes that wait at each block.
//!
//! # Rules
//!
//! 1. Blocks run in reverse post-order, with each loop's blocks together (`wave/order.rs`), so that lanes reconverge as on
//!    the GPU. Calls are followed with their arguments (`run.rs`).
//! 2. Sums and constant multiples keep a symbol (`arithmetic.rs`). A mask, shift, xor or division that depends on a few
//!    of its bits splits those bits into cases (`cases.rs`). Any other operation gives a new symbol if its operands
//!    are uniform, and unknown lanes if they are not.
//! 3. A divergent branch splits the lanes. An unknown uniform branch runs both sides, each in a new context
//!    (`branches.rs`). Where paths meet, values are merged (`merge.rs`).
//! 4. A loop is followed one iteration at a time while the next is certain to run, up to a limit. The rest is run as
//!    one iteration, whose values are widened to a fixed point (`loops.rs`).
//! 5. An execution of an access is judged in every case (`judge.rs`), by the GPU's banks and phases (`phases.rs`). Adding
//!    whole words to all lanes only rotates the banks, so just the symbol's two lowest bits are tried.
//! 6. An access's executions combine into its verdict (`verdicts.rs`). If the thread block's shape is not known, every
//!    shape is run (`launch.rs`), and only what holds for all is kept. Of several launches, the worst counts.
//! 7. If an access would conflict but for a condition on its lanes, the first block is run again with concrete arguments.
//!
//! # Claims
//!
//! - If an access runs at all, some execution of it has at least the least ways, whatever the unknowns are. Only
//!   those are reported as a conflict (`conflicts.rs`). One that rule 7 found holds for the arguments that it lists.
//! - No execution has more than the most ways, by the documented phases or else the likeliest.
//! - An access that may have more than one way, and has no certain conflict, is counted as not known. So is one that
//!   the interpreter could not reach, for lack of work or behind a call that it does not follow.
//! - A remedy (`remedy.rs`) has been tried on every execution of every access that may be to its variable.
//!
//! Work is bounded in proportion to the kernel's size. There is no `check.rs`: the independent checks are the concrete
//! interpreter in `tests`, and the emulator's counts in `lit-tests/banks`.

mod arithmetic;
mod branches;
mod cases;
mod conflicts;
mod interpreter;
mod judge;
mod launch;
mod loops;
mod merge;
mod phases;
mod predicate;
mod remedy;
mod run;
mod statements;
mod symbols;
#[cfg(test)]
mod tests;
mod value;
mod variables;
mod verdicts;

pub use conflicts::{Conflict, Findings, Obstacle, Picture, Unknown};
pub use interpreter::Kernel;
pub use launch::Launch;
pub use phases::is_documented;
pub use remedy::{Layout, Remedy};
use rustc_hash::FxHashSet;
pub use value::UnknownReason;
pub use variables::Variable;

use self::conflicts::Collector;
use self::interpreter::Interpreter;
use self::judge::Ways;
use self::launch::ThreadBlock;
use self::verdicts::{Verdict, Verdicts};
use crate::model::lds_code::{Code, RoutineId};
use crate::plan::races::Assumption;
use crate::plan::wave::order::Orders;

/// The bound on a kernel's work is a base, plus an amount for each statement of its code.
const BASE_WORK: u64 = 60_000;
const WORK_PER_STATEMENT: u64 = 24;
/// The iterations of a loop that the precise run follows one by one.
const MOST_ITERATIONS: u32 = 130;
/// The same for the run with concrete arguments, under which most loops are long.
const WITNESS_ITERATIONS: u32 = 4;

pub struct Analyser<'a> {
    orders: Orders<'a>,
}

/// A quick run, with sampled waves and every loop summarized at once. A precise run follows if it could settle more
/// verdicts, or if remedies are wanted, since those gain from a loop's real addresses.
fn examine(interpreter: &mut Interpreter<'_>, block: &ThreadBlock, wants_remedies: bool) -> Verdicts {
    let sampled = block.sampled_waves(interpreter.wave_size, &mut interpreter.evaluator.symbols);
    let is_sampled = sampled.is_some();
    let mut verdicts =
        interpreter.run_waves(sampled.unwrap_or_else(|| block.waves(interpreter.wave_size)), 1);
    let is_open = !verdicts.sites.values().all(|verdict| verdict.is_settled());
    let needs_remedy = wants_remedies && verdicts.sites.values().any(|verdict| verdict.witness.is_some());
    if (is_sampled && is_open) || (interpreter.summarized_early && (is_open || needs_remedy)) {
        verdicts.refine(interpreter.run_waves(block.waves(interpreter.wave_size), MOST_ITERATIONS));
    }
    verdicts
}

/// Runs the first block with these arguments, to see whether they switch on the lanes of a conflict.
fn add_witnesses(
    interpreter: &mut Interpreter<'_>,
    block: &ThreadBlock,
    values: Vec<Assumption>,
    verdicts: &mut Verdicts,
) {
    interpreter.assumed = Some(values.into_iter().map(|value| (value, false)).collect());
    let concrete = interpreter.run_waves(block.waves(interpreter.wave_size), WITNESS_ITERATIONS);
    let read = interpreter.assumed.take().into_iter().flatten().filter(|(_, was_read)| *was_read);
    verdicts.add_witnesses(concrete, read.map(|(value, _)| value).collect());
}

/// What holds whichever shape the block has.
fn examine_all_shapes(interpreter: &mut Interpreter<'_>, launch: &Launch) -> Verdicts {
    let mut any_shape = interpreter.run_waves(vec![launch.any_wave()], 1);
    let is_sized = launch.threads[0] == launch.threads[1];
    let mut all: Option<Verdicts> = None;
    for block in launch.all_blocks(interpreter.entry.reads_axis) {
        let one = examine(interpreter, &block, false);
        match &mut all {
            Some(all) => all.join(one),
            None => all = Some(one),
        }
        let can_improve = |(site, verdict): (_, &Verdict)| {
            let is_open = any_shape.sites.get(site).is_some_and(|loose| loose.ways.most > 1);
            is_open && (verdict.ways.least > 1 || (is_sized && verdict.ways.most <= 1))
        };
        if !all.as_ref().is_some_and(|all| all.is_complete && all.sites.iter().any(can_improve)) {
            return any_shape;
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
    any_shape.refine(all);
    any_shape
}

/// Lanes that would overrun their variable show that the block is smaller than assumed.
fn withdraw_overruns(verdicts: &mut Verdicts, variables: &[Variable]) {
    for verdict in verdicts.sites.values_mut() {
        if verdict.witness.as_ref().is_some_and(|run| variables::is_out_of_bounds(variables, run)) {
            (verdict.ways.least, verdict.ways.reason, verdict.witness) = (1, UnknownReason::Block, None);
        }
    }
}

impl<'a> Analyser<'a> {
    pub fn new(code: &'a Code) -> Self {
        Analyser { orders: Orders::new(code) }
    }

    pub fn code(&self) -> &'a Code {
        self.orders.code
    }

    /// These routines, and all that they may call.
    fn with_callees(&self, roots: impl IntoIterator<Item = RoutineId>) -> FxHashSet<RoutineId> {
        let (mut pending, mut found) = (Vec::from_iter(roots), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(
                    self.code().routine(id).callees.iter().chain(&self.code().routine(id).unfollowed_callees),
                );
            }
        }
        found
    }

    /// There is at least one launch, and all have one size of wave. `arguments` are asked for by the number of a launch.
    pub fn analyse(
        &self,
        kernel: &Kernel<'_>,
        launches: &[Launch],
        mut arguments: impl FnMut(usize) -> Option<Vec<Assumption>>,
    ) -> Findings {
        let routines = self.code().in_order_of_calls(kernel.entry.routine);
        let work =
            BASE_WORK + WORK_PER_STATEMENT * routines.iter().map(|&id| self.code().size(id)).sum::<u64>();
        let mut interpreter = Interpreter::new(&self.orders, kernel, &launches[0], work);
        let mut verdicts = Verdicts { is_complete: true, ..Verdicts::default() };
        for (number, launch) in launches.iter().enumerate() {
            interpreter.most_work = interpreter.evaluator.work + work;
            let mut found = match launch.only_block(kernel.entry.reads_axis) {
                Some(block) => examine(&mut interpreter, &block, true),
                None => examine_all_shapes(&mut interpreter, launch),
            };
            if let Some(block) = launch.only_block(kernel.entry.reads_axis)
                && found.sites.values().any(Verdict::lacks_lanes)
                && let Some(values) = arguments(number)
            {
                interpreter.most_work = interpreter.evaluator.work + work;
                add_witnesses(&mut interpreter, &block, values, &mut found);
            }
            if launch.shape.is_none() && launch.threads[0] < launch.threads[1] {
                withdraw_overruns(&mut found, kernel.variables);
            }
            verdicts.unite(found, number);
        }
        log::debug!("banks: {} units of work, of {work} for each launch", interpreter.evaluator.work);
        Collector {
            skipped: self.with_callees(interpreter.skipped.iter().copied()),
            interpreter: &mut interpreter,
            verdicts,
            variables: kernel.variables,
            routines: &routines,
            calls_unseen_code: kernel.calls_unseen_code,
            remedy_work: work / 2 * launches.len() as u64,
        }
        .findings()
    }
}
