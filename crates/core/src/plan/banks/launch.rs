//! The blocks that a kernel may be launched with, and the work-item ids of their waves.

use itertools::Itertools;

use super::symbols::Symbols;
use super::value::{UnknownReason, Value};
use crate::plan::wave::bits::{low_bits, up_to_highest};
use crate::plan::wave::{Lanes, thread_ids};

/// What is known of a kernel's launches.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub wave_size: u32,
    /// The fewest and the most threads of a block.
    pub threads: [u32; 2],
    pub shape: Option<[u32; 3]>,
}

/// One thread block that a launch may have.
#[derive(Clone, Copy, Debug)]
pub struct ThreadBlock {
    /// The sizes by which a thread's index is split into its three ids.
    pub shape: [u32; 3],
    /// Whether the kernel would read each of those sizes. If not, a size is only a bound.
    pub is_exact: [bool; 3],
    pub threads: u32,
    /// Every such launch has the waves that start below this thread.
    pub sure_threads: u32,
}

pub struct Wave {
    pub ids: [Value; 3],
    pub sizes: [Option<u32>; 3],
    /// The index in the block of its first thread. For a wave that stands for many, that of the last of them.
    pub first_thread: u32,
    pub lanes: Lanes,
    /// Whether all those lanes run, if the wave does.
    pub has_known_lanes: bool,
    /// Whether every launch has this wave.
    pub is_certain: bool,
}

impl Launch {
    /// A kernel that reads no other id than x is taken to be launched along x, unless the shape is given.
    fn is_along_x(&self, reads_axis: [bool; 3]) -> bool {
        self.shape.is_none() && !reads_axis[1] && !reads_axis[2]
    }

    /// The block to analyse, or `None` if several shapes must be tried.
    pub(super) fn only_block(&self, reads_axis: [bool; 3]) -> Option<ThreadBlock> {
        let [fewest, most] = self.threads;
        let is_line = self.is_along_x(reads_axis);
        match self.shape {
            Some(shape) => Some(ThreadBlock::exactly(shape)),
            None if is_line && fewest == most => Some(ThreadBlock::exactly([most, 1, 1])),
            None if is_line => Some(ThreadBlock {
                is_exact: [false, true, true],
                sure_threads: fewest.max(1),
                ..ThreadBlock::exactly([most, 1, 1])
            }),
            None => None,
        }
    }

    /// Every shape of a block of known size, or else of a whole first wave. Extreme shapes come first, since they
    /// soonest show that nothing holds for all.
    pub(super) fn all_blocks(&self, reads_axis: [bool; 3]) -> Vec<ThreadBlock> {
        let [fewest, most] = self.threads;
        let (is_sized, threads) =
            (fewest == most, if fewest == most { most } else { most.min(self.wave_size) });
        let sizes = |left: u32| (1..=left).filter(move |size| !is_sized || left.is_multiple_of(*size));
        let shapes = sizes(threads).flat_map(|x| {
            let left = threads.div_ceil(x);
            sizes(left).map(move |y| [x, y, left.div_ceil(y)])
        });
        let block = |shape @ [x, y, _]: [u32; 3]| ThreadBlock {
            is_exact: if is_sized { [true; 3] } else { [x < threads, x * y < threads, false] },
            threads,
            ..ThreadBlock::exactly(shape)
        };
        let is_used = |shape: &[u32; 3]| (1..3).all(|axis| reads_axis[axis] || shape[axis] == 1);
        let rank = |&[x, y, z]: &[u32; 3]| (![x, y, z].contains(&threads), !x.is_power_of_two());
        shapes.filter(is_used).sorted_by_key(rank).map(block).collect()
    }

    /// Any wave of any block.
    pub(super) fn any_wave(&self) -> Wave {
        Wave {
            ids: [0; 3].map(|_| Value::unknown(UnknownReason::Block, 32)),
            sizes: [None; 3],
            first_thread: 0,
            lanes: low_bits(self.wave_size.min(self.threads[1])),
            has_known_lanes: false,
            is_certain: true,
        }
    }
}

impl ThreadBlock {
    fn exactly(shape: [u32; 3]) -> Self {
        let threads = shape.iter().product();
        ThreadBlock { shape, is_exact: [true; 3], threads, sure_threads: threads }
    }

    fn wave(&self, first: u32, wave_size: u32) -> Wave {
        let count = wave_size.min(self.threads - first);
        let id = |axis: usize| {
            Value::by_lane(32, |lane| {
                thread_ids(first + (lane as u32).min(count - 1), self.shape)[axis].into()
            })
        };
        Wave {
            ids: [0, 1, 2].map(id),
            sizes: [0, 1, 2].map(|axis| self.is_exact[axis].then_some(self.shape[axis])),
            first_thread: first,
            lanes: low_bits(count),
            has_known_lanes: true,
            is_certain: first < self.sure_threads,
        }
    }

    pub fn waves(&self, wave_size: u32) -> Vec<Wave> {
        (0..self.threads).step_by(wave_size as usize).map(|first| self.wave(first, wave_size)).collect()
    }

    /// The first wave, and one that stands for every other, if the block is long enough to gain by that.
    pub fn sampled_waves(&self, wave_size: u32, symbols: &mut Symbols) -> Option<Vec<Wave>> {
        (self.shape[0] == self.threads
            && self.threads > 2 * wave_size
            && self.threads.is_multiple_of(wave_size))
        .then(|| {
            let mut any =
                Wave { is_certain: false, first_thread: self.threads - wave_size, ..self.wave(0, wave_size) };
            any.ids[0].symbol =
                symbols.fresh(up_to_highest((self.threads - 1).into()) & !u64::from(wave_size - 1));
            vec![self.wave(0, wave_size), any]
        })
    }
}
