//! The spellings of a name that depend on no other name, and not on the demangler.

use super::syntax::{ANONYMOUS, Parts, Token, tokens};
use crate::model::Identity;

pub fn is_demangled(id: &Identity) -> bool {
    id.demangled != id.name && !id.demangled.is_empty()
}

/// LLVM's `'lambda0'(int)` and cpp_demangle's `{lambda(int)#2}` both become `lambda#2(int)`.
fn respell_lambdas(name: &str) -> String {
    let (mut text, mut open) = (String::new(), Vec::new());
    let mut words = tokens(name).into_iter().map(|token| token.text).peekable();
    while let Some(word) = words.next() {
        if word == "{" && words.next_if_eq(&"lambda").is_some() {
            text += "lambda";
            open.push(text.len());
        } else if word.starts_with('#')
            && let Some(place) = open.pop()
        {
            text.insert_str(place, word);
            words.next_if_eq(&"}");
        } else if let Some(number) = word.strip_prefix("'lambda").and_then(|rest| rest.strip_suffix('\'')) {
            text += &format!("lambda#{}", number.parse::<u32>().map_or(1, |number| u64::from(number) + 2));
        } else {
            text += word;
        }
    }
    text
}

/// Without its return type, anonymous namespaces, and a suffix such as ` (.intern.9f)`.
pub fn signature(id: &Identity) -> String {
    if !is_demangled(id) {
        return id.name.clone();
    }
    let suffix = id.demangled.rsplit_once(" (.").filter(|(_, suffix)| !suffix.starts_with('.'));
    let name = respell_lambdas(suffix.map_or(&id.demangled, |parts| parts.0));
    let Parts { scope, base, arguments } = Parts::of(&name);
    let name = [scope, base, arguments].concat().replace(&format!("{ANONYMOUS}::"), "");
    // cpp_demangle leaves a comma for an empty pack, and may part closing brackets.
    name.replace(", >", ">").replace(" >", ">")
}

/// Without parameters and casts.
pub fn plain(signature: &str) -> String {
    let is_shown = |token: &Token<'_>| token.parentheses == 0 && !matches!(token.text, "(" | ")");
    let shown: String = tokens(signature).into_iter().filter(is_shown).map(|token| token.text).collect();
    shown.trim_end().replace(" const::", "::")
}

/// What all instances and overloads share: `a::Grid::run`, for `void a::Grid<2>::run<int>(int*)`.
pub fn template(id: &Identity) -> String {
    if !is_demangled(id) {
        return id.name.clone();
    }
    let Parts { scope, base, .. } = Parts::of(&id.demangled);
    let is_shown = |token: &Token<'_>| token.angles + token.parentheses == 0 && !token.is_bracket;
    let scope: String = tokens(scope).into_iter().filter(is_shown).map(|token| token.text).collect();
    scope.replace(&format!("{ANONYMOUS}::"), "") + base
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_has_no_arguments() {
        for (demangled, right) in [
            ("void a::Grid<b::C<2>>::run<int>(int*)", "a::Grid::run"),
            ("(anonymous namespace)::k(int) (.intern.9f)", "k"),
        ] {
            assert_eq!(template(&Identity { demangled: demangled.to_owned(), ..Identity::default() }), right);
        }
    }

    #[test]
    fn both_demanglers_give_one_name() {
        for (demangled, right) in [
            ("void k<f(V<int>)::'lambda0'(int), (E)3>(int)", "k<f::lambda#2, 3>"),
            ("void k<f(V<int, >)::{lambda(int)#2}, (E)3>(int)", "k<f::lambda#2, 3>"),
            ("void k<A::f() const::{lambda(g()::{lambda()#3})#1}>()", "k<A::f::lambda#1>"),
            ("void f<int>(int (*)(int))::tile", "f<int>::tile"),
            ("(anonymous namespace)::Sum::operator()(int) const", "Sum::operator() const"),
            ("apply_operator() (.intern.9f)", "apply_operator"),
        ] {
            let id = Identity { demangled: demangled.to_owned(), ..Identity::default() };
            assert_eq!(plain(&signature(&id)), right);
        }
    }
}
