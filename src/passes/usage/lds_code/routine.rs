//! Translates the instructions of a function that are wanted, and puts their statements into blocks.

use amdgpu_rs_core::model::lds_code::{
    self as code, Op, Operand, Routine, SiteId, Space, Statement, Terminator,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::constants::space_of;
use super::patterns::is_divergent;
use super::reader::{NO_SITE, Stage};
use super::slicer::Slicer;
use crate::llvm::{Block, Call, Function, Instruction, Opcode, Value};
use crate::passes::read;

/// A load that was moved out of a loop has lost its line, and what uses it is the best hint.
fn first_user(load: Instruction<'_>) -> Option<Value<'_>> {
    let placed = load.value().users().map(|user| (user.source_lines().collect_vec(), user));
    let placed = placed.filter(|(_, user)| user.source_line().is_some());
    placed.min_by(|a, b| a.0.cmp(&b.0)).map(|(_, user)| user)
}

/// What has the line of an access. An instruction that the optimizer made from several has none of its own.
pub fn place_of<'m>(access: Instruction<'m>, pointer: Value<'m>) -> Value<'m> {
    let has_line = |place: &Value<'m>| place.as_instruction().is_some() && place.source_line().is_some();
    [access.value(), pointer]
        .into_iter()
        .find(has_line)
        .or_else(|| first_user(access))
        .unwrap_or(access.value())
}

/// The function that a call is certain to run, with exactly these arguments.
pub fn followed_callee(call: Call<'_>) -> Option<Function<'_>> {
    let (callee, is_final) = read::named_function(call.callee())?;
    let is_plain =
        is_final && call.has_type_of(callee) && call.argument_count() == callee.parameters().count();
    (is_plain && !callee.is_interposable() && !callee.is_declaration()).then_some(callee)
}

impl<'m> Slicer<'_, '_, 'm> {
    pub fn add_parameters(&mut self) {
        for parameter in self.function.parameters() {
            let operand = match (self.is_kernel, space_of(parameter.ty())) {
                (false, _) => Operand::Register(self.new_register()),
                // The host has no flat pointer to LDS.
                (true, Space::Any) if parameter.ty().address_space().is_some() => {
                    self.uniform(64, Space::Elsewhere)
                }
                (true, space) => self.uniform(self.bits(parameter), space),
            };
            self.operands.insert(parameter, operand);
        }
    }

    pub fn call(&mut self, call: Call<'m>, callee: Function<'m>) {
        let callee = self.reader.routine(callee);
        self.routine.callees.push(callee);
        let site = if self.reader.is_for_races() { self.reader.site(call.value()) } else { NO_SITE };
        let mut argument = |value: Value<'m>| match self.is_followed(value) {
            true => self.operand(value),
            false => self.emit(self.bits(value), Op::Unknown),
        };
        let arguments = call.operands().take(call.argument_count()).map(&mut argument).collect();
        let result = self.is_followed(call.value()).then(|| match self.operand(call.value()) {
            Operand::Register(register) => (register, self.bits(call.value())),
            _ => unreachable!("an instruction's operand is a register"),
        });
        self.statements.push(Statement::Call { callee, arguments, result, site });
    }

    /// Whether a value is handed into calls and out of them. Races need every value, to see whether a read is used.
    fn is_followed(&self, value: Value<'m>) -> bool {
        self.is_number(value)
            || self.reader.is_for_races() && self.reader.module.bits_of(value.ty()).is_some()
    }

    fn translate(&mut self, instruction: Instruction<'m>) {
        if let Stage::Selected { reach, .. } = self.reader.stage {
            let callee = instruction.as_call().and_then(|call| Some((call, followed_callee(call)?)));
            if let Some((call, callee)) =
                callee.filter(|&(call, it)| self.is_number(call.value()) || reach.may_touch_lds(it))
            {
                self.call(call, callee);
                if self.is_number(call.value()) {
                    return;
                }
            }
        } else if self.add_effects(instruction) {
            return;
        }
        if instruction.opcode() == Opcode::Store {
            return self.store_to_local(instruction);
        }
        let Operand::Register(result) = self.operand(instruction.value()) else { return };
        if instruction.opcode() == Opcode::Phi {
            return self.add_phi(instruction, result, Self::operand);
        }
        let op = self.operation(instruction);
        self.statements.push(Statement::Let { result, bits: self.bits(instruction.value()), op });
    }

    fn translate_wanted(&mut self) {
        loop {
            if let Some(instruction) = self.pending.pop() {
                self.translate(instruction);
                // Before any statements that cut elements out of the result.
                self.done.entry(instruction).or_default().splice(..0, self.statements.drain(..));
            } else if let Some((vector, index)) = self.pending_elements.pop() {
                self.translate_element(vector, index);
                self.done.entry(vector).or_default().append(&mut self.statements);
            } else {
                return;
            }
        }
    }

    pub fn returned(&self, last: Instruction<'m>) -> Option<Value<'m>> {
        last.operands().next().filter(|&value| last.opcode() == Opcode::Return && self.is_followed(value))
    }

    /// `None` for any other terminator than `br`, `switch`, `ret` and `unreachable`.
    pub fn terminator(&mut self, last: Instruction<'m>) -> Option<Terminator> {
        let targets = last.successors().map(|target| self.blocks[&target]).collect_vec();
        Some(match (&targets[..], last.condition()) {
            (&[first, second], Some(condition)) => Terminator::Branch {
                may_diverge: is_divergent(condition),
                condition: self.operand(condition),
                targets: [first, second],
            },
            (&[target], None) if last.opcode() == Opcode::Branch => Terminator::Jump(target),
            ([_, ..], None) if last.opcode() == Opcode::Branch && self.reader.is_for_races() => {
                Terminator::Switch {
                    value: self.operand(last.operand(0)),
                    cases: last.cases().map(Value::as_u64).collect::<Option<_>>()?,
                    targets,
                }
            }
            ([], _) if last.opcode() == Opcode::Return => {
                Terminator::Return(self.returned(last).map(|v| self.operand(v)))
            }
            ([], _) => Terminator::Unreachable,
            _ => return None,
        })
    }

    /// `ends` has each block's terminator, or is empty. `extra` statements follow those of their instructions.
    pub fn finish(
        mut self,
        ends: Vec<(Terminator, SiteId)>,
        is_needed: impl Fn(Block<'m>) -> bool,
        mut extra: FxHashMap<Instruction<'m>, Vec<Statement>>,
    ) -> Routine {
        let mut prologue = std::mem::take(&mut self.statements);
        self.translate_wanted();
        for (block, (terminator, site)) in self.function.blocks().zip(ends) {
            let statements = std::mem::take(&mut prologue);
            let mut reduced = code::Block { phis: Vec::new(), statements, terminator, site };
            for instruction in block.instructions().take_while(|_| is_needed(block)) {
                if let Some(statements) = self.done.remove(&instruction) {
                    reduced.phis.extend(self.phis.remove(&instruction).into_iter().flatten());
                    reduced.statements.extend(statements);
                }
                reduced.statements.extend(extra.remove(&instruction).into_iter().flatten());
            }
            self.routine.blocks.push(reduced);
        }
        self.routine
    }
}
