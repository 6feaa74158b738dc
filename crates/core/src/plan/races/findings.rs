//! Turns what runs have found into findings with lines, once for each fault.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::arguments::Assumption;
use super::bounds::Overrun;
use super::conflicts::{Touch, Witness};
use super::trace::{Gap, Place, Tick, Trace};
use super::{Kernel, barriers};
use crate::model::lds_code::{AccessKind, Code};

/// Among `Code::lines`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lines {
    /// The innermost that is not in a header of the system.
    pub source: Option<u32>,
    /// The kernel's own line that leads there, if that is another.
    pub from: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub kind: AccessKind,
    /// Its index in the block.
    pub thread: u32,
    pub lines: Lines,
}

#[derive(Clone, Debug)]
pub struct Race {
    /// More than one if they share the byte, and none if it is in no known variable.
    pub variables: Vec<usize>,
    pub address: u32,
    /// In the order of the program.
    pub accesses: [Access; 2],
    /// The lines of one function, between which a barrier would part the accesses.
    pub between: Option<[u32; 2]>,
    /// The second access is in a later iteration of a loop.
    pub spans_iterations: bool,
    /// No witness was found that waves of 64 would have too.
    pub needs_wide_waves: bool,
    pub assumes: Vec<Assumption>,
    pub launch: usize,
}

#[derive(Clone, Debug)]
pub struct DivergentBarrier {
    pub lines: Lines,
    /// The first threads of a wave that waits there, and of one that does not.
    pub threads: [u32; 2],
    pub launch: usize,
}

#[derive(Clone, Debug)]
pub struct OutOfBounds {
    pub variable: usize,
    pub variable_bytes: Option<u64>,
    /// From the variable's start.
    pub offset: i64,
    pub bytes: u32,
    pub access: Access,
    pub launch: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Those that needed no guess come first.
    pub races: Vec<Race>,
    pub divergent_barriers: Vec<DivergentBarrier>,
    pub out_of_bounds: Vec<OutOfBounds>,
    /// Instructions that may touch LDS, and those that some thread ran with a known address.
    pub accesses: u32,
    pub covered: u32,
    pub covered_without_guess: u32,
    /// Of each launch's run that covered most, with a line of each kind.
    pub gaps: BTreeMap<Gap, Option<u32>>,
}

/// Describes what one run has found.
pub struct Describer<'r> {
    pub code: &'r Code,
    pub kernel: &'r Kernel<'r>,
    pub trace: &'r Trace,
    pub launch: usize,
}

impl Race {
    /// Unrolling, and a loop's order, make one fault of the source look like several.
    fn fault(&self) -> impl PartialEq + use<> {
        let ends = self.accesses.iter().map(|it| (it.lines, it.kind.writes())).sorted().collect_vec();
        (self.variables.clone(), ends)
    }
}

impl Describer<'_> {
    /// From the kernel's line inwards, through calls and inlining, up to the last line that is the user's.
    fn chain(&self, place: Place) -> Vec<u32> {
        let sites = self.trace.sites(place).into_iter();
        let mut chain =
            sites.flat_map(|site| self.code.sites[site as usize].iter().rev().copied()).collect_vec();
        let last = chain.iter().rposition(|&line| !self.code.lines[line as usize].is_in_system_header());
        chain.truncate(last.map_or(usize::MAX, |last| last + 1));
        chain
    }

    pub fn lines(&self, place: Place) -> Lines {
        let chain = self.chain(place);
        let source = chain.last().copied();
        Lines { source, from: chain.first().copied().filter(|&first| Some(first) != source) }
    }

    fn access(&self, touch: Touch) -> Access {
        let access = &self.trace.accesses[touch.access as usize];
        let thread = access.wave * self.kernel.wave_size + u32::from(touch.lane);
        Access { kind: access.kind, thread, lines: self.lines(access.place) }
    }

    pub fn add_race(&self, findings: &mut Findings, witness: &Witness, assumes: Vec<Assumption>) {
        let (address, pair) =
            (witness.address, witness.touches.map(|it| &self.trace.accesses[it.access as usize]));
        let holders = self.kernel.variables.iter().positions(|it| {
            it.offset <= address.into() && (it.size == 0 || u64::from(address) < it.offset + it.size)
        });
        let [first, second] = pair.map(|it| self.chain(it.place));
        let parting = first.iter().zip(&second).find_or_last(|(a, b)| a != b);
        let ticks = pair[0].clock.iter().zip(&pair[1].clock).find(|(a, b)| a != b);
        // Only the lines tell of a loop that has been unrolled.
        let goes_back = parting.is_some_and(|(&a, &b)| {
            let [a, b] = [a, b].map(|line| &self.code.lines[line as usize]);
            a.file == b.file && a.line > b.line
        });
        let new = Race {
            variables: holders.collect(),
            address,
            accesses: witness.touches.map(|touch| self.access(touch)),
            between: parting.map(|(&a, &b)| [a, b]),
            spans_iterations: goes_back || matches!(ticks, Some((Tick::Iteration(_), _))),
            needs_wide_waves: witness.is_in_wide_wave,
            assumes,
            launch: self.launch,
        };
        let rank = |it: &Race| (!it.assumes.is_empty(), it.needs_wide_waves);
        match findings.races.iter_mut().find(|old| old.fault() == new.fault()) {
            Some(old) if rank(&new) < rank(old) => *old = new,
            Some(_) => {}
            None => findings.races.push(new),
        }
    }

    pub fn add_overrun(&self, findings: &mut Findings, &Overrun { touch, variable, bytes }: &Overrun) {
        let (access, run) = (self.access(touch), &self.trace.accesses[touch.access as usize]);
        if !findings
            .out_of_bounds
            .iter()
            .any(|old| (old.variable, old.access.lines) == (variable, access.lines))
        {
            findings.out_of_bounds.push(OutOfBounds {
                variable,
                variable_bytes: bytes,
                offset: i64::from(run.addresses[usize::from(touch.lane)])
                    - self.kernel.variables[variable].offset as i64,
                bytes: run.bytes,
                access,
                launch: self.launch,
            });
        }
    }

    pub fn add_divergent_barrier(&self, findings: &mut Findings) {
        let Some(bypass) = barriers::find(self.trace) else { return };
        let (lines, threads) =
            (self.lines(bypass.barrier), bypass.waves.map(|wave| wave * self.kernel.wave_size));
        if findings.divergent_barriers.iter().all(|old| old.lines != lines) {
            findings.divergent_barriers.push(DivergentBarrier { lines, threads, launch: self.launch });
        }
    }
}
