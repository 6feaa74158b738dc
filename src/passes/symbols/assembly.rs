//! Ties module and inline assembly to the symbols that it defines and uses, which the IR does not show.

use amdgpu_rs_core::model::symbol_graph::{Copying, Kind, Node, Reason, SymbolGraph, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use itertools::{Itertools, chain};
use once_cell::unsync::Lazy;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assembly_text::{Scan, can_become, is_pasted, normalize, scan};
use super::table::Symbols;
use crate::llvm::{Global, Linkage, Module};
use crate::passes::exposure::global_named;

/// Adds the names that a text may paste together, out of `names`.
fn complete_words<'a>(scan: &mut Scan<'a>, names: impl Fn() -> Vec<&'a [u8]>) {
    for word in scan.words.iter().copied().filter(|word| is_pasted(word)).unique().collect_vec() {
        scan.words.extend(names().into_iter().filter(|name| can_become(word, name)));
    }
}

/// Assembly may write a variable that the IR only reads, and may compare or keep its address.
fn expose(node: &mut Node, global: Global<'_>) {
    if let Some(variable) =
        global.as_variable().filter(|_| node.is_copied_data() || node.kind == Kind::Foldable)
    {
        node.kind = if variable.final_contents().is_some() { Kind::Foldable } else { Kind::Variable };
        node.copying = Copying::Never;
    }
}

#[derive(Default)]
pub struct Assembly {
    /// The node of the module's assembly, unless there is none or it is harmless in every part.
    pub node: Option<SymbolId>,
    /// The definitions that any assembly may name, so that the IR does not show all of their uses.
    pub named: FxHashSet<SymbolId>,
    /// It takes text or bytes from a file.
    pub reads_file: bool,
    /// One text can see what a function's text assigns, so the order in which functions are emitted matters.
    pub depends_on_order: bool,
    /// It changes the binding of a definition of the IR.
    pub rebinds: bool,
}

fn depends_on_order(outer: &Scan<'_>, inner: &[(SymbolId, Scan<'_>)]) -> bool {
    let assignments = inner.iter().flat_map(|(id, scan)| scan.assigned.iter().map(move |&name| (name, *id)));
    let assigners = assignments.into_group_map();
    let pasted = assigners.keys().copied().filter(|name| is_pasted(name)).collect_vec();
    let sees_others = |scan: &Scan<'_>, id: Option<SymbolId>| {
        let mut names = scan.words.iter().flat_map(|&word| {
            chain([word], pasted.iter().copied().filter(move |name| can_become(name, word)))
        });
        names.any(|name| assigners.get(name).is_some_and(|ids| ids.iter().any(|&other| Some(other) != id)))
    };
    outer.macro_assigns && !inner.is_empty()
        || sees_others(outer, None)
        || inner.iter().any(|(id, scan)| sees_others(scan, Some(*id)))
}

pub fn add<'m>(
    graph: &mut SymbolGraph,
    module: &Module<'m>,
    symbols: &Symbols<'m>,
    inline: &[(SymbolId, &[u8])],
) -> Assembly {
    let outer_text = normalize(&module.assembly(), false);
    let texts =
        inline.iter().unique().map(|&(function, text)| (function, normalize(text, true))).collect_vec();
    let (mut outer, mut inner) =
        (scan(&outer_text), texts.iter().map(|(id, text)| (*id, scan(text))).collect_vec());

    let defined = chain([&outer], inner.iter().map(|(_, scan)| scan))
        .flat_map(|scan| scan.defined.clone())
        .collect_vec();
    let globals = Lazy::new(|| symbols.globals.iter().map(|global| global.name()).collect_vec());
    for scan in chain([&mut outer], inner.iter_mut().map(|(_, scan)| scan)) {
        complete_words(scan, || globals.iter().map(Vec::as_slice).chain(defined.iter().copied()).collect());
    }

    let symbol_named = |word: &[u8]| {
        let global = global_named(module, word)?;
        let is_emitted = global.address_space() != LDS_ADDRESS_SPACE && !word.starts_with(b"llvm.");
        is_emitted.then(|| symbols.id(global))
    };
    let all = || chain([&outer], inner.iter().map(|(_, scan)| scan));
    let is_defined = |word: &[u8]| symbol_named(word).is_some_and(|id| graph.nodes[id].is_definition());
    let mut assembly = Assembly {
        reads_file: all().any(|scan| scan.reads_file),
        depends_on_order: depends_on_order(&outer, &inner),
        rebinds: all().flat_map(|scan| &scan.exported).any(|word| is_defined(word)),
        ..Assembly::default()
    };
    // A macro's body may name what the IR or a function's assembly defines.
    let inner_names = inner.iter().flat_map(|(_, scan)| &scan.defined).unique().collect_vec();
    let is_foreign = |word: &&[u8]| {
        symbol_named(word).is_some() || inner_names.iter().any(|&name| name == word || can_become(name, word))
    };
    let is_repeatable = !outer.emits && !outer.has_effects && !outer.words.iter().unique().any(is_foreign);
    let node = Node { kind: Kind::Text, copying: Copying::Never, ..Node::default() };
    let outer_id = (!is_repeatable).then(|| graph.nodes.push(node));
    let includes = outer.includes;
    let scans = outer_id.map(|id| (id, outer)).into_iter().chain(inner).collect_vec();

    let definers = scans.iter().flat_map(|(id, scan)| scan.defined.iter().map(move |&word| (word, *id)));
    let pasted = definers.clone().filter(|(word, _)| is_pasted(word)).collect_vec();
    let definers: FxHashMap<&[u8], SymbolId> = definers.rev().collect();
    let exported: FxHashSet<&[u8]> = scans.iter().flat_map(|(_, scan)| &scan.exported).copied().collect();
    for &(id, ref scan) in &scans {
        if scan.has_effects {
            graph.pin(id, id, Reason::Assembly);
        }
        if let Some(outer) = outer_id.filter(|_| includes && !scan.words.is_empty()) {
            graph.pin(id, outer, Reason::Assembly);
        }
        for &word in scan.words.iter().unique() {
            let fitting =
                pasted.iter().filter(|(pasted, _)| can_become(pasted, word)).map(|(_, definer)| definer);
            let definers = chain(definers.get(word), fitting).collect_vec();
            definers.iter().for_each(|&&definer| graph.pin(id, definer, Reason::Assembly));
            let Some(named) = symbol_named(word) else { continue };
            let global = symbols.globals[named];
            if graph.nodes[named].kind != Kind::Declaration {
                // Only an exported symbol has the same name in every part.
                if global.linkage().is_local() || Some(id) == outer_id {
                    graph.pin(id, named, Reason::Assembly);
                }
                expose(&mut graph.nodes[named], global);
                graph.nodes[id].mentions.push(named);
                assembly.named.insert(named);
            } else if !definers.is_empty() && !exported.contains(word) {
                graph.nodes[named].confined = Some(Reason::Assembly);
                graph.pin(id, named, Reason::Assembly);
            } else if global.linkage() == Linkage::ExternalWeak {
                // Without its declaration, the assembler would make the reference a strong one.
                graph.nodes[id].mentions.push(named);
            }
        }
    }
    Assembly { node: outer_id, ..assembly }
}
