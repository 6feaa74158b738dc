//! How one build differs from another. A kernel is known by its name and its GPU, whatever file holds it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use itertools::{Itertools, chain};
use rustc_hash::{FxHashMap, FxHashSet};

use super::baseline::{pair_up, resources};
use super::comparison::{Difference, Figure, Resource};
use super::occupancy;
use super::schema::{FunctionKind, Occupancy};
use super::summary::{Function, Row, Summary, rows};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    LostOccupancy {
        before: u32,
        after: u32,
    },
    /// What occupancy depends on has grown, and a side has no occupancy.
    UnknownOccupancy(Vec<Difference>),
    MoreSpills(Vec<Difference>),
    LargerStack(Vec<Difference>),
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// It fails a check.
    Worse,
    Changed,
    New,
    Better,
    Gone,
}

/// A kernel that differs. At least one side is there.
#[derive(Clone, Debug)]
pub struct Entry<'s> {
    pub old: Option<Row<'s>>,
    pub new: Option<Row<'s>>,
    pub verdict: Verdict,
    pub differences: Vec<Difference>,
    pub setbacks: Vec<Setback>,
}

#[derive(Debug, Default)]
pub struct Diff<'s> {
    /// Worst first.
    pub entries: Vec<Entry<'s>>,
    pub unchanged: usize,
}

impl<'s> Entry<'s> {
    pub fn row(&self) -> Row<'s> {
        self.new.or(self.old).expect("an entry has a side")
    }

    /// The share of waves lost in thousandths, and the growth of spills, stack and VGPRs.
    fn harm(&self) -> [i128; 4] {
        let growth = |is_counted: fn(Figure) -> bool| {
            let counted = self.differences.iter().filter(|one| is_counted(one.figure));
            counted.map(|one| i128::from(one.after) - i128::from(one.before)).sum::<i128>()
        };
        let waves = self.differences.iter().find(|one| one.figure == Figure::Waves);
        [
            waves.map_or(0, |waves| 1000 - i128::from(1000 * waves.after / waves.before.max(1))),
            growth(is_spill),
            growth(|figure| figure == Figure::Declared(Resource::StackBytes)),
            growth(|figure| figure == Figure::Declared(Resource::Vgprs)),
        ]
    }
}

fn is_spill(figure: Figure) -> bool {
    matches!(
        figure,
        Figure::VgprSpills | Figure::SgprSpills | Figure::CalleeVgprSpills | Figure::CalleeSgprSpills
    )
}

/// Under `-fgpu-rdc`, clang ends a static kernel's name with a hash of its file's path and flags.
fn lasting_name(name: &str) -> &str {
    let strip =
        |mark| name.rsplit_once(mark).filter(|(_, hash)| hash.bytes().all(|byte| byte.is_ascii_hexdigit()));
    [".intern.", ".static.", "__intern__"].into_iter().find_map(strip).map_or(name, |parts| parts.0)
}

/// Only in what both sides know.
fn differences(old: Row<'_>, new: Row<'_>) -> Vec<Difference> {
    let is_current = old.kernel.occupancy.as_ref().is_some_and(|it| it.lds_granule.is_some());
    let renewed = is_current.then(|| occupancy::by_current_rules(new.kernel)).flatten();
    let (before, after) = (old.kernel, renewed.as_ref().unwrap_or(new.kernel));
    let knows_needs = before.needed.is_some() && after.needed.is_some();
    let waves = |occupancy: &Occupancy| if knows_needs { occupancy.safe_waves() } else { occupancy.waves };
    let pair = |(figure, before, after): (Figure, Option<u32>, Option<u32>)| {
        Some(Difference { figure, before: before?.into(), after: after?.into() })
    };
    let spills = [
        (Figure::VgprSpills, Some(before.spills.vgprs), Some(after.spills.vgprs)),
        (Figure::SgprSpills, Some(before.spills.sgprs), Some(after.spills.sgprs)),
        (Figure::CalleeVgprSpills, before.spills.callee_vgprs, after.spills.callee_vgprs),
        (Figure::CalleeSgprSpills, before.spills.callee_sgprs, after.spills.callee_sgprs),
    ];
    let needed = before.needed.zip(after.needed).into_iter();
    let all = chain!(
        pair((
            Figure::Waves,
            occupancy::comparable(before, after).as_ref().map(waves),
            after.occupancy.as_ref().map(waves)
        )),
        pair_up(resources(before.declared, Figure::Declared), resources(after.declared, Figure::Declared)),
        needed.flat_map(|(old, new)| pair_up(resources(old, Figure::Needed), resources(new, Figure::Needed))),
        spills.into_iter().filter_map(pair),
    );
    all.filter(|figure| figure.before != figure.after).collect()
}

