//! Holds a kernel to its budgets and to its launch.

use amdgpu_rs_core::model::gpu::Gpu;
use itertools::Itertools;

use super::budgets::{Budget, Budgets};
use crate::model::Kernel;
use crate::model::findings::Severity;
use crate::wording::banks;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    Broken {
        budget: Budget,
        limit: u64,
        value: u64,
    },
    /// These have the limit. Here the known part of the stack is within it.
    UnboundedStack(u64),
    UnknownOccupancy(u64),
    /// It has LDS, and its bank conflicts were not looked for.
    UnknownBanks(u64),
    /// This one of its findings fails `no-races`.
    Race(usize),
    /// It may have LDS, and its races were not looked for under its launches.
    UnknownRaces,
    /// The settings launch it with no threads.
    EmptyBlock,
    /// The settings launch it with more threads than it allows.
    BlockTooLarge {
        block: u32,
        most: u32,
    },
    /// The settings launch it with more threads than its registers leave room for.
    BlockDoesNotFit {
        block: u32,
        most: u32,
    },
    /// The settings launch it with more LDS than the GPU has.
    LaunchTooLarge {
        bytes: u64,
        most: u64,
    },
}

/// `None` for a kernel that has LDS, and whose conflicts were not looked for.
fn certain_ways(kernel: &Kernel) -> Option<u32> {
    let Some(banks) = kernel.banks() else { return (!kernel.has_lds()).then_some(1) };
    Some(banks.conflicts.iter().map(|conflict| conflict.ways).fold(1, u32::max))
}

fn check(budgets: &Budgets, (budget, limit): (Budget, u64), kernel: &Kernel) -> Option<Breach> {
    let value = match budget {
        Budget::MaxLds => kernel.lds_bytes(),
        Budget::MaxStack => kernel.stack_bytes(),
        Budget::MaxVgprs => kernel.vgprs().into(),
        Budget::MaxSpills => kernel.most_spills(),
        Budget::MaxVgprSpills => kernel.most_vgpr_spills().into(),
        Budget::MinOccupancy => match kernel.waves() {
            Some(waves) => waves.into(),
            None => return (limit > 0).then_some(Breach::UnknownOccupancy(limit)),
        },
        Budget::MaxBankWays => match certain_ways(kernel) {
            Some(ways) => ways.into(),
            None => return Some(Breach::UnknownBanks(limit)),
        },
    };
    let is_broken = if budget == Budget::MinOccupancy { value < limit } else { value > limit };
    if is_broken {
        return Some(Breach::Broken { budget, limit, value });
    }
    let is_unbounded = budget == Budget::MaxStack && kernel.has_unbounded_stack();
    (is_unbounded && budgets.allow_unbounded_stack != Some(true)).then_some(Breach::UnboundedStack(limit))
}

fn impossible_launch(kernel: &Kernel) -> Option<Breach> {
    let occupancy = kernel.occupancy.as_ref()?;
    let most = occupancy.max_workgroup_size;
    if kernel.launches().any(|launch| launch.block == Some(0)) {
        return Some(Breach::EmptyBlock);
    }
    let largest = kernel.launches().filter_map(|launch| launch.block).max();
    if let Some(block) = largest.filter(|&block| block > most) {
        return Some(Breach::BlockTooLarge { block, most });
    }
    if let Some((block, most)) = largest.zip(occupancy.largest_block).filter(|(block, most)| block > most) {
        return Some(Breach::BlockDoesNotFit { block, most });
    }
    kernel.launches().find_map(|launch| launch.dynamic_lds_bytes)?;
    let (bytes, most) = (kernel.lds_bytes(), Gpu::named(&kernel.processor)?.lds_limit);
    (bytes > most).then_some(Breach::LaunchTooLarge { bytes, most })
}

fn of_races(kernel: &Kernel) -> impl Iterator<Item = Breach> {
    let is_unknown =
        kernel.races().map_or(kernel.has_lds() || kernel.has_unknown_lds(), |races| races.check.outdated);
    let found =
        kernel.findings.iter().positions(|it| it.kind().is_of_races() && it.severity() == Severity::Warning);
    found.map(Breach::Race).chain(is_unknown.then_some(Breach::UnknownRaces))
}

pub fn of(kernel: &Kernel, budgets: Budgets) -> impl Iterator<Item = Breach> {
    let broken = budgets.limits().filter_map(move |budget| check(&budgets, budget, kernel));
    broken
        .chain(of_races(kernel).filter(move |_| budgets.no_races == Some(true)))
        .chain(impossible_launch(kernel))
}

/// Whether it meets `min-occupancy`, but might not under a launch that the settings leave open.
pub fn is_best_case(kernel: &Kernel, limit: u32) -> bool {
    kernel.occupancy.as_ref().is_some_and(|it| {
        let may_fall =
            kernel.has_unknown_lds() && limit > 1 || it.worst_block.is_some_and(|size| size.waves < limit);
        it.safe_waves() >= limit && may_fall
    })
}

/// Why a kernel that meets `max-bank-ways` may still have more ways.
pub fn unseen_banks(kernel: &Kernel, limit: u32) -> Option<String> {
    if kernel.banks().is_none() && !kernel.has_lds() && kernel.has_unknown_lds() {
        return Some("its binary does not tell whether it has dynamic LDS".to_owned());
    }
    let check = &kernel.banks().filter(|_| certain_ways(kernel) <= Some(limit))?.check;
    let is_undocumented = !check.documented_gpu && check.accesses > 0;
    let gpu = is_undocumented.then(|| {
        format!(
            "AMD has not published which lanes '{}' serves together in waves of this size",
            kernel.processor
        )
    });
    let external = kernel.has_lds() && kernel.detail.as_ref()?.calls.external;
    let open = check.most_ways.is_none_or(|most| most > limit).then(|| match banks::not_known(kernel) {
        Some(accesses) => format!("the ways are {accesses}"),
        None => "a conflict may have more ways than are certain".to_owned(),
    });
    let reasons = [gpu, external.then(|| "it calls code outside the module".to_owned()), open];
    reasons.into_iter().flatten().reduce(|all, one| format!("{all}, and {one}"))
}
