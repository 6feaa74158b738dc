//! The variables that each kernel reaches.

use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use roaring::RoaringBitmap;

use crate::model::call_graph::{CallGraph, ComponentId};
use crate::model::calls::{Calls, Role};
use crate::model::lds::{KernelId, LdsModule, VarId};

/// Each list is in id order.
#[derive(Clone, Debug, Default)]
pub struct KernelReach {
    /// Static variables that a function below the kernel names.
    pub indirect: Vec<VarId>,
    /// Static variables that only its own body names.
    pub direct_only: Vec<VarId>,
    /// Dynamic variables, whoever names them.
    pub dynamic: Vec<VarId>,
    /// Those of them that a function names.
    pub indirect_dynamic: Vec<VarId>,
}

pub type Reach = IndexVec<KernelId, KernelReach>;

impl KernelReach {
    pub fn statics(&self) -> impl Iterator<Item = VarId> {
        self.indirect.iter().merge(&self.direct_only).copied()
    }

    pub fn dynamic_align(&self, module: &LdsModule) -> u64 {
        self.dynamic.iter().map(|&variable| module.variables[variable].align).max().unwrap_or(1)
    }

    /// `Frame::dynamic_align`: the back end places dynamic LDS that only the kernel names.
    pub fn dynamic_symbol_align(&self, module: &LdsModule) -> Option<u64> {
        (!self.indirect_dynamic.is_empty()).then(|| self.dynamic_align(module))
    }

    pub fn through_functions(&self) -> impl Iterator<Item = VarId> {
        self.indirect.iter().chain(&self.indirect_dynamic).copied()
    }
}

/// For each component, what its functions and all below them name. Kernels add nothing.
fn named_below(
    module: &LdsModule,
    calls: &Calls,
    graph: &CallGraph,
) -> IndexVec<ComponentId, Rc<RoaringBitmap>> {
    let nothing = Rc::new(RoaringBitmap::new());
    let mut below: IndexVec<ComponentId, Rc<RoaringBitmap>> =
        IndexVec::with_capacity(graph.components().len());
    for component in graph.components() {
        // Most functions add nothing to their largest callee's set, and so share it.
        let callees = component.callees.iter().map(|&callee| &below[callee]);
        let largest = callees.clone().max_by_key(|set| set.len()).unwrap_or(&nothing);
        let mut set = Rc::clone(largest);
        for other in callees.filter(|other| !Rc::ptr_eq(other, largest)) {
            if !other.is_subset(&set) {
                *Rc::make_mut(&mut set) |= &**other;
            }
        }
        let functions =
            component.members.iter().filter(|&&member| calls.functions[member].role != Role::Kernel);
        for a_use in functions.flat_map(|&function| &module.uses[function]) {
            if !set.contains(a_use.variable.raw()) {
                Rc::make_mut(&mut set).insert(a_use.variable.raw());
            }
        }
        below.push(set);
    }
    below
}

pub fn compute(module: &LdsModule, calls: &Calls, graph: &CallGraph) -> Reach {
    let below = named_below(module, calls, graph);
    let is_dynamic = |variable: &VarId| module.variables[*variable].is_dynamic();
    let any_dynamic = module.variables.indices().any(|variable| is_dynamic(&variable));
    let reach_of = |function| {
        let set: &RoaringBitmap = &below[graph.component_of(function)];
        let mut indirect = Vec::with_capacity(set.len() as usize);
        set.iter().for_each(|variable| indirect.push(VarId::from_raw(variable)));
        let indirect_dynamic: Vec<VarId> = if any_dynamic {
            indirect.extract_if(.., |variable| is_dynamic(variable)).collect()
        } else {
            Vec::new()
        };
        let named = module.uses[function].iter().map(|a_use| a_use.variable);
        let (direct_dynamic, direct_only): (Vec<VarId>, Vec<VarId>) =
            named.filter(|variable| !set.contains(variable.raw())).partition(is_dynamic);
        let dynamic = indirect_dynamic.iter().copied().merge(direct_dynamic).collect();
        KernelReach { indirect, direct_only, dynamic, indirect_dynamic }
    };
    module.kernels.iter().map(|kernel| reach_of(kernel.function)).collect()
}

/// For each variable, the kernels that reach it through a function, in id order.
pub fn kernels_by_variable(module: &LdsModule, reach: &Reach) -> IndexVec<VarId, Vec<KernelId>> {
    let mut counts: IndexVec<VarId, usize> = index_vec![0; module.variables.len()];
    reach.iter().flat_map(KernelReach::through_functions).for_each(|variable| counts[variable] += 1);
    let mut kernels: IndexVec<VarId, Vec<KernelId>> = counts.into_iter().map(Vec::with_capacity).collect();
    for (kernel, reached) in reach.iter_enumerated() {
        reached.through_functions().for_each(|variable| kernels[variable].push(kernel));
    }
    kernels
}
