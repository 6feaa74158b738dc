//! The parameters of `amdgpu-resource-usage`.

use std::path::{self, Path, PathBuf};

use amdgpu_rs_report::usage::budgets::Budgets;

use crate::options::{ParameterError, Parameters};

const KEYS: &[&str] = &[
    "json=",
    "html=",
    "baseline=",
    "max-lds=",
    "max-stack=",
    "max-vgprs=",
    "min-occupancy=",
    "allow-unbounded-stack",
    "annotate",
];

#[derive(Debug)]
pub struct Options {
    pub json: Option<PathBuf>,
    pub html: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    pub budgets: Budgets,
    pub annotate: bool,
}

/// Whether two paths name one file, which need not exist yet.
pub fn same_file(a: &Path, b: &Path) -> bool {
    let resolve = |path: &Path| path.canonicalize().or_else(|_| path::absolute(path)).ok();
    resolve(a) == resolve(b) && a.metadata().ok().is_none_or(|file| file.is_file())
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, ParameterError> {
        let given = Parameters::parse(text, KEYS)?;
        let file = |key| given.text(key).map(PathBuf::from);
        let options = Options {
            json: file("json"),
            html: file("html"),
            baseline: file("baseline"),
            budgets: Budgets {
                max_lds: given.number("max-lds", "a number of bytes", |_| true)?,
                max_stack: given.number("max-stack", "a number of bytes", |_| true)?,
                max_vgprs: given.number("max-vgprs", "a number of registers", |_| true)?,
                min_occupancy: given.number("min-occupancy", "a number of waves a SIMD", |_| true)?,
                allows_unbounded_stack: given.has("allow-unbounded-stack"),
            },
            annotate: given.has("annotate"),
        };
        let inconsistent = |message: &str| Err(ParameterError::Inconsistent(message.to_owned()));
        let mut others = options.json.iter().chain(&options.baseline);
        if options.html.as_ref().is_some_and(|html| others.any(|other| same_file(html, other))) {
            return inconsistent(
                "html= names the same file as json= or baseline=; give it a file of its own",
            );
        }
        if options.budgets.allows_unbounded_stack && options.budgets.max_stack.is_none() {
            return inconsistent("'allow-unbounded-stack' needs max-stack=");
        }
        Ok(options)
    }
}
