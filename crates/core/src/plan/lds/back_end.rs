//! Frames no larger than the back end's own lowering would give each kernel, found through compact tables.
//!
//! Stock's tables have a cell for every kernel and variable, which is too large to hand to each
//! part of a split module.

use index_vec::IndexVec;

use super::reach::kernels_by_variable;
use super::stock::Layout;
use super::{Block, Frame, Member, Plan, Problem, Route, Shape, StockStrategy, Tables};
use crate::model::call_graph::Precision;
use crate::model::lds::{KernelId, VarId};

type Kernels = IndexVec<VarId, Vec<KernelId>>;

/// Older back ends also put a variable in the module struct if its kernels all carry that anyway. With
/// `may_take_subsets` it is not known which kind will compile the parts, so no frame exceeds that of either.
pub fn plan(problem: &Problem<'_>, may_take_subsets: bool) -> Plan {
    let kernels = kernels_by_variable(problem.module, problem.reach(Precision::Stock));
    let mut plan = Layout::new(problem, StockStrategy::Hybrid, &kernels).into_plan();
    if may_take_subsets {
        let older = with_subsets(problem, &plan, &kernels);
        if !fits_within(&plan, &older) {
            plan = if fits_within(&older, &plan) { older } else { smaller_frames(problem, plan, &older) };
        }
    }
    plan.tables = Tables::compact(problem, &plan, &kernels);
    plan
}

/// The older back ends' plan, without its tables.
pub(super) fn with_subsets(problem: &Problem<'_>, newer: &Plan, kernels: &Kernels) -> Plan {
    let mut widened = kernels.clone();
    if let Some(anchor) = newer.routes.position(|&route| route == Route::Module) {
        let carriers = &kernels[anchor];
        for users in widened.iter_mut().filter(|users| users.len() > 1) {
            if users.iter().all(|user| carriers.binary_search(user).is_ok()) {
                users.clone_from(carriers);
            }
        }
    }
    Layout::new(problem, StockStrategy::Hybrid, &widened).into_plan()
}

fn fits_within(plan: &Plan, other: &Plan) -> bool {
    plan.frames.iter().zip(&other.frames).all(|(ours, theirs)| ours.size <= theirs.size)
}

/// Padding can favour one plan in one kernel, and the other in the next. Without a module struct, each kernel is free
/// to take the addresses of its smaller frame.
fn smaller_frames(problem: &Problem<'_>, mut plan: Plan, other: &Plan) -> Plan {
    let smaller = |kernel: KernelId| {
        let best = if plan.frames[kernel].size <= other.frames[kernel].size { &plan } else { other };
        as_one_block(problem, best, kernel)
    };
    plan.frames = plan.frames.indices().map(smaller).collect();
    plan.routes.iter_mut().filter(|route| **route == Route::Module).for_each(|route| *route = Route::Table);
    plan.module_block = Block::default();
    plan
}

fn as_one_block(problem: &Problem<'_>, plan: &Plan, kernel: KernelId) -> Frame {
    let (frame, variables) = (&plan.frames[kernel], &problem.module.variables);
    let reached = &problem.reach(plan.precision)[kernel];
    let is_reached = |variable: &VarId| {
        [&reached.indirect, &reached.direct_only].iter().any(|list| list.binary_search(variable).is_ok())
    };
    let held = plan.addresses(problem, kernel).into_iter().filter(|(variable, _)| is_reached(variable));
    let members: Vec<Member> =
        held.map(|(variable, offset)| Member { variable, offset, padding: 0 }).collect();
    let align = members.iter().map(|member| variables[member.variable].wide_align).max().unwrap_or(1);
    let block = Block { shape: Shape::Bytes, address: 0, size: frame.size, align, members };
    Frame { carries_module_block: false, block, size: frame.size, dynamic_align: frame.dynamic_align }
}
