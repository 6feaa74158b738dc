//! Combines the executions of each access into a verdict on its ways.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::judge::{Execution, UNBOUNDED, Ways};
use super::predicate::{ALWAYS, Context, Contexts};
use super::value::UnknownReason;
use crate::model::lds_code::RoutineId;
use crate::plan::races::Assumption;

/// An access, as one chain of calls reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub call_path: u32,
    pub routine: RoutineId,
    pub access: u32,
    pub loop_depth: u32,
}

#[derive(Clone, Debug)]
pub struct Verdict {
    /// Of its worst execution, provided that it runs at all.
    pub ways: Ways,
    /// Whether the least ways rest on no unknown condition.
    pub is_unconditional: bool,
    /// An execution that has the least ways.
    pub witness: Option<Execution>,
    /// The arguments that the witness needs, if it does not hold for all.
    pub assumes: Option<Rc<[Assumption]>>,
    /// Which of the kernel's launches has the witness.
    pub launch: usize,
    /// If the most ways are bounded, these stand for every real execution.
    pub executions: Vec<Execution>,
}

/// The verdicts of one or more runs.
#[derive(Default)]
pub struct Verdicts {
    pub sites: BTreeMap<Site, Verdict>,
    /// Whether a site that is not listed never runs.
    pub is_complete: bool,
}

/// The ways that are certain if the access runs, and whether they rest on no unknown condition.
///
/// An access that runs does so in one of its contexts, and so also in each context that this one implies.
fn least_ways(executions: &[Execution], contexts: &Contexts, is_complete: bool) -> (u32, bool) {
    let always =
        executions.iter().filter(|run| run.predicate.context == ALWAYS).map(|run| run.ways.least).max();
    if always.is_some() || !is_complete || executions.iter().all(|run| run.ways.least <= 1) {
        return (always.unwrap_or(1), true);
    }
    let mut worst: FxHashMap<Context, u32> = FxHashMap::default();
    for run in executions {
        let ways = worst.entry(run.predicate.context).or_default();
        *ways = run.ways.least.max(*ways);
    }
    // A context that implies another of these can only be worse than that one.
    let is_outermost = |context| !contexts.implied(context).skip(1).any(|outer| worst.contains_key(&outer));
    let outermost = worst.iter().filter(|&(&context, _)| is_outermost(context));
    (outermost.map(|(_, &ways)| ways).min().unwrap_or(1), false)
}

impl Verdict {
    fn new(executions: Vec<Execution>, contexts: &Contexts, is_complete: bool) -> Self {
        let (least, is_unconditional) = least_ways(&executions, contexts, is_complete);
        let worst = executions.iter().map(|run| run.ways).min_by_key(|ways| (!ways.most, ways.reason));
        let ways = match worst.unwrap_or(Ways::NONE) {
            worst if !is_complete && worst.most != UNBOUNDED => Ways::unknown(UnknownReason::Limit),
            // That execution is known, but not whether it happens.
            worst if worst.least == worst.most && worst.most > least => {
                Ways { reason: UnknownReason::Lanes, ..worst }
            }
            worst => worst,
        };
        let witness = executions.iter().find(|run| least > 1 && run.ways.least == least).cloned();
        Verdict {
            ways: Ways { least, ..ways },
            is_unconditional,
            witness,
            assumes: None,
            launch: 0,
            executions,
        }
    }

    /// Whether only a condition on its lanes keeps a worse conflict from being certain.
    pub fn lacks_lanes(&self) -> bool {
        self.ways.reason == UnknownReason::Lanes && self.ways.least < self.ways.most
    }

    /// Whether a more precise run could change nothing.
    pub fn is_settled(&self) -> bool {
        let Ways { least, most, reason } = self.ways;
        let is_unknowable =
            matches!(reason, UnknownReason::Memory | UnknownReason::Pointer) && most == UNBOUNDED;
        let is_final = least == most
            || (reason == UnknownReason::Phases
                && self.witness.as_ref().is_none_or(|run| run.ways.most == most));
        most <= 1 || is_unknowable || (is_final && self.is_unconditional)
    }
}

