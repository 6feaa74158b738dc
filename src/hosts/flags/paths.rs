//! Whether a word that no table explains may name a file.

use std::path::Path;

use crate::hosts::link_subject;

/// What flags put between a name and a value, and between the values of a list. A path may hold any of them too.
const SEPARATORS: [char; 4] = ['=', ',', ':', ';'];
/// In bytes. A longer text without a slash names no file.
const LONGEST_NAME: usize = 255;

/// Covers what does not exist yet, such as an output, and a name that was not UTF-8.
fn looks_like_path(word: &str) -> bool {
    let has_extension = word.split('.').skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
    has_extension || word.contains(['/', '@', char::REPLACEMENT_CHARACTER])
}

/// Every run of whole fields. Nothing tells which separators belong to a name.
fn candidates(word: &str) -> impl Iterator<Item = &str> {
    let starts = [0].into_iter().chain(word.match_indices(SEPARATORS).map(|(at, _)| at + 1));
    starts.map(|start| &word[start..]).flat_map(|rest| {
        let ends = rest.match_indices(SEPARATORS).map(|(at, _)| at).chain([rest.len()]);
        ends.take_while(|&end| end <= LONGEST_NAME).map(|end| &rest[..end])
    })
}

/// A folder, a pipe and a dangling link count as files.
pub fn may_name_file(word: &str) -> bool {
    may_name_file_in(Path::new(""), word)
}

pub(super) fn may_name_file_in(folder: &Path, word: &str) -> bool {
    let exists = |name: &str| !name.is_empty() && folder.join(name).symlink_metadata().is_ok();
    looks_like_path(word) || candidates(word).any(exists)
}

/// Whether it is bitcode, an object or an archive.
pub fn holds_code(path: &Path) -> bool {
    link_subject::starts_with(path, &[b"BC\xc0\xde", b"\xde\xc0\x17\x0b", b"\x7fELF", b"!<ar", b"!<th"])
}
