//! The order in which a wave runs a routine's blocks, and where its lanes reconverge.

use std::cell::OnceCell;

use itertools::Itertools;
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};

use crate::model::lds_code::{Block, Code, Operand, Routine, RoutineId, Terminator};

const DEEPEST_LOOP: usize = 12;
/// How far back to look for the branch whose lanes meet at a block.
const LONGEST_REGION: usize = 2048;

/// A block at its position. Every edge leads to a later position, or to the header of a loop that it is in.
pub struct OrderedBlock {
    pub block: u32,
    /// For a loop's header, the position after the loop.
    pub loop_end: Option<usize>,
    pub loop_depth: u32,
    /// An earlier position that exactly the same lanes pass: the branch whose lanes reconverge here.
    pub control_equivalent: Option<usize>,
}

pub struct Order {
    pub blocks: Vec<OrderedBlock>,
    /// By block.
    pub positions: Vec<usize>,
    /// Registers that are read after their loop without a phi, as pairs of the header's position and the register. Sorted.
    pub live_outs: Vec<(usize, u32)>,
}

/// Each routine's order, computed when it is first run.
pub struct Orders<'a> {
    pub code: &'a Code,
    known: Vec<OnceCell<Option<Order>>>,
}

impl<'a> Orders<'a> {
    pub fn new(code: &'a Code) -> Self {
        Orders { code, known: code.routines.iter().map(|_| OnceCell::new()).collect() }
    }

    pub fn of(&self, id: RoutineId) -> Option<&Order> {
        self.known[id as usize].get_or_init(|| Order::of(self.code.routine(id))).as_ref()
    }
}

/// For each block, the headers of its loops from the outermost on, as ranks in reverse post-order.
/// `None` if a loop has two entries, or is nested too deeply.
fn nest(blocks: &[Block], ranked: &[usize], ranks: &[usize]) -> Option<Vec<Vec<usize>>> {
    let mut sources = vec![Vec::new(); blocks.len()];
    for &block in ranked {
        blocks[block].terminator.targets().iter().for_each(|&target| sources[target as usize].push(block));
    }
    let mut loops: Vec<Vec<usize>> = vec![Vec::new(); blocks.len()];
    for (rank, &header) in ranked.iter().enumerate() {
        let mut pending =
            sources[header].iter().copied().filter(|&source| ranks[source] >= rank).collect_vec();
        if !pending.is_empty() {
            loops[header].push(rank);
        }
        while let Some(block) = pending.pop() {
            if ranks[block] < rank || loops[block].len() > DEEPEST_LOOP {
                return None;
            }
            if loops[block].last() != Some(&rank) {
                loops[block].push(rank);
                pending.extend(&sources[block]);
            }
        }
    }
    Some(loops)
}

impl Order {
    /// `None` if the routine has no blocks, or its loops are irreducible or nested too deeply.
    pub fn of(routine: &Routine) -> Option<Self> {
        let blocks = &routine.blocks;
        if blocks.first()?.terminator.targets().is_empty() {
            let blocks =
                vec![OrderedBlock { block: 0, loop_end: None, loop_depth: 0, control_equivalent: None }];
            return Some(Order { blocks, positions: vec![0], live_outs: Vec::new() });
        }
        let edges = (0..)
            .zip(blocks)
            .flat_map(|(from, block)| block.terminator.targets().iter().map(move |&to| (from, to)));
        let (graph, entry) = (DiGraph::<(), ()>::from_edges(edges), NodeIndex::new(0));
        let mut ranked = DfsPostOrder::new(&graph, entry).iter(&graph).map(NodeIndex::index).collect_vec();
        ranked.reverse();
        let number = |list: &[usize]| {
            let mut numbers = vec![usize::MAX; blocks.len()];
            list.iter().enumerate().for_each(|(number, &block)| numbers[block] = number);
            numbers
        };
        let ranks = number(&ranked);
        let loops = nest(blocks, &ranked, &ranks)?;
        let key = |block: usize| loops[block].iter().copied().chain([ranks[block]]);
        let ordered = ranked.iter().copied().sorted_by(|&a, &b| key(a).cmp(key(b))).collect_vec();
        let positions = number(&ordered);

        let dominators = dominators::simple_fast(&graph, entry);
        let control_equivalent = |block: usize| {
            let mut above = dominators.strict_dominators(NodeIndex::new(block))?.map(NodeIndex::index);
            let fork = above.find(|&fork| loops[fork].len() <= loops[block].len())?;
            let (from, to) = (positions[fork], positions[block]);
            let stays_inside = |&inner: &usize| {
                let is_inside = |&target: &u32| (from + 1..=to).contains(&positions[target as usize]);
                !matches!(blocks[inner].terminator, Terminator::Return(_))
                    && blocks[inner].terminator.targets().iter().all(is_inside)
            };
            (loops[fork] == loops[block]
                && to - from <= LONGEST_REGION
                && ordered[from..to].iter().all(stays_inside))
            .then_some(from)
        };
        let ordered_block = |&block: &usize| OrderedBlock {
            block: block as u32,
            loop_end: None,
            loop_depth: loops[block].len() as u32,
            control_equivalent: control_equivalent(block),
        };
        let mut in_order = ordered.iter().map(ordered_block).collect_vec();
        for (position, &block) in ordered.iter().enumerate() {
            loops[block]
                .iter()
                .for_each(|&header| in_order[positions[ranked[header]]].loop_end = Some(position + 1));
        }

        let mut innermost = vec![None; routine.registers as usize];
        for &block in &ordered {
            for result in blocks[block].results() {
                innermost[result as usize] = loops[block].last().copied();
            }
        }
        let reads = ordered.iter().flat_map(|&block| {
            let inputs = blocks[block].phis.iter().flat_map(|phi| &phi.inputs);
            (blocks[block].operands())
                .map(move |read| (block, read))
                .chain(inputs.map(|&(from, read)| (from as usize, read)))
        });
        let live_outs = reads.filter_map(|(block, read)| {
            let Operand::Register(register) = read else { return None };
            let header = innermost[register as usize].filter(|header| !loops[block].contains(header))?;
            Some((positions[ranked[header]], register))
        });
        Some(Order { live_outs: live_outs.sorted_unstable().dedup().collect(), blocks: in_order, positions })
    }
}
