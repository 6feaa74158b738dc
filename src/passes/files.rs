//! Refuses a bad settings file or baseline ahead of the pass that reads it, which runs after the optimizer.

use amdgpu_rs_report::output;

use super::file_clashes::NamedFiles;
use super::usage::{Options, Publisher};
use super::{PassKind, Request};
use crate::llvm::{Module, Refusal};
use crate::options::FileKind;

fn reader(request: &Request) -> Option<&Options> {
    let Request::ResourceUsage(options) = request else { return None };
    (options.config.is_some() || options.files.get(FileKind::Baseline).is_some()).then_some(options)
}

pub fn reads_any(request: &Request) -> bool {
    reader(request).is_some()
}

fn check_one(options: &Options, earlier: &[Request]) -> Result<(), Refusal> {
    let is_written_first = |baseline: &str| {
        earlier.iter().any(|request| {
            matches!(request, Request::ResourceUsage(other)
                if other.files.get(FileKind::Json).is_some_and(|json| json == baseline || output::overwrites(json, baseline.as_ref())))
        })
    };
    // A stream can be read only once.
    let mut options = options.clone();
    options.config.take_if(|config| output::is_stream(config));
    options.files.0.retain(|(_, path)| !output::is_stream(path.as_ref()) && !is_written_first(path));
    Publisher::new(&options).map(drop)
}

/// The error is the one that the pass would give, and comes with that pass.
pub fn check(requests: &[Request], module: &Module<'_>) -> Result<(), (PassKind, Refusal)> {
    let named = NamedFiles::new(requests, module);
    for (position, request) in requests.iter().enumerate() {
        let Some(options) = reader(request) else { continue };
        let checked = named
            .check(request)
            .map_err(Refusal::from)
            .and_then(|()| check_one(options, &requests[..position]));
        checked.map_err(|refusal| (request.kind(), refusal))?;
    }
    Ok(())
}
