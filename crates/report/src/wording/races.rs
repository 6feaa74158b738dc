//! Races, divergent barriers and indices out of bounds in words, with how much of the kernel was run.

use amdgpu_rs_core::plan::races::Assumption;
use itertools::{Itertools, chain};

use super::banks::{COMPILE_AGAIN, place, variable};
use super::phrases::{blocks, count};
use crate::gate::launches::ArgumentKey;
use crate::model::findings::{Finding, FindingKind, Severity};
use crate::model::races::{
    Access, AccessKind, Check, DivergentBarrier, Gap, OutOfBounds, Place, PlacedGap, Race, Races,
};
use crate::model::{Kernel, LaunchSize};

pub(crate) fn assumptions(all: &[Assumption]) -> Vec<String> {
    let one = |assumption: &Assumption| {
        let (input, value) = match assumption {
            Assumption::Argument { input, value } => (input, value),
            Assumption::Grid(blocks) => return format!("each gridDim = {blocks}"),
        };
        let key = ArgumentKey { argument: input.argument, field: input.field };
        let name = input
            .name
            .as_ref()
            .map(|name| format!(" ({}{name})", if key.field.is_some() { "in " } else { "" }));
        let value = if input.is_pointer { "is an aligned buffer".to_owned() } else { format!("= {value}") };
        format!("argument {key}{} {value}", name.unwrap_or_default())
    };
    all.iter().map(one).collect()
}

fn at(Place { source, reached_from }: &Place) -> String {
    let from = reached_from.as_ref().map(|line| format!(" (from {})", place(line))).unwrap_or_default();
    source.as_ref().map(|line| format!(" at {}{from}", place(line))).unwrap_or_default()
}

fn thread(index: u32, launch: LaunchSize) -> String {
    match launch.shape {
        Some([x, y, z]) if x.min(y) > 0 && (y, z) != (1, 1) => {
            let ids = [index % x, index / x % y, index / x / y];
            format!("thread ({})", ids[..if z == 1 { 2 } else { 3 }].iter().join(", "))
        }
        _ => format!("thread {index}"),
    }
}

fn does(access: &Access, what: &str, launch: LaunchSize) -> String {
    let verb = match access.kind {
        AccessKind::Read => "reads",
        AccessKind::Write => "writes",
        AccessKind::AtomicRead => "atomically reads",
        AccessKind::AtomicWrite => "atomically writes",
    };
    format!("{} {verb} {what}{}", thread(access.thread, launch), at(&access.place))
}

fn barrier(race: &Race) -> String {
    let place = match (&race.barrier_between, race.spans_iterations) {
        (None, false) => "between the two".to_owned(),
        (None, true) => "between the iterations".to_owned(),
        (Some([after, before]), false) if after == before => {
            format!("between the two steps of {}", place(after))
        }
        (Some([after, before]), false) => format!("after {} and before {}", place(after), place(before)),
        (Some([after, before]), true) => {
            format!("after {} and before the loop returns to {}", place(after), place(before))
        }
    };
    format!("A barrier that all threads reach {place} would part them")
}

fn race(kernel: &Kernel, race: &Race) -> String {
    let ([first, second], name) = (&race.accesses, variable(kernel, &race.variables));
    let witness = format!(
        "in {}, {}, and {}{}, with no barrier between",
        blocks(race.launch),
        does(first, &format!("byte {}", race.byte), race.launch),
        does(second, "it", race.launch),
        if race.spans_iterations { " in a later iteration" } else { "" }
    );
    let guess =
        if race.assumes.is_empty() { String::new() } else { format!(" if {}", race.assumes.join(", ")) };
    let width = if race.needs_wave64 {
        ". They would share a wave of 64 threads, so this code is right only with 64-wide waves, and it is built for 32"
    } else {
        ""
    };
    format!("has an LDS race on {name}{guess}: {witness}{width}. {}", barrier(race))
}

fn divergent_barrier(it: &DivergentBarrier) -> String {
    format!(
        "has a barrier{} that only some waves reach: in {}, {} waits there, and {} goes past it",
        at(&it.place),
        blocks(it.launch),
        thread(it.waiting_thread, it.launch),
        thread(it.passing_thread, it.launch)
    )
}

