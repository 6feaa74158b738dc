//! What a text of assembly defines and names.
//!
//! This reads words, not syntax. A word that only looks like a symbol costs balance, not correctness, and so does a
//! directive that is not listed here.

use crate::passes::exposure::{is_word_byte, words};

/// Stands for an operand or a macro's argument, which can be any part of a name.
const WILDCARD: u8 = 0xff;
/// Stands for the number that differs in each instance of the text.
const INSTANCE: u8 = 0xfe;

/// The directives that only put bytes in place, or choose the lines that do. Those that start with `.if` count too.
const PLAIN_DIRECTIVES: &str = ".align .balign .p2align .p2alignl .byte .short .int .long .quad .word .fill .space \
    .zero .else .elseif .endif .rept .irp .irpc .endr .exitm .error .warning";

/// The text without block comments, and with its substitutions marked.
pub fn normalize(mut text: &[u8], is_inline: bool) -> Vec<u8> {
    let length = |text: &[u8], goes_on: fn(&u8) -> bool| text.iter().take_while(|byte| goes_on(byte)).count();
    let mut normal = Vec::new();
    while let Some(&first) = text.first() {
        let (replacement, skipped) = match text {
            // A comment to the end of the line may hold anything. One in a string is kept, for the words after it.
            [b'/', b'*', rest @ ..]
                if !normal
                    .rsplit(|&byte| byte == b'\n')
                    .take(1)
                    .flatten()
                    .any(|byte| b";#/\"".contains(byte)) =>
            {
                (Some(b' '), 4 + memchr::memmem::find(rest, b"*/").unwrap_or(rest.len()))
            }
            [b'\\', b'@', ..] => (Some(INSTANCE), 2),
            [b'\\', b'(', b')', ..] => (None, 3),
            [b'\\', rest @ ..] => {
                (Some(WILDCARD), 1 + length(rest, |&byte| byte.is_ascii_alphanumeric() || byte == b'_'))
            }
            [b'$', b'$', ..] if is_inline => (Some(b'$'), 2),
            [b'$', b'{', rest @ ..] if is_inline => (
                Some(if rest.starts_with(b":uid") { INSTANCE } else { WILDCARD }),
                3 + length(rest, |&byte| byte != b'}'),
            ),
            [b'$', rest @ ..] if is_inline => (Some(WILDCARD), 1 + length(rest, u8::is_ascii_digit)),
            _ => (Some(first), 1),
        };
        normal.extend(replacement);
        text = text.get(skipped..).unwrap_or_default();
    }
    normal
}

/// Whether a substitution makes all or a part of the word.
pub fn is_pasted(word: &[u8]) -> bool {
    word.contains(&WILDCARD)
}

/// Whether substitutions can turn a pasted word into the name.
pub fn can_become(word: &[u8], name: &[u8]) -> bool {
    let mut pieces = word.split(|&byte| byte == WILDCARD);
    pieces
        .next()
        .zip(pieces.next_back())
        .is_some_and(|(start, end)| name.starts_with(start) && name.ends_with(end))
}

#[derive(Debug, Default, PartialEq)]
pub struct Scan<'a> {
    pub words: Vec<&'a [u8]>,
    /// Labels, constants and macros, but for labels that each instance has its own of.
    pub defined: Vec<&'a [u8]>,
    /// The constants and macros among those, whose values depend on the order in which texts are assembled.
    pub assigned: Vec<&'a [u8]>,
    /// One of its macros assigns such a name.
    pub macro_assigns: bool,
    pub exported: Vec<&'a [u8]>,
    /// It has something besides macros and constants.
    pub emits: bool,
    pub reads_file: bool,
    /// It takes text from a file, and so may define anything.
    pub includes: bool,
    /// It or one of its macros defines a label or data, or changes the assembler's state in a way that we do not know.
    pub has_effects: bool,
}

/// The first word of `text` if it starts with one, and what follows without leading blanks.
fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    let quoted =
        text.strip_prefix(b"\"").and_then(|rest| Some((rest, rest.iter().position(|&byte| byte == b'"')?)));
    let (word, rest) = match quoted {
        Some((rest, end)) => (&rest[..end], &rest[end + 1..]),
        None => text.split_at(text.iter().position(|byte| !is_word_byte(byte)).unwrap_or(text.len())),
    };
    (word, rest.trim_ascii_start())
}

fn is_plain(directive: &[u8]) -> bool {
    !directive.starts_with(b".")
        || directive.starts_with(b".if")
        || PLAIN_DIRECTIVES.split(' ').any(|plain| plain.as_bytes() == directive)
}

