//! What fills each function's frame, by the names of the source.

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::frame::{FrameObject, PromotedArray, Reason, Variable};
use amdgpu_rs_core::model::symbol::SourceLine;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::frame_uses::{Evidence, callee_of, is_by_value};
use crate::llvm::{
    Computation, Frame, Function, Instruction, Local, MachineCode, Module, StackSlot, Use, Value,
};
use crate::passes::read;

const LDS: u32 = 3;
/// The starts of the names of the functions behind `printf`, `malloc` and `assert`.
const LIBRARY: [&[u8]; 2] = [b"__ockl_", b"__assert"];

pub struct Frames<'a, 'm> {
    module: &'a Module<'m>,
    frames: FxHashMap<Function<'m>, &'a Frame<'m>>,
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

/// Of several variables in one place, the first is the one that the others were copied from or refer to.
fn recorded<'a, 'm>(locals: &[&'a Local<'m>]) -> Option<&'a Local<'m>> {
    locals.iter().copied().find(|local| !local.is_by_line)
}

/// All that have the size, since nothing else tells them apart.
fn one_of<'a, 'm: 'a>(locals: impl IntoIterator<Item = &'a Local<'m>>, bytes: u64) -> Option<Variable> {
    let fitting =
        locals.into_iter().filter(|local| local.bytes == bytes && !local.name.is_empty()).collect_vec();
    let names = fitting.iter().map(|local| text(local.name)).join(" or ");
    Some(Variable { name: Some(names), ..variable(fitting.first()?) })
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
        let locals = self.frames.get(&function)?.locals.iter().filter(|local| !local.is_by_line);
        if let Some(local) = locals.clone().find(|local| local.holder == parameter) {
            return Some(variable(local));
        }
        let named = locals.filter(|local| local.argument > 0).sorted_by_key(|local| local.argument);
        let named = named.dedup_by(|a, b| a.argument == b.argument).collect_vec();
        let by_value = function.parameters().filter(|&other| is_by_value(other)).collect_vec();
        let by_rank =
            by_value.iter().position(|&other| other == parameter).filter(|_| named.len() == by_value.len());
        match by_rank {
            Some(rank) => one_of([named[rank]], bytes),
            None => one_of(named, bytes),
        }
    }

    fn object(&self, function: Function<'m>, slot: &StackSlot<'m>, locals: &[&Local<'m>]) -> FrameObject {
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
        // The optimizer drops the records of scalars.
        let by_line = || one_of(locals.iter().copied().filter(|local| local.argument == 0), slot.bytes);
        let in_ir = || Variable {
            name: Some(slot.alloca.name_text()).filter(|name| !name.is_empty()),
            source: slot
                .alloca
                .as_instruction()
                .and_then(place)
                .map(|(line, file)| SourceLine { file, line }),
        };
        FrameObject {
            variable: recorded(locals)
                .map(variable)
                .or_else(own_parameter)
                .or_else(callees_parameter)
                .or_else(by_line)
                .unwrap_or_else(in_ir),
            is_argument: match recorded(locals) {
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

    /// The back end turns a small array into a vector, and puts that on the stack again where it cannot index it.
    fn temporary(&self, function: Function<'m>, locals: &[Local<'m>], bytes: u64) -> FrameObject {
        let indexed_bytes = |instruction: Instruction<'m>| {
            let index = match instruction.value().computation()? {
                Computation::ExtractElement => 1,
                Computation::InsertElement => 2,
                _ => return None,
            };
            let size = self.module.size_of(instruction.operand(0).ty())?;
            instruction.operand(index).as_constant().is_none().then_some(size)
        };
        // A vector's size is rounded up to a power of two.
        let fits = |size: u64| size.next_power_of_two() == bytes.next_power_of_two();
        let indexings = function.instructions().filter(|&it| indexed_bytes(it).is_some_and(fits));
        let Some(indexing) = indexings.min_by_key(|it| it.source_line().map_or(u32::MAX, |at| at.1)) else {
            return FrameObject::unnamed(bytes, Reason::Unexplained);
        };
        let lost = || locals.iter().filter(|local| local.holder.is_undefined() && fits(local.bytes));
        let nearest = lost().map(|local| local.bytes).min_by_key(|size| size.abs_diff(bytes));
        FrameObject {
            variable: nearest.and_then(|size| one_of(lost(), size)).unwrap_or_default(),
            site: indexing.source_line().map(|(file, line)| SourceLine { file, line }),
            ..FrameObject::unnamed(bytes, Reason::RunTimeIndex)
        }
    }

    pub fn objects(&self, code: &MachineCode<'m>) -> Vec<FrameObject> {
        if code.frame_bytes > 0 && LIBRARY.iter().any(|start| code.function.name().starts_with(start)) {
            return vec![FrameObject::unnamed(code.frame_bytes, Reason::Library)];
        }
        let Frame { slots, temporaries, argument_bytes, locals } = &code.frame;
        let locals_in = locals.iter().into_group_map_by(|local| local.holder);
        let mut objects: Vec<FrameObject> = Vec::new();
        let mut listed = FxHashMap::default();
        for slot in slots {
            let locals = locals_in.get(&slot.alloca).map_or(&[][..], Vec::as_slice);
            let object = self.object(code.function, slot, locals);
            let key =
                recorded(locals).map(|local| (local.name, local.file, local.line, slot.bytes, object.reason));
            match key
                .map(|key| *listed.entry(key).or_insert(objects.len()))
                .filter(|&index| index < objects.len())
            {
                Some(index) => objects[index].copies += 1,
                None => objects.push(object),
            }
        }
        // Each use of a vector may have a place of its own.
        for (count, &bytes) in temporaries.iter().filter(|&&bytes| bytes > 0).sorted().dedup_with_count() {
            objects.push(FrameObject {
                bytes: bytes * count as u64,
                ..self.temporary(code.function, locals, bytes)
            });
        }
        let listed_bytes =
            slots.iter().map(|slot| slot.bytes).chain(temporaries.iter().copied()).sum::<u64>();
        let rest = code.frame_bytes.saturating_sub(listed_bytes + argument_bytes);
        let may_save =
            code.spilled.sgprs > 0 || !code.calls.is_empty() || read::role(code.function) != Role::Kernel;
        let rest = match (code.spilled.vgprs + code.saved.vgprs + code.saved.agprs, objects.is_empty()) {
            (1.., _) => (rest, Reason::Registers),
            (0, true) => (rest, if may_save { Reason::Registers } else { Reason::Unexplained }),
            // The rest is only padding.
            (0, false) => (0, Reason::Unexplained),
        };
        let others = [(*argument_bytes, Reason::StackArguments), rest];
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
                    .find(|local| local.holder == array.value() && !local.is_by_line)
                    .map_or_else(unknown, variable),
                bytes: self.module.size_of(array.value_type()).unwrap_or(0),
                alignment: array.alignment(),
            });
        }
        arrays
    }
}
