//! How one build differs from another, and which differences are regressions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use rustc_hash::FxHashSet;

use super::outdated;
use super::pairing::{self, Member};
use crate::analysis::occupancy;
use crate::model::{
    Figures, Function, Identity, Kernel, Occupancy, Own, Report, Row, Spills, gpu_of_target, rows,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Waves,
    Vgprs,
    Agprs,
    Sgprs,
    Lds,
    Stack,
    /// 0 or 1.
    DynamicStack,
    VgprSpills,
    SgprSpills,
    Code,
    /// 0 or 1: whether the launch that counts as part of its code is known.
    KnownLaunch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    pub figure: Figure,
    /// It is what the call graph shows, and not what the kernel declares.
    pub with_callees: bool,
    pub before: u64,
    pub after: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Regression {
    LostOccupancy,
    /// What occupancy depends on has grown, and a side has no occupancy.
    UnknownOccupancy,
    /// Only the old side has the launch that its compiler chose.
    LostLaunch,
    MoreSpills,
    LargerStack,
}

/// Worst first. The first two fail the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    Worse,
    /// Fewer spills for fewer waves, or more for more.
    Trade,
    Changed,
    New,
    Better,
    Gone,
}

/// A kernel that differs. At least one side is there.
#[derive(Clone, Debug)]
pub struct Change<'r> {
    pub old: Option<Row<'r>>,
    pub new: Option<Row<'r>>,
    pub verdict: Verdict,
    pub differences: Vec<Difference>,
    pub regressions: Vec<(Regression, Difference)>,
}

#[derive(Debug, Default)]
pub struct Comparison<'r> {
    /// Worst first.
    pub changes: Vec<Change<'r>>,
    pub unchanged: usize,
    /// The functions that spill more, but for those that a kernel's change already names.
    pub callee_spills: Vec<(&'r Report, &'r Function, Vec<Difference>)>,
    /// New kernels and functions that spill. Only budgets hold them.
    pub new_spillers: Vec<&'r Identity>,
    /// The bytes of all kernels by GPU, before and after. It is empty until `add_up_code` is called.
    pub code_bytes: BTreeMap<&'r str, [u64; 2]>,
}

impl Difference {
    pub fn is_spill(&self) -> bool {
        matches!(self.figure, Figure::VgprSpills | Figure::SgprSpills)
    }

    fn is_gain(&self) -> bool {
        (self.after > self.before) == matches!(self.figure, Figure::Waves | Figure::KnownLaunch)
    }

    fn regression(&self, knows_occupancy: bool) -> Option<Regression> {
        match self.figure {
            _ if self.is_gain() => None,
            Figure::Waves => Some(Regression::LostOccupancy),
            Figure::KnownLaunch => Some(Regression::LostLaunch),
            Figure::VgprSpills | Figure::SgprSpills => Some(Regression::MoreSpills),
            Figure::Stack | Figure::DynamicStack => Some(Regression::LargerStack),
            Figure::Vgprs | Figure::Sgprs | Figure::Lds if !knows_occupancy => {
                Some(Regression::UnknownOccupancy)
            }
            _ => None,
        }
    }
}

fn differences(
    [before, after]: [(Figures, Spills); 2],
    with_callees: bool,
) -> impl Iterator<Item = Difference> {
    let list = |(figures, spills): (Figures, Spills)| {
        [
            (Figure::Vgprs, figures.vgprs.into()),
            (Figure::Agprs, figures.agprs.into()),
            (Figure::Sgprs, figures.sgprs.into()),
            (Figure::Lds, figures.lds_bytes),
            (Figure::Stack, figures.stack_bytes),
            (Figure::DynamicStack, figures.dynamic_stack.into()),
            (Figure::VgprSpills, spills.vgprs.into()),
            (Figure::SgprSpills, spills.sgprs.into()),
        ]
    };
    let pairs = list(before).into_iter().zip(list(after)).filter(|(before, after)| before != after);
    pairs.map(move |((figure, before), (_, after))| Difference { figure, with_callees, before, after })
}

/// Before and after, under the launch that loses most, or else under the one with the fewest waves.
fn compared_waves(old: &Kernel, new: &Kernel, with_callees: bool) -> Option<(u64, u64)> {
    let waves = |it: &Occupancy| u64::from(if with_callees { it.safe_waves() } else { it.waves });
    let pair = |new: &Kernel| {
        occupancy::comparable(old, new).as_deref().map(waves).zip(new.occupancy.as_ref().map(waves))
    };
    let others = new.launches().filter(|&launch| launch != new.launch());
    let others = others
        .filter_map(|launch| pair(&Kernel { occupancy: occupancy::relaunched(new, launch), ..new.clone() }));
    let losses = chain!(pair(new), others).filter(|(before, after)| after < before);
    losses.min_by_key(|(before, after)| 1000 * after / before).or_else(|| pair(new))
}

