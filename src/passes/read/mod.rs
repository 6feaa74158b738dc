//! The one walk from a module's instructions to its calls.

mod escape;
pub mod intrinsics;
mod targets;

use amdgpu_rs_core::model::calls::{Calls, FuncId, FunctionCalls, Role};
use amdgpu_rs_core::model::symbol::{SourceLine, Symbol};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::llvm::{self, Call, Function, Global, Instruction, Module, Opcode, Value};
use targets::Narrower;

/// The table between ids and handles.
pub struct Functions<'m> {
    pub handles: IndexVec<FuncId, Function<'m>>,
    ids: FxHashMap<Function<'m>, FuncId>,
}

impl<'m> Functions<'m> {
    pub fn id(&self, function: Function<'m>) -> FuncId {
        self.ids[&function]
    }
}

/// What a report calls a global.
pub fn name(global: Global<'_>) -> String {
    let name = Some(global.name_text()).filter(|name| !name.is_empty());
    name.unwrap_or_else(|| global.symbol().trim_start_matches('@').to_owned())
}

/// How a global is shown to people. Demangling is slow, so ask only for what will be shown.
pub fn symbol(global: Global<'_>) -> Symbol {
    let name = name(global);
    let source = global.source_line().map(|(file, line)| SourceLine { file, line });
    Symbol { demangled: llvm::demangle(name.as_bytes()), name, source }
}

pub fn role(function: Function<'_>) -> Role {
    // The numbers of `llvm::CallingConv`, which are part of the bitcode format.
    const SPIR_KERNEL: u32 = 76;
    const AMDGPU_KERNEL: u32 = 91;
    const SHADERS: [u32; 7] = [87, 88, 89, 90, 93, 95, 96];
    match function.calling_convention() {
        SPIR_KERNEL | AMDGPU_KERNEL => Role::Kernel,
        convention if SHADERS.contains(&convention) => Role::Shader,
        _ => Role::Callable,
    }
}

fn without_calls(function: Function<'_>) -> FunctionCalls {
    FunctionCalls { role: role(function), is_defined: !function.is_declaration(), ..FunctionCalls::default() }
}

fn number_functions<'m>(module: &Module<'m>) -> Functions<'m> {
    let handles: IndexVec<FuncId, Function<'m>> = module.functions().collect();
    let ids = handles.iter_enumerated().map(|(id, &function)| (function, id)).collect();
    Functions { handles, ids }
}

/// The functions as if none called another, for when the walk could not change the answer.
pub fn roles<'m>(module: &Module<'m>) -> (Calls, Functions<'m>) {
    let functions = number_functions(module);
    let summaries = functions.handles.iter().copied().map(without_calls).collect();
    (Calls { functions: summaries, targets: IndexVec::new() }, functions)
}

pub fn calls<'m>(module: &Module<'m>) -> (Calls, Functions<'m>) {
    let functions = number_functions(module);
    let may_call_back =
        functions.handles.iter().map(|f| f.is_declaration() && !f.has_attribute("nocallback"));
    let mut reader = Reader {
        functions: &functions,
        may_call_back: may_call_back.collect(),
        narrower: Narrower::new(module, &functions),
    };
    let summaries = functions.handles.indices().map(|id| reader.summarize(id)).collect();
    (Calls { functions: summaries, targets: reader.narrower.finish() }, functions)
}

fn calls_its_first_argument(intrinsic: Function<'_>) -> bool {
    let name = intrinsic.name();
    name.starts_with(b"llvm.amdgcn.call.whole.wave") || name.starts_with(b"llvm.amdgcn.cs.chain")
}

struct Reader<'a, 'm> {
    functions: &'a Functions<'m>,
    may_call_back: IndexVec<FuncId, bool>,
    narrower: Narrower<'a, 'm>,
}

impl<'m> Reader<'_, 'm> {
    fn summarize(&mut self, id: FuncId) -> FunctionCalls {
        let function = self.functions.handles[id];
        let mut summary = without_calls(function);
        if function.is_intrinsic() {
            return summary;
        }
        summary.calls_unknown = self.may_call_back[id];
        (summary.escapes, summary.is_address_taken) = escape::classify(function);
        for call in function.instructions().filter_map(Instruction::as_call) {
            self.add_call(&mut summary, call);
        }
        for callees in [&mut summary.direct, &mut summary.renamed] {
            callees.sort_unstable();
            callees.dedup();
        }
        summary.narrowed.sort_unstable();
        summary.narrowed.dedup();
        summary
    }

    /// Inline assembly and intrinsics call nothing, unless they are handed a function.
    fn add_opaque_code(&mut self, summary: &mut FunctionCalls, call: Call<'m>, calls_first_argument: bool) {
        summary.has_opaque_code = true;
        for (index, argument) in call.operands().take(call.argument_count()).enumerate() {
            if named_function(argument).is_some() || calls_first_argument && index == 0 {
                summary.add_pointer_call(self.narrower.trace(argument));
            }
        }
    }

    fn add_call(&mut self, summary: &mut FunctionCalls, call: Call<'m>) {
        let callee = call.callee();
        if let Some(function) = callee.as_function().filter(|&function| call.has_type_of(function)) {
            let id = self.functions.id(function);
            if function.is_intrinsic() {
                if self.may_call_back[id] {
                    self.add_opaque_code(summary, call, calls_its_first_argument(function));
                }
            } else {
                summary.direct.push(id);
            }
        } else if callee.is_inline_asm() {
            self.add_opaque_code(summary, call, false);
        } else if let Some((function, is_final)) = named_function(callee) {
            summary.renamed.push(self.functions.id(function));
            summary.calls_unknown |= !is_final;
        } else {
            summary.add_pointer_call(self.narrower.targets_of(call));
        }
    }
}

pub fn has_pointer_call(function: Function<'_>) -> bool {
    let mut callees = function.instructions().filter_map(Instruction::as_call).map(Call::callee);
    callees.any(|callee| callee.as_constant().is_none() && !callee.is_inline_asm())
}

/// The function behind any aliases and casts, and whether no linker can redirect those aliases.
pub fn named_function(mut value: Value<'_>) -> Option<(Function<'_>, bool)> {
    let mut is_final = true;
    loop {
        if let Some(alias) = value.as_alias() {
            is_final &= !alias.is_interposable();
            value = alias.aliasee().value();
        } else if value.as_constant().is_some() && value.operation() == Some(Opcode::PointerCast) {
            value = value.operand(0);
        } else {
            return Some((value.as_function()?, is_final));
        }
    }
}

/// What a pointer is based on, through aliases, GEPs and casts. Unreachable code may loop, hence the bound.
pub fn bases(pointer: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let step = |pointer: &Value<'_>| {
        pointer.as_alias().is_some()
            || matches!(pointer.operation(), Some(Opcode::GetElementPtr | Opcode::PointerCast))
    };
    std::iter::successors(Some(pointer), move |pointer| step(pointer).then(|| pointer.operand(0))).take(64)
}
