//! `amdgpu-resource-usage` and its printer: what each kernel uses, and why.

mod analysis;
mod annotate;
mod code_object;
mod options;
mod program;
mod remarks;

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;

use amdgpu_rs_report::usage::baseline::{Baseline, Comparison};
use amdgpu_rs_report::usage::schema::Report;
use amdgpu_rs_report::usage::{html, table, words};
use itertools::Itertools;

use super::Shared;
use crate::llvm::{Changed, Host, Module, Pass, Refusal};
use crate::options::{ParameterError, Parameters};
use crate::output::Staging;
use analysis::Analyzer;
pub use analysis::Cache;
use annotate::Annotations;
use options::Options;
pub use program::group_size;

struct ResourceUsage {
    options: Options,
    shared: Rc<Shared>,
}

struct Printer(Rc<Shared>);

pub fn create(parameters: &str, shared: &Rc<Shared>) -> Result<Box<dyn Pass>, ParameterError> {
    let options = Options::parse(parameters)?;
    shared.wants_lds_map.set(true);
    Ok(Box::new(ResourceUsage { options, shared: shared.clone() }))
}

pub fn create_printer(parameters: &str, shared: &Rc<Shared>) -> Result<Box<dyn Pass>, ParameterError> {
    Parameters::parse(parameters, &[])?;
    shared.wants_lds_map.set(true);
    Ok(Box::new(Printer(shared.clone())))
}

/// In one write, so that parallel compilers do not mix their lines. A closed stream is no failure.
fn print(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

impl Pass for Printer {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        print(&table::render(&*Analyzer::new(module, host, &self.0).current_report()?));
        Ok(Changed::No)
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

fn print_changes(path: &Path, comparison: &Comparison) {
    print(&match &comparison.changes[..] {
        [] => format!("No kernel has changed since {}\n", path.display()),
        changes => format!("Changes since {}:\n  {}\n", path.display(), changes.join("\n  ")),
    });
}

impl ResourceUsage {
    /// A run that fails still writes its reports, which explain it, but leaves its baseline as it was.
    fn write(&self, report: &Report, has_failed: bool) -> Result<(), Refusal> {
        let Options { json, html, baseline, .. } = &self.options;
        let is_kept =
            |path: &Path| has_failed && baseline.as_ref().is_some_and(|old| options::same_file(old, path));
        let mut staging = Staging::default();
        if let Some(path) = json.as_ref().filter(|path| !is_kept(path)) {
            staging.add(path, report.to_json().as_bytes())?;
        }
        if let Some(path) = html {
            staging.add(path, html::render(report).as_bytes())?;
        }
        Ok(staging.commit()?)
    }
}

impl Pass for ResourceUsage {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        let baseline = match &self.options.baseline {
            Some(path) => Some((path, read_baseline(path)?)),
            None => None,
        };
        let analyzer = Analyzer::new(module, host, &self.shared);
        let (report, annotations) = if self.options.annotate {
            annotate::plan(module, &analyzer)?
        } else {
            (analyzer.current_report()?, Annotations::default())
        };

        let mut failures = self.options.budgets.violations(&report);
        if let Some((path, baseline)) = baseline {
            let comparison = baseline.compare(&report).map_err(|error| bad_baseline(path, error))?;
            print_changes(path, &comparison);
            failures.extend(comparison.regressions);
        }
        self.write(&report, !failures.is_empty())?;
        remarks::emit(module, &report);
        match &failures[..] {
            [] => Ok(annotations.apply_and_remark(module)),
            [failure] => Err(failure.as_str().into()),
            _ => {
                let list = failures.iter().map(|failure| format!("\n  {failure}")).join("");
                Err(format!("{} failed:{list}", words::count(failures.len() as u64, "check")).into())
            }
        }
    }
}
