//! A function's peak of register pressure, by the lines of the source.

use std::cmp::Reverse;

use amdgpu_rs_core::model::pressure::{LiveValues, Place, Pressure};
use amdgpu_rs_core::model::symbol::SourceLine;
use amdgpu_rs_core::plan::usage::pressure;
use itertools::Itertools;

use crate::llvm::{LocatedCode, Location};

const MOST_LISTED: usize = 5;

/// A value that HIP's headers make, as `threadIdx.x` or `fmaf` do, counts for the line that asks for it.
fn place(location: Location<'_>) -> Place {
    let known = location.source_lines().filter(|at| at.1 != 0);
    let lines = known.map(|(file, line)| SourceLine { file, line }).collect_vec();
    let mut lines = lines[lines.iter().position(|at| !at.is_in_system_header()).unwrap_or(0)..].iter();
    Place { source: lines.next().cloned(), inlined_at: lines.next_back().cloned() }
}

pub fn of(LocatedCode { code, locations }: &LocatedCode<'_>) -> Option<Pressure> {
    let peak = pressure::peak(code)?;
    let place = |index: Option<usize>| index.map(|index| place(locations[index])).unwrap_or_default();
    let groups =
        peak.values.iter().map(|value| ((place(value.origin), value.is_use), value.vgprs)).into_group_map();
    let live = groups.into_iter().map(|((place, is_use), sizes)| LiveValues {
        place,
        is_use,
        count: sizes.len() as u32,
        vgprs: sizes.into_iter().sum(),
    });
    let rank = |it: &LiveValues| {
        let lines =
            [&it.place.source, &it.place.inlined_at].map(|at| at.clone().map(|at| (at.file, at.line)));
        (Reverse(it.vgprs), lines, it.is_use)
    };
    let live = live.sorted_by_cached_key(rank).take(MOST_LISTED).collect();
    Some(Pressure { vgprs: peak.vgprs, place: place(peak.at), live })
}
