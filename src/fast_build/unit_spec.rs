//! All that a unit's module is made from, and its key.
//!
//! The key is a walk of the unit's items, which are numbered as they are found. So neither the order of the module
//! nor the numbers in its names are in it. Each item is described and hashed once, however many units have it.

use amdgpu_rs_cache::Key;
use amdgpu_rs_core::model::symbol_graph::{Holding, Kind, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::plan::cut::Unit;
use index_vec::{IndexVec, define_index_type, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Fallback;
use super::cut::CutModule;
use super::names::stem;
use super::report::{self, Settings};
use crate::llvm::{Encoder, Global, Item, ItemView, Module, PartSource, SourceFile};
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
    /// For each of `UsedList::BOTH`.
    pub is_listed: [bool; 2],
    /// Nothing depends on its name, so the number that LLVM may have added to that is left out.
    pub is_renamed: bool,
    pub is_constant: bool,
}

pub struct UnitSpec<'m> {
    pub key: Key,
    /// In the order of the unit's module.
    pub members: Vec<(SymbolId, Role)>,
    pub named_metadata: Vec<Vec<u8>>,
    pub has_assembly: bool,
    /// Of the units that have it, this one speaks for the module.
    pub owns_assembly: bool,
    /// It gets the debug info that belongs to no function or variable.
    pub is_last: bool,
    /// These are known to an entry by their positions, since the key leaves out their values.
    pub cookies: Vec<u64>,
    pub files: Vec<SourceFile<'m>>,
    pub cost: u64,
    /// The back end keeps state in static variables for it.
    pub needs_own_process: bool,
}

impl Role {
    fn bytes(self) -> [u8; 9] {
        let Role {
            holding,
            is_declared,
            is_shared,
            is_kept,
            has_other_callers,
            is_listed,
            is_renamed,
            is_constant,
        } = self;
        let flags = [
            is_declared,
            is_shared,
            is_kept,
            has_other_callers,
            is_listed[0],
            is_listed[1],
            is_renamed,
            is_constant,
        ];
        std::array::from_fn(|index| {
            flags.get(index).map_or(holding.map_or(0, |holding| holding as u8 + 1), |&flag| flag.into())
        })
    }
}

fn role(cut: &CutModule<'_>, unit: &Unit, id: SymbolId, holding: Option<Holding>, is_declared: bool) -> Role {
    let (global, node) = (cut.symbols.globals[id], &cut.graph.nodes[id]);
    if global.is_declaration() {
        return Role { holding: Some(Holding::Original), ..Role::default() };
    }
    let in_lds = global.address_space() == LDS_ADDRESS_SPACE;
    let is_own_lds = in_lds && node.is_copied_data();
    let is_original = holding == Some(Holding::Original);
    let is_shared = cut.plan.shared.contains(id.index()) && (is_declared || holding != Some(Holding::Copy));
    let is_private = global.linkage().is_local() && !is_shared && node.kind != Kind::Entry;
    Role {
        // Each unit's LDS is its own, so it is all the same which has the original.
        holding: if is_own_lds { Some(Holding::Copy) } else { holding },
        is_declared,
        is_shared,
        is_kept: is_original && (is_shared || cut.is_saved_by_a_use(id)),
        has_other_callers: cut.optimizer.runs && unit.used_elsewhere.binary_search(&id).is_ok(),
        is_listed: cut.used.each_ref().map(|list| list.contains(id.index()) && (is_original || is_own_lds)),
        is_renamed: is_private && !cut.named_in_assembly.contains(id.index()) && global.comdat().is_none(),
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

define_index_type! {
    struct ItemId = u32;
}

struct Node<'m> {
    item: Item<'m>,
    /// Its digest and its references, once a unit has asked for them.
    description: Option<(Key, Box<[ItemId]>)>,
    /// The last unit that found it, and its number there.
    found: (usize, u32),
}

/// The items of the module, as far as any unit has them.
struct Items<'s, 'm> {
    encoder: Encoder<'s, 'm>,
    ids: FxHashMap<Item<'m>, ItemId>,
    nodes: IndexVec<ItemId, Node<'m>>,
    /// For each symbol, the digests of its full name and of its stem. C++ names run to kilobytes.
    names: IndexVec<SymbolId, [Option<Key>; 2]>,
}

fn intern<'m>(
    ids: &mut FxHashMap<Item<'m>, ItemId>,
    nodes: &mut IndexVec<ItemId, Node<'m>>,
    item: Item<'m>,
) -> ItemId {
    *ids.entry(item).or_insert_with(|| nodes.push(Node { item, description: None, found: (usize::MAX, 0) }))
}

