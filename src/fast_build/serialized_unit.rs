//! A unit as a worker reads it, and its key.
//!
//! The key is the hash of these very bytes, as LLVM's own writer made them, and compiling reads nothing else of the
//! module. So whatever an LLVM adds to its IR is in the key. All else here only keeps unrelated edits out of the
//! bytes: a gap in that costs hits, and cannot give wrong code.

use amdgpu_rs_cache::Key;
use amdgpu_rs_core::model::symbol_graph::Kind;
use itertools::{Itertools, chain};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::checksums::Checksums;
use super::cut::CutModule;
use super::report::{self, Settings};
use super::type_names::TypeNames;
use super::unit_module::{self, Contents};
use super::unit_spec::UnitSpec;
use crate::fault_injection;
use crate::llvm::{ContextNames, Metadata, Module, PartSource};

/// What front ends register on first use. Bitcode has the context's whole tables of these, in that order.
pub const CONTEXT_NAMES: ContextNames = ContextNames {
    metadata_kinds: "srcloc heapallocsite amdgpu.ignore.denormal.mode amdgpu.last.use amdgpu.no.fine.grained.memory \
        amdgpu.no.remote.memory amdgpu.noclobber amdgpu.uniform kernel_arg_access_qual kernel_arg_addr_space \
        kernel_arg_base_type kernel_arg_name kernel_arg_type kernel_arg_type_qual reqd_work_group_size \
        vec_type_hint work_group_size_hint",
    sync_scopes: "agent agent-one-as cluster cluster-one-as one-as singlethread-one-as wavefront wavefront-one-as \
        workgroup workgroup-one-as",
    bundle_tags: "align dereferenceable nonnull separate_storage",
};

#[derive(Serialize)]
pub struct SerializedUnit {
    #[serde(with = "serde_bytes")]
    pub bitcode: Vec<u8>,
    pub contents: Contents,
    pub owns_assembly: bool,
    pub is_last: bool,
    /// All that the report takes from the settings for these kernels.
    launches: Vec<String>,
}

impl SerializedUnit {
    pub fn key(&self, job: Key) -> Key {
        let bytes = rmp_serde::to_vec(self).expect("a vector takes any bytes");
        let bytes = if fault_injection::is_wanted("stale-key") { &[self.is_last.into()] } else { &bytes[..] };
        Key::builder("unit").field(job.0).field(bytes).finish()
    }
}

/// What a unit has placeholders for, besides the names of symbols.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Hidden {
    /// The numbers of `!srcloc`, which it knows by their positions.
    pub cookies: Vec<u64>,
    pub types: TypeNames,
}

/// Replaces the numbers in `!srcloc`, which are offsets into the source, by their positions in the returned list.
/// Positions count from 1, since 0 stands for no place.
pub fn renumber_cookies(module: &Module<'_>) -> Vec<u64> {
    let (kind, mut cookies, mut positions) =
        (module.metadata_kind("srcloc"), Vec::new(), FxHashMap::default());
    let holders = module
        .functions()
        .flat_map(|function| chain([function.value()], function.instructions().map(|i| i.value())));
    for holder in holders {
        let Some(node) = holder.attachment(kind) else { continue };
        let position = |operand: Option<Metadata<'_>>| {
            let cookie = operand?.as_constant()?.as_u64()?;
            Some(*positions.entry(cookie).or_insert_with(|| {
                cookies.push(cookie);
                cookies.len() as u64
            }))
        };
        if let Some(numbers) = node.operands().map(position).collect::<Option<Vec<u64>>>() {
            holder.attach(kind, module.number_node_of_width(64, &numbers));
        }
    }
    cookies
}

/// Only workers use it, since a context never frees the debug info that is copied for a unit.
pub struct Serializer<'a, 'm> {
    pub source: PartSource<'m>,
    pub cut: &'a CutModule<'m>,
    pub checksums: &'a Checksums<'m>,
    pub settings: &'a Settings,
}

impl Serializer<'_, '_> {
    pub fn serialize(&mut self, spec: &UnitSpec) -> Result<(SerializedUnit, Hidden), String> {
        let (cut, mut contents, mut hidden) = (self.cut, Contents::default(), Hidden::default());
        let bitcode = self.source.write_part(
            |part| {
                self.checksums.hide_in(part);
                contents = unit_module::build(part, cut, spec);
                hidden =
                    Hidden { cookies: renumber_cookies(part.module), types: TypeNames::hide(part.module) };
            },
            |module| module.bare_bitcode(),
        );
        let kernels = spec.members.iter().filter(|(id, _)| cut.graph.nodes[*id].kind == Kind::Entry);
        let kernels = kernels.map(|(id, _)| cut.symbols.globals[*id]).collect_vec();
        let unit = SerializedUnit {
            bitcode: bitcode.ok_or("it lacks a symbol that it uses")?,
            contents,
            owns_assembly: spec.owns_assembly,
            is_last: spec.is_last,
            launches: report::launches(&kernels, self.settings),
        };
        Ok((unit, hidden))
    }
}
