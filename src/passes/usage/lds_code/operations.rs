//! Translates one IR instruction into statements.

use amdgpu_rs_core::model::lds_code::{Binary, Doubt, Memory, Op, Operand, Space, Statement, Unary};
use amdgpu_rs_core::model::target::{
    CONSTANT_ADDRESS_SPACE, FLAT_ADDRESS_SPACE, GLOBAL_ADDRESS_SPACE, LDS_ADDRESS_SPACE,
};
use amdgpu_rs_core::text::starts_with_any;
use itertools::Itertools;

use super::division;
use super::patterns::{binary, cast_source, intrinsic_name, is_call_of};
use super::slicer::{Slicer, number};
use crate::llvm::{Computation, GlobalVar, Instruction, Module, Opcode, Value};

const ROUNDING: [&str; 6] =
    ["llvm.floor", "llvm.ceil", "llvm.trunc", "llvm.round", "llvm.rint", "llvm.nearbyint"];

fn without_cast(pointer: Value<'_>) -> Value<'_> {
    cast_source(pointer).unwrap_or(pointer)
}

fn is_global_address(integer: Value<'_>) -> bool {
    integer.computation() == Some(Computation::Resize)
        && integer.operand(0).ty().address_space() == Some(GLOBAL_ADDRESS_SPACE)
}

/// Unoptimized, the device library finds a block's size by comparing its index with the number of whole blocks. Those
/// numbers are the first three hidden arguments.
fn asks_if_block_is_whole<'m>(module: &Module<'m>, value: Value<'m>) -> bool {
    let is_hidden = |pointer| is_call_of(pointer, "llvm.amdgcn.implicitarg.ptr");
    let has_count = |pointer: Value<'m>| {
        is_hidden(pointer)
            || matches!(module.constant_offset(pointer), Some(4 | 8)) && is_hidden(pointer.operand(0))
    };
    value.computation().and_then(binary) == Some((Binary::ULess, false))
        && is_call_of(value.operand(0), "llvm.amdgcn.workgroup.id")
        && value.operand(1).operation() == Some(Opcode::Load)
        && has_count(value.operand(1).operand(0))
}

fn doubt_of(value: Value<'_>) -> Option<Doubt> {
    let rounds = |name: String| starts_with_any(&name, &ROUNDING);
    match value.computation() {
        Some(Computation::FromFloat) => Some(Doubt::Always),
        Some(Computation::ExtractElement | Computation::InsertElement | Computation::Shuffle) => {
            Some(Doubt::AcrossInstructions)
        }
        _ => intrinsic_name(value).is_some_and(rounds).then_some(Doubt::Always),
    }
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
    pub fn local(&mut self, pointer: Value<'m>) -> Option<u32> {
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
        // Unoptimized code reads the device libraries' settings like this.
        let contents = without_cast(pointer).as_variable().and_then(GlobalVar::final_contents);
        if let Some(contents) = contents.filter(|it| it.ty() == load.ty() && it.as_u64().is_some()) {
            return Op::Copy(self.operand(contents.value()));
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
        if let Operand::Constant { space: Space::Lds(base), .. } = &mut sum
            && self.reader.is_for_races()
            && gep.operand(0).as_variable().is_some()
        {
            // Lowered variables are fields of one block.
            *base = base.wrapping_add(displacement.constant as u32);
        }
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
        if self.reader.is_for_races() && asks_if_block_is_whole(self.reader.module, value) {
            return Some(Op::Copy(number(1, 1)));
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
        let (value, op) = (instruction.value(), self.bare_operation(instruction));
        match self.reader.is_for_races().then(|| doubt_of(value)).flatten() {
            Some(doubt) => Op::Unary(Unary::Doubt(doubt), self.emit(self.bits(value), op)),
            None => op,
        }
    }

    fn bare_operation(&mut self, instruction: Instruction<'m>) -> Op {
        let value = instruction.value();
        if let Some(cast) = self.cast(value) {
            return cast;
        }
        let modelled = match instruction.opcode() {
            Opcode::Load => return self.load(instruction),
            Opcode::Atomic => return Op::Loaded,
            Opcode::Alloca if self.reader.is_for_races() => return Op::Allocate,
            Opcode::Alloca => return Op::Copy(self.uniform(self.bits(value), Space::Elsewhere)),
            Opcode::Freeze => return Op::Copy(self.operand(value.operand(0))),
            Opcode::Call => return self.intrinsic(value).unwrap_or(Op::Unknown),
            Opcode::Select if self.is_number(value.operand(0)) => {
                let [condition, a, b] = [0, 1, 2].map(|index| self.operand(value.operand(index)));
                return Op::Select(condition, a, b);
            }
            // Some lanes of each side may be discarded.
            Opcode::Select if self.reader.is_for_races() => {
                let [condition, a, b] = [0, 1, 2].map(|index| self.operand(value.operand(index)));
                return Op::Select(self.emit(1, Op::Opaque(vec![condition])), a, b);
            }
            Opcode::Select => None,
            Opcode::GetElementPtr => self.element_address(value),
            Opcode::Arithmetic | Opcode::IntCompare | Opcode::PointerCast => self.computed(value),
            _ => return Op::Unknown,
        };
        modelled.unwrap_or_else(|| self.opaque(value))
    }
}
