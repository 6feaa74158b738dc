//! The rules for loops: when an iteration is certain to run, and how values widen to cover all later ones.

use std::ops::Range;

use super::arithmetic::Evaluator;
use super::interpreter::{Frame, LaneState};
use super::predicate::Predicate;
use super::value::{UnknownReason, Value};

/// From this attempt on, a value that still changes is made unknown. That bounds the search for a fixed point.
const MOST_WIDENINGS: u32 = 4;

impl Frame<'_> {
    /// Whether some lanes may both have left the loop and be still in it.
    fn has_unknown_exit(&self, body: &Range<usize>) -> bool {
        let staying = self.passed[body.end - 1].map_or(0, |predicate| predicate.may);
        let blocks = self.order.blocks[body.clone()]
            .iter()
            .map(|ordered_block| &self.routine.blocks[ordered_block.block as usize]);
        let targets = blocks
            .flat_map(|block| block.terminator.targets())
            .map(|&target| self.order.positions[target as usize]);
        targets
            .filter(|&target| target >= body.end)
            .filter_map(|exit| self.waiting[exit].as_ref())
            .any(|left| left.predicate.may & staying != 0)
    }

    /// Whether the next iteration rests on no new unknown condition, and starts from other values than the last.
    pub fn can_follow(&self, body: &Range<usize>, last: &LaneState, next: &LaneState) -> bool {
        let unsure = |predicate: Predicate| predicate.may & !predicate.sure;
        let is_same =
            |(old, new): (&Value, &Value)| old.is_same(new) || next.predicate.may & !new.unknown == 0;
        next.predicate.context == last.predicate.context
            && unsure(next.predicate) & !unsure(last.predicate) == 0
            && (next.predicate.sure != 0 || !self.has_unknown_exit(body))
            && !last.values.iter().zip(&next.values).all(is_same)
    }

    /// Lanes may leave a loop in different iterations, but a register holds only the last iteration's values.
    pub fn forget_live_outs(&mut self, header: usize) {
        let live_outs = &self.order.live_outs;
        let from_header = &live_outs[live_outs.partition_point(|live| live.0 < header)..];
        for &(_, register) in from_header.iter().take_while(|live| live.0 == header) {
            let value = &mut self.registers[register as usize];
            *value = value.clone().made_unknown(!0, UnknownReason::Index);
        }
    }
}

impl Evaluator {
    /// Widens the values that changed in the last iteration. They will change again, so this saves an attempt.
    pub fn widen_ahead(&mut self, summary: &mut LaneState, last: &LaneState, first_symbol: u32) {
        self.active = summary.predicate.may;
        for (value, earlier) in summary.values.iter_mut().zip(&last.values) {
            if let Some(wider) =
                self.widen(value, earlier, first_symbol).filter(|wider| wider.unknown == value.unknown)
            {
                *value = wider;
            }
        }
    }

    /// Widens `summary` to cover what came along the back edge. Returns whether that changed it.
    pub fn widen_to_cover(
        &mut self,
        summary: &mut LaneState,
        back: &LaneState,
        first_symbol: u32,
        attempt: u32,
    ) -> bool {
        let gives_up = attempt >= MOST_WIDENINGS;
        let mut has_changed = summary.predicate.sure & !back.predicate.sure != 0;
        summary.predicate.sure &= if gives_up { 0 } else { back.predicate.sure };
        self.active = summary.predicate.may;
        for (value, new) in summary.values.iter_mut().zip(&back.values) {
            if let Some(wider) = self.widen(value, new, first_symbol) {
                *value = if gives_up { wider.made_unknown(!0, UnknownReason::Index) } else { wider };
                has_changed = true;
            }
        }
        has_changed
    }
}
