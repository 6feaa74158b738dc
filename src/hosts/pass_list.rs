//! The text of `AMDGPU_RS_PASSES`. LLVM's parser is not used, since it ends a path at `,` `(` and `)`.

use std::ffi::OsStr;

use itertools::Itertools;
use thiserror::Error;

use crate::options::{ParameterError, split_element};
use crate::passes::{PassKind, Request};

pub struct ListedPass<'t> {
    pub request: Request,
    pub spelling: &'t str,
}

#[derive(Debug, Error, PartialEq, Eq)]
pub enum ListError {
    #[error("its value is not UTF-8")]
    NotText,
    #[error("'{0}' is not of the form name or name<parameters>")]
    Malformed(String),
    #[error("unknown pass '{0}'; the valid ones are: {valid}", valid = valid_names())]
    Unknown(String),
    #[error("{1}")]
    Parameters(PassKind, ParameterError),
}

fn valid_names() -> String {
    PassKind::ALL.iter().map(|kind| kind.name().in_pipelines).join(", ")
}

impl ListError {
    /// The pass whose parameters are at fault.
    pub fn pass(&self) -> Option<PassKind> {
        if let Self::Parameters(kind, _) = self { Some(*kind) } else { None }
    }
}

fn entry(spelling: &str) -> Result<ListedPass<'_>, ListError> {
    let (name, parameters) =
        split_element(spelling).ok_or_else(|| ListError::Malformed(spelling.to_owned()))?;
    let kind = PassKind::named(name).ok_or_else(|| ListError::Unknown(name.to_owned()))?;
    let request = Request::parse(kind, parameters).map_err(|error| ListError::Parameters(kind, error))?;
    Ok(ListedPass { request, spelling })
}

fn is_for_host(spelling: &&str) -> bool {
    spelling.starts_with(PassKind::RecordLaunches.name().in_pipelines)
}

pub fn is_only_for_host(text: &OsStr) -> bool {
    let elements = elements(text.to_str().unwrap_or_default());
    !elements.is_empty() && elements.iter().all(is_for_host)
}

/// The passes for host code. The others' faults are for the device's half of the compile to report.
pub fn parse_for_host(text: &OsStr) -> Result<Vec<ListedPass<'_>>, ListError> {
    elements(text.to_str().unwrap_or_default()).into_iter().filter(is_for_host).map(entry).collect()
}

/// The passes for device code. Lowering comes first unless the text gives it a place.
pub fn parse(text: &OsStr) -> Result<Vec<ListedPass<'_>>, ListError> {
    let text = text.to_str().ok_or(ListError::NotText)?;
    let mut entries: Vec<ListedPass<'_>> = elements(text).into_iter().map(entry).try_collect()?;
    entries.retain(|entry| entry.request.kind() != PassKind::RecordLaunches);
    if !entries.iter().any(|entry| entry.request.kind() == PassKind::LowerLds) {
        entries.insert(0, entry(PassKind::LowerLds.name().in_pipelines)?);
    }
    Ok(entries)
}

/// Splits at each comma that comes before an element's `<`, or straight after a `>`.
fn elements(text: &str) -> Vec<&str> {
    let mut elements = Vec::new();
    let mut start = 0;
    for (end, _) in text.match_indices(',') {
        let element = text[start..end].trim();
        if !element.contains('<') || element.ends_with('>') {
            elements.push(element);
            start = end + 1;
        }
    }
    elements.push(text[start..].trim());
    elements.retain(|element| !element.is_empty());
    elements
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOWERING: &str = "amdgpu-lower-module-lds";
    const PRINTER: &str = "print<amdgpu-resource-usage>";

    fn spellings(text: &str) -> Result<Vec<&str>, String> {
        let entries = parse(OsStr::new(text)).map_err(|error| error.to_string())?;
        Ok(entries.iter().map(|entry| entry.spelling).collect())
    }

    #[test]
    fn lowering_always_runs() {
        assert_eq!(spellings(" ").unwrap(), [LOWERING]);
        assert_eq!(spellings(PRINTER).unwrap(), [LOWERING, PRINTER]);
        let overlay = "amdgpu-lower-module-lds<overlay>";
        assert_eq!(spellings(&format!("{PRINTER}, {overlay},")).unwrap(), [PRINTER, overlay]);
    }

    #[test]
    fn paths_keep_their_punctuation() {
        let first = "amdgpu-resource-usage<json=a, b (c)/<d>.json;html=e)>";
        assert_eq!(spellings(&format!("{first},{PRINTER}")).unwrap(), [LOWERING, first, PRINTER]);
    }

    #[test]
    fn says_what_is_wrong() {
        let error = |text| spellings(text).unwrap_err();
        assert_eq!(error("use<a"), "'use<a' is not of the form name or name<parameters>");
        assert!(
            error("dce").starts_with("unknown pass 'dce'; the valid ones are: amdgpu-lower-module-lds, ")
        );
        assert!(error("amdgpu-resource-usage<fast>").starts_with("unknown parameter 'fast'"));
    }
}
