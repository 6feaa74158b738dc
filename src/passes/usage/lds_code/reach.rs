//! What each compiled function may do, itself or in its callees.

use std::cell::LazyCell;

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::patterns::{cast_source, is_call_of};
use super::selected::{Body, Selected};
use crate::llvm::{Function, Instruction, Module, Value};
use crate::passes::read;

const AXES: [&str; 3] = ["x", "y", "z"];

type Set<'m> = FxHashSet<Function<'m>>;

pub struct Reach<'m> {
    /// For each function that calls a pointer, what that may hold.
    pointer_targets: FxHashMap<Function<'m>, Vec<Function<'m>>>,
    has_lds_instruction: Set<'m>,
    has_flat_instruction: Set<'m>,
    casts_from_lds: Set<'m>,
    may_read_aperture: Set<'m>,
    reads_axis: [Set<'m>; 3],
    calls_unseen_code: Set<'m>,
}

fn named_callees<'m>(body: &Body<'m>) -> impl Iterator<Item = Option<Function<'m>>> {
    body.callees.iter().map(|&callee| Some(read::named_function(callee?)?.0))
}

fn pointer_targets<'m>(
    module: &Module<'m>,
    selected: &Selected<'m>,
) -> FxHashMap<Function<'m>, Vec<Function<'m>>> {
    let graph = LazyCell::new(|| read::calls(module));
    let escaped = LazyCell::new(|| {
        let callable =
            graph.0.functions.iter_enumerated().filter(|(_, f)| f.escapes && f.role == Role::Callable);
        callable.map(|(id, _)| id).collect_vec()
    });
    let targets = |body: &Body<'m>| {
        let (calls, functions) = &*graph;
        let own = &calls.functions[functions.id(body.function)];
        let unknown = if own.calls_unknown || own.narrowed.is_empty() { &escaped[..] } else { &[] };
        let all = own.narrowed.iter().flat_map(|&list| &calls.targets[list]).chain(unknown);
        (body.function, all.unique().map(|&id| functions.handles[id]).collect())
    };
    selected
        .bodies
        .iter()
        .filter(|body| named_callees(body).any(|callee| callee.is_none()))
        .map(targets)
        .collect()
}

/// Whether the value is a flat pointer to LDS, or a vector of them, made by a cast.
fn is_cast_from_lds(value: Value<'_>) -> bool {
    cast_source(value).map(Value::ty).is_some_and(|ty| {
        ty.vector_elements().map_or(ty, |vector| vector.0).address_space() == Some(LDS_ADDRESS_SPACE)
    })
}

/// Whether the function may learn where LDS lies among flat addresses, and so build a pointer without a cast.
fn may_read_aperture(function: Function<'_>) -> bool {
    function.instructions().filter_map(Instruction::as_call).any(|call| {
        let text = String::from_utf8_lossy(call.callee().assembly()).to_lowercase();
        ["shared_base", "shared_limit", "s_getreg"].iter().any(|word| text.contains(word))
            || ["llvm.amdgcn.s.getreg", "llvm.amdgcn.queue.ptr"]
                .iter()
                .any(|name| is_call_of(call.value(), name))
    })
}

fn casts_from_lds(function: Function<'_>) -> bool {
    let (mut pending, mut seen) = (Vec::new(), FxHashSet::default());
    function.instructions().any(|instruction| {
        pending.push(instruction.value());
        while let Some(value) = pending.pop() {
            if is_cast_from_lds(value) {
                return true;
            }
            let is_composite = |part: &Value<'_>| part.as_constant().is_some_and(|part| part.is_composite());
            pending.extend(value.operands().filter(is_composite).filter(|&part| seen.insert(part)));
        }
        false
    })
}

impl<'m> Reach<'m> {
    pub fn new(module: &Module<'m>, selected: &Selected<'m>) -> Self {
        let pointer_targets = pointer_targets(module, selected);
        let named = selected
            .bodies
            .iter()
            .flat_map(|body| named_callees(body).flatten().map(|to| (to, body.function)));
        let pointed =
            pointer_targets.iter().flat_map(|(&from, targets)| targets.iter().map(move |&to| (to, from)));
        let callers: FxHashMap<_, _> = named.chain(pointed).into_group_map().into_iter().collect();
        let above = |mut pending: Vec<Function<'m>>| {
            let mut found = Set::default();
            while let Some(function) = pending.pop() {
                if found.insert(function) {
                    pending.extend(callers.get(&function).into_iter().flatten());
                }
            }
            found
        };
        let with_access = |is_flat: bool| {
            let bodies = selected
                .bodies
                .iter()
                .filter(|body| body.machine_accesses.iter().any(|part| part.is_flat() == is_flat));
            above(bodies.map(|body| body.function).collect())
        };
        let reading = |axis: &str| {
            let intrinsic = module.find_global(format!("llvm.amdgcn.workitem.id.{axis}").as_bytes());
            let calls =
                intrinsic.and_then(|global| global.as_function()).into_iter().flat_map(Function::calls);
            above(calls.map(|call| call.function()).collect())
        };
        let has_flat_instruction = with_access(true);
        let that = |test: fn(Function<'_>) -> bool| {
            above(
                selected
                    .functions()
                    .filter(|&function| !has_flat_instruction.is_empty() && test(function))
                    .collect(),
            )
        };
        let unseen = callers.keys().filter(|&&function| selected.body(function).is_none());
        Reach {
            has_lds_instruction: with_access(false),
            casts_from_lds: that(casts_from_lds),
            may_read_aperture: that(may_read_aperture),
            has_flat_instruction,
            reads_axis: AXES.map(reading),
            calls_unseen_code: above(unseen.copied().collect()),
            pointer_targets,
        }
    }

    pub fn has_lds_instruction(&self, function: Function<'m>) -> bool {
        self.has_lds_instruction.contains(&function)
    }

    /// Whether a flat instruction may reach LDS. Without a cast, that is only suspected of a kernel that `has_lds`.
    pub fn may_use_flat_lds(&self, kernel: Function<'m>, has_lds: bool) -> bool {
        let is_suspected =
            self.may_read_aperture.contains(&kernel) || self.calls_unseen_code.contains(&kernel);
        self.has_flat_instruction.contains(&kernel)
            && (self.casts_from_lds.contains(&kernel) || has_lds && is_suspected)
    }

    pub fn may_touch_lds(&self, function: Function<'m>) -> bool {
        self.has_lds_instruction(function) || self.has_flat_instruction.contains(&function)
    }

    pub fn reads_axis(&self, kernel: Function<'m>) -> [bool; 3] {
        self.reads_axis
            .each_ref()
            .map(|set| set.contains(&kernel) || self.calls_unseen_code.contains(&kernel))
    }

    pub fn pointer_targets(&self, function: Function<'m>) -> &[Function<'m>] {
        self.pointer_targets.get(&function).map_or(&[], Vec::as_slice)
    }
}
