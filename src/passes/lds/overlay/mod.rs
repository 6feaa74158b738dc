//! `overlay`: finds out when each variable is live, and says why some pairs still cannot share.

mod notes;
mod places;
mod read;

use std::cmp::Reverse;

use amdgpu_rs_core::model::call_graph::Precision;
use amdgpu_rs_core::model::calls::{FuncId, Role};
use amdgpu_rs_core::model::flow::Site;
use amdgpu_rs_core::model::lds::{KernelId, Lifetimes, VarId};
use amdgpu_rs_core::plan::lds::{Plan, Problem};
use amdgpu_rs_core::plan::overlay::hints::Reason;
use amdgpu_rs_core::plan::overlay::{Analysed, Analysis, Condition, Obstacle, Origin};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::Survey;
use crate::llvm::{Host, Instruction, MetadataKind, Module};

/// The metadata of an access that stays true when its bytes are another variable's at other times. Any
/// other kind might let the access cross a barrier.
const LASTING_METADATA: &str = "DIAssignID align amdgpu.ignore.denormal.mode amdgpu.no.fine.grained.memory \
    amdgpu.no.remote.memory annotation callees dereferenceable dereferenceable_or_null fpmath mmra \
    noalias.addrspace nonnull nontemporal nosanitize noundef pcsections prof range srcloc";

/// The pairs among this many of a kernel's largest variables are explained.
const LARGEST: usize = 4;
/// Less than this is not worth a note.
const SMALLEST_SAVING: u64 = 256;

/// Two large variables that do not share their bytes, and why.
type Clash = (VarId, VarId, Reason);

#[derive(Default)]
pub struct Overlay<'m> {
    /// Empty if `overlay` was not asked for.
    pub lifetimes: IndexVec<KernelId, Lifetimes>,
    /// For the kernels with two large variables or more.
    clashes: FxHashMap<KernelId, Result<Vec<Clash>, Obstacle>>,
    lasting_metadata: Vec<MetadataKind>,
    /// Instructions that carry other metadata, and what they may access.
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
        let mut lifetimes = index_vec![Lifetimes::default(); reach.len()];
        let mut clashes = FxHashMap::default();
        for kernel in candidates() {
            let result = analysis.kernel(function_of(kernel), reach[kernel].statics());
            lifetimes[kernel] = result.as_ref().map(Analysed::lifetimes).unwrap_or_default();
            let size = |variable: VarId| survey.lds.variables[variable].size;
            let large = reach[kernel].statics().filter(|&variable| size(variable) >= SMALLEST_SAVING);
            let largest =
                large.sorted_by_key(|&variable| Reverse(size(variable))).take(LARGEST).collect_vec();
            let explain = |analysed: Analysed| {
                let pairs = largest.iter().tuple_combinations();
                pairs.filter_map(|(&a, &b)| Some((a, b, analysed.why_together(a, b)?))).collect()
            };
            clashes.extend((largest.len() > 1).then(|| (kernel, result.map(explain))));
        }
        let lasting_metadata =
            LASTING_METADATA.split(' ').map(|name| module.metadata_kind(name)).collect_vec();
        let mut claimants = Vec::new();
        for function in defined {
            for (op, instruction) in survey.functions.handles[function].instructions().enumerate() {
                if instruction.attachment_kinds().iter().any(|kind| !lasting_metadata.contains(kind)) {
                    claimants.push((
                        function,
                        instruction,
                        analysis.origins(Site { function, op: op.into() }),
                    ));
                }
            }
        }
        Overlay { lifetimes, clashes, lasting_metadata, claimants }
    }

    /// Each variable's region: itself, or one variable for all that share bytes in some kernel.
    /// Withdraws what the program claimed about accesses to those.
    pub fn merge_regions(&self, problem: &Problem<'_>, plan: &Plan) -> IndexVec<VarId, VarId> {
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
                    let claims = instruction
                        .attachment_kinds()
                        .into_iter()
                        .filter(|kind| !self.lasting_metadata.contains(kind));
                    claims.for_each(|kind| instruction.detach(kind));
                }
            }
        }
        regions.into_labeling().into_iter().map(VarId::new).collect()
    }
}
