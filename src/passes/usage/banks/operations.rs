//! Translates one IR instruction into statements.

use amdgpu_rs_core::model::lds_code::{Binary, Memory, Op, Space, Statement, Unary};
use amdgpu_rs_core::model::target::{
    CONSTANT_ADDRESS_SPACE, FLAT_ADDRESS_SPACE, GLOBAL_ADDRESS_SPACE, LDS_ADDRESS_SPACE,
};
use itertools::Itertools;

use super::division;
use super::patterns::{binary, cast_source, intrinsic_name};
use super::slicer::{Slicer, number};
use crate::llvm::{Computation, Instruction, Opcode, Value};

fn without_cast(pointer: Value<'_>) -> Value<'_> {
    cast_source(pointer).unwrap_or(pointer)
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
                _ if intrinsic_name(user.value())?.starts_with("llvm.lifetime.") => {}
                _ => return None,
            }
        }
    }
    types.iter().all_equal().then_some(stores)
}

impl<'m> Slicer<'_, '_, 'm> {
    fn local(&mut self, pointer: Value<'m>) -> Option<u32> {
        let alloca = Some(without_cast(pointer)).filter(|base| base.operation() == Some(Opcode::Alloca))?;
        if !self.locals.contains_key(&alloca) {
            let stores = stores_to(alloca);
            self.locals.insert(alloca, stores.is_some().then_some(self.routine.locals));
            self.routine.locals += u32::from(stores.is_some());
            stores.into_iter().flatten().for_each(|store| self.want(store));
        }
        self.locals[&alloca]
    }

    pub fn store_to_local(&mut self, store: Instruction<'m>) {
        if let Some(local) = self.local(store.operand(1)) {
            let value = self.operand(store.operand(0));
            self.statements.push(Statement::SetLocal(local, value));
        }
    }

    fn load(&mut self, load: Instruction<'m>) -> Op {
        let pointer = load.operand(0);
        if let Some(local) = self.local(pointer) {
            return Op::Local(local);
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

    fn cast(&mut self, value: Value<'m>) -> Option<Op> {
        let source = cast_source(value).filter(|&source| self.is_number(source) && self.is_number(value))?;
        let op = match source.ty().address_space() {
            Some(LDS_ADDRESS_SPACE) => Unary::LdsToFlat,
            Some(FLAT_ADDRESS_SPACE) => Unary::Resize,
            _ => Unary::OtherToFlat,
        };
        Some(Op::Unary(op, self.operand(source)))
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
            _ => {
                let (op, is_swapped) = binary(computation)?;
                let [a, b] = [is_swapped, !is_swapped].map(|index| self.operand(value.operand(index.into())));
                return Some(Op::Binary(op, a, b));
            }
        };
        Some(Op::Unary(op, self.operand(first)))
    }

    pub fn operation(&mut self, instruction: Instruction<'m>) -> Op {
        let value = instruction.value();
        if let Some(cast) = self.cast(value) {
            return cast;
        }
        let modelled = match instruction.opcode() {
            Opcode::Load => return self.load(instruction),
            Opcode::Atomic => return Op::Loaded,
            Opcode::Alloca => return Op::Copy(self.uniform(self.bits(value), Space::Elsewhere)),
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
