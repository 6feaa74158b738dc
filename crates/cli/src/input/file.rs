//! What one file holds.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use amdgpu_rs_code_object::{FileKind, Found, GpuCode, KpackReference, Piece, Unread, Window, find};
use amdgpu_rs_report::model::Report;
use amdgpu_rs_report::stored::{self, Form, StoredError};
use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::progress::Progress;
use super::walk::Input;
use super::{Purpose, code_object, triton};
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
    /// Some of that is surely GPU code, which has figures only in what is linked from it.
    pub needs_link: bool,
    /// A library or a program had GPU code.
    pub has_linked_code: bool,
    /// A sentence for each other place with GPU code that gives no figures.
    pub unread: Vec<String>,
    pub kpack_references: Vec<KpackReference>,
    /// The libraries that a kpack archive has code for.
    pub packed: Vec<String>,
    pub warnings: Vec<String>,
}

impl Contents {
    pub fn append(&mut self, other: Contents) {
        self.reports.extend(other.reports);
        self.copies.extend(other.copies);
        self.bitcode.extend(other.bitcode);
        self.needs_link |= other.needs_link;
        self.has_linked_code |= other.has_linked_code;
        self.unread.extend(other.unread);
        self.kpack_references.extend(other.kpack_references);
        self.packed.extend(other.packed);
        self.warnings.extend(other.warnings);
    }
}

/// Whether the file has a format that can hold GPU code, or is Triton's description of some.
pub fn is_binary(path: &Path) -> bool {
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    file.is_some_and(|file| Window::of_file(&file).is_ok_and(|window| !matches!(find(window), Ok(None))))
        || triton::is_tritons(path)
}

fn read_piece(piece: &Piece<'_>, path: &Path, kind: FileKind) -> Result<Contents> {
    let module = match &piece.member {
        Some(member) => format!("{}({member})", path.display()),
        None => path.display().to_string(),
    };
    let mut contents = Contents::default();
    let results = piece.read(|code| -> Result<()> {
        let mut skip = |what: &str| contents.unread.push(format!("'{module}' {what}"));
        match code {
            GpuCode::Object(window) => match code_object::read(window, &module, &mut contents.warnings)? {
                Some(report) => contents.reports.push(report),
                None => skip("holds code for a graphics runtime, which this release cannot read"),
            },
            GpuCode::Unread(Unread::Aks2) => skip("is an AOTriton archive, which this release cannot read"),
            GpuCode::Unread(Unread::Emptied) => {
                skip("has a section for GPU code whose contents were taken out")
            }
            GpuCode::Unread(_) if matches!(kind, FileKind::Linked | FileKind::Kpack) => {
                skip("holds SPIR-V or bitcode, which has no figures until a program loads it");
            }
            GpuCode::Unread(bitcode) => {
                contents.needs_link |= bitcode == Unread::Bitcode;
                contents.bitcode.push(module.clone());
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

fn read_pieces(found: &Found<'_>, path: &Path, done: impl Fn(u64) + Sync) -> Result<Contents> {
    let read = |piece: &Piece<'_>| read_piece(piece, path, found.kind).inspect(|_| done(piece.size()));
    let mut all = Contents { kpack_references: found.kpack_references.clone(), ..Contents::default() };
    // Collected first, so that the error is the same in every run.
    for contents in found.pieces.par_iter().map(read).collect::<Vec<_>>() {
        all.append(contents?);
    }
    Ok(all)
}

fn read_thin_member(path: &Path) -> Result<Contents> {
    ensure!(path.is_file(), "there is no such file");
    let file = File::open(path)?;
    let found = find(Window::of_file(&file)?)?.unwrap_or_default();
    ensure!(found.elsewhere.is_empty(), "it is a thin archive itself");
    read_pieces(&found, path, drop)
}

/// What a kpack archive has for one library, which goes by `name` there.
pub fn read_packed(archive: &Path, name: &str, library: &Path) -> Result<Option<Contents>> {
    let file = File::open(archive)?;
    let found = find(Window::of_file(&file)?)?.filter(|found| found.kind == FileKind::Kpack);
    let mut found = found.ok_or_else(|| anyhow!("it is damaged, or has another format"))?;
    found
        .pieces
        .retain_mut(|piece| piece.member.take().is_some_and(|it| KpackReference::library_of(&it) == name));
    (!found.pieces.is_empty()).then(|| read_pieces(&found, library, drop)).transpose()
}

fn read_binary(found: &Found<'_>, input: &Input, progress: &Progress) -> Result<Contents> {
    progress.advance(input.size.saturating_sub(found.pieces.iter().map(Piece::size).sum()));
    let mut contents = read_pieces(found, &input.path, |bytes| progress.advance(bytes))?;
    // In a folder, loose bitcode may as well be the host's, or a device library.
    contents.needs_link |= input.is_named && !contents.bitcode.is_empty();
    match (found.kind, &mut contents.reports[..]) {
        (FileKind::CodeObject, [report]) => triton::add_launch(report, &input.path, &mut contents.warnings)?,
        (FileKind::Linked, [_, ..]) => contents.has_linked_code = true,
        (FileKind::Kpack, _) => {
            let members = found.pieces.iter().filter_map(|piece| piece.member.as_deref());
            contents.packed = members.map(KpackReference::library_of).dedup().map_into().collect();
        }
        _ => {}
    }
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
                "it holds no GPU code: it is no code object, bundle, ELF or Windows file, archive or whole resource report"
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
