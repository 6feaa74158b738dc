//! Reads a module's LDS variables and their uses into plain data. Nothing is edited.

use amdgpu_rs_core::model::calls::{Calls, FuncId, Role};
use amdgpu_rs_core::model::gpu::Gpu;
use amdgpu_rs_core::model::lds::{
    Kernel, KernelId, LdsModule, Use, VarId, Variable, alignment_for_wide_access,
};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{NAME, Options, shapes};
use crate::llvm::{Function, GlobalVar, Host, Instruction, MetadataKind, Module, Opcode, Value};
use crate::passes::const_expr::Expansion;
use crate::passes::read::{self, Functions};

/// Marks the kernels and functions whose constant addresses belong together.
pub const LAYOUT_ATTRIBUTE: &str = "amdgpu-rs-lds-layout";
pub const SIZE_ATTRIBUTE: &str = "amdgpu-lds-size";
pub const CONSTRUCTOR_LISTS: [&[u8]; 2] = [b"llvm.global_ctors", b"llvm.global_dtors"];

/// Far over any limit, and small enough that no sum of sizes overflows.
const LARGEST_COUNTED_SIZE: u64 = 1 << 40;

/// A variable's `!absolute_symbol`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Free,
    At(u64),
    InRange,
}

pub struct Survey<'m> {
    pub lds: LdsModule,
    pub calls: Calls,
    pub functions: Functions<'m>,
    pub variables: IndexVec<VarId, GlobalVar<'m>>,
    pub strides: IndexVec<VarId, Vec<u64>>,
    pub ids: FxHashMap<Value<'m>, VarId>,
    pub placements: IndexVec<VarId, Placement>,
    pub expansion: Expansion<'m>,
    /// For each function, the instructions that use a variable, in order.
    pub users: IndexVec<FuncId, Vec<Instruction<'m>>>,
    pub cpus: IndexVec<KernelId, Option<String>>,
    /// A named barrier that is in use and has no number yet.
    pub unnumbered_barrier: Option<(GlobalVar<'m>, Function<'m>)>,
    /// Read-only variables that stay where they are.
    unlowered: Vec<GlobalVar<'m>>,
}

fn placement(variable: GlobalVar<'_>, absolute_symbol: MetadataKind) -> Placement {
    let Some(range) = variable.attachment(absolute_symbol) else { return Placement::Free };
    match range.operands().map(|bound| bound?.as_constant()?.as_u64()).collect_tuple() {
        Some((Some(low), Some(high))) if high == low.wrapping_add(1) => {
            Placement::At(low.min(LARGEST_COUNTED_SIZE))
        }
        _ => Placement::InRange,
    }
}

fn is_named_barrier(variable: GlobalVar<'_>) -> bool {
    let mut nested = std::iter::successors(Some(variable.value_type()), |ty| ty.first_element());
    nested.any(|ty| ty.target_name() == b"amdgcn.named.barrier")
}

