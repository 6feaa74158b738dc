//! From a finished compilation to plain data.
//!
//! The machine code says which calls survived. Where it calls a pointer, the IR says what that may hold.

use std::collections::BTreeMap;

use amdgpu_rs_code_object::CodeObject;
use amdgpu_rs_core::model::calls::{Calls, FuncId, Role, TargetsId};
use amdgpu_rs_core::model::processor::Processor;
use amdgpu_rs_core::model::symbol::Symbol;
use amdgpu_rs_core::model::usage::{Assumptions, Body, CallSite, Kernel, Node, Nodes, Own, Program, Quirks};
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::frames::Frames;
use super::{code_object, limits, pressure, quirks};
use crate::llvm::command_line::{self, Flag};
use crate::llvm::{Compilation, Function, Host, MachineCode, Module};
use crate::passes::read::{self, Functions};

/// Gives out the ids of a program's nodes: functions by name, the unknown pointer, then lists of targets.
struct Numbering<'a, 'm> {
    calls: &'a Calls,
    functions: &'a Functions<'m>,
    /// From module order to name order.
    ranks: IndexVec<FuncId, FuncId>,
    unknown_pointer: FuncId,
    lists: IndexVec<TargetsId, FuncId>,
    quirks: Quirks,
}

fn own(code: &MachineCode<'_>, quirks: Quirks) -> Own {
    let saved_vgprs = code.saved.vgprs + code.saved.agprs;
    Own {
        sgprs: code.used.sgprs,
        vgprs: code.used.vgprs.max(if quirks.counts_passed_on_vgprs { code.passed_on_vgprs } else { 0 }),
        agprs: code.used.agprs,
        uses_vcc: code.uses_vcc,
        uses_flat_scratch: code.uses_flat_scratch,
        frame_bytes: code.frame_bytes,
        has_dynamic_alloca: code.has_dynamic_alloca,
        sgpr_spills: code.spilled.sgprs,
        vgpr_spills: code.spilled.vgprs + saved_vgprs,
        saved_vgprs,
    }
}

fn pointer(body: Body, targets: impl IntoIterator<Item = FuncId>) -> Node {
    let calls = targets.into_iter().sorted().map(|callee| CallSite { callee, is_tail: true }).collect();
    Node {
        symbol: Symbol::default(),
        body,
        is_entry: false,
        is_norecurse: false,
        calls_alias: false,
        limits: Default::default(),
        frame: Vec::new(),
        pressure: None,
        parking_agprs: 0,
        calls,
    }
}

impl<'m> Numbering<'_, 'm> {
    fn id(&self, function: Function<'m>) -> FuncId {
        self.ranks[self.functions.id(function)]
    }

    fn call_sites(&self, code: &MachineCode<'m>) -> Vec<CallSite> {
        let in_ir = &self.calls.functions[self.functions.id(code.function)];
        let mut sites = Vec::new();
        let mut pointer_calls_are_tail = None;
        for call in &code.calls {
            let site = |callee| CallSite { callee, is_tail: call.is_tail };
            match call.callee.and_then(read::named_function) {
                Some((callee, true)) => sites.push(site(self.id(callee))),
                Some((callee, false)) => sites.extend([site(self.id(callee)), site(self.unknown_pointer)]),
                None => *pointer_calls_are_tail.get_or_insert(true) &= call.is_tail,
            }
        }
        if let Some(is_tail) = pointer_calls_are_tail {
            let unknown = (in_ir.calls_unknown || in_ir.narrowed.is_empty()).then_some(self.unknown_pointer);
            let pointers = in_ir.narrowed.iter().map(|&list| self.lists[list]).chain(unknown);
            sites.extend(pointers.map(|callee| CallSite { callee, is_tail }));
        }
        sites.into_iter().sorted().dedup().collect()
    }

    fn node(&self, id: FuncId, symbol: Symbol, code: Option<&MachineCode<'m>>, has_failed: bool) -> Node {
        let in_ir = &self.calls.functions[id];
        let call_back = CallSite { callee: self.unknown_pointer, is_tail: false };
        let (body, calls) = match code {
            _ if has_failed => (Body::Failed, Vec::new()),
            Some(code) => (Body::Compiled(own(code, self.quirks)), self.call_sites(code)),
            None => (Body::External, Vec::from_iter(in_ir.calls_unknown.then_some(call_back))),
        };
        let mut callees = code.iter().flat_map(|code| &code.calls).filter_map(|call| call.callee);
        Node {
            symbol,
            body,
            is_entry: in_ir.role != Role::Callable,
            is_norecurse: self.functions.handles[id].has_attribute("norecurse"),
            calls_alias: callees.any(|callee| callee.as_alias().is_some()),
            limits: limits::registers(self.functions.handles[id]),
            frame: Vec::new(),
            pressure: code.and_then(|code| pressure::of(&code.vector_code)),
            parking_agprs: code.map_or(0, MachineCode::parking_agprs),
            calls,
        }
    }
}

