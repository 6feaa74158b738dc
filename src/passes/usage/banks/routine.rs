//! One function, cut down to the statements that its LDS addresses and the branches before them depend on.

use amdgpu_rs_core::model::lds_code::{
    self as code, Access, Op, Operand, Routine, Space, Statement, Terminator,
};
use amdgpu_rs_core::model::symbol::SourceLine;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assembly::is_direct_transfer;
use super::constants::space_of;
use super::direct_loads::DirectLoad;
use super::patterns::is_divergent;
use super::reader::Reader;
use super::selected::MachineAccess;
use super::slicer::Slicer;
use crate::llvm::{Block, Call, Function, Instruction, Opcode, Value};
use crate::passes::read;

/// Which instructions of a block go through a pointer.
type Users<'m> = FxHashMap<(Block<'m>, Value<'m>), Vec<Instruction<'m>>>;

fn pointer_users<'m>(function: Function<'m>) -> Users<'m> {
    let mut users = Users::default();
    for block in function.blocks() {
        for instruction in block.instructions() {
            let is_intrinsic =
                |call: &Call<'_>| call.callee().as_function().is_some_and(Function::is_intrinsic);
            let arguments =
                instruction.as_call().filter(is_intrinsic).map_or(0, |call| call.argument_count() as u32);
            for index in instruction.address_operand().into_iter().chain(0..arguments) {
                users.entry((block, instruction.operand(index))).or_default().push(instruction);
            }
        }
    }
    users
}

/// The IR instruction that an access was selected from. There is none if the back end moved it to another block, where other
/// lanes may run it.
fn origin<'m>(machine_access: &MachineAccess<'m>, users: &Users<'m>) -> Option<Instruction<'m>> {
    let other_way = if machine_access.loads { Opcode::Store } else { Opcode::Load };
    let alike = users
        .get(&(machine_access.block?, machine_access.address?.0))?
        .iter()
        .filter(|user| user.opcode() != other_way);
    let is_elsewhere =
        |user: &Instruction<'m>| user.source_line().map_or(0, |at| at.1) != machine_access.line;
    alike.copied().min_by_key(|user| machine_access.line != 0 && is_elsewhere(user))
}

