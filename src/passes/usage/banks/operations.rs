//! From one IR instruction to steps.

use amdgpu_rs_core::model::lds_code::{Binary, Memory, Op, Operand, Space, Step, Unary};
use amdgpu_rs_core::model::target::{
    CONSTANT_ADDRESS_SPACE, FLAT_ADDRESS_SPACE, GLOBAL_ADDRESS_SPACE, LDS_ADDRESS_SPACE,
};
use itertools::Itertools;

use super::routine::Slicer;
use super::{division, intrinsics};
use crate::llvm::{Computation, Instruction, Opcode, Value};

pub fn number(value: u64, bits: u8) -> Operand {
    Operand::Constant { value: value & (u64::MAX >> (64 - bits)), bits, space: Space::Any }
}

/// The operation, and whether it takes the operands the other way round.
pub fn binary(computation: Computation) -> Option<(Binary, bool)> {
    let op = match computation {
        Computation::Add => Binary::Add,
        Computation::Sub => Binary::Sub,
        Computation::Mul => Binary::Mul,
        Computation::UDiv => Binary::UDiv,
        Computation::SDiv => Binary::SDiv,
        Computation::URem => Binary::URem,
        Computation::SRem => Binary::SRem,
        Computation::Shl => Binary::Shl,
        Computation::LShr => Binary::LShr,
        Computation::AShr => Binary::AShr,
        Computation::And => Binary::And,
        Computation::Or => Binary::Or,
        Computation::Xor => Binary::Xor,
        Computation::Equal => Binary::Equal,
        Computation::NotEqual => Binary::NotEqual,
        Computation::Less { is_signed, or_equal, is_swapped } => {
            let by_sign = [[Binary::ULess, Binary::UAtMost], [Binary::SLess, Binary::SAtMost]];
            return Some((by_sign[usize::from(is_signed)][usize::from(or_equal)], is_swapped));
        }
        _ => return None,
    };
    Some((op, false))
}

fn without_cast(pointer: Value<'_>) -> Value<'_> {
    if pointer.computation() == Some(Computation::SpaceCast) { pointer.operand(0) } else { pointer }
}

fn is_global_address(integer: Value<'_>) -> bool {
    integer.computation() == Some(Computation::Resize)
        && integer.operand(0).ty().address_space() == Some(GLOBAL_ADDRESS_SPACE)
}

/// The stores to a local variable, if it is only ever read and written whole.
fn stores_to<'m>(alloca: Value<'m>) -> Option<Vec<Instruction<'m>>> {
    let casts = alloca.users().filter(|&user| without_cast(user) == alloca);
    let (mut stores, mut types) = (Vec::new(), Vec::new());
    for pointer in casts.chain([alloca]) {
        for user in pointer.users().filter(|&user| without_cast(user) != alloca) {
            let user = user.as_instruction()?;
            match user.opcode() {
                Opcode::Load => types.push(user.ty()),
                Opcode::Store if user.operand(0) != pointer => {
                    types.push(user.operand(0).ty());
                    stores.push(user);
                }
                _ if intrinsics::name(user.value())?.starts_with("llvm.lifetime.") => {}
                _ => return None,
            }
        }
    }
    types.iter().all_equal().then_some(stores)
}

impl<'m> Slicer<'_, '_, 'm> {
    /// Whether it is one integer or pointer that the steps can hold.
    pub fn is_number(&self, value: Value<'m>) -> bool {
        let ty = value.ty();
        (ty.is_integer() || ty.address_space().is_some()) && self.reader.whole_bits(ty).is_some()
    }

    pub fn offset(&mut self, base: Operand, bytes: u64, bits: u8) -> Operand {
        if bytes == 0 { base } else { self.emit(bits, Op::Binary(Binary::Add, base, number(bytes, bits))) }
    }

    fn cell(&mut self, pointer: Value<'m>) -> Option<u32> {
        let alloca = Some(without_cast(pointer)).filter(|base| base.operation() == Some(Opcode::Alloca))?;
        if !self.cells.contains_key(&alloca) {
            let stores = stores_to(alloca);
            self.cells.insert(alloca, stores.is_some().then_some(self.routine.cells));
            self.routine.cells += u32::from(stores.is_some());
            stores.into_iter().flatten().for_each(|store| self.want(store));
        }
        self.cells[&alloca]
    }

    pub fn store_to_cell(&mut self, store: Instruction<'m>) {
        if let Some(cell) = self.cell(store.operand(1)) {
            let value = self.operand(store.operand(0));
            self.steps.push(Step::SetCell(cell, value));
        }
    }

