//! Splits a wave's lanes at a branch, and merges their values where they meet again.

use super::interpreter::{Frame, Interpreter, LaneState, LoopSummary};
use super::predicate::{Condition, Predicate};
use super::value::{UnknownReason, Value};
use crate::plan::wave::{Lanes, each};

/// Lanes that leave a summarized loop separately do so in different iterations, so its symbols differ between them.
fn forget_at_divergent_exit(summaries: &[LoopSummary], target: usize, new: &mut LaneState) {
    let is_left_divergently = |summary: &&LoopSummary| {
        !summary.positions.contains(&target) && !new.predicate.is_all_or_none_of(summary.lanes)
    };
    let Some(summary) = summaries.iter().find(is_left_divergently) else { return };
    for value in &mut new.values {
        if value.symbol.map_or(0, |symbol| symbol.id).max(value.choice) >= summary.first_symbol
            || !value.is_exact()
        {
            *value = value.clone().made_unknown(!0, UnknownReason::Index);
        }
    }
}

impl Interpreter<'_> {
    /// The lanes for which the condition holds, and those for which it does not.
    pub fn sides(
        &mut self,
        condition: &Value,
        predicate: Predicate,
        may_diverge: bool,
    ) -> [Option<Predicate>; 2] {
        self.evaluator.active = predicate.may;
        let known = predicate.may & !condition.unknown;
        if let Some(holds) =
            condition.as_constant(if may_diverge { predicate.may } else { known }).filter(|_| known != 0)
        {
            return [1, 0].map(|side| (holds == side).then_some(predicate));
        }
        if !may_diverge || condition.is_uniform(predicate.may) {
            let (id, flip) = match condition.is_uniform(predicate.may) {
                true => self.evaluator.term(condition).0,
                false => (self.evaluator.symbols.fresh_id(), 0),
            };
            let mut side =
                |side: u64| self.contexts.child(predicate.context, Condition::Cases(id, 1 << (side ^ flip)));
            return [1, 0].map(|holds| Some(Predicate { context: side(holds), ..predicate }));
        }
        let condition =
            self.evaluator.without_symbol(condition).unwrap_or(Value::unknown(UnknownReason::Index, 1));
        let unknown = predicate.may & condition.unknown;
        let holding = |row: [u64; 64]| each(predicate.may).map(|lane| row[lane] << lane).sum::<Lanes>();
        let cases: Vec<Lanes> = (0..condition.cases()).map(|case| holding(condition.row(case))).collect();
        [0, predicate.may].map(|flip| {
            let taking = cases.iter().map(|lanes| (lanes ^ flip) & !unknown);
            let taken = (0_u32..).zip(taking).filter(|(_, lanes)| lanes | unknown != 0);
            let (chosen, sure, may) = taken.fold((0_u64, !0, unknown), |all, (case, lanes)| {
                (all.0 | 1 << case, all.1 & lanes, all.2 | lanes)
            });
            (may != 0).then(|| {
                let context = match chosen.count_ones() as usize == cases.len() {
                    true => predicate.context,
                    false => {
                        self.contexts.child(predicate.context, Condition::Cases(condition.choice, chosen))
                    }
                };
                Predicate { context, sure: predicate.sure & sure, may }
            })
        })
    }

    /// Sends lanes along an edge, with the inputs of the target's phis.
    pub fn jump(
        &mut self,
        frame: &mut Frame<'_>,
        from: usize,
        target: u32,
        predicate: Predicate,
        mut values: Vec<Value>,
    ) {
        let source = frame.order.blocks[from].block;
        for phi in &frame.routine.blocks[target as usize].phis {
            values.push(self.read(frame, phi.input(source)));
        }
        self.arrive(frame, frame.order.positions[target as usize], LaneState { predicate, values });
    }

    /// Joins lanes to those that already wait at a position.
    pub fn arrive(&mut self, frame: &mut Frame<'_>, position: usize, mut new: LaneState) {
        forget_at_divergent_exit(&frame.summaries, position, &mut new);
        let Some(old) = &mut frame.waiting[position] else {
            frame.waiting[position] = Some(new);
            return;
        };
        let lanes = [old.predicate.may, new.predicate.may];
        let is_either =
            old.predicate.is_all_or_none_of(lanes[0]) && new.predicate.is_all_or_none_of(lanes[0]);
        self.evaluator.active = lanes[0] | lanes[1];
        for (value, new) in old.values.iter_mut().zip(&new.values) {
            *value = if is_either {
                self.evaluator.either(value, new)
            } else {
                self.evaluator.blend(value, new, lanes)
            };
        }
        old.predicate = self.contexts.join(old.predicate, new.predicate);
    }
}
