//! Carries a plan out. Nothing here can fail.

use std::hash::{Hash, Hasher};

use amdgpu_rs_core::model::calls::{FuncId, Role};
use amdgpu_rs_core::model::lds::{KernelId, VarId};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::plan::lds::{Plan, Problem, Route, Shape};
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::accesses::{self, Root};
use super::overlay::Overlay;
use super::storage::{Pointer, Storage, alignment_at, numeric_pointer};
use super::survey::{LAYOUT_ATTRIBUTE, SIZE_ATTRIBUTE, Survey};
use super::{claims, debug_info, reserved_names};
use crate::llvm::{Builder, Constant, Function, GlobalVar, Instruction, Module, Opcode, UsedList, Value};

const NO_KERNEL_ID: &str = "amdgpu-no-lds-kernel-id";

pub fn apply<'m>(
    module: &Module<'m>,
    survey: &Survey<'m>,
    problem: &Problem<'_>,
    plan: &Plan,
    overlay: &Overlay<'m>,
) {
    name_kernels(survey, plan);
    reserved_names::move_aside(module, survey);
    claims::withdraw_about_objects(module);
    let storage = Storage::create(module, survey, plan);
    let rewriter = Rewriter {
        module,
        survey,
        plan,
        storage: &storage,
        table_aligns: table_aligns(survey, plan),
        regions: overlay.merge_regions(problem, plan),
    };
    rewriter.rewrite_all(problem);
    pass_kernel_ids(survey, problem, plan);
    mark_layout(survey, problem, plan);
    let anchor = debug_info::relocate(module, survey, problem, plan);

    let mut lowered: FxHashSet<VarId> =
        plan.routes.indices().filter(|&v| plan.routes[v] != Route::Unchanged).collect();
    lowered.extend(plan.frames.iter().flat_map(|frame| &frame.block.members).map(|member| member.variable));
    let is_lowered = |entry: Constant<'m>| {
        survey.named_by([entry.value()].into_iter()).iter().any(|a_use| lowered.contains(&a_use.variable))
    };
    let kept_alive = storage.module_area.iter().map(|area| area.global).chain(anchor);
    module.update_used(UsedList::Linker, is_lowered, &[]);
    module.update_used(UsedList::Compiler, is_lowered, &kept_alive.map(|kept| kept.global()).collect_vec());
    erase_unused(module, survey);
}

/// The back end finds a kernel's symbols by its name, and writes broken metadata if it has none.
fn name_kernels(survey: &Survey<'_>, plan: &Plan) {
    let with_lds =
        plan.frames.iter_enumerated().filter(|(_, frame)| frame.size > 0 || frame.dynamic_align.is_some());
    for kernel in with_lds.map(|(kernel, _)| survey.kernel(kernel)).filter(|kernel| kernel.name().is_empty())
    {
        kernel.set_name(b"__unnamed_kernel");
    }
}

/// Read from the frames, since a row of the table may serve other variables in other kernels.
fn table_aligns(survey: &Survey<'_>, plan: &Plan) -> FxHashMap<VarId, u64> {
    let mut aligns = FxHashMap::default();
    let held = plan.frames.iter().flat_map(|frame| frame.block.addresses());
    for (variable, address) in held.filter(|&(variable, _)| plan.routes[variable] == Route::Table) {
        let align = aligns.entry(variable).or_insert(survey.lds.variables[variable].wide_align);
        *align = alignment_at(address, *align);
    }
    aligns
}

struct Rewriter<'a, 'm> {
    module: &'a Module<'m>,
    survey: &'a Survey<'m>,
    plan: &'a Plan,
    storage: &'a Storage<'m>,
    /// The alignment that a looked-up variable has in all its kernels.
    table_aligns: FxHashMap<VarId, u64>,
    regions: IndexVec<VarId, VarId>,
}

/// What takes a variable's place in one function.
#[derive(Clone, Copy)]
struct Replacement<'m> {
    value: Value<'m>,
    /// `None` if nothing may be claimed about accesses through it.
    align: Option<u64>,
}

impl<'m> From<Pointer<'m>> for Replacement<'m> {
    fn from(pointer: Pointer<'m>) -> Self {
        Replacement { value: pointer.value.value(), align: Some(pointer.align) }
    }
}

/// Look-ups in one function. They sit at its entry, and so dominate every use.
struct LookUps<'m> {
    builder: Builder<'m>,
    kernel_id: Value<'m>,
    dynamic: Option<Value<'m>>,
}

