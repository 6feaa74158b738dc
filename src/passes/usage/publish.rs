//! What becomes of a report: warnings, the table, files, remarks, budgets and the baseline.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::slice::from_ref;

use amdgpu_rs_report::gate;
use amdgpu_rs_report::gate::comparison::Verdict;
use amdgpu_rs_report::gate::settings::Settings;
use amdgpu_rs_report::model::{Identity, Report, rows};
use amdgpu_rs_report::names;
use amdgpu_rs_report::output::{self, Staging};
use amdgpu_rs_report::render::order::{self, Order};
use amdgpu_rs_report::render::{Layout, changes, failures, html, table};
use amdgpu_rs_report::stored::{self, Form, StoredError};
use amdgpu_rs_report::wording::{findings, phrases};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::options::Options;
use super::remarks;
use crate::llvm::{Module, Refusal, demangle, tool};
use crate::options::FileKind;

/// In one write, so that parallel compilers do not mix their lines. A closed stream is no failure.
fn print(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// With the launches that the settings of a report in the same pipeline name.
pub fn print_table(report: &Report, options: Option<&Options>) -> Result<(), Refusal> {
    let config = options.and_then(|options| options.config.as_deref());
    let mut reports = [report.clone()];
    Settings::load(config, Default::default())?.apply_launches(&mut reports[0]);
    print(&table::render(&reports, &order::sorted(&reports, Order::Worst), Layout::WHOLE));
    Ok(())
}

pub fn warn(module: &Module<'_>, report: &Report, settings: &Settings) {
    let warn = |message: &str| module.warn(&format!("amdgpu-resource-usage: {message}"));
    report.warnings.iter().for_each(|warning| warn(warning));
    if tool::is_opt() {
        report
            .back_end_errors
            .iter()
            .for_each(|error| warn(&format!("this module does not compile: {error}")));
    } else if let Some(function) = report.failed().min_by_key(|function| !function.is_kernel()) {
        // This host goes on to generate code, and will state the errors itself.
        warn(&phrases::about(function, "could not be measured, because the back end stopped"));
    }
    for row in rows(from_ref(report)) {
        row.kernel
            .warnings()
            .filter(|it| !(it.kind().is_of_races() && settings.exempts_from_races(&row.kernel.id)))
            .for_each(|it| warn(&phrases::about_kernel(&row.kernel.id, &findings::with_id(row, it))));
    }
}

fn bad_baseline(path: &Path, cause: impl ToString) -> String {
    format!("cannot use the baseline '{}': {}", path.display(), cause.to_string())
}

fn read_baseline(path: &Path) -> Result<(Form, Vec<Report>), String> {
    let unreadable =
        |error: io::Error| bad_baseline(path, format!("{}; write one with json=FILE", error.kind()));
    let (form, mut reports) =
        stored::parse(&fs::read(path).map_err(unreadable)?).map_err(|error| match error {
            StoredError::Newer(_) => bad_baseline(path, error),
            _ => bad_baseline(path, format!("{error}; write a new one with json=FILE")),
        })?;
    for id in reports.iter_mut().flat_map(Report::identities_mut).filter(|id| id.demangled.is_empty()) {
        id.demangled = demangle(id.name.as_bytes());
    }
    names::assign(&mut reports);
    Ok((form, reports))
}

/// Something that the file at `path` has figures for, and that the report failed to measure.
fn figures_at_stake<'r>(path: &Path, report: &'r Report) -> Option<&'r Identity> {
    report.failed().next().filter(|_| !output::is_stream(path))?;
    let (_, earlier) = read_baseline(path).ok()?;
    let functions =
        earlier.iter().flat_map(|it| &it.functions).filter(|it| it.own.is_some()).map(|it| &it.id.name);
    let measured: FxHashSet<_> = rows(&earlier).map(|row| &row.kernel.id.name).chain(functions).collect();
    report.failed().map(|function| &function.id).find(|id| measured.contains(&id.name))
}

/// The folder must be there, so that a mistyped one does not make every source new.
fn is_new_to_its_folder(baseline: &Path) -> bool {
    let is_missing = baseline.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    is_missing && baseline.with_file_name(".").is_dir()
}

pub struct Publisher<'a> {
    options: &'a Options,
    settings: Settings,
    baseline: Option<(&'a Path, (Form, Vec<Report>))>,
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
        let report = &mut report.clone();
        self.settings.apply_launches(report);
        let mut failures = if self.options.has_checks { self.check(report)? } else { Vec::new() };
        let mut staging = Staging::default();
        if let Some(path) = self.options.files.get(FileKind::Json) {
            let is_baseline = self.baseline.as_ref().is_some_and(|(old, _)| output::overwrites(path, old));
            if let Some(id) = figures_at_stake(path, report) {
                failures.push(format!(
                    "'{}' is kept, because it has figures for {}, which did not compile this time; to replace it, \
                     remove it first",
                    path.display(),
                    phrases::full_name(id)
                ));
            } else if failures.is_empty() || !is_baseline {
                let mut json = Vec::new();
                stored::write_single(report, &mut json).expect("a vector takes any bytes");
                staging.add(path, &json)?;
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
                Err(format!("{} failed:{list}", phrases::count(failures.len() as u64, "check")).into())
            }
        }
    }

    /// Prints the changes since the baseline, and returns a sentence for each check that fails.
    fn check(&self, report: &Report) -> Result<Vec<String>, Refusal> {
        let (path, old) = self.baseline.as_ref().map(|(path, (_, reports))| (*path, &reports[..])).unzip();
        let mut outcome = gate::judge(&self.settings, old, from_ref(report))
            .map_err(|error| bad_baseline(path.unwrap_or(Path::new("")), error))?;
        for caveat in failures::caveats(&outcome) {
            print(&format!("note: amdgpu-resource-usage: {caveat}\n"));
        }
        if let (Some((path, (form, _))), Some(comparison)) = (&self.baseline, &mut outcome.comparison) {
            // A whole build's baseline also has the kernels of the other sources.
            comparison.changes.retain(|change| *form == Form::Single || change.verdict != Verdict::Gone);
            print(&match comparison.changes[..] {
                [] => format!("No kernel has changed since {}\n", path.display()),
                _ => format!(
                    "Changes since {}:\n{}",
                    path.display(),
                    changes::table(comparison, Layout::WHOLE)
                ),
            });
        }
        Ok(failures::sentences(&outcome).into_iter().map(|(_, sentence)| sentence).collect())
    }
}
