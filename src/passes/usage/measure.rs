//! From a module to its report, by compiling a copy of it.

use std::time::{Duration, Instant};

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::model::usage::Program;
use amdgpu_rs_core::plan::usage::{self, Totals};
use amdgpu_rs_report::usage::schema::{self, FunctionKind, Report};
use amdgpu_rs_report::usage::settings::Settings;
use amdgpu_rs_report::usage::{self as report, Measurement};
use itertools::Itertools;

use super::annotations::Annotations;
use super::banks::{self, Selected};
use super::program;
use crate::codegen::{self, Crashes};
use crate::llvm::{Compilation, Host, Module, Refusal, Scratch, log_time, tool, version};
use crate::passes::{lds, read};

pub struct Measurer<'a, 'm> {
    pub module: &'a Module<'m>,
    pub host: &'a Host<'a>,
    /// What lowering returned, if it has run.
    pub lds_map: Option<&'a [KernelLds]>,
    /// The number of pieces that the host will generate code in.
    pub partitions: u32,
    /// Their launches decide which lanes make up a wave.
    pub settings: Settings,
}

fn header(module: &Module<'_>) -> Report {
    Report {
        version: schema::VERSION,
        producer: concat!("amdgpu-rs ", env!("CARGO_PKG_VERSION")).to_owned(),
        llvm_version: version::built_for(),
        module: module.source_path().display().to_string(),
        target: module.triple(),
        ..Report::default()
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

fn measurement(header: Report, program: &Program, lds_map: &[KernelLds]) -> Measurement {
    let totals = Totals::new(&program.nodes, program.assumptions);
    debug_assert_eq!(usage::check(&program.nodes, program.assumptions, &totals), Ok(()));
    report::build(header, program, &totals, lds_map)
}

/// Without one of its probes, a compilation would seem to have no spills or no frames.
fn check_probes(compilation: &Compilation<'_>) -> Result<(), String> {
    let Some(pass) = compilation.missing_anchors.first() else { return Ok(()) };
    Err(format!(
        "this back end ran no pass '{pass}', before which the report must look at the machine code; drop any flag \
         that cuts its pipeline short, or use a release of amdgpu-rs that knows this LLVM"
    ))
}

/// For a module whose code is generated anyway. An error if that left anything out.
pub fn report_of_compiled<'m>(
    module: &Module<'m>,
    host: &Host<'_>,
    compilation: Compilation<'m>,
    lds_map: &[KernelLds],
    settings: &Settings,
) -> Result<Report, String> {
    check_probes(&compilation)?;
    let selected = Selected::of(&compilation);
    let program = program::read(module, host, compilation, &|_| false)?;
    if let Some(error) = program.back_end_errors.first() {
        return Err(error.clone());
    }
    let mut report = measurement(header(module), &program, lds_map).into_report();
    banks::add_findings(&mut report, module, &selected, lds_map, settings);
    Ok(report)
}

impl Measurer<'_, '_> {
    pub fn report(&self) -> Result<Report, Refusal> {
        self.report_with(&Annotations::default())
    }

    /// The report that the module would have with the annotations.
    pub(super) fn report_with(&self, annotations: &Annotations) -> Result<Report, Refusal> {
        let triple = self.module.triple();
        if triple.split('-').nth(2) != Some("amdhsa") {
            return Err(format!(
                "only HSA code objects declare their resources, and the target is '{triple}'; use amdgcn-amd-amdhsa"
            )
            .into());
        }
        if tool::links_objects() {
            return Err("with -amdgpu-enable-object-linking, only the linker knows what a kernel uses; drop that flag, or \
                        run 'amdgpu-rs report' on the linked file"
                .into());
        }
        if !self.host.can_compile() {
            return Err(
                "this tool has no AMDGPU back end to measure with; use an LLVM that was built with it".into(),
            );
        }
        let measure = |scratch: Scratch, crashes: &Crashes| self.measure(scratch, annotations, crashes);
        let mut report = match codegen::survive_crashes(self.module, measure)? {
            Ok(answer) => {
                let (measurement, banks) = answer?;
                log_time("report: banks", banks);
                measurement.into_report()
            }
            Err(crashes) => self.report_of_failure(&crashes),
        };
        if self.partitions > 1 && !report.kernels.is_empty() {
            report.warnings.push(format!(
                "this link generates code in {} partitions, and these are the figures of the whole module; the \
                 code object's may differ, most of all for a kernel that calls a pointer. For equal figures, link \
                 with -Xoffload-linker --lto-partitions=1",
                self.partitions
            ));
        }
        Ok(report)
    }

    /// Runs in a worker. The functions that crashed earlier ones are left out. The inner error is a refusal.
    /// A worker cannot log, so it returns the time that bank conflicts took.
    fn measure(
        &self,
        mut scratch: Scratch,
        annotations: &Annotations,
        crashes: &Crashes,
    ) -> Result<Result<(Measurement, Duration), String>, String> {
        let mut described = Vec::new();
        scratch.edit(|module| {
            annotations.apply(module);
            if self.lds_map.is_none() {
                described = lds::describe(module, self.host);
            }
        });
        scratch.empty_functions(|function| crashes.blame(function));
        let lds_map = self.lds_map.unwrap_or(&described);
        scratch.compile(self.host, |module, compilation| {
            if let Err(refusal) = check_probes(&compilation) {
                return Ok(Err(refusal));
            }
            let (selected, selecting) = timed(|| Selected::of(&compilation));
            let mut program =
                program::read(module, self.host, compilation, &|function| crashes.blame(function))?;
            program.back_end_errors.extend(crashes.messages());
            let mut measured = measurement(header(self.module), &program, lds_map);
            let ((), analysing) = timed(|| {
                banks::add_findings(&mut measured.report, module, &selected, lds_map, &self.settings)
            });
            Ok(Ok((measured, selecting + analysing)))
        })
    }

    fn report_of_failure(&self, crashes: &Crashes) -> Report {
        let kernels =
            self.module.functions().filter(|&f| read::role(f) == Role::Kernel && !f.is_declaration());
        let failed = kernels.map(|kernel| schema::Function {
            id: (&read::symbol(kernel.global())).into(),
            kind: FunctionKind::FailedKernel,
            reachable: true,
            own: None,
            total: None,
        });
        Report {
            functions: failed.sorted_by(|a, b| a.id.name.cmp(&b.id.name)).collect(),
            back_end_errors: crashes.messages().collect(),
            ..header(self.module)
        }
    }
}
