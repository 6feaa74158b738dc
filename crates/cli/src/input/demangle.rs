//! C++ names, spelled as LLVM spells them, so that one settings file serves the command and the pass.

use std::fmt;

use amdgpu_rs_report::model::Report;
use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Back references can make a short name stand for any amount of text.
const LONGEST_NAME: usize = 1 << 16;
const DEEPEST_NAME: u32 = 512;

const SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { Ok(()) }
    }
}

/// `(unsigned int)256` at the start of the text as `256u`, and the rest.
fn literal(text: &str) -> Option<(&str, &'static str, &str)> {
    let (rest, suffix) =
        SUFFIXES.iter().find_map(|(cast, suffix)| Some((text.strip_prefix(cast)?, *suffix)))?;
    let (number, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '-')?);
    (!number.is_empty()).then_some((number, suffix, rest))
}

fn respell(mut text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    while let Some(bracket) = text.find('(') {
        name += &text[..bracket];
        let (number, suffix, rest) = literal(&text[bracket..]).unwrap_or(("(", "", &text[bracket + 1..]));
        name.extend([number, suffix]);
        text = rest;
    }
    // Twice, since matches overlap in `> > >`.
    (name + text).replace("> >", ">>").replace("> >", ">>")
}

pub fn demangled(name: &str) -> Option<String> {
    let (name, suffix) = name.split_at(name.find('.').unwrap_or(name.len()));
    let options = ParseOptions::default().recursion_limit(DEEPEST_NAME);
    let symbol =
        Symbol::new_with_options(Some(name).filter(|name| name.starts_with("_Z"))?, &options).ok()?;
    let mut text = Bounded(String::new());
    symbol.structured_demangle(&mut text, &DemangleOptions::new().recursion_limit(DEEPEST_NAME)).ok()?;
    Some(if suffix.is_empty() { respell(&text.0) } else { format!("{} ({suffix})", respell(&text.0)) })
}

/// Each name once: a library has it for every GPU.
pub fn fill_in(reports: &mut [Report]) {
    let ids: Vec<_> =
        reports.iter_mut().flat_map(Report::identities_mut).filter(|id| id.demangled.is_empty()).collect();
    let names: FxHashSet<&str> = ids.iter().map(|id| &*id.name).collect();
    let known: FxHashMap<String, String> =
        names.into_par_iter().filter_map(|name| Some((name.to_owned(), demangled(name)?))).collect();
    for id in ids {
        id.demangled = known.get(&id.name).unwrap_or(&id.name).clone();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_spelled_as_llvm_cxxfilt_spells_them() {
        assert_eq!(demangled("_Z1kILj256ELln3EEvj").unwrap(), "void k<256u, -3l>(unsigned int)");
        assert_eq!(demangled("_Z1kI1aIS0_IiEEEvv").unwrap(), "void k<a<a<int>>>()");
        assert_eq!(demangled("_ZL1kv.intern.9f").unwrap(), "k() (.intern.9f)");
        assert_eq!(demangled("i"), None);
    }

    #[test]
    fn a_name_that_doubles_at_each_step_is_left_mangled() {
        let steps: String =
            "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars().map(|n| format!("S_IS{n}_S{n}_E")).collect();
        assert!(demangled(&format!("_Z1k1pIiiE{}", &steps[..30])).is_some());
        assert_eq!(demangled(&format!("_Z1k1pIiiE{steps}")), None);
    }
}
