//! The vectorizers put indices and loop counters into vectors. This follows each element by itself.

use amdgpu_rs_core::model::lds_code::{Binary, Memory, Op, Operand, Statement, Unary};
use amdgpu_rs_core::model::target::CONSTANT_ADDRESS_SPACE;

use super::patterns::binary;
use super::slicer::{Slicer, number};
use crate::llvm::{Computation, Instruction, Opcode, Value};

const MOST_ELEMENTS: u32 = 32;

/// How an element of an instruction's result comes from single elements of its operands.
enum Rule {
    Phi,
    Copy,
    Select,
    Insert(u64),
    Shuffle,
    /// The back end loads neighbouring arguments together.
    LoadConstant,
    Unary(Unary),
    Binary(Binary, bool),
}

impl<'m> Slicer<'_, '_, 'm> {
    /// The width and the number of the elements of a short vector of integers.
    fn shape(&self, vector: Value<'m>) -> Option<(u8, u32)> {
        let (element, count) = vector.ty().vector_elements()?;
        let bits = self.reader.whole_bits(element)?;
        (element.is_integer() && count <= MOST_ELEMENTS).then_some((bits, count))
    }

    /// A vector that is a parameter or a constant expression has no instruction at which to put the statements that take it apart.
    fn has_elements(&self, value: Value<'m>) -> bool {
        let is_listed = || value.as_constant().is_some_and(|constant| !constant.is_expression());
        value.ty().is_integer()
            || self.shape(value).is_some() && (value.as_instruction().is_some() || is_listed())
    }

    fn rule(&self, vector: Value<'m>) -> Option<Rule> {
        let (bits, _) = self.shape(vector)?;
        if vector.operation() == Some(Opcode::Load) {
            let is_constant = vector.operand(0).ty().address_space() == Some(CONSTANT_ADDRESS_SPACE);
            return (is_constant && bits % 8 == 0).then_some(Rule::LoadConstant);
        }
        let rule = match (vector.as_instruction()?.opcode(), vector.computation()) {
            (Opcode::Phi, _) => Rule::Phi,
            (Opcode::Freeze, _) => Rule::Copy,
            (Opcode::Select, _) => Rule::Select,
            (_, Some(Computation::InsertElement)) => Rule::Insert(vector.operand(2).as_u64()?),
            (_, Some(Computation::Shuffle)) => Rule::Shuffle,
            (_, Some(Computation::Resize)) => Rule::Unary(Unary::Resize),
            (_, Some(Computation::SignExtend)) => Rule::Unary(Unary::SignExtend),
            (_, computation) => binary(computation?).map(|(op, is_swapped)| Rule::Binary(op, is_swapped))?,
        };
        vector.operands().all(|operand| self.has_elements(operand)).then_some(rule)
    }

    /// Of a value that `has_elements`. An integer stands for all elements.
    fn element(&mut self, value: Value<'m>, index: u32) -> Operand {
        match (self.shape(value), value.as_instruction(), value.as_constant()) {
            (Some(_), Some(instruction), _) => Operand::Register(self.want_element(instruction, index)),
            (Some(_), _, Some(constant)) => self.operand(constant.elements()[index as usize].value()),
            _ => self.operand(value),
        }
    }

    /// Cuts the element out of a vector that the statements hold whole.
    fn cut(&mut self, vector: Value<'m>, index: u64, bits: u8) -> Option<Op> {
        let (whole_bits, shift) = (self.reader.whole_bits(vector.ty())?, index.checked_mul(bits.into())?);
        let shifted = Op::Binary(Binary::LShr, self.operand(vector), number(shift.min(63), whole_bits));
        Some(Op::Unary(Unary::Resize, self.emit(whole_bits, shifted)))
    }

    /// For an `extractelement`.
    pub fn extracted(&mut self, extract: Value<'m>) -> Option<Op> {
        let (vector, index) = (extract.operand(0), extract.operand(1).as_u64()?);
        match self.rule(vector).and(self.shape(vector)) {
            Some((_, count)) if index < count.into() => Some(Op::Copy(self.element(vector, index as u32))),
            _ => self.cut(vector, index, self.bits(extract)),
        }
    }

    pub fn translate_element(&mut self, instruction: Instruction<'m>, index: u32) {
        let (vector, result) = (instruction.value(), self.want_element(instruction, index));
        let (bits, _) = self.shape(vector).expect("only vectors with a shape are taken apart");
        let rule = self.rule(vector);
        let mut operand = |position: u32| self.element(vector.operand(position), index);
        let op = match rule {
            Some(Rule::Phi) => {
                return self.add_phi(instruction, result, |slicer, input| slicer.element(input, index));
            }
            Some(Rule::Copy) => Op::Copy(operand(0)),
            Some(Rule::Select) => Op::Select(operand(0), operand(1), operand(2)),
            Some(Rule::Insert(at)) => Op::Copy(operand(u32::from(at == u64::from(index)))),
            Some(Rule::Unary(op)) => Op::Unary(op, operand(0)),
            Some(Rule::Binary(op, is_swapped)) => {
                Op::Binary(op, operand(is_swapped.into()), operand((!is_swapped).into()))
            }
            Some(Rule::LoadConstant) => {
                let first = self.operand(vector.operand(0));
                Op::Load(Memory::Constant, self.offset(first, u64::from(index) * u64::from(bits / 8), 64))
            }
            Some(Rule::Shuffle) => Op::Copy(match instruction.shuffle_source(index) {
                Some((source, index)) => self.element(source, index),
                None => Operand::Poison { bits },
            }),
            None => self
                .cut(vector, index.into(), bits)
                .unwrap_or_else(|| Op::Opaque(vec![self.operand(vector), number(index.into(), 32)])),
        };
        self.statements.push(Statement::Let { result, bits, op });
    }
}
