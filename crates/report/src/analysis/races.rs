//! Runs the search for races on a kernel, and keeps its findings true to the settings.

use amdgpu_rs_core::model::lds_code::{Code, Input, KernelCode};
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::plan::races::{self as plan, Analyser, Assumption};
use itertools::Itertools;

use super::banks::{block, source};
use crate::gate::launches::{ArgumentKey, Launch};
use crate::model::races::{
    self as model, Access, Check, DivergentBarrier, Gap, OutOfBounds, Place, PlacedGap, Race, Races,
};
use crate::model::{Kernel, LaunchSize};
use crate::wording::phrases::about_kernel;
use crate::wording::{banks::UNNAMED, races as wording};

/// Of each kind of finding.
const MOST_LISTED: usize = 8;
const NO_BLOCK: PlacedGap = PlacedGap { reason: Gap::Block, source: None };

/// A kernel that has LDS or a barrier, as it was before it was compiled.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub analyser: &'a Analyser<'a>,
    pub entry: &'a KernelCode,
    pub map: Option<&'a KernelLds>,
    pub has_hidden_sizes: bool,
}

fn key(input: &Input) -> ArgumentKey {
    ArgumentKey { argument: input.argument, field: input.field }
}

impl<'a> Subject<'a> {
    fn kernel(self, wave_size: u32) -> plan::Kernel<'a> {
        let variables = self.map.map_or(&[][..], |map| &map.variables);
        plan::Kernel { entry: self.entry, wave_size, has_hidden_sizes: self.has_hidden_sizes, variables }
    }

    /// With its shape, if that follows from its size.
    fn size(self, kernel: &Kernel, given: LaunchSize) -> LaunchSize {
        let size = kernel.occupancy.as_ref().map_or(given, |occupancy| block(occupancy, self.entry, given));
        let line =
            size.block.filter(|_| !self.analyser.reads_y_or_z(self.entry)).map(|threads| [threads, 1, 1]);
        LaunchSize { shape: size.shape.or(line), dynamic_lds_bytes: given.dynamic_lds_bytes, ..size }
    }

    fn launch(self, shape: [u32; 3], given: &Launch) -> plan::Launch {
        let value = |input: &Input| {
            given.arguments.get(&key(input)).filter(|_| !input.is_pointer).map(|&it| it as u64)
        };
        let (dynamic_bytes, given) =
            (given.size.dynamic_lds_bytes, self.entry.inputs.iter().map(value).collect());
        plan::Launch { shape, dynamic_bytes, given }
    }

    /// Values that the kernel accepts, for its bank conflicts. A block that is not known is taken to be one wave.
    pub fn plausible_arguments(self, kernel: &Kernel, given: &Launch) -> Option<Vec<Assumption>> {
        let occupancy = kernel.occupancy.as_ref()?;
        let shape = self.size(kernel, given.size).shape.unwrap_or([
            occupancy.wave_size.min(occupancy.max_workgroup_size),
            1,
            1,
        ]);
        self.analyser.plausible_arguments(&self.kernel(occupancy.wave_size), &self.launch(shape, given))
    }

    /// A warning for each value of the settings that has no effect.
    pub fn unused_arguments(self, kernel: &Kernel, given: &[Launch]) -> Vec<String> {
        let is_input =
            |it: &ArgumentKey| self.entry.inputs.iter().any(|input| key(input) == *it && !input.is_pointer);
        let unused = given
            .iter()
            .flat_map(|launch| launch.arguments.keys())
            .filter(|it| !is_input(it))
            .sorted()
            .dedup();
        unused
            .map(|it| {
                about_kernel(&kernel.id, &format!("has no integer at argument {it}, which the settings give"))
            })
            .collect()
    }
}

fn place(code: &Code, lines: plan::Lines) -> Place {
    Place { source: source(code, lines.source), reached_from: source(code, lines.from) }
}

