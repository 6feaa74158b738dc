//! Finds LDS races by running the first block of a kernel with concrete values. It finds bugs, and proves nothing.
//!
//! The input is `model::lds_code`, with all effects.
//!
//! # State
//!
//! - A **value** (`value.rs`) has a number for each lane. A lane is known, or holds a sample of data that is not
//!   known, or is lost. A value also says which inputs it rests on, and which reads of LDS it came from (`uses.rs`).
//! - A **wave** (`run.rs`) has its frames, its stack, and the barriers that it has signalled and waited at.
//! - The **trace** (`trace.rs`) lists each access to LDS whose address was known, with its interval between barriers.
//!
//! # Rules
//!
//! 1. Waves run in turns, each up to its next barrier. A wave that has ended holds up no barrier.
//! 2. Lanes whose branch is not known skip to where its sides meet, and lose what the region could have set
//!    (`branches.rs`, `regions.rs`). So do lanes in a long loop. If the region has a barrier, all waves must skip it
//!    together, and that counts as a barrier; otherwise the run ends. It also ends at code that is not followed.
//! 3. A wave that skips a loop which may wait for another wave is not compared until the next barrier.
//! 4. The first run knows only what the launch gives. If that leaves something open, the other inputs are guessed
//!    (`arguments.rs`). A guess is lowered while it fails an assertion or an assumption, or gives an index that
//!    overruns a variable, that two waves store to, or that reads what nobody wrote. If it comes to no LDS at all, one
//!    input at a time is made zero or huge.
//!
//! # Claims
//!
//! - A **race** (`conflicts.rs`) is two threads of different waves that touch one byte in one interval, of which one
//!   writes and one is not atomic. A read counts only if its value is used. A store counts only if it may change what
//!   the other thread reads, or what it stores to a byte that is ever read. The race happens in every launch that has the listed assumptions.
//! - An **overrun** (`bounds.rs`) and a **divergent barrier** (`barriers.rs`) are claimed only if nothing was guessed.
//!
//! There is no `check.rs`: the independent check is the emulator, in `lit-tests/races`.

mod arguments;
mod barriers;
mod bounds;
mod branches;
mod conflicts;
mod findings;
mod memory;
mod regions;
mod run;
mod statements;
mod trace;
mod uses;
mod value;

use std::collections::BTreeMap;

pub use arguments::Assumption;
pub use findings::{Access, DivergentBarrier, Findings, Lines, OutOfBounds, Race};
use rustc_hash::FxHashSet;
pub use trace::Gap;

use self::arguments::{Aim, Values};
use self::bounds::Overrun;
use self::conflicts::Conflicts;
use self::findings::Describer;
use self::memory::Lds;
use self::regions::{Flow, MAKES_FLAT_LDS, READS_Y_OR_Z, Traits};
use self::run::Run;
use self::trace::Trace;
use self::value::Inputs;
use crate::model::lds_code::{Code, Effect, KernelCode, RoutineId, Segment, SiteId, Statement};
use crate::model::lds_map::PlacedVariable;
use crate::plan::wave::each;

/// A unit of work is one statement in one wave. A run may spend a base, plus an amount for each statement of the kernel.
const BASE_WORK: u64 = 30_000;
const WORK_PER_STATEMENT: u64 = 48;
/// A kernel may spend as much as so many runs.
const MOST_RUNS: u64 = 4;
/// Kernels that share code pay for it at most so many times between them.
const MOST_SHARERS: u64 = 16;
const MOST_LAUNCHES: usize = 8;

pub struct Kernel<'a> {
    pub entry: &'a KernelCode,
    pub wave_size: u32,
    /// Whether the hidden arguments hold the sizes of the block and the grid.
    pub has_hidden_sizes: bool,
    pub variables: &'a [PlacedVariable],
}

pub struct Launch {
    pub shape: [u32; 3],
    pub dynamic_bytes: Option<u64>,
    /// By input.
    pub given: Vec<Option<u64>>,
}

pub struct Analyser<'a> {
    pub code: &'a Code,
    /// Both go by routine.
    flows: Vec<Option<Flow<'a>>>,
    traits: Vec<Traits>,
    /// The most statements that a kernel gets work for, which bounds the module's work by its size.
    most_statements: u64,
}

/// A run, and what is wrong in it.
struct Outcome {
    trace: Trace,
    overruns: Vec<Overrun>,
    conflicts: Conflicts,
    /// The inputs to blame, if the kernel is not meant for their values.
    violation: Option<Inputs>,
}

impl Kernel<'_> {
    /// For one of `Code::unplaced`.
    fn start_of(&self, name: &Option<String>) -> Option<u32> {
        let is_it = |it: &&PlacedVariable| name.as_ref().map_or(it.size == 0, |name| it.symbol.name == *name);
        self.variables.iter().find(is_it).map(|it| it.offset as u32)
    }
}

