//! `amdgpu-record-launches`: the sizes and constants that a source's host code launches its kernels with, as settings.

mod arguments;
mod names;
mod sites;
mod toml;

use amdgpu_rs_report::output::Staging;

use crate::llvm::{Module, Refusal};
use crate::options::{FileKind, Files, ParameterError, Parameters};

#[derive(Clone, Debug)]
pub struct Options {
    pub files: Files,
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, ParameterError> {
        let given = Parameters::parse(text, &["toml="])?;
        if !given.has("toml") {
            return Err(ParameterError::Inconsistent("it needs toml=FILE".to_owned()));
        }
        Ok(Options { files: given.files() })
    }
}

pub fn run(module: &Module<'_>, options: &Options) -> Result<(), Refusal> {
    let text = toml::render(&module.source_path().to_string_lossy(), &sites::find(module));
    let mut staging = Staging::default();
    if let Some(path) = options.files.get(FileKind::Launches) {
        staging.add(path, text.as_bytes())?;
    }
    Ok(staging.commit()?)
}
