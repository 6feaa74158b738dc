//! What lanes miss when a branch is not known, and they skip to where its sides meet.

use std::cell::OnceCell;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};
use rustc_hash::FxHashSet;

use crate::model::lds_code::{
    Block, Code, Effect, Op, Operand, Register, Routine, RoutineId, Segment, Space, Statement, Terminator,
    Unary,
};
use crate::plan::wave::order::Order;

/// What some code may do, as a set of the bits below.
pub type Traits = u16;
pub const BARRIER: Traits = 1;
pub const TOUCHES_LDS: Traits = 1 << 1;
pub const TOUCHES_FLAT: Traits = 1 << 2;
pub const WRITES_LDS: Traits = 1 << 3;
pub const WRITES_PRIVATE: Traits = 1 << 4;
pub const WRITES_GLOBAL: Traits = 1 << 5;
/// It looks at what other waves may have done. In a loop, that `WAITS`.
const POLLS: Traits = 1 << 6;
pub const WAITS: Traits = 1 << 7;
pub const MAKES_FLAT_LDS: Traits = 1 << 8;
pub const READS_Y_OR_Z: Traits = 1 << 9;

fn writing(segment: Segment) -> Traits {
    match segment {
        Segment::Lds => WRITES_LDS,
        Segment::Private => WRITES_PRIVATE,
        Segment::Global => WRITES_GLOBAL,
        Segment::Flat => WRITES_LDS | WRITES_PRIVATE | WRITES_GLOBAL,
    }
}

fn touching(segment: Segment) -> Traits {
    match segment {
        Segment::Lds => TOUCHES_LDS,
        Segment::Flat => TOUCHES_FLAT,
        Segment::Private | Segment::Global => 0,
    }
}

/// `routines` has the traits of callees.
fn traits_of(block: &Block, routines: &[Traits]) -> Traits {
    let of_statement = |statement: &Statement| match statement {
        Statement::Let { op: Op::ThreadId(1..), .. } => READS_Y_OR_Z,
        Statement::Let { op: Op::Unary(Unary::LdsToFlat, _), .. } => MAKES_FLAT_LDS,
        Statement::Call { callee, .. } => routines[*callee as usize],
        Statement::Effect(_, Effect::Transfer(it)) => {
            let polls = it.is_shared && it.result.is_some() && it.segment != Segment::Private;
            touching(it.segment)
                | if it.kind.writes() { writing(it.segment) } else { 0 }
                | if polls { POLLS } else { 0 }
        }
        Statement::Effect(_, Effect::Clobber(segment, _)) => touching(*segment) | writing(*segment),
        Statement::Effect(_, Effect::Barrier { .. }) => BARRIER,
        Statement::Effect(_, Effect::Yield) => POLLS,
        Statement::Effect(_, Effect::Unfollowed(_)) => BARRIER | writing(Segment::Flat),
        _ => 0,
    };
    let is_flat_lds = |it: Operand| {
        matches!(it, Operand::Constant { bits: 64, space: Space::Lds(_) | Space::Unplaced(_), .. })
    };
    let mut operands =
        block.operands().chain(block.phis.iter().flat_map(|phi| &phi.inputs).map(|input| input.1));
    let own = if operands.any(is_flat_lds) { MAKES_FLAT_LDS } else { 0 };
    block.statements.iter().fold(own, |all, statement| all | of_statement(statement))
}

fn waiting(traits: Traits, has_loop: bool) -> Traits {
    if has_loop && traits & POLLS != 0 { traits | WAITS } else { traits }
}

/// For each routine, with all that it may call.
pub fn traits_of_routines(code: &Code) -> Vec<Traits> {
    let (none, mut callers) = (vec![0; code.routines.len()], vec![Vec::new(); code.routines.len()]);
    let has_loop = |routine: &Routine| {
        (0..)
            .zip(&routine.blocks)
            .any(|(from, block)| block.terminator.targets().iter().any(|&to| to <= from))
    };
    let mut all = Vec::new();
    for (id, routine) in code.routines.iter().enumerate() {
        let has_loop = has_loop(routine);
        routine.callees.iter().for_each(|&callee| callers[callee as usize].push((id, has_loop)));
        let unread = if routine.blocks.is_empty() { BARRIER | writing(Segment::Flat) } else { 0 };
        all.push(waiting(routine.blocks.iter().fold(unread, |all, it| all | traits_of(it, &none)), has_loop));
    }
    let mut pending = (0..all.len()).collect_vec();
    while let Some(callee) = pending.pop() {
        for &(caller, has_loop) in &callers[callee] {
            let traits = waiting(all[caller] | all[callee], has_loop);
            pending.extend((std::mem::replace(&mut all[caller], traits) != traits).then_some(caller));
        }
    }
    all
}

/// The blocks between a branch and the nearest block that every path from it must pass.
#[derive(Default)]
pub struct Region {
    /// The position of that block, or the one after the last for the routine's return.
    pub join: usize,
    pub traits: Traits,
    /// Registers that are set before the branch, and again if the region leads back to it.
    pub stale: Vec<Register>,
    pub locals: Vec<u32>,
    /// Each phi of the join, with the inputs whose reads it still uses: those that the region works on.
    pub phis: Vec<(Register, Vec<Register>)>,
    pub size: u64,
}

