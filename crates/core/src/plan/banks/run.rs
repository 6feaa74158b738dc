//! Takes a wave through a kernel as the hardware would: all lanes in step, with some switched off.
//!
//! Both sides of an unknown branch are taken.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arithmetic::Calculator;
use super::blocks::{Launch, Wave};
use super::judge::Execution;
use super::loops::Summary;
use super::order::Order;
use super::phases::Service;
use super::reach::{ALWAYS, Condition, Contexts, Reach};
use super::tally::{Site, Tally};
use super::value::{Lanes, UnknownReason, Value, each};
use super::{Analyser, Kernel};
use crate::model::lds_code::{Access, Code, End, KernelCode, Routine, RoutineId};

const DEEPEST_CALL: usize = 24;

pub struct OutOfWork;

/// The lanes that wait at a block, with its cells and then its phis.
#[derive(Clone)]
pub struct Arrival {
    pub reach: Reach,
    pub values: Vec<Value>,
}

pub struct Frame<'r> {
    pub id: RoutineId,
    pub routine: &'r Routine,
    pub order: &'r Order,
    pub registers: Vec<Value>,
    pub chain: u32,
    pub loop_depth: u32,
    /// By position; after the last are the lanes that have returned.
    pub waiting: Vec<Option<Arrival>>,
    pub passed: Vec<Option<Reach>>,
    pub summaries: Vec<Summary>,
}

pub struct Runner<'a> {
    analyser: &'a Analyser<'a>,
    pub code: &'a Code,
    pub entry: &'a KernelCode,
    gpu: &'a str,
    pub wave_size: u32,
    pub wave: Wave,
    pub calculator: Calculator,
    pub most_work: u64,
    pub contexts: Contexts,
    services: FxHashMap<(u32, u8), Rc<Service>>,
    chains: FxHashMap<(u32, usize, usize), u32>,
    stack: Vec<RoutineId>,
    pub most_rounds: u32,
    pub executions: FxHashMap<Site, Vec<Execution>>,
    pub last_judged: Option<((u32, u8, u8), Execution)>,
    /// Routines that were called and not run.
    pub skipped: FxHashSet<RoutineId>,
    /// Whether the last tally summed up rounds that it could have followed.
    pub has_cut_short: bool,
}

impl<'a> Runner<'a> {
    pub fn new(analyser: &'a Analyser<'a>, kernel: &Kernel<'a>, launch: &Launch, most_work: u64) -> Self {
        Runner {
            analyser,
            code: analyser.code,
            entry: kernel.entry,
            gpu: kernel.gpu,
            wave_size: launch.wave_size,
            wave: launch.any_wave(),
            calculator: Calculator {
                starts: kernel
                    .variables
                    .iter()
                    .map(|variable| variable.offset as i64)
                    .sorted_unstable()
                    .collect(),
                ..Calculator::default()
            },
            most_work,
            contexts: Contexts::default(),
            services: FxHashMap::default(),
            chains: FxHashMap::default(),
            stack: Vec::new(),
            most_rounds: 0,
            executions: FxHashMap::default(),
            last_judged: None,
            skipped: FxHashSet::default(),
            has_cut_short: false,
        }
    }

    pub fn service(&mut self, access: &Access) -> &Rc<Service> {
        let name = &self.code.instructions[access.instruction as usize];
        let new = || Rc::new(Service::of(self.gpu, self.wave_size, name, access.bytes.into()));
        self.services.entry((access.instruction, access.bytes)).or_insert_with(new)
    }

    pub fn spend(&mut self, work: u64) -> Result<(), OutOfWork> {
        self.calculator.work += work;
        if self.calculator.work > self.most_work { Err(OutOfWork) } else { Ok(()) }
    }

    pub fn chain(&mut self, caller: u32, position: usize, step: usize) -> u32 {
        let next = self.chains.len() as u32 + 1;
        *self.chains.entry((caller, position, step)).or_insert(next)
    }

