//! Advice on occupancy and spills. It needs only what a binary tells.

use itertools::{Itertools, chain};

use super::phrases::{self, bounded, count};
use crate::model::{
    Bound, CapCause, Kernel, LaunchWaves, Limiter, NextStep, Occupancy, RegisterCap, WavesAfter,
};

fn saving(step: NextStep) -> String {
    let savings = [
        (step.free_vgprs > 0).then(|| count(step.free_vgprs, "VGPR")),
        (step.free_sgprs > 0).then(|| count(step.free_sgprs, "SGPR")),
        (step.free_lds_bytes > 0).then(|| count(step.free_lds_bytes, "LDS byte")),
    ];
    format!("free {} for {}", savings.into_iter().flatten().join(" and "), count(step.waves, "wave"))
}

/// What would give more waves, if anything would.
pub fn for_more_waves(occupancy: &Occupancy) -> Option<String> {
    let is_limit = |limiter| occupancy.limiters.contains(&limiter);
    match occupancy.next_step {
        Some(step) => Some(saving(step)),
        None if is_limit(Limiter::WavesPerEu) => Some("raise the maximum in amdgpu-waves-per-eu".to_owned()),
        None => is_limit(Limiter::WorkgroupSize).then(|| "use another work-group size".to_owned()),
    }
}

/// The end of a sentence about a remedy, for a kernel that has so many `waves` now.
fn cost(WavesAfter { likely, fewest }: WavesAfter, waves: u32) -> String {
    let worst = if fewest < likely { format!(", and {fewest} at worst") } else { String::new() };
    match () {
        () if fewest >= waves => "that costs no waves".to_owned(),
        () if likely >= waves => format!("that may cost waves: likely still {likely}{worst}"),
        () => format!("that costs waves: likely {likely} instead of {waves}{worst}"),
    }
}

/// Says that `limit` caps the registers, and what lifts the cap: `change`, a launch bound, or both.
fn lifted(cap: RegisterCap, waves: u32, limit: &str, change: Option<&str>) -> String {
    let callers = if cap.in_callee { " on every kernel that calls it" } else { "" };
    let bound = cap.launch_bound.or(cap.smaller_block).map(|it| format!("__launch_bounds__({it}){callers}"));
    let remedy = chain!(change.map(str::to_owned), bound).join(" with ");
    let remedy = match cap.smaller_block.zip(cap.known_block) {
        Some((smaller, known)) => {
            format!(
                "no bound allows more to blocks of {known} threads; launching smaller blocks of {smaller}, with {remedy},"
            )
        }
        None => remedy,
    };
    let is_unsure = cap.launch_bound.is_some() && !cap.knows_all_blocks;
    let condition = if is_unsure { ", if no launch has a larger block" } else { "" };
    let cost = cap.waves_after.map(|after| format!("; {}", cost(after, waves))).unwrap_or_default();
    format!(
        "because {limit} caps it at {} VGPRs; {remedy} lifts the cap to {}{condition}{cost}",
        cap.vgprs, cap.lifted_vgprs
    )
}

pub fn against_spills(occupancy: &Occupancy) -> Option<String> {
    let cap = occupancy.register_cap?;
    let (size, vgprs) = (cap.max_workgroup_size, cap.vgprs);
    let lifted = |limit: &str, change| lifted(cap, occupancy.waves, limit, change);
    let why = match cap.cause {
        CapCause::DefaultWorkgroupSize => lifted(&format!("the default work-group size of {size}"), None),
        CapCause::LaunchBounds => lifted(&format!("a launch bound of {size}"), None),
        CapCause::WavesPerEu => lifted(
            &format!(
                "a waves-per-eu minimum of {} (the second argument of __launch_bounds__)",
                cap.least_waves.unwrap_or_default()
            ),
            Some("a minimum of 1"),
        ),
        CapCause::NumVgpr => lifted("amdgpu_num_vgpr", Some("removing that")),
        CapCause::Hardware => {
            "at the hardware's limit, which no bound lifts; keep fewer values live at once, as by unrolling less"
                .to_owned()
        }
        CapCause::Sgprs => {
            "only SGPRs, which go to lanes of VGPRs and cost little; no launch bound adds SGPRs".to_owned()
        }
        CapCause::Unoptimized => "because it is not optimized; compile with -O2".to_owned(),
        CapCause::NotReached => {
            format!("below its cap of {vgprs} VGPRs, as values that are very wide or live across a call can")
        }
        CapCause::Unknown => format!(
            "below the {vgprs} VGPRs that its work-group size allows; look for a waves-per-eu minimum (the second \
             argument of __launch_bounds__), amdgpu_num_vgpr, or -O0"
        ),
    };
    let overflow =
        format!("overflows into {}, at the cost of a copy for each use,", count(cap.overflow_agprs, "AGPR"));
    let what = match (cap.spilled_vgprs, cap.overflow_agprs) {
        (_, 0) => "spills".to_owned(),
        (0, _) => overflow,
        _ => format!("spills, and {overflow}"),
    };
    Some(format!("{} {what} {why}", if cap.in_callee { "a callee" } else { "it" }))
}