/// `text` is normalized.
pub fn scan(text: &[u8]) -> Scan<'_> {
    let mut scan = Scan { reads_file: reads_file(text), ..Scan::default() };
    let mut open_macros = 0_usize;
    for whole_line in text.split(|&byte| byte == b'\n' || byte == b'\r') {
        let mut line = whole_line.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii();
        if line.is_empty() || line.starts_with(b"//") || line.starts_with(b"#") {
            continue;
        }
        // In a string, a semicolon starts no comment.
        let all = words(if line.contains(&b'"') { whole_line } else { line });
        // A whole operand or argument is spelled out where it is given.
        scan.words.extend(all.filter(|&word| word != [WILDCARD]));
        while let (label, [b':', rest @ ..]) = first_word(line) {
            if !label.contains(&INSTANCE) && !label.iter().all(u8::is_ascii_digit) {
                scan.defined.push(label);
                scan.has_effects = true;
            }
            scan.emits |= open_macros == 0;
            line = rest;
        }
        let (word, rest) = first_word(line);
        let mut define = |name| {
            scan.defined.push(name);
            scan.assigned.push(name);
            scan.macro_assigns |= open_macros > 0;
            scan.has_effects |= open_macros > 0;
        };
        match &word.to_ascii_lowercase()[..] {
            b".macro" => {
                define(first_word(rest).0);
                open_macros += 1;
            }
            b".endm" | b".endmacro" => open_macros = open_macros.saturating_sub(1),
            b".set" | b".equ" | b".equiv" => define(first_word(rest).0),
            _ if rest.starts_with(b"=") => define(word),
            directive => {
                scan.emits |= open_macros == 0;
                scan.has_effects |= !is_plain(directive);
                match directive {
                    b".globl" | b".global" | b".weak" => scan.exported.extend(words(rest)),
                    b".comm" | b".lcomm" | b".weakref" | b".amdgpu_lds" => {
                        scan.defined.push(first_word(rest).0)
                    }
                    b".include" => scan.includes = true,
                    _ => {}
                }
            }
        }
    }
    scan
}

fn reads_file(text: &[u8]) -> bool {
    words(text).any(|word| [&b".include"[..], b".incbin"].iter().any(|name| name.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn texts(words: &[&[u8]]) -> String {
        words.iter().map(|word| String::from_utf8_lossy(word)).join(" ")
    }

    #[test]
    fn finds_definitions_and_exports() {
        let scan = scan(b".GLOBL a, b\na: b: .long c ; d:\n\"e f\": .set g, 1\nh = 2\n.lcomm i, 4");
        assert_eq!(texts(&scan.defined), "a b e f g h i");
        assert_eq!(texts(&scan.exported), "a b");
        assert!(scan.emits && scan.words.contains(&&b"c"[..]) && !scan.words.contains(&&b"d"[..]));
    }

    #[test]
    fn macros_and_constants_emit_nothing() {
        let text = normalize(b"// note\n.macro pause n\n  s_nop \\n\n.L\\@:\n.endm\n.set delay, 3\n", false);
        let scan = scan(&text);
        assert_eq!(texts(&scan.defined), "pause delay");
        assert!(!scan.emits && !scan.has_effects);
    }

    #[test]
    fn tells_what_can_stand_twice() {
        let has_effects = |text: &str| scan(&normalize(text.as_bytes(), true)).has_effects;
        for text in
            ["1: s_nop $0\ns_branch 1b", ".Lloop${:uid}: .p2align 4", ".if $0\n.long 1\n.endif", "/* a: */"]
        {
            assert!(!has_effects(text), "{text}");
        }
        let in_macros = [".macro m\nn = n + 1\n.endm", ".macro m name\n\\name:\n.endm"];
        for text in ["/* why */ again: s_nop 0", "; /*\na:", "at${0:c}:", ".Data", ".unheard_of"]
            .iter()
            .chain(&in_macros)
        {
            assert!(has_effects(text), "{text}");
        }
    }

    #[test]
    fn a_substitution_can_complete_a_name() {
        let text = normalize(b".long a$$b, $0, row${1:c}, \\side\\()_end", true);
        let scan = scan(&text);
        assert!(scan.words.contains(&&b"a$b"[..]));
        let is_named = |name: &str| scan.words.iter().any(|word| can_become(word, name.as_bytes()));
        assert_eq!(["row7", "left_end", "column"].map(is_named), [true, true, false]);
    }
}
