//! What fills each function's frame, read from the uses of its allocas.

use amdgpu_rs_core::model::frame::{FrameObject, PromotedArray, Reason, Variable};
use amdgpu_rs_core::model::symbol::SourceLine;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{
    Call, Frame, Function, Instruction, Local, MachineCode, Module, Opcode, Slot, StackSlot, Use, Value,
};
use crate::passes::read;

const LDS: u32 = 3;

pub struct Frames<'a, 'm> {
    module: &'a Module<'m>,
    frames: FxHashMap<Function<'m>, &'a Frame<'m>>,
}

/// What the uses of one alloca show.
#[derive(Default)]
struct Evidence<'m> {
    obstacles: Vec<(Reason, Use<'m>)>,
    /// A parameter that is copied into it.
    copied_from: Option<Value<'m>>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn variable(local: &Local<'_>) -> Variable {
    Variable {
        name: Some(text(local.name)).filter(|name| !name.is_empty()),
        source: (local.line != 0).then(|| SourceLine { file: text(local.file), line: local.line }),
    }
}

fn is_by_value(parameter: Value<'_>) -> bool {
    parameter.is_parameter_with("byref") || parameter.is_parameter_with("byval")
}

fn callee_of(user: Instruction<'_>) -> Option<Function<'_>> {
    Some(read::named_function(user.as_call()?.callee())?.0)
}

fn without_casts(mut pointer: Value<'_>) -> Value<'_> {
    while pointer.operation() == Some(Opcode::PointerCast) {
        pointer = pointer.operand(0);
    }
    pointer
}

impl<'m> Evidence<'m> {
    fn of(slot: &StackSlot<'m>) -> Self {
        let (mut evidence, mut seen, mut pending) =
            (Self::default(), FxHashSet::default(), slot.uses.clone());
        while let Some((user, index)) = pending.pop() {
            let opcode = user.opcode();
            let reason = match opcode {
                Opcode::GetElementPtr => user
                    .operands()
                    .skip(1)
                    .any(|step| step.as_constant().is_none())
                    .then_some(Reason::RunTimeIndex),
                Opcode::Phi | Opcode::Select => Some(Reason::ChosenAtRunTime),
                Opcode::PointerCast | Opcode::Freeze | Opcode::IntCompare => None,
                Opcode::Call => user.as_call().and_then(|call| evidence.of_call(call, index)),
                _ if user.address_operand() == Some(index) => user.is_volatile().then_some(Reason::Volatile),
                _ => Some(Reason::AddressEscapes),
            };
            evidence.obstacles.extend(reason.map(|reason| (reason, (user, index))));
            use Opcode::{Freeze, GetElementPtr, Phi, PointerCast, Select};
            if matches!(opcode, GetElementPtr | Phi | Select | PointerCast | Freeze) && seen.insert(user) {
                pending.extend(user.uses());
            }
        }
        evidence
    }

    fn of_call(&mut self, call: Call<'m>, index: u32) -> Option<Reason> {
        let intrinsic = call.callee().as_function().filter(|callee| callee.is_intrinsic());
        let Some(name) = intrinsic.map(|callee| callee.name()) else {
            let attributes = call.attributes_at(Slot::Parameter(index));
            return Some(
                match attributes.split(' ').find(|name| matches!(*name, "byref" | "byval" | "sret")) {
                    Some("sret") => Reason::Returned,
                    Some(_) => Reason::PassedByValue,
                    None => Reason::AddressPassed,
                },
            );
        };
        let copies = name.starts_with(b"llvm.memcpy") || name.starts_with(b"llvm.memmove");
        if copies && index == 0 && is_by_value(without_casts(call.operand(1))) {
            self.copied_from = Some(without_casts(call.operand(1)));
        }
        let has_length = copies || name.starts_with(b"llvm.memset");
        (has_length && call.operand(2).as_constant().is_none()).then_some(Reason::RunTimeIndex)
    }
}

impl<'a, 'm> Frames<'a, 'm> {
    pub fn new(module: &'a Module<'m>, compiled: &'a [MachineCode<'m>]) -> Self {
        Frames { module, frames: compiled.iter().map(|code| (code.function, &code.frame)).collect() }
    }

    /// The optimizer loses the address of a by-value parameter, so it is known by its rank or its size.
    fn by_value_parameter(
        &self,
        function: Function<'m>,
        parameter: Value<'m>,
        bytes: u64,
    ) -> Option<Variable> {
        let locals = self.frames.get(&function)?.locals.iter();
        if let Some(local) = locals.clone().find(|local| local.holder == parameter) {
            return Some(variable(local));
        }
        let named = locals.filter(|local| local.argument > 0).sorted_by_key(|local| local.argument);
        let named = named.dedup_by(|a, b| a.argument == b.argument).collect_vec();
        let by_value = function.parameters().filter(|&other| is_by_value(other)).collect_vec();
        let by_rank =
            by_value.iter().position(|&other| other == parameter).filter(|_| named.len() == by_value.len());
        let local = match by_rank {
            Some(rank) => named[rank],
            None if by_value.len() == 1 => {
                named.into_iter().filter(|local| local.bytes == bytes).exactly_one().ok()?
            }
            None => return None,
        };
        (local.bytes == bytes).then(|| variable(local))
    }

    fn object(&self, function: Function<'m>, slot: &StackSlot<'m>, local: Option<&Local<'m>>) -> FrameObject {
        let evidence = Evidence::of(slot);
        let place = |user: Instruction<'m>| user.source_line().map(|(file, line)| (line, file));
        // Use lists have no fixed order, so ties go by the source.
        let rank = |&(reason, (user, index)): &(Reason, Use<'m>)| {
            (reason, place(user).is_none(), place(user), callee_of(user).map(|callee| callee.name()), index)
        };
        let obstacle = match () {
            _ if slot.bytes == 0 => Err(Reason::RunTimeSize),
            _ if function.has_attribute("optnone") => Err(Reason::Unoptimized),
            _ => evidence.obstacles.iter().copied().min_by_key(rank).ok_or(Reason::Unexplained),
        };
        let (reason, at) = obstacle.map_or_else(|reason| (reason, None), |(reason, at)| (reason, Some(at)));
        let site = at.and_then(|(user, _)| place(user)).map(|(line, file)| SourceLine { file, line });
        let callee = at.and_then(|(user, _)| callee_of(user)).filter(|callee| !callee.is_intrinsic());
        let own_parameter = || self.by_value_parameter(function, evidence.copied_from?, slot.bytes);
        let callees_parameter = || {
            let parameter =
                callee?.parameters().nth(at?.1 as usize).filter(|_| reason == Reason::PassedByValue)?;
            let name = self.by_value_parameter(callee?, parameter, slot.bytes)?.name;
            Some(Variable { name, source: site.clone() })
        };
        let in_ir =
            || Variable { name: Some(slot.alloca.name_text()).filter(|name| !name.is_empty()), source: None };
        FrameObject {
            variable: local
                .map(variable)
                .or_else(own_parameter)
                .or_else(callees_parameter)
                .unwrap_or_else(in_ir),
            is_argument: match local {
                Some(local) => local.argument > 0,
                None => evidence.copied_from.is_some() || reason == Reason::PassedByValue,
            },
            bytes: slot.bytes,
            copies: 1,
            reason,
            site,
            callee: callee.map(|callee| read::symbol(callee.global())),
        }
    }

    pub fn objects(&self, code: &MachineCode<'m>) -> Vec<FrameObject> {
        let Frame { slots, argument_bytes, locals } = &code.frame;
        // Of several variables in one place, the first is the one that the others were copied from or refer to.
        let local_in: FxHashMap<Value<'m>, &Local<'m>> =
            locals.iter().rev().map(|local| (local.holder, local)).collect();
        let mut objects: Vec<FrameObject> = Vec::new();
        let mut listed = FxHashMap::default();
        for slot in slots {
            let local = local_in.get(&slot.alloca).copied();
            let object = self.object(code.function, slot, local);
            let key = local.map(|local| (local.name, local.file, local.line, slot.bytes, object.reason));
            match key
                .map(|key| *listed.entry(key).or_insert(objects.len()))
                .filter(|&index| index < objects.len())
            {
                Some(index) => objects[index].copies += 1,
                None => objects.push(object),
            }
        }
        let rest = code
            .frame_bytes
            .saturating_sub(slots.iter().map(|slot| slot.bytes).sum::<u64>() + argument_bytes);
        // Otherwise the rest is only padding.
        let stores_registers =
            code.spilled.vgprs + code.saved.vgprs + code.saved.agprs > 0 || slots.is_empty();
        let others = [
            (*argument_bytes, Reason::StackArguments),
            (rest * u64::from(stores_registers), Reason::Registers),
        ];
        objects.extend(
            others
                .into_iter()
                .filter(|other| other.0 > 0)
                .map(|(bytes, why)| FrameObject::unnamed(bytes, why)),
        );
        objects
    }

    /// The back end makes these after lowering, so they alone have no address, and names them after their kernel.
    pub fn promoted_arrays(&self) -> FxHashMap<Function<'m>, Vec<PromotedArray>> {
        let address = self.module.metadata_kind("absolute_symbol");
        let mut arrays: FxHashMap<Function<'m>, Vec<PromotedArray>> = FxHashMap::default();
        let candidates = self.module.variables().filter(|array| {
            array.address_space() == LDS && array.linkage().is_local() && array.attachment(address).is_none()
        });
        for array in candidates {
            let Some(kernel) = array.users().find_map(Value::as_instruction).map(Instruction::function)
            else {
                continue;
            };
            let name = array.name();
            let Some(in_ir) = name.strip_prefix(&[&kernel.name(), &b"."[..]].concat()[..]) else { continue };
            let locals = self.frames.get(&kernel).map_or(&[][..], |frame| &frame.locals);
            let is_named = in_ir.first().is_some_and(u8::is_ascii_alphabetic);
            let unknown = || Variable { name: is_named.then(|| text(in_ir)), source: None };
            arrays.entry(kernel).or_default().push(PromotedArray {
                symbol: text(&name),
                variable: locals
                    .iter()
                    .find(|local| local.holder == array.value())
                    .map_or_else(unknown, variable),
                bytes: self.module.size_of(array.value_type()).unwrap_or(0),
                alignment: array.alignment(),
            });
        }
        arrays
    }
}
