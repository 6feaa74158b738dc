//! What changed since an earlier report.
//!
//! The types here name only what a comparison needs, so that reports of any age stay readable.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, chain};
use serde::Deserialize;
use thiserror::Error;

use super::comparison::{Change, Comparison, Difference, Figure, Regression, Resource};
use super::schema::{self, Figures, Report, Spills, VERSION};
use super::summary::{self, Summary};
use super::{occupancy, words};

#[derive(Debug, Error)]
pub enum BaselineError {
    #[error("it is damaged, or is no resource report ({0}); write a new one with json=FILE")]
    Damaged(String),
    #[error(
        "it has version {0}, and this release reads up to version {VERSION}; update amdgpu-rs, or write a new baseline with json=FILE"
    )]
    Newer(u64),
    #[error("it was made for {theirs}, and this build is for {ours}; keep one baseline for each processor")]
    OtherProcessor { theirs: String, ours: String },
}

#[derive(Deserialize)]
struct Header {
    version: u64,
}

#[derive(Debug, Deserialize)]
pub struct Baseline {
    kernels: Vec<Kernel>,
    #[serde(default)]
    functions: Vec<Function>,
    /// What it takes to work out their occupancy again, for the kernels that have it.
    #[serde(skip)]
    summaries: BTreeMap<String, summary::Kernel>,
}

#[derive(Clone, Debug, Deserialize)]
struct Kernel {
    name: String,
    demangled: Option<String>,
    processor: Option<String>,
    declared: Figures,
    needed: Figures,
    /// Null on a GPU that was not known, but never absent.
    #[serde(deserialize_with = "Option::deserialize")]
    occupancy: Option<Occupancy>,
    spills: Spills,
}

#[derive(Clone, Copy, Debug, Deserialize)]
struct Occupancy {
    waves: u32,
    needed_waves: u32,
}

#[derive(Debug, Deserialize)]
struct Function {
    name: String,
    /// As text, since a later release may add kinds.
    kind: Option<String>,
    own: Option<OwnSpills>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
struct OwnSpills {
    sgpr_spills: u32,
    vgpr_spills: u32,
}

fn damaged(cause: impl ToString) -> BaselineError {
    BaselineError::Damaged(words::printable(&cause.to_string()).into_owned())
}

pub(super) fn resources(figures: Figures, side: fn(Resource) -> Figure) -> [(Figure, u64); 6] {
    [
        (Resource::Vgprs, figures.vgprs.into()),
        (Resource::Agprs, figures.agprs.into()),
        (Resource::Sgprs, figures.sgprs.into()),
        (Resource::LdsBytes, figures.lds_bytes),
        (Resource::StackBytes, figures.stack_bytes),
        (Resource::DynamicStack, figures.dynamic_stack.into()),
    ]
    .map(|(resource, value)| (side(resource), value))
}

fn spill_counts(spills: Spills) -> [(Figure, u64); 4] {
    [
        (Figure::VgprSpills, spills.vgprs.into()),
        (Figure::SgprSpills, spills.sgprs.into()),
        (Figure::CalleeVgprSpills, spills.callee_vgprs.into()),
        (Figure::CalleeSgprSpills, spills.callee_sgprs.into()),
    ]
}

pub(super) fn pair_up<List: IntoIterator<Item = (Figure, u64)>>(
    old: List,
    new: List,
) -> impl Iterator<Item = Difference> {
    old.into_iter().zip(new).map(|((figure, before), (_, after))| Difference { figure, before, after })
}

fn grown_spills(old: Spills, new: Spills) -> Option<Vec<Difference>> {
    let grown = pair_up(spill_counts(old), spill_counts(new)).filter(|count| count.after > count.before);
    Some(grown.collect_vec()).filter(|grown| !grown.is_empty())
}

fn change(old: Option<&Kernel>, new: &schema::Kernel) -> Option<Change> {
    let Some(old) = old else { return Some(Change::New) };
    let all = |waves: Option<u32>, declared: Figures, needed: Figures, spills: Spills| {
        let (declared, needed) = (resources(declared, Figure::Declared), resources(needed, Figure::Needed));
        chain!(waves.map(|waves| (Figure::Waves, u64::from(waves))), declared, needed, spill_counts(spills))
    };
    let (was, is) =
        old.occupancy.zip(new.occupancy.as_ref()).map(|(old, new)| (old.waves, new.waves)).unzip();
    let before = all(was, old.declared, old.needed, old.spills);
    let after = all(is, new.declared, new.needed, new.spills);
    let differences = pair_up(before, after).filter(|figure| figure.before != figure.after).collect_vec();
    (!differences.is_empty()).then_some(Change::Differs(differences))
}

/// Where a side has no occupancy, any growth in what it depends on counts.
fn lost_occupancy<'r>(old: &Kernel, kernel: &'r schema::Kernel) -> Option<Regression<'r>> {
    if let Some((old, new)) = old.occupancy.zip(kernel.occupancy.as_ref()) {
        let (before, after) = (old.waves.min(old.needed_waves), new.safe_waves());
        return (after < before).then_some(Regression::LostOccupancy { kernel, before, after });
    }
    let [before, after] = [old.declared, kernel.declared].map(|figures| resources(figures, Figure::Declared));
    let grown = pair_up(before, after).filter(|it| it.figure.bears_on_occupancy() && it.after > it.before);
    let grown = grown.collect_vec();
    (!grown.is_empty()).then_some(Regression::UnknownOccupancy { kernel, grown })
}