fn out_of_bounds(kernel: &Kernel, it: &OutOfBounds) -> String {
    let is_dynamic =
        it.variables.iter().any(|&index| kernel.variables().get(index).is_some_and(|it| it.dynamic));
    let holder = if is_dynamic { "to which the launch gives" } else { "which has" };
    format!(
        "has an index outside {}{}: in {}, {}",
        variable(kernel, &it.variables),
        it.variable_bytes.map(|bytes| format!(", {holder} {}", count(bytes, "byte"))).unwrap_or_default(),
        blocks(it.launch),
        does(&it.access, &format!("{} at offset {}", count(it.bytes, "byte"), it.byte), it.launch)
    )
}

fn coverage(check: &Check) -> String {
    let guessed = match check.covered.saturating_sub(check.covered_without_guess) {
        0 => String::new(),
        guessed => format!(", {guessed} only with guessed arguments"),
    };
    format!(
        "{} of {} LDS access{}{guessed}",
        check.covered,
        check.accesses,
        if check.accesses == 1 { "" } else { "es" }
    )
}

pub(crate) fn findings(kernel: &Kernel, races: &Races) -> Vec<Finding> {
    let all = chain!(
        races.races.iter().map(|it| (FindingKind::LdsRace, it.assumes.is_empty(), race(kernel, it))),
        races.divergent_barriers.iter().map(|it| (
            FindingKind::DivergentBarrier,
            true,
            divergent_barrier(it)
        )),
        races.out_of_bounds.iter().map(|it| (FindingKind::LdsOutOfBounds, true, out_of_bounds(kernel, it))),
    );
    let finding = |(kind, is_certain, text)| Finding::Worded {
        kind,
        severity: if is_certain && !races.check.exempt { Severity::Warning } else { Severity::Note },
        message: format!("{text}. The search ran {}", coverage(&races.check)),
    };
    all.map(finding).collect()
}

fn gap(check: &Check, PlacedGap { reason, source }: &PlacedGap) -> String {
    let what = match reason {
        Gap::Block if check.launches.iter().all(|it| it.size.block.is_some()) => {
            "a launch was left out for want of its block's shape, which a settings file can give"
        }
        Gap::Block => "a launch was left out for want of its block, which a settings file can give",
        Gap::BranchToBarrier => "it stopped where a barrier depends on a value that is not known",
        Gap::Assembly => "it stopped in inline assembly",
        Gap::Call => "it stopped at a call that it cannot follow",
        Gap::Barrier => "it stopped at a barrier of a kind that it does not model",
        Gap::Abort => "it stopped where an assertion fails",
        Gap::Limit => "it reached its limit of steps or of launches",
        Gap::Wait => "it left out what follows a loop that may wait for another wave",
        Gap::Branch => "it skipped a branch on a value that is not known",
        Gap::Address => "an address is not known",
        Gap::Iterations => "it cut a long loop short",
        Gap::Unreached => "the first block did not come to the others",
        Gap::Other => "a part was left out",
    };
    format!("{what}{}", source.as_ref().map(|line| format!(" ({})", place(line))).unwrap_or_default())
}

fn extent(Races { check, races, .. }: &Races) -> String {
    if check.outdated {
        return format!("not looked for in this launch; {COMPILE_AGAIN}");
    }
    if check.launches.iter().all(|it| it.size.shape.is_none()) {
        let what =
            if check.launches.iter().all(|it| it.size.block.is_some()) { "block's shape" } else { "block" };
        return format!("not looked for, for want of the {what}, which a settings file can give");
    }
    let found = if races.is_empty() { "none".to_owned() } else { races.len().to_string() };
    let omitted = (check.omitted_findings > 0)
        .then(|| format!("{} more findings are not shown", check.omitted_findings));
    let gaps = check.gaps.iter().map(|it| gap(check, it));
    chain!([format!("{found} found by running {}", coverage(check))], omitted, gaps).join("; ")
}

/// How far the search got. `None` for a kernel without LDS.
pub fn summary(kernel: &Kernel) -> Option<String> {
    let has_lds = |it: &&Races| it.check.accesses > 0 || !it.check.gaps.is_empty() && kernel.has_lds();
    kernel.races().filter(has_lds).map(extent)
}

/// Why a kernel that meets `no-races` may still have one. None is ever shown to be free of them.
pub(crate) fn unseen(kernel: &Kernel) -> Option<String> {
    let fails = kernel.warnings().any(|finding| finding.kind().is_of_races());
    let races = kernel.races().filter(|it| !fails && !it.check.outdated)?;
    match races.races.first() {
        Some(first) => Some(format!("it {}", race(kernel, first))),
        None => (!races.check.gaps.is_empty()).then(|| format!("races: {}", extent(races))),
    }
}
