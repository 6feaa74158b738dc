//! Keeps the outputs of a pipeline off each other, and off its inputs.
//!
//! A file may be named more than once only for one purpose, as when a report becomes the next baseline.

use std::path::{Path, PathBuf};

use amdgpu_rs_report::output::FileId;
use rustc_hash::FxHashMap;
use thiserror::Error;

use super::request::Request;
use crate::llvm::Module;
use crate::options::FileKind;

/// What is worth keeping most comes first.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    #[error("the input")]
    Input,
    #[error("the settings file")]
    Settings,
    #[error("the JSON report or baseline")]
    Report,
    #[error("part {0}")]
    Part(usize),
    #[error("the manifest")]
    Manifest,
    #[error("the HTML report")]
    Page,
    #[error("the launches")]
    Launches,
}

/// The files that requests name, each with its purposes.
pub struct NamedFiles(FxHashMap<FileId, Vec<Purpose>>);

fn files_of(request: &Request) -> Vec<(FileId, Purpose, PathBuf)> {
    let (files, parts) = match request {
        Request::SplitModule(options) => {
            (&options.files, (0..options.parts).map(|number| options.file(number)).collect())
        }
        Request::ResourceUsage(options) => (&options.files, Vec::new()),
        Request::RecordLaunches(options) => (&options.files, Vec::new()),
        _ => return Vec::new(),
    };
    let kinds = [
        (FileKind::Json, Purpose::Report),
        (FileKind::Baseline, Purpose::Report),
        (FileKind::Html, Purpose::Page),
        (FileKind::Manifest, Purpose::Manifest),
        (FileKind::Launches, Purpose::Launches),
    ];
    let named = kinds.into_iter().filter_map(|(kind, purpose)| Some((purpose, files.get(kind)?.to_owned())));
    let parts = parts.into_iter().enumerate().map(|(number, path)| (Purpose::Part(number), path));
    let settings = if let Request::ResourceUsage(options) = request { options.config.clone() } else { None };
    parts
        .chain(settings.map(|path| (Purpose::Settings, path)))
        .chain(named)
        .filter_map(|(purpose, path)| Some((FileId::of_output(&path)?, purpose, path)))
        .collect()
}

fn describe(kept: Purpose, written: Purpose, path: &Path) -> String {
    let key = match written {
        Purpose::Page if kept == Purpose::Report => {
            return "html= names the same file as json= or baseline=; give it a file of its own".to_owned();
        }
        Purpose::Report if kept == Purpose::Input => {
            return format!("json= or baseline= names the input, '{}'; use another name", path.display());
        }
        Purpose::Settings => return format!("config= names the input, '{}'", path.display()),
        Purpose::Input | Purpose::Report => FileKind::Json,
        Purpose::Part(_) => FileKind::PartPrefix,
        Purpose::Manifest => FileKind::Manifest,
        Purpose::Page => FileKind::Html,
        Purpose::Launches => FileKind::Launches,
    };
    format!("{written} would overwrite {kept}; give {}= another name", key.key())
}

impl NamedFiles {
    /// Looks at the file system as it is now, since writing a file changes its identity.
    pub fn new(requests: &[Request], module: &Module<'_>) -> Self {
        let inputs = [module.input_path(), module.source_path(), "/proc/self/fd/0".into()];
        let inputs = inputs.iter().filter_map(|path| Some((FileId::of_input(path)?, Purpose::Input)));
        let mut purposes: FxHashMap<FileId, Vec<Purpose>> = FxHashMap::default();
        for (id, purpose) in requests.iter().flat_map(files_of).map(|file| (file.0, file.1)).chain(inputs) {
            purposes.entry(id).or_default().push(purpose);
        }
        NamedFiles(purposes)
    }

    /// Refuses a request that names a file with another purpose.
    pub fn check(&self, request: &Request) -> Result<(), String> {
        let clash = files_of(request).into_iter().find_map(|(id, purpose, path)| {
            let &other = self.0.get(&id)?.iter().find(|&&other| other != purpose)?;
            Some(describe(purpose.min(other), purpose.max(other), &path))
        });
        clash.map_or(Ok(()), Err)
    }
}
