//! Short forms of the names of kernels, functions and variables.

use amdgpu_rs_core::model::symbol::{SourceLine, Symbol};
use amdgpu_rs_core::text::printable;

use super::schema::Identity;

/// The longest name that a table row or a call path shows whole.
const LONGEST_NAME: usize = 72;

/// Replaces what stands more than `depth` brackets deep with dots.
fn fold(name: &str, [open, close]: [char; 2], depth: usize) -> String {
    let (mut folded, mut level) = (String::new(), 0);
    for c in name.chars() {
        level -= usize::from(c == close && level > 0);
        if level <= depth {
            folded.push(c);
        }
        level += usize::from(c == open);
        folded += if c == open && level == depth + 1 { "..." } else { "" };
    }
    folded
}

/// A name without parameters that fits a line. Template arguments go next, the innermost first.
pub fn brief(id: &Identity) -> String {
    let mut name = printable(&id.demangled).into_owned();
    if id.demangled != id.name {
        let plain = name.trim_start_matches("void ").replace("(anonymous namespace)::", "");
        let pieces = plain.split("operator()").map(|piece| fold(piece, ['(', ')'], 0).replace("(...)", ""));
        name = pieces.collect::<Vec<_>>().join("operator()");
    }
    let fits = |text: &String| text.chars().count() <= LONGEST_NAME;
    [usize::MAX - 1, 1, 0].into_iter().map(|depth| fold(&name, ['<', '>'], depth)).find(fits).unwrap_or_else(
        || {
            let letters: Vec<char> = fold(&name, ['<', '>'], 0).chars().collect();
            format!("...{}", String::from_iter(&letters[letters.len() + 3 - LONGEST_NAME..]))
        },
    )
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
