//! Reads a function's body for the overlay analysis. Whatever is not recognised counts against sharing.

use amdgpu_rs_core::model::calls::{FuncId, Role};
use amdgpu_rs_core::model::flow::{Action, Block, BlockId, Body, Op, OpId, Operand};
use amdgpu_rs_core::model::lds::VarId;
use amdgpu_rs_core::model::target::{CONSTANT_ADDRESS_SPACE, GLOBAL_ADDRESS_SPACE};
use amdgpu_rs_core::text::starts_with_any;
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::super::survey::Survey;
use crate::llvm::{Call, Function, Host, Instruction, Metadata, MetadataKind, Module, Opcode, Slot, Value};
use crate::passes::read::intrinsics::{Barrier, ONLY_LOOK_AT_POINTERS, barrier};
use crate::passes::read::{bases, named_function, role};

const SAME_IN_THE_WORK_GROUP: [&str; 7] = [
    "workgroup.id.",
    "dispatch.ptr",
    "dispatch.id",
    "implicitarg.ptr",
    "kernarg.segment.ptr",
    "queue.ptr",
    "wavefrontsize",
];
const SAME_IN_THE_WAVE: [&str; 4] = ["readfirstlane", "readlane", "ballot", "wave.id"];
const HARMLESS_ASSEMBLY: [&str; 7] = ["v_", "s_nop", "s_wait", "s_sleep", "s_setprio", ";", "//"];

/// The attributes of a pointer parameter or result that stay true when its bytes are later another variable's.
const LASTING_ATTRIBUTES: &str = "align captures dereferenceable dereferenceable_or_null inreg nocapture nofree \
    nonnull noundef readnone readonly returned writable writeonly";

fn are_lasting(attributes: &str) -> bool {
    attributes.split_whitespace().all(|name| LASTING_ATTRIBUTES.split(' ').any(|lasting| lasting == name))
}

pub struct Reader<'a, 'm> {
    survey: &'a Survey<'m>,
    host: &'a Host<'a>,
    invariant_load: MetadataKind,
    mmra: MetadataKind,
    /// Whether a pointer call may run code with a barrier that the module does not hold.
    may_point_outside: bool,
    /// Variables that code outside the module could name.
    exported: Vec<VarId>,
}

impl<'a, 'm> Reader<'a, 'm> {
    pub fn new(module: &Module<'m>, host: &'a Host<'a>, survey: &'a Survey<'m>) -> Self {
        let is_outside = |(id, function): (FuncId, &Function<'m>)| {
            survey.calls.functions[id].escapes
                && (function.is_declaration() || function.is_interposable())
                && function.has_attribute("convergent")
        };
        let may_point_outside = survey.functions.handles.iter_enumerated().any(is_outside);
        let exported =
            survey.variables.indices().filter(|&v| !survey.variables[v].linkage().is_local()).collect();
        Reader {
            survey,
            host,
            may_point_outside,
            exported,
            invariant_load: module.metadata_kind("invariant.load"),
            mmra: module.metadata_kind("mmra"),
        }
    }