impl Verdicts {
    pub fn new(executions: FxHashMap<Site, Vec<Execution>>, contexts: &Contexts, is_complete: bool) -> Self {
        let verdict = |(site, executions)| (site, Verdict::new(executions, contexts, is_complete));
        Verdicts { sites: executions.into_iter().map(verdict).collect(), is_complete }
    }

    /// Keeps the tighter bounds of two runs over the same launches.
    pub fn refine(&mut self, precise: Verdicts) {
        if precise.is_complete {
            self.sites.retain(|site, _| precise.sites.contains_key(site));
        }
        for (site, new) in precise.sites {
            let Some(old) = self.sites.get_mut(&site) else {
                self.sites.extend((!self.is_complete).then_some((site, new)));
                continue;
            };
            let rank =
                |one: &Verdict| (one.ways.least, one.witness.as_ref().map(|run| Reverse(run.first_thread)));
            if rank(&new) > rank(old) {
                (old.ways.least, old.witness, old.is_unconditional) =
                    (new.ways.least, new.witness, new.is_unconditional);
            }
            if new.ways.most <= old.ways.most && precise.is_complete {
                (old.ways, old.executions) = (Ways { least: old.ways.least, ..new.ways }, new.executions);
            }
        }
        self.is_complete |= precise.is_complete;
    }

    /// Takes the conflicts that a run with concrete arguments has made certain.
    pub fn add_witnesses(&mut self, concrete: Verdicts, assumes: Rc<[Assumption]>) {
        for (site, new) in concrete.sites {
            if let Some(old) = self.sites.get_mut(&site).filter(|old| old.lacks_lanes())
                && new.ways.least > old.ways.least
            {
                (old.ways.least, old.witness, old.assumes) =
                    (new.ways.least, new.witness, Some(assumes.clone()));
            }
        }
    }

    /// Adds the verdicts on another launch, which happens too.
    pub fn unite(&mut self, other: Verdicts, launch: usize) {
        // A run that stopped early says nothing of the sites that it does not list.
        self.is_complete &= other.is_complete;
        for (site, mut new) in other.sites {
            new.launch = launch;
            if let Some(mut old) = self.sites.remove(&site) {
                let widest = std::cmp::max_by_key(new.ways, old.ways, |ways| ways.most);
                if old.ways.least >= new.ways.least {
                    std::mem::swap(&mut old, &mut new);
                }
                new.ways = Ways { least: new.ways.least, ..widest };
                new.executions.append(&mut old.executions);
            }
            self.sites.insert(site, new);
        }
    }

    /// Keeps what holds whether the launch is that of `self` or that of `other`.
    pub fn join(&mut self, mut other: Verdicts) {
        for (site, old) in &mut self.sites {
            let new = other.sites.remove(site);
            let ways = new.as_ref().map_or(Ways::NONE, |new| new.ways);
            let reason = match (ways.least.max(1), ways.most.max(1)) == (old.ways.least, old.ways.most) {
                true => old.ways.reason,
                false => old.ways.reason.min(UnknownReason::Block),
            };
            old.is_unconditional &= new.as_ref().is_some_and(|new| new.is_unconditional);
            if ways.least < old.ways.least {
                old.witness = new.as_ref().and_then(|new| new.witness.clone());
            }
            old.ways = Ways {
                least: old.ways.least.min(ways.least).max(1),
                most: old.ways.most.max(ways.most),
                reason,
            };
            old.executions.extend(new.into_iter().flat_map(|new| new.executions));
        }
        for (site, new) in other.sites {
            let ways = Ways { least: 1, reason: new.ways.reason.min(UnknownReason::Block), ..new.ways };
            self.sites.insert(site, Verdict { ways, witness: None, ..new });
        }
        self.is_complete &= other.is_complete;
    }
}
