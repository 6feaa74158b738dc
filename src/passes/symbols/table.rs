//! The table between the symbol graph's ids and the module's globals, and what stands behind a name.

use amdgpu_rs_core::model::calls::{FuncId, Role};
use amdgpu_rs_core::model::symbol_graph::SymbolId;
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assembly::Assembly;
use crate::llvm::{Global, Module, UsedList, Value};
use crate::passes::read;

/// The ids after the last global's stand for no global.
pub struct Symbols<'m> {
    pub globals: IndexVec<SymbolId, Global<'m>>,
    ids: FxHashMap<Global<'m>, SymbolId>,
    /// What each calls and mentions, in an order that only its own contents decide.
    pub uses: IndexVec<SymbolId, Vec<SymbolId>>,
    pub assembly: Assembly,
    pub printf_formats: Option<SymbolId>,
    /// The functions that the back end may replace with null.
    pub removable: FxHashSet<SymbolId>,
    /// The functions that the pipeline will make local.
    pub internalized: FxHashSet<SymbolId>,
}

impl<'m> Symbols<'m> {
    pub(super) fn new(module: &Module<'m>, internalizes: bool) -> Self {
        let globals: IndexVec<SymbolId, Global<'m>> = module.globals().collect();
        let ids = globals.iter_enumerated().map(|(id, &global)| (global, id)).collect();
        let listed: FxHashSet<Global<'m>> = used_globals(module, UsedList::Linker).collect();
        // Another member of its comdat could keep a function exported.
        let is_internalized = |global: &Global<'m>| {
            internalizes
                && global.as_function().is_some_and(|function| read::role(function) == Role::Callable)
                && !listed.contains(global)
                && global.comdat().is_none_or(|comdat| comdat == global.name())
        };
        let internalized = globals.iter().positions(is_internalized).map(SymbolId::new).collect();
        Symbols {
            globals,
            ids,
            internalized,
            uses: IndexVec::new(),
            assembly: Assembly::default(),
            printf_formats: None,
            removable: FxHashSet::default(),
        }
    }

    pub fn id(&self, global: Global<'m>) -> SymbolId {
        self.ids[&global]
    }
}

pub fn symbol_of(function: FuncId) -> SymbolId {
    SymbolId::new(function.index())
}

/// The global that a constant casts or points into.
pub fn global_behind(value: Value<'_>) -> Option<Global<'_>> {
    std::iter::successors(Some(value), |value| value.operation().map(|_| value.operand(0)))
        .find_map(Value::as_global)
}

pub fn used_globals<'m>(module: &Module<'m>, list: UsedList) -> impl Iterator<Item = Global<'m>> + use<'m> {
    module.used(list).into_iter().filter_map(|entry| global_behind(entry.value()))
}

/// Whether it is a function, or a chain of plain aliases that ends in one.
pub fn names_function(global: Global<'_>) -> bool {
    let chain = std::iter::successors(Some(global), |link| link.as_alias()?.aliasee().as_global());
    chain.last().is_some_and(|end| end.as_function().is_some())
}

/// Whether it is an alias that other parts replace with its target. If they declared both, the
/// optimizer would take them for two variables.
pub fn is_seen_through(global: Global<'_>) -> bool {
    let is_plain = global.as_alias().is_some() && global.address_space() != LDS_ADDRESS_SPACE;
    // The alias goes on naming this module's definition when the linker replaces its target.
    let mut chain =
        std::iter::successors(Some(global), |link| global_behind(link.as_alias()?.aliasee().value()));
    is_plain && !chain.any(Global::is_interposable) && !names_function(global)
}