impl Outcome {
    fn covered(&self) -> FxHashSet<SiteId> {
        self.trace.accesses.iter().map(|access| access.place.site).collect()
    }
}

fn violation(trace: &Trace, lds: &Lds, overruns: &[Overrun], conflicts: &Conflicts) -> Option<Inputs> {
    let overrun = overruns.first().map(|it| &trace.accesses[it.touch.access as usize]);
    let blank_read = || {
        let mut reads = trace.accesses.iter().filter(|it| it.inputs != 0 && !it.kind.writes());
        reads.find(|it| each(it.counted).any(|lane| !lds.may_be_written(it.addresses[lane] as u32)))
    };
    let blamed =
        overrun.or_else(blank_read).map(|it| if it.inputs == 0 { it.last_steering } else { it.inputs });
    trace.violation.or(blamed).or(Some(conflicts.overlapping).filter(|&inputs| inputs != 0))
}

/// The runs of one kernel.
struct Runs<'a> {
    analyser: &'a Analyser<'a>,
    kernel: &'a Kernel<'a>,
    work_per_run: u64,
    work_left: u64,
}

impl Runs<'_> {
    /// `None` once the kernel's work is spent.
    fn run(&mut self, launch: &Launch, values: &Values) -> Option<Outcome> {
        let work =
            Some(self.work_per_run.min(self.work_left)).filter(|&work| work >= self.work_per_run / 4)?;
        let (mut trace, lds) = Run::new(self.analyser, self.kernel, launch.shape, values, work).finish();
        self.work_left = self.work_left.saturating_sub(trace.work + BASE_WORK / 64);
        let overruns = bounds::take_overruns(&mut trace, self.kernel.variables, launch.dynamic_bytes);
        let conflicts = conflicts::find(&trace, self.kernel.wave_size);
        let violation =
            (values.aim != Aim::Given).then(|| violation(&trace, &lds, &overruns, &conflicts)).flatten();
        Some(Outcome { trace, overruns, conflicts, violation })
    }

    /// Lowers a guess until the kernel accepts it.
    fn plausible(&mut self, launch: &Launch, mut values: Values) -> Option<(Values, Outcome)> {
        loop {
            let outcome = self.run(launch, &values)?;
            match outcome.violation {
                Some(blamed) => values = values.lowered(self.kernel, launch.shape, blamed)?,
                None if outcome.trace.long_loop != 0 => {
                    values = values.shortened(self.kernel, outcome.trace.long_loop)?
                }
                None => return Some((values, outcome)),
            }
        }
    }

    /// Equal guesses may leave a kernel nothing to do, as under `first < last` or `total / (rows * columns)`.
    fn reaching_lds(&mut self, launch: &Launch, guess: Values) -> Option<(Values, Outcome)> {
        let (values, outcome) = self.plausible(launch, guess)?;
        let is_idle = values.aim == Aim::Large && outcome.trace.accesses.is_empty();
        let others = values.unequal(self.kernel, if is_idle { outcome.trace.steering } else { 0 });
        let mut tried = others.into_iter().filter_map(|other| self.plausible(launch, other));
        tried.find(|(_, it)| !it.trace.accesses.is_empty()).or(Some((values, outcome)))
    }

    /// The run without guesses comes first.
    fn of_launch(&mut self, launch: &Launch) -> Vec<(Values, Outcome)> {
        let given = Values::given(self.kernel, &launch.given);
        let Some(first) = self.run(launch, &given) else { return Vec::new() };
        let is_open =
            first.trace.steering != 0 && (!first.trace.gaps.is_empty() || first.conflicts.has_unused_read);
        let guesses = given.guesses(self.kernel, launch.shape);
        let guessed =
            guesses.into_iter().filter(|_| is_open).filter_map(|guess| self.reaching_lds(launch, guess));
        [(given, first)].into_iter().chain(guessed).collect()
    }
}

impl<'a> Analyser<'a> {
    /// `kernels` counts those that share the code.
    pub fn new(code: &'a Code, kernels: usize) -> Self {
        let statements: u64 = (0..code.routines.len() as RoutineId).map(|id| code.size(id)).sum();
        Analyser {
            code,
            flows: (0..).zip(&code.routines).map(|(id, routine)| Flow::new(id, routine)).collect(),
            traits: regions::traits_of_routines(code),
            most_statements: MOST_SHARERS * statements / kernels.max(1) as u64,
        }
    }

    /// If not, a block's size tells its shape.
    pub fn reads_y_or_z(&self, entry: &KernelCode) -> bool {
        self.traits[entry.routine as usize] & READS_Y_OR_Z != 0
    }

