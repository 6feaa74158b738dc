//! From a module to its units, and to what an uncut compile would do with each symbol.

use amdgpu_rs_core::model::symbol_graph::{Kind, Reason, SymbolGraph, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::plan::cut::{self, Cut, Facts, check::check};
use fixedbitset::FixedBitSet;

use super::Detour;
use crate::llvm::{Global, Host, Linkage, Module, UsedList};
use crate::passes::symbols::{
    self, CopiedConstants, Policy, Reading, Symbols, global_behind, names_function,
};

/// The instructions from which a shared function, with its callees, is compiled once for all its kernels.
const LARGE_CALLEE: u64 = 10_000;

/// What the host's pipeline does to symbols.
#[derive(Clone, Copy)]
pub struct Optimizer {
    pub runs: bool,
    /// It makes all local but kernels and the variables in use: early in a compile, and at the end of a link.
    pub internalizes: bool,
    pub is_link: bool,
}

pub struct CutModule<'m> {
    pub graph: SymbolGraph,
    pub symbols: Symbols<'m>,
    pub plan: Cut,
    pub optimizer: Optimizer,
    /// The members of each of `UsedList::BOTH`.
    pub used: [FixedBitSet; 2],
    pub named_in_assembly: FixedBitSet,
}

impl<'m> CutModule<'m> {
    pub fn new(module: &Module<'m>, host: &Host<'_>, optimizer: Optimizer) -> Result<Self, Detour> {
        let policy = Policy {
            constants: CopiedConstants::BeforeOptimizer,
            confines_local_code: false,
            confines_local_data: false,
            internalizes: optimizer.internalizes,
        };
        let Reading { graph, symbols, reads_files, .. } = symbols::read(module, host, policy);
        if reads_files {
            return Err(Detour::Module("its assembly reads a file"));
        }
        // The back end numbers these from 1 in each module.
        let needs_name =
            |id: SymbolId| graph.nodes[id].kind == Kind::Entry || !symbols.globals[id].linkage().is_local();
        if symbols.globals.iter_enumerated().any(|(id, global)| needs_name(id) && global.name().is_empty()) {
            return Err(Detour::Module("it has a kernel or an export without a name"));
        }
        let used = UsedList::BOTH.map(|list| {
            let globals = module.used(list).into_iter().filter_map(|entry| global_behind(entry.value()));
            globals.map(|global| symbols.id(global).index()).collect()
        });
        let by_assembly = graph.bonds.iter().filter(|bond| bond.reason == Reason::Assembly);
        let named_in_assembly = by_assembly.map(|bond| bond.cause.index()).collect();
        let mut this = CutModule { graph, symbols, plan: Cut::default(), optimizer, used, named_in_assembly };
        let facts = this.facts();
        this.plan = cut::plan(&mut this.graph, &facts)?;
        debug_assert_eq!(check(&this.graph, &facts, &this.plan), Ok(()));
        log::debug!(
            "{} units cost {}, and the module {}",
            this.plan.units.len(),
            this.plan.units.iter().map(|unit| unit.cost).sum::<u64>(),
            this.graph.nodes.iter().map(|node| node.cost).sum::<u64>()
        );
        Ok(this)
    }

    fn facts(&self) -> Facts {
        let set = |holds: &dyn Fn(SymbolId, Global<'m>) -> bool| {
            self.symbols
                .globals
                .iter_enumerated()
                .filter(|&(id, &global)| holds(id, global))
                .map(|(id, _)| id.index())
                .collect()
        };
        Facts {
            retained: set(&|id, _| {
                self.is_listed(id) || !self.is_discardable(id) && !self.is_internalized(id)
            }),
            local: set(&|_, global| global.linkage().is_local()),
            in_lds: set(&|_, global| global.address_space() == LDS_ADDRESS_SPACE),
            keeps_unused: !self.optimizer.runs,
            large_cost: LARGE_CALLEE,
        }
    }

    fn is_listed(&self, id: SymbolId) -> bool {
        self.used.iter().any(|list| list.contains(id.index()))
    }

    fn is_discardable(&self, id: SymbolId) -> bool {
        let linkage = self.symbols.globals[id].linkage();
        linkage.is_local()
            || matches!(linkage, Linkage::LinkOnceAny | Linkage::LinkOnceOdr | Linkage::AvailableExternally)
    }

    /// Whether it is a function that an uncut compile makes local.
    pub fn is_internalized(&self, id: SymbolId) -> bool {
        let [in_linker_list, _] = &self.used;
        self.optimizer.internalizes
            && self.graph.nodes[id].kind != Kind::Entry
            && names_function(self.symbols.globals[id])
            && !in_linker_list.contains(id.index())
    }

    /// Whether an uncut compile drops it if the optimizer removes its last use.
    pub fn is_dropped_if_unused(&self, id: SymbolId) -> bool {
        let Optimizer { runs, internalizes, is_link } = self.optimizer;
        let is_internalized_last = internalizes && is_link && self.graph.nodes[id].kind != Kind::Entry;
        runs && !self.is_listed(id)
            && (self.is_discardable(id) || self.is_internalized(id) || is_internalized_last)
    }

    /// Whether it is a variable that an uncut compile exports because it starts with a use, if only in dead code.
    pub fn is_saved_by_a_use(&self, id: SymbolId) -> bool {
        let global = self.symbols.globals[id];
        self.optimizer.internalizes
            && !self.is_dropped_if_unused(id)
            && global.as_variable().is_some()
            && global.address_space() != LDS_ADDRESS_SPACE
            && global.users().next().is_some()
    }
}
