//! Finds the phases of a kernel in which each LDS variable is live. docs/overlay.md has the argument
//! for why variables that share no phase may share bytes.

mod check;
pub mod hints;
mod phases;
mod pointers;
#[cfg(test)]
mod tests;
mod timeline;
mod uniformity;

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::call_graph::CallGraph;
use crate::model::calls::{Calls, FuncId, Role};
use crate::model::flow::{Action, Body, OpId, Site};
use crate::model::lds::{LdsModule, Lifetimes, VarId};
use phases::Phases;
pub use pointers::Origin;
use pointers::Pointers;
use timeline::Timeline;
use uniformity::Uniformity;

/// A set of one kernel's tracked variables, by their places in `Analysed::tracked`.
type VarMask = u128;

/// Copying callees in can grow exponentially, so a kernel's timeline has a bound on its instructions.
const KERNEL_LIMIT: usize = 2_000_000;
/// All of a module's timelines together may have this many, and `MODULE_GROWTH` for each of its own.
const MODULE_LIMIT: usize = 10_000_000;
const MODULE_GROWTH: usize = 16;

/// What makes sharing safe. The execution test waives each in turn, to show that it would notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// No barrier depends on a branch that threads may take differently.
    InStep,
    /// Nor on one that is uniform only within a wave.
    AcrossWaves,
    /// A barrier separates phases only with its release and acquire fences.
    Fenced,
    /// A variable is live between its accesses, not only at them.
    LiveBetween,
    /// An access between a split barrier's halves belongs to the phases on both sides.
    SplitWindow,
    /// A variable that may be reached by unseen means is live throughout.
    NoEscape,
    /// Code that may hide a barrier rules the kernel out.
    NothingHidden,
}

/// Why nothing in a kernel is overlaid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    OutOfStep(Site),
    Unanalysable(Site),
    /// A barrier below a pointer call, recursion or a replaceable function.
    HiddenBarrier(Site),
    UnpairedBarrier(Site),
    TooLarge,
    /// Earlier kernels have used up what the module may spend.
    ModuleTooLarge,
}

/// Why a variable is live throughout a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    Escapes(Site),
    /// This function names it, and runs at times that the analysis does not follow.
    UsedUnseen(FuncId),
}

/// What is known of one function, whoever calls it.
struct Summary<'a> {
    body: &'a Body,
    pointers: Pointers,
    uniformity: Uniformity,
    /// Its own first barrier, and first unanalysable instruction.
    barrier: Option<Site>,
    unanalysable: Option<Site>,
    /// Whether it, or a function that it is followed into, has a barrier or a fence.
    synchronizes: bool,
    /// Whether calls are followed into it.
    is_followed: bool,
    /// Its instructions, with the callees that synchronize copied in.
    expanded_size: usize,
}

type Summaries<'a> = FxHashMap<FuncId, Summary<'a>>;

fn followed<'s, 'a>(summaries: &'s Summaries<'a>, action: &Action) -> Option<&'s Summary<'a>> {
    let Action::Call(callee) = action else { return None };
    summaries.get(callee).filter(|summary| summary.is_followed)
}

/// The result for one kernel. It can be large, so keep only one at a time.
pub struct Analysed {
    /// The largest variables that are not exposed.
    tracked: Vec<VarId>,
    pub exposed: BTreeMap<VarId, Exposure>,
    timeline: Timeline,
    phases: Phases,
}

pub struct Analysis<'a> {
    module: &'a LdsModule,
    calls: &'a Calls,
    graph: &'a CallGraph,
    summaries: Summaries<'a>,
    waived: Option<Condition>,
    /// The instructions that further timelines may have.
    allowance: Cell<usize>,
}

impl<'a> Analysis<'a> {
    /// `bodies` holds every defined function at or below the kernels that will be asked about.
    pub fn new(
        module: &'a LdsModule,
        calls: &'a Calls,
        graph: &'a CallGraph,
        bodies: &'a FxHashMap<FuncId, Body>,
        waived: Option<Condition>,
    ) -> Self {
        let mut summaries = Summaries::default();
        for component in graph.components() {
            for (function, body) in
                component.members.iter().filter_map(|&member| Some((member, bodies.get(&member)?)))
            {
                let first = |is_wanted: fn(&Action) -> bool| {
                    Some(Site { function, op: body.ops.position(|op| is_wanted(&op.action))? })
                };
                let synchronizes = |action: &Action| {
                    matches!(action, Action::Barrier { .. } | Action::Fence { .. })
                        || followed(&summaries, action).is_some_and(|callee| callee.synchronizes)
                };
                let synchronizes = body.ops.iter().any(|op| synchronizes(&op.action));
                let mut pointers = Pointers::new(body, &summaries);
                if synchronizes {
                    // Its bytes could change hands while the function still claims them.
                    pointers.escaped.extend(
                        body.exclusive_parameters
                            .iter()
                            .map(|&index| (Origin::Parameter(index), OpId::new(0))),
                    );
                }
                let copied = body
                    .ops
                    .iter()
                    .filter_map(|op| followed(&summaries, &op.action))
                    .filter(|callee| callee.synchronizes);
                let summary = Summary {
                    body,
                    expanded_size: copied
                        .map(|callee| callee.expanded_size)
                        .fold(body.ops.len(), usize::saturating_add),
                    uniformity: Uniformity::new(
                        function,
                        calls.functions[function].role == Role::Kernel,
                        body,
                        &summaries,
                        waived,
                    ),
                    barrier: first(|action| matches!(action, Action::Barrier { .. })),
                    unanalysable: first(|action| *action == Action::Unanalysable),
                    synchronizes,
                    // The bound keeps summaries small in a deep call chain.
                    is_followed: !component.is_cycle && pointers.touched.len() <= 2 * VarMask::BITS as usize,
                    pointers,
                };
                summaries.insert(function, summary);
            }
        }
        let instructions: usize = bodies.values().map(|body| body.ops.len()).sum();
        let allowance = Cell::new(MODULE_LIMIT + MODULE_GROWTH * instructions);
        Analysis { module, calls, graph, summaries, waived, allowance }
    }