fn access(code: &Code, found: &plan::Access) -> Access {
    Access { kind: found.kind, thread: found.thread, place: place(code, found.lines) }
}

fn describe(kernel: &Kernel, code: &Code, found: &plan::Findings, sizes: &[LaunchSize]) -> Races {
    let name = |indices: &[usize]| {
        // The optimizer may have split the variable into `s (.0)` and so on.
        let names =
            indices.iter().flat_map(|&index| kernel.variables()[index].id.demangled.split(" (.").next());
        let names = names.unique().join(" or ");
        if names.is_empty() { UNNAMED.to_owned() } else { names }
    };
    let race = |it: &plan::Race| Race {
        variable: name(&it.variables),
        variables: it.variables.clone(),
        byte: u64::from(it.address)
            - it.variables.first().map_or(0, |&index| kernel.variables()[index].offset),
        accesses: it.accesses.each_ref().map(|one| access(code, one)),
        barrier_between: it.between.map(|lines| lines.map(|line| code.lines[line as usize].clone())),
        spans_iterations: it.spans_iterations,
        needs_wave64: it.needs_wide_waves,
        assumes: wording::assumptions(&it.assumes),
        launch: sizes[it.launch],
    };
    let barrier = |it: &plan::DivergentBarrier| DivergentBarrier {
        place: place(code, it.lines),
        waiting_thread: it.threads[0],
        passing_thread: it.threads[1],
        launch: sizes[it.launch],
    };
    let overrun = |it: &plan::OutOfBounds| OutOfBounds {
        variable: name(&[it.variable]),
        variables: vec![it.variable],
        variable_bytes: it.variable_bytes,
        byte: it.offset,
        bytes: it.bytes,
        access: access(code, &it.access),
        launch: sizes[it.launch],
    };
    let counts = [found.races.len(), found.divergent_barriers.len(), found.out_of_bounds.len()];
    Races {
        races: found.races.iter().take(MOST_LISTED).map(race).collect(),
        divergent_barriers: found.divergent_barriers.iter().take(MOST_LISTED).map(barrier).collect(),
        out_of_bounds: found.out_of_bounds.iter().take(MOST_LISTED).map(overrun).collect(),
        check: Check {
            accesses: found.accesses,
            covered: found.covered,
            covered_without_guess: found.covered_without_guess,
            gaps: found
                .gaps
                .iter()
                .map(|(&reason, &line)| PlacedGap { reason, source: source(code, line) })
                .collect(),
            omitted_findings: counts.iter().map(|count| count.saturating_sub(MOST_LISTED)).sum(),
            ..Check::default()
        },
    }
}

/// Gives the kernel these races, and the findings that go with them.
pub(super) fn set(kernel: &mut Kernel, races: Races) {
    kernel.findings.retain(|finding| !finding.kind().is_of_races());
    kernel.findings.extend(wording::findings(kernel, &races));
    kernel.detail.get_or_insert_default().lds.races = Some(races);
}

/// `subject` is `None` for a kernel that has neither LDS nor a barrier. There is at least one of `given`.
pub fn examine(kernel: &mut Kernel, subject: Option<Subject<'_>>, given: &[Launch]) {
    let Some(subject) = subject else { return set(kernel, Races::default()) };
    let Some(wave_size) = kernel.occupancy.as_ref().map(|it| it.wave_size) else { return };
    let sized = given.iter().map(|launch| (subject.size(kernel, launch.size), launch)).collect_vec();
    // Work is bounded, so each size gets its turn before any gets a second.
    let turns =
        sized.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.iter().enumerate()).sorted_by_key(|it| it.0);
    let (sizes, launches): (Vec<_>, Vec<_>) =
        turns.filter_map(|(_, &(size, launch))| Some((size, subject.launch(size.shape?, launch)))).unzip();
    let found = subject.analyser.analyse(&subject.kernel(wave_size), &launches);
    let mut races = describe(kernel, subject.analyser.code, &found, &sizes);
    races.check.launches =
        sized.iter().map(|&(size, launch)| stored(size, launch)).sorted().dedup().collect();
    races.check.shape_is_required = subject.entry.required_shape.is_some();
    if launches.len() < given.len() {
        races.check.gaps.insert(0, NO_BLOCK);
    }
    set(kernel, races);
}

