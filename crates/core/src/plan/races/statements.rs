//! What operations, loads and stores do in a wave.

use super::memory::{Datum, MOST_LDS};
use super::regions::MAKES_FLAT_LDS;
use super::run::{Frame, Run, Wave};
use super::trace::{Access, Gap, Place};
use super::value::Value;
use crate::model::lds_code::{APERTURE, AccessKind, Doubt, Op, Operand, Segment, Space, Transfer, Unary};
use crate::plan::wave::bits::{low_bits, signed};
use crate::plan::wave::{Lanes, each};

/// Each object on the stack has a range of addresses of this size, counted from the second range.
const OBJECT_BYTES: u64 = 1 << 20;
const MOST_OBJECTS: u64 = (1 << 12) - 1;
/// What an access to LDS costs beyond a statement, for each word that a lane moves.
const WORK_PER_WORD: u64 = 4;

impl Wave<'_> {
    pub fn drop_objects_from(&mut self, first: u64) {
        if std::mem::replace(&mut self.objects, first) > first {
            self.stack.drop_from((first + 1) * OBJECT_BYTES);
        }
    }
}

/// The memory that a pointer leads to, as far as its value tells.
fn segment_of(declared: Segment, pointer: &Value) -> Segment {
    match (declared, pointer.space) {
        (Segment::Flat, Space::Lds(_) | Space::SomeLds) => Segment::Lds,
        (Segment::Flat, Space::Private) => Segment::Private,
        (Segment::Flat, Space::Any) => Segment::Flat,
        (Segment::Flat, _) => Segment::Global,
        _ => declared,
    }
}

impl<'a> Run<'a> {
    pub fn has_flat_lds(&self) -> bool {
        self.analyser.traits[self.kernel.entry.routine as usize] & MAKES_FLAT_LDS != 0
    }

    /// From global or constant memory. Data is never guessed, so a sample of it rests on no input.
    fn load_global(&mut self, address: &Value, bytes: u32, bits: u8) -> Value {
        let known = match (address.space, address.as_uniform(self.evaluator.active)) {
            (Space::Table(table), Some(at)) if bytes == 4 && at % 4 == 0 => {
                let words = &self.analyser.code.tables[table as usize];
                let word = words.get(at.wrapping_sub(APERTURE) as usize / 4).copied().flatten();
                word.map(|word| Value::known(word.into(), bits).pointing_into(Space::Lds(word)))
            }
            (space, Some(at)) => (self.constants.iter().find(|constants| constants.0 == space))
                .and_then(|(_, cells)| cells.load(&mut self.evaluator, at, bytes, bits)),
            _ => None,
        };
        self.evaluator.steering |= if known.is_some() { address.inputs } else { 0 };
        known.unwrap_or_else(|| {
            // The host has no pointer to LDS or to a stack.
            let data = self.evaluator.absorb(Value::sample(self.global_epoch, bits), address);
            if bits == 64 { data.pointing_into(Space::Elsewhere) } else { data }
        })
    }

    fn opaque(&mut self, frame: &Frame<'_>, operands: &[Operand], bits: u8) -> Value {
        let (mut result, mut inputs) = (Value::sample(0, bits), 0);
        for &operand in operands {
            let operand = self.read(frame, operand);
            inputs |= operand.inputs;
            result = self.evaluator.absorb(result, &operand);
        }
        self.trace.work += operands.len() as u64 / 2;
        result.resting_on(inputs)
    }

