//! What changed since an earlier report.
//!
//! The types here name only what a comparison needs, so that reports of any age stay readable.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use thiserror::Error;

use super::budgets::occupancy_cause;
use super::schema::{self, Figures, Report, Spills, VERSION};
use super::words::{self, count};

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
}

#[derive(Debug, Deserialize)]
struct Kernel {
    name: String,
    demangled: Option<String>,
    processor: Option<String>,
    declared: Figures,
    needed: Figures,
    occupancy: Occupancy,
    spills: Spills,
}

#[derive(Debug, Deserialize)]
struct Occupancy {
    waves: u32,
    needed_waves: u32,
}

#[derive(Debug, Deserialize)]
struct Function {
    name: String,
    own: Option<OwnSpills>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
struct OwnSpills {
    sgpr_spills: u32,
    vgpr_spills: u32,
}

#[derive(Debug, Default)]
pub struct Comparison {
    /// One line for each kernel that differs.
    pub changes: Vec<String>,
    /// One sentence for each loss of occupancy and each new spill.
    pub regressions: Vec<String>,
}

fn damaged(cause: impl ToString) -> BaselineError {
    BaselineError::Damaged(words::printable(&cause.to_string()).into_owned())
}

fn labelled(figures: Figures, prefix: &str) -> impl Iterator<Item = (String, String)> {
    let Figures { sgprs, vgprs, agprs, lds_bytes, stack_bytes, dynamic_stack } = figures;
    let values = [
        ("VGPRs", vgprs.to_string()),
        ("AGPRs", agprs.to_string()),
        ("SGPRs", sgprs.to_string()),
        ("LDS", lds_bytes.to_string()),
        ("stack", stack_bytes.to_string()),
        ("dynamic stack", (if dynamic_stack { "yes" } else { "no" }).to_owned()),
    ];
    values.into_iter().map(move |(name, value)| (format!("{prefix}{name}"), value))
}

fn spill_counts(spills: Spills) -> [(&'static str, u32); 4] {
    [
        ("VGPR spills", spills.vgprs),
        ("SGPR spills", spills.sgprs),
        ("VGPR spills in a callee", spills.callee_vgprs),
        ("SGPR spills in a callee", spills.callee_sgprs),
    ]
}

fn differences(old: &Kernel, new: &schema::Kernel) -> Vec<String> {
    let all = |waves: u32, declared: Figures, needed: Figures, spills: Spills| {
        let spills = spill_counts(spills).map(|(name, number)| (name.to_owned(), number.to_string()));
        let figures = labelled(declared, "").chain(labelled(needed, "needed "));
        [("waves".to_owned(), waves.to_string())].into_iter().chain(figures).chain(spills)
    };
    let before = all(old.occupancy.waves, old.declared, old.needed, old.spills);
    let after = all(new.occupancy.waves, new.declared, new.needed, new.spills);
    let changed = before.zip(after).filter(|(before, after)| before != after);
    // A needed figure is worth a word only where it moves unlike the declared one.
    let lines = changed.map(|((name, before), (_, after))| format!("{name} {before} -> {after}"));
    lines.unique_by(|line| line.trim_start_matches("needed ").to_owned()).collect()
}

fn regressions(report: &Report, old: Option<&Kernel>, new: &schema::Kernel) -> Vec<String> {
    let waves_before = old.map_or(0, |old| old.occupancy.waves.min(old.occupancy.needed_waves));
    let waves = new.occupancy.safe_waves();
    let lost = (waves < waves_before).then(|| {
        format!(
            "lost occupancy, from {waves_before} to {}: {}",
            count(waves, "wave"),
            occupancy_cause(report, new)
        )
    });
    let spills =
        spill_counts(old.map(|old| old.spills).unwrap_or_default()).into_iter().zip(spill_counts(new.spills));
    let grown = spills.filter(|(before, after)| after.1 > before.1);
    let grown = grown.map(|((name, before), (_, after))| format!("{name} {before} -> {after}")).join(", ");
    let place = match &new.paths.spills[..] {
        [] => String::new(),
        path => format!("; the callee that spills most is at {}", words::path(report, path)),
    };
    let spilled = (!grown.is_empty()).then(|| format!("has new spills: {grown}{place}"));
    lost.into_iter().chain(spilled).map(|complaint| words::about_kernel(&new.id, &complaint)).collect()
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
        let baseline: Baseline = serde_json::from_str(&text).map_err(damaged)?;
        match baseline.kernels.iter().map(|kernel| &kernel.name).duplicates().next() {
            Some(name) => Err(damaged(format!("it lists the kernel @{name} twice"))),
            None => Ok(baseline),
        }
    }

    /// A kernel's figure shows only its worst callee, behind which another could begin to spill.
    fn hidden_spills(&self, report: &Report, said: &[&str]) -> Vec<String> {
        let old: BTreeMap<&str, OwnSpills> =
            self.functions.iter().filter_map(|f| Some((&*f.name, f.own?))).collect();
        let callees =
            report.functions.iter().filter(|f| f.kind == schema::FunctionKind::Function && f.reachable);
        let complain = |function: &schema::Function| {
            let (before, after) = (old.get(&*function.id.name).copied().unwrap_or_default(), function.own?);
            let kinds = [
                ("VGPR", before.vgpr_spills, after.vgpr_spills),
                ("SGPR", before.sgpr_spills, after.sgpr_spills),
            ];
            let grown = kinds.into_iter().filter(|(_, before, after)| after > before);
            let grown =
                grown.map(|(kind, before, after)| format!("{kind} spills {before} -> {after}")).join(", ");
            (!grown.is_empty())
                .then(|| format!("function {} has new spills: {grown}", words::full_name(&function.id)))
        };
        callees
            .filter(|function| said.binary_search(&&*function.id.name).is_err())
            .filter_map(complain)
            .collect()
    }

    pub fn compare(&self, report: &Report) -> Result<Comparison, BaselineError> {
        let mut remaining: BTreeMap<&str, &Kernel> =
            self.kernels.iter().map(|kernel| (&*kernel.name, kernel)).collect();
        let mut comparison = Comparison::default();
        let mut blamed = Vec::new();
        for new in &report.kernels {
            let old = remaining.remove(&*new.id.name);
            if let Some(theirs) =
                old.and_then(|old| old.processor.clone()).filter(|name| *name != new.processor)
            {
                return Err(BaselineError::OtherProcessor { theirs, ours: new.processor.clone() });
            }
            let change = old.map_or("new".to_owned(), |old| differences(old, new).join(", "));
            if !change.is_empty() {
                comparison.changes.push(format!("{}: {change}", words::label(&new.id)));
            }
            let before = old.map(|old| old.spills).unwrap_or_default();
            if new.spills.callee_vgprs > before.callee_vgprs || new.spills.callee_sgprs > before.callee_sgprs
            {
                blamed.extend(new.paths.spills.last().map(|step| &*step.function));
            }
            comparison.regressions.extend(regressions(report, old, new));
        }
        blamed.sort_unstable();
        comparison.regressions.extend(self.hidden_spills(report, &blamed));
        for failed in report.failed_kernels() {
            remaining.remove(&*failed.name);
            comparison
                .regressions
                .push(words::about_kernel(failed, "did not compile, so it cannot be compared"));
        }
        for old in remaining.into_values() {
            let demangled = old.demangled.clone().unwrap_or_else(|| old.name.clone());
            let id = schema::Identity { name: old.name.clone(), demangled, source: None };
            comparison.changes.push(format!("{}: gone", words::label(&id)));
        }
        Ok(comparison)
    }
}
