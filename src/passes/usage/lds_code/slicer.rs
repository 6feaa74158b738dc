//! The state of one function's slice. Asking for a value's operand queues the instruction that defines it.

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::lds_code::{Binary, Op, Operand, Phi, Register, Routine, Space, Statement};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::space_behind;
use super::reader::Reader;
use crate::llvm::{Block, Function, Instruction, Value};
use crate::passes::read;

pub struct Slicer<'r, 'a, 'm> {
    pub reader: &'r mut Reader<'a, 'm>,
    pub function: Function<'m>,
    pub is_kernel: bool,
    pub routine: Routine,
    pub blocks: FxHashMap<Block<'m>, u32>,
    pub operands: FxHashMap<Value<'m>, Operand>,
    /// For each alloca, its index among the locals, unless its address escapes.
    pub locals: FxHashMap<Value<'m>, Option<u32>>,
    /// Instructions that are wanted, and have no statements yet.
    pub pending: Vec<Instruction<'m>>,
    wanted: FxHashSet<Instruction<'m>>,
    /// The same for single elements of vectors.
    pub pending_elements: Vec<(Instruction<'m>, u32)>,
    elements: FxHashMap<(Instruction<'m>, u32), Register>,
    /// The statements of the instruction that is being translated.
    pub statements: Vec<Statement>,
    pub phis: FxHashMap<Instruction<'m>, Vec<Phi>>,
    pub done: FxHashMap<Instruction<'m>, Vec<Statement>>,
}

pub fn number(value: u64, bits: u8) -> Operand {
    Operand::Constant { value: value & (u64::MAX >> (64 - bits)), bits, space: Space::Any }
}

impl<'r, 'a, 'm> Slicer<'r, 'a, 'm> {
    pub fn new(reader: &'r mut Reader<'a, 'm>, function: Function<'m>) -> Self {
        Slicer {
            is_kernel: read::role(function) == Role::Kernel,
            reader,
            function,
            routine: Routine::default(),
            blocks: function.blocks().zip(0..).collect(),
            operands: FxHashMap::default(),
            locals: FxHashMap::default(),
            pending: Vec::new(),
            wanted: FxHashSet::default(),
            pending_elements: Vec::new(),
            elements: FxHashMap::default(),
            statements: Vec::new(),
            phis: FxHashMap::default(),
            done: FxHashMap::default(),
        }
    }

    pub fn new_register(&mut self) -> Register {
        self.routine.registers += 1;
        self.routine.registers - 1
    }

    pub fn want(&mut self, instruction: Instruction<'m>) {
        if self.wanted.insert(instruction) {
            self.pending.push(instruction);
        }
    }

    pub fn want_element(&mut self, vector: Instruction<'m>, index: u32) -> Register {
        if let Some(&known) = self.elements.get(&(vector, index)) {
            return known;
        }
        let register = self.new_register();
        self.elements.insert((vector, index), register);
        self.pending_elements.push((vector, index));
        register
    }

    /// A type wider than a register counts as 64 bits. All that is tracked of such a value is whether it is uniform.
    pub fn bits(&self, value: Value<'m>) -> u8 {
        self.reader.whole_bits(value.ty()).unwrap_or(64)
    }

    /// A new operand that is the same in all lanes, and not known.
    pub fn uniform(&mut self, bits: u8, space: Space) -> Operand {
        Operand::Uniform { key: self.new_register(), bits, space }
    }

    pub fn operand(&mut self, value: Value<'m>) -> Operand {
        if let Some(&known) = self.operands.get(&value) {
            return known;
        }
        let bits = self.bits(value);
        let operand = if let Some(instruction) = value.as_instruction() {
            self.want(instruction);
            Operand::Register(self.new_register())
        } else if value.is_undefined() {
            Operand::Poison { bits }
        } else if let Some((value, space)) = self.reader.constant(value, self.function) {
            Operand::Constant { value, bits, space }
        } else {
            self.uniform(bits, space_behind(value))
        };
        self.operands.insert(value, operand);
        operand
    }

    pub fn emit(&mut self, bits: u8, op: Op) -> Operand {
        let result = self.new_register();
        self.statements.push(Statement::Let { result, bits, op });
        Operand::Register(result)
    }

    pub fn add_phi(
        &mut self,
        phi: Instruction<'m>,
        result: Register,
        input: impl Fn(&mut Self, Value<'m>) -> Operand,
    ) {
        let edges = (0..phi.operand_count()).filter_map(|at| Some((phi.incoming_block(at)?, at)));
        let inputs = edges.map(|(from, at)| (self.blocks[&from], input(self, phi.operand(at))));
        let inputs = inputs.sorted_by_key(|input| input.0).collect();
        self.phis.entry(phi).or_default().push(Phi { result, inputs });
    }

    /// Whether it is one integer or pointer that the statements can hold.
    pub fn is_number(&self, value: Value<'m>) -> bool {
        let ty = value.ty();
        (ty.is_integer() || ty.address_space().is_some()) && self.reader.whole_bits(ty).is_some()
    }

    pub fn offset(&mut self, base: Operand, bytes: u64, bits: u8) -> Operand {
        if bytes == 0 { base } else { self.emit(bits, Op::Binary(Binary::Add, base, number(bytes, bits))) }
    }

    /// What tells the results of two instructions apart. Bank conflicts need only what may vary between lanes.
    pub fn distinguishing(&mut self, value: Value<'m>) -> Vec<Operand> {
        let is_for_races = self.reader.is_for_races();
        let operands = value.operands().filter(|operand| is_for_races || operand.as_constant().is_none());
        let operation = value.as_instruction().filter(|_| is_for_races).map(|it| it.traits().operation);
        let key = operation
            .map(|[opcode, predicate, ..]| number(u64::from(opcode) << 32 | u64::from(predicate), 64));
        // Shuffles and insertions start from poison.
        let is_kept = |it: &Operand| !is_for_races || !matches!(it, Operand::Poison { .. });
        operands.map(|operand| self.operand(operand)).filter(is_kept).chain(key).collect()
    }

    pub fn opaque(&mut self, value: Value<'m>) -> Op {
        Op::Opaque(self.distinguishing(value))
    }
}
