//! Everything that can stop lowering. It all runs before the first edit.

use amdgpu_rs_core::model::call_graph::Precision;
use amdgpu_rs_core::model::calls::{FuncId, Role};
use amdgpu_rs_core::model::lds::{KernelId, VarId};
use amdgpu_rs_core::plan::lds::{Plan, Problem};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::error::LdsError;
use super::explain::Explainer;
use super::over_limit::{self, Excess};
use super::survey::{CONSTRUCTOR_LISTS, LAYOUT_ATTRIBUTE, Placement, Survey};
use crate::llvm::{Function, Module, tool};
use crate::passes::read::named_function;

/// An LDS address has 32 bits, and so does the end of its `!absolute_symbol` range.
const ADDRESSABLE_BYTES: u64 = u32::MAX as u64 - 1;

pub enum Verdict<'m> {
    Lower,
    AlreadyLowered,
    /// The back end does something to LDS before its own lowering, which ours would get ahead of.
    LeaveToStock {
        function: Function<'m>,
        reason: String,
    },
}

pub fn module<'m>(
    module: &Module<'m>,
    survey: &Survey<'m>,
    problem: &Problem<'_>,
) -> Result<Verdict<'m>, LdsError> {
    one_layout(survey, problem)?;
    if is_already_lowered(survey, problem)? {
        survey.lds.kernels.indices().try_for_each(|kernel| fixed_addresses(survey, problem, kernel))?;
        return Ok(Verdict::AlreadyLowered);
    }
    if let Some((function, reason)) = reason_to_leave(module, survey, problem) {
        return Ok(Verdict::LeaveToStock { function, reason });
    }
    initializers(module, survey)?;
    shaders(survey, problem)?;
    Ok(Verdict::Lower)
}

/// Constant addresses in a function hold only under the kernels that were lowered with it.
fn one_layout(survey: &Survey<'_>, problem: &Problem<'_>) -> Result<(), LdsError> {
    let handles = &survey.functions.handles;
    let layout = |function: FuncId| handles[function].string_attribute(LAYOUT_ATTRIBUTE);
    let marked =
        handles.indices().filter(|&f| survey.calls.functions[f].role != Role::Kernel && layout(f).is_some());
    for (mark, functions) in marked.into_group_map_by(|&function| layout(function)).into_iter().sorted() {
        let graph = problem.graph(Precision::Exact);
        let callers = graph.above(functions.iter().copied());
        if let Some(kernel) =
            survey.calls.kernels().find(|&kernel| callers[kernel.index()] && layout(kernel) != mark)
        {
            let below = graph.below([kernel]);
            let function = functions.into_iter().find(|function| below[function.index()]).unwrap_or(kernel);
            return Err(LdsError::ForeignLayout {
                kernel: handles[kernel].symbol(),
                function: handles[function].symbol(),
            });
        }
    }
    Ok(())
}

fn is_already_lowered(survey: &Survey<'_>, problem: &Problem<'_>) -> Result<bool, LdsError> {
    if survey.placements.iter().all(|&placement| placement == Placement::Free) {
        return Ok(false);
    }
    // Dynamic LDS that a kernel names keeps its own symbol, lowered or not.
    let reached = problem.reach(Precision::Stock).iter().flat_map(|reach| {
        let placed_dynamic =
            reach.dynamic.iter().copied().filter(|&v| survey.placements[v] != Placement::Free);
        reach.through_functions().chain(reach.direct_only.iter().copied()).chain(placed_dynamic)
    });
    let (unplaced, placed): (Vec<VarId>, Vec<VarId>) =
        reached.partition(|&v| survey.placements[v] == Placement::Free);
    match (placed.first(), unplaced.first()) {
        (Some(&placed), Some(&unplaced)) => Err(LdsError::Mixed {
            placed: survey.variables[placed].symbol(),
            unplaced: survey.variables[unplaced].symbol(),
        }),
        (placed, _) => Ok(placed.is_some()),
    }
}

/// The back end checks neither overlap, nor whether a callee's variable is inside the frame.
fn fixed_addresses(survey: &Survey<'_>, problem: &Problem<'_>, kernel: KernelId) -> Result<(), LdsError> {
    let reach = &problem.reach(Precision::Exact)[kernel];
    let symbol = |variable: VarId| survey.variables[variable].symbol();
    let span = |variable: VarId| match survey.placements[variable] {
        Placement::At(start) => Some((start, start + survey.lds.variables[variable].size, variable)),
        _ => None,
    };
    let mut neighbors = reach.statics().filter_map(span).sorted().tuple_windows();
    if let Some(((_, _, first), (_, _, second))) = neighbors.find(|(earlier, later)| earlier.1 > later.0) {
        return Err(LdsError::Overlap {
            kernel: survey.kernel(kernel).symbol(),
            first: symbol(first),
            second: symbol(second),
        });
    }
    let reserved = survey.reserved_bytes(kernel);
    match reach.indirect.iter().filter_map(|&variable| span(variable)).max_by_key(|&(_, end, _)| end) {
        Some((_, end, variable)) if end > reserved => Err(LdsError::Unreserved {
            kernel: survey.kernel(kernel).symbol(),
            variable: symbol(variable),
            end,
            reserved,
        }),
        _ => Ok(()),
    }
}

/// A function that uses LDS, at or below one of `roots`.
fn lds_user_below(
    survey: &Survey<'_>,
    problem: &Problem<'_>,
    roots: impl Iterator<Item = FuncId>,
) -> Option<FuncId> {
    let mut roots = roots.peekable();
    roots.peek()?;
    let below = problem.graph(Precision::Exact).below(roots);
    below.ones().map(FuncId::new).find(|&function| !survey.lds.uses[function].is_empty())
}

