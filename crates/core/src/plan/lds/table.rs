//! The tables in which functions look up addresses, and the kernel ids that index them.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::{Plan, Problem, Route};
use crate::model::lds::{KernelId, VarId};

#[derive(Clone, Debug)]
pub struct Row {
    /// The first kernel with this id.
    pub kernel: KernelId,
    /// Columns with their variables and addresses. Nobody reads the other columns.
    pub cells: Vec<(u32, VarId, u64)>,
}

#[derive(Clone, Debug, Default)]
pub struct Tables {
    /// Whether each cell belongs to one variable and kernel, and so can refer to its field.
    pub is_like_stock: bool,
    /// For each variable with `Route::Table`.
    pub columns: FxHashMap<VarId, u32>,
    pub column_count: u32,
    /// By kernel id, in the offset table and the dynamic one alike.
    pub rows: Vec<Row>,
    pub ids: IndexVec<KernelId, Option<u32>>,
}

fn looks_up(problem: &Problem<'_>, plan: &Plan, kernel: KernelId) -> bool {
    problem.reach(plan.precision)[kernel]
        .through_functions()
        .any(|variable| plan.routes[variable].is_look_up())
}

fn table_variables(plan: &Plan) -> Vec<VarId> {
    plan.routes.indices().filter(|&variable| plan.routes[variable] == Route::Table).collect()
}

impl Tables {
    /// A row for each kernel and a column for each variable, both in name order.
    pub fn like_stock(problem: &Problem<'_>, plan: &Plan) -> Self {
        let mut variables = table_variables(plan);
        variables.sort_by_key(|&variable| problem.module.variables[variable].name_rank);
        let mut tables = Tables::with_columns(plan, variables.into_iter().zip(0..).collect());
        tables.is_like_stock = true;
        for kernel in plan.frames.indices().filter(|&kernel| looks_up(problem, plan, kernel)) {
            tables.ids[kernel] = Some(tables.rows.len() as u32);
            tables.rows.push(tables.row(plan, kernel, |_| true));
        }
        tables
    }

    /// Variables that no kernel looks up together share a column, and equal rows share an id.
    pub fn compact(problem: &Problem<'_>, plan: &Plan, kernels: &IndexVec<VarId, Vec<KernelId>>) -> Self {
        let mut tables = Tables::with_columns(plan, share_columns(plan, kernels));
        let mut ids = FxHashMap::default();
        for kernel in plan.frames.indices().filter(|&kernel| looks_up(problem, plan, kernel)) {
            let indirect = &problem.reach(plan.precision)[kernel].indirect;
            let row = tables.row(plan, kernel, |variable| indirect.binary_search(&variable).is_ok());
            let frame = &plan.frames[kernel];
            let numbers: Vec<(u32, u64)> =
                row.cells.iter().map(|&(column, _, address)| (column, address)).collect();
            let id = ids.entry((numbers, frame.dynamic_align.map(|_| frame.size))).or_insert_with(|| {
                tables.rows.push(row);
                tables.rows.len() as u32 - 1
            });
            tables.ids[kernel] = Some(*id);
        }
        tables
    }

    fn with_columns(plan: &Plan, columns: FxHashMap<VarId, u32>) -> Self {
        let column_count = columns.values().max().map_or(0, |last| last + 1);
        Tables { columns, column_count, ids: index_vec![None; plan.frames.len()], ..Tables::default() }
    }

    fn row(&self, plan: &Plan, kernel: KernelId, is_wanted: impl Fn(VarId) -> bool) -> Row {
        let members = plan.frames[kernel].block.addresses().filter(|&(variable, _)| is_wanted(variable));
        let mut cells: Vec<_> = members
            .filter_map(|(variable, address)| Some((*self.columns.get(&variable)?, variable, address)))
            .collect();
        cells.sort_unstable();
        Row { kernel, cells }
    }
}

/// Colours greedily, the variables with the most kernels first.
fn share_columns(plan: &Plan, kernels: &IndexVec<VarId, Vec<KernelId>>) -> FxHashMap<VarId, u32> {
    let mut variables = table_variables(plan);
    variables.sort_by_key(|&variable| Reverse(kernels[variable].len()));
    let mut read: IndexVec<KernelId, FixedBitSet> = index_vec![FixedBitSet::new(); plan.frames.len()];
    let mut assign = |variable: VarId| {
        let mut busy = FixedBitSet::new();
        kernels[variable].iter().for_each(|&kernel| busy.union_with(&read[kernel]));
        let column = busy.zeroes().next().unwrap_or(busy.len());
        kernels[variable].iter().for_each(|&kernel| read[kernel].grow_and_insert(column));
        (variable, column as u32)
    };
    variables.into_iter().map(&mut assign).collect()
}