fn setbacks(differences: &[Difference], knows_occupancy: bool) -> Vec<Setback> {
    use Resource::{DynamicStack, StackBytes};
    let grown = |is_counted: fn(Figure) -> bool| {
        let grown = differences.iter().filter(|one| is_counted(one.figure) && one.after > one.before);
        Some(grown.copied().collect_vec()).filter(|grown| !grown.is_empty())
    };
    let lost = differences.iter().find(|one| one.figure == Figure::Waves && one.after < one.before);
    let demands = grown(Figure::bears_on_occupancy);
    let stack = grown(|figure| {
        matches!(
            figure,
            Figure::Declared(StackBytes | DynamicStack) | Figure::Needed(StackBytes | DynamicStack)
        )
    });
    chain!(
        lost.map(|waves| Setback::LostOccupancy { before: waves.before as u32, after: waves.after as u32 }),
        demands.filter(|_| !knows_occupancy).map(Setback::UnknownOccupancy),
        grown(is_spill).map(Setback::MoreSpills),
        stack.map(Setback::LargerStack),
    )
    .collect()
}

fn changed<'s>(old: Row<'s>, new: Row<'s>) -> Option<Entry<'s>> {
    let differences = Some(differences(old, new)).filter(|all| !all.is_empty())?;
    let setbacks = setbacks(&differences, old.kernel.occupancy.is_some() && new.kernel.occupancy.is_some());
    let is_gain = |one: &Difference| (one.after > one.before) == (one.figure == Figure::Waves);
    let verdict = match (setbacks.is_empty(), differences.iter().all(is_gain)) {
        (false, _) => Verdict::Worse,
        (true, false) => Verdict::Changed,
        (true, true) => Verdict::Better,
    };
    Some(Entry { old: Some(old), new: Some(new), verdict, differences, setbacks })
}

type Figures = (Reverse<Option<u32>>, u64, u64, bool, [u32; 3], u64);

/// What a binary and a report both know, mildest first.
fn figures(Row { kernel, .. }: Row<'_>) -> Figures {
    let it = kernel.declared;
    let waves = Reverse(kernel.occupancy.as_ref().map(|occupancy| occupancy.waves));
    (
        waves,
        kernel.spills.own(),
        it.stack_bytes,
        it.dynamic_stack,
        [it.vgprs, it.agprs, it.sgprs],
        it.lds_bytes,
    )
}

/// The last `depth` parts of the path of the kernel's file.
fn place(row: Row<'_>, depth: usize) -> &str {
    let module = &row.summary.module;
    let Some(depth) = depth.checked_sub(1) else { return "" };
    module.rmatch_indices('/').nth(depth).map_or(module, |(slash, _)| &module[slash + 1..])
}

