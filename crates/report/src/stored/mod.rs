//! JSON on disk: the pass's report, the command's list of reports, and the short baseline. One reader takes all three.

pub(crate) mod document;
mod short;
pub mod triton;
mod upgrade;

use std::io::{self, BufWriter, Write};

use itertools::Itertools;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::document::{ReportDocument, VERSION};
pub use self::short::write as write_short_baseline;
use crate::analysis::code_size::CodeSize;
use crate::model::Report;
use crate::wording::phrases::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The pass's, of one module.
    Single,
    List,
    /// It has only what a comparison needs, and leaves the demangled names empty.
    ShortBaseline,
}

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
    baseline: Option<IgnoredAny>,
}

#[derive(Serialize, Deserialize)]
struct List {
    version: u64,
    reports: Vec<ReportDocument>,
    #[serde(skip_deserializing)]
    code_size: CodeSize,
}

fn damaged(cause: impl ToString) -> StoredError {
    StoredError::Damaged(cause.to_string())
}

/// Whether a file that starts with these bytes may be JSON.
pub fn starts_like_json(head: &[u8]) -> bool {
    encoding_rs::UTF_8.decode(head).0.trim_start().starts_with('{')
}

/// Whether text is meant as a report, even if it no longer parses.
fn looks_like_report(text: &str) -> bool {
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

pub fn parse(bytes: &[u8]) -> Result<(Form, Vec<Report>), StoredError> {
    // A byte-order mark, if there is one, is dropped and decides between UTF-8 and UTF-16.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if !looks_like_report(&text) {
        return Err(StoredError::Foreign);
    }
    if is_malformed {
        return Err(damaged("it is not UTF-8 text"));
    }
    let outline: Outline = serde_json::from_str(&text).map_err(damaged)?;
    let form = match outline {
        Outline { baseline: Some(_), .. } => Form::ShortBaseline,
        Outline { reports: Some(_), .. } => Form::List,
        Outline { kernels: Some(_), .. } => Form::Single,
        _ if text.contains("\"declared\"") => return Err(damaged("it has no `kernels`")),
        _ => return Err(StoredError::Foreign),
    };
    check_version(
        outline.version.as_ref().and_then(Value::as_u64).ok_or_else(|| damaged("it has no version"))?,
    )?;
    let documents = match form {
        Form::ShortBaseline => return Ok((form, short::parse(&text).map_err(damaged)?)),
        Form::List => serde_json::from_str::<List>(&text).map_err(damaged)?.reports,
        Form::Single => vec![serde_json::from_str(&text).map_err(damaged)?],
    };
    Ok((form, documents.into_iter().map(read).try_collect()?))
}

fn read(document: ReportDocument) -> Result<Report, StoredError> {
    check_version(document.version)?;
    let mut report = Report::from(document);
    // A binary may have unnamed kernels, which share a symbol.
    let measured = report.kernels.iter().filter(|kernel| kernel.detail.is_some());
    if let Some(name) = measured.map(|kernel| &kernel.id.name).duplicates().next() {
        return Err(damaged(format!("it lists the kernel @{name} twice")));
    }
    upgrade::report(&mut report);
    Ok(report)
}

fn write_pretty(document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut out, document)?;
    out.write_all(b"\n").and_then(|()| out.flush())
}

pub fn write_single(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_pretty(&ReportDocument::from(report), out)
}

pub fn write_list(reports: &[Report], out: &mut dyn Write) -> io::Result<()> {
    let (code_size, reports) = (CodeSize::of(reports), reports.iter().map_into().collect());
    write_pretty(&List { version: VERSION, reports, code_size }, out)
}
