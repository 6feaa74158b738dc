use std::path::Path;
use std::slice::from_ref;

use amdgpu_rs_report::usage::budgets::{self, Violation};
use amdgpu_rs_report::usage::diff::{self, Verdict};
use amdgpu_rs_report::usage::summary::{Row, Summary, gpu_of_target, rows};
use amdgpu_rs_report::usage::views::changes;
use amdgpu_rs_report::usage::words::{self, count};
use amdgpu_rs_report::usage::{banks, messages};
use anyhow::{Result, bail};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::arguments::Check;
use crate::input::{Lines, Reader};
use crate::terminal::{self, quoted};

fn in_file(summary: &Summary, message: &str) -> String {
    format!("{} ({}): {message}", summary.module, gpu_of_target(&summary.target))
}

fn at(row: Row<'_>, message: &str) -> String {
    format!("{} ({}): {message}", row.summary.module, row.gpu())
}

/// Such a baseline would let everything pass.
fn require_shared_gpu(path: &Path, old: &[Summary], new: &[Summary]) -> Result<()> {
    let [theirs, ours] =
        [old, new].map(|side| rows(side).map(|row| &row.kernel.processor).unique().sorted().collect_vec());
    if !theirs.is_empty() && !ours.is_empty() && !theirs.iter().any(|gpu| ours.contains(gpu)) {
        let [theirs, ours] = [theirs, ours].map(|gpus| gpus.iter().join(", "));
        bail!("the baseline {} was made for {theirs}, and this build is for {ours}", quoted(path));
    }
    Ok(())
}

/// Prints how many kernels changed, and returns a sentence for each that is worse or cannot be compared.
fn compare(path: &Path, old: &[Summary], new: &[Summary]) -> Result<Vec<String>> {
    let diff = diff::diff(old, new);
    terminal::print(&format!("{}\n", changes::headline(&diff)))?;
    if diff.unchanged == 0
        && diff.entries.iter().all(|entry| matches!(entry.verdict, Verdict::New | Verdict::Gone))
    {
        terminal::warn(&format!("no kernel of this build is in the baseline {}", quoted(path)));
    }
    let mut failures = Vec::new();
    let unmeasured: FxHashSet<&str> = old.iter().flat_map(Summary::failed).map(|one| &*one.id.name).collect();
    for entry in &diff.entries {
        let row = entry.row();
        failures.extend(messages::setbacks(entry).iter().map(|message| at(row, message)));
        if entry.verdict == Verdict::New && unmeasured.contains(&*row.kernel.id.name) {
            let complaint = "did not compile when the baseline was made, so it cannot be compared";
            failures.push(at(row, &words::about_kernel(&row.kernel.id, complaint)));
        }
    }
    for (summary, function, grown) in diff::spilling_functions(old, new) {
        let complaint = format!("has new spills: {}", messages::differences(&grown));
        failures.push(in_file(summary, &words::about_kind(function.kind, &function.id, &complaint)));
    }
    for summary in new {
        let complaint = "did not compile, so it cannot be compared";
        failures.extend(
            summary.failed().map(|one| in_file(summary, &words::about_kind(one.kind, &one.id, complaint))),
        );
    }
    Ok(failures)
}

pub fn passes(arguments: &Check) -> Result<bool> {
    let reader = Reader::new(&arguments.selection, arguments.budgets())?;
    let new = reader.read(&arguments.paths, arguments.baseline.as_slice(), Lines::Read)?;
    reader.warn_of_unmatched(&[&new]);
    let new = reader.select(new);
    let kernels = rows(&new).count() as u64;

    let mut failures = Vec::new();
    if let Some(path) = &arguments.baseline {
        let old = reader.read(from_ref(path), &arguments.paths, Lines::Skip)?;
        require_shared_gpu(path, &old, &new)?;
        failures = compare(path, &reader.select(old), &new)?;
    } else if !reader.settings.has_budgets() {
        terminal::warn("there is no budget and no baseline to hold the kernels to");
    }
    for summary in &new {
        failures.extend(budgets::violations(&reader.settings, summary).iter().map(
            |violation| match violation {
                Violation::Kernel(row, _) => at(*row, &messages::violation(violation)),
                Violation::NotCompiled(_) => in_file(summary, &messages::violation(violation)),
            },
        ));
    }
    let best_cases =
        new.iter().flat_map(|summary| budgets::best_cases(&reader.settings, summary)).collect_vec();
    messages::best_cases(&best_cases).inspect(|note| terminal::warn(note));
    banks::budget::caveat(&reader.settings, &new).inspect(|note| terminal::warn(note));
    if kernels == 0 && failures.is_empty() {
        bail!("there is no kernel to check");
    }

    let most = arguments.length.most();
    failures.iter().take(most).for_each(|failure| terminal::error(failure));
    let verdict = match failures.len() {
        0 => "all pass".to_owned(),
        all if all > most => {
            format!("{}. To see more than the first {most}, add --all", count(all as u64, "failure"))
        }
        all => count(all as u64, "failure"),
    };
    terminal::print(&format!("Checked {}: {verdict}\n", count(kernels, "kernel")))?;
    Ok(failures.is_empty())
}
