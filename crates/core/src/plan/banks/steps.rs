//! What each step of a block does to a wave.

use std::rc::Rc;

use super::arithmetic::ROW_WORK;
use super::judge::{self, Execution, Ways};
use super::reach::Reach;
use super::run::{Frame, OutOfWork, Runner};
use super::symbols::Origin;
use super::tally::Site;
use super::value::{UnknownReason, Value, low_bits};
use crate::model::lds_code::{APERTURE, Memory, Op, Operand, Space, Step, Unary};

/// A block's size along one axis fits in these bits.
const SIZE_BITS: u64 = 0x7ff;

impl Runner<'_> {
    pub fn read(&mut self, frame: &Frame<'_>, operand: Operand) -> Value {
        match operand {
            Operand::Register(register) => frame.registers[register as usize].clone(),
            Operand::Constant { value, bits, space } => Value { space, ..Value::constant(value, bits) },
            Operand::Fixed { key, bits, space } => {
                let symbol =
                    self.calculator.symbols.named(Origin::Fixed(frame.id, key), low_bits(bits.into()));
                Value { space, ..Value::uniform(symbol, bits) }
            }
            Operand::Poison { bits } => Value::poison(bits),
        }
    }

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
            self.calculator.symbols.named(Origin::Loaded(bits, (0, address + (sizes_at << 32))), possible);
        Value { symbol, ..Value::constant(known, bits) }
    }

    fn load(&mut self, memory: Memory, address: &Value, bits: u8) -> Value {
        let (active, all) = (self.calculator.active, low_bits(bits.into()));
        let cell = |table: u32, at: u64| {
            let index = usize::try_from(at.checked_sub(APERTURE).filter(|at| at % 4 == 0)? / 4).ok()?;
            *self.code.tables[table as usize].get(index).filter(|_| bits == 32)?
        };
        match (address.space, address.as_constant(active)) {
            (Space::Sizes(sizes_at), Some(at)) => return self.load_sizes(at, sizes_at.into(), bits),
            (Space::Table(table), Some(at)) => {
                if let Some(cell) = cell(table, at) {
                    return Value { space: Space::Lds(cell), ..Value::constant(cell.into(), bits) };
                }
            }
            _ => {}
        }
        let may_be_stack = memory == Memory::Any && !matches!(address.space, Space::Lds(_) | Space::SomeLds);
        if may_be_stack || !address.is_uniform(active) {
            return Value::unknown(UnknownReason::Memory, bits);
        }
        let symbol = match (memory, self.calculator.term(address).0) {
            (Memory::Constant, term @ (1.., _)) => {
                self.calculator.symbols.named(Origin::Loaded(bits, term), all)
            }
            _ => self.calculator.symbols.fresh(all),
        };
        Value::uniform(symbol, bits)
    }

    fn first_lane(&mut self, value: &Value, reach: Reach, bits: u8) -> Value {
        let first = reach.may & reach.may.wrapping_neg();
        if first & reach.sure & !value.unknown == 0 || !value.is_exact() {
            return self.calculator.unary(Unary::FirstLane, value, bits);
        }
        let spread = |row: [u64; 64], _| [row[first.trailing_zeros() as usize]; 64];
        Value {
            symbol: value.symbol,
            space: value.space,
            ..self.calculator.zip_rows(value, value, bits, spread)
        }
    }

    fn compute(&mut self, frame: &Frame<'_>, cells: &[Value], reach: Reach, op: &Op, bits: u8) -> Value {
        match *op {
            Op::Copy(operand) => Value { is_poison: false, ..self.read(frame, operand) },
            Op::Unary(op, operand) => {
                let value = Value { is_poison: false, ..self.read(frame, operand) };
                match op {
                    Unary::FirstLane => self.first_lane(&value, reach, bits),
                    _ => self.calculator.unary(op, &value, bits),
                }
            }
            Op::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|operand| self.read(frame, operand));
                self.calculator.binary(op, &a, &b)
            }
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|operand| self.read(frame, operand));
                self.calculator.select(&condition, &a, &b)
            }
            Op::Load(memory, address) => {
                let address = self.read(frame, address);
                self.load(memory, &address, bits)
            }
            Op::Cell(cell) if cells[cell as usize].is_poison => Value::poison(bits),
            Op::Cell(cell) => cells[cell as usize].clone(),
            Op::ThreadId(axis) => self.calculator.resize(&self.wave.ids[usize::from(axis)], bits),
            Op::BlockSize(axis) => match self.wave.sizes[usize::from(axis)] {
                Some(size) => Value::constant(size.into(), bits),
                None => {
                    Value::uniform(self.calculator.symbols.named(Origin::BlockSize(axis), SIZE_BITS), bits)
                }
            },
            Op::LanesBelow(lanes) => {
                Value::by_lane(bits, |lane| (lanes & low_bits(lane as u32)).count_ones().into())
            }
            Op::WaveSize => Value::constant(self.wave_size.into(), bits),
            Op::KernelId => match self.entry.kernel_id {
                Some(id) => Value::constant(id.into(), bits),
                None => self.calculator.opaque(&[], bits),
            },
            Op::Opaque(ref operands) => {
                let operands: Vec<Value> =
                    operands.iter().map(|&operand| self.read(frame, operand)).collect();
                self.calculator.opaque(&operands, bits)
            }
            Op::Loaded => Value::unknown(UnknownReason::Memory, bits),
            Op::Unknown => Value::unknown(UnknownReason::Index, bits),
        }
    }

    fn access(&mut self, site: Site, address: Value, reach: Reach) {
        let access = &self.code.routine(site.routine).accesses[site.access as usize];
        let kind = (access.instruction, access.bytes, access.align.min(access.bytes));
        // Unrolled code is mostly the same lanes again, some words further on.
        let is_repeat = |(last_kind, last): &(_, Execution)| {
            let facts = |v: &Value| {
                (v.constant % 4, v.possible() % 4, v.unknown, v.doubt, v.exact_bits, v.is_faithful)
            };
            (*last_kind, last.reach, facts(&last.address)) == (kind, reach, facts(&address))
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
            Space::Any if is_flat && self.entry.has_flat_lds => {
                let is_level = address.is_uniform(reach.may);
                if is_level { return } else { Ways::unknown(UnknownReason::Pointer) }
            }
            Space::Any | Space::Elsewhere | Space::Sizes(_) | Space::Table(_) if is_flat => return,
            _ => match self.last_judged.as_ref().filter(|last| is_repeat(last)) {
                Some((_, last)) => last.ways,
                None => {
                    self.calculator.work +=
                        if address.rows.is_some() { 4 * ROW_WORK * address.cases() as u64 } else { 0 };
                    let ways = judge::judge(self.service(access), &address, reach, access.align.into());
                    self.last_judged =
                        Some((kind, Execution { address: address.clone(), reach, ways, first_thread }));
                    ways
                }
            },
        };
        self.executions.entry(site).or_default().push(Execution { address, reach, ways, first_thread });
    }

    pub fn run_steps(
        &mut self,
        frame: &mut Frame<'_>,
        position: usize,
        cells: &mut [Value],
        reach: Reach,
    ) -> Result<(), OutOfWork> {
        let place = &frame.order.places[position];
        let (steps, loop_depth) =
            (&frame.routine.blocks[place.block as usize].steps, frame.loop_depth + place.loop_depth);
        for (index, step) in steps.iter().enumerate() {
            self.spend(1)?;
            self.calculator.active = reach.may;
            match step {
                Step::Let { result, bits, op } => {
                    frame.registers[*result as usize] = self.compute(frame, cells, reach, op, *bits);
                }
                Step::SetCell(cell, operand) => cells[*cell as usize] = self.read(frame, *operand),
                Step::Access(access, address) => {
                    let address = self.read(frame, *address);
                    self.access(
                        Site { chain: frame.chain, routine: frame.id, access: *access, loop_depth },
                        address,
                        reach,
                    );
                }
                Step::Call { callee, arguments, result } => {
                    let arguments = arguments.iter().map(|&argument| self.read(frame, argument)).collect();
                    let chain = self.chain(frame.chain, position, index);
                    let returned = self.call(*callee, arguments, reach, chain, loop_depth)?;
                    if let Some((register, bits)) = *result {
                        frame.registers[register as usize] =
                            returned.unwrap_or(Value::unknown(UnknownReason::Call, bits));
                    }
                }
            }
        }
        Ok(())
    }
}
