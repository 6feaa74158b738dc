//! Sends a wave's lanes on at the end of a block, or past a region if their way is not known.

use itertools::Itertools;

use super::regions::{
    BARRIER, Region, TOUCHES_FLAT, TOUCHES_LDS, WAITS, WRITES_GLOBAL, WRITES_LDS, WRITES_PRIVATE,
};
use super::run::{Frame, Pause, Progress, Run, Wave};
use super::trace::Gap;
use super::value::Value;
use crate::model::lds_code::Terminator;
use crate::plan::wave::Lanes;

/// The iterations of a loop with barriers that are run. A guess makes most loops long, and their iterations alike, unless
/// it also decides addresses, as in a reduction.
const MOST_ITERATIONS: u32 = 130;
const MOST_GUESSED_ITERATIONS: u32 = 5;
const MOST_VARIED_ITERATIONS: u32 = 12;
/// Of any loop, once half the work is spent. A read counts only where it is used, which is often at the kernel's end.
const FEWEST_ITERATIONS: u32 = 2;
/// The work for a loop without barriers. It is an eighth if the loop has no access to LDS, and again if a guess decides it.
const MOST_LOOP_WORK: u64 = 16_000;

impl<'a> Run<'a> {
    fn jump(&mut self, frame: &mut Frame<'a>, target: u32, lanes: Lanes) {
        let (flow, position) = (frame.flow, frame.flow.position(target));
        let (from, phis) = (flow.order.blocks[frame.position].block, &flow.block(position).phis);
        let values = phis.iter().map(|phi| self.read(frame, phi.input(from))).collect_vec();
        for (phi, value) in phis.iter().zip(values) {
            let register = phi.result as usize;
            let others = if flow.kept[register] { frame.lanes & !lanes } else { frame.waiting[position] };
            frame.registers[register] =
                self.evaluator.blend(&value, &frame.registers[register], [lanes, others]);
        }
        self.trace.work += phis.len() as u64 / 2;
        frame.waiting[position] |= lanes;
    }

    fn forget(&mut self, wave: &mut Wave<'a>, frame: &mut Frame<'a>, region: &Region, lanes: Lanes) {
        region.stale.iter().for_each(|&register| frame.registers[register as usize].lost |= lanes);
        region.locals.iter().for_each(|&local| frame.locals[local as usize].lost |= lanes);
        let origins = region.phis.iter().map(|(_, inputs)| {
            let origins = inputs.iter().map(|&input| frame.registers[input as usize].origin);
            origins.fold(0, |all, one| self.evaluator.uses.join([(all, !0), (one, !0)], lanes))
        });
        for (&(phi, _), origin) in region.phis.iter().zip(origins.collect_vec()) {
            let value = &mut frame.registers[phi as usize];
            value.lost |= lanes;
            value.origin = self.evaluator.uses.join([(origin, lanes), (value.origin, !lanes)], frame.lanes);
        }
        self.trace.work += (region.stale.len() + region.locals.len() + region.phis.len()) as u64 / 16;
        if region.join == frame.flow.order.blocks.len() {
            frame.returned.lost |= lanes;
        }
        if region.traits & WRITES_PRIVATE != 0 {
            self.trace.work += wave.stack.forget(.., lanes) / 16;
        }
        if region.traits & WRITES_LDS != 0 {
            self.lds.forget();
        }
        self.has_written_global |= region.traits & WRITES_GLOBAL != 0;
    }

    /// Takes some of the active lanes to where the sides of the branch meet.
    fn skip(
        &mut self,
        wave: &mut Wave<'a>,
        frame: &mut Frame<'a>,
        lanes: Lanes,
        gap: Gap,
        is_all: bool,
    ) -> Result<(), Pause> {
        let place = frame.place(frame.flow.block(frame.position).site);
        let stop = Pause::Stopped(place, if gap == Gap::Branch { Gap::BranchToBarrier } else { gap });
        let region = self.region(frame).ok_or(stop)?;
        let has_barrier = region.traits & BARRIER != 0;
        // Other lanes in the region would pass its barriers again.
        if has_barrier
            && !(is_all
                && wave.signals == wave.waits
                && frame.waiting[..region.join].iter().all(|&it| it == 0))
        {
            return Err(stop);
        }
        self.forget(wave, frame, region, lanes);
        frame.waiting[region.join] |= lanes;
        wave.skipping |= lanes;
        if has_barrier || self.touches_lds(region) {
            self.note(gap, place);
        }
        if has_barrier {
            wave.signals += 1;
            self.trace.barriers[wave.index as usize].push((place, wave.clock(frame)));
            return Err(Pause::Skipped(place, gap));
        }
        if region.traits & WAITS != 0 {
            self.note(Gap::Wait, place);
            wave.is_muted = true;
            // What it has polled so far was meant to race.
            for read in self.trace.accesses[wave.first_access..].iter_mut().filter(|it| !it.kind.writes()) {
                (read.lanes, read.precedes_wait) = (if read.is_shared { 0 } else { read.lanes }, true);
            }
        }
        Ok(())
    }