fn stored(size: LaunchSize, Launch { arguments, .. }: &Launch) -> model::Launch {
    model::Launch {
        size,
        arguments: arguments.iter().map(|(key, &value)| (key.to_string(), value)).collect(),
    }
}

/// Whether the launch that was `examined` may be this one.
fn stands_for(examined: LaunchSize, launch: LaunchSize) -> bool {
    launch.block.is_none_or(|block| examined.block == Some(block))
        && launch.shape.is_none_or(|shape| examined.shape == Some(shape))
        && launch.dynamic_lds_bytes.is_none_or(|bytes| examined.dynamic_lds_bytes == Some(bytes))
}

fn answers(examined: &model::Launch, launch: &model::Launch) -> bool {
    stands_for(examined.size, launch.size)
        && launch.arguments.iter().all(|(key, value)| examined.arguments.get(key) == Some(value))
}

/// Without what can make no difference to the search.
fn relevant(kernel: &Kernel, check: &Check, launch: &Launch) -> model::Launch {
    if launch.size.is_impossible() {
        return model::Launch::default();
    }
    let size = if check.shape_is_required { LaunchSize::default() } else { launch.size };
    let has_dynamic_lds = kernel.variables().iter().any(|it| it.dynamic);
    let dynamic_lds_bytes = launch.size.dynamic_lds_bytes.filter(|_| has_dynamic_lds);
    stored(LaunchSize { dynamic_lds_bytes, ..size }, launch)
}

/// Drops the findings that were made for other launches than these, and notes if the rest do not answer for them.
pub fn follow_launches(kernel: &mut Kernel, launches: &[Launch]) {
    let Some(old) = kernel.races().filter(|it| !it.check.launches.is_empty()) else { return };
    let (mut races, examined) = (old.clone(), &old.check.launches);
    let launches = launches.iter().map(|launch| relevant(kernel, &old.check, launch)).collect_vec();
    let has_block = |found: LaunchSize| {
        launches.iter().any(|it| stands_for(found, LaunchSize { dynamic_lds_bytes: None, ..it.size }))
    };
    races.races.retain(|it| has_block(it.launch));
    races.divergent_barriers.retain(|it| has_block(it.launch));
    races.out_of_bounds.retain(|it| launches.iter().any(|launch| stands_for(it.launch, launch.size)));

    let has_gap = |reason: Gap| old.check.gaps.iter().any(|gap| gap.reason == reason);
    let count = |it: &Races| it.races.len() + it.divergent_barriers.len() + it.out_of_bounds.len();
    let has_new = !launches.iter().all(|launch| examined.iter().any(|it| answers(it, launch)));
    let has_fewer = !examined.iter().all(|it| launches.iter().any(|launch| answers(it, launch)));
    // A finding names one launch, though the others may have it too. And the launches that are gone took work from them.
    races.check.outdated |= has_new || count(&races) < count(old) || has_fewer && has_gap(Gap::Limit);
    let may_vary = kernel.occupancy.as_ref().is_some_and(|it| it.min_workgroup_size < it.max_workgroup_size);
    let is_open =
        may_vary && !old.check.shape_is_required && launches.iter().any(|it| it.size.block.is_none());
    if is_open && !has_gap(Gap::Block) {
        races.check.gaps.insert(0, NO_BLOCK);
    }
    if races.check.outdated || races.check.gaps.len() > old.check.gaps.len() {
        set(kernel, races);
    }
}

pub fn exempt(kernel: &mut Kernel, exempt: bool) {
    if let Some(mut races) = kernel.races().filter(|races| races.check.exempt != exempt).cloned() {
        races.check.exempt = exempt;
        set(kernel, races);
    }
}