/// The nodes, and the node of each compiled function.
fn read_nodes<'m>(
    module: &Module<'m>,
    compiled: &[MachineCode<'m>],
    quirks: Quirks,
    has_failed: &dyn Fn(Function<'_>) -> bool,
) -> (Nodes, Vec<FuncId>) {
    let (calls, functions) = read::calls(module);
    let symbols =
        functions.handles.iter_enumerated().map(|(id, function)| (id, read::symbol(function.global())));
    let by_name: Vec<(FuncId, Symbol)> = symbols.sorted_by(|a, b| a.1.name.cmp(&b.1.name)).collect();
    let mut ranks: IndexVec<FuncId, FuncId> = functions.handles.indices().collect();
    by_name.iter().enumerate().for_each(|(rank, (id, _))| ranks[*id] = FuncId::new(rank));

    let unknown_pointer = FuncId::new(by_name.len());
    let ranked =
        |targets: &Vec<FuncId>| targets.iter().map(|&target| ranks[target]).sorted().collect::<Vec<_>>();
    let distinct = calls.targets.iter().map(ranked).sorted().dedup();
    let list_ids: BTreeMap<Vec<FuncId>, FuncId> =
        distinct.zip(1..).map(|(list, n)| (list, unknown_pointer + n)).collect();
    let lists = calls.targets.iter().map(|targets| list_ids[&ranked(targets)]).collect();
    let numbering = Numbering { calls: &calls, functions: &functions, ranks, unknown_pointer, lists, quirks };

    let code_of: FxHashMap<Function<'m>, &MachineCode<'m>> =
        compiled.iter().map(|code| (code.function, code)).collect();
    let function = |(id, symbol): (FuncId, Symbol)| {
        let handle = functions.handles[id];
        numbering.node(id, symbol, code_of.get(&handle).copied(), has_failed(handle))
    };
    let mut nodes: Nodes = by_name.into_iter().map(function).collect();
    let escaped = calls.functions.iter_enumerated().filter(|(_, f)| f.escapes && f.role == Role::Callable);
    nodes.push(pointer(Body::UnknownPointer, escaped.map(|(id, _)| numbering.ranks[id])));
    nodes.extend(list_ids.into_keys().map(|targets| pointer(Body::KnownPointer, targets)));
    (nodes, compiled.iter().map(|code| numbering.id(code.function)).collect())
}

/// Code objects from version 5 on flag a stack of unknown size, and by default assume nothing.
fn assumptions(code_object_version: u32) -> Assumptions {
    let flag = |flag: Flag<u32>, before_version_5| {
        flag.value().unwrap_or(if code_object_version < 5 { before_version_5 } else { 0 }).into()
    };
    Assumptions {
        call_bytes: flag(command_line::EXTERNAL_CALL_STACK, 16384),
        dynamic_alloca_bytes: flag(command_line::DYNAMIC_OBJECT_STACK, 4096),
    }
}

pub fn read<'m>(
    module: &Module<'m>,
    host: &Host<'_>,
    compilation: Compilation<'m>,
    has_failed: &dyn Fn(Function<'_>) -> bool,
) -> Result<Program, String> {
    let Compilation { functions: compiled, cpu, features, object, mut errors, dropped, .. } = compilation;
    let unreadable = |cause: &dyn ToString| {
        errors
            .first()
            .cloned()
            .unwrap_or_else(|| format!("its code object cannot be read: {}", cause.to_string()))
    };
    let object = CodeObject::parse(&object).map_err(|error| unreadable(&error))?;
    // The back ends differ only in how they count calls.
    let has_calls = compiled.iter().any(|code| !code.calls.is_empty());
    let quirks = if has_calls { quirks::of_back_end(host)? } else { Quirks::default() };
    let (mut nodes, ids) = read_nodes(module, &compiled, quirks, has_failed);
    let frames = Frames::new(module, &compiled);
    for (code, &id) in compiled.iter().zip(&ids) {
        if nodes[id].is_compiled() {
            nodes[id].frame = frames.objects(code);
        }
    }
    let mut promoted = frames.promoted_arrays();
    let kernels: Vec<_> =
        compiled.iter().zip(ids).filter(|(code, _)| read::role(code.function) == Role::Kernel).collect();
    let declared = code_object::declared_by(&object, kernels.iter().map(|(code, _)| code.function.name()))
        .ok_or_else(|| unreadable(&"it does not list the kernels that were compiled"))?;
    let kernels = kernels.into_iter().zip(declared).map(|((code, id), declared)| Kernel {
        id,
        processor: Processor::new(&code.cpu, &code.features),
        declared,
        group_size: limits::group_size(code.function),
        caps_waves: limits::caps_waves(code.function),
        promoted: promoted.remove(&code.function).unwrap_or_default(),
    });
    let kernels: Vec<Kernel> =
        kernels.filter(|kernel| nodes[kernel.id].is_compiled()).sorted_by_key(|kernel| kernel.id).collect();
    for kernel in &kernels {
        if let Body::Compiled(own) = &mut nodes[kernel.id].body {
            own.sgprs = own.sgprs.max(kernel.declared.preloaded_sgprs);
        }
    }
    if let Some(first) = dropped.iter().map(|function| function.symbol()).min() {
        errors.push(format!(
            "this LLVM's back end crashes on unreferenced functions such as {first}, which the report leaves out; \
             run globaldce first"
        ));
    }
    Ok(Program {
        nodes,
        kernels,
        target_id: object.target_id.unwrap_or_default().to_owned(),
        processor: Processor::new(&cpu, &features),
        code_object_version: object.version,
        assumptions: assumptions(object.version),
        quirks,
        back_end_errors: errors
            .iter()
            .map(|error| error.lines().next().unwrap_or("").to_owned())
            .unique()
            .collect(),
    })
}
