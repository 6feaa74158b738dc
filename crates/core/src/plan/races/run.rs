//! Runs a block: each wave in turn up to its next barrier, all its lanes together.

use rustc_hash::FxHashSet;

use super::memory::{Cells, Lds};
use super::regions::Flow;
use super::trace::{Clock, Gap, Place, Tick, Trace};
use super::value::{Evaluator, Inputs, Value};
use super::{Analyser, Kernel, arguments};
use crate::model::lds_code::{
    APERTURE, Effect, Operand, Register, RoutineId, SiteId, Space, Statement, Unfollowed,
};
use crate::plan::wave::bits::low_bits;
use crate::plan::wave::{Lanes, thread_ids};

const DEEPEST_CALL: usize = 64;

/// Why a wave gives up its turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    AtBarrier,
    /// It has skipped code with barriers. The run goes on if every other wave has skipped the same.
    Skipped(Place, Gap),
    Ended,
    /// Nobody knows how many barriers it will pass.
    Stopped(Place, Gap),
}

pub struct Loop {
    pub header: usize,
    /// Those that are finished.
    pub iterations: u32,
    pub work_before: u64,
}

/// What decides when a loop with barriers is cut short, which all waves must agree on.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// Half the work is spent.
    pub is_late: bool,
    pub has_guessed_address: bool,
}

/// One call of a routine.
pub struct Frame<'a> {
    pub flow: &'a Flow<'a>,
    pub path: u32,
    pub registers: Vec<Value>,
    pub locals: Vec<Value>,
    /// Those that made the call.
    pub lanes: Lanes,
    /// By position; after the last are the lanes that have returned.
    pub waiting: Vec<Lanes>,
    /// Those that run the block at `position`, of which `statement` is next. None between blocks.
    pub active: Lanes,
    pub position: usize,
    statement: usize,
    /// Those that it is in.
    pub loops: Vec<Loop>,
    pub returned: Value,
    /// The objects that the stack had before the call.
    objects: u64,
}

pub struct Wave<'a> {
    pub index: u32,
    pub ids: [Value; 3],
    pub lanes: Lanes,
    /// The callers of the frame that runs.
    pub callers: Vec<Frame<'a>>,
    pub stack: Cells,
    pub objects: u64,
    pub signals: u32,
    pub waits: u32,
    /// It may have waited for another wave, so its accesses up to the next barrier are not compared.
    pub is_muted: bool,
    /// Lanes that have skipped ahead, and that the hardware would have running.
    pub skipping: Lanes,
    /// Where its accesses of this turn start.
    pub first_access: usize,
}

pub struct Run<'a> {
    pub analyser: &'a Analyser<'a>,
    pub kernel: &'a Kernel<'a>,
    pub shape: [u32; 3],
    pub evaluator: Evaluator,
    pub lds: Lds,
    /// The kernel's arguments, the dispatch packet and the hidden arguments.
    pub constants: [(Space, Cells); 3],
    /// Goes up at a barrier after a store to global memory, whose samples then change.
    pub global_epoch: u64,
    pub has_written_global: bool,
    pub last_steering: Inputs,
    /// Rather than cut a loop with barriers short, the run ends if one of these inputs can make it shorter.
    pub shortenable: Inputs,
    pub most_work: u64,
    pub at_last_barrier: Progress,
    /// By routine and position, the regions that this run has paid for.
    pub seen_regions: FxHashSet<(RoutineId, usize)>,
    pub trace: Trace,
}

