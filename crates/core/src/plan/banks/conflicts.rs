//! Turns the verdicts on a kernel's accesses into its conflicts and counts.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::interpreter::Interpreter;
use super::judge::{self, Execution, UNBOUNDED};
use super::phases::BankModel;
use super::remedy::{self, Remedy, Use};
use super::value::UnknownReason;
use super::variables::{self, Candidates, Variable};
use super::verdicts::{Site, Verdict, Verdicts};
use crate::model::lds_code::{Access, RoutineId};
use crate::plan::races::Assumption;
use crate::plan::wave::{Lanes, each};

/// Looking at so many executions costs as much as trying a layout on one.
const LISTED_FOR_ONE_TRIAL: u64 = 64;

/// Accesses that conflict alike.
#[derive(Clone, Debug)]
pub struct Conflict {
    /// More than one if the code does not tell them apart, and none if the address is in no known variable.
    pub variables: Vec<usize>,
    pub ways: u32,
    /// Whether no execution has more.
    pub is_exact: bool,
    /// The fewest threads of a block that has the conflicting wave.
    pub least_block: u32,
    /// The first launch that has it.
    pub launch: usize,
    /// The arguments under which the first block has it, if it may not be there under others.
    pub assumes: Option<Rc<[Assumption]>>,
    pub access: Access,
    pub loop_depth: u32,
    pub count: u32,
    pub picture: Picture,
    pub remedies: Vec<Remedy>,
    /// Why there is no remedy, if there is none.
    pub obstacle: Obstacle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    UnknownVariable,
    /// Some access that may be to the variable is not known.
    UnknownUse,
    /// The back end chose the layout.
    NotUsers,
    Limit,
    NothingHelps,
}

/// The accesses that are not known for one reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown {
    pub accesses: u32,
    /// This and `source` are those of the access that may be worst.
    pub most_ways: Option<u32>,
    pub source: Option<u32>,
}

/// One execution that has the ways.
#[derive(Clone, Debug)]
pub struct Picture {
    pub banks: u32,
    /// For each lane that runs, with 0 for whatever is unknown and the same in all.
    pub addresses: Vec<Option<u32>>,
    /// The lanes of the worst phase; `None` if the phases are not documented.
    pub phase: Option<Lanes>,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The worst first.
    pub conflicts: Vec<Conflict>,
    /// All accesses, including those that conflict and those that are not known.
    pub accesses: u32,
    pub conflicting: u32,
    pub unknown: BTreeMap<UnknownReason, Unknown>,
    /// No access has more, by the phases that are documented or else likeliest.
    pub most_ways: Option<u32>,
}

fn picture(model: &BankModel, run: &Execution, align: u8, wave_size: u32) -> Picture {
    let lanes = run.predicate.sure & !run.address.unknown;
    let layouts = judge::layouts(&run.address, lanes, align.into());
    let addresses = layouts.min_by_key(|layout| model.certain_ways(layout, lanes)).unwrap_or([0; 64]);
    // An index that counts down from something unknown would start below 0.
    let lowest = each(lanes).map(|lane| addresses[lane] as i32).min().unwrap_or(0).min(0) as u32 & !255;
    let address = |lane: usize| (lanes >> lane & 1 != 0).then(|| addresses[lane].wrapping_sub(lowest));
    Picture {
        banks: model.undocumented.map_or(model.banks, |undocumented| undocumented.most_banks),
        addresses: (0..wave_size as usize).map(address).collect(),
        phase: model.undocumented.is_none().then(|| model.worst_phase(&addresses, lanes, true).1),
    }
}

impl Picture {
    fn lane_stride(&self) -> Option<u64> {
        let strides = self.addresses.iter().flatten().tuple_windows().map(|(a, b)| a.abs_diff(*b));
        strides.filter(|&stride| stride > 0).min().map(u64::from)
    }
}

/// Indices into a verdict's executions, each with its candidates.
type Distinct = Vec<(usize, Option<Candidates>)>;

pub struct Collector<'r, 'a> {
    pub interpreter: &'r mut Interpreter<'a>,
    pub verdicts: Verdicts,
    pub variables: &'r [Variable],
    /// All that the kernel may run.
    pub routines: &'r [RoutineId],
    /// Those that a call may reach without the interpreter following it.
    pub skipped: FxHashSet<RoutineId>,
    pub calls_unseen_code: bool,
    /// The executions that layouts may still be tried on. One variable gets at most half.
    pub remedy_work: u64,
}

