//! The resource report of a cached build: each unit is measured as it is compiled, and the figures are combined.

use amdgpu_rs_report::analysis::combine;
pub use amdgpu_rs_report::gate::settings::Settings;
pub use amdgpu_rs_report::model::Report as Figures;
use amdgpu_rs_report::names;
pub use amdgpu_rs_report::wording::phrases::count;

use super::Job;
use crate::llvm::{Global, Host, Module, Standalone};
use crate::passes::{RunState, lds, read, usage};

/// What the settings say of these kernels that bears on their figures, for a unit's key.
pub fn launches(kernels: &[Global<'_>], settings: &Settings) -> Vec<String> {
    let kernels = kernels.iter().take_while(|_| settings.has_launches());
    let launches = kernels.map(|&kernel| settings.possible_launches(&(&read::symbol(kernel)).into()));
    let given = launches.enumerate().filter(|(_, launches)| *launches != [Default::default()]);
    given.map(|(number, launches)| format!("{number} {launches:?}")).collect()
}

/// The unit's object, and its figures if the job needs a report.
pub fn generate_code(
    unit: &mut Standalone,
    host: &Host<'_>,
    job: &Job,
    state: &mut RunState,
) -> Result<(Vec<u8>, Option<Figures>), String> {
    if !job.needs_report() {
        return Ok((unit.compile(host, false, |_, compilation| compilation.object), None));
    }
    let lds_map = state.take_lds_map().unwrap_or_else(|| unit.lend(|module| lds::describe(module, host)));
    let effects = unit.lend(|module| usage::read_effects(module, &lds_map));
    unit.compile(host, true, |module, compilation| {
        let object = compilation.object.clone();
        Ok((
            object,
            Some(usage::report_of_compiled(module, host, compilation, (&lds_map, &effects), &job.settings)?),
        ))
    })
}

pub fn of_module(module: &Module<'_>, units: impl Iterator<Item = Figures>) -> Figures {
    let mut report = Figures { module: module.source_path().display().to_string(), ..combine(units) };
    names::assign(std::slice::from_mut(&mut report));
    report
}
