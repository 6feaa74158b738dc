//! The lambda or functor that a launcher runs. In Kokkos, RAJA and Thrust, that is what users call their kernel.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::forms::signature;
use super::syntax::{Parts, tokens};
use crate::model::{Identity, Report, Source};

const BUILT_IN: [&str; 12] = [
    "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "true", "false",
];
/// Arguments overlap, so their total length is that of the name times its depth.
const DEEPEST_ARGUMENT: usize = 16;

/// At any depth, each with its depth. Those in parameter lists are left out.
fn template_arguments(text: &str) -> Vec<(usize, &str)> {
    let (mut starts, mut found) = (Vec::new(), Vec::new());
    for token in tokens(text).into_iter().filter(|token| token.parentheses + token.others == 0) {
        let sign = if token.is_bracket || token.text == "," { token.text } else { "" };
        if matches!(sign, "," | ">")
            && let Some(start) = starts.pop()
            && starts.len() < DEEPEST_ARGUMENT
        {
            found.push((starts.len(), text[start..token.start].trim().trim_end_matches(" const")));
        }
        if matches!(sign, "," | "<") {
            starts.push(token.start + 1);
        }
    }
    found
}

/// The template arguments that may be the body, the likeliest first: lambdas, then classes from outside the
/// launcher's own namespace.
pub fn candidates(signature: &str) -> Vec<&str> {
    let Parts { scope, arguments, .. } = Parts::of(signature);
    let library = scope.split_inclusive("::").next();
    let ranked = template_arguments(arguments).into_iter().filter_map(|(depth, argument)| {
        let name = Parts::of(argument).base;
        let is_lambda = name.starts_with("lambda#") || name.starts_with("$_");
        let is_library = library.into_iter().chain(["std::"]).any(|scope| argument.starts_with(scope));
        let is_class = name.starts_with(char::is_alphabetic) && !BUILT_IN.contains(&name);
        // Without a namespace, a launcher's wrappers are only known by being outside the body.
        let depth = if is_lambda || library.is_some() { depth } else { DEEPEST_ARGUMENT - depth };
        (is_lambda || is_class && !is_library).then_some(((is_library, !is_lambda, depth), argument))
    });
    ranked.sorted_by_key(|ranked| ranked.0).map(|ranked| ranked.1).collect()
}

/// A quick test of a mangled name for `operator()`, which spares demangling most functions.
pub fn may_be_call_operator(name: &[u8]) -> bool {
    name.windows(3).any(|letters| matches!(letters, b"clE" | b"clI"))
}

/// Gives each launcher the line of its body's `operator()`, or of the first of several. `functions` is asked for
/// those that debug info describes, if they can be of use.
pub fn locate_bodies(report: &mut Report, functions: impl FnOnce() -> Vec<Identity>) {
    let operators = LazyCell::new(|| -> FxHashMap<String, Source> {
        let operators = functions().into_iter().filter_map(|function| {
            let signature = signature(&function);
            let name = Some(Parts::of(&signature)).filter(|name| name.base == "operator()")?;
            Some((name.scope.strip_suffix("::")?.to_owned(), function.source?))
        });
        operators.sorted_by_key(|(_, at)| (at.line, at.file.clone())).rev().collect()
    });
    let as_functions = report.functions.iter_mut().filter(|it| it.is_kernel()).map(|it| &mut it.id);
    for id in
        report.kernels.iter_mut().map(|it| &mut it.id).chain(as_functions).filter(|id| id.source.is_some())
    {
        if let Some(at) = candidates(&signature(id)).into_iter().find_map(|class| operators.get(class)) {
            id.source = Some(at.clone());
        }
    }
}
