//! Branches, calls, waits, barriers and modes.

use super::operand::{B32, B64, Type};
use super::syntax::Syntax;
use super::{Handler, handler};
use crate::fault::{Result, fault};
use crate::state::Machine;
use crate::state::registers::{M0, Registers, VCC};
use crate::state::wave::{Indexing, Status};
use crate::value::{Value, known};

fn branch(syntax: &mut Syntax<'_>) -> Result<Option<Handler>> {
    let subject: fn(&mut Registers) -> Result<Value> = match syntax.opcode {
        "s_branch" => |_| Ok(known(1)),
        "s_cbranch_scc0" | "s_cbranch_scc1" => |registers| Ok(registers.scc),
        "s_cbranch_vccz" | "s_cbranch_vccnz" => |registers| registers.scalar(VCC),
        "s_cbranch_execz" | "s_cbranch_execnz" => |registers| Ok(known(registers.exec())),
        _ => return Ok(None),
    };
    let on_zero = matches!(syntax.opcode, "s_cbranch_scc0" | "s_cbranch_vccz" | "s_cbranch_execz");
    let words = syntax.operand()?;
    handler(move |Machine { wave, .. }| {
        if (subject(&mut wave.registers)?.is_nonzero().require("a branch")? == 0) == on_zero {
            wave.next =
                wave.next.wrapping_add(words.scalar(&mut wave.registers, Type::Signed(16))?.bits << 2);
        }
        Ok(())
    })
}

fn wait(machine: &mut Machine<'_>, vm: Option<usize>, lgkm: Option<usize>) -> Result<()> {
    machine.wave.registers.counters.wait(vm, lgkm);
    machine.lds.land(machine.wave.index, &machine.wave.registers.counters)
}

pub fn decode(syntax: &mut Syntax<'_>) -> Result<Option<Handler>> {
    match syntax.opcode {
        "s_getpc_b64" | "s_setpc_b64" | "s_swappc_b64" => {
            let link = (syntax.opcode != "s_setpc_b64").then(|| syntax.register()).transpose()?;
            let target = (syntax.opcode != "s_getpc_b64").then(|| syntax.operand()).transpose()?;
            handler(move |Machine { wave, .. }| {
                let after = known(wave.next);
                if let Some(target) = target {
                    wave.next = target.scalar(&mut wave.registers, B64)?.require("a jump")?;
                }
                link.map_or(Ok(()), |link| wave.registers.set_scalar(link, after, None))
            })
        }
        "s_waitcnt" => {
            // Only exports and GDS count here, and neither is supported.
            syntax.modifier("expcnt");
            let (vm, lgkm) = (syntax.number("vmcnt")?, syntax.number("lgkmcnt")?);
            handler(move |machine| {
                wait(machine, vm.map(|left| left as usize), lgkm.map(|left| left as usize))
            })
        }
        "s_barrier" => handler(|machine| {
            machine.wave.status = Status::AtBarrier;
            Ok(())
        }),
        "s_endpgm" => handler(|machine| {
            machine.wave.status = Status::Ended;
            wait(machine, Some(0), Some(0))
        }),
        "s_trap" => {
            syntax.operand()?;
            handler(|_| Err(fault!(Trap, "the program trapped")))
        }
        "s_set_gpr_idx_on" => {
            let index = syntax.operand()?;
            let (source, destination) = match syntax.modifier("gpr_idx") {
                Some("SRC0") => (1, 0),
                Some("DST") => (0, 1),
                _ => return Err(fault!(Unsupported, "unknown indexing mode")),
            };
            handler(move |Machine { wave, .. }| {
                let index =
                    index.scalar(&mut wave.registers, B32)?.low(8).require("a register's number")? as usize;
                wave.indexing = Some(Indexing { source: source * index, destination: destination * index });
                wave.registers.set_scalar(M0, Value::UNKNOWN, None)
            })
        }
        "s_set_gpr_idx_off" => handler(|machine| {
            machine.wave.indexing = None;
            Ok(())
        }),
        // Neither timing nor caches are modelled.
        "s_nop" | "s_sleep" | "s_setprio" => syntax.operand().and(handler(|_| Ok(()))),
        "buffer_wbl2" | "buffer_inv" | "buffer_invl2" | "buffer_wbinvl1" | "buffer_wbinvl1_vol" => {
            super::access::take_cache_policy(syntax);
            handler(|_| Ok(()))
        }
        _ => branch(syntax),
    }
}
