//! Reads functions as `model::lds_code`, for the analyses of bank conflicts and of races.
//!
//! Both translate values in one way. `accesses.rs` starts from the machine instructions that touch LDS, and `effects.rs`
//! from all that the optimized IR does.

mod accesses;
mod arguments;
mod assembly;
mod constants;
mod direct_loads;
mod division;
mod effects;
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
use amdgpu_rs_core::model::lds_code::{Code, KernelCode};
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_report::model::Report;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use self::reach::Reach;
use self::reader::{Reader, Stage};
pub use self::selected::Selected;
use crate::llvm::{Function, Module};
use crate::passes::read;

/// Kernels by their names. `None` is one in which there is nothing to look for.
pub struct KernelsCode {
    pub code: Code,
    pub entries: FxHashMap<String, Option<KernelCode>>,
}

fn is_kernel(function: &Function<'_>) -> bool {
    read::role(*function) == Role::Kernel && !function.is_declaration()
}

/// The kernels of the report, after they were compiled. `None` if the back end did not list every function's instructions.
pub fn read_accesses<'m>(
    module: &Module<'m>,
    selected: &Selected<'m>,
    report: &Report,
) -> Option<KernelsCode> {
    let by_name: FxHashMap<String, Function<'m>> = selected
        .functions()
        .filter(is_kernel)
        .map(|function| (read::name(function.global()), function))
        .collect();
    let kernels = report
        .kernels
        .iter()
        .filter_map(|kernel| Some((*by_name.get(&kernel.id.name)?, kernel)))
        .collect_vec();
    let (reach, has_hidden_sizes) =
        (&selected.is_complete.then(|| Reach::new(module, selected))?, report.has_hidden_sizes());
    let mut reader = Reader::new(
        module,
        Stage::Selected { reach, kernels: kernels.iter().copied().collect(), has_hidden_sizes },
    );
    let entries = kernels.iter().map(|&(function, kernel)| {
        let has_flat_lds = reach.may_use_flat_lds(function, kernel.has_lds());
        let entry = || KernelCode {
            reads_axis: reach.reads_axis(function),
            has_flat_lds,
            ..reader.kernel_code(function)
        };
        (kernel.id.name.clone(), (has_flat_lds || reach.has_lds_instruction(function)).then(entry))
    });
    let entries = entries.collect();
    Some(KernelsCode {
        entries,
        code: reader.finish(|reader, function| accesses::read(reader, selected, reach, function)),
    })
}

/// The functions that name a barrier, and those that call them by name.
fn with_barriers<'m>(module: &Module<'m>) -> FxHashSet<Function<'m>> {
    let mut pending =
        module.functions().filter(|it| it.name().starts_with(b"llvm.amdgcn.s.barrier")).collect_vec();
    let mut found = FxHashSet::default();
    while let Some(function) = pending.pop() {
        pending.extend(function.calls().map(|call| call.function()).filter(|&caller| found.insert(caller)));
    }
    found
}

/// The kernels that have LDS or a barrier, before they are compiled.
pub fn read_effects(module: &Module<'_>, maps: &[KernelLds]) -> KernelsCode {
    let with_lds: FxHashSet<&str> =
        maps.iter().filter(|map| !map.variables.is_empty()).map(|map| &*map.kernel.name).collect();
    let (mut reader, with_barriers) = (Reader::new(module, Stage::Optimized), with_barriers(module));
    let entries = module.functions().filter(is_kernel).map(|function| {
        let name = read::name(function.global());
        let may_race = with_lds.contains(&*name) || with_barriers.contains(&function);
        (
            name,
            may_race.then(|| KernelCode {
                inputs: arguments::inputs(module, function),
                ..reader.kernel_code(function)
            }),
        )
    });
    let entries = entries.collect();
    KernelsCode { entries, code: reader.finish(effects::read) }
}
