//! Starts a work-group's waves, and runs them in turns.

use super::Dispatch;
use crate::fault::{Fault, Kind, Result, ensure, fault};
use crate::isa::PER_LANE;
use crate::isa::listing::Listing;
use crate::state::banks::Counts;
use crate::state::lds::{Lds, Touch};
use crate::state::memory::{ARGUMENTS, Memory, PACKET, STACKS};
use crate::state::registers::{EXEC, Register};
use crate::state::wave::{Status, Wave};
use crate::state::{LANES, Machine};
use crate::value::{Value, known};

/// Races are found in any order of execution. Waves take turns only so that one can release another that spins.
const TURN: usize = 10_000;

/// The values of the first SGPRs.
fn initial_scalars(
    dispatch: &Dispatch<'_>,
    id: [u16; 3],
    wave: &Wave,
    memory: &mut Memory,
) -> Result<Vec<Value>> {
    let kernel = dispatch.kernel;
    let pair = |value: u64| vec![known(value).low(32), known(value >> 32)];
    let user = [
        [pair(STACKS | 1 << 63), pair(PER_LANE | u64::from(u32::MAX))].concat(),
        pair(PACKET),
        vec![Value::UNKNOWN; 2], // The queue.
        pair(ARGUMENTS),
        pair(0), // The dispatch id.
        pair(STACKS),
        vec![known(dispatch.stack as u64)],
    ];
    let wanted = user.into_iter().enumerate().filter(|(bit, _)| kernel.wants_user_sgprs(*bit));
    let mut scalars: Vec<_> = wanted.flat_map(|(_, values)| values).collect();
    for word in kernel.preloaded_words() {
        let (_, bytes, offset) = memory.find(ARGUMENTS + 4 * word as u64, 4)?;
        scalars.push(bytes.load(offset, 4));
    }
    let declared = kernel.user_sgprs();
    ensure!(scalars.len() <= declared, Refused, "the kernel asks for more than its {declared} user SGPRs");
    scalars.resize(declared, Value::UNKNOWN);
    scalars.extend((0..3).filter(|&axis| kernel.wants_group_id(axis)).map(|axis| known(id[axis].into())));
    scalars.extend(kernel.wants_group_info().then_some(Value::UNKNOWN));
    scalars.extend((kernel.has_stack() && !kernel.is_gfx942).then_some(known(wave.stack_offset())));
    Ok(scalars)
}

fn start(dispatch: &Dispatch<'_>, id: [u16; 3], index: usize, memory: &mut Memory) -> Result<Wave> {
    let kernel = dispatch.kernel;
    let mut wave = Wave::new(index, kernel.entry(), kernel.registers(), dispatch.stack, kernel.is_gfx942);
    for (number, value) in initial_scalars(dispatch, id, &wave, memory)?.into_iter().enumerate() {
        wave.registers.preset(Register::scalar(number, 1), value);
    }
    let active = (dispatch.threads - index * LANES).min(LANES);
    wave.registers.preset(EXEC, known(!0).low(active as u32));
    let [width, height, _] = dispatch.launch.threads.map(usize::from);
    for lane in 0..active {
        let thread = index * LANES + lane;
        let packed = (thread % width) | (thread / width % height) << 10 | (thread / width / height) << 20;
        wave.registers.preset_v0(lane, known(packed as u64).low(10 * kernel.thread_id_dimensions() as u32));
    }
    Ok(wave)
}

fn blame(fault: Fault, dispatch: &Dispatch<'_>, id: [u16; 3], wave: &Wave, listing: &Listing) -> Fault {
    let (kernel, instruction) = (&dispatch.launch.kernel, listing.describe(wave.pc));
    let earlier = fault.earlier.map(|pc| format!(" (see {})", listing.describe(pc))).unwrap_or_default();
    let place = format!("kernel {kernel}, work-group {id:?}, wave {}, {instruction}", wave.index);
    Fault { message: format!("{place}: {}{earlier}", fault.message), ..fault }
}

/// Returns the number of instructions.
pub fn run(
    dispatch: &Dispatch<'_>,
    id: [u16; 3],
    listing: &mut Listing,
    memory: &mut Memory,
    conflicts: &mut Option<Counts>,
    touches: &mut Vec<Touch>,
) -> Result<u64> {
    let waves = (0..dispatch.threads.div_ceil(LANES)).map(|index| start(dispatch, id, index, memory));
    let mut waves = waves.collect::<Result<Vec<_>>>()?;
    let (mut lds, mut steps) = (Lds::new(dispatch.lds, conflicts.take(), dispatch.launch.watch), 0);
    while waves.iter().any(|wave| wave.status != Status::Ended) {
        // A barrier does not wait for waves that have ended.
        if waves.iter().all(|wave| wave.status != Status::Running) {
            lds.pass_barrier();
            let waiting = waves.iter_mut().filter(|wave| wave.status == Status::AtBarrier);
            waiting.for_each(|wave| wave.status = Status::Running);
        }
        for wave in &mut waves {
            for _ in 0..TURN {
                if wave.status != Status::Running {
                    break;
                }
                steps += 1;
                let outcome = match steps > dispatch.launch.steps {
                    true => {
                        Err(fault!(Endless, "still running after {} instructions", dispatch.launch.steps))
                    }
                    false => listing.step(&mut Machine { wave, lds: &mut lds, memory }),
                };
                match outcome {
                    // What a wave has read too early may become an index. The others must still show their side of the race.
                    Err(fault) if fault.kind == Kind::LdsBounds && dispatch.launch.watch.is_some() => {
                        wave.status = Status::Ended
                    }
                    _ => outcome.map_err(|fault| blame(fault, dispatch, id, wave, listing))?,
                }
            }
        }
    }
    (*conflicts, *touches) = (lds.conflicts, lds.touches);
    Ok(steps)
}