impl<'m> LookUps<'m> {
    fn new(module: &Module<'m>, function: Function<'m>) -> Self {
        let place = function.instructions().find(|instruction| instruction.opcode() != Opcode::Alloca);
        let builder = Builder::before(module, place.expect("a block ends in a terminator"), None);
        LookUps {
            kernel_id: builder.call_intrinsic("llvm.amdgcn.lds.kernel.id", None),
            builder,
            dynamic: None,
        }
    }

    fn load(&self, module: &Module<'m>, table: Option<GlobalVar<'m>>, column: Option<u32>) -> Value<'m> {
        let (table, cell) = (table.expect("a variable that is looked up has a table"), module.int_type(32));
        let mut indices = vec![cell.int(0).value(), self.kernel_id];
        indices.extend(column.map(|column| cell.int(column.into()).value()));
        let address = self
            .builder
            .load(cell, self.builder.element_address(table.value_type(), table.value(), &indices));
        self.builder.int_to_pointer(address, module.pointer_type(LDS_ADDRESS_SPACE))
    }
}

impl<'m> Rewriter<'_, 'm> {
    fn rewrite_all(&self, problem: &Problem<'_>) {
        for function in
            self.survey.users.indices().filter(|&f| self.survey.calls.functions[f].role == Role::Callable)
        {
            let mut look_ups = None;
            self.rewrite(function, |variable| self.in_function(function, variable, &mut look_ups));
        }
        for (id, kernel) in self.survey.lds.kernels.iter_enumerated() {
            self.rewrite(kernel.function, |variable| {
                match self.storage.dynamic_declarations.get(&variable) {
                    Some(declaration) => Some(Replacement { value: declaration.value(), align: None }),
                    None => self.in_kernel(id, variable).map(Replacement::from),
                }
            });
            self.reserve(id, problem.reach(self.plan.precision)[id].through_functions().next().is_some());
        }
    }

    fn rewrite(&self, function: FuncId, mut replace: impl FnMut(VarId) -> Option<Replacement<'m>>) {
        let users = &self.survey.users[function];
        let expanded = self.survey.expansion.apply(self.module, users);
        let mut replacements = FxHashMap::default();
        let mut roots = Vec::new();
        for &user in users.iter().chain(&expanded) {
            for (operand, value) in (0..).zip(user.operands()) {
                let Some(&variable) = self.survey.ids.get(&value) else { continue };
                let Some(replacement) = *replacements.entry(variable).or_insert_with(|| replace(variable))
                else {
                    continue;
                };
                user.set_operand(operand, replacement.value);
                roots.extend(replacement.align.map(|align| Root {
                    user,
                    operand,
                    align,
                    region: self.regions[variable],
                }));
            }
        }
        accesses::refine(self.module, roots);
        let is_null =
            |replacement: &Replacement<'m>| replacement.value.as_constant().is_some_and(Constant::is_null);
        if replacements.values().flatten().any(is_null) {
            claims::withdraw_nonnull(self.survey.functions.handles[function]);
        }
    }

    fn in_kernel(&self, kernel: KernelId, variable: VarId) -> Option<Pointer<'m>> {
        let own = self.storage.kernel_areas[kernel].as_ref();
        own.and_then(|area| area.member(self.module, variable)).or_else(|| match self.plan.routes[variable] {
            Route::Module => self.storage.module_area.as_ref()?.member(self.module, variable),
            Route::Fixed(address) => own.map(|frame| frame.at(self.module, address)),
            _ => None,
        })
    }

    fn in_function(
        &self,
        function: FuncId,
        variable: VarId,
        look_ups: &mut Option<LookUps<'m>>,
    ) -> Option<Replacement<'m>> {
        let (module, storage) = (self.module, self.storage);
        let start_look_ups = || LookUps::new(module, self.survey.functions.handles[function]);
        Some(match self.plan.routes[variable] {
            Route::Unchanged => return None,
            Route::Unreachable => {
                Replacement { value: numeric_pointer(module, 0, 1).value.value(), align: None }
            }
            Route::Module => storage.module_area.as_ref()?.member(module, variable)?.into(),
            Route::Kernel(kernel) => self.in_kernel(kernel, variable)?.into(),
            Route::Fixed(address) => {
                numeric_pointer(module, address, self.survey.lds.variables[variable].wide_align).into()
            }
            Route::Table => {
                let column = Some(self.plan.tables.columns[&variable]);
                let value =
                    look_ups.get_or_insert_with(start_look_ups).load(module, storage.offset_table, column);
                Replacement { value, align: self.table_aligns.get(&variable).copied() }
            }
            Route::DynamicTable => {
                let look_ups = look_ups.get_or_insert_with(start_look_ups);
                let value =
                    look_ups.dynamic.unwrap_or_else(|| look_ups.load(module, storage.dynamic_table, None));
                look_ups.dynamic = Some(value);
                Replacement { value, align: None }
            }
        })
    }

    /// Tells the back end about the kernel's frame. Its promotion of allocas to LDS ignores the size
    /// attribute and counts the globals that the body names, hence the markers.
    fn reserve(&self, kernel: KernelId, has_callees_with_lds: bool) {
        let (function, frame, storage) =
            (self.survey.kernel(kernel), &self.plan.frames[kernel], self.storage);
        let own = storage.kernel_areas[kernel].as_ref().filter(|_| has_callees_with_lds);
        let shared = storage.module_area.as_ref().filter(|_| frame.carries_module_block);
        let marked = storage.dynamic_symbols[kernel]
            .into_iter()
            .chain(own.into_iter().chain(shared).map(|area| area.global));
        if let Some(first) = function.instructions().next() {
            let builder = Builder::before(self.module, first, None);
            marked.for_each(|global| {
                _ = builder.call_intrinsic("llvm.donothing", Some(("ExplicitUse", global.value())))
            });
        }
        match (frame.size, frame.dynamic_align) {
            (0, _) => {}
            (size, None) => function.set_string_attribute(SIZE_ATTRIBUTE, &size.to_string()),
            (size, Some(_)) => function.set_string_attribute(SIZE_ATTRIBUTE, &format!("{size},{size}")),
        }
        if let Some(id) = self.plan.tables.ids[kernel] {
            function.attach(
                self.module.metadata_kind("llvm.amdgcn.lds.kernel.id"),
                self.module.number_node(&[id.into()]),
            );
        }
    }
}