fn regressions<'r>(
    old: Option<&Kernel>,
    kernel: &'r schema::Kernel,
) -> impl Iterator<Item = Regression<'r>> + use<'r> {
    let lost = old.and_then(|old| lost_occupancy(old, kernel));
    let grown = grown_spills(old.map(|old| old.spills).unwrap_or_default(), kernel.spills);
    chain!(lost, grown.map(|grown| Regression::KernelSpills { kernel, grown }))
}

impl Baseline {
    pub fn parse(bytes: &[u8]) -> Result<Self, BaselineError> {
        // A byte-order mark, if there is one, is dropped and decides between UTF-8 and UTF-16.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            return Err(damaged("it is not UTF-8 text"));
        }
        match serde_json::from_str::<Header>(&text).map_err(damaged)?.version {
            0 => return Err(damaged("there is no version 0")),
            version if version > VERSION => return Err(BaselineError::Newer(version)),
            _ => {}
        }
        let mut baseline: Baseline = serde_json::from_str(&text).map_err(damaged)?;
        let kernels = serde_json::from_str::<Summary>(&text).into_iter().flat_map(|summary| summary.kernels);
        baseline.summaries = kernels.map(|kernel| (kernel.id.name.clone(), kernel)).collect();
        match baseline.kernels.iter().map(|kernel| &kernel.name).duplicates().next() {
            Some(name) => Err(damaged(format!("it lists the kernel @{name} twice"))),
            None => Ok(baseline),
        }
    }

    /// The kernels and functions that were measured.
    pub fn measured(&self) -> BTreeSet<&str> {
        let functions = self.functions.iter().filter(|function| function.own.is_some());
        chain!(self.kernels.iter().map(|kernel| &*kernel.name), functions.map(|function| &*function.name))
            .collect()
    }

    /// A kernel's figure shows only its worst callee, behind which another could begin to spill.
    fn hidden_spills<'r>(&self, report: &'r Report, blamed: &BTreeSet<&str>) -> Vec<Regression<'r>> {
        let old: BTreeMap<&str, OwnSpills> =
            self.functions.iter().filter_map(|f| Some((&*f.name, f.own?))).collect();
        let callees =
            report.functions.iter().filter(|f| f.kind == schema::FunctionKind::Function && f.reachable);
        let spills = |vgprs, sgprs| Spills { vgprs, sgprs, ..Spills::default() };
        let regression = |function: &'r schema::Function| {
            let (old, new) = (old.get(&*function.id.name).copied().unwrap_or_default(), function.own?);
            let grown = grown_spills(
                spills(old.vgpr_spills, old.sgpr_spills),
                spills(new.vgpr_spills, new.sgpr_spills),
            )?;
            Some(Regression::FunctionSpills { function, grown })
        };
        callees.filter(|function| !blamed.contains(&*function.id.name)).filter_map(regression).collect()
    }

    /// So that neither a launch in the settings nor a correction of our rules looks like a change.
    fn on_the_terms_of(&self, new: &schema::Kernel, old: &Kernel) -> Kernel {
        let again = self.summaries.get(&old.name).and_then(|old| occupancy::comparable(old, &new.into()));
        let occupancy = again.map(|again| Occupancy {
            waves: again.waves,
            needed_waves: again.needed_waves.unwrap_or(again.waves),
        });
        Kernel { occupancy: occupancy.or(old.occupancy), ..old.clone() }
    }

    pub fn compare<'r>(&self, report: &'r Report) -> Result<Comparison<'r>, BaselineError> {
        let mut remaining: BTreeMap<&str, &Kernel> =
            self.kernels.iter().map(|kernel| (&*kernel.name, kernel)).collect();
        let failed =
            self.functions.iter().filter(|function| function.kind.as_deref() == Some("failed_kernel"));
        let unmeasured: BTreeSet<&str> = failed.map(|function| &*function.name).collect();
        let mut comparison = Comparison::default();
        let mut blamed = BTreeSet::new();
        for new in &report.kernels {
            let old = remaining.remove(&*new.id.name).map(|old| self.on_the_terms_of(new, old));
            let old = old.as_ref();
            if let Some(theirs) =
                old.and_then(|old| old.processor.clone()).filter(|name| *name != new.processor)
            {
                return Err(BaselineError::OtherProcessor { theirs, ours: new.processor.clone() });
            }
            comparison.changes.extend(change(old, new).map(|change| (new.id.clone(), change)));
            if unmeasured.contains(&*new.id.name) {
                comparison.regressions.push(Regression::NoBaseline(new));
                continue;
            }
            let before = old.map(|old| old.spills).unwrap_or_default();
            if new.spills.callee_vgprs > before.callee_vgprs || new.spills.callee_sgprs > before.callee_sgprs
            {
                blamed.extend(new.paths.spills.last().map(|step| &*step.function));
            }
            comparison.regressions.extend(regressions(old, new));
        }
        comparison.regressions.extend(self.hidden_spills(report, &blamed));
        for failed in report.failed() {
            remaining.remove(&*failed.id.name);
            comparison.regressions.push(Regression::NotCompiled(failed));
        }
        for old in remaining.into_values() {
            let demangled = old.demangled.clone().unwrap_or_else(|| old.name.clone());
            let id = schema::Identity { name: old.name.clone(), demangled, source: None };
            comparison.changes.push((id, Change::Gone));
        }
        Ok(comparison)
    }
}