/// A load that was moved out of a loop has lost its line, and what uses it is the best hint.
fn first_user(load: Instruction<'_>) -> Option<Value<'_>> {
    let placed = load.value().users().map(|user| (user.source_lines().collect_vec(), user));
    let placed = placed.filter(|(_, user)| user.source_line().is_some());
    placed.min_by(|a, b| a.0.cmp(&b.0)).map(|(_, user)| user)
}

impl<'a, 'm> Slicer<'_, 'a, 'm> {
    fn add_parameters(&mut self) {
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

    /// The function that a call is certain to run, with exactly these arguments.
    fn followed_callee(&self, call: Call<'m>) -> Option<Function<'m>> {
        let (callee, is_final) = read::named_function(call.callee())?;
        let is_plain =
            is_final && call.has_type_of(callee) && call.argument_count() == callee.parameters().count();
        (is_plain && !callee.is_interposable() && self.reader.selected.body(callee).is_some())
            .then_some(callee)
    }

    fn call(&mut self, call: Call<'m>, callee: Function<'m>) {
        let callee = self.reader.routine(callee);
        self.routine.callees.push(callee);
        let mut argument =
            |value: Value<'m>| match value.ty().is_integer() || value.ty().address_space().is_some() {
                true => self.operand(value),
                false => self.emit(self.bits(value), Op::Unknown),
            };
        let arguments = call.operands().take(call.argument_count()).map(&mut argument).collect();
        let result = self.returns_number(call.value()).then(|| match self.operand(call.value()) {
            Operand::Register(register) => (register, self.bits(call.value())),
            _ => unreachable!("an instruction's operand is a register"),
        });
        self.statements.push(Statement::Call { callee, arguments, result });
    }

    fn returns_number(&self, value: Value<'m>) -> bool {
        (value.ty().is_integer() || value.ty().address_space().is_some())
            && self.reader.whole_bits(value.ty()).is_some()
    }

    fn translate(&mut self, instruction: Instruction<'m>) {
        let callee = instruction.as_call().and_then(|call| Some((call, self.followed_callee(call)?)));
        let callee = callee
            .filter(|&(call, f)| self.returns_number(call.value()) || self.reader.reach.may_touch_lds(f));
        if let Some((call, callee)) = callee {
            self.call(call, callee);
            if self.returns_number(call.value()) {
                return;
            }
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

    /// `lines` go from where it is written outwards. Its other fields are for the caller to fill in.
    fn access_at(&mut self, instruction: &'a str, lines: impl Iterator<Item = (String, u32)>) -> Access {
        let lines = lines.filter(|at| at.1 != 0).map(|(file, line)| SourceLine { file, line }).collect_vec();
        let users = lines.iter().min_by_key(|at| (at.is_in_system_header(), at.is_in_header()));
        let mut position = |at: Option<&SourceLine>| at.map(|at| self.reader.lines.position(at.clone()));
        Access {
            source: position(lines.first()),
            inlined_at: position(lines.last().filter(|_| lines.len() > 1)),
            users_line: position(users),
            instruction: self.reader.instructions.position(instruction),
            bytes: 1,
            align: 1,
            is_traced: false,
            is_direct: false,
        }
    }

    /// Lists the accesses, and returns the statements that run them.
    fn add_accesses(&mut self) -> FxHashMap<Instruction<'m>, Vec<Statement>> {
        let machine_accesses =
            self.reader.selected.body(self.function).map_or(&[][..], |body| &body.machine_accesses);
        let users = if machine_accesses.is_empty() { Users::default() } else { pointer_users(self.function) };
        let transfers = machine_accesses.iter().filter(|it| is_direct_transfer(&it.name)).count();
        let instructions = self.function.instructions().take_while(|_| transfers > 0);
        // Unless the calls account for every transfer, all stay untraced.
        let loads =
            Some(instructions.filter_map(DirectLoad::of).collect_vec()).filter(|all| all.len() == transfers);
        let mut statements: FxHashMap<Instruction<'m>, Vec<Statement>> = FxHashMap::default();
        let mut run = |this: &mut Self, origin, access: Access, address| {
            this.statements.push(Statement::Access(this.routine.accesses.len() as u32, address));
            this.routine.accesses.push(Access { is_traced: true, ..access });
            statements.entry(origin).or_default().append(&mut this.statements);
        };
        for machine_access in
            machine_accesses.iter().filter(|it| loads.is_none() || !is_direct_transfer(&it.name))
        {
            let MachineAccess { name, bytes, align, location, .. } = machine_access;
            let Some((origin, (pointer, offset))) =
                origin(machine_access, &users).zip(machine_access.address)
            else {
                let access = self.access_at(name, location.source_lines());
                self.routine.accesses.push(Access { bytes: *bytes, align: *align, ..access });
                continue;
            };
            // An instruction that the optimizer made from several has no line of its own.
            let place = [origin.value(), pointer]
                .into_iter()
                .filter(|place| place.as_instruction().is_some())
                .find(|place| place.source_line().is_some())
                .or_else(|| first_user(origin));
            let access = self.access_at(name, place.into_iter().flat_map(Value::source_lines));
            let base = self.operand(pointer);
            let address = self.offset(base, offset as u64, self.bits(pointer));
            run(self, origin, Access { bytes: *bytes, align: *align, ..access }, address);
        }
        for load in loads.iter().flatten() {
            let (access, address) =
                (self.access_at("direct load", load.call.source_lines()), load.address(self));
            run(self, load.call, Access { bytes: load.bytes, is_direct: true, ..access }, address);
        }
        statements
    }

    /// Queues the calls that may lead to LDS. Returns their blocks, and the blocks that return a number.
    fn add_calls(&mut self) -> Vec<Block<'m>> {
        let (reach, mut blocks) = (self.reader.reach, Vec::new());
        let mut hidden = reach.pointer_targets(self.function).to_vec();
        let has_calls = self.reader.selected.body(self.function).is_some_and(|body| !body.callees.is_empty());
        for instruction in
            self.function.instructions().take_while(|_| has_calls || !self.is_kernel).collect_vec()
        {
            let call = instruction.as_call();
            let named = call.and_then(|call| Some(read::named_function(call.callee())?.0));
            match (call.and_then(|call| self.followed_callee(call)), named) {
                (Some(callee), _) if reach.may_touch_lds(callee) => {
                    self.want(instruction);
                    blocks.push(instruction.block());
                }
                (None, Some(callee)) => hidden.push(callee),
                _ => blocks.extend(self.returned(instruction).map(|_| instruction.block())),
            }
        }
        let hidden = hidden.into_iter().filter(|&callee| reach.may_touch_lds(callee)).unique();
        self.routine.unfollowed_callees = hidden.map(|callee| self.reader.routine(callee)).collect();
        blocks
    }

    fn returned(&self, last: Instruction<'m>) -> Option<Value<'m>> {
        last.operands().next().filter(|&value| last.opcode() == Opcode::Return && self.returns_number(value))
    }

    /// `None` for any other terminator than `br`, `ret` and `unreachable`. The back end has lowered `switch` by now.
    fn terminator(&mut self, last: Instruction<'m>) -> Option<Terminator> {
        let targets = last.successors().map(|target| self.blocks[&target]).collect_vec();
        Some(match (&targets[..], last.condition()) {
            (&[first, second], Some(condition)) => Terminator::Branch {
                may_diverge: is_divergent(condition),
                condition: self.operand(condition),
                targets: [first, second],
            },
            (&[target], None) => Terminator::Jump(target),
            ([], _) if last.opcode() == Opcode::Return => {
                Terminator::Return(self.returned(last).map(|v| self.operand(v)))
            }
            ([], _) => Terminator::Unreachable,
            _ => return None,
        })
    }
}

/// The blocks from which one of these can be reached.
fn leading_to<'m>(mut pending: Vec<Block<'m>>, ends: &[Instruction<'m>]) -> FxHashSet<Block<'m>> {
    let mut sources: FxHashMap<Block<'m>, Vec<Block<'m>>> = FxHashMap::default();
    for last in ends {
        last.successors().for_each(|target| sources.entry(target).or_default().push(last.block()));
    }
    let mut found = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(sources.get(&block).into_iter().flatten());
        }
    }
    found
}

pub fn read<'m>(reader: &mut Reader<'_, 'm>, function: Function<'m>) -> Routine {
    let mut slicer = Slicer::new(reader, function);
    slicer.add_parameters();
    let mut accesses = slicer.add_accesses();
    let goals = slicer.add_calls().into_iter().chain(accesses.keys().map(|origin| origin.block())).collect();
    let lasts = function.blocks().map(Block::last).collect_vec();
    let needed = leading_to(goals, &lasts);
    let end = |last: &Instruction<'m>| match needed.contains(&last.block()) {
        true => slicer.terminator(*last),
        false => Some(Terminator::Return(None)),
    };
    let ends: Option<Vec<Terminator>> = lasts.iter().map(end).collect();
    slicer.translate_wanted();

    for (block, end) in function.blocks().zip(ends.unwrap_or_default()) {
        let mut reduced = code::Block { terminator: end, ..code::Block::default() };
        for instruction in block.instructions().take_while(|_| needed.contains(&block)) {
            if let Some(statements) = slicer.done.remove(&instruction) {
                reduced.phis.extend(slicer.phis.remove(&instruction).into_iter().flatten());
                reduced.statements.extend(statements);
            }
            reduced.statements.extend(accesses.remove(&instruction).into_iter().flatten());
        }
        slicer.routine.blocks.push(reduced);
    }
    slicer.routine
}