impl Frame<'_> {
    pub fn place(&self, site: SiteId) -> Place {
        Place { path: self.path, site }
    }

    /// Finds the next block that lanes wait at. A loop is run until none waits at its header.
    fn advance(&mut self, work_before: u64) -> bool {
        let (blocks, mut position) = (&self.flow.order.blocks, self.position + 1);
        loop {
            match self.loops.last_mut() {
                Some(Loop { header, iterations, .. }) if blocks[*header].loop_end == Some(position) => {
                    if self.waiting[*header] != 0 {
                        (position, *iterations) = (*header, *iterations + 1);
                        break;
                    }
                    self.loops.pop();
                }
                _ if position == blocks.len() => return false,
                _ if self.waiting[position] != 0 => {
                    self.loops.extend(blocks[position].loop_end.map(|_| Loop {
                        header: position,
                        iterations: 0,
                        work_before,
                    }));
                    break;
                }
                _ => position = blocks[position].loop_end.unwrap_or(position + 1),
            }
        }
        (self.active, self.position, self.statement) =
            (std::mem::take(&mut self.waiting[position]), position, 0);
        true
    }
}

impl Wave<'_> {
    pub fn clock(&self, frame: &Frame<'_>) -> Clock {
        let mut ticks = Vec::new();
        for it in self.callers.iter().chain([frame]) {
            for &Loop { header, iterations, .. } in &it.loops {
                ticks.extend([Tick::Position(header as u32), Tick::Iteration(iterations)]);
            }
            ticks.extend([it.position, it.statement].map(|number| Tick::Position(number as u32)));
        }
        ticks.into()
    }
}

impl<'a> Run<'a> {
    pub fn new(
        analyser: &'a Analyser<'a>,
        kernel: &'a Kernel<'a>,
        shape: [u32; 3],
        values: &arguments::Values,
        most_work: u64,
    ) -> Self {
        Run {
            analyser,
            kernel,
            shape,
            evaluator: Evaluator { width: kernel.wave_size as usize, ..Evaluator::default() },
            lds: Lds::default(),
            constants: values.in_memory(kernel, shape),
            global_epoch: 0,
            has_written_global: false,
            last_steering: 0,
            shortenable: values.shortenable(kernel),
            most_work,
            at_last_barrier: Progress::default(),
            seen_regions: FxHashSet::default(),
            trace: Trace::default(),
        }
    }

    pub fn read(&self, frame: &Frame<'_>, operand: Operand) -> Value {
        match operand {
            Operand::Register(register) => frame.registers[register as usize].clone(),
            Operand::Constant { value, bits, space: Space::Unplaced(variable) } => {
                match self.kernel.start_of(&self.analyser.code.unplaced[variable as usize]) {
                    Some(start) => {
                        Value::known(value.wrapping_add(start.into()), bits).pointing_into(Space::Lds(start))
                    }
                    None => Value::lost(bits).pointing_into(Space::SomeLds),
                }
            }
            Operand::Constant { value, bits, space } => Value::known(value, bits).pointing_into(space),
            Operand::Uniform { key, bits, space } => {
                Value::sample(APERTURE + u64::from(key), bits).pointing_into(space)
            }
            Operand::Poison { bits } => Value::lost(bits),
        }
    }

    /// Sets a register in the active lanes.
    pub fn set(&mut self, frame: &mut Frame<'_>, register: Register, value: Value) {
        let (old, others) = (&mut frame.registers[register as usize], frame.lanes & !frame.active);
        *old = match others != 0 && frame.flow.kept[register as usize] {
            true => self.evaluator.blend(&value, old, [frame.active, others]),
            false => value,
        };
    }

    pub fn note(&mut self, gap: Gap, place: Place) {
        self.trace.gaps.entry(gap).or_insert(place);
    }

    /// An assertion or an assumption has failed.
    pub fn abort(&mut self, place: Place, inputs: Inputs) -> Pause {
        self.trace.violation.get_or_insert(if inputs == 0 { self.last_steering } else { inputs });
        Pause::Stopped(place, Gap::Abort)
    }

