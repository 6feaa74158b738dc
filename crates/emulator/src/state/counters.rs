//! Which memory instructions `s_waitcnt` has proved complete.
//!
//! Data moves when an instruction is issued. Whether the program may rely on that yet is decided here,
//! for the slowest hardware that the counters allow.

use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
pub enum Queue {
    /// Global memory and the stack: `vmcnt`, in order.
    Memory,
    /// `lgkmcnt`, in order.
    Lds,
    /// `lgkmcnt`, in any order.
    Scalar,
    /// In any order, on the counters of the memories that its lanes reach.
    Flat { memory: bool, lds: bool },
}

#[derive(Clone, Copy)]
pub struct Ticket {
    pub queue: Queue,
    time: u64,
    /// The instruction's address.
    pub pc: u64,
}

#[derive(Default)]
struct Counter {
    /// When each of the latest ordered instructions was issued.
    ordered: VecDeque<u64>,
    ordered_done: u64,
    all_done: u64,
}

impl Counter {
    /// No wait can leave more than this outstanding.
    const MOST: usize = 63;

    fn push(&mut self, time: u64) {
        if self.ordered.len() > Self::MOST {
            self.ordered.pop_front();
        }
        self.ordered.push_back(time);
    }

    /// Unordered instructions may finish first, so they do not count towards what a wait proves complete.
    fn wait(&mut self, left: usize, now: u64) {
        if let Some(time) = self.ordered.drain(..self.ordered.len().saturating_sub(left)).next_back() {
            self.ordered_done = time;
        }
        if left == 0 {
            self.all_done = now;
        }
    }
}

#[derive(Default)]
pub struct Counters {
    now: u64,
    vm: Counter,
    lgkm: Counter,
}

impl Counters {
    pub fn issue(&mut self, queue: Queue, pc: u64) -> Ticket {
        self.now += 1;
        match queue {
            Queue::Memory => self.vm.push(self.now),
            Queue::Lds => self.lgkm.push(self.now),
            Queue::Scalar | Queue::Flat { .. } => {}
        }
        Ticket { queue, time: self.now, pc }
    }

    pub fn wait(&mut self, vm: Option<usize>, lgkm: Option<usize>) {
        for (counter, left) in [(&mut self.vm, vm), (&mut self.lgkm, lgkm)] {
            if let Some(left) = left {
                counter.wait(left, self.now);
            }
        }
    }

    pub fn is_done(&self, Ticket { queue, time, .. }: Ticket) -> bool {
        match queue {
            Queue::Memory => time <= self.vm.ordered_done,
            Queue::Lds => time <= self.lgkm.ordered_done,
            Queue::Scalar => time <= self.lgkm.all_done,
            Queue::Flat { memory, lds } => {
                (!memory || time <= self.vm.all_done) && (!lds || time <= self.lgkm.all_done)
            }
        }
    }
}
