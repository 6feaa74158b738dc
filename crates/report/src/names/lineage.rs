//! What stays of a name when the source is edited, or is compiled elsewhere.

use itertools::Itertools;

use super::syntax::{Parts, tokens};
use super::{body, forms, labels};
use crate::model::Identity;

/// What compilers, and our cache, put before a hash or a number at the end of a name.
const MARKS: [&str; 6] = [".copy.", ".llvm.", ".intern.", ".static.", "__intern__", ".__uniq."];
const SHORTEST_HASH: usize = 8;

pub struct Lineage {
    /// The name and template arguments, without parameters, hashes and the numbers of lambdas.
    pub family: String,
    /// It has a number or a hash, so the same name may be another kernel's in the next build.
    pub is_numbered: bool,
    /// The lambda or functor that it launches.
    pub body: Option<String>,
    /// Unqualified, and without template arguments.
    pub base: String,
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn without_hash(name: &str) -> &str {
    MARKS
        .iter()
        .fold(name, |name, mark| name.rsplit_once(mark).filter(|it| is_hex(it.1)).map_or(name, |it| it.0))
}

fn unnumbered_word(word: &str) -> String {
    let is_digit = |letter: char| letter.is_ascii_digit();
    if ["lambda#", "#", "$_", "'unnamed"].iter().any(|start| word.starts_with(start)) {
        return word.replace(is_digit, "");
    }
    // OpenMP's kernels are __omp_offloading_DEVICE_FILE_FUNCTION_lLINE.
    if let Some(function) = word.strip_prefix("__omp_offloading_").and_then(|rest| rest.splitn(3, '_').nth(2))
    {
        return function.rsplit_once("_l").map_or(function, |parts| parts.0).to_owned();
    }
    let is_hash = |part: &str| part.len() >= SHORTEST_HASH && is_hex(part) && part.contains(is_digit);
    word.split('_').filter(|part| !is_hash(part.trim_start_matches('h'))).join("_")
}

fn unnumbered(plain: &str) -> String {
    tokens(plain).iter().map(|token| unnumbered_word(token.text)).collect()
}

/// `a::run` of `_ZN1a3runI...`, for a name that the demangler could not read.
fn leading_name(mangled: &str) -> Option<String> {
    let (mut rest, mut parts) = (mangled.strip_prefix("_Z")?.trim_start_matches(['N', 'L']), Vec::new());
    while let Some(digits @ 1..) = rest.find(|letter: char| !letter.is_ascii_digit()) {
        let (part, after) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        parts.push(part);
        rest = after.trim_start_matches('L');
    }
    (!parts.is_empty()).then(|| parts.join("::"))
}

impl Lineage {
    pub fn of(id: &Identity) -> Self {
        let (spellings, mut stem) = (labels::spellings(id), without_hash(&id.name));
        // LLVM numbers local namesakes when it links them.
        while let Some((start, _)) = stem.rsplit_once('.').filter(|parts| parts.1.parse::<u32>().is_ok()) {
            stem = without_hash(start);
        }
        let is_read = forms::is_demangled(id) && id.name.starts_with("_Z");
        let plain =
            if is_read { spellings.plain.clone() } else { leading_name(stem).unwrap_or(stem.to_owned()) };
        let family = unnumbered(&plain);
        let has_unread_lambda = !is_read && stem.starts_with("_Z") && stem.contains("Ul");
        Lineage {
            is_numbered: stem != id.name || family != plain || has_unread_lambda,
            body: body::candidates(&spellings.signature).first().map(|body| unnumbered(&forms::plain(body))),
            base: if stem.starts_with("_Z") { Parts::of(&family).base.to_owned() } else { family.clone() },
            family,
        }
    }
}
