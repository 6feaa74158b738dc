//! One function, cut down to the statements that its LDS addresses and the branches before them depend on.

use amdgpu_rs_core::model::lds_code::{Access, Routine, Statement, Terminator};
use amdgpu_rs_core::model::symbol::SourceLine;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assembly::is_direct_transfer;
use super::direct_loads::DirectLoad;
use super::reach::Reach;
use super::reader::{NO_SITE, Reader};
use super::routine::{followed_callee, place_of};
use super::selected::{Body, MachineAccess, Selected};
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

impl<'a, 'm> Slicer<'_, 'a, 'm> {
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
    fn add_accesses(&mut self, body: Option<&'a Body<'m>>) -> FxHashMap<Instruction<'m>, Vec<Statement>> {
        let machine_accesses = body.map_or(&[][..], |body| &body.machine_accesses);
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
            let access = self.access_at(name, place_of(origin, pointer).source_lines());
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
    fn add_calls(&mut self, body: Option<&Body<'m>>, reach: &Reach<'m>) -> Vec<Block<'m>> {
        let (mut hidden, mut blocks) = (reach.pointer_targets(self.function).to_vec(), Vec::new());
        let has_calls = body.is_some_and(|body| !body.callees.is_empty());
        for instruction in
            self.function.instructions().take_while(|_| has_calls || !self.is_kernel).collect_vec()
        {
            let call = instruction.as_call();
            let named = call.and_then(|call| Some(read::named_function(call.callee())?.0));
            match (call.and_then(followed_callee), named) {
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

pub fn read<'a, 'm>(
    reader: &mut Reader<'a, 'm>,
    selected: &'a Selected<'m>,
    reach: &Reach<'m>,
    function: Function<'m>,
) -> Routine {
    let (mut slicer, body) = (Slicer::new(reader, function), selected.body(function));
    slicer.add_parameters();
    let accesses = slicer.add_accesses(body);
    let goals = slicer
        .add_calls(body, reach)
        .into_iter()
        .chain(accesses.keys().map(|origin| origin.block()))
        .collect();
    let lasts = function.blocks().map(Block::last).collect_vec();
    let needed = leading_to(goals, &lasts);
    let end = |last: &Instruction<'m>| match needed.contains(&last.block()) {
        true => slicer.terminator(*last),
        false => Some(Terminator::Return(None)),
    };
    let ends: Option<Vec<Terminator>> = lasts.iter().map(end).collect();
    let ends = ends.into_iter().flatten().map(|end| (end, NO_SITE)).collect();
    slicer.finish(ends, |block| needed.contains(&block), accesses)
}
