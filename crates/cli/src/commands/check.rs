use std::slice::from_ref;

use amdgpu_rs_report::gate;
use amdgpu_rs_report::model::{Report, Row, rows};
use amdgpu_rs_report::render::{changes, failures};
use amdgpu_rs_report::wording::findings;
use amdgpu_rs_report::wording::phrases::{about_kernel, count};
use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;

use crate::arguments::Check;
use crate::compile::Sources;
use crate::input::{Purpose, Reader};
use crate::terminal::{self, quoted};

/// As the pass gives them.
fn warn_of_findings(build: &[Report], most: usize) {
    let warnings =
        rows(build).flat_map(|row| row.kernel.warnings().map(move |it| (row, findings::with_id(row, it))));
    for (row, text) in warnings.take(most) {
        terminal::warn(&format!(
            "{} ({}): {}",
            row.report.module,
            row.gpu(),
            about_kernel(&row.kernel.id, &text)
        ));
    }
}

pub fn passes(arguments: &Check) -> Result<bool> {
    let reader = Reader::new(&arguments.selection, arguments.budgets())?;
    let sources = Sources::of(&arguments.inputs, &reader.settings)?;
    sources.require_success()?;
    ensure!(
        arguments.allow_unread || !sources.has_unread_code,
        "not all GPU code can be checked; to check the rest, add --allow-unread"
    );
    let purpose = if arguments.allow_unread { Purpose::Describe } else { Purpose::Check };
    let new = reader.read(&sources.paths, arguments.baseline.as_slice(), purpose)?;
    reader.warn_of_unmatched(&[&new]);
    let old =
        arguments.baseline.as_ref().map(|path| reader.read(from_ref(path), &sources.paths, Purpose::Compare));
    let old = old.transpose()?.map(|old| reader.select_old(old, &new));
    let new = reader.select(new);

    let outcome = gate::judge(&reader.settings, old.as_deref(), &new).map_err(|cause| {
        anyhow!(
            "cannot use the baseline {}: {cause}",
            arguments.baseline.iter().map(|it| quoted(it)).join("")
        )
    })?;
    let (failures, kernels, most) =
        (failures::sentences(&outcome), rows(&new).count() as u64, arguments.length.most());
    if failures.is_empty() {
        ensure!(kernels > 0, "there is no kernel to check");
        let is_held = |row: Row<'_>| reader.settings.budgets_for(&row.kernel.id).has_limits();
        ensure!(
            old.is_some() || arguments.allow_no_budget || rows(&new).any(is_held),
            "there is no budget and no baseline to hold these kernels to; give one, such as --max-vgpr-spills 0"
        );
    }
    if let Some(comparison) = &outcome.comparison {
        terminal::print(&format!("{}\n", changes::headline(comparison)))?;
    }
    warn_of_findings(&new, most);
    failures::caveats(&outcome).iter().for_each(|caveat| terminal::warn(caveat));
    failures.iter().take(most).for_each(|(place, sentence)| terminal::error(&format!("{place}: {sentence}")));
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
