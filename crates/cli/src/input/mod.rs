//! From paths to reports of the kernels that the user asks for.

mod code_object;
mod demangle;
mod figures;
mod file;
mod kpack;
mod memory;
mod progress;
mod triton;
mod walk;

use std::path::{Path, PathBuf};

use amdgpu_rs_report::gate::budgets::Budgets;
use amdgpu_rs_report::gate::settings::Settings;
use amdgpu_rs_report::model::{Identity, Report, gpu_of_target, rows};
use amdgpu_rs_report::names::{self, Patterns};
use amdgpu_rs_report::wording::phrases::count;
use anyhow::{Result, bail};
pub use file::is_binary;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::arguments::Selection;
use crate::terminal::{self, quoted};
use file::Contents;
use progress::Progress;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Describe,
    /// GPU code that gives no figures is an error.
    Check,
    /// As JSON or CSV, which have no labels.
    Export,
    /// A short baseline will do.
    Compare,
}

pub struct Reader<'a> {
    selection: &'a Selection,
    kernels: Patterns,
    pub settings: Settings,
}

/// `gfx90a` takes any features, and `gfx90a:xnack-` any others.
fn is_for(report: &Report, gpu: &str) -> bool {
    let mut wanted = gpu.split(':');
    let (processor, ours) = (wanted.next(), gpu_of_target(&report.target).split(':').collect_vec());
    let has_processor = processor == ours.first().copied()
        || report.kernels.iter().any(|kernel| Some(&*kernel.processor) == processor);
    has_processor && wanted.all(|feature| ours.contains(&feature))
}

fn bitcode_notice(places: &[String]) -> Option<String> {
    let others = if places.len() > 1 {
        format!(" and {}", count(places.len() as u64 - 1, "other file"))
    } else {
        String::new()
    };
    Some(format!(
        "there is bitcode in '{}'{others}, which has no figures yet; name the library or program that is linked from it",
        places.first()?
    ))
}

/// An earlier report in a folder may be stale, so it yields to the files that it was made from.
fn add_copies(reports: &mut Vec<Report>, mut copies: Vec<Report>, purpose: Purpose) {
    let originals = reports.iter().map(|it| Path::new(&it.module)).into_group_map_by(|path| path.file_name());
    copies.retain(|copy| {
        let path = Path::new(copy.module.trim_start_matches("./"));
        let Some(namesakes) = originals.get(&path.file_name()) else { return true };
        if namesakes.iter().any(|it| it.ends_with(path) || path.ends_with(it.strip_prefix(".").unwrap_or(it)))
        {
            return false;
        }
        // A baseline's folder has often been moved, and a stale report in it would be lenient.
        if purpose == Purpose::Compare {
            terminal::warn(&format!(
                "a stored report of {} is skipped for {}",
                quoted(path),
                quoted(namesakes[0])
            ));
        }
        purpose != Purpose::Compare
    });
    reports.append(&mut copies);
}

/// Those that the pass gave when it wrote the report.
fn stored_warnings(report: &Report) -> impl Iterator<Item = String> {
    let errors = report.back_end_errors.iter().map(|error| format!("it does not compile: {error}"));
    report.warnings.iter().cloned().chain(errors).map(|text| format!("{}: {text}", report.module))
}

impl<'a> Reader<'a> {
    pub fn new(selection: &'a Selection, budgets: Budgets) -> Result<Self> {
        memory::report_exhaustion()?;
        let kernels = Patterns::new(selection.kernel.iter().map(String::as_str))?;
        Ok(Reader { selection, kernels, settings: Settings::load(selection.config.as_deref(), budgets)? })
    }

