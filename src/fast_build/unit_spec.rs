//! What each unit's module holds, and in which order.
//!
//! Members stand in the order in which they are found from the kernel, so the order of the module is in no key.

use amdgpu_rs_core::model::symbol_graph::{Holding, Kind, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::plan::cut::Unit;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cut::CutModule;
use crate::llvm::{Linkage, Module};
use crate::passes::symbols::PRINTF_FORMATS;

/// What a unit has of one symbol.
#[derive(Clone, Copy, Default)]
pub struct Role {
    /// A declaration of the module counts as its own original.
    pub holding: Option<Holding>,
    pub is_declared: bool,
    /// Other units refer to this definition, or this unit to another's.
    pub is_shared: bool,
    /// It needs a use that outlasts the optimizer.
    pub is_kept: bool,
    /// The optimizer is to see a caller that stands for those in other units.
    pub has_other_callers: bool,
    /// The largest block in which other units run it, if no kernel here has one so large.
    pub larger_block: Option<u32>,
    /// For each of `UsedList::BOTH`.
    pub is_listed: [bool; 2],
    /// Nothing depends on its name, so the number that LLVM may have added to that is left out.
    pub is_renamed: bool,
    pub is_constant: bool,
}

pub struct UnitSpec {
    /// Its position in the cut.
    pub number: usize,
    /// In the order of the unit's module.
    pub members: Vec<(SymbolId, Role)>,
    pub named_metadata: Vec<Vec<u8>>,
    pub has_assembly: bool,
    /// When units are linked as bitcode, the module's assembly comes from this one.
    pub owns_assembly: bool,
    /// It gets the debug info that belongs to no function or variable.
    pub is_last: bool,
    pub cost: u64,
    /// The back end keeps state in static variables for it.
    pub needs_own_process: bool,
    pub hides_names: bool,
}

fn role(cut: &CutModule<'_>, unit: &Unit, id: SymbolId, holding: Option<Holding>, is_declared: bool) -> Role {
    let (global, node) = (cut.symbols.globals[id], &cut.graph.nodes[id]);
    if global.is_declaration() {
        return Role { holding: Some(Holding::Original), ..Role::default() };
    }
    // A private copy beside a declaration would be the one that is called, whatever definition the linker chooses.
    let linker_chooses = global.linkage() == Linkage::AvailableExternally
        || cut.optimizer.step.writes_bitcode() && !global.is_exact() && !cut.is_internalized(id);
    let is_declared = is_declared && !(holding.is_some() && linker_chooses);
    let in_lds = global.address_space() == LDS_ADDRESS_SPACE;
    let is_own_lds = in_lds && node.is_copied_data();
    let is_original = holding == Some(Holding::Original);
    let is_shared = cut.plan.shared.contains(id.index()) && (is_declared || holding != Some(Holding::Copy));
    let is_private = global.linkage().is_local() && !is_shared && node.kind != Kind::Entry;
    // The optimizer counts on knowing all callers only of a local function.
    let is_local =
        cut.optimizer.runs && (global.linkage().is_local() || cut.is_internalized(id) || is_declared);
    let larger_block = unit.larger_blocks.binary_search_by_key(&id, |entry| entry.0).ok();
    Role {
        // Each unit's LDS is its own, so it is all the same which has the original.
        holding: if is_own_lds { Some(Holding::Copy) } else { holding },
        is_declared,
        is_shared,
        is_kept: is_original && (is_shared || cut.is_saved_by_a_use(id)),
        has_other_callers: is_local && unit.used_elsewhere.binary_search(&id).is_ok(),
        larger_block: larger_block.filter(|_| is_local).map(|at| unit.larger_blocks[at].1),
        is_listed: cut.used.each_ref().map(|list| list.contains(id.index()) && (is_original || is_own_lds)),
        is_renamed: is_private && !cut.symbols.assembly.named.contains(&id) && global.comdat().is_none(),
        is_constant: node.kind == Kind::Foldable && !in_lds,
    }
}

fn roles(cut: &CutModule<'_>, unit: &Unit) -> FxHashMap<SymbolId, Role> {
    let both = unit.held.iter().merge_join_by(&unit.declared, |held, id| held.0.cmp(id));
    let entries = both.map(|entry| {
        let (held, declared) = entry.left_and_right();
        (
            held.map(|held| held.0).or(declared.copied()).expect("one side is there"),
            held.map(|held| held.1),
            declared.is_some(),
        )
    });
    let globals = entries.filter(|&(id, ..)| id < cut.symbols.globals.len());
    globals.map(|(id, holding, is_declared)| (id, role(cut, unit, id, holding, is_declared))).collect()
}

/// Puts a unit's members in order, breadth first.
struct Walk<'w, 'm> {
    cut: &'w CutModule<'m>,
    unvisited: FxHashMap<SymbolId, Role>,
    members: Vec<(SymbolId, Role)>,
}

impl Walk<'_, '_> {
    fn visit(&mut self, ids: impl IntoIterator<Item = SymbolId>) {
        self.members.extend(ids.into_iter().filter_map(|id| self.unvisited.remove_entry(&id)));
    }

    fn walk(&mut self, roots: impl IntoIterator<Item = SymbolId>) {
        let mut done = self.members.len();
        self.visit(roots);
        while let Some(&(id, role)) = self.members.get(done) {
            self.visit(self.cut.symbols.uses[id].iter().copied().take_while(|_| role.holding.is_some()));
            done += 1;
        }
    }

    /// Walks from the chosen members that are not found yet, by what unrelated edits leave of their names.
    fn walk_from(&mut self, is_chosen: impl Fn(SymbolId, &Role) -> bool) {
        let (bodies, digests) = (&self.cut.bodies.all, &self.cut.plan.digests);
        let chosen = self.unvisited.iter().filter(|&(&id, role)| is_chosen(id, role)).map(|(&id, _)| id);
        self.walk(chosen.sorted_by_key(|&id| (bodies[id].name, digests[id], id)));
    }
}

fn members(cut: &CutModule<'_>, unit: &Unit) -> Vec<(SymbolId, Role)> {
    let mut walk = Walk { cut, unvisited: roles(cut, unit), members: Vec::new() };
    // Variables in a section of their own are often walked as one array, so they keep the module's order.
    let in_section = |id: &SymbolId| {
        let global = cut.symbols.globals.get(*id);
        global.is_some_and(|global| global.as_variable().is_some() && global.section().is_some())
    };
    walk.walk(unit.held.iter().map(|held| held.0).filter(in_section));
    walk.walk_from(|id, _| cut.graph.nodes[id].is_launched());
    walk.walk_from(|_, role| role.holding == Some(Holding::Original) && !role.is_renamed);
    walk.walk_from(|_, _| true);
    walk.members
}

pub fn describe_units<'m>(module: &Module<'m>, cut: &CutModule<'m>) -> Vec<UnitSpec> {
    let lists =
        module.named_metadata().into_iter().filter(|name| name != b"llvm.dbg.cu").sorted().collect_vec();
    let interleaving = module.find_global(b"llvm.amdgcn.iglp.opt").map(|intrinsic| cut.symbols.id(intrinsic));
    let describe = |(number, unit): (usize, &Unit)| {
        let holds = |text: SymbolId| unit.held.binary_search_by_key(&text, |held| held.0).is_ok();
        let is_last = number + 1 == cut.plan.units.len();
        let is_wanted =
            |name: &&Vec<u8>| *name != PRINTF_FORMATS || cut.symbols.printf_formats.is_some_and(holds);
        UnitSpec {
            number,
            members: members(cut, unit),
            named_metadata: lists.iter().filter(is_wanted).cloned().collect(),
            has_assembly: cut.symbols.assembly.node.is_none_or(holds),
            owns_assembly: cut.symbols.assembly.node.map_or(is_last, holds),
            is_last,
            cost: unit.cost,
            needs_own_process: interleaving.is_some_and(|id| unit.declared.binary_search(&id).is_ok()),
            hides_names: true,
        }
    };
    cut.plan.units.iter().enumerate().map(describe).collect()
}