    pub fn compute(&mut self, wave: &mut Wave<'_>, frame: &Frame<'_>, op: &Op, bits: u8) -> Value {
        let width = self.evaluator.width;
        let mut value = match *op {
            Op::Copy(operand) => return self.read(frame, operand),
            Op::Unary(Unary::FirstLane, operand) => {
                let first = Value::known(frame.active.trailing_zeros().into(), 32);
                self.evaluator.shuffle(&self.read(frame, operand), &first)
            }
            Op::Unary(op, operand) => return self.read(frame, operand).unary(op, bits),
            Op::Binary(op, a, b) => {
                // A register that no lane has set does not know its width.
                let (mut a, b) = (self.read(frame, a), self.read(frame, b));
                a.bits = a.bits.max(b.bits);
                return self.evaluator.binary(op, &a, &b);
            }
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|operand| self.read(frame, operand));
                return self.evaluator.select(&condition, &a, &b);
            }
            Op::Load(_, address) => {
                return self.load_global(&self.read(frame, address), bits.div_ceil(8).into(), bits);
            }
            Op::Local(local) => return frame.locals[local as usize].unary(Unary::Resize, bits),
            Op::ThreadId(axis) => return wave.ids[usize::from(axis)].unary(Unary::Resize, bits),
            Op::BlockId(_) => return Value::known(0, bits),
            Op::BlockSize(axis) => return Value::known(self.shape[usize::from(axis)].into(), bits),
            Op::LanesBelow(lanes) => {
                return Value::by_lane(width, bits, |lane| {
                    (lanes & low_bits(lane as u32)).count_ones().into()
                });
            }
            Op::WaveSize => return Value::known(width as u64, bits),
            Op::KernelId => {
                return self
                    .kernel
                    .entry
                    .kernel_id
                    .map_or(Value::lost(bits), |id| Value::known(id.into(), bits));
            }
            Op::Opaque(ref operands) => return self.opaque(frame, operands, bits),
            Op::AcrossLanes(ref operands) => {
                let each_lane = self.opaque(frame, operands, bits);
                self.evaluator.across_lanes(&each_lane)
            }
            Op::Ballot(condition) => self.evaluator.ballot(&self.read(frame, condition), bits),
            Op::FromLane(value, lanes) => {
                self.evaluator.shuffle(&self.read(frame, value), &self.read(frame, lanes))
            }
            Op::Allocate if wave.objects < MOST_OBJECTS => {
                wave.objects += 1;
                return Value::known(wave.objects * OBJECT_BYTES, bits).pointing_into(Space::Private);
            }
            Op::Allocate => return Value::lost(bits).pointing_into(Space::Private),
            Op::Loaded | Op::Unknown => return Value::lost(bits),
        };
        // This result depends on which lanes run.
        if wave.skipping != 0 {
            value.lost = !0;
        }
        value
    }

    /// After a store that may be anywhere in its memory.
    pub fn clobber(&mut self, wave: &mut Wave<'_>, place: Place, segment: Segment, pointer: &Value) {
        let segment = segment_of(segment, pointer);
        if segment == Segment::Lds || segment == Segment::Flat && self.has_flat_lds() {
            self.lds.forget();
            self.note(Gap::Address, place);
        }
        if matches!(segment, Segment::Private | Segment::Flat) {
            self.trace.work += wave.stack.forget(.., self.evaluator.active) / 16;
        }
        self.has_written_global |= matches!(segment, Segment::Global | Segment::Flat);
    }

    fn in_lds(
        &mut self,
        wave: &Wave<'_>,
        frame: &Frame<'_>,
        place: Place,
        it: &Transfer,
        pointer: &Value,
        stored: Option<Value>,
    ) -> Value {
        let (width, bits, bytes) = (self.evaluator.width, it.result.map_or(1, |result| result.1), it.bytes);
        let mut lanes = frame.active & !pointer.unknown();
        let address = |lane: usize| match pointer.bits {
            64 => i32::try_from(pointer.word(lane).wrapping_sub(APERTURE) as i64).ok(),
            _ => Some(signed(pointer.word(lane), 32) as i32),
        };
        let addresses: Box<[i32]> = (0..width)
            .map(|lane| {
                address(lane).unwrap_or_else(|| {
                    lanes &= !(1 << lane);
                    0
                })
            })
            .collect();
        if lanes != frame.active {
            self.note(Gap::Address, place);
            self.evaluator.steering |= pointer.inputs;
            if it.kind.writes() {
                self.lds.forget();
            }
        }
        self.trace.work += if lanes == 0 { 0 } else { WORK_PER_WORD * u64::from(bytes.div_ceil(4)) };
        let inside: Lanes =
            each(lanes).map(|lane| Lanes::from((addresses[lane] as u32) < MOST_LDS) << lane).sum();
        let (mut value, mut unchanged) = (Value::lost(bits), 0);
        if it.kind.writes() {
            let (nothing, has) = (Value::lost(1), |set: Lanes, lane: usize| set >> lane & 1 != 0);
            let new = stored.as_ref().unwrap_or(&nothing);
            for lane in each(inside) {
                let (is_sampled, is_lost) = (has(new.sampled, lane), has(new.lost, lane));
                let datum = Datum {
                    number: new.word(lane),
                    is_sampled,
                    is_lost,
                    doubt: new.doubt,
                    inputs: new.inputs | pointer.inputs,
                };
                unchanged |= Lanes::from(self.lds.store(addresses[lane] as u32, bytes, datum)) << lane;
            }
        } else if !it.is_shared && inside != 0 {
            let (mut sampled, mut lost, mut inputs, mut doubt) = (0, !inside, pointer.inputs, Doubt::Never);
            value = Value::by_lane(width, bits, |lane| {
                let datum = if inside >> lane & 1 != 0 {
                    self.lds.load(addresses[lane] as u32, bytes)
                } else {
                    Datum::default()
                };
                sampled |= Lanes::from(datum.is_sampled) << lane;
                lost |= Lanes::from(datum.is_lost) << lane;
                (inputs, doubt) = (inputs | datum.inputs, doubt.max(datum.doubt));
                datum.number
            });
            (value.sampled, value.lost, value.inputs, value.doubt) = (sampled, lost, inputs, doubt);
        }
        let mut read = 0;
        match &stored {
            Some(value) if it.kind == AccessKind::Write => {
                self.evaluator.uses.store(if it.is_shared { value.origin } else { 0 }, &addresses, inside)
            }
            _ if it.kind.writes() => {}
            _ => read = self.evaluator.uses.read(&addresses),
        }
        value.origin = self.evaluator.uses.join([(read, !0), (pointer.origin, !0)], frame.active);
        if lanes != 0 && !wave.is_muted {
            self.trace.accesses.push(Access {
                wave: wave.index,
                place,
                clock: wave.clock(frame),
                kind: it.kind,
                is_shared: it.is_shared,
                intervals: [wave.waits, wave.signals],
                lanes,
                counted: 0,
                addresses,
                bytes,
                base: if let Space::Lds(base) = pointer.space { Some(base) } else { None },
                inputs: pointer.inputs,
                last_steering: self.last_steering,
                stored,
                unchanged,
                precedes_wait: false,
                read,
            });
        }
        value
    }

    fn on_stack(
        &mut self,
        wave: &mut Wave<'_>,
        place: Place,
        it: &Transfer,
        pointer: &Value,
        stored: Option<Value>,
    ) -> Value {
        let (active, bits) = (self.evaluator.active, it.result.map_or(1, |result| result.1));
        self.evaluator.steering |= pointer.inputs;
        let at = pointer.as_uniform(active).filter(|&at| at < APERTURE);
        match (at, stored) {
            (Some(at), Some(value)) => {
                wave.stack.store(&mut self.evaluator, at, it.bytes, &value, wave.lanes & !active)
            }
            (Some(at), None) if !it.kind.writes() => {
                return wave.stack.load(&mut self.evaluator, at, it.bytes, bits).unwrap_or(Value::lost(bits));
            }
            _ if it.kind.writes() => self.clobber(wave, place, Segment::Private, pointer),
            _ => {}
        }
        Value::lost(bits)
    }

    pub fn transfer(&mut self, wave: &mut Wave<'_>, frame: &mut Frame<'_>, place: Place, it: &Transfer) {
        let (pointer, operand) =
            (self.read(frame, it.address), it.stored.map(|stored| self.read(frame, stored)));
        let (segment, bits) = (segment_of(it.segment, &pointer), it.result.map_or(1, |result| result.1));
        if it.kind.writes() && segment != Segment::Private {
            // In a wave's reduction through volatile LDS, all lanes store, and few of their sums are used.
            let is_passed_on = segment == Segment::Lds && it.is_shared && it.kind == AccessKind::Write;
            operand
                .iter()
                .filter(|_| !is_passed_on)
                .chain([&pointer])
                .for_each(|used| self.evaluator.uses.mark(used.origin, frame.active));
        }
        if it.segment == Segment::Flat && matches!(segment, Segment::Private | Segment::Global) {
            self.trace.elsewhere.insert(place.site);
        }
        // What a read-modify-write leaves depends on the order of the waves.
        let stored = operand.filter(|_| it.result.is_none());
        let value = match segment {
            Segment::Lds => self.in_lds(wave, frame, place, it, &pointer, stored),
            Segment::Private => self.on_stack(wave, place, it, &pointer, stored),
            _ if it.kind.writes() => {
                self.clobber(wave, place, segment, &pointer);
                Value::lost(bits)
            }
            Segment::Global if !it.is_shared => self.load_global(&pointer, it.bytes, bits),
            _ => {
                if segment == Segment::Flat && self.has_flat_lds() {
                    self.note(Gap::Address, place);
                }
                Value::lost(bits)
            }
        };
        if let Some((register, _)) = it.result {
            self.set(frame, register, value);
        }
    }
}
