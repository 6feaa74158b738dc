//! The structure of a demangled C++ name, as far as shortening it needs. Any text is accepted.

pub const ANONYMOUS: &str = "(anonymous namespace)";

/// The longer of two that start alike comes first.
const OPERATORS: [&str; 14] =
    ["()", "[]", "<=>", "<<=", ">>=", "->*", "->", "<<", ">>", "<=", ">=", "<", ">", " new[]"];
const QUALIFIERS: [&str; 3] = ["const", "volatile", "restrict"];

/// A word, the name of an operator, or a sign.
#[derive(Clone, Copy, Debug)]
pub struct Token<'n> {
    pub text: &'n str,
    pub start: usize,
    /// The brackets of each kind around it. A bracket is outside itself.
    pub angles: usize,
    pub parentheses: usize,
    pub others: usize,
    pub is_bracket: bool,
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || "_$'~#".contains(c) || !c.is_ascii()
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(is_letter) || self.text == ANONYMOUS
    }
}

/// The length of what names the operator, in the text after the keyword.
fn operator_length(text: &str) -> usize {
    match OPERATORS.iter().find(|sign| text.starts_with(**sign)) {
        // `operator<` with template arguments.
        Some(&"<<") if text[2..].starts_with(is_letter) => 1,
        Some(sign) => sign.len(),
        // A conversion runs up to its empty parameters.
        None if text.starts_with(' ') => text.find('(').unwrap_or(text.len()),
        None => text.find(|c| !"+-*/%^&|!=,\"".contains(c)).unwrap_or(text.len()),
    }
}

fn token_length(text: &str) -> usize {
    let word = text.find(|c| !is_letter(c)).unwrap_or(text.len());
    match &text[..word] {
        "operator" => word + operator_length(&text[word..]),
        // A spaced `<` compares or shifts.
        "" => [ANONYMOUS, "::", "->", " < ", " <= ", " << "]
            .into_iter()
            .find(|sign| text.starts_with(sign))
            .map_or(1, str::len),
        _ => word,
    }
}

fn kind_of(bracket: &str) -> usize {
    match bracket {
        "<" | ">" => 0,
        "(" | ")" => 1,
        _ => 2,
    }
}

pub fn tokens(name: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start) = (Vec::<Token<'_>>::new(), 0);
    let (mut open, mut depths) = (Vec::new(), [0; 3]);
    while start < name.len() {
        let text = &name[start..][..token_length(&name[start..])];
        let kind = kind_of(text);
        let (opens, closes) = match text {
            "<" => (tokens.last().is_none_or(|last| last.text != ")"), false),
            ">" => (false, open.last() == Some(&kind)),
            "(" | "[" | "{" => (true, false),
            ")" | "]" | "}" => (false, depths[kind] > 0),
            _ => (false, false),
        };
        while closes && let Some(inner) = open.pop() {
            depths[inner] -= 1;
            if inner == kind {
                break;
            }
        }
        let [angles, parentheses, others] = depths;
        tokens.push(Token { text, start, angles, parentheses, others, is_bracket: opens || closes });
        if opens {
            open.push(kind);
            depths[kind] += 1;
        }
        start += text.len();
    }
    tokens
}

/// `void a::b::run<int>(int*)` is `a::b::`, `run` and `<int>(int*)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts<'n> {
    pub scope: &'n str,
    pub base: &'n str,
    pub arguments: &'n str,
}

impl<'n> Parts<'n> {
    pub fn plain(name: &'n str) -> Self {
        Parts { scope: "", base: name, arguments: "" }
    }

    pub fn of(name: &'n str) -> Self {
        let (mut start, mut base, mut previous) = (0, 0..name.len(), "");
        for token in tokens(name) {
            let is_outermost = token.angles + token.parentheses + token.others == 0;
            if is_outermost && token.is_word() && !QUALIFIERS.contains(&token.text) {
                // Unless it continues a name, all before it was the return type.
                start = if previous == "::" { start } else { token.start };
                base = token.start..token.start + token.text.len();
            }
            previous = token.text;
        }
        Parts { scope: &name[start..base.start], arguments: &name[base.end..], base: &name[base] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_split_around_their_last_component() {
        for (returned, scope, base, arguments) in [
            ("void ", "a::b::", "run", "<c::d<int>>(int*)"),
            ("", "", "apply_operator_x", "(float*)"),
            ("", "", "apply_operator", "()"),
            ("", "operators::", "operator_x", "(int)"),
            ("", "(anonymous namespace)::", "k", "() (.intern.9f)"),
            ("bool ", "V<int>::", "operator<", "<int>(int) const"),
            ("", "V::", "operator<<", "(int)"),
            ("", "V::", "operator->", "() const &"),
            ("", "V::", "operator+=", "(V const&)"),
            ("", "V::", "operator unsigned int", "() const"),
            ("", "V::", "~V", "()"),
            ("", "V::operator()(int) const::", "tile", ""),
            ("auto ", "main::'lambda0'(int)::", "operator()", "<int>(int) const"),
            ("", "f()::{lambda(int)#2}::", "operator()", "(int) const"),
            ("std::enable_if<N < 3, void>::type ", "", "k", "<2>()"),
            ("std::enable_if<(N)<(3), void>::type ", "", "k", "<(1 > 2)>()"),
            ("decltype(p->x) const* ", "", "größe", "[abi:v1]<int>(int)"),
        ] {
            let name = [returned, scope, base, arguments].concat();
            assert_eq!(Parts::of(&name), Parts { scope, base, arguments });
        }
    }
}