/// The id is passed down a call only if neither end, nor the call itself, claims to do without it.
fn pass_kernel_ids(survey: &Survey<'_>, problem: &Problem<'_>, plan: &Plan) {
    if plan.tables.rows.is_empty() {
        return;
    }
    let readers = problem.function_uses().filter(|(_, a_use)| plan.routes[a_use.variable].is_look_up());
    let on_the_way = problem.graph(plan.precision).above(readers.map(|(function, _)| function));
    for function in on_the_way.ones().map(|index| survey.functions.handles[index]) {
        function.remove_string_attribute(NO_KERNEL_ID);
        for call in function.instructions().filter_map(Instruction::as_call) {
            let callee = call.callee().as_function();
            if callee.is_none_or(|callee| {
                !callee.is_intrinsic() && on_the_way[survey.functions.id(callee).index()]
            }) {
                call.remove_string_attribute(NO_KERNEL_ID);
            }
        }
    }
}

/// Plain numbers leave no symbol by which a later run could tell that two lowered modules were linked.
fn mark_layout(survey: &Survey<'_>, problem: &Problem<'_>, plan: &Plan) {
    let has_frames = plan.frames.iter().any(|frame| frame.block.shape == Shape::Bytes);
    let is_numeric = |route| match route {
        Route::Fixed(_) | Route::Unreachable => true,
        Route::Table => !plan.tables.is_like_stock,
        Route::DynamicTable => has_frames,
        Route::Unchanged | Route::Module | Route::Kernel(_) => false,
    };
    let functions = problem.function_uses().filter(|(_, a_use)| is_numeric(plan.routes[a_use.variable]));
    let functions = functions.map(|(function, _)| function).dedup().collect_vec();
    if functions.is_empty() {
        return;
    }
    let mut hasher = FxHasher::default();
    (&plan.routes, &plan.frames).hash(&mut hasher);
    plan.frames.indices().for_each(|kernel| survey.kernel(kernel).name().hash(&mut hasher));
    let mark = format!("{:016x}", hasher.finish());
    for function in functions.into_iter().chain(survey.calls.kernels()) {
        survey.functions.handles[function].set_string_attribute(LAYOUT_ATTRIBUTE, &mark);
    }
}

fn erase_unused<'m>(module: &Module<'m>, survey: &Survey<'m>) {
    // An alias of an alias goes first. Each is listed by its aliasee, so reversing the walk does it.
    let mut pending = survey.variables.iter().map(|variable| variable.value()).collect_vec();
    let (mut globals, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        globals.extend(value.as_global());
        pending.extend(value.users().filter(|&user| survey.expansion.is_expanded(user) && seen.insert(user)));
    }
    globals.into_iter().rev().for_each(|global| module.erase_if_unused(global));
}
