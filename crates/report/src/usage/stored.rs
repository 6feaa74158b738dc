//! JSON on disk: one report of the pass, or the command's list of them.

use std::io::{self, Write};

use itertools::Itertools;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema::{Report, VERSION};
use super::summary::Summary;
use super::words::printable;

#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    #[error("it is no resource report")]
    Foreign,
    #[error("it is a truncated or damaged report: {}", printable(.0))]
    Damaged(String),
    #[error(
        "it is a report of version {0}, and this release reads up to version {VERSION}; update amdgpu-rs"
    )]
    Newer(u64),
}

#[derive(Deserialize)]
struct Outline {
    version: Option<Value>,
    kernels: Option<IgnoredAny>,
    reports: Option<IgnoredAny>,
}

#[derive(Serialize, Deserialize)]
struct List<Entry> {
    version: u64,
    reports: Vec<Entry>,
}

fn damaged(cause: impl ToString) -> StoredError {
    StoredError::Damaged(cause.to_string())
}

/// Whether a file that starts with these bytes may be JSON.
pub fn starts_like_json(head: &[u8]) -> bool {
    encoding_rs::UTF_8.decode(head).0.trim_start().starts_with('{')
}

/// Whether text is meant as a report, even if it no longer parses.
fn bears_our_marks(text: &str) -> bool {
    let has = |marks: [&str; 2]| marks.iter().all(|mark| text.contains(mark));
    has(["\"declared\"", "\"lds_bytes\""]) || has(["\"producer\"", "\"amdgpu-rs "])
}

fn check_version(version: u64) -> Result<(), StoredError> {
    match version {
        0 => Err(damaged("there is no version 0")),
        1..=VERSION => Ok(()),
        _ => Err(StoredError::Newer(version)),
    }
}

/// A report of a later release may have kinds that we do not know. Its figures still count, without their causes.
fn attach(summary: &mut Summary, detail: Option<Report>) {
    summary.detail = detail.map(|mut report| {
        report.kernels.sort_by(|a, b| a.id.name.cmp(&b.id.name));
        report.functions.sort_by(|a, b| a.id.name.cmp(&b.id.name));
        Box::new(report)
    });
}

pub fn parse(bytes: &[u8]) -> Result<Vec<Summary>, StoredError> {
    // A byte-order mark, if there is one, is dropped and decides between UTF-8 and UTF-16.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let refusal = |cause: String| if bears_our_marks(&text) { damaged(cause) } else { StoredError::Foreign };
    if is_malformed {
        return Err(refusal("it is not UTF-8 text".to_owned()));
    }
    let outline: Outline = serde_json::from_str(&text).map_err(|error| refusal(error.to_string()))?;
    if outline.kernels.is_none() && outline.reports.is_none() {
        let has_figures = text.contains("\"declared\"");
        return Err(if has_figures {
            refusal("it has no `kernels`".to_owned())
        } else {
            StoredError::Foreign
        });
    }
    if !bears_our_marks(&text) {
        return Err(StoredError::Foreign);
    }
    check_version(
        outline.version.as_ref().and_then(Value::as_u64).ok_or_else(|| damaged("it has no version"))?,
    )?;
    if outline.reports.is_none() {
        let mut summary: Summary = serde_json::from_str(&text).map_err(damaged)?;
        if let Some(name) = summary.kernels.iter().map(|kernel| &kernel.id.name).duplicates().next()
            && !summary.functions.is_empty()
        {
            return Err(damaged(format!("it lists the kernel @{name} twice")));
        }
        attach(&mut summary, serde_json::from_str(&text).ok());
        return Ok(vec![summary]);
    }
    let mut summaries = serde_json::from_str::<List<Summary>>(&text).map_err(damaged)?.reports;
    summaries.iter().try_for_each(|summary| check_version(summary.version))?;
    if summaries.iter().any(|summary| !summary.functions.is_empty()) {
        let whole = serde_json::from_str::<List<Value>>(&text).map_err(damaged)?.reports;
        for (summary, report) in summaries.iter_mut().zip(whole) {
            attach(summary, serde_json::from_value(report).ok());
        }
    }
    Ok(summaries)
}

pub fn write(summaries: &[Summary], mut out: impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Entry<'s> {
        Whole(&'s Report),
        Summary(&'s Summary),
    }
    let reports = summaries.iter().map(|one| one.detail.as_deref().map_or(Entry::Summary(one), Entry::Whole));
    serde_json::to_writer_pretty(&mut out, &List { version: VERSION, reports: reports.collect() })?;
    out.write_all(b"\n")
}
