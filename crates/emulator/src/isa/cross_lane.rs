//! Moves between lanes: the DPP modifiers, and the opcodes that name a lane.

use super::operand::B32;
use super::syntax::Syntax;
use super::{Handler, handler};
use crate::fault::{Result, ensure};
use crate::state::counters::Queue;
use crate::state::registers::Lanes;
use crate::state::{LANES, Machine, lanes};
use crate::value::known;

/// Which lane each lane takes its first source from.
pub struct Dpp {
    sources: [Option<usize>; LANES],
    enabled: u64,
    /// Whether a lane without an active source takes 0, or is switched off for the instruction.
    takes_zero: bool,
}

impl Dpp {
    pub fn decode(syntax: &mut Syntax<'_>) -> Result<Option<Self>> {
        let (Some(rows), Some(banks)) = (syntax.number("row_mask")?, syntax.number("bank_mask")?) else {
            return Ok(None);
        };
        type Pattern = fn(usize, usize) -> Option<usize>;
        let patterns: [(&str, Pattern); 8] = [
            ("row_shl", |lane, by| (lane % 16 + by < 16).then_some(lane + by)),
            ("row_shr", |lane, by| (lane % 16 >= by).then(|| lane - by)),
            ("row_ror", |lane, by| Some(lane & !15 | (lane + 16 - by) & 15)),
            ("wave_shl", |lane, by| (lane + by < LANES).then_some(lane + by)),
            ("wave_shr", |lane, by| lane.checked_sub(by)),
            ("wave_rol", |lane, by| Some((lane + by) % LANES)),
            ("wave_ror", |lane, by| Some((lane + LANES - by) % LANES)),
            ("row_bcast", |lane, last| (lane & !last).checked_sub(1)),
        ];
        let mut sources = None;
        if let Some(order) = syntax.numbers("quad_perm")? {
            sources = Some(std::array::from_fn(|lane| Some(lane & !3 | *order.get(lane % 4)? as usize)));
        }
        for (name, pattern) in patterns {
            if let Some(amount) = syntax.number(name)? {
                sources = Some(std::array::from_fn(|lane| pattern(lane, amount as usize)));
            }
        }
        ensure!(sources.is_some(), Unsupported, "unknown DPP modifier");
        let enabled =
            (0..LANES).map(|lane| (rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) << lane).sum();
        Ok(sources.map(|sources| Self { sources, enabled, takes_zero: syntax.flag("bound_ctrl") }))
    }

    /// Moves the values, and returns the lanes that go on.
    pub fn apply(&self, values: &mut Lanes, exec: u64) -> u64 {
        let (before, mut active) = (*values, exec & self.enabled);
        for lane in lanes(active) {
            match self.sources[lane].filter(|source| exec >> source & 1 == 1) {
                Some(source) => values[lane] = before[source],
                None if self.takes_zero => values[lane] = known(0),
                None => active &= !(1 << lane),
            }
        }
        active
    }
}

pub fn decode(syntax: &mut Syntax<'_>) -> Result<Option<Handler>> {
    match syntax.opcode {
        "v_readfirstlane_b32" => {
            let (destination, source) = (syntax.register()?, syntax.operand()?);
            handler(move |machine| {
                let registers = &mut machine.wave.registers;
                let value = source.vector(registers, B32)?[lanes(registers.exec()).next().unwrap_or(0)];
                registers.set_scalar(destination, value, None)
            })
        }
        "v_readlane_b32" | "v_writelane_b32" => {
            let (destination, source, lane) = (syntax.register()?, syntax.operand()?, syntax.operand()?);
            let reads = syntax.opcode == "v_readlane_b32";
            handler(move |machine| {
                let registers = &mut machine.wave.registers;
                let lane = lane.scalar(registers, B32)?.low(6).require("a lane's number")?;
                let value = source.vector(registers, B32)?[lane as usize];
                match reads {
                    true => registers.set_scalar(destination, value, None),
                    false => registers.update_vector(destination, 1 << lane, None, |_, _| value),
                }
            })
        }
        // It goes through the LDS unit's queue, but touches no byte.
        "ds_bpermute_b32" => {
            let (destination, addresses, data) = (syntax.register()?, syntax.register()?, syntax.register()?);
            let offset = known(syntax.number("offset")?.unwrap_or(0));
            handler(move |Machine { wave, .. }| {
                let registers = &mut wave.registers;
                let (addresses, data, exec) =
                    (registers.vector(addresses)?, registers.vector(data)?, registers.exec());
                let ticket = registers.counters.issue(Queue::Lds, wave.pc);
                let fetch = |source| if exec >> source & 1 == 1 { data[source as usize] } else { known(0) };
                registers.update_vector(destination, exec, Some(ticket), |lane, _| {
                    (addresses[lane] + offset).field(2, 6).then(fetch)
                })
            })
        }
        _ => Ok(None),
    }
}
