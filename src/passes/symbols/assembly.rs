//! The symbols that module and inline assembly define and use, which the IR does not show.
//!
//! This reads words, not syntax. A word that only looks like a symbol costs balance, not correctness.

use amdgpu_rs_core::model::symbol_graph::{Copying, Kind, Node, Reason, SymbolGraph, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::table::Symbols;
use crate::llvm::{Linkage, Module};
use crate::passes::exposure::{global_named, is_word_byte, words};

const DATA_DIRECTIVES: [&[u8]; 7] =
    [b".section", b".pushsection", b".data", b".rodata", b".bss", b".comm", b".lcomm"];

#[derive(Debug, Default, PartialEq)]
struct Scan<'a> {
    words: Vec<&'a [u8]>,
    /// Labels, constants and macros.
    defined: Vec<&'a [u8]>,
    exported: Vec<&'a [u8]>,
    /// It has something besides macros and constants, so a second instance would be seen.
    emits: bool,
    /// It takes text from a file, and so may define anything.
    includes: bool,
    /// It may define data, of which a second instance would have its own contents.
    has_data: bool,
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

fn scan(text: &[u8]) -> Scan<'_> {
    let mut scan = Scan::default();
    let mut open_macros = 0_usize;
    for line in text.split(|&byte| byte == b'\n') {
        let mut line = line.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii();
        if line.is_empty() || line.starts_with(b"//") || line.starts_with(b"#") {
            continue;
        }
        scan.words.extend(words(line));
        while let (label, [b':', rest @ ..]) = first_word(line) {
            scan.defined.push(label);
            scan.emits |= open_macros == 0;
            line = rest;
        }
        match first_word(line) {
            (b".macro", rest) => {
                scan.defined.push(first_word(rest).0);
                open_macros += 1;
            }
            (b".endm" | b".endmacro", _) => open_macros = open_macros.saturating_sub(1),
            (b".set" | b".equ" | b".equiv", rest) => scan.defined.push(first_word(rest).0),
            (name, [b'=', ..]) => scan.defined.push(name),
            (directive, rest) => {
                scan.emits |= open_macros == 0;
                scan.has_data |= DATA_DIRECTIVES.iter().any(|name| name.eq_ignore_ascii_case(directive));
                match directive {
                    b".globl" | b".global" | b".weak" => scan.exported.extend(words(rest)),
                    b".comm" | b".lcomm" => scan.defined.push(first_word(rest).0),
                    b".include" => scan.includes = true,
                    _ => {}
                }
            }
        }
    }
    scan
}

pub fn reads_file(text: &[u8]) -> bool {
    words(text).any(|word| [&b".include"[..], b".incbin"].iter().any(|name| name.eq_ignore_ascii_case(word)))
}

/// Binds assembly to what it names. Returns the node of the module's assembly, unless there is none
/// or it is harmless in every part.
pub fn add<'m>(
    graph: &mut SymbolGraph,
    module: &Module<'m>,
    symbols: &Symbols<'m>,
    inline: &[(SymbolId, &[u8])],
) -> Option<SymbolId> {
    let symbol_named = |word: &[u8]| {
        let global = global_named(module, word)?;
        let is_emitted = global.address_space() != LDS_ADDRESS_SPACE && !word.starts_with(b"llvm.");
        is_emitted.then(|| symbols.id(global))
    };
    let text = module.assembly();
    let outer = scan(&text);
    let is_repeatable = !outer.emits
        && !outer.has_data
        && outer.exported.is_empty()
        && !outer.words.iter().any(|word| symbol_named(word).is_some());
    let node = Node { kind: Kind::Text, copying: Copying::Never, ..Node::default() };
    let outer_id = (!is_repeatable).then(|| graph.nodes.push(node));
    let includes = outer.includes;
    let inner = inline.iter().unique().map(|&(function, text)| (function, scan(text)));
    let scans = outer_id.map(|id| (id, outer)).into_iter().chain(inner).collect_vec();

    let definers = scans.iter().flat_map(|(id, scan)| scan.defined.iter().map(move |&word| (word, *id)));
    let definers: FxHashMap<&[u8], SymbolId> = definers.rev().collect();
    let exported: FxHashSet<&[u8]> = scans.iter().flat_map(|(_, scan)| &scan.exported).copied().collect();
    let own: FxHashSet<(SymbolId, &[u8])> =
        scans.iter().flat_map(|(id, scan)| scan.defined.iter().map(move |&word| (*id, word))).collect();
    for &(id, ref scan) in &scans {
        if !scan.exported.is_empty() || scan.has_data {
            graph.pin(id, id, Reason::Assembly);
        }
        if let Some(outer) = outer_id.filter(|_| includes && !scan.words.is_empty()) {
            graph.pin(id, outer, Reason::Assembly);
        }
        for &word in scan.words.iter().unique() {
            let is_own = own.contains(&(id, word));
            if let Some(&definer) = definers.get(word).filter(|_| !is_own) {
                graph.pin(id, definer, Reason::Assembly);
            }
            let Some(named) = symbol_named(word) else { continue };
            if graph.nodes[named].kind != Kind::Declaration {
                // Only an exported symbol has the same name in every part.
                if symbols.globals[named].linkage().is_local() || Some(id) == outer_id {
                    graph.pin(id, named, Reason::Assembly);
                }
                graph.nodes[id].mentions.push(named);
            } else if is_own && !exported.contains(word) {
                graph.nodes[named].confined = Some(Reason::Assembly);
                graph.pin(id, named, Reason::Assembly);
            } else if symbols.globals[named].linkage() == Linkage::ExternalWeak {
                // Without its declaration, the assembler would make the reference a strong one.
                graph.nodes[id].mentions.push(named);
            }
        }
    }
    outer_id
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(words: &[&[u8]]) -> String {
        words.iter().map(|word| String::from_utf8_lossy(word)).join(" ")
    }

    #[test]
    fn finds_definitions_and_exports() {
        let scan = scan(b".globl a, b\na: b: .long c ; d:\n\"e f\": .set g, 1\nh = 2\n.lcomm i, 4");
        assert_eq!(texts(&scan.defined), "a b e f g h i");
        assert_eq!(texts(&scan.exported), "a b");
        assert!(scan.emits && scan.words.contains(&&b"c"[..]) && !scan.words.contains(&&b"d"[..]));
    }

    #[test]
    fn macros_and_constants_emit_nothing() {
        let scan = scan(b"// note\n.macro pause n\n  s_nop \\n\n.endm\n.set delay, 3\n");
        assert_eq!(texts(&scan.defined), "pause delay");
        assert!(!scan.emits);
    }
}