impl Items<'_, '_> {
    fn take_description(&mut self, id: ItemId) -> Result<(Key, Box<[ItemId]>), Fallback> {
        if let Some(description) = self.nodes[id].description.take() {
            return Ok(description);
        }
        let unknown = Fallback::Module("it has IR of a kind that the keys do not cover");
        let (bytes, references) = self.encoder.describe(self.nodes[id].item).ok_or(unknown)?;
        Ok((
            Key::of(bytes),
            references.iter().map(|&item| intern(&mut self.ids, &mut self.nodes, item)).collect(),
        ))
    }
}

struct Walk<'w, 's, 'm> {
    items: &'w mut Items<'s, 'm>,
    cut: &'w CutModule<'m>,
    unit: usize,
    roles: FxHashMap<SymbolId, Role>,
    found: Vec<ItemId>,
    done: usize,
    record: Vec<u8>,
    spec: UnitSpec<'m>,
}

impl<'m> Walk<'_, '_, 'm> {
    fn refer_to_id(&mut self, id: ItemId) {
        let node = &mut self.items.nodes[id];
        if node.found.0 != self.unit {
            node.found = (self.unit, self.found.len() as u32);
            self.found.push(id);
        }
        self.record.extend(node.found.1.to_le_bytes());
    }

    fn refer_to(&mut self, item: Item<'m>) {
        let id = intern(&mut self.items.ids, &mut self.items.nodes, item);
        self.refer_to_id(id);
    }

    /// Records what the description leaves out, and returns whether the unit has the item at all.
    fn record_symbol(&mut self, global: Global<'m>) -> bool {
        let id = self.cut.symbols.id(global);
        let Some(role) = self.roles.remove(&id) else {
            // Metadata loses its reference to such a global, and an alias gives way to its target.
            self.record.push(if global.as_alias().is_some() { b'a' } else { b'-' });
            self.record.extend(global.address_space().to_le_bytes());
            global.as_alias().inspect(|_| self.refer_to(Item::contents(global)));
            return false;
        };
        let name =
            self.items.names[id][usize::from(role.is_renamed)].get_or_insert_with(|| match role.is_renamed {
                true => Key::of(stem(&global.name())),
                false => Key::of(&self.cut.name(id)),
            });
        self.record.extend([b'+'].into_iter().chain(role.bytes()).chain(name.0));
        role.holding.inspect(|_| self.refer_to(Item::contents(global)));
        self.spec.members.push((id, role));
        true
    }

    /// Walks from all of `roots` at once, so that those that are new keep their order.
    fn walk(&mut self, roots: impl IntoIterator<Item = Item<'m>>) -> Result<(), Fallback> {
        let roots = roots.into_iter().collect_vec();
        self.record.extend(roots.len().to_le_bytes());
        roots.into_iter().for_each(|root| self.refer_to(root));
        while let Some(&id) = self.found.get(self.done) {
            self.done += 1;
            match self.items.nodes[id].item.view() {
                ItemView::Symbol(global) if !self.record_symbol(global) => continue,
                ItemView::Symbol(_) => {}
                view => {
                    self.record.push(b'.');
                    match view {
                        ItemView::Cookie(cookie) => self.spec.cookies.push(cookie),
                        ItemView::File(file) => self.spec.files.push(file),
                        _ => {}
                    }
                }
            }
            let (digest, references) = self.items.take_description(id)?;
            self.record.extend(digest.0);
            references.iter().for_each(|&reference| self.refer_to_id(reference));
            self.items.nodes[id].description = Some((digest, references));
        }
        Ok(())
    }