    /// Runs the waves of one block, following a loop for at most so many rounds.
    pub fn tally(&mut self, waves: Vec<Wave>, most_rounds: u32) -> Tally {
        (self.most_rounds, self.has_cut_short) = (most_rounds, false);
        self.stack.clear();
        let is_complete = waves.into_iter().all(|wave| {
            let context = if wave.is_certain { ALWAYS } else { self.contexts.fresh(ALWAYS) };
            let reach =
                Reach { context, sure: if wave.has_known_lanes { wave.lanes } else { 0 }, may: wave.lanes };
            self.wave = wave;
            self.call(self.entry.routine, Vec::new(), reach, 0, 0).is_ok()
        });
        Tally::new(std::mem::take(&mut self.executions), &self.contexts, is_complete)
    }

    /// What the routine returns, if it was run.
    pub fn call(
        &mut self,
        id: RoutineId,
        mut registers: Vec<Value>,
        reach: Reach,
        chain: u32,
        loop_depth: u32,
    ) -> Result<Option<Value>, OutOfWork> {
        let (routine, analyser) = (self.code.routine(id), self.analyser);
        let order =
            analyser.order(id).filter(|_| self.stack.len() < DEEPEST_CALL && !self.stack.contains(&id));
        let Some(order) = order else {
            self.skipped.insert(id);
            return Ok(None);
        };
        let count = order.places.len();
        self.spend(4 + (u64::from(routine.registers) + count as u64) / 8)?;
        self.skipped.extend(&routine.hidden_callees);
        registers.resize(routine.registers as usize, Value::poison(1));
        let (waiting, passed) = (vec![None; count + 1], vec![None; count]);
        let mut frame = Frame {
            id,
            routine,
            order,
            registers,
            chain,
            loop_depth,
            waiting,
            passed,
            summaries: Vec::new(),
        };
        frame.waiting[0] = Some(Arrival { reach, values: vec![Value::poison(1); routine.cells as usize] });
        self.stack.push(id);
        self.run_places(&mut frame, 0, count)?;
        self.stack.pop();
        Ok(frame.waiting[count].take().and_then(|mut returned| returned.values.pop()))
    }

    pub fn run_places(
        &mut self,
        frame: &mut Frame<'_>,
        mut position: usize,
        end: usize,
    ) -> Result<(), OutOfWork> {
        while position < end {
            let loop_end = frame.order.places[position].loop_end;
            match (frame.waiting[position].take(), loop_end) {
                (None, _) => frame.passed[position] = None,
                (Some(arrival), None) => self.run_block(frame, position, arrival)?,
                (Some(arrival), Some(loop_end)) => self.run_loop(frame, position, loop_end, arrival)?,
            }
            position = loop_end.unwrap_or(position + 1);
        }
        Ok(())
    }

    pub fn run_block(
        &mut self,
        frame: &mut Frame<'_>,
        position: usize,
        arrival: Arrival,
    ) -> Result<(), OutOfWork> {
        let (Arrival { mut reach, values: mut cells }, place) = (arrival, &frame.order.places[position]);
        let block = &frame.routine.blocks[place.block as usize];
        self.spend(2 + cells.len() as u64 / 2)?;
        if let Some(twin) = place.twin.and_then(|twin| frame.passed[twin]) {
            reach = Reach { sure: twin.sure & reach.may, may: twin.may & reach.may, ..twin };
        }
        frame.passed[position] = Some(reach);
        for (phi, value) in block.phis.iter().zip(cells.drain(frame.routine.cells as usize..)) {
            frame.registers[phi.result as usize] = value;
        }
        self.run_steps(frame, position, &mut cells, reach)?;
        match block.end {
            End::Jump(target) => self.jump(frame, position, target, reach, cells),
            End::Branch { condition, targets, may_diverge } => {
                let condition = self.read(frame, condition);
                match self.sides(&condition, reach, may_diverge) {
                    [Some(taken), Some(other)] => {
                        self.jump(frame, position, targets[0], taken, cells.clone());
                        self.jump(frame, position, targets[1], other, cells);
                    }
                    [Some(taken), None] => self.jump(frame, position, targets[0], taken, cells),
                    [None, Some(other)] => self.jump(frame, position, targets[1], other, cells),
                    [None, None] => {}
                }
            }
            End::Return(result) => {
                let values = result.map(|result| self.read(frame, result)).into_iter().collect();
                self.arrive(frame, frame.order.places.len(), Arrival { reach, values });
            }
            End::Unreachable => {}
        }
        Ok(())
    }

