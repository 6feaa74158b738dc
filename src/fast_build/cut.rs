//! From a module to its units, and to what an uncut compile would do with each symbol.

use amdgpu_rs_core::model::symbol_graph::{Kind, SymbolGraph, SymbolId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::plan::cut::{self, Cut, Facts, check::check};
use amdgpu_rs_core::plan::usage::occupancy::LARGEST_GROUP;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::bodies::{self, Bodies};
use super::report::count;
use super::{BuildStage, Fallback, Job, names, unit_names, unused_pointers};
use crate::llvm::{Global, Host, Linkage, Module, UsedList};
use crate::passes::read;
use crate::passes::symbols::{self, CopiedConstants, Policy, Reading, Symbols, used_globals};

/// The instructions from which a shared function, with its callees, is compiled once for all its kernels.
const LARGE_CALLEE: u64 = 20_000;

/// What the host's pipeline does to symbols.
#[derive(Clone, Copy)]
pub struct Optimizer {
    pub runs: bool,
    /// It makes all local but kernels and the variables in use: early in a compile, and at the end of a link.
    pub internalizes: bool,
    pub step: BuildStage,
}

pub struct CutModule<'m> {
    pub graph: SymbolGraph,
    pub symbols: Symbols<'m>,
    pub bodies: Bodies,
    pub plan: Cut,
    /// Those that may have placeholders for names.
    pub hidden: FixedBitSet,
    pub optimizer: Optimizer,
    /// The members of each of `UsedList::BOTH`.
    pub used: [FixedBitSet; 2],
    new_names: FxHashMap<SymbolId, Vec<u8>>,
}

impl<'m> CutModule<'m> {
    pub fn new(
        module: &Module<'m>,
        host: &Host<'_>,
        optimizer: Optimizer,
        job: &Job,
    ) -> Result<Self, Fallback> {
        if optimizer.runs {
            unused_pointers::clear(module);
        }
        let policy = Policy {
            constants: CopiedConstants::BeforeOptimizer,
            confines_local_code: false,
            confines_local_data: false,
            internalizes: optimizer.internalizes,
            is_relinked: optimizer.step.writes_bitcode(),
        };
        let Reading { mut graph, symbols, .. } = symbols::read(module, host, policy);
        let assembly = &symbols.assembly;
        let obstacles = [
            (assembly.reads_file, "its assembly reads a file"),
            (assembly.depends_on_order, "its assembly uses a constant or a macro that another function sets"),
            (assembly.rebinds, "its assembly exports a symbol that the source defines"),
        ];
        if let Some((_, obstacle)) = obstacles.into_iter().find(|obstacle| obstacle.0) {
            return Err(Fallback::Module(obstacle));
        }
        // The back end numbers these from 1 in each module.
        let needs_name =
            |id: SymbolId| graph.nodes[id].kind == Kind::Entry || !symbols.globals[id].linkage().is_local();
        if symbols.globals.iter_enumerated().any(|(id, global)| needs_name(id) && global.name().is_empty()) {
            return Err(Fallback::Module("it has a kernel or an export without a name"));
        }
        // What another module's function may call back matters only where code is generated.
        let declarations = graph.nodes.iter_mut().filter(|node| node.kind == Kind::Declaration);
        declarations.filter(|_| policy.is_relinked).for_each(|node| node.may_call.clear());
        let used = UsedList::BOTH.map(|list| {
            let globals = used_globals(module, list);
            globals.map(|global| symbols.id(global).index()).collect()
        });
        let mut this = CutModule {
            graph,
            bodies: bodies::read(module, &symbols, optimizer.runs),
            symbols,
            plan: Cut::default(),
            hidden: FixedBitSet::new(),
            optimizer,
            used,
            new_names: FxHashMap::default(),
        };
        let facts = this.facts();
        this.plan = cut::plan(&mut this.graph, &facts)?;
        debug_assert_eq!(check(&this.graph, &facts, &this.plan), Ok(()));
        let shared =
            this.plan.shared.ones().map(SymbolId::new).filter(|id| !this.symbols.assembly.named.contains(id));
        this.new_names = names::for_numbered(shared.map(|id| (id, this.symbols.globals[id])));
        this.hidden = unit_names::hidden(&this, job);
        log::debug!(
            "{} units cost {}, and the module {}",
            this.plan.units.len(),
            this.plan.units.iter().map(|unit| unit.cost).sum::<u64>(),
            this.graph.nodes.iter().map(|node| node.cost).sum::<u64>()
        );
        for unit in &this.plan.units {
            log::trace!("a unit of {} kernels costs {}", unit.kernels.len(), unit.cost);
        }
        Ok(this)
    }

