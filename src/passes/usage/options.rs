//! The parameters of `amdgpu-resource-usage`.

use amdgpu_rs_report::usage::budgets::Budgets;

use crate::options::{Files, ParameterError, Parameters};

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

#[derive(Clone, Debug)]
pub struct Options {
    pub files: Files,
    pub budgets: Budgets,
    pub annotate: bool,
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
                allows_unbounded_stack: given.has("allow-unbounded-stack"),
            },
            annotate: given.has("annotate"),
        };
        if options.budgets.allows_unbounded_stack && options.budgets.max_stack.is_none() {
            return Err(ParameterError::Inconsistent("'allow-unbounded-stack' needs max-stack=".to_owned()));
        }
        Ok(options)
    }
}
