//! The parameters of `amdgpu-resource-usage`.

use std::path::PathBuf;

use amdgpu_rs_report::gate::budgets::Budgets;

use crate::options::{Files, ParameterError, Parameters};

const KEYS: &[&str] = &[
    "json=",
    "html=",
    "baseline=",
    "max-lds=",
    "max-stack=",
    "max-vgprs=",
    "min-occupancy=",
    "max-spills=",
    "max-vgpr-spills=",
    "max-bank-ways=",
    "no-races",
    "config=",
    "allow-unbounded-stack",
    "allow-new-sources",
    "annotate",
    "no-checks",
];

#[derive(Clone, Debug)]
pub struct Options {
    pub files: Files,
    pub budgets: Budgets,
    /// Not among the files, since all sources of a build share it.
    pub config: Option<PathBuf>,
    pub allows_new_sources: bool,
    pub annotate: bool,
    /// Whether a launch or a budget of the settings file can fail the run.
    pub has_checks: bool,
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, ParameterError> {
        let given = Parameters::parse(text, KEYS)?;
        let options = Options {
            files: given.files(),
            budgets: Budgets {
                max_lds: given.number("max-lds", "a number of bytes", |_| true)?,
                max_stack: given.number("max-stack", "a number of bytes", |_| true)?,
                max_vgprs: given.number("max-vgprs", "a number of registers", |_| true)?,
                min_occupancy: given.number("min-occupancy", "a number of waves a SIMD", |_| true)?,
                max_spills: given.number("max-spills", "a number of registers", |_| true)?,
                max_vgpr_spills: given.number("max-vgpr-spills", "a number of registers", |_| true)?,
                max_bank_ways: given.number(
                    "max-bank-ways",
                    "a number of ways, where 1 is no conflict",
                    |_| true,
                )?,
                no_races: given.has("no-races").then_some(true),
                allow_unbounded_stack: given.has("allow-unbounded-stack").then_some(true),
            },
            config: given.text("config").map(PathBuf::from),
            allows_new_sources: given.has("allow-new-sources"),
            annotate: given.has("annotate"),
            has_checks: !given.has("no-checks"),
        };
        if given.has("allow-unbounded-stack") && !given.has("max-stack") && !given.has("config") {
            return Err(ParameterError::Inconsistent("'allow-unbounded-stack' needs max-stack=".to_owned()));
        }
        if options.allows_new_sources && !given.has("baseline") {
            return Err(ParameterError::Inconsistent("'allow-new-sources' needs baseline=".to_owned()));
        }
        if !options.has_checks && (options.budgets.has_limits() || given.has("baseline")) {
            return Err(ParameterError::Inconsistent(
                "'no-checks' allows no budget and no baseline".to_owned(),
            ));
        }
        Ok(options)
    }
}