    pub fn body(&self, function: Function<'m>) -> Body {
        let block_ids: FxHashMap<_, BlockId> = function.blocks().zip((0..).map(BlockId::new)).collect();
        let instructions: IndexVec<OpId, Instruction<'m>> = function.instructions().collect();
        let parameter = |(index, value): (usize, Value<'m>)| {
            (value, Operand::Parameter { index, may_point: !value.ty().is_integer() })
        };
        let mut locals: FxHashMap<Value<'m>, Operand> =
            function.parameters().enumerate().map(parameter).collect();
        locals.extend(
            instructions
                .iter_enumerated()
                .map(|(id, instruction)| (instruction.value(), Operand::Result(id))),
        );

        let calls = function.calls().collect_vec();
        let is_exclusive = |(parameter, index): (Value<'m>, u32)| {
            let slot = Slot::Parameter(index);
            parameter.ty().address_space().is_some()
                && !(are_lasting(&function.attributes_at(slot))
                    && calls.iter().all(|call| are_lasting(&call.attributes_at(slot))))
        };
        let exclusive_parameters = function.parameters().zip(0..).positions(is_exclusive).collect();
        let mut body = Body { exclusive_parameters, ..Body::default() };
        for (id, &instruction) in instructions.iter_enumerated() {
            let mut operands = Vec::new();
            for value in instruction.operands() {
                operands
                    .push(locals.get(&value).copied().unwrap_or_else(|| self.constant(value, id, &mut body)));
            }
            let action = match instruction.as_call() {
                Some(call) => self.call(call, id, &mut body),
                None => self.plain(instruction, |index| {
                    instruction.incoming_block(index).map(|block| block_ids[&block])
                }),
            };
            let block = block_ids[&instruction.block()];
            if block == body.blocks.next_idx() {
                body.blocks.push(Block { ops: id.index()..0, successors: Vec::new() });
            }
            body.blocks[block].ops.end = id.index() + 1;
            body.blocks[block].successors.extend(instruction.successors().map(|next| block_ids[&next]));
            // A call that is also a terminator chooses its own way out.
            let is_branching_call =
                instruction.as_call().is_some() && !body.blocks[block].successors.is_empty();
            body.ops.push(Op {
                action: if is_branching_call { Action::Unanalysable } else { action },
                operands,
                block,
            });
        }
        body
    }

    fn constant(&self, value: Value<'m>, user: OpId, body: &mut Body) -> Operand {
        if !self.survey.ids.contains_key(&value) && !self.survey.expansion.is_expanded(value) {
            return Operand::Constant;
        }
        let indices =
            bases(value).filter(|base| base.as_global().is_none()).flat_map(|base| base.operands().skip(1));
        let base = bases(value).last().unwrap_or(value);
        let variable = self.survey.ids.get(&base).copied();
        let others = self.survey.named_by(indices.chain(variable.is_none().then_some(base)));
        body.mangled.extend(others.into_iter().map(|a_use| (a_use.variable, user)));
        variable.map_or(Operand::Constant, Operand::Variable)
    }

    fn plain(&self, instruction: Instruction<'m>, incoming: impl Fn(u32) -> Option<BlockId>) -> Action {
        if let Some(address) = instruction.address_operand().map(|address| address as usize) {
            return Action::Access {
                pointers: address..address + 1,
                is_invariant: self.is_invariant_load(instruction),
            };
        }
        if let Some(fence) = instruction.as_fence() {
            let orders_lds = matches!(fence.scope(), b"" | b"agent" | b"cluster" | b"workgroup")
                && self.covers_lds(instruction);
            return Action::Fence {
                releases: orders_lds && fence.releases,
                acquires: orders_lds && fence.acquires,
            };
        }
        match instruction.opcode() {
            Opcode::GetElementPtr | Opcode::PointerCast | Opcode::Select | Opcode::Freeze => Action::Forward,
            Opcode::Phi => Action::Phi((0..).map_while(incoming).collect()),
            Opcode::IntCompare => Action::Compare,
            Opcode::Arithmetic => Action::Compute,
            Opcode::Return => Action::Return,
            Opcode::Branch => Action::Branch {
                may_diverge: instruction.successors().nth(1).is_some() && self.host.is_divergent(instruction),
            },
            _ => Action::Opaque,
        }
    }