/// Without it the new kernel has the waves of its best case, which would hide any loss. The settings may stand in.
fn has_lost_launch(old: &Kernel, new: &Kernel) -> bool {
    let fixed = old.fixed_launch;
    new.launches().any(|launch| {
        fixed.dynamic_lds_bytes.is_some() && launch.dynamic_lds_bytes.is_none()
            || fixed.block.is_some() && launch.block.is_none() && new.occupancy.is_some()
    })
}

/// Only in what both sides know.
fn kernel_differences(old: &Kernel, new: &Kernel) -> Vec<Difference> {
    let details = old.detail.as_ref().zip(new.detail.as_ref());
    let waves = compared_waves(old, new, details.is_some());
    let is_lost = has_lost_launch(old, new);
    let waves = waves.filter(|(before, after)| before != after && !is_lost);
    let code = old.code_bytes.zip(new.code_bytes).filter(|(before, after)| before != after);
    let fixed_lds =
        old.fixed_launch.dynamic_lds_bytes.zip(new.fixed_launch.dynamic_lds_bytes).unwrap_or_default();
    let own = |(it, added): (&Kernel, u64)| {
        (Figures { lds_bytes: it.declared.lds_bytes.saturating_add(added), ..it.declared }, it.spills)
    };
    chain!(
        is_lost.then_some(Difference {
            figure: Figure::KnownLaunch,
            with_callees: false,
            before: 1,
            after: 0
        }),
        waves.map(|(before, after)| Difference { figure: Figure::Waves, with_callees: false, before, after }),
        differences([(old, fixed_lds.0), (new, fixed_lds.1)].map(own), false),
        details
            .into_iter()
            .flat_map(|(old, new)| differences([old, new].map(|it| (it.needed, it.callee_spills)), true)),
        code.map(|(before, after)| Difference { figure: Figure::Code, with_callees: false, before, after }),
    )
    .collect()
}

impl<'r> Change<'r> {
    fn between(old: Row<'r>, new: Row<'r>) -> Self {
        let differences = kernel_differences(&outdated::corrected(old, new.kernel), new.kernel);
        let knows_occupancy = old.kernel.occupancy.is_some() && new.kernel.occupancy.is_some();
        let regressions = differences.iter().filter_map(|it| Some((it.regression(knows_occupancy)?, *it)));
        let regressions = regressions.sorted_by_key(|it| it.0).collect_vec();
        let gains = |figure| differences.iter().any(|it| it.figure == figure && it.is_gain());
        let verdict = match regressions.iter().map(|it| it.0).dedup().collect_vec()[..] {
            [] if differences.iter().all(Difference::is_gain) => Verdict::Better,
            [] => Verdict::Changed,
            [Regression::LostOccupancy] if gains(Figure::VgprSpills) => Verdict::Trade,
            [Regression::MoreSpills, ..] if gains(Figure::Waves) => Verdict::Trade,
            _ => Verdict::Worse,
        };
        Change { old: Some(old), new: Some(new), verdict, differences, regressions }
    }

    fn alone(old: Option<Row<'r>>, new: Option<Row<'r>>, verdict: Verdict) -> Self {
        Change { old, new, verdict, differences: Vec::new(), regressions: Vec::new() }
    }

    pub fn row(&self) -> Row<'r> {
        self.new.or(self.old).expect("a change has a side")
    }

    /// In bytes. A kernel that is new or gone counts whole.
    pub fn code_growth(&self) -> i128 {
        let bytes = |side: Option<Row<'_>>| side.map_or(Some(0), |row| row.kernel.code_bytes).map(i128::from);
        bytes(self.old).zip(bytes(self.new)).map_or(0, |(before, after)| after - before)
    }

    /// The share of waves lost in thousandths, and the growth of the other figures by their cost.
    fn harm(&self) -> (i128, [i128; 4], i128) {
        let all = |figure| self.differences.iter().filter(move |it| it.figure == figure);
        let growth =
            |figure| all(figure).map(|it| i128::from(it.after) - i128::from(it.before)).max().unwrap_or(0);
        let lost = all(Figure::Waves).map(|it| 1000 - i128::from(1000 * it.after / it.before.max(1))).sum();
        (
            lost,
            [Figure::VgprSpills, Figure::Stack, Figure::SgprSpills, Figure::Vgprs].map(growth),
            self.code_growth(),
        )
    }

    /// The callee that its spills are blamed on.
    fn spilling_callee(&self) -> Option<&'r str> {
        self.regressions.iter().find(|(_, it)| it.with_callees && it.is_spill())?;
        Some(&self.new?.kernel.detail.as_ref()?.paths.spills.last()?.function)
    }
}