/// The control flow of a routine, by the positions of its order.
pub struct Flow<'a> {
    pub id: RoutineId,
    pub routine: &'a Routine,
    pub order: Order,
    /// The registers that lanes may still need after other lanes have set them.
    pub kept: FixedBitSet,
    /// No path from these returns: they lead to a failed assertion or a trap.
    doomed: FixedBitSet,
    joins: Vec<Option<usize>>,
    regions: Vec<OnceCell<Region>>,
}

impl<'a> Flow<'a> {
    /// `None` if the routine has no order.
    pub fn new(id: RoutineId, routine: &'a Routine) -> Option<Self> {
        let order = Order::of(routine)?;
        let (count, mut kept) = (order.blocks.len(), FixedBitSet::with_capacity(routine.registers as usize));
        let mut flow = Flow {
            id,
            routine,
            order,
            kept: FixedBitSet::new(),
            doomed: FixedBitSet::with_capacity(count + 1),
            joins: Vec::new(),
            regions: (0..count).map(|_| OnceCell::new()).collect(),
        };
        let headers = (0..count).filter(|&position| flow.order.blocks[position].loop_end.is_some());
        kept.extend(headers.flat_map(|position| &flow.block(position).phis).map(|phi| phi.result as usize));
        kept.extend(flow.order.live_outs.iter().map(|&(_, register)| register as usize));
        flow.kept = kept;

        let edges = (0..count).flat_map(|from| flow.successors(from).map(move |to| (to as u32, from as u32)));
        let mut backwards = DiGraph::<(), ()>::from_edges(edges);
        while backwards.node_count() <= count {
            backwards.add_node(());
        }
        let exit = NodeIndex::new(count);
        flow.doomed.insert_range(..);
        Dfs::new(&backwards, exit).iter(&backwards).for_each(|it| flow.doomed.remove(it.index()));
        if flow.doomed[0] {
            flow.doomed.clear();
        }
        let after = dominators::simple_fast(&backwards, exit);
        flow.joins = (0..count)
            .map(|it| after.immediate_dominator(NodeIndex::new(it)).map(NodeIndex::index))
            .collect();
        Some(flow)
    }

    pub fn block(&self, position: usize) -> &'a Block {
        &self.routine.blocks[self.order.blocks[position].block as usize]
    }

    pub fn position(&self, block: u32) -> usize {
        self.order.positions[block as usize]
    }

    pub fn is_doomed(&self, block: u32) -> bool {
        self.doomed[self.position(block)]
    }

    fn successors(&self, position: usize) -> impl Iterator<Item = usize> {
        let end = &self.block(position).terminator;
        let exit = matches!(end, Terminator::Return(_)).then_some(self.order.blocks.len());
        end.targets().iter().map(|&target| self.position(target)).chain(exit)
    }

    fn find_region(&self, branch: usize, join: usize, routines: &[Traits]) -> Region {
        let (mut region, mut inside) = (Region { join, ..Region::default() }, FxHashSet::default());
        let (mut pending, mut has_loop) = (self.successors(branch).collect_vec(), false);
        let phis = if join < self.order.blocks.len() { &self.block(join).phis[..] } else { &[] };
        let mut worked_on = FxHashSet::default();
        while let Some(position) = pending.pop() {
            if position == join || self.doomed[position] || !inside.insert(position) {
                continue;
            }
            let block = self.block(position);
            pending.extend(self.successors(position));
            has_loop |= self.order.blocks[position].loop_end.is_some();
            region.traits |= traits_of(block, routines);
            region.size += 1 + block.statements.len() as u64;
            region.stale.extend(block.results().take_while(|_| position <= branch));
            region.locals.extend(block.statements.iter().filter_map(|statement| match statement {
                Statement::SetLocal(local, _) => Some(*local),
                _ => None,
            }));
            let inputs = block.phis.iter().flat_map(|phi| &phi.inputs).map(|input| input.1);
            worked_on
                .extend(block.operands().chain(inputs).take_while(|_| !phis.is_empty()).filter_map(register));
        }
        // Where the join heads a loop, the region is the rest of an iteration.
        region.traits = waiting(region.traits, has_loop || join <= branch);
        worked_on.extend(&region.stale);
        for phi in phis {
            let inputs = phi.inputs.iter().filter_map(|input| register(input.1));
            region
                .phis
                .push((phi.result, inputs.filter(|input| worked_on.contains(input)).unique().collect()));
        }
        region
    }

    /// `None` if the routine never returns.
    pub fn region(&self, branch: usize, routines: &[Traits]) -> Option<&Region> {
        let join = self.joins[branch]?;
        Some(self.regions[branch].get_or_init(|| self.find_region(branch, join, routines)))
    }
}

fn register(operand: Operand) -> Option<Register> {
    if let Operand::Register(register) = operand { Some(register) } else { None }
}