    /// `others` are the command's other inputs and its outputs. They do not count as part of a folder.
    pub fn read(&self, paths: &[PathBuf], others: &[PathBuf], purpose: Purpose) -> Result<Vec<Report>> {
        let inputs = walk::files(paths, others)?;
        let progress = Progress::new(inputs.iter().map(|input| input.size).sum());
        let mut results: Vec<_> =
            inputs.par_iter().map(|input| file::read(input, purpose, &progress)).collect();
        kpack::follow(&inputs, &mut results);
        drop(progress);

        let (mut all, mut errors) = (Contents::default(), Vec::new());
        for (number, (input, result)) in inputs.iter().zip(results).enumerate() {
            match result {
                Err(cause) => errors.push(format!("cannot use {}: {cause}", quoted(&input.path))),
                Ok(mut contents) => {
                    contents.reports.iter_mut().chain(&mut contents.copies).for_each(|it| it.input = number);
                    if input.is_named
                        && contents.kpack_references.is_empty()
                        && inputs.len() > 1
                        && contents.reports.is_empty()
                        && contents.bitcode.is_empty()
                        && contents.unread.is_empty()
                    {
                        terminal::warn(&format!("{} holds no GPU code", quoted(&input.path)));
                    }
                    all.append(contents);
                }
            }
        }
        if let Some(last) = errors.pop() {
            errors.iter().for_each(|error| terminal::error(error));
            bail!(last);
        }
        add_copies(&mut all.reports, all.copies, purpose);
        let bitcode = bitcode_notice(&all.bitcode.into_iter().dedup().collect_vec());
        let is_incomplete = !all.unread.is_empty() || all.needs_link && !all.has_linked_code;
        let mut unread = all.unread.into_iter().dedup().chain(bitcode).collect_vec();
        if all.reports.is_empty() {
            let paths = paths.iter().map(|path| quoted(path)).join(", ");
            let last = unread.pop().unwrap_or_else(|| format!("there is no GPU code in {paths}"));
            unread.iter().for_each(|notice| terminal::error(notice));
            bail!(last);
        }
        if purpose == Purpose::Check && is_incomplete {
            unread.iter().for_each(|notice| terminal::error(notice));
            bail!("not all GPU code can be checked; to check the rest, add --allow-unread");
        }
        let stored = all.reports.iter().filter(|_| purpose != Purpose::Compare).flat_map(stored_warnings);
        all.warnings.into_iter().chain(unread).chain(stored).for_each(|warning| terminal::warn(&warning));
        let unknown = rows(&all.reports).filter(|row| row.kernel.occupancy.is_none());
        for processor in unknown.map(|row| &row.kernel.processor).unique() {
            terminal::warn(&format!("this release cannot tell the occupancy of kernels on '{processor}'"));
        }
        demangle::fill_in(&mut all.reports);
        if purpose != Purpose::Export || !self.selection.kernel.is_empty() || self.selection.config.is_some()
        {
            names::assign(&mut all.reports);
        }
        Ok(all.reports)
    }

    /// A pattern that matches nothing is most often mistyped, or names a kernel that is gone.
    pub fn warn_of_unmatched(&self, builds: &[&[Report]]) {
        let unmatched = builds.iter().map(|build| self.settings.unmatched(build)).collect_vec();
        for pattern in unmatched[0].iter().filter(|pattern| unmatched.iter().all(|all| all.contains(pattern)))
        {
            terminal::warn(&format!("the pattern '{pattern}' in the settings file matches no kernel"));
        }
        let all = builds.iter().flat_map(|build| rows(build));
        let matched = all.flat_map(|row| self.kernels.matching(&row.kernel.id)).unique().collect_vec();
        for (_, pattern) in
            self.selection.kernel.iter().enumerate().filter(|given| !matched.contains(&given.0))
        {
            terminal::warn(&format!(
                "--kernel '{pattern}' matches no kernel; '*{pattern}*' would match a part of a name"
            ));
        }
        let reports = || builds.iter().copied().flatten();
        for gpu in self.selection.gpu.iter().filter(|gpu| !reports().any(|report| is_for(report, gpu))) {
            let present = reports().map(|report| gpu_of_target(&report.target)).unique().sorted().join(", ");
            terminal::warn(&format!("there is no code for --gpu '{gpu}', only for {present}"));
        }
    }

    pub fn is_selected(&self, kernel: &Identity) -> bool {
        self.selection.kernel.is_empty() || !self.kernels.matching(kernel).is_empty()
    }

    /// Applies the filters, and the launches of the settings file.
    pub fn select(&self, reports: Vec<Report>) -> Vec<Report> {
        self.select_by(reports, |id| self.is_selected(id))
    }

    /// The same for a baseline. It keeps the kernels whose names `new` lacks, since a selected one may have had them.
    pub fn select_old(&self, reports: Vec<Report>, new: &[Report]) -> Vec<Report> {
        let names: FxHashSet<_> = rows(new).map(|row| &row.kernel.id.name).collect();
        self.select_by(reports, |id| self.is_selected(id) || !names.contains(&id.name))
    }

    fn select_by(&self, mut reports: Vec<Report>, is_wanted: impl Fn(&Identity) -> bool) -> Vec<Report> {
        let Selection { kernel: patterns, gpu: gpus, .. } = self.selection;
        reports.retain_mut(|report| {
            if !gpus.is_empty() && !gpus.iter().any(|gpu| is_for(report, gpu)) {
                return false;
            }
            if !patterns.is_empty() {
                report.retain_kernels(&is_wanted);
            }
            self.settings.apply_launches(report);
            patterns.is_empty() || !report.kernels.is_empty() || report.failed().next().is_some()
        });
        reports
    }
}
