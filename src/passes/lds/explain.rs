//! A plan in the user's terms: names, source lines and call paths.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::rc::Rc;

use amdgpu_rs_core::model::call_graph::{CallGraph, Precision};
use amdgpu_rs_core::model::calls::FuncId;
use amdgpu_rs_core::model::lds::{KernelId, VarId};
use amdgpu_rs_core::model::lds_map::{KernelLds, PlacedVariable, listing_limit};
use amdgpu_rs_core::model::symbol::{SourceLine, Symbol};
use amdgpu_rs_core::plan::lds::{Plan, Problem};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::overlay::Overlay;
use super::survey::{Placement, Survey};
use super::{NAME, shapes};
use crate::llvm::{Global, Host, Remark, RemarkKind};
use crate::passes::read;

/// The functions kept at each end of a longer call path.
const PATH_ENDS: usize = 12;

/// Sorts by address, keeps `limit` variables (dynamic ones, then the largest), and says how many it left out.
fn keep_largest(survey: &Survey<'_>, placed: &mut Vec<(VarId, u64)>, limit: usize) -> usize {
    let count = placed.len();
    if count > limit {
        let facts = |variable: VarId| survey.lds.variables[variable];
        placed.sort_unstable_by_key(|&(v, _)| (!facts(v).is_dynamic(), Reverse(facts(v).size), v));
        placed.truncate(limit);
    }
    placed.sort_unstable_by_key(|&(variable, address)| (address, variable));
    count - placed.len()
}

/// Demangles each name once.
#[derive(Default)]
struct Symbols<'m>(RefCell<FxHashMap<Global<'m>, Rc<Symbol>>>);

impl<'m> Symbols<'m> {
    fn of(&self, global: Global<'m>) -> Rc<Symbol> {
        Rc::clone(self.0.borrow_mut().entry(global).or_insert_with(|| Rc::new(read::symbol(global))))
    }

    fn kernel_lds(
        &self,
        survey: &Survey<'m>,
        graph: &CallGraph,
        kernel: KernelId,
        bytes: u64,
        placed: &[(VarId, u64)],
    ) -> KernelLds {
        let paths = graph.paths_from(survey.lds.kernels[kernel].function);
        let mut nearest_user = FxHashMap::default();
        for &function in paths.functions().iter().rev() {
            nearest_user.extend(survey.lds.uses[function].iter().map(|a_use| (a_use.variable, function)));
        }
        let path_to = |variable: VarId| {
            let path = nearest_user.get(&variable).map_or_else(Vec::new, |&user| paths.to(user));
            let symbols = |part: &[_]| {
                part.iter().map(|&f: &FuncId| self.of(survey.functions.handles[f].global())).collect_vec()
            };
            if path.len() <= 2 * PATH_ENDS + 1 {
                return symbols(&path);
            }
            let gap = format!("({} more)", path.len() - 2 * PATH_ENDS);
            let gap = Rc::new(Symbol { name: gap.clone(), demangled: gap, source: None });
            [symbols(&path[..PATH_ENDS]), vec![gap], symbols(&path[path.len() - PATH_ENDS..])].concat()
        };
        let describe = |&(variable, offset): &(VarId, u64)| PlacedVariable {
            symbol: self.of(survey.variables[variable].global()),
            offset,
            size: survey.lds.variables[variable].size,
            path: path_to(variable),
            strides: survey.strides[variable].clone(),
            ..PlacedVariable::default()
        };
        let kernel = self.of(survey.kernel(kernel).global());
        KernelLds { kernel, bytes, variables: placed.iter().map(describe).collect(), ..KernelLds::default() }
    }
}

pub struct Explainer<'a, 'm> {
    host: &'a Host<'a>,
    survey: &'a Survey<'m>,
    problem: &'a Problem<'a>,
    plan: &'a Plan,
    overlay: &'a Overlay<'m>,
    symbols: Symbols<'m>,
    lines: RefCell<FxHashMap<VarId, Rc<[SourceLine]>>>,
}

impl<'a, 'm> Explainer<'a, 'm> {
    pub fn new(
        host: &'a Host<'a>,
        survey: &'a Survey<'m>,
        problem: &'a Problem<'a>,
        plan: &'a Plan,
        overlay: &'a Overlay<'m>,
    ) -> Self {
        Explainer {
            host,
            survey,
            problem,
            plan,
            overlay,
            symbols: Symbols::default(),
            lines: RefCell::default(),
        }
    }

    pub fn kernel(&self, kernel: KernelId) -> KernelLds {
        self.abridged(kernel, usize::MAX)
    }

