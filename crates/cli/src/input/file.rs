//! What one file holds.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use amdgpu_rs_code_object::{Found, GpuCode, Piece, Window, find};
use amdgpu_rs_report::model::Report;
use amdgpu_rs_report::stored::{self, Form, StoredError};
use anyhow::{Result, anyhow, bail, ensure};
use rayon::prelude::*;

use super::progress::Progress;
use super::walk::Input;
use super::{Purpose, code_object};
use crate::terminal::quoted;

/// The most that is read into memory, of a report or from a pipe.
const LARGEST_WHOLE_FILE: u64 = 1 << 30;
const HEAD_BYTES: u64 = 4096;

#[derive(Default)]
pub struct Contents {
    pub reports: Vec<Report>,
    /// What the command wrote earlier, and was found in a folder.
    pub copies: Vec<Report>,
    /// The files and members that hold some.
    pub bitcode: Vec<String>,
    pub warnings: Vec<String>,
}

impl Contents {
    pub fn append(&mut self, other: Contents) {
        self.reports.extend(other.reports);
        self.copies.extend(other.copies);
        self.bitcode.extend(other.bitcode);
        self.warnings.extend(other.warnings);
    }
}

/// Whether the file has a format that can hold GPU code.
pub fn is_binary(path: &Path) -> bool {
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    file.is_some_and(|file| Window::of_file(&file).is_ok_and(|window| !matches!(find(window), Ok(None))))
}

fn read_piece(piece: &Piece<'_>, path: &Path) -> Result<Contents> {
    let module = match &piece.member {
        Some(member) => format!("{}({member})", path.display()),
        None => path.display().to_string(),
    };
    let mut contents = Contents::default();
    let results = piece.read(|code| -> Result<()> {
        match code {
            GpuCode::Bitcode => contents.bitcode.push(module.clone()),
            GpuCode::Object(window) => {
                let report = code_object::read(window, &module, &mut contents.warnings)?;
                contents.reports.push(report);
            }
        }
        Ok(())
    });
    match (
        results.map_err(Into::into).and_then(|results| results.into_iter().collect::<Result<()>>()),
        &piece.member,
    ) {
        (Ok(()), _) => Ok(contents),
        (Err(cause), Some(member)) => bail!("member '{member}': {cause}"),
        (Err(cause), None) => Err(cause),
    }
}

fn read_pieces(pieces: &[Piece<'_>], path: &Path, done: impl Fn(u64) + Sync) -> Result<Contents> {
    let read = |piece: &Piece<'_>| read_piece(piece, path).inspect(|_| done(piece.size()));
    let mut all = Contents::default();
    // Collected first, so that the error is the same in every run.
    for contents in pieces.par_iter().map(read).collect::<Vec<_>>() {
        all.append(contents?);
    }
    Ok(all)
}

fn read_thin_member(path: &Path) -> Result<Contents> {
    ensure!(path.is_file(), "there is no such file");
    let file = File::open(path)?;
    let found = find(Window::of_file(&file)?)?.unwrap_or_default();
    ensure!(found.elsewhere.is_empty(), "it is a thin archive itself");
    read_pieces(&found.pieces, path, drop)
}

fn read_binary(found: &Found<'_>, input: &Input, progress: &Progress) -> Result<Contents> {
    progress.advance(input.size.saturating_sub(found.pieces.iter().map(Piece::size).sum()));
    let mut contents = read_pieces(&found.pieces, &input.path, |bytes| progress.advance(bytes))?;
    for member in &found.elsewhere {
        let path = input.path.with_file_name("").join(OsStr::from_bytes(member));
        contents
            .append(read_thin_member(&path).map_err(|cause| anyhow!("member {}: {cause}", quoted(&path)))?);
    }
    Ok(contents)
}

fn read_report(window: Window<'_>, input: &Input, purpose: Purpose) -> Result<Contents> {
    let head = window.head(HEAD_BYTES)?;
    let is_too_large = window.size() > LARGEST_WHOLE_FILE;
    let parsed = match stored::starts_like_json(&head) {
        true if is_too_large => stored::parse(&head),
        true => stored::parse(&window.head(LARGEST_WHOLE_FILE)?),
        false => Err(StoredError::Foreign),
    };
    match parsed {
        Err(StoredError::Foreign) if !input.is_named => Ok(Contents::default()),
        Err(StoredError::Foreign) if head.is_empty() => bail!("it is empty"),
        _ if is_too_large => bail!("it is no binary, and larger than the 1 GiB that a report may have"),
        Err(StoredError::Foreign) => {
            bail!(
                "it holds no GPU code: it is no code object, bundle, ELF file, archive or whole resource report"
            )
        }
        Ok((Form::ShortBaseline, _)) if input.is_named && purpose != Purpose::Compare => {
            bail!("it is a short baseline, which serves only for --baseline and diff")
        }
        Ok((Form::Single, reports)) => Ok(Contents { reports, ..Contents::default() }),
        Ok((_, reports)) if input.is_named => Ok(Contents { reports, ..Contents::default() }),
        Ok((Form::ShortBaseline, _)) if purpose != Purpose::Compare => Ok(Contents::default()),
        parsed => Ok(Contents { copies: parsed?.1, ..Contents::default() }),
    }
}

pub fn read(input: &Input, purpose: Purpose, progress: &Progress) -> Result<Contents> {
    let (file, mut piped) = (File::open(&input.path)?, Vec::new());
    let window = if file.metadata()?.is_file() {
        Window::of_file(&file)?
    } else {
        (&file).take(LARGEST_WHOLE_FILE + 1).read_to_end(&mut piped)?;
        ensure!(piped.len() as u64 <= LARGEST_WHOLE_FILE, "at most 1 GiB is read from a pipe; name a file");
        Window::of_bytes(&piped)
    };
    match find(window)? {
        Some(found) => read_binary(&found, input, progress),
        None => read_report(window, input, purpose).inspect(|_| progress.advance(input.size)),
    }
}
