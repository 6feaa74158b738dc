//! Reads the compiled functions for the analysis of bank conflicts, and adds its findings to a report.
//!
//! The machine code says which instructions touch LDS. The IR that they were selected from says where they point.

mod constants;
mod division;
mod intrinsics;
mod operations;
mod reach;
mod routine;
mod selected;
mod vectors;

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::lds_code::{Code, KernelCode, RoutineId};
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::model::symbol::SourceLine;
use amdgpu_rs_core::plan::banks::Analyser;
use amdgpu_rs_report::usage::banks;
use amdgpu_rs_report::usage::schema::{Kernel, Report};
use amdgpu_rs_report::usage::settings::Settings;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::reach::Reach;
pub use self::selected::Selected;
use crate::llvm::{Function, GlobalVar, MetadataKind, Module};
use crate::passes::read;

/// Gives each distinct item a position in a list.
struct Interner<T> {
    list: Vec<T>,
    positions: FxHashMap<T, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { list: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + std::hash::Hash> Interner<T> {
    fn position(&mut self, item: T) -> u32 {
        *self.positions.entry(item).or_insert_with_key(|item| {
            self.list.push(item.clone());
            self.list.len() as u32 - 1
        })
    }
}

/// What all routines share.
struct Reader<'a, 'm> {
    module: &'a Module<'m>,
    selected: &'a Selected<'m>,
    reach: &'a Reach<'m>,
    kernels: FxHashMap<Function<'m>, &'a Kernel>,
    absolute_symbol: MetadataKind,
    /// Whether the hidden arguments hold the block's sizes.
    has_hidden_sizes: bool,
    routines: Interner<Function<'m>>,
    tables: Interner<GlobalVar<'m>>,
    instructions: Interner<&'a str>,
    lines: Interner<SourceLine>,
}

impl<'m> Reader<'_, 'm> {
    fn numbers(&self, function: Function<'m>, kind: &str) -> Option<Vec<u32>> {
        let node = function.attachment(self.module.metadata_kind(kind))?;
        node.operands().map(|number| u32::try_from(number?.as_constant()?.as_u64()?).ok()).collect()
    }

    fn entry(&mut self, function: Function<'m>, kernel: &Kernel) -> Option<KernelCode> {
        let has_flat_lds = banks::has_lds(kernel) && self.reach.may_use_flat_lds(function);
        (has_flat_lds || self.reach.has_lds_instruction(function)).then(|| KernelCode {
            routine: self.routine(function),
            kernel_id: self
                .numbers(function, "llvm.amdgcn.lds.kernel.id")
                .and_then(|ids| ids.first().copied()),
            required_shape: self
                .numbers(function, "reqd_work_group_size")
                .and_then(|sizes| sizes.try_into().ok()),
            reads_axis: self.reach.reads_axis(function),
            has_flat_lds,
        })
    }

    /// The routines that the entries have asked for, and all that those ask for in turn.
    fn code(mut self) -> Code {
        let mut routines = Vec::new();
        while let Some(&function) = self.routines.list.get(routines.len()) {
            routines.push(routine::read(&mut self, function));
        }
        Code {
            routines,
            tables: self.tables.list.clone().into_iter().map(|table| self.cells(table)).collect(),
            instructions: self.instructions.list.iter().map(|&name| name.to_owned()).collect(),
            lines: self.lines.list,
        }
    }

    fn routine(&mut self, function: Function<'m>) -> RoutineId {
        self.routines.position(function)
    }
}

/// A kernel that the back end did not show us in full is left without findings, which no budget takes for a pass.
pub fn add_findings<'m>(
    report: &mut Report,
    module: &Module<'m>,
    selected: &Selected<'m>,
    maps: &[KernelLds],
    settings: &Settings,
) {
    if !selected.is_complete {
        return;
    }
    let kernels = selected.functions().filter(|&function| read::role(function) == Role::Kernel);
    let by_name: FxHashMap<String, Function<'m>> =
        kernels.map(|function| (read::name(function.global()), function)).collect();
    let functions = report.kernels.iter().map(|kernel| by_name.get(&kernel.id.name).copied()).collect_vec();
    let known =
        || functions.iter().zip(&report.kernels).map(|(function, kernel)| Some(((*function)?, kernel)));
    let mut reader = Reader {
        module,
        selected,
        reach: &Reach::new(module, selected),
        kernels: known().flatten().collect(),
        absolute_symbol: module.metadata_kind("absolute_symbol"),
        has_hidden_sizes: report.code_object_version >= Some(5),
        routines: Interner::default(),
        tables: Interner::default(),
        instructions: Interner::default(),
        lines: Interner::default(),
    };
    let entries =
        known().map(|both| both.map(|(function, kernel)| reader.entry(function, kernel))).collect_vec();
    let code = reader.code();

    let analyser = Analyser::new(&code);
    let maps: FxHashMap<&str, &KernelLds> = maps.iter().map(|map| (&*map.kernel.name, map)).collect();
    for (kernel, entry) in report.kernels.iter_mut().zip(entries) {
        let Some(entry) = entry else { continue };
        let (map, launch) = (maps.get(&*kernel.id.name).copied(), settings.launch_of(&kernel.id));
        banks::examine(kernel, &analyser, entry.as_ref(), map, launch);
    }
    banks::withhold_unshared(&mut report.kernels);
}
