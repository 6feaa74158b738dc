//! Short forms of the names of kernels, functions and variables.

mod distinct;
mod syntax;

use amdgpu_rs_core::model::symbol::{SourceLine, Symbol};
use amdgpu_rs_core::text::printable;

pub(super) use self::distinct::{Label, Labels};
use self::syntax::{ANONYMOUS, Parts, Token, tokens};
use super::schema::Identity;

/// The longest name that a table row or a call path shows whole.
const LONGEST_NAME: usize = 72;

/// Replaces template arguments that stand more than `depth` deep with dots.
fn fold(name: &str, depth: usize) -> String {
    let shown = tokens(name).into_iter().filter(|token| token.angles <= depth);
    let opens_fold = |token: &Token<'_>| token.is_bracket && token.text == "<" && token.angles == depth;
    shown.map(|token| if opens_fold(&token) { "<..." } else { token.text }).collect()
}

/// Without its return type, its parameters and anonymous namespaces.
fn bare(demangled: &str) -> String {
    let Parts { scope, base, arguments } = Parts::of(demangled);
    let name = [scope, base, arguments].concat().replace(&format!("{ANONYMOUS}::"), "");
    let is_shown = |token: &Token<'_>| token.parentheses == 0 && !matches!(token.text, "(" | ")");
    let shown: String = tokens(&name).into_iter().filter(is_shown).map(|token| token.text).collect();
    shown.trim_end().to_owned()
}

/// A name without parameters that fits a line. Template arguments go next, the innermost first.
pub fn brief(id: &Identity) -> String {
    let name = if id.demangled == id.name { id.name.clone() } else { bare(&id.demangled) };
    let name = printable(&name);
    let fits = |text: &String| text.chars().count() <= LONGEST_NAME;
    [usize::MAX, 1, 0].into_iter().map(|depth| fold(&name, depth)).find(fits).unwrap_or_else(|| {
        let letters: Vec<char> = fold(&name, 0).chars().collect();
        format!("...{}", String::from_iter(&letters[letters.len() + 3 - LONGEST_NAME..]))
    })
}

pub fn located(text: String, id: &Identity) -> String {
    match &id.source {
        Some(source) => format!("{text} [{}:{}]", printable(&source.file), source.line),
        None => text,
    }
}

pub(super) fn spelled(id: &Identity) -> String {
    if id.demangled == id.name { format!("@{}", brief(id)) } else { brief(id) }
}

/// As the source names it, for reading.
pub fn label(id: &Identity) -> String {
    located(spelled(id), id)
}

/// As the IR names it too, for diagnostics.
pub fn full_name(id: &Identity) -> String {
    let source = id.source.as_ref().map(|at| SourceLine { file: at.file.clone(), line: at.line });
    let demangled = if id.demangled == id.name { id.name.clone() } else { brief(id) };
    printable(&Symbol { name: id.name.clone(), demangled, source }.to_string()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(demangled: &str) -> String {
        brief(&Identity { name: "_Z".to_owned(), demangled: demangled.to_owned(), source: None })
    }

    #[test]
    fn parameters_are_left_out() {
        assert_eq!(of("void f<int>(int (*)(int))::tile"), "f<int>::tile");
        assert_eq!(of("(anonymous namespace)::Sum::operator()(int) const"), "Sum::operator() const");
    }

    #[test]
    fn only_operators_are_taken_for_operators() {
        assert_eq!(of("apply_operator()"), "apply_operator");
        assert_eq!(of("apply_operator() (.intern.9f)"), "apply_operator");
        let long = "long, ".repeat(20);
        assert_eq!(of(&format!("bool V<{long}int>::operator<<int>(int)")), "V<...>::operator<<...>");
        assert_eq!(of(&format!("V<{long}int>::operator<(int)::tile")), "V<...>::operator<::tile");
    }

    #[test]
    fn long_names_lose_their_innermost_arguments_first() {
        let inner = "config<1u, 2u, 3u, 4u, 5u, 6u, 7u, 8u, 9u, 10u, 11u, 12u, 13u, 14u>";
        assert_eq!(of(&format!("void ns::scan<{inner}, int>(int*)")), "ns::scan<config<...>, int>");
        assert_eq!(of(&format!("void scan<{}int>(int*)", "long, ".repeat(20))), "scan<...>");
        assert_eq!(of(&"é".repeat(100)), format!("...{}", "é".repeat(69)));
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(of("a\n\u{1b}[2Jb"), "a\\n\\u{1b}[2Jb");
    }
}