    /// The name by which units know a symbol.
    pub fn name(&self, id: SymbolId) -> Vec<u8> {
        self.new_names.get(&id).cloned().unwrap_or_else(|| self.symbols.globals[id].name())
    }

    pub fn quoted(&self, id: SymbolId) -> String {
        format!("'{}'", read::symbol(self.symbols.globals[id]).demangled)
    }

    /// What messages call a unit.
    pub fn title(&self, unit: usize) -> String {
        match &self.plan.units[unit].kernels[..] {
            &[only] => format!("the unit of {}", self.quoted(only)),
            &[first, ref others @ ..] => {
                format!(
                    "the unit of {} and {}",
                    self.quoted(first),
                    count(others.len() as u64, "other kernel")
                )
            }
            [] if unit + 1 == self.plan.units.len() => "the unit of the module's data".to_owned(),
            [] => "a unit of functions that no kernel calls".to_owned(),
        }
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
        let mut bodies = self.bodies.all.clone();
        for (id, body) in bodies.iter_mut_enumerated().filter(|&(id, _)| self.is_entered_from_outside(id)) {
            let sizes = self.symbols.globals[id].as_function().and_then(bodies::block_sizes);
            body.largest_block = sizes.map_or(LARGEST_GROUP, |sizes| sizes.1);
        }
        Facts {
            bodies,
            retained: set(&|id, _| self.is_retained(id)),
            droppable: set(&|id, global| {
                self.is_dropped_if_unused(id) && !unused_pointers::is_handed_out(global)
            }),
            local: set(&|_, global| global.linkage().is_local()),
            in_lds: set(&|_, global| {
                global.address_space() == LDS_ADDRESS_SPACE && !self.optimizer.step.writes_bitcode()
            }),
            keeps_unused: !self.optimizer.runs,
            large_cost: LARGE_CALLEE,
        }
    }

    fn is_entered_from_outside(&self, id: SymbolId) -> bool {
        let kind = self.graph.nodes[id].kind;
        kind == Kind::Entry || kind == Kind::Function && self.is_retained(id)
    }

    /// Whether an uncut compile emits it even if nothing uses it.
    pub fn is_retained(&self, id: SymbolId) -> bool {
        self.is_listed(id) || !self.is_discardable(id) && !self.is_internalized(id)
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
        self.symbols.internalized.contains(&id)
    }

    /// Whether an uncut compile drops it if the optimizer removes its last use.
    pub fn is_dropped_if_unused(&self, id: SymbolId) -> bool {
        let Optimizer { runs, internalizes, step } = self.optimizer;
        let is_internalized_last =
            internalizes && step == BuildStage::Link && self.graph.nodes[id].kind != Kind::Entry;
        runs && !self.is_listed(id)
            && (self.is_discardable(id) || self.is_internalized(id) || is_internalized_last)
    }

    /// Whether it is a variable or alias that an uncut compile exports because it starts with a use, if only in dead code.
    pub fn is_saved_by_a_use(&self, id: SymbolId) -> bool {
        let global = self.symbols.globals[id];
        self.optimizer.internalizes
            && !self.is_dropped_if_unused(id)
            && global.as_function().is_none()
            && global.address_space() != LDS_ADDRESS_SPACE
            && global.users().next().is_some()
    }
}
