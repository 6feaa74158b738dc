//! Values for a kernel's inputs: those that the launch gives, and guesses for the rest.

use itertools::Itertools;

use super::Kernel;
use super::memory::Cells;
use super::value::{GRID, Inputs, Value};
use crate::model::lds_code::{APERTURE, Input, Space};
use crate::plan::wave::bits::low_bits;

/// More than any tile, and small enough to be squared in 32 bits.
const LARGE: u32 = 1 << 14;
/// A few times that square.
const HUGE: u64 = 1 << 30;
/// The samples of integers are small, since equal indices come apart where one overflows.
const FIRST_SAMPLE: u64 = 1031;
/// Along each axis. The last block takes what is left of a size, which a guess may not fit, so that must be another.
/// With few blocks, a loop over the grid still has iterations.
const BLOCKS: u64 = 2;
const FEW_ITERATIONS: u64 = 4;
/// Guessed buffers lie this far apart, and above all other addresses.
const BUFFER_BYTES: u64 = 1 << 32;
const FIRST_BUFFER: u64 = 2 * APERTURE;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    Argument {
        input: Input,
        value: u64,
    },
    /// The grid has so many blocks along each axis.
    Grid(u64),
}

/// The bit of an input. Those that have none are never guessed.
fn bit(index: usize) -> Inputs {
    1_u64.checked_shl(index as u32).unwrap_or(0) & !GRID
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// Nothing is guessed.
    Given,
    /// Large sizes, which pass every bounds check, and flags that are on.
    Large,
    /// The block's size, which many kernels are passed, and flags that are off. Sizes are lowered until loops with barriers
    /// end by themselves, since a barrier is often missing after the last iteration.
    Short,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Values {
    /// By input.
    numbers: Vec<Option<u64>>,
    /// The inputs that the launch does not give.
    open: Inputs,
    pub aim: Aim,
}

impl Values {
    pub fn given(kernel: &Kernel<'_>, given: &[Option<u64>]) -> Self {
        let numbers =
            (0..kernel.entry.inputs.len()).map(|index| given.get(index).copied().flatten()).collect_vec();
        let open = numbers.iter().positions(Option::is_none).map(bit).fold(GRID, |all, bit| all | bit);
        Values { numbers, open, aim: Aim::Given }
    }

    pub fn guesses(&self, kernel: &Kernel<'_>, shape: [u32; 3]) -> [Self; 2] {
        [(Aim::Large, LARGE, 1), (Aim::Short, shape.iter().product(), 0)].map(|(aim, size, flag)| {
            let guess = |(index, input): (usize, &Input)| {
                let guess = match input.bits {
                    _ if input.is_pointer => FIRST_BUFFER + index as u64 * BUFFER_BYTES,
                    ..16 => flag,
                    _ => size.into(),
                };
                self.numbers[index]
                    .or((bit(index) != 0 && (input.bits == 64 || !input.is_pointer)).then_some(guess))
            };
            let numbers = kernel.entry.inputs.iter().enumerate().map(guess).collect();
            Values { numbers, open: self.open, aim }
        })
    }

    /// The integers among these inputs that were guessed, each after its index.
    fn guessed(&self, kernel: &Kernel<'_>, inputs: Inputs) -> impl Iterator<Item = (usize, u64)> {
        let all = self.numbers.iter().zip(&kernel.entry.inputs).enumerate();
        all.filter(move |(index, (_, input))| inputs & self.open & bit(*index) != 0 && !input.is_pointer)
            .filter_map(|(index, (number, _))| Some((index, (*number)?)))
    }

    /// `None` if that changes nothing.
    fn changed(&self, kernel: &Kernel<'_>, inputs: Inputs, change: impl Fn(u64) -> u64) -> Option<Self> {
        let mut next = self.clone();
        self.guessed(kernel, inputs).for_each(|(index, number)| next.numbers[index] = Some(change(number)));
        (next != *self).then_some(next)
    }

    /// The next guess, after one for which these inputs broke an assumption.
    pub fn lowered(&self, kernel: &Kernel<'_>, shape: [u32; 3], blamed: Inputs) -> Option<Self> {
        let threads: u32 = shape.iter().product();
        let sizes = [2 * threads, threads, shape[0], shape[1], 128, 64, 32, 16, 8, 4, 2, 1, 0].map(u64::from);
        self.changed(kernel, blamed, |number| {
            sizes.into_iter().filter(|&size| size < number).max().unwrap_or(number)
        })
    }

    /// Other guesses, in each of which one of these inputs differs.
    pub fn unequal(&self, kernel: &Kernel<'_>, inputs: Inputs) -> Vec<Self> {
        let pairs = [0, HUGE].into_iter().cartesian_product(self.guessed(kernel, inputs).collect_vec());
        pairs
            .filter(|&(number, (index, _))| number <= low_bits(kernel.entry.inputs[index].bits.into()))
            .filter_map(|(number, (index, _))| self.changed(kernel, bit(index), |_| number))
            .collect()
    }

    pub fn shortenable(&self, kernel: &Kernel<'_>) -> Inputs {
        let long = self
            .guessed(kernel, if self.aim == Aim::Short { !0 } else { 0 })
            .filter(|it| it.1 > FEW_ITERATIONS);
        long.fold(0, |all, (index, _)| all | bit(index))
    }

    /// The next guess, after one for which these inputs made a loop long.
    pub fn shortened(&self, kernel: &Kernel<'_>, blamed: Inputs) -> Option<Self> {
        self.changed(kernel, blamed, |number| {
            number.min((number.next_power_of_two() / 8).max(FEW_ITERATIONS))
        })
    }

    pub fn assumptions(&self, kernel: &Kernel<'_>, inputs: Inputs) -> Vec<Assumption> {
        let all = kernel
            .entry
            .inputs
            .iter()
            .zip(&self.numbers)
            .enumerate()
            .filter(|(index, _)| inputs & bit(*index) != 0);
        let arguments = all.filter_map(|(_, (input, value))| {
            Some(Assumption::Argument {
                input: input.clone(),
                value: (*value)? & low_bits(input.bits.into()),
            })
        });
        arguments.chain((inputs & GRID != 0).then_some(Assumption::Grid(BLOCKS))).collect()
    }

    pub fn in_memory(&self, kernel: &Kernel<'_>, shape: [u32; 3]) -> [(Space, Cells); 3] {
        let [mut arguments, mut packet, mut hidden] = [(); 3].map(|()| Cells::default());
        for (index, (input, number)) in kernel.entry.inputs.iter().zip(&self.numbers).enumerate() {
            let mut value = match number {
                None if input.is_pointer => Value::sample(!u64::from(input.offset), input.bits),
                _ => Value::known(number.unwrap_or(FIRST_SAMPLE + 2 * index as u64), input.bits),
            };
            value.sampled = if number.is_none() { !0 } else { 0 };
            let space = if input.is_pointer && input.bits == 64 { Space::Elsewhere } else { Space::Any };
            let value = value.pointing_into(space).resting_on(self.open & bit(index));
            arguments.set(APERTURE + u64::from(input.offset), input.bits.div_ceil(8).into(), value);
        }
        for (axis, size) in (0..).zip(shape.map(u64::from)) {
            let of_grid = |number: u64| {
                if self.aim != Aim::Given { Value::known(number, 32) } else { Value::sample(axis, 32) }
                    .resting_on(GRID)
            };
            packet.set(APERTURE + 4 + 2 * axis, 2, Value::known(size, 16));
            packet.set(APERTURE + 12 + 4 * axis, 4, of_grid(size * BLOCKS));
            if kernel.has_hidden_sizes {
                hidden.set(APERTURE + 4 * axis, 4, of_grid(BLOCKS));
                hidden.set(APERTURE + 12 + 2 * axis, 2, Value::known(size, 16));
            }
        }
        [(Space::Arguments, arguments), (Space::DISPATCH_PACKET, packet), (Space::HIDDEN_ARGUMENTS, hidden)]
    }
}
