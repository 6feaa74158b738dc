//! Follows a loop round by round while that is certain to happen, and then once with values that stand for
//! all later rounds.

use super::reach::Reach;
use super::run::{Arrival, Frame, OutOfWork, Runner};
use super::value::{Lanes, UnknownReason, Value};

/// After so many tries a loop's variables that still change are given up.
const MOST_WIDENINGS: u32 = 4;

/// A round that stands for many.
pub struct Summary {
    positions: std::ops::Range<usize>,
    lanes: Lanes,
    first_symbol: u32,
}

impl Frame<'_> {
    /// Lanes that leave a summary apart leave in different rounds, so its symbols differ between them.
    pub fn blur_if_left_apart(&self, position: usize, new: &mut Arrival) {
        let is_left_apart = |summary: &&Summary| {
            !summary.positions.contains(&position) && !new.reach.is_all_or_none_of(summary.lanes)
        };
        if let Some(summary) = self.summaries.iter().find(is_left_apart) {
            for value in &mut new.values {
                if value.symbol.map_or(0, |symbol| symbol.id).max(value.choice) >= summary.first_symbol
                    || !value.is_exact()
                {
                    *value = value.clone().blurred(!0, UnknownReason::Index);
                }
            }
        }
    }
}

impl Runner<'_> {
    /// Returns the lanes that come round again.
    fn run_round(
        &mut self,
        frame: &mut Frame<'_>,
        header: usize,
        end: usize,
        arrival: Arrival,
    ) -> Result<Option<Arrival>, OutOfWork> {
        self.spend((end - header) as u64 / 8)?;
        self.run_block(frame, header, arrival)?;
        self.run_places(frame, header + 1, end)?;
        Ok(frame.waiting[header].take())
    }

    pub fn run_loop(
        &mut self,
        frame: &mut Frame<'_>,
        header: usize,
        end: usize,
        mut last: Arrival,
    ) -> Result<(), OutOfWork> {
        let mut rounds = 1;
        while let Some(next) = self.run_round(frame, header, end, last.clone())? {
            let unsure = |reach: Reach| reach.may & !reach.sure;
            let is_same =
                |(old, new): (&Value, &Value)| old.is_same(new) || next.reach.may & !new.unknown == 0;
            let is_certain = next.reach.context == last.reach.context
                && unsure(next.reach) & !unsure(last.reach) == 0
                && (next.reach.sure != 0 || !self.is_blind(frame, header, end))
                && !last.values.iter().zip(&next.values).all(is_same);
            if !is_certain || rounds >= self.most_rounds {
                self.has_cut_short |= is_certain;
                self.sum_up(frame, header, end, &last, next)?;
                break;
            }
            (last, rounds) = (next, rounds + 1);
        }
        // Lanes left at different rounds, and these registers hold only the last.
        let leaks = &frame.order.leaks[frame.order.leaks.partition_point(|leak| leak.0 < header)..];
        for &(_, register) in leaks.iter().take_while(|leak| leak.0 == header) {
            let value = &mut frame.registers[register as usize];
            *value = value.clone().blurred(!0, UnknownReason::Index);
        }
        Ok(())
    }

    /// Whether some lanes may both have left the loop and be still in it.
    fn is_blind(&self, frame: &Frame<'_>, header: usize, end: usize) -> bool {
        let staying = frame.passed[end - 1].map_or(0, |reach| reach.may);
        let blocks =
            frame.order.places[header..end].iter().map(|place| &frame.routine.blocks[place.block as usize]);
        let exits = blocks
            .flat_map(|block| block.end.targets())
            .map(|&target| frame.order.positions[target as usize]);
        exits
            .filter(|&exit| exit >= end)
            .filter_map(|exit| frame.waiting[exit].as_ref())
            .any(|left| left.reach.may & staying != 0)
    }

    /// Runs all the rounds from `next` on as one.
    fn sum_up(
        &mut self,
        frame: &mut Frame<'_>,
        header: usize,
        end: usize,
        last: &Arrival,
        next: Arrival,
    ) -> Result<(), OutOfWork> {
        let (first_symbol, mut any) = (self.calculator.symbols.next_id(), next);
        let parent = any.reach.context;
        // What changed in the last round will change again, and guessing so saves a try.
        self.calculator.active = any.reach.may;
        for (value, earlier) in any.values.iter_mut().zip(&last.values) {
            if let Some(wider) = self
                .calculator
                .widen(value, earlier, first_symbol)
                .filter(|wider| wider.unknown == value.unknown)
            {
                *value = wider;
            }
        }
        for tries in 1.. {
            any.reach.context = self.contexts.fresh(parent);
            frame.summaries.push(Summary { positions: header..end, lanes: any.reach.may, first_symbol });
            let again = self.run_round(frame, header, end, any.clone())?;
            frame.summaries.pop();
            let Some(again) = again else { break };
            let mut has_changed = any.reach.sure & !again.reach.sure != 0;
            any.reach.sure &= if tries < MOST_WIDENINGS { again.reach.sure } else { 0 };
            self.calculator.active = any.reach.may;
            for (value, new) in any.values.iter_mut().zip(&again.values) {
                if let Some(wider) = self.calculator.widen(value, new, first_symbol) {
                    *value =
                        if tries < MOST_WIDENINGS { wider } else { wider.blurred(!0, UnknownReason::Index) };
                    has_changed = true;
                }
            }
            if !has_changed {
                break;
            }
        }
        Ok(())
    }
}
