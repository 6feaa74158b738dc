//! The layouts of stock LLVM 22's four strategies.

use std::cmp::Reverse;

use index_vec::IndexVec;

use super::reach::{Reach, kernels_by_variable};
use super::{Ambiguous, Block, Frame, Member, Plan, Problem, Route, Shape, StockStrategy, Tables};
use crate::model::call_graph::Precision;
use crate::model::lds::{KernelId, LdsModule, VarId};

/// A strategy's choices for the whole module, from which each frame follows.
pub struct Layout<'a> {
    module: &'a LdsModule,
    reach: &'a Reach,
    pub routes: IndexVec<VarId, Route>,
    pub module_block: Block,
}

pub fn plan(problem: &Problem<'_>, strategy: StockStrategy) -> Result<Plan, Ambiguous> {
    let kernels = kernels_by_variable(problem.module, problem.reach(Precision::Stock));
    if strategy == StockStrategy::Kernel {
        let shared = kernels
            .iter_enumerated()
            .filter(|(v, users)| users.len() > 1 && !problem.module.variables[*v].is_dynamic());
        if let Some((variable, users)) = shared.min_by_key(|(v, _)| problem.module.variables[*v].name_rank) {
            return Err(Ambiguous { variable, kernels: [users[0], users[1]] });
        }
    }
    let mut plan = Layout::new(problem, strategy, &kernels).into_plan();
    plan.tables = Tables::like_stock(problem, &plan);
    Ok(plan)
}

impl<'a> Layout<'a> {
    pub fn new(
        problem: &'a Problem<'_>,
        strategy: StockStrategy,
        kernels: &IndexVec<VarId, Vec<KernelId>>,
    ) -> Self {
        let variables = &problem.module.variables;
        let shared = kernels.iter_enumerated().filter(|(_, users)| users.len() > 1);
        let anchor = shared
            .max_by_key(|(v, users)| (users.len(), Reverse(variables[*v].size), variables[*v].name_rank));
        let route = |(variable, users): (VarId, &Vec<KernelId>)| match (strategy, users.as_slice()) {
            (_, []) => Route::Unchanged,
            _ if variables[variable].is_dynamic() => Route::DynamicTable,
            (StockStrategy::Module, _) => Route::Module,
            (StockStrategy::Kernel | StockStrategy::Hybrid, &[only]) => Route::Kernel(only),
            (StockStrategy::Hybrid, _) if anchor.is_some_and(|(_, anchor_users)| anchor_users == users) => {
                Route::Module
            }
            _ => Route::Table,
        };
        let routes: IndexVec<VarId, Route> = kernels.iter_enumerated().map(route).collect();
        let in_module: Vec<VarId> =
            routes.indices().filter(|&variable| routes[variable] == Route::Module).collect();
        let module_block = lay_out_struct(problem.module, &in_module);
        Layout { module: problem.module, reach: problem.reach(Precision::Stock), routes, module_block }
    }

    pub fn frame(&self, kernel: KernelId) -> Frame {
        let reach = &self.reach[kernel];
        let is_in_module = |variable: VarId| self.routes[variable] == Route::Module;
        let carries_module_block = reach.indirect.iter().copied().any(is_in_module);
        let mut own = Vec::with_capacity(reach.indirect.len() + reach.direct_only.len());
        reach
            .statics()
            .filter(|&variable| !(carries_module_block && is_in_module(variable)))
            .for_each(|variable| own.push(variable));
        let mut block = lay_out_struct(self.module, &own);
        block.address =
            if carries_module_block { self.module_block.size.next_multiple_of(block.align) } else { 0 };
        let dynamic_align = reach.dynamic_symbol_align(self.module);
        let size = (block.address + block.size).next_multiple_of(dynamic_align.unwrap_or(1));
        Frame { carries_module_block, block, size, dynamic_align }
    }

    /// The tables are left empty.
    pub fn into_plan(self) -> Plan {
        let frames = self.module.kernels.indices().map(|kernel| self.frame(kernel)).collect();
        let Layout { routes, module_block, .. } = self;
        Plan { precision: Precision::Stock, routes, module_block, frames, tables: Tables::default() }
    }
}

/// Fields go one after another; the next is whichever needs least padding, then the lowest id.
fn lay_out_struct(module: &LdsModule, sorted: &[VarId]) -> Block {
    let variables = &module.variables;
    let (mut queues, mut rest) = (Vec::<&[VarId]>::new(), sorted);
    while let Some(&first) = rest.first() {
        let alike = rest.partition_point(|&other| variables[other].wide_align == variables[first].wide_align);
        queues.extend(rest.split_off(..alike));
    }
    let mut members = Vec::with_capacity(sorted.len());
    let mut end = 0u64;
    let padding_for = |end: u64, variable: VarId| end.wrapping_neg() & (variables[variable].wide_align - 1);
    while let Some(queue) =
        queues.iter_mut().filter(|queue| !queue.is_empty()).min_by_key(|queue| padding_for(end, queue[0]))
    {
        let (variable, padding) = (queue[0], padding_for(end, queue[0]));
        members.push(Member { variable, offset: end + padding, padding });
        end += padding + variables[variable].size;
        *queue = &queue[1..];
    }
    let align = sorted.first().map_or(1, |&first| variables[first].wide_align);
    let mut block = Block { shape: Shape::PackedStruct, address: 0, size: end, align, members };
    unpack(module, &mut block);
    block
}

/// Stock's structs are not packed, so a field slides to its type's alignment. We follow that
/// unless it pushes a later field off the alignment that the program relies on.
fn unpack(module: &LdsModule, block: &mut Block) {
    let (mut end, mut struct_align) = (0u64, 1);
    let mut offsets = Vec::with_capacity(block.members.len());
    for member in &block.members {
        let variable = &module.variables[member.variable];
        let offset = (end + member.padding + variable.type_align - 1) & !(variable.type_align - 1);
        if offset & (variable.wide_align - 1) != 0 {
            return;
        }
        offsets.push(offset);
        end = offset + variable.size;
        struct_align = struct_align.max(variable.type_align);
    }
    block.members.iter_mut().zip(offsets).for_each(|(member, offset)| member.offset = offset);
    block.shape = Shape::Struct;
    block.size = end.next_multiple_of(struct_align);
}