    fn load(&mut self, load: Instruction<'m>) -> Op {
        let pointer = load.operand(0);
        if let Some(cell) = self.cell(pointer) {
            return Op::Cell(cell);
        }
        match pointer.ty().address_space() {
            Some(CONSTANT_ADDRESS_SPACE) => {
                let loaded = Op::Load(Memory::Constant, self.operand(pointer));
                // Only the host writes there, and it has no flat pointer to LDS.
                match load.ty().address_space() {
                    Some(FLAT_ADDRESS_SPACE) => Op::Unary(Unary::OtherToFlat, self.emit(64, loaded)),
                    _ => loaded,
                }
            }
            Some(GLOBAL_ADDRESS_SPACE | LDS_ADDRESS_SPACE) => Op::Load(Memory::Shared, self.operand(pointer)),
            _ => Op::Load(Memory::Any, self.operand(pointer)),
        }
    }

    fn element_address(&mut self, gep: Value<'m>) -> Option<Op> {
        let (displacement, bits) = (self.reader.module.displacement(gep)?, self.reader.whole_bits(gep.ty())?);
        if !displacement.scaled.iter().all(|&(index, _)| self.is_number(index)) {
            return None;
        }
        let mut sum = self.operand(gep.operand(0));
        for (index, stride) in displacement.scaled {
            let mut term = self.operand(index);
            if self.bits(index) != bits {
                term = self.emit(bits, Op::Unary(Unary::SignExtend, term));
            }
            if stride != 1 {
                term = self.emit(bits, Op::Binary(Binary::Mul, term, number(stride, bits)));
            }
            sum = self.emit(bits, Op::Binary(Binary::Add, sum, term));
        }
        Some(Op::Binary(Binary::Add, sum, number(displacement.constant, bits)))
    }

    fn computed(&mut self, value: Value<'m>) -> Option<Op> {
        let (computation, first) = (value.computation()?, value.operand(0));
        if let Computation::ExtractValue(field) = computation {
            return self.branch_field(first, field);
        }
        if let Some(op) = division::recognize(self, value) {
            return Some(op);
        }
        self.reader.whole_bits(value.ty())?;
        let op = match computation {
            Computation::BitCast => return Some(Op::Copy(self.operand(first))),
            Computation::ExtractElement => return self.extracted(value),
            _ if !self.is_number(value) || !self.is_number(first) => return None,
            // That is how clang makes a flat pointer of a kernel's argument.
            Computation::Resize
                if value.ty().address_space() == Some(FLAT_ADDRESS_SPACE) && is_global_address(first) =>
            {
                Unary::OtherToFlat
            }
            Computation::Resize => Unary::Resize,
            Computation::SignExtend => Unary::SignExtend,
            Computation::SpaceCast => match [first, value].map(|pointer| pointer.ty().address_space()) {
                [Some(LDS_ADDRESS_SPACE), _] => Unary::LdsToFlat,
                [Some(FLAT_ADDRESS_SPACE), _] => Unary::Resize,
                _ => Unary::OtherToFlat,
            },
            _ => {
                let (op, is_swapped) = binary(computation)?;
                let [a, b] = [is_swapped, !is_swapped].map(|index| self.operand(value.operand(index.into())));
                return Some(Op::Binary(op, a, b));
            }
        };
        Some(Op::Unary(op, self.operand(first)))
    }

    pub fn opaque(&mut self, operands: impl Iterator<Item = Value<'m>>) -> Op {
        let varying = operands.filter(|operand| operand.as_constant().is_none());
        Op::Opaque(varying.map(|operand| self.operand(operand)).collect())
    }

    pub fn operation(&mut self, instruction: Instruction<'m>) -> Op {
        let value = instruction.value();
        let modelled = match instruction.opcode() {
            Opcode::Load => return self.load(instruction),
            Opcode::Atomic => return Op::Loaded,
            Opcode::Alloca => return Op::Copy(self.fixed(self.bits(value), Space::Elsewhere)),
            Opcode::Freeze => return Op::Copy(self.operand(value.operand(0))),
            Opcode::Call => return self.intrinsic(value).unwrap_or(Op::Unknown),
            Opcode::Select if self.is_number(value.operand(0)) => {
                let [condition, a, b] = [0, 1, 2].map(|index| self.operand(value.operand(index)));
                return Op::Select(condition, a, b);
            }
            Opcode::Select => None,
            Opcode::GetElementPtr => self.element_address(value),
            Opcode::Arithmetic | Opcode::IntCompare | Opcode::PointerCast => self.computed(value),
            _ => return Op::Unknown,
        };
        modelled.unwrap_or_else(|| self.opaque(value.operands()))
    }
}
