//! Short labels that tell a set of names apart. Given as a pattern, a kernel's label selects it and no other of the set.

use std::sync::Arc;

use amdgpu_rs_core::text::printable;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::syntax::{Parts, tokens};
use super::{body, forms};
use crate::model::{Identity, Report, Spellings};

/// In letters. A longer name is abridged, but keeps what tells it from the others.
const LONGEST_NAME: usize = 72;
const LONGEST_SCOPE: usize = 32;
const LONGEST_ARGUMENTS: usize = 48;
/// Each label that has a gap is tried on all namesakes. Beyond this many, it gets a tag untried.
const MOST_NAMESAKES: usize = 1000;

pub(super) const GAP: &str = "…";

/// Each piece is a word with the signs after it, and is shown whole or not at all.
fn pieces(text: &str) -> Vec<&str> {
    let starts = tokens(text).into_iter().filter(|token| token.is_word()).map(|token| token.start);
    let edges = [0].into_iter().chain(starts).chain([text.len()]).dedup();
    edges.tuple_windows().map(|(start, end)| &text[start..end]).collect()
}

/// Texts as paths of pieces from one root, to find where each parts from the others.
#[derive(Default)]
struct Forks<'n> {
    nodes: FxHashMap<(usize, &'n str), usize>,
    branches: FxHashMap<usize, usize>,
}

impl<'n> Forks<'n> {
    fn among(texts: impl Iterator<Item = &'n str>) -> Self {
        let mut forks = Forks::default();
        for text in texts {
            let mut node = 0;
            for piece in pieces(text).into_iter().chain([""]) {
                let fresh = forks.nodes.len() + 1;
                node = *forks.nodes.entry((node, piece)).or_insert_with(|| {
                    *forks.branches.entry(node).or_default() += 1;
                    fresh
                });
            }
        }
        forks
    }

    /// Keeps the pieces at forks, and `body` or else as many after the last fork as fit.
    fn abridge(&self, text: &'n str, body: Option<&str>, longest: usize) -> String {
        if text.chars().count() <= longest {
            return text.to_owned();
        }
        let body = body.and_then(|body| text.find(body).map(|start| start..start + body.len()));
        let (pieces, mut node, mut start, mut is_in_name) = (pieces(text), 0, 0, false);
        let is_needed = |&piece: &&'n str| {
            let is_body = body.as_ref().is_some_and(|body| body.contains(&start));
            let is_needed = start == 0 || is_in_name || is_body || self.branches[&node] > 1;
            (node, start) = (self.nodes[&(node, piece)], start + piece.len());
            is_in_name =
                is_needed && (piece.ends_with("::") || piece.trim_end().chars().all(char::is_alphabetic));
            is_needed
        };
        let mut kept = pieces.iter().map(is_needed).collect_vec();
        let width = |index: usize| pieces[index].chars().count();
        let mut length: usize = kept.iter().positions(|&is_kept| is_kept).map(width).sum();
        let next = kept.iter().rposition(|&is_kept| is_kept).map_or(0, |last| last + 1);
        for (index, is_kept) in kept.iter_mut().enumerate().skip(next).take_while(|_| body.is_none()) {
            length += width(index);
            *is_kept = length <= longest;
        }
        let end = [">::", "::", ">", ")"]
            .into_iter()
            .find(|end| kept.last() == Some(&false) && text.ends_with(end));
        let shown = pieces.iter().zip(kept).map(|(piece, is_kept)| is_kept.then_some(*piece));
        let shown = shown.dedup_by(|a, b| a.is_none() && b.is_none());
        shown.map(|piece| piece.unwrap_or(GAP)).chain(end).collect()
    }
}

/// A hash of the mangled name (FNV-1a, which is fixed for good), for a label that would also select another kernel.
pub(super) fn tag(name: &str) -> String {
    let hash =
        name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x100_0193));
    format!(" #{hash:08x}")
}