/// Pairs namesakes: those with the same features first, of these those in the most similar place, and of these
/// those with the same figures. What finds no partner stays in the lists.
fn pair_namesakes<'s>(old: &mut Vec<Row<'s>>, new: &mut Vec<Row<'s>>) -> Vec<(Row<'s>, Row<'s>)> {
    // Worst first, so that a surplus of old namesakes does not make an unchanged one look worse.
    old.sort_by_key(|row| Reverse(figures(*row)));
    new.sort_by_key(|row| Reverse(figures(*row)));
    let mut pairs = Vec::new();
    let depths = [usize::MAX, 4, 3, 2, 1, 0];
    for ((by_features, depth), by_figures) in
        [true, false].into_iter().cartesian_product(depths).cartesian_product([true, false])
    {
        if old.is_empty() || new.is_empty() {
            break;
        }
        let key = |row: Row<'s>| {
            (by_features.then(|| row.gpu()), place(row, depth), by_figures.then(|| figures(row)))
        };
        let mut waiting: BTreeMap<_, VecDeque<Row<'s>>> = BTreeMap::new();
        old.drain(..).for_each(|row| waiting.entry(key(row)).or_default().push_back(row));
        new.retain(|&row| {
            let partner = waiting.get_mut(&key(row)).and_then(VecDeque::pop_front);
            pairs.extend(partner.map(|partner| (partner, row)));
            partner.is_none()
        });
        old.extend(waiting.into_values().flatten());
        old.sort_by_key(|row| Reverse(figures(*row)));
    }
    pairs
}

pub fn diff<'s>(old: &'s [Summary], new: &'s [Summary]) -> Diff<'s> {
    let mut groups: BTreeMap<(&str, &str), [Vec<Row<'s>>; 2]> = BTreeMap::new();
    for (side, summaries) in [old, new].into_iter().enumerate() {
        for row in rows(summaries) {
            groups.entry((lasting_name(&row.kernel.id.name), &row.kernel.processor)).or_default()[side]
                .push(row);
        }
    }
    let mut diff = Diff::default();
    for [mut old, mut new] in groups.into_values() {
        let [known_before, known_after] =
            [&old, &new].map(|side| side.iter().map(|row| figures(*row)).collect::<FxHashSet<_>>());
        for (old, new) in pair_namesakes(&mut old, &mut new) {
            match changed(old, new) {
                Some(entry) => diff.entries.push(entry),
                None => diff.unchanged += 1,
            }
        }
        // One more or one fewer copy, as in an object beside its library, is no change.
        let lone =
            |old, new, verdict| Entry { old, new, verdict, differences: Vec::new(), setbacks: Vec::new() };
        let (copies, new): (Vec<_>, Vec<_>) =
            new.into_iter().partition(|row| known_before.contains(&figures(*row)));
        diff.unchanged += copies.len();
        diff.entries.extend(new.into_iter().map(|row| lone(None, Some(row), Verdict::New)));
        let gone = old.into_iter().filter(|row| !known_after.contains(&figures(*row)));
        diff.entries.extend(gone.map(|row| lone(Some(row), None, Verdict::Gone)));
    }
    diff.entries.sort_by_cached_key(|entry| (entry.verdict, Reverse(entry.harm())));
    diff
}

/// The functions that spill more than before. A kernel's figure shows only its worst callee, behind which another
/// could begin to spill.
pub fn spilling_functions<'s>(
    old: &'s [Summary],
    new: &'s [Summary],
) -> Vec<(&'s Summary, &'s Function, Vec<Difference>)> {
    let callees = |summaries: &'s [Summary]| {
        let all =
            summaries.iter().flat_map(|summary| summary.functions.iter().map(move |one| (summary, one)));
        all.filter(|(_, one)| one.kind == FunctionKind::Function && one.reachable).filter_map(
            |(summary, one)| {
                Some((summary, one, [one.own?.vgpr_spills, one.own?.sgpr_spills].map(u64::from)))
            },
        )
    };
    let mut most: FxHashMap<(&str, &str), [u64; 2]> = FxHashMap::default();
    for (summary, function, [vgprs, sgprs]) in callees(old) {
        let most = most.entry((&function.id.name, &summary.target)).or_default();
        *most = [most[0].max(vgprs), most[1].max(sgprs)];
    }
    let counts = |[vgprs, sgprs]: [u64; 2]| [(Figure::VgprSpills, vgprs), (Figure::SgprSpills, sgprs)];
    let grown = callees(new).filter_map(|(summary, function, after)| {
        let before = *most.get(&(&*function.id.name, &*summary.target))?;
        let grown = pair_up(counts(before), counts(after)).filter(|one| one.after > one.before).collect_vec();
        (!grown.is_empty()).then_some((summary, function, grown))
    });
    grown.collect()
}
