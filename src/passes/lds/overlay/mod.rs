//! `overlay`: finds out when each variable is live, and says why some pairs still cannot share.

mod notes;
mod read;

use amdgpu_rs_core::model::call_graph::Precision;
use amdgpu_rs_core::model::calls::{FuncId, Role};
use amdgpu_rs_core::model::flow::Site;
use amdgpu_rs_core::model::lds::{KernelId, Lifetimes, VarId};
use amdgpu_rs_core::plan::lds::{Plan, Problem};
use amdgpu_rs_core::plan::overlay::{Analysed, Analysis, Condition, Obstacle, Origin};
use index_vec::IndexVec;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::Survey;
use crate::llvm::{Host, Instruction, Module};

/// Metadata by which the program says that other code, even a barrier, cannot disturb an access.
const ALIAS_CLAIMS: [&str; 5] = ["alias.scope", "noalias", "tbaa", "tbaa.struct", "invariant.load"];

#[derive(Default)]
pub struct Overlay<'m> {
    /// Empty if `overlay` was not asked for.
    pub lifetimes: IndexVec<KernelId, Lifetimes>,
    /// For the kernels with two variables or more.
    results: FxHashMap<KernelId, Result<Analysed, Obstacle>>,
    /// Instructions that carry one of `ALIAS_CLAIMS`, and what they may access.
    claimants: Vec<(FuncId, Instruction<'m>, Vec<Origin>)>,
}

/// The safety condition that the execution test wants dropped. Only a debug build listens.
fn waived_for_testing() -> Option<Condition> {
    use Condition::*;
    let name = std::env::var("AMDGPU_RS_TEST_WAIVE").ok().filter(|_| cfg!(debug_assertions))?;
    let conditions = [InStep, AcrossWaves, Fenced, LiveBetween, SplitWindow, NoEscape, NothingHidden];
    conditions.into_iter().find(|condition| format!("{condition:?}") == name)
}

impl<'m> Overlay<'m> {
    pub fn analyse(module: &Module<'m>, host: &Host<'_>, survey: &Survey<'m>, problem: &Problem<'_>) -> Self {
        let (graph, reach) = (problem.graph(Precision::Exact), problem.reach(Precision::Exact));
        let candidates = || reach.indices().filter(|&kernel| reach[kernel].statics().nth(1).is_some());
        let function_of = |kernel: KernelId| survey.lds.kernels[kernel].function;

        let reader = read::Reader::new(module, host, survey);
        let running = graph.below(candidates().map(function_of));
        let defined =
            running.ones().map(FuncId::new).filter(|&function| survey.calls.functions[function].is_defined);
        let defined: Vec<FuncId> = defined.collect();
        let bodies = defined
            .iter()
            .copied()
            .map(|function| (function, reader.body(survey.functions.handles[function])))
            .collect();

        let analysis = Analysis::new(&survey.lds, &survey.calls, graph, &bodies, waived_for_testing());
        let results: FxHashMap<KernelId, _> = candidates()
            .map(|kernel| (kernel, analysis.kernel(function_of(kernel), reach[kernel].statics())))
            .collect();
        let lifetimes = |kernel| match results.get(&kernel) {
            Some(Ok(analysed)) => analysed.lifetimes(),
            _ => Lifetimes::default(),
        };
        let kinds = ALIAS_CLAIMS.map(|name| module.metadata_kind(name));
        let mut claimants = Vec::new();
        for function in defined {
            for (op, instruction) in survey.functions.handles[function].instructions().enumerate() {
                if kinds.iter().any(|&kind| instruction.attachment(kind).is_some()) {
                    claimants.push((
                        function,
                        instruction,
                        analysis.origins(Site { function, op: op.into() }),
                    ));
                }
            }
        }
        Overlay { lifetimes: reach.indices().map(lifetimes).collect(), results, claimants }
    }

    /// Each variable's region: itself, or one variable for all that share bytes in some kernel.
    /// Withdraws what the program claimed about accesses to those.
    pub fn merge_regions(
        &self,
        module: &Module<'m>,
        problem: &Problem<'_>,
        plan: &Plan,
    ) -> IndexVec<VarId, VarId> {
        let variables = &problem.module.variables;
        let mut regions = UnionFind::new(variables.len());
        let (mut sharers, mut kernels) = (FxHashSet::default(), Vec::new());
        for kernel in self.lifetimes.indices().filter(|&kernel| !self.lifetimes[kernel].0.is_empty()) {
            let (mut end, mut previous) = (0, VarId::new(0));
            for (variable, address) in
                plan.addresses(problem, kernel).into_iter().sorted_by_key(|&(_, address)| address)
            {
                if address < end {
                    regions.union(previous.index(), variable.index());
                    sharers.extend([previous, variable]);
                    kernels.push(problem.module.kernels[kernel].function);
                }
                (end, previous) = (end.max(address + variables[variable].size), variable);
            }
        }
        if !kernels.is_empty() {
            let affected = problem.graph(Precision::Exact).below(kernels);
            for (function, instruction, origins) in
                self.claimants.iter().filter(|(function, ..)| affected[function.index()])
            {
                let may_share = |origin: &Origin| match origin {
                    Origin::Variable(variable) => sharers.contains(variable),
                    Origin::Parameter(_) => problem.calls.functions[*function].role != Role::Kernel,
                };
                if origins.iter().any(may_share) {
                    ALIAS_CLAIMS.iter().for_each(|name| instruction.detach(module.metadata_kind(name)));
                }
            }
        }
        regions.into_labeling().into_iter().map(VarId::new).collect()
    }
}