    /// Walks from the chosen members that are not found yet, in an order that only they decide.
    fn walk_members(&mut self, is_chosen: impl Fn(SymbolId, &Role) -> bool) -> Result<(), Fallback> {
        let globals = &self.cut.symbols.globals;
        let chosen = self.roles.iter().filter(|&(&id, role)| is_chosen(id, role)).map(|(&id, _)| id);
        let sorted = chosen.sorted_by_cached_key(|&id| (stem(&globals[id].name()).to_vec(), id));
        self.walk(sorted.map(|id| Item::symbol(globals[id])))
    }
}

fn kernels<'m>(cut: &CutModule<'m>, spec: &UnitSpec<'_>) -> Vec<Global<'m>> {
    let ids =
        spec.members.iter().map(|member| member.0).filter(|&id| cut.graph.nodes[id].kind == Kind::Entry);
    ids.map(|id| cut.symbols.globals[id]).collect()
}

pub fn describe_units<'m>(
    module: &Module<'m>,
    source: &PartSource<'m>,
    cut: &CutModule<'m>,
    job: Key,
    settings: &Settings,
) -> Result<Vec<UnitSpec<'m>>, Fallback> {
    let globals = &cut.symbols.globals;
    let mut items = Items {
        encoder: Encoder::new(source),
        ids: FxHashMap::default(),
        nodes: IndexVec::new(),
        names: index_vec![[None; 2]; globals.len()],
    };
    let is_copied = |name: &Vec<u8>| name != b"llvm.dbg.cu";
    let (lists, assembly) = (
        module.named_metadata().into_iter().filter(is_copied).sorted().collect_vec(),
        Key::of(&module.assembly()),
    );
    let interleaving = module.find_global(b"llvm.amdgcn.iglp.opt").map(|intrinsic| cut.symbols.id(intrinsic));
    let draw = |(number, unit): (usize, &Unit)| {
        let holds = |text: SymbolId| unit.held.binary_search_by_key(&text, |held| held.0).is_ok();
        let is_last = number + 1 == cut.plan.units.len();
        let is_wanted =
            |name: &&Vec<u8>| *name != PRINTF_FORMATS || cut.symbols.printf_formats.is_some_and(holds);
        let spec = UnitSpec {
            key: job,
            members: Vec::new(),
            named_metadata: lists.iter().filter(is_wanted).cloned().collect(),
            has_assembly: cut.symbols.assembly.is_none_or(holds),
            owns_assembly: cut.symbols.assembly.map_or(is_last, holds),
            is_last,
            cookies: Vec::new(),
            files: Vec::new(),
            cost: unit.cost,
            needs_own_process: interleaving.is_some_and(|id| unit.declared.binary_search(&id).is_ok()),
        };
        let (roles, record) = (roles(cut, unit), Vec::new());
        let mut walk =
            Walk { items: &mut items, cut, unit: number, roles, found: Vec::new(), done: 0, record, spec };

        // Variables in a section of their own are often walked as one array.
        let in_section = |id: &SymbolId| {
            globals
                .get(*id)
                .is_some_and(|global| global.as_variable().is_some() && global.section().is_some())
        };
        walk.walk(
            unit.held.iter().map(|held| held.0).filter(in_section).map(|id| Item::symbol(globals[id])),
        )?;
        walk.walk_members(|id, _| cut.graph.nodes[id].is_launched())?;
        walk.walk_members(|_, role| role.holding == Some(Holding::Original) && !role.is_renamed)?;
        walk.walk_members(|_, _| true)?;
        let lists = walk
            .spec
            .named_metadata
            .iter()
            .filter_map(|name| Item::named_metadata(module, name))
            .collect_vec();
        walk.walk(
            lists.into_iter().chain([Item::LAYOUT]).chain(walk.spec.is_last.then_some(Item::DEBUG_LEFTOVERS)),
        )?;

        let Walk { record, spec, .. } = walk;
        let key = Key::builder("unit")
            .field(job.0)
            .field(record)
            .number(spec.owns_assembly.into())
            .list(report::launches(&kernels(cut, &spec), settings))
            .list(spec.has_assembly.then_some(assembly.0))
            .finish();
        Ok(UnitSpec { key, ..spec })
    };
    cut.plan.units.iter().enumerate().map(draw).collect()
}