    /// A fence may be limited to some address spaces by tags, of which it has one or a list.
    fn covers_lds(&self, fence: Instruction<'m>) -> bool {
        let Some(tags) = fence.attachment(self.mmra) else { return true };
        let is_local = |tag: Metadata<'m>| {
            let words: Vec<&[u8]> = tag.operands().flatten().map(Metadata::text).collect();
            matches!(words[..], [b"amdgpu-as" | b"amdgpu-synchronize-as", b"local"])
        };
        is_local(tags) || tags.operands().flatten().any(is_local)
    }

    fn is_invariant_load(&self, load: Instruction<'m>) -> bool {
        let cannot_change = |base: Value<'m>| {
            let is_unwritten_argument = || {
                role(load.function()) == Role::Kernel
                    && ["noalias", "readonly"].iter().all(|a| base.is_parameter_with(a))
            };
            base.ty().address_space() == Some(CONSTANT_ADDRESS_SPACE) || is_unwritten_argument()
        };
        // The same address in private memory is another place for each thread.
        let is_shared = |pointer: Value<'m>| pointer.ty().address_space() == Some(GLOBAL_ADDRESS_SPACE);
        load.is_simple_load()
            && (bases(load.operand(0)).any(cannot_change)
                || load.attachment(self.invariant_load).is_some() && is_shared(load.operand(0)))
    }

    fn call(&self, call: Call<'m>, op: OpId, body: &mut Body) -> Action {
        if call.callee().is_inline_asm() {
            let text = String::from_utf8_lossy(call.callee().assembly()).to_lowercase();
            let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
            return if lines.all(|line| starts_with_any(line, &HARMLESS_ASSEMBLY)) {
                Action::Opaque
            } else {
                Action::Unanalysable
            };
        }
        let Some((callee, is_final)) = named_function(call.callee()) else {
            return if self.may_point_outside { Action::Unanalysable } else { Action::Opaque };
        };
        if callee.is_intrinsic() {
            return intrinsic(call, callee);
        }
        let id = self.survey.functions.id(callee);
        let is_known = is_final && !callee.is_declaration() && !callee.is_interposable();
        let copies_argument = callee.parameters().any(|parameter| parameter.is_parameter_with("byval"));
        let passes_only_parameters = callee.parameters().count() == call.argument_count()
            && call.operand_count() as usize == call.argument_count() + 1;
        let claims_result = call.ty().address_space().is_some()
            && !(are_lasting(&callee.attributes_at(Slot::Result))
                && are_lasting(&call.attributes_at(Slot::Result)));
        if is_known
            && call.has_type_of(callee)
            && passes_only_parameters
            && !copies_argument
            && !claims_result
        {
            return Action::Call(id);
        }
        if !is_known && !body.loosely_called.contains(&id) {
            body.mangled.extend(self.exported.iter().map(|&variable| (variable, op)));
        }
        body.loosely_called.push(id);
        if !is_known && callee.has_attribute("convergent") { Action::Unanalysable } else { Action::Opaque }
    }
}

fn intrinsic(call: Call<'_>, callee: Function<'_>) -> Action {
    let name = callee.name_text();
    if starts_with_any(&name, &ONLY_LOOK_AT_POINTERS) {
        return Action::Ignore;
    }
    let Some(name) = name.strip_prefix("llvm.amdgcn.") else {
        return match name.split('.').nth(1) {
            Some("memcpy" | "memmove") => Action::Access { pointers: 0..2, is_invariant: false },
            Some("memset") => Action::Access { pointers: 0..1, is_invariant: false },
            Some("ptrmask" | "launder" | "strip") => Action::Forward,
            _ if callee.has_attribute("speculatable") && !callee.has_attribute("convergent") => {
                Action::Compute
            }
            _ => Action::Opaque,
        };
    };
    match barrier(call, name) {
        Some(Barrier::OfBlock { signals, waits }) => return Action::Barrier { signals, waits },
        Some(Barrier::Other) => return Action::Unanalysable,
        None => {}
    }
    match name {
        _ if starts_with_any(name, &SAME_IN_THE_WORK_GROUP) => Action::Compute,
        _ if starts_with_any(name, &SAME_IN_THE_WAVE) => Action::PerWave,
        _ if name.starts_with("addrspacecast.nonnull") => Action::Forward,
        _ => Action::Opaque,
    }
}
