//! Builds a unit's module.

use std::collections::BTreeSet;

use amdgpu_rs_core::model::symbol_graph::{Holding, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_bytes::ByteBuf;

use super::cut::CutModule;
use super::unit_names;
use super::unit_spec::{Role, UnitSpec};
use crate::llvm::{Global, Linkage, Module, Part, Twin, UsedList};
use crate::passes::symbols::names_function;

/// Calls the functions that other units call too. The optimizer is bolder with a function that has one caller.
pub const OTHER_CALLERS: &[u8] = b"amdgpu.rs.other.callers";
/// Holds the addresses that other units take, since a used list does not let a function escape.
pub const TAKEN_ADDRESSES: &[u8] = b"amdgpu.rs.taken.addresses";

/// What a worker must know of a unit's module besides its bitcode.
#[derive(Default, Serialize)]
pub struct Contents {
    /// Of the defined functions in turn.
    pub use_orders: Vec<ByteBuf>,
    /// The copies that have their original's linkage, so that the optimizer treats them alike.
    pub global_copies: Vec<Vec<u8>>,
    /// The constants that it holds only to fold loads from them.
    pub views: Vec<Vec<u8>>,
    /// The functions that other units run in larger blocks, with that size.
    pub larger_blocks: Vec<(Vec<u8>, u32)>,
    /// What the whole module has in each of `UsedList::BOTH`.
    pub listed: [BTreeSet<Vec<u8>>; 2],
}

struct Member<'m, 'p> {
    role: Role,
    twin: Twin<'m, 'p>,
    declaration: Option<Global<'p>>,
}

/// Creates the unit's globals without contents, and returns those that are to get some.
fn add_members<'m, 'p>(part: &Part<'_, 'm, 'p>, cut: &CutModule<'m>, spec: &UnitSpec) -> Vec<Member<'m, 'p>> {
    let add = |(&(id, role), [declared, defined]): (&(SymbolId, Role), [Option<Vec<u8>>; 2])| {
        let original = cut.symbols.globals[id];
        let declaration = declared.map(|name| part.declare(original, &name));
        declaration.filter(|_| original.linkage().is_local()).inspect(|declaration| declaration.hide());
        let twin = defined.map(|name| part.add_twin(original, &name));
        part.map(original, declaration.or(twin.map(|twin| twin.new))?);
        Some(Member { role, twin: twin?, declaration })
    };
    spec.members.iter().zip(unit_names::of_unit(cut, spec).members).filter_map(add).collect()
}

/// A comdat that is named after a symbol follows it.
fn name_comdats(members: &[Member<'_, '_>]) {
    let twins =
        members.iter().map(|member| member.twin).filter(|twin| twin.new.comdat().is_some()).collect_vec();
    let names: FxHashMap<_, _> = twins.iter().map(|twin| (twin.original.name(), twin.new.name())).collect();
    for twin in twins {
        twin.new.comdat().and_then(|comdat| names.get(comdat)).inspect(|name| twin.new.rename_comdat(name));
    }
}

fn finish<'m, 'p>(part: &Part<'_, 'm, 'p>, &Member { role, twin, declaration }: &Member<'m, 'p>) {
    let Twin { original, new } = twin;
    let variables = original.as_variable().zip(new.as_variable());
    if let Some(declaration) = declaration {
        part.redirect_calls(declaration, new);
        new.localize(Linkage::Internal);
    } else if role.holding == Some(Holding::AvailableExternally) {
        new.set_linkage(Linkage::AvailableExternally);
        // An alignment that is not written out depends on the linkage.
        variables.inspect(|(original, new)| new.set_alignment(original.alignment()));
    } else if role.holding == Some(Holding::Original) {
        part.join_comdat(twin);
        new.set_linkage(match original.linkage() {
            Linkage::Internal | Linkage::Private if role.is_shared => Linkage::External,
            Linkage::LinkOnceAny if role.is_shared => Linkage::WeakAny,
            Linkage::LinkOnceOdr if role.is_shared => Linkage::WeakOdr,
            linkage => linkage,
        });
    }
    if original.linkage().is_local() && !new.linkage().is_local() {
        new.hide();
        // The optimizer finds out only of a local variable that it is never written.
        variables.filter(|_| role.is_constant).inspect(|(_, new)| new.set_read_only());
    }
}

fn add_address_table<'p>(module: &Module<'p>, functions: &[Global<'p>]) -> Global<'p> {
    let pointer = module.pointer_type(0);
    let addresses =
        pointer.array_of(&functions.iter().map(|function| function.cast_pointer(pointer)).collect_vec());
    let table = module.add_variable(TAKEN_ADDRESSES, addresses.ty(), module.globals_address_space());
    table.set_initializer(addresses);
    table.set_linkage(Linkage::Internal);
    table.set_section(c"llvm.metadata");
    table.global()
}

/// Stands in for the uses that other units have.
fn add_outside_uses<'p>(module: &Module<'p>, members: &[Member<'_, 'p>]) {
    let chosen = |is_chosen: &dyn Fn(&Role) -> bool| {
        members.iter().filter(|member| is_chosen(&member.role)).map(|member| member.twin.new).collect_vec()
    };
    let [mut for_linker, mut for_compiler] = [0, 1].map(|list| chosen(&|role| role.is_listed[list]));
    let is_ours = |global: &Global<'p>| global.linkage() != Linkage::AvailableExternally;
    for_compiler.extend(chosen(&|role| role.is_kept).into_iter().filter(is_ours));
    let mut functions = chosen(&|role| role.is_kept && role.is_shared);
    functions.retain(|global| is_ours(global) && names_function(*global));
    for_compiler.extend((!functions.is_empty()).then(|| add_address_table(module, &functions)));
    // Only this list keeps a function from being internalized.
    for_linker.extend(functions);
    let callees = chosen(&|role| role.has_other_callers)
        .into_iter()
        .filter_map(|global| global.as_function())
        .collect_vec();
    for_compiler.extend((!callees.is_empty()).then(|| module.add_opaque_caller(OTHER_CALLERS, &callees)));
    for (list, entries) in UsedList::BOTH.into_iter().zip([for_linker, for_compiler]) {
        module.update_used(list, |_| false, &entries.into_iter().unique().collect_vec());
    }
}

pub fn build<'m>(part: &Part<'_, 'm, '_>, cut: &CutModule<'m>, spec: &UnitSpec) -> Contents {
    let members = add_members(part, cut, spec);
    let has_metadata = |member: &Member<'m, '_>| member.role.holding != Some(Holding::AvailableExternally);
    members.iter().for_each(|member| part.fill(member.twin, has_metadata(member)));
    members.iter().for_each(|member| finish(part, member));
    name_comdats(&members);
    add_outside_uses(part.module, &members);
    if spec.has_assembly {
        part.copy_assembly();
    }
    spec.named_metadata.iter().for_each(|name| part.copy_list(name));
    let described = members
        .iter()
        .filter(|member| has_metadata(member))
        .filter_map(|member| member.twin.original.as_variable());
    part.list_own_compile_units(&described.collect_vec(), spec.is_last);

    let mut contents = Contents::default();
    for Member { role, twin: Twin { original, new }, .. } in members {
        for (listed, _) in contents.listed.iter_mut().zip(role.is_listed).filter(|(_, is_listed)| *is_listed)
        {
            listed.insert(new.name());
        }
        contents.views.extend((role.holding == Some(Holding::AvailableExternally)).then(|| new.name()));
        contents.larger_blocks.extend(role.larger_block.map(|block| (new.name(), block)));
        let function = original.as_function().filter(|function| !function.is_declaration());
        contents.use_orders.extend(function.map(|function| function.use_order().into()));
        if role.holding == Some(Holding::Copy)
            && !new.linkage().is_local()
            && new.address_space() != LDS_ADDRESS_SPACE
        {
            contents.global_copies.push(new.name());
        }
    }
    contents
}
