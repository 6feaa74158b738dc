//! What operations and accesses do in a wave.

use std::rc::Rc;

use super::arithmetic::ROW_WORK;
use super::interpreter::{Frame, Interpreter};
use super::judge::{self, Execution, Ways};
use super::predicate::Predicate;
use super::symbols::Origin;
use super::value::{UnknownReason, Value};
use super::verdicts::Site;
use crate::model::lds_code::{APERTURE, Memory, Op, Space, Unary};
use crate::plan::races::Assumption;
use crate::plan::wave::bits::low_bits;

/// A block's size along one axis fits in these bits.
const SIZE_BITS: u64 = 0x7ff;

impl Interpreter<'_> {
    /// The 16-bit fields of a load that are sizes of the block, and a symbol for the rest.
    fn load_sizes(&mut self, address: u64, sizes_at: u64, bits: u8) -> Value {
        let (mut known, mut possible) = (0, low_bits(bits.into()));
        for (axis, size) in (0..).zip(self.wave.sizes) {
            let shift = (APERTURE + sizes_at + 2 * axis).wrapping_sub(address).saturating_mul(8);
            if shift < bits.into() {
                known |= u64::from(size.unwrap_or(0)) << shift;
                possible &= !((if size.is_some() { 0xffff } else { 0xffff & !SIZE_BITS }) << shift);
            }
        }
        let symbol =
            self.evaluator.symbols.named(Origin::Loaded(bits, (0, address + (sizes_at << 32))), possible);
        Value { symbol, ..Value::constant(known, bits) }
    }

    /// The arguments in a load that have values, and a symbol for the rest.
    fn load_arguments(&mut self, address: u64, bits: u8) -> Value {
        let (mut known, mut possible) = (0, low_bits(bits.into()));
        for (assumption, was_read) in self.assumed.iter_mut().flatten() {
            let Assumption::Argument { input, value, .. } = assumption else { continue };
            let shift = (APERTURE + u64::from(input.offset)).wrapping_sub(address).saturating_mul(8);
            if shift < bits.into() && !input.is_pointer {
                known |= *value << shift;
                possible &= !(low_bits(input.bits.next_multiple_of(8).into()) << shift);
                *was_read = true;
            }
        }
        let symbol = self.evaluator.symbols.named(Origin::Loaded(bits, (0, address)), possible);
        Value { symbol, ..Value::constant(known, bits) }
    }

    fn load(&mut self, memory: Memory, address: &Value, bits: u8) -> Value {
        let (active, all) = (self.evaluator.active, low_bits(bits.into()));
        let word = |table: u32, at: u64| {
            let index = usize::try_from(at.checked_sub(APERTURE).filter(|at| at % 4 == 0)? / 4).ok()?;
            *self.code.tables[table as usize].get(index).filter(|_| bits == 32)?
        };
        match (address.space, address.as_constant(active)) {
            (Space::Sizes(sizes_at), Some(at)) => return self.load_sizes(at, sizes_at.into(), bits),
            (Space::Arguments, Some(at)) => return self.load_arguments(at, bits),
            (Space::Table(table), Some(at)) => {
                if let Some(word) = word(table, at) {
                    return Value { space: Space::Lds(word), ..Value::constant(word.into(), bits) };
                }
            }
            _ => {}
        }
        let may_be_stack = memory == Memory::Any && !matches!(address.space, Space::Lds(_) | Space::SomeLds);
        if may_be_stack || !address.is_uniform(active) {
            return Value::unknown(UnknownReason::Memory, bits);
        }
        let symbol = match (memory, self.evaluator.term(address).0) {
            (Memory::Constant, term @ (1.., _)) => {
                self.evaluator.symbols.named(Origin::Loaded(bits, term), all)
            }
            _ => self.evaluator.symbols.fresh(all),
        };
        Value::uniform(symbol, bits)
    }

    fn first_lane(&mut self, value: &Value, predicate: Predicate, bits: u8) -> Value {
        let first = predicate.may & predicate.may.wrapping_neg();
        if first & predicate.sure & !value.unknown == 0 || !value.is_exact() {
            return self.evaluator.unary(Unary::FirstLane, value, bits);
        }
        let spread = |row: [u64; 64], _| [row[first.trailing_zeros() as usize]; 64];
        Value {
            symbol: value.symbol,
            space: value.space,
            ..self.evaluator.zip_rows(value, value, bits, spread)
        }
    }

    pub fn compute(
        &mut self,
        frame: &Frame<'_>,
        locals: &[Value],
        predicate: Predicate,
        op: &Op,
        bits: u8,
    ) -> Value {
        match *op {
            Op::Copy(operand) => Value { is_poison: false, ..self.read(frame, operand) },
            Op::Unary(op, operand) => {
                let value = Value { is_poison: false, ..self.read(frame, operand) };
                match op {
                    Unary::FirstLane => self.first_lane(&value, predicate, bits),
                    _ => self.evaluator.unary(op, &value, bits),
                }
            }
            Op::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|operand| self.read(frame, operand));
                self.evaluator.binary(op, &a, &b)
            }
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|operand| self.read(frame, operand));
                self.evaluator.select(&condition, &a, &b)
            }
            Op::Load(memory, address) => {
                let address = self.read(frame, address);
                self.load(memory, &address, bits)
            }
            Op::Local(local) if locals[local as usize].is_poison => Value::poison(bits),
            Op::Local(local) => locals[local as usize].clone(),
            Op::ThreadId(axis) => self.evaluator.resize(&self.wave.ids[usize::from(axis)], bits),
            Op::BlockId(_) if self.assumed.is_some() => Value::constant(0, bits),
            Op::BlockId(axis) => Value::uniform(
                self.evaluator.symbols.named(Origin::BlockId(axis), low_bits(bits.into())),
                bits,
            ),
            Op::BlockSize(axis) => match self.wave.sizes[usize::from(axis)] {
                Some(size) => Value::constant(size.into(), bits),
                None => {
                    Value::uniform(self.evaluator.symbols.named(Origin::BlockSize(axis), SIZE_BITS), bits)
                }
            },
            Op::LanesBelow(lanes) => {
                Value::by_lane(bits, |lane| (lanes & low_bits(lane as u32)).count_ones().into())
            }
            Op::WaveSize => Value::constant(self.wave_size.into(), bits),
            Op::KernelId => match self.entry.kernel_id {
                Some(id) => Value::constant(id.into(), bits),
                None => self.evaluator.opaque(&[], bits),
            },
            Op::Opaque(ref operands) => {
                let operands: Vec<Value> =
                    operands.iter().map(|&operand| self.read(frame, operand)).collect();
                self.evaluator.opaque(&operands, bits)
            }
            Op::Loaded => Value::unknown(UnknownReason::Memory, bits),
            Op::Unknown | Op::AcrossLanes(_) | Op::Ballot(_) | Op::FromLane(..) | Op::Allocate => {
                Value::unknown(UnknownReason::Index, bits)
            }
        }
    }

    /// Judges one execution of an access, and records it unless it is certainly not to LDS.
    pub fn access(&mut self, site: Site, address: Value, predicate: Predicate) {
        let access = &self.code.routine(site.routine).accesses[site.access as usize];
        let kind = (access.instruction, access.bytes, access.align.min(access.bytes));
        // Unrolled code repeats an access at a constant offset, which has the same ways.
        let is_repeat = |(last_kind, last): &(_, Execution)| {
            let facts = |v: &Value| {
                (v.constant % 4, v.possible() % 4, v.unknown, v.reason, v.exact_bits, v.exact_bits_decide)
            };
            (*last_kind, last.predicate, facts(&last.address)) == (kind, predicate, facts(&address))
                && address.exact_bits >= judge::ADDRESS_BITS
                && last
                    .address
                    .rows
                    .as_ref()
                    .zip(address.rows.as_ref())
                    .is_some_and(|(a, b)| Rc::ptr_eq(a, b))
        };
        let (is_flat, first_thread) = (self.code.is_flat(access), self.wave.first_thread);
        let ways = match address.space {
            _ if access.is_direct => Ways { least: 1, most: 1, reason: UnknownReason::Other },
            Space::Any if is_flat && self.entry.has_flat_lds => {
                let is_uniform = address.is_uniform(predicate.may);
                if is_uniform { return } else { Ways::unknown(UnknownReason::Pointer) }
            }
            Space::Any | Space::Elsewhere | Space::Sizes(_) | Space::Table(_) | Space::Arguments
                if is_flat =>
            {
                return;
            }
            _ => match self.last_judged.as_ref().filter(|last| is_repeat(last)) {
                Some((_, last)) => last.ways,
                None => {
                    self.evaluator.work +=
                        if address.rows.is_some() { 4 * ROW_WORK * address.cases() as u64 } else { 0 };
                    let ways = judge::judge(self.model(access), &address, predicate, access.align.into());
                    self.last_judged =
                        Some((kind, Execution { address: address.clone(), predicate, ways, first_thread }));
                    ways
                }
            },
        };
        self.executions.entry(site).or_default().push(Execution { address, predicate, ways, first_thread });
    }
}
