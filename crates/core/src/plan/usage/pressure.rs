//! Finds the instruction after which most vector registers are live, and where their values come from.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::pressure::{Halves, Instruction, VectorCode};

/// The bound on the steps of the search for what is live between blocks.
const BASE_WORK: usize = 1 << 22;
const WORK_PER_INSTRUCTION: usize = 64;

type Registers = FxHashMap<u32, Halves>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveValue {
    pub vgprs: u32,
    /// The instruction that made it, or else the next that uses it. It has a line.
    pub origin: Option<usize>,
    pub is_use: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peak {
    pub vgprs: u32,
    /// The nearest instruction that has a line, in its block if there is one.
    pub at: Option<usize>,
    pub values: Vec<LiveValue>,
}

fn vgprs(halves: Halves) -> u32 {
    ((halves | halves >> 1) & 0x5555_5555_5555_5555).count_ones()
}

impl Instruction {
    fn registers(&self, is_write: bool) -> impl Iterator<Item = (u32, Halves)> {
        self.operands.iter().filter(move |it| it.is_write == is_write).map(|it| (it.register, it.halves))
    }
}

/// For each block.
fn live_out(code: &VectorCode) -> Option<Vec<Registers>> {
    let mut predecessors = vec![Vec::new(); code.blocks.len()];
    let (mut written, mut pending) = (vec![Registers::default(); code.blocks.len()], Vec::new());
    for (number, block) in code.blocks.iter().enumerate() {
        block.successors.iter().for_each(|&next| predecessors[next].push(number));
        for instruction in &code.instructions[block.instructions.clone()] {
            for (register, halves) in instruction.registers(false) {
                let exposed = halves & !written[number].get(&register).unwrap_or(&0);
                pending.extend((exposed != 0).then_some((number, register, exposed)));
            }
            for (register, halves) in instruction.registers(true) {
                *written[number].entry(register).or_default() |= halves;
            }
        }
    }
    let mut live = vec![Registers::default(); code.blocks.len()];
    let mut work = BASE_WORK + WORK_PER_INSTRUCTION * code.instructions.len();
    while let Some((block, register, halves)) = pending.pop() {
        for &earlier in &predecessors[block] {
            work = work.checked_sub(1)?;
            let known = live[earlier].entry(register).or_default();
            let passed_on = halves & !*known & !written[earlier].get(&register).unwrap_or(&0);
            *known |= halves;
            pending.extend((passed_on != 0).then_some((earlier, register, passed_on)));
        }
    }
    Some(live)
}

/// From what is live after the instruction to what is live before it, and likewise their `count`.
fn step_back(instruction: &Instruction, live: &mut Registers, count: &mut u32) {
    for is_write in [true, false] {
        for (register, halves) in instruction.registers(is_write) {
            let known = live.entry(register).or_default();
            let before = if is_write { *known & !halves } else { *known | halves };
            *count = *count + vgprs(before) - vgprs(*known);
            *known = before;
        }
    }
}

/// Goes by the layout: the last write before the peak, or else the first after it, as round a loop.
fn values(code: &VectorCode, peak: usize, live: &Registers) -> Vec<LiveValue> {
    let (mut made, mut used) = (FxHashMap::<u32, usize>::default(), FxHashMap::default());
    for (index, instruction) in code.instructions.iter().enumerate() {
        let own = instruction.has_line.then_some(index);
        let copied = instruction.registers(false).filter(|_| instruction.is_copy);
        let Some(origin) = copied.filter_map(|(source, _)| made.get(&source).copied()).next().or(own) else {
            continue;
        };
        for (register, _) in instruction.registers(true) {
            let known = made.entry(register).or_insert(origin);
            if index <= peak {
                *known = origin;
            }
        }
        for (register, _) in instruction.registers(false).filter(|_| index > peak && own.is_some()) {
            used.entry(register).or_insert(index);
        }
    }
    let value = |(register, &halves): (&u32, &Halves)| LiveValue {
        vgprs: vgprs(halves),
        origin: made.get(register).or(used.get(register)).copied(),
        is_use: !made.contains_key(register) && used.contains_key(register),
    };
    live.iter().filter(|it| *it.1 != 0).sorted().map(value).collect()
}

/// `None` for a function without vector code, or beyond the bound on work.
pub fn peak(code: &VectorCode) -> Option<Peak> {
    let mut live_out = live_out(code)?;
    let mut best = None;
    for (number, block) in code.blocks.iter().enumerate() {
        let mut live = live_out[number].clone();
        let mut count: u32 = live.values().copied().map(vgprs).sum();
        for index in block.instructions.clone().rev() {
            let instruction = &code.instructions[index];
            best = best.max(Some((count, instruction.has_line, Reverse(index), number)));
            step_back(instruction, &mut live, &mut count);
        }
    }
    let (most, _, Reverse(peak), number) = best?;
    let (block, mut live) = (&code.blocks[number].instructions, live_out.swap_remove(number));
    let mut count = live.values().copied().map(vgprs).sum();
    code.instructions[peak + 1..block.end].iter().rev().for_each(|it| step_back(it, &mut live, &mut count));
    let with_lines = (0..code.instructions.len()).filter(|&index| code.instructions[index].has_line);
    let at = with_lines.min_by_key(|index| (!block.contains(index), index.abs_diff(peak)));
    Some(Peak { vgprs: most, at, values: values(code, peak, &live) })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::model::pressure::{Block, Operand};
    use crate::plan::testing::seeded;

    /// Each block is its instructions, as lists of a register, its halves and whether it is written, and its successors.
    type Sketch = Vec<(Vec<Vec<(u32, Halves, bool)>>, Vec<usize>)>;

    fn code(sketch: Sketch) -> VectorCode {
        let (mut code, count) = (VectorCode::default(), sketch.len());
        for (instructions, successors) in sketch {
            let start = code.instructions.len();
            code.instructions.extend(instructions.into_iter().map(|operands| {
                let operand = |(register, halves, is_write)| Operand { halves, register, is_write };
                Instruction {
                    operands: operands.into_iter().map(operand).collect(),
                    has_line: true,
                    is_copy: false,
                }
            }));
            let successors = successors.into_iter().map(|next| next % count).collect();
            code.blocks.push(Block { instructions: start..code.instructions.len(), successors });
        }
        code
    }

    /// Whether some path from here reads the half before it is written.
    fn is_read(code: &VectorCode, start: (usize, usize), register: u32, half: Halves) -> bool {
        let (mut pending, mut seen) = (vec![start], Vec::new());
        while let Some((block, index)) = pending.pop() {
            let block = &code.blocks[block];
            let touched = code.instructions[index..block.instructions.end].iter().flat_map(|instruction| {
                let ours =
                    instruction.operands.iter().filter(|it| it.register == register && it.halves & half != 0);
                ours.map(|it| it.is_write).min()
            });
            match touched.into_iter().next() {
                Some(false) => return true,
                Some(true) => {}
                None => {
                    let new =
                        block.successors.iter().filter(|next| !seen.contains(*next)).copied().collect_vec();
                    pending.extend(new.iter().map(|&next| (next, code.blocks[next].instructions.start)));
                    seen.extend(new);
                }
            }
        }
        false
    }

    proptest! {
        #![proptest_config(seeded(200))]
        #[test]
        fn the_peak_is_the_most_that_paths_show_to_be_live(
            sketch in vec((vec(vec((0..4u32, 1..16u64, any::<bool>()), 1..4), 0..4), vec(0..9usize, 0..3)), 1..6)
        ) {
            let code = code(sketch);
            let points = code.blocks.iter().enumerate().flat_map(|(n, it)| it.instructions.clone().map(move |at| (n, at + 1)));
            let live = |point| {
                let words = itertools::iproduct!(0..4, [[1, 2], [4, 8]]);
                words.filter(|(register, word)| word.iter().any(|&half| is_read(&code, point, *register, half))).count() as u32
            };
            let found = peak(&code);
            prop_assert_eq!(found.as_ref().map(|it| it.vgprs), points.map(live).max());
            prop_assert!(found.is_none_or(|it| it.vgprs == it.values.iter().map(|value| value.vgprs).sum::<u32>()));
        }
    }

    #[test]
    fn a_value_without_a_line_has_that_of_its_source_or_its_use() {
        let (write, read) = (|register| (register, 0xf, true), |register| (register, 0xf, false));
        let body = vec![vec![write(0)], vec![write(1), read(0)], vec![write(2)], vec![read(1), read(2)]];
        let mut code = code(vec![(body, vec![])]);
        (code.instructions[1].is_copy, code.instructions[2].has_line) = (true, false);
        let value = |origin, is_use| LiveValue { vgprs: 2, origin: Some(origin), is_use };
        assert_eq!(
            peak(&code),
            Some(Peak { vgprs: 4, at: Some(1), values: vec![value(0, false), value(3, true)] })
        );
    }
}