fn users_of(variable: GlobalVar<'_>) -> Vec<Instruction<'_>> {
    Expansion::above([variable.value()].into_iter(), true).users().collect()
}

fn users_outside_kernels(variable: GlobalVar<'_>) -> impl Iterator<Item = Instruction<'_>> {
    users_of(variable).into_iter().filter(|user| read::role(user.function()) == Role::Callable)
}

/// Splits off the read-only variables that need no address from us. They hold nothing, so all that
/// matters is that an observed address is unique, and that the back end puts none on dynamic LDS.
fn split_off_read_only<'m>(module: &Module<'m>, variables: &mut Vec<GlobalVar<'m>>) -> Vec<GlobalVar<'m>> {
    let is_dynamic = |variable: GlobalVar<'m>| module.size_of(variable.value_type()) == Some(0);
    let is_read_only = |variable: GlobalVar<'m>| variable.is_read_only() && !is_dynamic(variable);
    if !variables.iter().copied().any(is_read_only) {
        return Vec::new();
    }
    let absolute_symbol = module.metadata_kind("absolute_symbol");
    let is_lowered =
        variables.iter().any(|&variable| placement(variable, absolute_symbol) != Placement::Free);
    let fixes_dynamic = variables.iter().any(|&v| is_dynamic(v) && users_outside_kernels(v).next().is_some());
    let needs_address =
        |variable| fixes_dynamic || users_outside_kernels(variable).any(|user| user.opcode() != Opcode::Load);
    variables
        .extract_if(.., |&mut variable| is_read_only(variable) && (is_lowered || !needs_address(variable)))
        .collect()
}

/// In placement order.
fn measure<'m>(
    module: &Module<'m>,
    handles: Vec<GlobalVar<'m>>,
    super_align: bool,
) -> Vec<(Variable, GlobalVar<'m>)> {
    let by_name = handles.into_iter().sorted_by_cached_key(|handle| handle.name());
    let measure_one = |(handle, name_rank): (GlobalVar<'m>, u32)| {
        let size = module.size_of(handle.value_type()).unwrap_or(0).min(LARGEST_COUNTED_SIZE);
        let align = handle.alignment();
        let raised =
            if super_align && !handle.is_declaration() { alignment_for_wide_access(size) } else { 1 };
        let type_align = module.align_of(handle.value_type());
        (Variable { size, align, wide_align: align.max(raised), type_align, name_rank }, handle)
    };
    by_name
        .zip(0..)
        .map(measure_one)
        .sorted_unstable_by_key(|(variable, _)| variable.placement_key())
        .collect()
}

impl<'m> Survey<'m> {
    /// `None` if the module has nothing to do with LDS.
    pub fn take(module: &Module<'m>, host: &Host<'_>, options: &Options) -> Option<Self> {
        let in_lds = module.variables().filter(|variable| variable.address_space() == LDS_ADDRESS_SPACE);
        let (barriers, mut handles): (Vec<_>, Vec<_>) =
            in_lds.partition(|&variable| is_named_barrier(variable));
        // The back end rejects an initializer, with an error that names the variable.
        handles.retain(|variable| match module.size_of(variable.value_type()) {
            Some(0) => true,
            Some(_) => variable.initializer().is_none_or(|contents| contents.is_undefined()),
            None => false,
        });
        let has_layout = |function: Function<'m>| function.string_attribute(LAYOUT_ATTRIBUTE).is_some();
        if handles.is_empty() && !module.functions().any(has_layout) {
            return None;
        }
        let unlowered = split_off_read_only(module, &mut handles);
        let (facts, variables): (IndexVec<VarId, _>, IndexVec<VarId, _>) =
            measure(module, handles, options.super_align).into_iter().unzip();
        let absolute_symbol = module.metadata_kind("absolute_symbol");
        let expansion = Expansion::above(variables.iter().map(|variable| variable.value()), true);
        let users: IndexVec<FuncId, _> =
            module.functions().map(|function| expansion.users_in(function)).collect();

        let calls_matter = options.overlay
            || module
                .functions()
                .zip(&users)
                .any(|(f, users)| read::role(f) != Role::Kernel && (!users.is_empty() || has_layout(f)));
        let (calls, functions) = if calls_matter { read::calls(module) } else { read::roles(module) };
        let kernels =
            calls.kernels().sorted_by_cached_key(|&kernel| functions.handles[kernel].name()).collect_vec();
        let cpus: IndexVec<KernelId, _> =
            kernels.iter().map(|&kernel| host.cpu_of(functions.handles[kernel])).collect();
        let kernel = |(function, cpu): (FuncId, &Option<String>)| Kernel {
            function,
            gpu: cpu.as_deref().and_then(Gpu::named),
        };
        let first_use = |barrier| {
            let function =
                users_of(barrier).into_iter().map(Instruction::function).min_by_key(|&f| functions.id(f));
            Some((barrier, function?))
        };
        let mut survey = Survey {
            lds: LdsModule {
                variables: facts,
                kernels: kernels.into_iter().zip(&cpus).map(kernel).collect(),
                uses: index_vec![Vec::new(); users.len()],
                has_constructors: CONSTRUCTOR_LISTS.iter().any(|list| module.find_global(list).is_some()),
            },
            strides: variables.iter().map(|&variable| shapes::strides(module, variable)).collect(),
            ids: variables.iter_enumerated().map(|(id, variable)| (variable.value(), id)).collect(),
            placements: variables.iter().map(|&variable| placement(variable, absolute_symbol)).collect(),
            unnumbered_barrier: barriers
                .into_iter()
                .filter(|&b| placement(b, absolute_symbol) == Placement::Free)
                .find_map(first_use),
            calls,
            functions,
            variables,
            expansion,
            users,
            cpus,
            unlowered,
        };
        // The back end lays out what a shader names itself.
        for id in survey.users.indices().filter(|&id| survey.calls.functions[id].role != Role::Shader) {
            survey.lds.uses[id] = survey.named_by(survey.users[id].iter().flat_map(|user| user.operands()));
        }
        Some(survey)
    }

    /// The variables that are among `operands` or inside them, in id order.
    pub fn named_by(&self, operands: impl Iterator<Item = Value<'m>>) -> Vec<Use> {
        let (mut bare, mut nested) = (Vec::new(), Vec::new());
        let (mut seen, mut pending) = (FxHashSet::default(), Vec::new());
        for operand in operands {
            match self.ids.get(&operand) {
                Some(&variable) => bare.push(variable),
                None => pending.push(operand),
            }
            while let Some(value) = pending.pop() {
                if let Some(&variable) = self.ids.get(&value) {
                    nested.push(variable);
                } else if self.expansion.is_expanded(value) && seen.insert(value) {
                    pending.extend(value.operands());
                }
            }
        }
        // Expanded constants may be shared, so together they count for one use.
        bare.extend(nested.into_iter().sorted_unstable().dedup());
        bare.sort_unstable();
        bare.into_iter()
            .dedup_with_count()
            .map(|(count, variable)| Use { variable, count: count as u32 })
            .collect()
    }

    pub fn kernel(&self, kernel: KernelId) -> Function<'m> {
        self.functions.handles[self.lds.kernels[kernel].function]
    }

    /// What an already lowered kernel reserves.
    pub fn reserved_bytes(&self, kernel: KernelId) -> u64 {
        let attribute = self.kernel(kernel).string_attribute(SIZE_ATTRIBUTE);
        attribute.and_then(|sizes| sizes.split(',').next()?.trim().parse().ok()).unwrap_or(0)
    }

    pub fn warn_of_leftovers(&self, module: &Module<'m>) {
        for variable in
            self.unlowered.iter().filter(|&&variable| users_outside_kernels(variable).next().is_some())
        {
            module.warn(&format!(
                "{}: a function reads {}, a constant in LDS that holds no value, and will trap there",
                NAME.to_string_lossy(),
                variable.symbol()
            ));
        }
    }
}