/// The remedy for spills and the next step, as the JSON's `advice` has them.
pub fn of(occupancy: &Occupancy) -> Option<String> {
    Some(chain!(against_spills(occupancy), for_more_waves(occupancy)).join("; "))
        .filter(|all| !all.is_empty())
}

/// `4 of 8 waves, limited by VGPRs; free 24 VGPRs for 5 waves`
fn waves(occupancy: &Occupancy, bound: Bound) -> Option<String> {
    let launch = occupancy.launch.block.map(|block| format!(" in blocks of {block}")).unwrap_or_default();
    Some(format!(
        "{} of {} waves{launch}, limited by {}; {}",
        bounded(bound, occupancy.waves),
        occupancy.max_waves,
        phrases::limiters(occupancy),
        for_more_waves(occupancy)?
    ))
}

/// `waves by block size: 1 at 64, 2 at 256`
fn by_block(occupancy: &Occupancy) -> Option<String> {
    let mut sizes = occupancy.by_block.iter().map(|size| format!("{} at {}", size.waves, size.block));
    (!occupancy.by_block.is_empty()).then(|| format!("waves by block size: {}", sizes.join(", ")))
}

/// `waves by launch: 8 in blocks of 256; 2 in blocks of 16x16 with 32768 B of dynamic LDS`
fn by_launch(occupancy: &Occupancy) -> Option<String> {
    let one = |&LaunchWaves { size, waves }: &LaunchWaves| {
        let lds = size
            .dynamic_lds_bytes
            .filter(|&bytes| bytes > 0)
            .map(|it| format!(" with {it} B of dynamic LDS"));
        let waves = bounded(if size.block.is_some() { Bound::Exact } else { Bound::AtMost }, waves);
        format!("{waves} in {}{}", phrases::blocks(size), lds.unwrap_or_default())
    };
    let all = occupancy.launches.iter().map(one).dedup().join("; ");
    (!all.is_empty()).then(|| format!("waves by launch: {all}"))
}

fn largest_launch(occupancy: &Occupancy) -> Option<u32> {
    occupancy.all_launches().filter_map(|launch| launch.block).max()
}

fn refused_launch(occupancy: &Occupancy) -> Option<String> {
    if occupancy.all_launches().any(|launch| launch.block == Some(0)) {
        return Some("its launch with 0 threads will fail".to_owned());
    }
    let most = occupancy.max_workgroup_size;
    let block = largest_launch(occupancy).filter(|&block| block > most)?;
    Some(format!("its launch with {block} threads will fail, since it allows at most {most}"))
}

/// The keys of the settings file that would make these kernels' occupancy exact, less any that all have been given.
pub fn missing_keys<'k>(kernels: impl Iterator<Item = &'k Kernel>) -> &'static str {
    let launches = kernels.flat_map(Kernel::launches);
    let lacks = launches.fold([false; 2], |[block, lds], it| {
        [block || it.block.is_none(), lds || it.dynamic_lds_bytes.is_none()]
    });
    match lacks {
        [true, false] => "block",
        [false, true] => "dynamic-lds",
        _ => "block and dynamic-lds",
    }
}

/// What `<=` means, if any of these kernels has it.
pub fn best_case<'k>(kernels: impl Iterator<Item = &'k Kernel>) -> Option<String> {
    let mut open = kernels.filter(|kernel| kernel.occupancy_bound() == Bound::AtMost).peekable();
    open.peek()?;
    Some(format!("<= marks the best case. A settings file that gives {} makes it exact.", missing_keys(open)))
}

/// The rest of a sentence that starts with the kernel's name.
pub fn cannot_launch(occupancy: &Occupancy, vgprs: u32) -> Option<String> {
    let (fits, allows) = (occupancy.largest_block?, occupancy.max_workgroup_size);
    let remedy = match largest_launch(occupancy).filter(|&block| block > fits) {
        Some(block) => {
            format!("its launch with {block} will fail; use smaller blocks, and __launch_bounds__({fits})")
        }
        None => format!("a larger launch will fail; give it __launch_bounds__({fits}), and launch no more"),
    };
    Some(format!(
        "allows {allows} threads in a block, but its {} leave room for only {fits}, so {remedy}",
        count(vgprs, "VGPR")
    ))
}

/// The table's lines about occupancy, each with its heading.
pub fn lines(occupancy: &Occupancy, bound: Bound) -> Vec<(&'static str, String)> {
    let lines = [
        ("Waves", waves(occupancy, bound)),
        ("Launch", by_launch(occupancy)),
        ("Launch", refused_launch(occupancy)),
        ("Block", by_block(occupancy)),
        ("Spills", against_spills(occupancy)),
    ];
    lines
        .into_iter()
        .filter_map(|(heading, text)| Some((heading, phrases::printable(&text?).into_owned())))
        .collect()
}