    fn frame(
        &mut self,
        id: RoutineId,
        mut registers: Vec<Value>,
        lanes: Lanes,
        path: u32,
        objects: u64,
    ) -> Option<Frame<'a>> {
        let flow = self.analyser.flows[id as usize].as_ref()?;
        let (routine, count) = (flow.routine, flow.order.blocks.len());
        self.trace.work += 1 + (u64::from(routine.registers) + count as u64) / 16;
        registers.resize(routine.registers as usize, Value::lost(1));
        Some(Frame {
            flow,
            path,
            registers,
            locals: vec![Value::lost(1); routine.locals as usize],
            lanes,
            waiting: vec![0; count + 1],
            active: lanes,
            position: 0,
            statement: 0,
            loops: Vec::new(),
            returned: Value::lost(1),
            objects,
        })
    }

    fn barrier(
        &mut self,
        wave: &mut Wave<'a>,
        frame: &Frame<'a>,
        place: Place,
        signals: bool,
        waits: bool,
    ) -> Result<(), Pause> {
        if wave.signals != wave.waits + u32::from(!signals) {
            return Err(Pause::Stopped(place, Gap::Barrier));
        }
        wave.signals += u32::from(signals);
        if waits {
            self.trace.barriers[wave.index as usize].push((place, wave.clock(frame)));
            return Err(Pause::AtBarrier);
        }
        Ok(())
    }

    fn effect(
        &mut self,
        wave: &mut Wave<'a>,
        frame: &mut Frame<'a>,
        place: Place,
        effect: &Effect,
    ) -> Result<(), Pause> {
        match *effect {
            Effect::Transfer(ref transfer) => self.transfer(wave, frame, place, transfer),
            Effect::Clobber(segment, pointer) => {
                self.clobber(wave, place, segment, &self.read(frame, pointer))
            }
            Effect::Use(operand) => self.evaluator.uses.mark(self.read(frame, operand).origin, frame.active),
            Effect::Barrier { signals, waits } => return self.barrier(wave, frame, place, signals, waits),
            Effect::Yield => {}
            Effect::Assume(condition) => {
                let condition = self.read(frame, condition);
                if condition.lanes_with(0) & frame.active != 0 {
                    return Err(self.abort(place, condition.inputs));
                }
            }
            Effect::Unfollowed(Unfollowed::Assembly) => return Err(Pause::Stopped(place, Gap::Assembly)),
            Effect::Unfollowed(Unfollowed::Call) => return Err(Pause::Stopped(place, Gap::Call)),
            Effect::Unfollowed(Unfollowed::Barrier) => return Err(Pause::Stopped(place, Gap::Barrier)),
        }
        Ok(())
    }

    /// Goes back to the caller, which is just after its call.
    fn leave(&mut self, wave: &mut Wave<'a>, frame: &mut Frame<'a>) -> Result<(), Pause> {
        let callee = std::mem::replace(frame, wave.callers.pop().ok_or(Pause::Ended)?);
        wave.drop_objects_from(callee.objects);
        self.evaluator.active = frame.active;
        if let Statement::Call { result: Some((register, bits)), .. } =
            frame.flow.block(frame.position).statements[frame.statement - 1]
        {
            let mut value = callee.returned;
            value.bits = bits;
            self.set(frame, register, value);
        }
        Ok(())
    }

    fn step(&mut self, wave: &mut Wave<'a>, frame: &mut Frame<'a>) -> Result<(), Pause> {
        if frame.active == 0 && !frame.advance(self.trace.work) {
            return self.leave(wave, frame);
        }
        let block = frame.flow.block(frame.position);
        self.trace.work += 1;
        if self.trace.work > self.most_work {
            return Err(Pause::Stopped(frame.place(block.site), Gap::Limit));
        }
        (self.evaluator.active, wave.skipping) = (frame.active, wave.skipping & !frame.active);
        let Some(statement) = block.statements.get(frame.statement) else {
            return self.terminate(wave, frame);
        };
        frame.statement += 1;
        match statement {
            Statement::Let { result, bits, op } => {
                let value = self.compute(wave, frame, op, *bits);
                self.set(frame, *result, value);
            }
            Statement::SetLocal(local, operand) => {
                let (value, lanes) =
                    (self.read(frame, *operand), [frame.active, frame.lanes & !frame.active]);
                let old = &mut frame.locals[*local as usize];
                *old = self.evaluator.blend(&value, old, lanes);
            }
            Statement::Call { callee, arguments, site, .. } => {
                let arguments = arguments.iter().map(|&argument| self.read(frame, argument)).collect();
                let path = 1 + self.trace.calls.insert_full(frame.place(*site)).0 as u32;
                let callee = self.frame(*callee, arguments, frame.active, path, wave.objects);
                let callee = callee.filter(|_| wave.callers.len() < DEEPEST_CALL);
                let callee = callee.ok_or(Pause::Stopped(frame.place(*site), Gap::Call))?;
                wave.callers.push(std::mem::replace(frame, callee));
            }
            Statement::Effect(site, effect) => self.effect(wave, frame, frame.place(*site), effect)?,
            Statement::Access(..) => {}
        }
        Ok(())
    }

    fn wave(&mut self, first: u32, threads: u32) -> Option<(Wave<'a>, Frame<'a>)> {
        let (width, shape) = (self.kernel.wave_size, self.shape);
        let lanes = low_bits(width.min(threads - first));
        let id = |axis: usize| {
            let ids = Value::by_lane(width as usize, 32, |lane| {
                thread_ids(first + lane as u32, shape)[axis].into()
            });
            ids.as_uniform(lanes).map_or(ids, |id| Value::known(id, 32))
        };
        let wave = Wave {
            index: first / width,
            ids: [0, 1, 2].map(id),
            lanes,
            callers: Vec::new(),
            stack: Cells::default(),
            objects: 0,
            signals: 0,
            waits: 0,
            is_muted: false,
            skipping: 0,
            first_access: 0,
        };
        self.trace.barriers.push(Vec::new());
        Some((wave, self.frame(self.kernel.entry.routine, Vec::new(), lanes, 0, 0)?))
    }

    /// Gives each wave a turn. Returns whether the run goes on.
    fn run_interval(&mut self, waves: &mut Vec<(Wave<'a>, Frame<'a>)>) -> bool {
        let (mut pauses, first) = (Vec::new(), self.trace.accesses.len());
        waves.retain_mut(|(wave, frame)| {
            self.lds.change_wave(pauses.is_empty());
            wave.first_access = self.trace.accesses.len();
            let pause = loop {
                if let Err(pause) = self.step(wave, frame) {
                    break pause;
                }
            };
            (wave.waits, wave.is_muted) = (wave.waits + 1, false);
            pauses.push(pause);
            pause != Pause::Ended
        });
        self.global_epoch += u64::from(std::mem::take(&mut self.has_written_global));
        self.at_last_barrier.is_late = self.trace.work > self.most_work / 2;
        self.at_last_barrier.has_guessed_address |=
            self.trace.accesses[first..].iter().any(|it| it.inputs != 0);
        pauses.retain(|&pause| pause != Pause::Ended);
        self.trace.is_complete = pauses.is_empty();
        let mut goes_on = !pauses.is_empty();
        for &pause in &pauses {
            let (place, gap) = match pause {
                Pause::Stopped(place, gap) => (place, gap),
                Pause::Skipped(place, gap) if pauses.iter().any(|&other| other != pause) => {
                    (place, if gap == Gap::Branch { Gap::BranchToBarrier } else { gap })
                }
                _ => continue,
            };
            self.note(gap, place);
            goes_on = false;
        }
        goes_on
    }

    pub fn finish(mut self) -> (Trace, Lds) {
        let threads: u32 = self.shape.iter().product();
        let firsts = (0..threads).step_by(self.kernel.wave_size as usize);
        match firsts.map(|first| self.wave(first, threads)).collect() {
            Some(mut waves) => while self.run_interval(&mut waves) {},
            None => self.note(Gap::Call, Place::default()),
        }
        self.evaluator.uses.settle();
        for access in &mut self.trace.accesses {
            let used = if access.kind.writes() { !0 } else { self.evaluator.uses.lanes_of(access.read) };
            access.counted = access.lanes & used;
        }
        self.trace.steering = self.evaluator.steering;
        (self.trace, self.lds)
    }
}