    /// The lanes for which the condition holds, and those for which it does not.
    fn sides(&mut self, condition: &Value, reach: Reach, may_diverge: bool) -> [Option<Reach>; 2] {
        self.calculator.active = reach.may;
        let known = reach.may & !condition.unknown;
        if let Some(holds) =
            condition.as_constant(if may_diverge { reach.may } else { known }).filter(|_| known != 0)
        {
            return [1, 0].map(|side| (holds == side).then_some(reach));
        }
        if !may_diverge || condition.is_uniform(reach.may) {
            let (id, flip) = match condition.is_uniform(reach.may) {
                true => self.calculator.term(condition).0,
                false => (self.calculator.symbols.fresh_id(), 0),
            };
            let mut side =
                |side: u64| self.contexts.child(reach.context, Condition::Cases(id, 1 << (side ^ flip)));
            return [1, 0].map(|holds| Some(Reach { context: side(holds), ..reach }));
        }
        let condition =
            self.calculator.spelled_out(condition).unwrap_or(Value::unknown(UnknownReason::Index, 1));
        let unknown = reach.may & condition.unknown;
        let holding = |row: [u64; 64]| each(reach.may).map(|lane| row[lane] << lane).sum::<Lanes>();
        let cases: Vec<Lanes> = (0..condition.cases()).map(|case| holding(condition.row(case))).collect();
        [0, reach.may].map(|flip| {
            let taking = cases.iter().map(|lanes| (lanes ^ flip) & !unknown);
            let taken = (0_u32..).zip(taking).filter(|(_, lanes)| lanes | unknown != 0);
            let (chosen, sure, may) = taken.fold((0_u64, !0, unknown), |all, (case, lanes)| {
                (all.0 | 1 << case, all.1 & lanes, all.2 | lanes)
            });
            (may != 0).then(|| {
                let context = match chosen.count_ones() as usize == cases.len() {
                    true => reach.context,
                    false => self.contexts.child(reach.context, Condition::Cases(condition.choice, chosen)),
                };
                Reach { context, sure: reach.sure & sure, may }
            })
        })
    }

    fn jump(
        &mut self,
        frame: &mut Frame<'_>,
        from: usize,
        target: u32,
        reach: Reach,
        mut values: Vec<Value>,
    ) {
        let source = frame.order.places[from].block;
        for phi in &frame.routine.blocks[target as usize].phis {
            let input =
                phi.inputs.binary_search_by_key(&source, |input| input.0).map(|index| phi.inputs[index].1);
            values.push(self.read(frame, input.expect("a phi has an input for each edge")));
        }
        self.arrive(frame, frame.order.positions[target as usize], Arrival { reach, values });
    }

    fn arrive(&mut self, frame: &mut Frame<'_>, position: usize, mut new: Arrival) {
        frame.blur_if_left_apart(position, &mut new);
        let Some(old) = &mut frame.waiting[position] else {
            frame.waiting[position] = Some(new);
            return;
        };
        let lanes = [old.reach.may, new.reach.may];
        let is_either = old.reach.is_all_or_none_of(lanes[0]) && new.reach.is_all_or_none_of(lanes[0]);
        self.calculator.active = lanes[0] | lanes[1];
        for (value, new) in old.values.iter_mut().zip(&new.values) {
            *value = if is_either {
                self.calculator.either(value, new)
            } else {
                self.calculator.blend(value, new, lanes)
            };
        }
        old.reach = self.contexts.join(old.reach, new.reach);
    }
}