    fn region(&mut self, frame: &Frame<'a>) -> Option<&'a Region> {
        let region = frame.flow.region(frame.position, &self.analyser.traits)?;
        if self.seen_regions.insert((frame.flow.id, frame.position)) {
            self.trace.work += region.size / 4;
        }
        Some(region)
    }

    fn touches_lds(&self, region: &Region) -> bool {
        region.traits & TOUCHES_LDS != 0 || region.traits & TOUCHES_FLAT != 0 && self.has_flat_lds()
    }

    /// Whether the branch can leave a loop that has run for long enough, and some lanes would stay.
    fn is_long(&mut self, frame: &Frame<'a>, ways: &[(u32, Lanes)], is_guessed: bool) -> bool {
        let Some(it) = frame.loops.last().filter(|it| it.iterations + 1 >= FEWEST_ITERATIONS) else {
            return false;
        };
        let (flow, body) =
            (frame.flow, it.header..frame.flow.order.blocks[it.header].loop_end.unwrap_or(it.header));
        let stays = |target: u32| body.contains(&flow.position(target));
        let can_leave = ways.iter().any(|way| !stays(way.0) && !flow.is_doomed(way.0));
        let is_exit = can_leave && ways.iter().any(|way| stays(way.0) && way.1 != 0);
        let Some(region) = is_exit.then(|| self.region(frame)).flatten() else { return false };
        if region.traits & BARRIER == 0 {
            let most = MOST_LOOP_WORK >> (3 * (u32::from(is_guessed) + u32::from(!self.touches_lds(region))));
            return self.trace.work > (it.work_before + most).min(self.most_work / 2);
        }
        let most = match self.at_last_barrier {
            Progress { is_late: true, .. } => FEWEST_ITERATIONS,
            _ if !is_guessed => MOST_ITERATIONS,
            Progress { has_guessed_address: true, .. } => MOST_VARIED_ITERATIONS,
            _ => MOST_GUESSED_ITERATIONS,
        };
        it.iterations + 1 >= most
    }

    /// `ways` has the lanes that are known to take each target.
    fn branch(
        &mut self,
        wave: &mut Wave<'a>,
        frame: &mut Frame<'a>,
        value: &Value,
        ways: &mut [(u32, Lanes)],
    ) -> Result<(), Pause> {
        let (flow, active) = (frame.flow, std::mem::take(&mut frame.active));
        if ways.iter().any(|&(target, lanes)| lanes & active != 0 && flow.is_doomed(target)) {
            return Err(self.abort(frame.place(flow.block(frame.position).site), value.inputs));
        }
        ways.iter_mut().for_each(|way| way.1 &= active);
        let (mut unknown, mut gap) = (active & value.unknown(), Gap::Branch);
        // An assertion is taken to hold.
        if let Ok(way) = ways.iter_mut().filter(|way| !flow.is_doomed(way.0)).exactly_one() {
            (way.1, unknown) = (active, 0);
        } else if value.inputs != 0 {
            self.evaluator.steering |= value.inputs;
            self.last_steering = value.inputs;
        }
        if unknown == 0 && self.is_long(frame, ways, value.inputs != 0) {
            (unknown, gap) = (active, Gap::Iterations);
            if value.inputs & self.shortenable != 0
                && self.region(frame).is_some_and(|it| it.traits & BARRIER != 0)
            {
                self.trace.long_loop = value.inputs;
                return Err(Pause::Stopped(frame.place(flow.block(frame.position).site), gap));
            }
        }
        self.evaluator.uses.mark(value.origin, active);
        for &(target, lanes) in ways.iter().filter(|way| way.1 & !unknown != 0) {
            self.jump(frame, target, lanes);
        }
        if unknown == 0 { Ok(()) } else { self.skip(wave, frame, unknown, gap, unknown == active) }
    }

    pub fn terminate(&mut self, wave: &mut Wave<'a>, frame: &mut Frame<'a>) -> Result<(), Pause> {
        let block = frame.flow.block(frame.position);
        match &block.terminator {
            Terminator::Jump(target) => self.jump(frame, *target, frame.active),
            Terminator::Branch { condition, targets, .. } => {
                let value = self.read(frame, *condition);
                let taken = value.lanes_with(1);
                let mut ways = [(targets[0], taken), (targets[1], !taken & !value.unknown())];
                return self.branch(wave, frame, &value, &mut ways);
            }
            Terminator::Switch { value, cases, targets } => {
                let value = self.read(frame, *value);
                let mut ways = targets[1..]
                    .iter()
                    .zip(cases)
                    .map(|(&target, &case)| (target, value.lanes_with(case)))
                    .collect_vec();
                ways.push((targets[0], ways.iter().fold(!value.unknown(), |rest, way| rest & !way.1)));
                self.trace.work += cases.len() as u64 / 2;
                return self.branch(wave, frame, &value, &mut ways);
            }
            Terminator::Return(result) => {
                let done = frame.waiting.last_mut().expect("there is a place after the last block");
                let lanes = [frame.active, std::mem::replace(done, *done | frame.active)];
                if let Some(result) = *result {
                    frame.returned = self.evaluator.blend(&self.read(frame, result), &frame.returned, lanes);
                }
            }
            Terminator::Unreachable => return Err(self.abort(frame.place(block.site), 0)),
        }
        frame.active = 0;
        Ok(())
    }
}
