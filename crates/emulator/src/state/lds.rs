//! A work-group's LDS, and who has touched each byte of it since the last barrier.

use serde::Serialize;

use super::LANES;
use super::banks::{self, Counts};
use super::bytes::Bytes;
use super::counters::{Counters, Ticket};
use super::lds_access::{Access, Use};
use crate::fault::{Result, ensure, fault};

#[derive(Clone, Copy, Default)]
struct History {
    /// The number of barriers before the uses below.
    phase: u64,
    /// For each `Use`, a bit for each wave, and the latest instruction.
    waves: [u16; 3],
    pc: [u64; 3],
    /// The wave whose direct load has yet to arrive here.
    filling: Option<(usize, Ticket)>,
}

pub struct Lds {
    bytes: Bytes,
    history: Vec<History>,
    phase: u64,
    /// The bytes whose `filling` is set.
    filling: Vec<usize>,
    /// `None` unless the launch asks for them.
    pub conflicts: Option<Counts>,
    /// The byte that the launch watches. Races are then no faults, nor is what they read too early.
    watched: Option<u64>,
    pub touches: Vec<Touch>,
}

/// A thread's use of the watched byte.
#[derive(Serialize)]
pub struct Touch {
    /// The number of barriers before it.
    phase: u64,
    thread: usize,
    usage: Use,
}

impl Lds {
    pub fn new(size: usize, conflicts: Option<Counts>, watched: Option<u64>) -> Self {
        let mut bytes = Bytes::unwritten(size);
        if watched.is_some() {
            bytes.fill(0, &vec![0; size]);
        }
        Self {
            bytes,
            history: vec![History::default(); size],
            phase: 0,
            filling: vec![],
            conflicts,
            watched,
            touches: vec![],
        }
    }

    pub fn pass_barrier(&mut self) {
        self.phase += 1;
    }

    /// Checks the access for bounds and races, and only then hands out the bytes.
    pub fn access(&mut self, access: &Access<'_>) -> Result<&mut Bytes> {
        let declared = self.bytes.size() as u64;
        for &(lane, first) in access.lanes {
            let end = first + access.size as u64;
            ensure!(
                end <= declared,
                LdsBounds,
                "lane {lane} reaches LDS bytes {first}..{end}, of {declared}"
            );
            if self.watched.is_some_and(|byte| (first..end).contains(&byte)) {
                self.touches.push(Touch {
                    phase: self.phase,
                    thread: access.wave * LANES + lane,
                    usage: access.usage,
                });
            }
            for byte in first as usize..end as usize {
                if let Some((wave, load)) = self.history[byte].filling {
                    // One wave's direct loads arrive in order.
                    if wave != access.wave || access.direct_load.is_none() {
                        let fault = fault!(
                            InFlight,
                            "uses LDS byte {byte} while wave {wave}'s load into it is in flight"
                        );
                        return Err(fault.after(load.pc));
                    }
                }
                self.record(byte, access.wave, access.usage, access.pc)?;
                if let Some(load) = access.direct_load
                    && self.history[byte].filling.replace((access.wave, load)).is_none()
                {
                    self.filling.push(byte);
                }
            }
        }
        if let Some(counts) = &mut self.conflicts {
            banks::count(counts, access);
        }
        Ok(&mut self.bytes)
    }

    /// Completes the direct loads that a wave has waited for. Each is a write in this phase too, so
    /// other waves need a barrier after the wait.
    pub fn land(&mut self, wave: usize, counters: &Counters) -> Result<()> {
        for byte in std::mem::take(&mut self.filling) {
            let is_done = |&mut (owner, load): &mut _| owner == wave && counters.is_done(load);
            match self.history[byte].filling.take_if(is_done) {
                Some((_, load)) => self.record(byte, wave, Use::Write, load.pc)?,
                None => self.filling.push(byte),
            }
        }
        Ok(())
    }

    fn record(&mut self, byte: usize, wave: usize, usage: Use, pc: u64) -> Result<()> {
        let history = &mut self.history[byte];
        if history.phase != self.phase {
            (history.phase, history.waves) = (self.phase, [0; 3]);
        }
        for earlier in [Use::Write, Use::Atomic, Use::Read] {
            let others = history.waves[earlier as usize] & !(1 << wave);
            if others != 0 && self.watched.is_none() && (earlier != usage || usage == Use::Write) {
                let now = ["reads", "writes", "atomically updates"][usage as usize];
                let then = ["read", "wrote", "atomically updated"][earlier as usize];
                let other = others.trailing_zeros();
                let fault =
                    fault!(Race, "{now} LDS byte {byte}, which wave {other} {then} with no barrier between");
                return Err(fault.after(history.pc[earlier as usize]));
            }
        }
        // If another wave has used the byte, keep its instruction: a race by this wave must name that one.
        if history.waves[usage as usize] & !(1 << wave) == 0 {
            history.pc[usage as usize] = pc;
        }
        history.waves[usage as usize] |= 1 << wave;
        Ok(())
    }
}