/// Whether the label, as a pattern, matches the text.
fn selects(label: &str, text: &str) -> bool {
    let mut parts = label.split(['…', '*']);
    let (first, last) = (parts.next().unwrap_or_default(), parts.next_back());
    let Some(last) = last else { return label == text };
    let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// For names that are all different. Only kernels are selected by patterns, so only they need tags.
fn spell(ids: &[&Identity], are_kernels: bool) -> Vec<Spellings> {
    let signatures = ids.iter().map(|id| printable(&forms::signature(id)).into_owned()).collect_vec();
    let plain_of = |(id, signature): (&&Identity, &String)| match forms::is_demangled(id) {
        true => forms::plain(signature),
        false => signature.clone(),
    };
    let plains = ids.iter().zip(&signatures).map(plain_of).collect_vec();
    let uses = plains.iter().counts();
    let overloads = plains.iter().zip(&signatures).unique().counts_by(|(plain, _)| plain);
    let parts = (0..ids.len()).map(|index| match &plains[index] {
        plain if !forms::is_demangled(ids[index]) => Parts::plain(plain),
        plain => Parts::of(if overloads[plain] > 1 { &signatures[index] } else { plain }),
    });
    let (parts, mut labels) = (parts.collect_vec(), vec![<[String; 3]>::default(); ids.len()]);
    for namesakes in (0..ids.len()).into_group_map_by(|&index| parts[index].base).values() {
        let scopes = Forks::among(namesakes.iter().map(|&index| parts[index].scope));
        for siblings in namesakes.iter().copied().into_group_map_by(|&index| parts[index].scope).values() {
            let forks = Forks::among(siblings.iter().map(|&index| parts[index].arguments));
            for &index in siblings {
                let Parts { scope, base, arguments } = parts[index];
                let room = LONGEST_NAME.saturating_sub(scope.len() + base.len()).max(LONGEST_ARGUMENTS);
                let body = body::candidates(&signatures[index]).first().map(|body| forms::plain(body));
                let body = body.filter(|body| body.len() <= LONGEST_NAME);
                let scope_room = LONGEST_NAME.saturating_sub(base.len() + arguments.len()).max(LONGEST_SCOPE);
                let scope = scopes.abridge(scope, None, scope_room);
                let mut label = [scope, base.to_owned(), forks.abridge(arguments, body.as_deref(), room)];
                let text = label.concat();
                let is_selected = |&other: &usize| {
                    other != index && [&plains, &signatures].iter().any(|it| selects(&text, &it[other]))
                };
                if are_kernels
                    && (uses[&plains[index]] > 1 || text.contains(['…', '*', '[', '{', '?']))
                    && (namesakes.len() > MOST_NAMESAKES
                        || text.contains(['[', '{', '?'])
                        || namesakes.iter().any(is_selected))
                {
                    label[2] += &tag(&ids[index].name);
                }
                labels[index] = label;
            }
        }
    }
    let all = itertools::izip!(signatures.iter().cloned(), plains.iter().cloned(), labels);
    all.map(|(signature, plain, label)| Spellings { signature, plain, label }).collect()
}

fn set_spellings(mut ids: Vec<&mut Identity>, are_kernels: bool) {
    // A library has each name once for each GPU.
    let mut numbers = FxHashMap::default();
    let mut distinct = Vec::new();
    let mut positions = Vec::new();
    for id in &ids {
        positions.push(*numbers.entry(&id.name).or_insert_with(|| {
            distinct.push(&**id);
            distinct.len() - 1
        }));
    }
    let spellings = spell(&distinct, are_kernels).into_iter().map(Arc::new).collect_vec();
    ids.iter_mut().zip(positions).for_each(|(id, at)| id.spellings = Some(Arc::clone(&spellings[at])));
}

/// For functions or variables.
pub fn tell_apart<'i>(ids: impl Iterator<Item = &'i mut Identity>) {
    set_spellings(ids.collect(), false);
}

/// Labels the kernels and the functions of a build.
pub fn assign(reports: &mut [Report]) {
    let (mut kernels, mut functions) = (Vec::new(), Vec::new());
    for report in reports {
        kernels.extend(report.kernels.iter_mut().map(|kernel| &mut kernel.id));
        for function in &mut report.functions {
            (if function.is_kernel() { &mut kernels } else { &mut functions }).push(&mut function.id);
        }
    }
    set_spellings(kernels, true);
    set_spellings(functions, false);
}

/// Those that were assigned, or else those that it has on its own.
pub fn spellings(id: &Identity) -> Arc<Spellings> {
    id.spellings.clone().unwrap_or_else(|| Arc::new(spell(&[id], false).remove(0)))
}

pub fn label(id: &Identity) -> String {
    spellings(id).label.concat()
}
