//! Reads the compiled functions for the analysis of bank conflicts, and adds its findings to a report.
//!
//! The machine code says which instructions touch LDS. The IR that they were selected from says where they point.

mod assembly;
mod constants;
mod direct_loads;
mod division;
mod intrinsics;
mod operations;
mod patterns;
mod reach;
mod reader;
mod routine;
mod selected;
mod slicer;
mod vectors;

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::lds_code::Code;
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::plan::banks::Analyser;
use amdgpu_rs_report::analysis::banks;
use amdgpu_rs_report::gate::settings::Settings;
use amdgpu_rs_report::model::Report;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::reach::Reach;
use self::reader::{Interner, Reader};
pub use self::selected::Selected;
use crate::llvm::{Function, Module};
use crate::passes::read;

/// Slices the routines that the kernels have asked for, and all that those ask for in turn.
fn slice_all(mut reader: Reader<'_, '_>) -> Code {
    let mut routines = Vec::new();
    while let Some(&function) = reader.routines.list.get(routines.len()) {
        routines.push(routine::read(&mut reader, function));
    }
    Code {
        routines,
        tables: reader.tables.list.clone().into_iter().map(|table| reader.table_words(table)).collect(),
        instructions: reader.instructions.list.iter().map(|&name| name.to_owned()).collect(),
        lines: reader.lines.list,
    }
}

/// If the back end did not list every function's instructions, no kernel gets findings, and `max-bank-ways` then fails.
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
        known().map(|both| both.map(|(function, kernel)| reader.kernel_code(function, kernel))).collect_vec();
    let code = slice_all(reader);

    let analyser = Analyser::new(&code);
    let maps: FxHashMap<&str, &KernelLds> = maps.iter().map(|map| (&*map.kernel.name, map)).collect();
    for (kernel, entry) in report.kernels.iter_mut().zip(entries) {
        let Some(entry) = entry else { continue };
        let (map, blocks) = (maps.get(&*kernel.id.name).copied(), settings.blocks_of(&kernel.id));
        banks::examine(kernel, &analyser, entry.as_ref(), map, &blocks);
    }
    banks::withhold_unshared(&mut report.kernels);
}
