//! Functions that ask for more than their processor has, which the back end replaces with null.
//!
//! It can do so only where it sees the definition, and an alias or used list cannot hold the null.

use amdgpu_rs_core::model::symbol_graph::{Reason, SymbolGraph, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::table::Symbols;
use crate::llvm::{Host, Module};

/// The features that the back end looks at, besides the wave size.
const CHECKED: &str = "gfx8-insts gfx9-insts gfx10-insts gfx11-insts 16-bit-insts dpp dot1-insts dot2-insts \
    dot3-insts dot4-insts dot5-insts dot6-insts dot7-insts dot8-insts extended-image-insts s-memrealtime \
    s-memtime-inst gws";

/// A processor that is not known has no features.
fn exceeds(host: &Host<'_>, cpu: &str, requested: &str) -> bool {
    let (own, implied) = (host.processor_features(cpu, ""), host.processor_features(cpu, requested));
    let has = |name: &str| own.iter().any(|feature| feature == name);
    let named = requested.split(',').filter_map(|flag| flag.strip_prefix('+'));
    named.chain(implied.iter().map(String::as_str)).any(|feature| match feature {
        "wavefrontsize32" => !has("gfx10-insts"),
        "wavefrontsize64" => has("gfx1250-insts"),
        _ => CHECKED.split(' ').any(|checked| checked == feature) && !has(feature),
    })
}

/// Keeps each such function in one part with all that takes its address, and returns them.
pub fn add<'m>(
    graph: &mut SymbolGraph,
    module: &Module<'m>,
    host: &Host<'_>,
    symbols: &Symbols<'m>,
) -> FxHashSet<SymbolId> {
    let mut verdicts = FxHashMap::default();
    let mut removable = FxHashSet::default();
    for function in module.functions().filter(|function| !function.is_declaration()) {
        let Some(requested) = function.string_attribute("target-features") else { continue };
        let key = (host.cpu_of(function).unwrap_or_default(), requested);
        if *verdicts.entry(key).or_insert_with_key(|(cpu, requested)| exceeds(host, cpu, requested)) {
            let id = symbols.id(function.global());
            graph.nodes[id].confined = Some(Reason::TargetFeatures);
            removable.insert(id);
        }
    }
    removable
}
