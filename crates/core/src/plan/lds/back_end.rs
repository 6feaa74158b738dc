//! The frames that the host's own back end would give each kernel, found through compact tables.
//!
//! Stock's tables have a cell for every kernel and variable, which is too large to hand to each
//! part of a split module.

use super::reach::kernels_by_variable;
use super::stock::Layout;
use super::{Plan, Problem, Route, StockStrategy, Tables};
use crate::model::call_graph::Precision;

/// With `takes_subsets`, a variable joins the module struct if its kernels all carry that anyway.
pub fn plan(problem: &Problem<'_>, takes_subsets: bool) -> Plan {
    let kernels = kernels_by_variable(problem.module, problem.reach(Precision::Stock));
    let mut layout = Layout::new(problem, StockStrategy::Hybrid, &kernels);
    let anchor = layout.routes.position(|&route| route == Route::Module);
    if let Some(carriers) = anchor.map(|anchor| &kernels[anchor]).filter(|_| takes_subsets) {
        let mut widened = kernels.clone();
        for users in widened.iter_mut().filter(|users| users.len() > 1) {
            if users.iter().all(|user| carriers.binary_search(user).is_ok()) {
                users.clone_from(carriers);
            }
        }
        layout = Layout::new(problem, StockStrategy::Hybrid, &widened);
    }
    let mut plan = layout.into_plan();
    plan.tables = Tables::compact(problem, &plan, &kernels);
    plan
}
