//! What becomes of a report: warnings, the table, files, remarks, budgets and the baseline.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use amdgpu_rs_report::output::{self, Staging};
use amdgpu_rs_report::usage::baseline::Baseline;
use amdgpu_rs_report::usage::schema::{Identity, Report, Severity};
use amdgpu_rs_report::usage::settings::Settings;
use amdgpu_rs_report::usage::summary::Summary;
use amdgpu_rs_report::usage::{banks, budgets, html, messages, table, words};
use itertools::Itertools;

use super::options::Options;
use super::remarks;
use crate::llvm::{Module, Refusal, tool};
use crate::options::FileKind;

/// In one write, so that parallel compilers do not mix their lines. A closed stream is no failure.
fn print(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// With the launches that the settings of a report in the same pipeline name.
pub fn print_table(report: &Report, options: Option<&Options>) -> Result<(), Refusal> {
    let config = options.and_then(|options| options.config.as_deref());
    let mut summary = Summary::from(report.clone());
    Settings::load(config, Default::default())?.apply_launches(&mut summary);
    print(&table::render(summary.detail.as_deref().unwrap_or(report)));
    Ok(())
}

pub fn warn(module: &Module<'_>, report: &Report) {
    let warn = |message: &str| module.warn(&format!("amdgpu-resource-usage: {message}"));
    report.warnings.iter().for_each(|warning| warn(warning));
    if tool::is_opt() {
        report
            .back_end_errors
            .iter()
            .for_each(|error| warn(&format!("this module does not compile: {error}")));
    } else if let Some(function) = report.failed().min_by_key(|function| !function.is_kernel()) {
        // This host goes on to generate code, and will state the errors itself.
        warn(&words::about(function, "could not be measured, because the back end stopped"));
    }
    for kernel in &report.kernels {
        for finding in kernel.findings.iter().filter(|finding| finding.severity == Severity::Warning) {
            warn(&words::about_kernel(&kernel.id, &finding.message));
        }
    }
}

fn bad_baseline(path: &Path, cause: impl ToString) -> String {
    format!("cannot use the baseline '{}': {}", path.display(), cause.to_string())
}

fn read_baseline(path: &Path) -> Result<Baseline, String> {
    let unreadable =
        |error: io::Error| bad_baseline(path, format!("{}; write one with json=FILE", error.kind()));
    Baseline::parse(&fs::read(path).map_err(unreadable)?).map_err(|error| bad_baseline(path, error))
}

/// Something that the file at `path` has figures for, and that the report failed to measure.
fn figures_at_stake<'r>(path: &Path, report: &'r Report) -> Option<&'r Identity> {
    report.failed().next().filter(|_| !output::is_stream(path))?;
    let earlier = read_baseline(path).ok()?;
    let measured = earlier.measured();
    report.failed().map(|function| &function.id).find(|id| measured.contains(&*id.name))
}

/// The folder must be there, so that a mistyped one does not make every source new.
fn is_new_to_its_folder(baseline: &Path) -> bool {
    let is_missing = baseline.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    is_missing && baseline.with_file_name(".").is_dir()
}

pub struct Publisher<'a> {
    options: &'a Options,
    settings: Settings,
    baseline: Option<(&'a Path, Baseline)>,
}

impl<'a> Publisher<'a> {
    /// Reads the settings and the baseline, so that a bad one is refused before any time goes into measuring.
    pub fn new(options: &'a Options) -> Result<Self, Refusal> {
        let baseline = match options.files.get(FileKind::Baseline) {
            Some(path) if options.allows_new_sources && is_new_to_its_folder(path) => None,
            Some(path) => Some((path, read_baseline(path)?)),
            None => None,
        };
        let settings = Settings::load(options.config.as_deref(), options.budgets)?;
        Ok(Publisher { options, settings, baseline })
    }

    /// A run that fails still writes its reports, which explain it, but none over good figures.
    /// The module serves only to place remarks.
    pub fn publish(&self, module: &Module<'_>, report: &Report) -> Result<(), Refusal> {
        if let (Some(path), None) = (self.options.files.get(FileKind::Baseline), &self.baseline) {
            module.warn(&format!(
                "amdgpu-resource-usage: there is no baseline '{}' yet, so only the budgets apply to this source",
                path.display()
            ));
        }
        let mut summary = Summary::from(report.clone());
        self.settings.apply_launches(&mut summary);
        let report = summary.detail.as_deref().unwrap_or(report);
        let mut failures = self.check(&summary, report)?;
        let mut staging = Staging::default();
        if let Some(path) = self.options.files.get(FileKind::Json) {
            let is_baseline = self.baseline.as_ref().is_some_and(|(old, _)| output::overwrites(path, old));
            if let Some(id) = figures_at_stake(path, report) {
                failures.push(format!(
                    "'{}' is kept, because it has figures for {}, which did not compile this time; to replace it, \
                     remove it first",
                    path.display(),
                    words::full_name(id)
                ));
            } else if failures.is_empty() || !is_baseline {
                staging.add(path, report.to_json().as_bytes())?;
            }
        }
        if let Some(path) = self.options.files.get(FileKind::Html) {
            staging.add(path, html::render(report).as_bytes())?;
        }
        staging.commit()?;
        remarks::emit(module, report);
        match &failures[..] {
            [] => Ok(()),
            [failure] => Err(failure.as_str().into()),
            _ => {
                let list = failures.iter().map(|failure| format!("\n  {failure}")).join("");
                Err(format!("{} failed:{list}", words::count(failures.len() as u64, "check")).into())
            }
        }
    }

    /// Prints the changes since the baseline, and returns a sentence for each check that fails.
    fn check(&self, summary: &Summary, report: &Report) -> Result<Vec<String>, Refusal> {
        let violations = budgets::violations(&self.settings, summary);
        let mut failures = violations.iter().map(messages::violation).collect_vec();
        if let Some(note) = messages::best_cases(&budgets::best_cases(&self.settings, summary)) {
            print(&format!("note: amdgpu-resource-usage: {note}\n"));
        }
        if let Some(note) = banks::budget::caveat(&self.settings, std::slice::from_ref(summary)) {
            print(&format!("note: amdgpu-resource-usage: {note}\n"));
        }
        if let Some((path, baseline)) = &self.baseline {
            let comparison = baseline.compare(report).map_err(|error| bad_baseline(path, error))?;
            print(&messages::changes_since(path, &comparison.changes));
            failures.extend(comparison.regressions.iter().map(|loss| messages::regression(report, loss)));
        }
        Ok(failures)
    }
}
