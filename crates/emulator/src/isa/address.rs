//! Where each lane of a memory instruction points.

use super::operand::{B32, B64, Operand};
use super::syntax::Syntax;
use crate::fault::{Result, ensure};
use crate::state::counters::Queue;
use crate::state::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::state::registers::{FLAT_SCRATCH, Register};
use crate::state::wave::Wave;
use crate::state::{LANES, lanes};
use crate::value::known;

/// The bit of a buffer resource that gives each lane its own bytes, as the stack's resource does.
pub const PER_LANE: u64 = 1 << 55;

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Ds,
    Flat,
    Global,
    Scratch,
    Buffer,
}

/// Lanes with their addresses, by the memory that they reach.
#[derive(Default)]
pub struct Targets {
    pub lds: Vec<(usize, u64)>,
    pub stack: Vec<(usize, u64)>,
    pub global: Vec<(usize, u64)>,
}

#[derive(Clone, Copy)]
pub struct Address {
    family: Family,
    vector: Operand,
    scalar: Operand,
    resource: Option<Register>,
    pub offset: u64,
}

impl Address {
    /// Takes the operands that follow the data.
    pub fn decode(syntax: &mut Syntax<'_>, family: Family, vector: Operand) -> Result<Self> {
        let resource = (family == Family::Buffer).then(|| syntax.register()).transpose()?;
        if resource.is_some() {
            ensure!(syntax.flag("offen") == (vector != Operand::Off), Unsupported, "an indexed buffer");
        }
        let scalar =
            if matches!(family, Family::Ds | Family::Flat) { Operand::Off } else { syntax.operand()? };
        Ok(Self { family, vector, scalar, resource, offset: syntax.number("offset")?.unwrap_or(0) })
    }

    pub fn queue(&self, targets: &Targets) -> Queue {
        match self.family {
            Family::Ds => Queue::Lds,
            Family::Flat => Queue::Flat {
                memory: targets.stack.len() + targets.global.len() > 0,
                lds: !targets.lds.is_empty(),
            },
            _ => Queue::Memory,
        }
    }

    pub fn resolve(&self, wave: &mut Wave, size: usize) -> Result<Targets> {
        let registers = &mut wave.registers;
        let vector = self.vector.vector(registers, B64)?;
        let scalar = self.scalar.scalar(registers, if self.family == Family::Global { B64 } else { B32 })?;
        let mut resource = [known(0); 2];
        if let Some(register) = self.resource {
            resource = [registers.scalar(register.part(0, 2))?, registers.scalar(register.part(2, 2))?];
        }

        let mut targets = Targets::default();
        for lane in lanes(registers.exec()) {
            let (vector, scalar) = (vector[lane].require("an address")?, scalar.require("an address")?);
            let sum = vector.wrapping_add(scalar).wrapping_add(self.offset);
            let low = u64::from(sum as u32);
            match self.family {
                Family::Ds => targets.lds.push((lane, low)),
                Family::Scratch => targets.stack.push((lane, low)),
                Family::Flat if vector >> 32 == SHARED_APERTURE >> 32 => targets.lds.push((lane, low)),
                Family::Flat if vector >> 32 == PRIVATE_APERTURE >> 32 => targets.stack.push((lane, low)),
                Family::Flat | Family::Global => targets.global.push((lane, sum)),
                Family::Buffer => {
                    let (base, shape) =
                        (resource[0].require("an address")?, resource[1].require("an address")?);
                    let offset = u64::from((vector + self.offset) as u32);
                    if shape & PER_LANE != 0 {
                        wave.check_stack_base(base & 0xffff_ffff_ffff)?;
                        // The scalar offset counts the bytes of all lanes.
                        targets.stack.push((lane, offset + scalar / LANES as u64));
                    } else {
                        ensure!(base >> 48 == 0, Unsupported, "a buffer with a stride");
                        let (end, length) = (offset + size as u64, u64::from(shape as u32));
                        ensure!(
                            end <= length,
                            MemoryBounds,
                            "lane {lane} reaches bytes {offset}..{end}, of {length}"
                        );
                        targets.global.push((lane, base + scalar + offset));
                    }
                }
            }
        }
        if !targets.stack.is_empty() && self.family != Family::Buffer && !wave.has_architected_stack {
            let base = wave.registers.scalar(FLAT_SCRATCH)?.require("flat_scratch")?;
            wave.check_stack_base(base)?;
        }
        Ok(targets)
    }
}
