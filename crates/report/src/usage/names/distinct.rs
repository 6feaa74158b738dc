//! Short labels that tell a set of names apart.

use amdgpu_rs_core::text::printable;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::syntax::{Parts, tokens};
use crate::usage::schema::Identity;

/// In letters. What tells a name from another is kept even if it is longer.
const LONGEST_SCOPE: usize = 32;
const LONGEST_ARGUMENTS: usize = 48;

/// The scope, which is empty unless it is needed, the unqualified name, and what follows it.
pub type Label = [String; 3];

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

    /// Keeps the pieces at forks, and as many after the last of them as fit.
    fn abridge(&self, text: &'n str, longest: usize) -> String {
        if text.chars().count() <= longest {
            return text.to_owned();
        }
        let (pieces, mut node) = (pieces(text), 0);
        let at_fork = |&piece: &&'n str| {
            let is_fork = self.branches[&node] > 1;
            node = self.nodes[&(node, piece)];
            is_fork
        };
        let mut kept = pieces.iter().map(at_fork).collect_vec();
        kept[0] = true;
        let width = |index: usize| pieces[index].chars().count();
        let mut length: usize = kept.iter().positions(|&is_kept| is_kept).map(width).sum();
        let next = kept.iter().rposition(|&is_kept| is_kept).map_or(0, |last| last + 1);
        for (index, is_kept) in kept.iter_mut().enumerate().skip(next) {
            length += width(index);
            *is_kept = length <= longest;
        }
        let shown = pieces.iter().zip(kept).map(|(piece, is_kept)| is_kept.then_some(*piece));
        shown.dedup_by(|a, b| a.is_none() && b.is_none()).map(|piece| piece.unwrap_or("…")).collect()
    }
}

fn parts(id: &Identity) -> Parts<'_> {
    if id.demangled == id.name { Parts::plain(&id.name) } else { Parts::of(&id.demangled) }
}

/// A label for each symbol. No two symbols have the same.
pub struct Labels<'n>(FxHashMap<(&'n str, &'n str), Label>);

fn key(id: &Identity) -> (&str, &str) {
    (&id.name, &id.demangled)
}

impl<'n> Labels<'n> {
    pub fn among(ids: impl IntoIterator<Item = &'n Identity>) -> Self {
        let ids: FxHashMap<_, _> = ids.into_iter().map(|id| (key(id), id)).collect();
        let names = ids.into_iter().map(|(key, id)| (parts(id), key));
        let names = names.sorted_by_key(|&(parts, key)| (parts.base, parts.scope, key)).collect_vec();
        let (mut labels, mut uses) = (FxHashMap::default(), FxHashMap::<String, usize>::default());
        for namesakes in names.chunk_by(|a, b| a.0.base == b.0.base) {
            let by_scope = namesakes.chunk_by(|a, b| a.0.scope == b.0.scope).collect_vec();
            let scopes = Forks::among(by_scope.iter().map(|overloads| overloads[0].0.scope));
            for overloads in &by_scope {
                let first = overloads[0].0;
                let needs_scope = by_scope.len() > 1 || first.is_operator();
                let scope =
                    if needs_scope { scopes.abridge(first.scope, LONGEST_SCOPE) } else { String::new() };
                let arguments = Forks::among(overloads.iter().map(|name| name.0.arguments));
                for &(parts, key) in *overloads {
                    let rest = arguments.abridge(parts.arguments, LONGEST_ARGUMENTS);
                    let mut label = [&scope, parts.base, &rest].map(|text| printable(text).into_owned());
                    // Names that differ only in their return type or their linkage.
                    let count = uses.entry(label.concat()).or_default();
                    *count += 1;
                    if *count > 1 {
                        label[2] += &format!(" #{count}");
                    }
                    labels.insert(key, label);
                }
            }
        }
        Labels(labels)
    }

    /// `id` must be among those that the labels were made for.
    pub fn of(&self, id: &'n Identity) -> &Label {
        &self.0[&key(id)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(names: &[impl ToString]) -> Vec<String> {
        let identity = |(index, name): (usize, String)| Identity {
            name: format!("_Z{index}"),
            demangled: name,
            source: None,
        };
        let ids = names.iter().map(ToString::to_string).enumerate().map(identity).collect_vec();
        let labels = Labels::among(&ids);
        ids.iter().map(|id| labels.of(id).concat()).collect()
    }

    #[test]
    fn a_scope_is_shown_where_it_tells_names_apart() {
        let names = ["a::run()", "b::run()", "run()", "(anonymous namespace)::run()", "V::operator()(int)"];
        assert_eq!(labels(&names), names);
        assert_eq!(labels(&["void a::f<int>(int)", "a::f(float)"]), ["f<int>(int)", "f(float)"]);
    }

    #[test]
    fn every_argument_that_differs_is_shown() {
        let same = "library::config, ".repeat(9);
        let names = ["int, @1", "int, @2", "long, @1", "long, @2"];
        assert_eq!(
            labels(&names.map(|name| format!("void k<{same}{}>()", name.replace('@', &same)))),
            ["k<…int, …1>()", "k<…int, …2>()", "k<…long, …1>()", "k<…long, …2>()"]
        );
    }

    #[test]
    fn names_that_read_alike_are_numbered() {
        assert_eq!(labels(&["int f<1>()", "long f<1>()"]), ["f<1>()", "f<1>() #2"]);
    }

    #[test]
    fn any_texts_get_labels_of_their_own() {
        let signs = ["a", "::", "<", ">", "(", ")", " ", "operator", "é", &"long_word".repeat(6)];
        let names = (0..4).map(|_| signs).multi_cartesian_product().map(|name| name.concat()).collect_vec();
        assert!(labels(&names).iter().all_unique());
    }
}