    fn enforces(&self, condition: Condition) -> bool {
        self.waived != Some(condition)
    }

    /// What the instruction's pointers may be based on, if it accesses memory.
    pub fn origins(&self, site: Site) -> Vec<Origin> {
        let summary = &self.summaries[&site.function];
        summary.pointers.touched_by(&summary.body.ops[site.op], &self.summaries).into_iter().collect()
    }

    /// `statics` are the static variables that the kernel reaches.
    pub fn kernel(&self, kernel: FuncId, statics: impl Iterator<Item = VarId>) -> Result<Analysed, Obstacle> {
        let paths = self.graph.paths_from(kernel);
        let running = || {
            paths.functions().iter().filter_map(|&function| Some((function, self.summaries.get(&function)?)))
        };
        let unseen = self.run_unseen(kernel, paths.functions());
        if self.enforces(Condition::NothingHidden) {
            if let Some(site) = running().find_map(|(_, summary)| summary.unanalysable) {
                return Err(Obstacle::Unanalysable(site));
            }
            if let Some(site) = unseen.iter().find_map(|function| self.summaries.get(function)?.barrier) {
                return Err(Obstacle::HiddenBarrier(site));
            }
        }
        if let Some(site) =
            self.summaries[&kernel].uniformity.out_of_step().filter(|_| self.enforces(Condition::InStep))
        {
            return Err(Obstacle::OutOfStep(site));
        }

        let mut exposed = BTreeMap::new();
        for (function, summary) in running().filter(|_| self.enforces(Condition::NoEscape)) {
            for (origin, &op) in &summary.pointers.escaped {
                if let Origin::Variable(variable) = *origin {
                    exposed.entry(variable).or_insert(Exposure::Escapes(Site { function, op }));
                }
            }
        }
        for &function in unseen.iter().filter(|_| self.enforces(Condition::NoEscape)) {
            for a_use in &self.module.uses[function] {
                exposed.entry(a_use.variable).or_insert(Exposure::UsedUnseen(function));
            }
        }
        let by_size = statics
            .filter(|v| !exposed.contains_key(v))
            .sorted_by_key(|&v| Reverse(self.module.variables[v].size));
        let tracked = by_size.take(VarMask::BITS as usize).collect_vec();
        let size = self.summaries[&kernel].expanded_size;
        if size > KERNEL_LIMIT {
            return Err(Obstacle::TooLarge);
        }
        self.allowance.set(self.allowance.get().checked_sub(size).ok_or(Obstacle::ModuleTooLarge)?);
        let timeline = Timeline::of_kernel(kernel, &self.summaries, &tracked);
        let phases = Phases::new(&timeline, self.waived)?;
        debug_assert!(self.waived.is_some() || check::phases(&timeline, &phases.live, tracked.len()).is_ok());
        Ok(Analysed { tracked, exposed, timeline, phases })
    }

    /// Of the functions that run under a kernel, those that may be entered by a call that is not followed.
    fn run_unseen(&self, kernel: FuncId, running: &[FuncId]) -> Vec<FuncId> {
        let mut entered = Vec::new();
        for &function in running {
            let calls = &self.calls.functions[function];
            let summary = self.summaries.get(&function);
            entered.extend(calls.narrowed.iter().flat_map(|&list| &self.calls.targets[list]));
            entered.extend(
                summary.filter(|summary| !summary.is_followed && function != kernel).map(|_| function),
            );
            entered.extend(summary.iter().flat_map(|summary| &summary.body.loosely_called));
        }
        if running.iter().any(|&function| self.calls.functions[function].calls_unknown) {
            entered.extend(running.iter().filter(|&&function| self.calls.functions[function].escapes));
        }
        if entered.is_empty() { entered } else { self.graph.below(entered).ones().map(FuncId::new).collect() }
    }
}

impl Analysed {
    /// Empty unless two variables are apart.
    pub fn lifetimes(&self) -> Lifetimes {
        let phases = self.phases.live.iter().copied().unique().collect_vec();
        let phases_of = |index: usize| phases.iter().positions(|live| live >> index & 1 != 0).collect();
        let lifetimes = Lifetimes(
            self.tracked.iter().enumerate().map(|(index, &variable)| (variable, phases_of(index))).collect(),
        );
        let any_apart = self
            .tracked
            .iter()
            .tuple_combinations()
            .any(|(&first, &second)| lifetimes.are_apart(first, second));
        if any_apart { lifetimes } else { Lifetimes::default() }
    }
}
