//! A wave's registers: only those that the kernel declares, and none that a load has yet to fill.

use std::fmt;

use super::counters::{Counters, Queue, Ticket};
use super::{LANES, lanes};
use crate::fault::{Result, ensure, fault};
use crate::value::{Value, known};

pub type Lanes = [Value; LANES];

#[derive(Clone, Copy, PartialEq)]
pub enum File {
    Scalar,
    Vector,
    Accumulator,
}

/// Adjacent registers of 32 bits. Special ones have their numbers from the instruction encoding.
#[derive(Clone, Copy, PartialEq)]
pub struct Register {
    pub file: File,
    pub first: usize,
    pub count: usize,
}

pub const FLAT_SCRATCH: Register = Register::scalar(102, 2);
pub const VCC: Register = Register::scalar(106, 2);
pub const M0: Register = Register::scalar(124, 1);
pub const EXEC: Register = Register::scalar(126, 2);
const SCALARS: usize = 128;

impl Register {
    pub const fn scalar(first: usize, count: usize) -> Self {
        Self { file: File::Scalar, first, count }
    }

    pub fn part(self, offset: usize, count: usize) -> Self {
        Self { first: self.first + offset, count, ..self }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", ["s", "v", "a"][self.file as usize], self.first)
    }
}

#[derive(Clone, Copy)]
pub struct Declared {
    pub sgprs: usize,
    /// How many of those the hardware takes for special registers, used or not.
    pub reserved_sgprs: usize,
    pub vgprs: usize,
    pub agprs: usize,
}

pub struct Registers {
    declared: Declared,
    scalars: [Value; SCALARS],
    /// Vector registers, then accumulators.
    vectors: Vec<Lanes>,
    /// The latest load into each scalar, then into each of `vectors`.
    loads: Vec<Option<Ticket>>,
    /// How many SGPRs were used from the bottom, and how many the special registers take at the top.
    numbered: usize,
    special: usize,
    pub scc: Value,
    pub counters: Counters,
}

impl Registers {
    pub fn new(declared: Declared) -> Self {
        let vectors = declared.vgprs + declared.agprs;
        Self {
            declared,
            scalars: [Value::UNKNOWN.low(32); SCALARS],
            vectors: vec![[Value::UNKNOWN.low(32); LANES]; vectors],
            loads: vec![None; SCALARS + vectors],
            numbered: 0,
            special: declared.reserved_sgprs,
            scc: Value::UNKNOWN.low(1),
            counters: Counters::default(),
        }
    }

    /// Sets what a wave starts with, which the kernel need not declare unless it uses it.
    pub fn preset(&mut self, register: Register, value: Value) {
        for word in 0..register.count {
            self.scalars[register.first + word] = value.field(32 * word as u32, 32);
        }
    }

    pub fn preset_v0(&mut self, lane: usize, value: Value) {
        if self.declared.vgprs > 0 {
            self.vectors[0][lane] = value;
        }
    }

    /// The register's index in `loads`.
    fn slot(&mut self, register: Register) -> Result<usize> {
        let Declared { sgprs, vgprs, agprs, .. } = self.declared;
        let end = register.first + register.count;
        let (base, needed, declared, name) = match register.file {
            File::Vector => (SCALARS, end, vgprs, "VGPRs"),
            File::Accumulator => (SCALARS + vgprs, end, agprs, "AGPRs"),
            File::Scalar => {
                match register.first & !1 {
                    first if first == FLAT_SCRATCH.first => self.special = 6,
                    first if first == VCC.first => self.special = self.special.max(2),
                    first if first < FLAT_SCRATCH.first => self.numbered = self.numbered.max(end),
                    _ => {}
                }
                (0, self.numbered + self.special, sgprs, "SGPRs")
            }
        };
        ensure!(
            needed <= declared,
            RegisterBounds,
            "needs {needed} {name}, but the kernel declares {declared}"
        );
        Ok(base + register.first)
    }

    /// Checks an access. A load may follow another that is sure to arrive before it.
    fn access(&mut self, register: Register, verb: &str, load: Option<Ticket>) -> Result<usize> {
        let slot = self.slot(register)?;
        for word in 0..register.count {
            if let Some(earlier) = std::mem::replace(&mut self.loads[slot + word], load)
                && !self.counters.is_done(earlier)
                && !load.is_some_and(|load| {
                    load.queue == earlier.queue && matches!(load.queue, Queue::Memory | Queue::Lds)
                })
            {
                let register = register.part(word, 1);
                return Err(
                    fault!(InFlight, "{verb} {register} while a load into it is in flight").after(earlier.pc)
                );
            }
        }
        Ok(slot)
    }

    pub fn exec(&self) -> u64 {
        self.scalars[EXEC.first].bits | self.scalars[EXEC.first + 1].bits << 32
    }

    pub fn scalar(&mut self, register: Register) -> Result<Value> {
        ensure!(register.file == File::Scalar && register.count <= 2, Unsupported, "{register} as a scalar");
        let slot = self.access(register, "reads", None)?;
        Ok(self.scalars[slot..][..register.count].iter().rfold(known(0), |high, &low| high << 32 | low))
    }

    pub fn set_scalar(&mut self, register: Register, value: Value, load: Option<Ticket>) -> Result<()> {
        ensure!(register.file == File::Scalar && register.count <= 2, Unsupported, "{register} as a scalar");
        if register.first >= EXEC.first {
            value.low(32 * register.count as u32).require("the choice of active lanes")?;
        }
        self.access(register, "writes", load)?;
        self.preset(register, value);
        Ok(())
    }

    /// Of one register or a pair. A scalar is the same in every lane.
    pub fn vector(&mut self, register: Register) -> Result<Lanes> {
        if register.file == File::Scalar {
            return Ok([self.scalar(register)?; LANES]);
        }
        let index = self.access(register, "reads", None)? - SCALARS;
        match &self.vectors[index..][..register.count] {
            [only] => Ok(*only),
            [low, high] => Ok(std::array::from_fn(|lane| high[lane] << 32 | low[lane])),
            _ => Err(fault!(Unsupported, "an operand of {} registers", register.count)),
        }
    }

    /// Sets the lanes of `mask` in one register or a pair, each from its old value.
    pub fn update_vector(
        &mut self,
        register: Register,
        mask: u64,
        load: Option<Ticket>,
        new: impl Fn(usize, Value) -> Value,
    ) -> Result<()> {
        ensure!(register.file != File::Scalar && register.count <= 2, Unsupported, "{register} as a vector");
        let index = self.access(register, "writes", load)? - SCALARS;
        for lane in lanes(mask) {
            let value = new(lane, self.vectors[index][lane]);
            for word in 0..register.count {
                self.vectors[index + word][lane] = value.field(32 * word as u32, 32);
            }
        }
        Ok(())
    }
}