impl<'a> Collector<'_, 'a> {
    fn access(&self, site: Site) -> &'a Access {
        &self.interpreter.code.routine(site.routine).accesses[site.access as usize]
    }

    fn line(&self, line: Option<u32>) -> Option<(&'a str, u32)> {
        line.map(|line| &self.interpreter.code.lines[line as usize]).map(|at| (&*at.file, at.line))
    }

    fn candidates(&self, site: Site, run: &Execution) -> Option<Candidates> {
        let line = self.access(site).source.map(|line| &self.interpreter.code.lines[line as usize]);
        variables::candidates(self.variables, run, line)
    }

    /// Why an access may have executions that no verdict covers.
    fn gap(&self, routine: RoutineId, access: &Access) -> Option<UnknownReason> {
        match () {
            () if self.interpreter.code.is_flat(access) && !self.interpreter.entry.has_flat_lds => None,
            () if !access.is_traced => Some(UnknownReason::Untraced),
            () if self.skipped.contains(&routine) => Some(UnknownReason::Call),
            () => (!self.verdicts.is_complete).then_some(UnknownReason::Limit),
        }
    }

    /// Fills in the counts. Returns whether any access has a `gap`.
    fn count(&self, findings: &mut Findings) -> bool {
        let mut by_access: FxHashMap<(RoutineId, u32), Vec<&Verdict>> = FxHashMap::default();
        for (site, verdict) in &self.verdicts.sites {
            by_access.entry((site.routine, site.access)).or_default().push(verdict);
        }
        let (mut has_gaps, mut most_of_all) = (false, 1);
        let bounded = |ways: u32| (ways != UNBOUNDED).then_some(ways);
        for &routine in self.routines {
            for (index, access) in (0..).zip(&self.interpreter.code.routine(routine).accesses) {
                let (verdicts, gap) =
                    (by_access.remove(&(routine, index)).unwrap_or_default(), self.gap(routine, access));
                let reasons = verdicts
                    .iter()
                    .filter(|verdict| verdict.ways.most > 1)
                    .map(|verdict| verdict.ways.reason);
                let most = verdicts
                    .iter()
                    .map(|verdict| verdict.ways.most)
                    .chain(gap.map(|_| UNBOUNDED))
                    .fold(1, u32::max);
                has_gaps |= gap.is_some();
                most_of_all = most_of_all.max(most);
                findings.accesses += u32::from(
                    !verdicts.is_empty() || gap.is_some() || !self.interpreter.code.is_flat(access),
                );
                if verdicts.iter().any(|verdict| verdict.witness.is_some()) {
                    findings.conflicting += 1;
                } else if let Some(reason) = reasons.chain(gap).min() {
                    let this = Unknown { accesses: 0, most_ways: bounded(most), source: access.users_line };
                    let worst = findings.unknown.entry(reason).or_insert(this);
                    let rank = |one: &Unknown| {
                        (
                            Reverse(one.most_ways.unwrap_or(UNBOUNDED)),
                            one.source.is_none(),
                            self.line(one.source),
                        )
                    };
                    *worst =
                        Unknown { accesses: worst.accesses + 1, ..std::cmp::min_by_key(*worst, this, rank) };
                }
            }
        }
        findings.most_ways = bounded(most_of_all);
        has_gaps
    }

    fn conflict(&mut self, site: Site) -> Option<Conflict> {
        let (verdict, access) = (&self.verdicts.sites[&site], self.access(site));
        let (run, model) = (verdict.witness.as_ref()?, self.interpreter.model(access).clone());
        Some(Conflict {
            variables: self.candidates(site, run).map(|found| found.likely).unwrap_or_default(),
            ways: verdict.ways.least,
            is_exact: verdict.ways.least == verdict.ways.most
                && model.undocumented.is_none()
                && self.gap(site.routine, access).is_none(),
            least_block: run.first_thread + 1,
            launch: verdict.launch,
            assumes: verdict.assumes.clone(),
            access: access.clone(),
            loop_depth: site.loop_depth,
            count: 1,
            picture: picture(&model, run, access.align, self.interpreter.wave_size),
            remedies: Vec::new(),
            obstacle: Obstacle::UnknownUse,
        })
    }

    /// For each site, its executions that differ, with the variables that each may be in. A loop repeats most.
    fn distinct_executions(&self) -> Vec<Distinct> {
        let of_site = |(&site, verdict): (&Site, &Verdict)| {
            let runs = verdict.executions.iter().enumerate().unique_by(|(_, run)| {
                let Execution { address: it, predicate, ways, .. } = run;
                let lanes = (predicate.sure, predicate.may, it.unknown);
                let rest = (it.exact_bits, it.exact_bits_decide, it.bits, ways.most, it.space);
                (it.rows.as_deref(), it.constant, it.symbol.map(|symbol| symbol.possible), lanes, rest)
            });
            runs.map(|(index, run)| (index, self.candidates(site, run))).collect()
        };
        self.verdicts.sites.iter().map(of_site).collect()
    }

    fn remedies(
        &mut self,
        conflict: &Conflict,
        has_gaps: bool,
        distinct: &OnceCell<Vec<Distinct>>,
    ) -> Result<Vec<Remedy>, Obstacle> {
        let first = &self.variables[*conflict.variables.first().ok_or(Obstacle::UnknownVariable)?];
        // Names for the same bytes can share a remedy; other overlaps cannot.
        let is_alike = |&other: &usize| {
            let other = &self.variables[other];
            (other.offset, other.size, &other.strides) == (first.offset, first.size, &first.strides)
        };
        match () {
            () if !conflict.variables.iter().all(is_alike) => return Err(Obstacle::UnknownVariable),
            () if !first.is_users => return Err(Obstacle::NotUsers),
            () if has_gaps => return Err(Obstacle::UnknownUse),
            () if self.remedy_work == 0 => return Err(Obstacle::Limit),
            () => {}
        }
        let (mut uses, distinct) = (Vec::new(), distinct.get_or_init(|| self.distinct_executions()));
        for ((&site, verdict), runs) in self.verdicts.sites.iter().zip(distinct) {
            let (access, mut executions) = (self.access(site), Vec::new());
            for (index, candidates) in runs {
                let run = &verdict.executions[*index];
                let is_ours =
                    |found: &Candidates| found.possible.iter().any(|one| conflict.variables.contains(one));
                if candidates.as_ref().is_none_or(is_ours) {
                    let is_lost = candidates.is_none() && (run.ways.most > 1 || access.is_direct);
                    let may_be_torn = access.is_direct && run.address.unknown & run.predicate.may != 0;
                    if verdict.ways.most == UNBOUNDED || run.ways.most == UNBOUNDED || is_lost || may_be_torn
                    {
                        return Err(Obstacle::UnknownUse);
                    }
                    executions.push(run);
                }
            }
            self.remedy_work = self.remedy_work.saturating_sub(runs.len() as u64 / LISTED_FOR_ONE_TRIAL);
            if !executions.is_empty() {
                let model = self.interpreter.model(access).clone();
                uses.push(Use { model, align: access.align.into(), is_direct: access.is_direct, executions });
            }
        }
        let share = self.remedy_work.div_ceil(2);
        let mut left = share;
        let found = remedy::find(first, &uses, conflict.picture.lane_stride(), &mut left);
        self.remedy_work -= share - left;
        let obstacle = if left == 0 { Obstacle::Limit } else { Obstacle::NothingHelps };
        Some(found).filter(|found| !found.is_empty()).ok_or(obstacle)
    }

    pub fn findings(mut self) -> Findings {
        let mut findings = Findings::default();
        let has_gaps = self.count(&mut findings) || self.calls_unseen_code;
        let sites = self
            .verdicts
            .sites
            .iter()
            .filter(|(_, verdict)| verdict.witness.is_some())
            .map(|(&site, _)| site);
        let mut positions = FxHashMap::default();
        for site in sites.collect_vec() {
            let Some(new) = self.conflict(site) else { continue };
            let Access { instruction, source, inlined_at, .. } = new.access;
            let key = (
                new.variables.clone(),
                new.ways,
                (new.is_exact, new.assumes.is_some()),
                new.loop_depth,
                instruction,
                source,
                inlined_at,
            );
            let position = *positions.entry(key).or_insert(findings.conflicts.len());
            match findings.conflicts.get_mut(position) {
                Some(old) => {
                    (old.count, old.least_block) = (old.count + 1, old.least_block.min(new.least_block))
                }
                None => findings.conflicts.push(new),
            }
        }
        let code = self.interpreter.code;
        findings.conflicts.sort_by_key(|conflict| {
            let line = self.line(conflict.access.source);
            let instruction = &code.instructions[conflict.access.instruction as usize];
            (
                Reverse((conflict.ways, conflict.loop_depth, conflict.count)),
                line,
                instruction,
                conflict.variables.clone(),
            )
        });
        let mut found: FxHashMap<Vec<usize>, Result<Vec<Remedy>, Obstacle>> = FxHashMap::default();
        let distinct = OnceCell::new();
        for conflict in &mut findings.conflicts {
            let remedies = || self.remedies(conflict, has_gaps, &distinct);
            match found.entry(conflict.variables.clone()).or_insert_with(remedies) {
                Ok(remedies) => {
                    conflict.remedies.extend(remedies.iter().filter(|remedy| remedy.ways < conflict.ways));
                    conflict.obstacle = Obstacle::NothingHelps;
                }
                Err(obstacle) => conflict.obstacle = *obstacle,
            }
        }
        findings
    }
}
