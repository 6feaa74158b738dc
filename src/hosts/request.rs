//! The text of `AMDGPU_RS_PASSES`. LLVM's parser is not used, since it ends a path at `,` `(` and `)`.

use std::ffi::OsStr;

use itertools::Itertools;
use thiserror::Error;

use crate::llvm::PassName;
use crate::options::split_element;

pub const LOWERING: &str = "amdgpu-lower-module-lds";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub name: PassName,
    pub parameters: String,
}

impl Request {
    pub fn spelling(&self) -> String {
        match (self.name.in_pipelines, self.parameters.as_str()) {
            (name, "") => name.to_owned(),
            (name, parameters) => format!("{name}<{parameters}>"),
        }
    }
}

#[derive(Debug, Error, PartialEq, Eq)]
pub enum RequestError {
    #[error("its value is not UTF-8")]
    NotText,
    #[error("'{0}' is not of the form name or name<parameters>")]
    Malformed(String),
    #[error("unknown pass '{name}'; the valid ones are: {valid}")]
    Unknown { name: String, valid: String },
}

/// The passes to run. Lowering comes first unless the text gives it a place.
pub fn parse(text: &OsStr, known: &[PassName]) -> Result<Vec<Request>, RequestError> {
    let request = |element: &str| {
        let (name, parameters) =
            split_element(element).ok_or_else(|| RequestError::Malformed(element.to_owned()))?;
        let name = known.iter().find(|known| known.in_pipelines == name).ok_or_else(|| {
            let valid = known.iter().map(|known| known.in_pipelines).join(", ");
            RequestError::Unknown { name: name.to_owned(), valid }
        })?;
        Ok(Request { name: *name, parameters: parameters.to_owned() })
    };
    let text = text.to_str().ok_or(RequestError::NotText)?;
    let mut requests: Vec<Request> = elements(text).into_iter().map(request).try_collect()?;
    if !requests.iter().any(|request| request.name.in_pipelines == LOWERING) {
        requests.insert(0, request(LOWERING)?);
    }
    Ok(requests)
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

    fn spellings(text: &str) -> Result<Vec<String>, String> {
        let known = [LOWERING, "use", "print<use>"].map(|name| PassName { in_pipelines: name, in_logs: "" });
        let requests = parse(OsStr::new(text), &known).map_err(|error| error.to_string())?;
        Ok(requests.iter().map(Request::spelling).collect())
    }

    #[test]
    fn lowering_always_runs() {
        assert_eq!(spellings(" ").unwrap(), [LOWERING]);
        assert_eq!(spellings("print<use>").unwrap(), [LOWERING, "print<use>"]);
        assert_eq!(
            spellings("use, amdgpu-lower-module-lds<a>,").unwrap(),
            ["use", "amdgpu-lower-module-lds<a>"]
        );
    }

    #[test]
    fn paths_keep_their_punctuation() {
        let first = "use<json=a, b (c)/<d>.json;html=e)>";
        assert_eq!(spellings(&format!("{first},use")).unwrap(), [LOWERING, first, "use"]);
    }

    #[test]
    fn says_what_is_wrong() {
        assert_eq!(spellings("use<a").unwrap_err(), "'use<a' is not of the form name or name<parameters>");
        let valid = "amdgpu-lower-module-lds, use, print<use>";
        assert_eq!(spellings("dce").unwrap_err(), format!("unknown pass 'dce'; the valid ones are: {valid}"));
    }
}