    fn runs(&'a self, kernel: &'a Kernel<'a>, routines: &[RoutineId]) -> Runs<'a> {
        let statements: u64 = routines.iter().map(|&id| self.code.size(id)).sum();
        let shared = (statements - self.code.size(kernel.entry.routine)).min(self.most_statements);
        let work_per_run = BASE_WORK + WORK_PER_STATEMENT * (self.code.size(kernel.entry.routine) + shared);
        Runs { analyser: self, kernel, work_per_run, work_left: MOST_RUNS * work_per_run }
    }

    /// The instructions that may touch LDS.
    fn sites(&self, kernel: &Kernel<'_>, routines: &[RoutineId]) -> FxHashSet<SiteId> {
        let has_flat_lds = self.traits[kernel.entry.routine as usize] & MAKES_FLAT_LDS != 0;
        let blocks = routines.iter().flat_map(|&id| &self.code.routine(id).blocks);
        let sites = blocks.flat_map(|block| &block.statements).filter_map(|statement| {
            let (site, segment) = match statement {
                Statement::Effect(site, Effect::Transfer(it)) => (site, it.segment),
                Statement::Effect(site, Effect::Clobber(segment, _)) => (site, *segment),
                _ => return None,
            };
            (segment == Segment::Lds || segment == Segment::Flat && has_flat_lds).then_some(*site)
        });
        sites.collect()
    }

    /// Values for all inputs that the kernel accepts, with its sizes as large as they may be.
    pub fn plausible_arguments(&'a self, kernel: &'a Kernel<'a>, launch: &Launch) -> Option<Vec<Assumption>> {
        let [guess, _] = Values::given(kernel, &launch.given).guesses(kernel, launch.shape);
        let mut runs = self.runs(kernel, &self.code.in_order_of_calls(kernel.entry.routine));
        runs.work_left = runs.work_per_run;
        Some(runs.reaching_lds(launch, guess)?.0.assumptions(kernel, !0))
    }

    pub fn analyse(&'a self, kernel: &'a Kernel<'a>, launches: &[Launch]) -> Findings {
        let (code, mut findings) = (self.code, Findings::default());
        let routines = code.in_order_of_calls(kernel.entry.routine);
        let (mut runs, mut sites) = (self.runs(kernel, &routines), self.sites(kernel, &routines));
        let [mut covered, mut certain] = [(); 2].map(|()| FxHashSet::default());
        for (number, launch) in launches.iter().enumerate() {
            let outcomes = if number < MOST_LAUNCHES { runs.of_launch(launch) } else { Vec::new() };
            let mut best = (None, BTreeMap::from([(Gap::Limit, None)]));
            for (values, outcome) in &outcomes {
                let (trace, reached) = (&outcome.trace, outcome.covered());
                let describer = Describer { code, kernel, trace, launch: number };
                for witness in outcome.conflicts.witnesses.values() {
                    let pair = witness.touches.map(|touch| &trace.accesses[touch.access as usize]);
                    let in_addresses = pair[0].inputs | pair[1].inputs;
                    let in_values = pair.iter().flat_map(|it| &it.stored).fold(0, |all, it| all | it.inputs);
                    let in_values = if pair.iter().all(|it| it.kind.writes()) { in_values } else { 0 };
                    let inputs =
                        if values.aim != Aim::Given { trace.steering | in_addresses | in_values } else { 0 };
                    // Sizes that are too small make arrays overlap, so only the largest guess may decide an address.
                    if values.aim != Aim::Short || in_addresses == 0 {
                        describer.add_race(&mut findings, witness, values.assumptions(kernel, inputs));
                    }
                }
                if values.aim == Aim::Given {
                    outcome.overruns.iter().for_each(|it| describer.add_overrun(&mut findings, it));
                    describer.add_divergent_barrier(&mut findings);
                    certain.extend(&reached);
                }
                let rank = Some((reached.len(), trace.is_complete, usize::MAX - trace.gaps.len()));
                if rank > best.0 {
                    best = (
                        rank,
                        trace.gaps.iter().map(|(&gap, &at)| (gap, describer.lines(at).source)).collect(),
                    );
                }
                sites.retain(|site| !trace.elsewhere.contains(site));
                covered.extend(reached);
            }
            best.1.into_iter().for_each(|(gap, line)| _ = findings.gaps.entry(gap).or_insert(line));
        }
        log::debug!("races: {} units of work left, of {} for each run", runs.work_left, runs.work_per_run);
        findings.races.sort_by_key(|race| !race.assumes.is_empty());
        findings.accesses = sites.union(&covered).count() as u32;
        (findings.covered, findings.covered_without_guess) =
            (covered.len() as u32, FxHashSet::<SiteId>::len(&certain) as u32);
        if findings.covered < findings.accesses && findings.gaps.is_empty() && !launches.is_empty() {
            findings.gaps.insert(Gap::Unreached, None);
        }
        findings
    }
}
