//! Takes a wave through calls, blocks and loops as the hardware would: all lanes together, with some switched off.

use std::ops::Range;

use super::interpreter::{Frame, Interpreter, LaneState, LoopSummary, OutOfWork};
use super::launch::Wave;
use super::predicate::{ALWAYS, Predicate};
use super::value::{UnknownReason, Value};
use super::verdicts::{Site, Verdicts};
use crate::model::lds_code::{RoutineId, Statement, Terminator};

const DEEPEST_CALL: usize = 24;

impl Interpreter<'_> {
    /// Runs the waves of one thread block. A loop is summarized after at most `most_iterations`.
    pub fn run_waves(&mut self, waves: Vec<Wave>, most_iterations: u32) -> Verdicts {
        (self.most_iterations, self.summarized_early) = (most_iterations, false);
        self.stack.clear();
        let is_complete = waves.into_iter().all(|wave| {
            let context = if wave.is_certain { ALWAYS } else { self.contexts.fresh(ALWAYS) };
            let predicate = Predicate {
                context,
                sure: if wave.has_known_lanes { wave.lanes } else { 0 },
                may: wave.lanes,
            };
            self.wave = wave;
            self.call(self.entry.routine, Vec::new(), predicate, 0, 0).is_ok()
        });
        Verdicts::new(std::mem::take(&mut self.executions), &self.contexts, is_complete)
    }

    /// What the routine returns, if it was run.
    fn call(
        &mut self,
        id: RoutineId,
        mut registers: Vec<Value>,
        predicate: Predicate,
        call_path: u32,
        loop_depth: u32,
    ) -> Result<Option<Value>, OutOfWork> {
        let (routine, orders) = (self.code.routine(id), self.orders);
        let order = orders.of(id).filter(|_| self.stack.len() < DEEPEST_CALL && !self.stack.contains(&id));
        let Some(order) = order else {
            self.skipped.insert(id);
            return Ok(None);
        };
        let count = order.blocks.len();
        self.spend(4 + (u64::from(routine.registers) + count as u64) / 8)?;
        self.skipped.extend(&routine.unfollowed_callees);
        registers.resize(routine.registers as usize, Value::poison(1));
        let (waiting, passed) = (vec![None; count + 1], vec![None; count]);
        let mut frame = Frame {
            id,
            routine,
            order,
            registers,
            call_path,
            loop_depth,
            waiting,
            passed,
            summaries: Vec::new(),
        };
        frame.waiting[0] =
            Some(LaneState { predicate, values: vec![Value::poison(1); routine.locals as usize] });
        self.stack.push(id);
        self.run_blocks(&mut frame, 0, count)?;
        self.stack.pop();
        Ok(frame.waiting[count].take().and_then(|mut returned| returned.values.pop()))
    }

    fn run_blocks(
        &mut self,
        frame: &mut Frame<'_>,
        mut position: usize,
        end: usize,
    ) -> Result<(), OutOfWork> {
        while position < end {
            let loop_end = frame.order.blocks[position].loop_end;
            match (frame.waiting[position].take(), loop_end) {
                (None, _) => frame.passed[position] = None,
                (Some(state), None) => self.run_block(frame, position, state)?,
                (Some(state), Some(loop_end)) => self.run_loop(frame, &(position..loop_end), state)?,
            }
            position = loop_end.unwrap_or(position + 1);
        }
        Ok(())
    }

    fn run_block(
        &mut self,
        frame: &mut Frame<'_>,
        position: usize,
        state: LaneState,
    ) -> Result<(), OutOfWork> {
        let (LaneState { mut predicate, values: mut locals }, ordered_block) =
            (state, &frame.order.blocks[position]);
        let block = &frame.routine.blocks[ordered_block.block as usize];
        self.spend(2 + locals.len() as u64 / 2)?;
        if let Some(earlier) = ordered_block.control_equivalent.and_then(|position| frame.passed[position]) {
            predicate =
                Predicate { sure: earlier.sure & predicate.may, may: earlier.may & predicate.may, ..earlier };
        }
        frame.passed[position] = Some(predicate);
        for (phi, value) in block.phis.iter().zip(locals.drain(frame.routine.locals as usize..)) {
            frame.registers[phi.result as usize] = value;
        }
        self.run_statements(frame, position, &mut locals, predicate)?;
        match block.terminator {
            Terminator::Jump(target) => self.jump(frame, position, target, predicate, locals),
            Terminator::Branch { condition, targets, may_diverge } => {
                let condition = self.read(frame, condition);
                match self.sides(&condition, predicate, may_diverge) {
                    [Some(taken), Some(other)] => {
                        self.jump(frame, position, targets[0], taken, locals.clone());
                        self.jump(frame, position, targets[1], other, locals);
                    }
                    [Some(taken), None] => self.jump(frame, position, targets[0], taken, locals),
                    [None, Some(other)] => self.jump(frame, position, targets[1], other, locals),
                    [None, None] => {}
                }
            }
            Terminator::Return(result) => {
                let values = result.map(|result| self.read(frame, result)).into_iter().collect();
                self.arrive(frame, frame.order.blocks.len(), LaneState { predicate, values });
            }
            // The back end has lowered switches.
            Terminator::Switch { .. } | Terminator::Unreachable => {}
        }
        Ok(())
    }

    fn run_statements(
        &mut self,
        frame: &mut Frame<'_>,
        position: usize,
        locals: &mut [Value],
        predicate: Predicate,
    ) -> Result<(), OutOfWork> {
        let ordered_block = &frame.order.blocks[position];
        let (statements, loop_depth) = (
            &frame.routine.blocks[ordered_block.block as usize].statements,
            frame.loop_depth + ordered_block.loop_depth,
        );
        for (index, statement) in statements.iter().enumerate() {
            self.spend(1)?;
            self.evaluator.active = predicate.may;
            match statement {
                Statement::Let { result, bits, op } => {
                    frame.registers[*result as usize] = self.compute(frame, locals, predicate, op, *bits);
                }
                Statement::SetLocal(local, operand) => locals[*local as usize] = self.read(frame, *operand),
                Statement::Access(access, address) => {
                    let address = self.read(frame, *address);
                    self.access(
                        Site { call_path: frame.call_path, routine: frame.id, access: *access, loop_depth },
                        address,
                        predicate,
                    );
                }
                Statement::Effect(..) => {}
                Statement::Call { callee, arguments, result, .. } => {
                    let arguments = arguments.iter().map(|&argument| self.read(frame, argument)).collect();
                    let call_path = self.call_path(frame.call_path, position, index);
                    let returned = self.call(*callee, arguments, predicate, call_path, loop_depth)?;
                    if let Some((register, bits)) = *result {
                        frame.registers[register as usize] =
                            returned.unwrap_or(Value::unknown(UnknownReason::Call, bits));
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the lanes that take the back edge.
    fn run_iteration(
        &mut self,
        frame: &mut Frame<'_>,
        body: &Range<usize>,
        state: LaneState,
    ) -> Result<Option<LaneState>, OutOfWork> {
        self.spend(body.len() as u64 / 8)?;
        self.run_block(frame, body.start, state)?;
        self.run_blocks(frame, body.start + 1, body.end)?;
        Ok(frame.waiting[body.start].take())
    }

    /// `body` holds the positions of the loop's blocks, of which the header is first.
    fn run_loop(
        &mut self,
        frame: &mut Frame<'_>,
        body: &Range<usize>,
        mut last: LaneState,
    ) -> Result<(), OutOfWork> {
        let mut iterations = 1;
        while let Some(next) = self.run_iteration(frame, body, last.clone())? {
            let can_follow = frame.can_follow(body, &last, &next);
            if !can_follow || iterations >= self.most_iterations {
                self.summarized_early |= can_follow;
                self.summarize_loop(frame, body, &last, next)?;
                break;
            }
            (last, iterations) = (next, iterations + 1);
        }
        frame.forget_live_outs(body.start);
        Ok(())
    }

    /// Runs all iterations from `next` on as one, and widens its values until they are a fixed point.
    fn summarize_loop(
        &mut self,
        frame: &mut Frame<'_>,
        body: &Range<usize>,
        last: &LaneState,
        mut next: LaneState,
    ) -> Result<(), OutOfWork> {
        let (first_symbol, parent) = (self.evaluator.symbols.next_id(), next.predicate.context);
        self.evaluator.widen_ahead(&mut next, last, first_symbol);
        for attempt in 1.. {
            next.predicate.context = self.contexts.fresh(parent);
            frame.summaries.push(LoopSummary {
                positions: body.clone(),
                lanes: next.predicate.may,
                first_symbol,
            });
            let back = self.run_iteration(frame, body, next.clone())?;
            frame.summaries.pop();
            if !back
                .is_some_and(|back| self.evaluator.widen_to_cover(&mut next, &back, first_symbol, attempt))
            {
                break;
            }
        }
        Ok(())
    }
}
