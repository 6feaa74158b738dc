//! Finds the accesses in a trace that leave their variable.

use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::conflicts::Touch;
use super::trace::{Access, Trace};
use crate::model::lds_map::PlacedVariable;
use crate::plan::wave::each;

pub struct Overrun {
    pub touch: Touch,
    pub variable: usize,
    /// Of the variable.
    pub bytes: Option<u64>,
}

/// The bytes that the lanes which count may touch.
fn span(access: &Access) -> Option<Range<i64>> {
    let (first, last) =
        each(access.counted).map(|lane| i64::from(access.addresses[lane])).minmax().into_option()?;
    Some(first..last + i64::from(access.bytes))
}

/// Lowering and the optimizer may fold an offset into a pointer's base. So an instruction is in bounds if any one variable
/// holds all that it touches, unless its base is the very start of a variable before that one.
fn owner(extents: &[Range<i64>], base: i64, span: &Range<i64>) -> Option<usize> {
    let starting =
        extents.iter().positions(|extent| extent.start == base).max_by_key(|&index| extents[index].end);
    let holds_all = |extent: &Range<i64>| {
        extent.start <= span.start && span.end <= extent.end && (starting.is_none() || extent.start <= base)
    };
    if extents.iter().any(holds_all) {
        return None;
    }
    starting.or_else(|| extents.iter().position(|extent| extent.contains(&base)))
}

/// One for each instruction. The lanes that overrun are taken out of the trace, since they also race with the next variable.
pub fn take_overruns(
    trace: &mut Trace,
    variables: &[PlacedVariable],
    dynamic_bytes: Option<u64>,
) -> Vec<Overrun> {
    let size = |it: &PlacedVariable| if it.size > 0 { Some(it.size) } else { dynamic_bytes };
    let extent = |it: &PlacedVariable| {
        it.offset as i64
            ..size(it).map_or(i64::MAX, |size| it.offset.saturating_add(size).min(u32::MAX.into()) as i64)
    };
    let extents = variables.iter().map(extent).collect_vec();
    let mut groups: IndexMap<_, (Range<i64>, Vec<usize>), FxBuildHasher> = IndexMap::default();
    for (index, access) in trace.accesses.iter().enumerate() {
        if let Some((base, new)) = access.base.zip(span(access)) {
            let (all, members) = groups.entry((access.place, base)).or_insert((new.clone(), Vec::new()));
            *all = all.start.min(new.start)..all.end.max(new.end);
            members.push(index);
        }
    }
    let mut overruns = Vec::new();
    for ((_, base), (all, members)) in groups {
        let Some(variable) = owner(&extents, base.into(), &all) else { continue };
        let (extent, mut first) = (&extents[variable], None);
        for index in members {
            let access = &mut trace.accesses[index];
            for lane in each(access.counted) {
                let start = i64::from(access.addresses[lane]);
                if start < extent.start || start + i64::from(access.bytes) > extent.end {
                    access.lanes &= !(1 << lane);
                    first.get_or_insert(Touch { access: index as u32, lane: lane as u8 });
                }
            }
        }
        overruns.extend(first.map(|touch| Overrun { touch, variable, bytes: size(&variables[variable]) }));
    }
    overruns
}
