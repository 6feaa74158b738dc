//! One wave: where it is, its registers, and its lanes' stacks.

use super::LANES;
use super::bytes::Bytes;
use super::memory::STACKS;
use super::registers::{Declared, Registers};
use crate::fault::{Result, ensure};

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Running,
    AtBarrier,
    Ended,
}

/// What `s_set_gpr_idx_on` adds to the register numbers of a move.
#[derive(Clone, Copy)]
pub struct Indexing {
    pub source: usize,
    pub destination: usize,
}

pub struct Wave {
    /// Within its work-group.
    pub index: usize,
    pub status: Status,
    /// The addresses of the running instruction, and of the one to follow it.
    pub pc: u64,
    pub next: u64,
    pub registers: Registers,
    pub indexing: Option<Indexing>,
    /// Whether the hardware finds the stack, as on gfx942, or the kernel must set `flat_scratch`.
    pub has_architected_stack: bool,
    stacks: Bytes,
}

impl Wave {
    pub fn new(
        index: usize,
        entry: u64,
        declared: Declared,
        stack: usize,
        has_architected_stack: bool,
    ) -> Self {
        Self {
            index,
            status: Status::Running,
            pc: entry,
            next: entry,
            registers: Registers::new(declared),
            indexing: None,
            has_architected_stack,
            stacks: Bytes::unwritten(stack * LANES),
        }
    }

    /// From `STACKS`. It is never 0, so that code which forgets to add it faults.
    pub fn stack_offset(&self) -> u64 {
        (self.index as u64 + 1) << 24
    }

    pub fn check_stack_base(&self, base: u64) -> Result<()> {
        ensure!(base == STACKS + self.stack_offset(), StackBounds, "{base:#x} is not this wave's stack");
        Ok(())
    }

    /// The storage of these bytes of a lane's stack, and their offset in it.
    pub fn stack(&mut self, lane: usize, first: u64, size: usize) -> Result<(&mut Bytes, usize)> {
        let (end, declared) = (first as usize + size, self.stacks.size() / LANES);
        ensure!(
            end <= declared,
            StackBounds,
            "lane {lane} reaches stack bytes {first}..{end}, of {declared}"
        );
        Ok((&mut self.stacks, lane * declared + first as usize))
    }
}
