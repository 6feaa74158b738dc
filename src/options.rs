//! The `key=value;flag` text between a pass name's angle brackets.

use std::path::Path;
use std::str::FromStr;

use itertools::Itertools;
use thiserror::Error;

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum ParameterError {
    #[error("unknown parameter '{key}'; the valid ones are: {valid}")]
    Unknown { key: String, valid: String },
    #[error("parameter '{0}' is given twice")]
    Repeated(String),
    #[error("parameter '{0}' takes no value")]
    UnwantedValue(String),
    #[error("parameter '{0}' needs a value, as in {0}=...")]
    MissingValue(String),
    #[error("'{value}' is not a valid value for '{key}'; expected {expected}")]
    BadValue { key: String, value: String, expected: String },
    /// Parameters that are missing or do not go together.
    #[error("{0}")]
    Inconsistent(String),
}

/// The name and parameters of `name` or `name<parameters>`. A printer's name is `print<analysis>`.
pub fn split_element(element: &str) -> Option<(&str, &str)> {
    let printed = element.strip_prefix("print<").and_then(|rest| rest.find('>'));
    let name_end = printed.map(|end| "print<>".len() + end).or_else(|| element.find('<'));
    match element.split_at(name_end.unwrap_or(element.len())) {
        (name, "") => Some((name, "")),
        (name, rest) => Some((name, rest.strip_prefix('<')?.strip_suffix('>')?)),
    }
}

/// A parameter that names a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Json,
    Html,
    Baseline,
    Manifest,
    Launches,
    /// What the names of a split module's parts start with.
    PartPrefix,
}

impl FileKind {
    const ALL: [Self; 6] =
        [Self::Json, Self::Html, Self::Baseline, Self::Manifest, Self::Launches, Self::PartPrefix];

    pub fn key(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Html => "html",
            Self::Baseline => "baseline",
            Self::Manifest => "manifest",
            Self::Launches => "toml",
            Self::PartPrefix => "out",
        }
    }
}

/// The files that a pass is given, in the user's order, on which their labels depend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files(pub Vec<(FileKind, String)>);

impl Files {
    pub fn get(&self, kind: FileKind) -> Option<&Path> {
        self.0.iter().find(|(given, _)| *given == kind).map(|(_, path)| Path::new(path))
    }
}

/// Parameters whose keys are known to be valid.
pub struct Parameters<'a>(Vec<(&'a str, Option<&'a str>)>);

impl<'a> Parameters<'a> {
    /// `valid` lists the keys; one that ends in `=` takes a value.
    pub fn parse(text: &'a str, valid: &[&str]) -> Result<Self, ParameterError> {
        let mut given: Vec<(&str, Option<&str>)> = Vec::new();
        for entry in text.split(';').filter(|entry| !entry.is_empty()) {
            let (key, value) = entry.split_once('=').map_or((entry, None), |(key, value)| (key, Some(value)));
            let Some(spelling) = valid.iter().find(|spelling| spelling.trim_end_matches('=') == key) else {
                let valid = if valid.is_empty() { "none".to_owned() } else { valid.join(", ") };
                return Err(ParameterError::Unknown { key: key.to_owned(), valid });
            };
            match (spelling.ends_with('='), value) {
                (true, None | Some("")) => return Err(ParameterError::MissingValue(key.to_owned())),
                (false, Some(_)) => return Err(ParameterError::UnwantedValue(key.to_owned())),
                _ if given.iter().any(|(earlier, _)| *earlier == key) => {
                    return Err(ParameterError::Repeated(key.to_owned()));
                }
                _ => given.push((key, value)),
            }
        }
        Ok(Self(given))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(given, _)| *given == key)
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|(given, _)| *given == key).and_then(|(_, value)| *value)
    }

    pub fn files(&self) -> Files {
        let file = |&(key, path): &(&str, Option<&str>)| {
            Some((FileKind::ALL.into_iter().find(|kind| kind.key() == key)?, path?.to_owned()))
        };
        Files(self.0.iter().filter_map(file).collect())
    }

    /// A value that parses as `T` and is `acceptable`; `expected` describes such values to the user.
    pub fn number<T: FromStr>(
        &self,
        key: &str,
        expected: &str,
        acceptable: impl Fn(&T) -> bool,
    ) -> Result<Option<T>, ParameterError> {
        self.convert(key, expected, |text| text.parse().ok().filter(&acceptable))
    }

    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, ParameterError> {
        let expected = format!("one of {}", choices.iter().map(|(name, _)| name).join(", "));
        self.convert(key, &expected, |text| {
            choices.iter().find(|(name, _)| *name == text).map(|found| found.1)
        })
    }

    fn convert<T>(
        &self,
        key: &str,
        expected: &str,
        convert: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, ParameterError> {
        let bad = |value: &str| ParameterError::BadValue {
            key: key.to_owned(),
            value: value.to_owned(),
            expected: expected.to_owned(),
        };
        self.text(key).map(|text| convert(text).ok_or_else(|| bad(text))).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &[&str] = &["parts=", "out=", "fast"];

    fn error(text: &str) -> String {
        Parameters::parse(text, VALID).err().unwrap().to_string()
    }

    #[test]
    fn reads_flags_and_values() {
        let parameters = Parameters::parse("fast;out=a=b c;parts=4", VALID).unwrap();
        assert!(parameters.has("fast"));
        assert_eq!(parameters.text("out"), Some("a=b c"));
        assert_eq!(parameters.number::<u32>("parts", "a count", |_| true), Ok(Some(4)));
    }

    #[test]
    fn splits_names_from_parameters() {
        assert_eq!(split_element("a"), Some(("a", "")));
        assert_eq!(split_element("a<b=<c>>"), Some(("a", "b=<c>")));
        assert_eq!(split_element("print<a>"), Some(("print<a>", "")));
        assert_eq!(split_element("print<a><b>"), Some(("print<a>", "b")));
        assert_eq!(split_element("a<b"), None);
    }

    #[test]
    fn says_what_is_wrong() {
        assert_eq!(error("slow"), "unknown parameter 'slow'; the valid ones are: parts=, out=, fast");
        assert_eq!(error("fast=1"), "parameter 'fast' takes no value");
        assert_eq!(error("out="), "parameter 'out' needs a value, as in out=...");
        assert_eq!(error("fast;fast"), "parameter 'fast' is given twice");
        let bad = Parameters::parse("out=c", VALID).unwrap().choice("out", &[("a", 1), ("b", 2)]);
        assert_eq!(bad.unwrap_err().to_string(), "'c' is not a valid value for 'out'; expected one of a, b");
    }
}
