//! What a unit calls its members.
//!
//! Kernels and C++ symbols get placeholders, so that code which differs only in its names has one key. A definition's
//! name steers the compiler only where a pass looks for that name, and in the order of LDS variables.

use amdgpu_rs_code_object::Placeholders;
use amdgpu_rs_core::model::symbol_graph::{Kind, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::text::starts_with_any;
use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Job;
use super::cut::CutModule;
use super::names::stem;
use super::unit_spec::UnitSpec;
use crate::llvm::Linkage;

/// Any other byte may mean something to the assembler.
fn is_plain(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$.".contains(byte)
}

/// Mangled, and not as a plain function outside any namespace, which OpenCL's built-in functions are.
fn is_of_cpp(name: &[u8]) -> bool {
    let Some(rest) = name.strip_prefix(b"_Z") else { return false };
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let length = str::from_utf8(&rest[..digits]).ok().and_then(|digits| digits.parse::<usize>().ok());
    length.map_or(digits == 0, |length| rest[digits..].get(length) == Some(&b'I'))
}

/// The definitions that may have placeholders.
pub fn hidden(cut: &CutModule<'_>, job: &Job) -> FixedBitSet {
    let names = cut.symbols.globals.iter().map(|global| global.name()).collect_vec();
    // Remarks and reports are texts about the names.
    if job.shows_remarks || job.needs_report() || names.iter().any(|name| Placeholders::are_in(name)) {
        return FixedBitSet::new();
    }
    let arguments = job.configuration.iter().map(Vec::as_slice);
    let arguments = arguments.chain(job.requests.iter().map(|request| request.1.as_bytes()));
    let in_arguments: FxHashSet<&[u8]> =
        arguments.flat_map(|word| word.split(|byte| !is_plain(byte))).collect();
    let is_hidden = |(number, name): &(usize, &Vec<u8>)| {
        let id = SymbolId::new(*number);
        let (global, kind) = (cut.symbols.globals[id], cut.graph.nodes[id].kind);
        let is_reserved = starts_with_any(name, &["__", "llvm.", "amdgcn."]) || *name == b"main";
        let is_wanted = match kind {
            _ if global.linkage() == Linkage::Private && global.as_variable().is_some() => true,
            _ if is_reserved => false,
            _ => kind == Kind::Entry || global.address_space() == LDS_ADDRESS_SPACE || is_of_cpp(name),
        };
        let is_fixed = global.is_declaration()
            || global.linkage() == Linkage::AvailableExternally
            || cut.symbols.assembly.named.contains(&id)
            || in_arguments.contains(&name[..]);
        is_wanted
            && !is_fixed
            && name.first().is_some_and(|&first| first != b'.')
            && name.iter().all(is_plain)
    };
    names.iter().enumerate().filter(is_hidden).map(|(number, _)| number).collect()
}

/// Gives out local names, by stem and in order.
struct LocalNames {
    taken: FxHashSet<Vec<u8>>,
    counts: FxHashMap<Vec<u8>, usize>,
}

impl LocalNames {
    fn next(&mut self, original: &[u8]) -> Vec<u8> {
        let stem = stem(original).to_vec();
        let (mut name, count) = (stem.clone(), self.counts.entry(stem.clone()).or_default());
        while !name.is_empty() && !self.taken.insert(name.clone()) {
            *count += 1;
            name = [&stem[..], format!(".{count}").as_bytes()].concat();
        }
        name
    }
}

pub struct UnitNames {
    /// For each member, the names of its declaration and of its definition, as far as it has those.
    pub members: Vec<[Option<Vec<u8>>; 2]>,
    pub placeholders: Placeholders,
}

pub fn of_unit(cut: &CutModule<'_>, spec: &UnitSpec) -> UnitNames {
    let fixed = spec.members.iter().filter(|(_, role)| !role.is_renamed).map(|&(id, _)| cut.name(id));
    let mut local_names = LocalNames { taken: fixed.collect(), counts: FxHashMap::default() };
    let names = spec.members.iter().map(|&(id, role)| {
        let definition = role.holding.map(|_| match role.is_renamed || role.is_declared {
            true => local_names.next(&cut.symbols.globals[id].name()),
            false => cut.name(id),
        });
        [role.is_declared.then(|| cut.name(id)), definition]
    });
    let (mut members, mut placeholders) = (names.collect_vec(), Placeholders::default());

    let ids = spec.members.iter().map(|member| member.0);
    let hidden = ids.zip(&mut members).filter(|(id, _)| spec.hides_names && cut.hidden.contains(id.index()));
    let (mut in_lds, others): (Vec<_>, Vec<_>) =
        hidden.partition(|(id, _)| cut.symbols.globals[*id].address_space() == LDS_ADDRESS_SPACE);
    in_lds.sort_by(|a, b| a.1[1].cmp(&b.1[1]));
    for name in in_lds.into_iter().chain(others).flat_map(|(_, names)| names).flatten() {
        *name = placeholders.hide(std::mem::take(name));
    }
    UnitNames { members, placeholders }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_a_built_in_function_could_have_is_not_of_cpp() {
        for name in ["_ZN1a1bEv", "_ZL1fv", "_Z1fIiEvv", "_ZZ4stepvENKUliE0_clEi"] {
            assert!(is_of_cpp(name.as_bytes()), "{name}");
        }
        for name in ["_Z3sinf", "_Z9", "_Z99999999999999999999999fI", "sinf", "__ocml_sin_f32"] {
            assert!(!is_of_cpp(name.as_bytes()), "{name}");
        }
    }
}