fn kernel_member<'r>(row: &Row<'r>) -> Member<'r> {
    let Kernel { id, declared: it, spills, occupancy, .. } = row.kernel;
    let block = occupancy.as_ref().map_or(0, |it| it.max_workgroup_size);
    let [spilled, vgprs, sgpr_spills, agprs, sgprs, block] =
        [spills.vgprs, it.vgprs, spills.sgprs, it.agprs, it.sgprs, block].map(u64::from);
    let figures = [
        spilled,
        it.stack_bytes,
        it.dynamic_stack.into(),
        vgprs,
        it.lds_bytes,
        sgpr_spills,
        agprs,
        sgprs,
        block,
    ];
    let (has_detail, code_bytes) = (row.kernel.detail.is_some(), row.kernel.code_bytes);
    Member { id, gpu: row.gpu(), report: row.report, has_detail, figures, code_bytes }
}

type Callee<'r> = (&'r Report, &'r Function, Own);

fn callee_member<'r>(&(report, function, own): &Callee<'r>) -> Member<'r> {
    let figures = [own.vgpr_spills, own.sgpr_spills, 0, 0, 0, 0, 0, 0, 0].map(u64::from);
    Member {
        id: &function.id,
        gpu: gpu_of_target(&report.target),
        report,
        has_detail: true,
        figures,
        code_bytes: None,
    }
}

impl<'r> Comparison<'r> {
    /// Does nothing if the size of some kernel is not known.
    pub fn add_up_code(&mut self, sides: [&'r [Report]; 2], is_wanted: impl Fn(&Identity) -> bool) {
        let mut totals = BTreeMap::<_, [u64; 2]>::new();
        for (side, reports) in sides.into_iter().enumerate() {
            for row in rows(reports).filter(|row| is_wanted(&row.kernel.id)) {
                let Some(bytes) = row.kernel.code_bytes else { return };
                let total = &mut totals.entry(row.gpu()).or_default()[side];
                *total = total.saturating_add(bytes);
            }
        }
        self.code_bytes = totals;
    }

    fn add_kernels(&mut self, old: &[Row<'r>], new: &[Row<'r>]) {
        let [theirs, ours] = [old, new].map(|side| side.iter().map(kernel_member).collect_vec());
        let pairing =
            pairing::pair(&theirs, &ours, &|a, b| !Change::between(old[a], new[b]).regressions.is_empty());
        for (&row, partner) in new.iter().zip(pairing.partners) {
            match partner.map(|partner| Change::between(old[partner], row)) {
                Some(change) if change.differences.is_empty() => self.unchanged += 1,
                Some(change) => self.changes.push(change),
                None => {
                    self.changes.push(Change::alone(None, Some(row), Verdict::New));
                    self.new_spillers.extend((row.kernel.most_spills() > 0).then_some(&row.kernel.id));
                }
            }
        }
        self.changes
            .extend(pairing.gone.into_iter().map(|it| Change::alone(Some(old[it]), None, Verdict::Gone)));
        self.changes.sort_by_cached_key(|it| (it.verdict, Reverse(it.harm()), &it.row().kernel.id.name));
    }

    fn add_callees(&mut self, old: &[Callee<'r>], new: &[Callee<'r>]) {
        let grown = |a: usize, b: usize| {
            differences([old[a], new[b]].map(|it| (Figures::default(), Spills::of(it.2))), false)
                .filter(|it| !it.is_gain())
        };
        let [theirs, ours] = [old, new].map(|side| side.iter().map(callee_member).collect_vec());
        let partners = pairing::pair(&theirs, &ours, &|a, b| grown(a, b).next().is_some()).partners;
        let blamed: FxHashSet<&str> = self.changes.iter().filter_map(Change::spilling_callee).collect();
        for (index, &(report, function, own)) in new.iter().enumerate() {
            match partners[index].map(|partner| grown(partner, index).collect_vec()) {
                _ if blamed.contains(&*function.id.name) => {}
                Some(grown) if !grown.is_empty() => self.callee_spills.push((report, function, grown)),
                None if Spills::of(own).total() > 0 => self.new_spillers.push(&function.id),
                _ => {}
            }
        }
    }
}

pub fn compare<'r>(old: &'r [Report], new: &'r [Report]) -> Comparison<'r> {
    let mut comparison = Comparison::default();
    comparison.add_kernels(&rows(old).collect_vec(), &rows(new).collect_vec());
    // A binary tells nothing of functions.
    if rows(old).any(|row| row.kernel.detail.is_some()) {
        let callees =
            |report: &'r Report| report.callees().map(move |(function, own)| (report, function, own));
        let [old, new] = [old, new].map(|side| side.iter().flat_map(callees).collect_vec());
        comparison.add_callees(&old, &new);
    }
    comparison
}