    fn abridged(&self, kernel: KernelId, limit: usize) -> KernelLds {
        let mut placed = self.plan.addresses(self.problem, kernel);
        let omitted = keep_largest(self.survey, &mut placed, limit);
        let (graph, bytes) = (self.problem.graph(self.plan.precision), self.plan.frames[kernel].size);
        let mut lds = self.symbols.kernel_lds(self.survey, graph, kernel, bytes, &placed);
        lds.omitted_variables = omitted;
        lds.overlay_notes = self.overlay.notes(self.host, self.survey, self.problem, self.plan, kernel);
        let reach = &self.problem.reach(self.plan.precision)[kernel];
        for (index, &(variable, address)) in placed.iter().enumerate() {
            let is_indirect = [&reach.indirect, &reach.indirect_dynamic]
                .iter()
                .any(|list| list.binary_search(&variable).is_ok());
            lds.variables[index].is_looked_up = is_indirect && self.plan.routes[variable].is_look_up();
            let end = address + lds.variables[index].size;
            for other in (index + 1..placed.len()).take_while(|&other| placed[other].1 < end) {
                lds.variables[index].shares_with.push(other);
                lds.variables[other].shares_with.push(index);
            }
            if !lds.variables[index].shares_with.is_empty() {
                let find = || shapes::accessing_lines(self.survey.variables[variable]).into();
                lds.variables[index].lines =
                    Rc::clone(self.lines.borrow_mut().entry(variable).or_insert_with(find));
            }
        }
        lds
    }

    pub fn all_kernels(&self) -> Vec<KernelLds> {
        let count = |kernel| self.plan.addresses(self.problem, kernel).len();
        let limit = listing_limit(self.plan.frames.indices().map(count));
        self.plan.frames.indices().map(|kernel| self.abridged(kernel, limit)).collect()
    }

    /// For each kernel with LDS, a summary and then each variable.
    pub fn remark(&self) {
        for kernel in self.plan.frames.indices() {
            let (lds, function) = (self.kernel(kernel), self.survey.kernel(kernel));
            if lds.variables.is_empty() {
                continue;
            }
            let remark =
                |kind, name| Remark::new(kind, NAME, name).field("Kernel", &lds.kernel.demangled).text(": ");
            remark(RemarkKind::Passed, "KernelLayout")
                .field("Bytes", lds.bytes)
                .text(" bytes of LDS; variables: ")
                .field("Variables", lds.variables.len())
                .text(", padding: ")
                .field("Padding", lds.padding())
                .text(", found by table look-up: ")
                .field("LookUps", lds.variables.iter().filter(|variable| variable.is_looked_up).count())
                .emit(function);
            for variable in &lds.variables {
                let mut line = remark(RemarkKind::Passed, "Variable")
                    .field("Variable", &variable.symbol.demangled)
                    .text(" at ")
                    .field("Offset", variable.offset);
                line = match variable.size {
                    0 => line.text(", dynamic"),
                    size => line.text(", ").field("Size", size).text(" bytes"),
                };
                if variable.is_looked_up {
                    line = line.text(", ").field("Access", "table look-up");
                }
                if !variable.shares_with.is_empty() {
                    let others =
                        variable.shares_with.iter().map(|&other| &lds.variables[other].symbol.demangled);
                    line = line.text(", shares bytes with ").field("SharesWith", others.format(", "));
                }
                line.emit(function);
            }
            for note in &lds.overlay_notes {
                remark(RemarkKind::Missed, "NotOverlaid").field("Reason", note).emit(function);
            }
        }
    }
}

/// The symbols of a module that was lowered earlier; the variables inside them are gone.
pub fn already_lowered(survey: &Survey<'_>, problem: &Problem<'_>) -> Vec<KernelLds> {
    let symbols = Symbols::default();
    let (graph, reach) = (problem.graph(Precision::Exact), problem.reach(Precision::Exact));
    let placed_in = |kernel: KernelId| {
        let address = |variable: VarId| match survey.placements[variable] {
            Placement::At(address) => Some((variable, address)),
            _ => None,
        };
        reach[kernel].statics().chain(reach[kernel].dynamic.iter().copied()).filter_map(address)
    };
    let limit = listing_limit(reach.indices().map(|kernel| placed_in(kernel).count()));
    let describe = |kernel: KernelId| {
        let mut placed = placed_in(kernel).collect_vec();
        let omitted_variables = keep_largest(survey, &mut placed, limit);
        let lds = symbols.kernel_lds(survey, graph, kernel, survey.reserved_bytes(kernel), &placed);
        KernelLds { omitted_variables, ..lds }
    };
    survey.lds.kernels.indices().map(describe).collect()
}