fn reason_to_leave<'m>(
    module: &Module<'m>,
    survey: &Survey<'m>,
    problem: &Problem<'_>,
) -> Option<(Function<'m>, String)> {
    let handles = &survey.functions.handles;
    if let Some((barrier, function)) = survey.unnumbered_barrier {
        return Some((function, format!("named barrier {} must be numbered first", barrier.symbol())));
    }
    if survey.lds.uses.iter().all(Vec::is_empty) {
        return None;
    }
    if tool::links_objects() {
        let user = handles.indices().find(|&function| !survey.lds.uses[function].is_empty())?;
        return Some((handles[user], "the linker places LDS when objects are linked".to_owned()));
    }
    // Even an LLVM 19 may sanitize LDS, as ROCm 6.4 does.
    let is_sanitized =
        |function: &Function<'m>| !function.is_declaration() && function.has_attribute("sanitize_address");
    if let Some(function) = handles.iter().copied().find(is_sanitized) {
        return Some((
            function,
            format!("{} is built with the address sanitizer, which moves LDS", function.symbol()),
        ));
    }
    // AMD's back ends take every LDS global to be at address 0, so only a rewritten expression keeps a location.
    for (function, uses) in survey.lds.uses.iter_enumerated() {
        let mut used = uses.iter().map(|a_use| survey.variables[a_use.variable]);
        if let Some(variable) = used.find(|variable| !variable.has_plain_locations()) {
            let reason = format!("only the back end can keep the debug location of {}", variable.symbol());
            return Some((handles[function], reason));
        }
    }

    let lists =
        CONSTRUCTOR_LISTS.iter().filter_map(|list| module.find_global(list)?.as_variable()?.initializer());
    let entries =
        lists.flat_map(|list| list.operands()).filter_map(|entry| named_function(entry.operands().nth(1)?));
    if let Some(user) =
        lds_user_below(survey, problem, entries.map(|(function, _)| survey.functions.id(function)))
    {
        let reason = format!(
            "a constructor or destructor reaches it in {}, and their kernel does not exist yet",
            handles[user].symbol()
        );
        return Some((handles[user], reason));
    }

    let is_called = |kernel: &FuncId| handles[*kernel].calls().next().is_some();
    let kernel =
        survey.calls.kernels().filter(|&kernel| !survey.lds.uses[kernel].is_empty()).find(is_called)?;
    Some((
        handles[kernel],
        format!("kernel {} uses LDS and is also called like a function", handles[kernel].symbol()),
    ))
}

fn initializers(module: &Module<'_>, survey: &Survey<'_>) -> Result<(), LdsError> {
    let mut is_named: IndexVec<VarId, bool> = index_vec![false; survey.variables.len()];
    survey.lds.uses.iter().flatten().for_each(|a_use| is_named[a_use.variable] = true);
    for holder in module
        .variables()
        .filter(|holder| survey.expansion.is_holder(holder.value()) && !holder.is_used_list())
    {
        let is_read = !holder.linkage().is_local() || holder.users().next().is_some();
        let held = survey.named_by(holder.operands()).into_iter().map(|a_use| a_use.variable);
        let mut unplaced = held.filter(|&variable| survey.placements[variable] == Placement::Free);
        if let Some(variable) = unplaced.find(|&variable| is_read || is_named[variable]) {
            return Err(LdsError::InInitializer {
                holder: holder.symbol(),
                variable: survey.variables[variable].symbol(),
            });
        }
    }
    Ok(())
}

fn shaders(survey: &Survey<'_>, problem: &Problem<'_>) -> Result<(), LdsError> {
    let handles = &survey.functions.handles;
    let shaders =
        || handles.indices().filter(|&function| survey.calls.functions[function].role == Role::Shader);
    let Some(user) = lds_user_below(survey, problem, shaders()) else { return Ok(()) };
    let callers = problem.graph(Precision::Exact).above([user]);
    Err(LdsError::BelowShader {
        shader: handles[shaders().find(|shader| callers[shader.index()]).unwrap_or(user)].symbol(),
        function: handles[user].symbol(),
        variable: survey.variables[survey.lds.uses[user][0].variable].symbol(),
    })
}

/// `alternatives` gives parameters that might help, each with the plan that it leads to.
pub fn limits(
    survey: &Survey<'_>,
    plan: &Plan,
    explainer: &Explainer<'_, '_>,
    alternatives: impl FnOnce() -> Vec<(&'static str, Plan)>,
) -> Result<(), LdsError> {
    let limit = |kernel: KernelId| survey.lds.kernels[kernel].limit().unwrap_or(ADDRESSABLE_BYTES);
    let too_large =
        plan.frames.indices().filter(|&kernel| plan.frames[kernel].size > limit(kernel)).collect_vec();
    if too_large.is_empty() {
        return Ok(());
    }
    let alternatives = alternatives();
    let excess = |&kernel: &KernelId| Excess {
        lds: explainer.kernel(kernel),
        limit: limit(kernel),
        cpu: survey.cpus[kernel].clone().filter(|_| survey.lds.kernels[kernel].limit().is_some()),
        remedy: alternatives
            .iter()
            .map(|(name, plan)| (*name, plan.frames[kernel].size))
            .find(|(_, size)| *size <= limit(kernel)),
    };
    Err(LdsError::OverLimit(over_limit::message(too_large.iter().map(excess))))
}
