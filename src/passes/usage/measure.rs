//! From a module to its report, by compiling a copy of it.

use std::time::{Duration, Instant};

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::model::usage::Program;
use amdgpu_rs_core::plan::usage::{self, Totals};
use amdgpu_rs_report::gate::settings::Settings;
use amdgpu_rs_report::model::{Function, FunctionKind, Identity, PRODUCER, Report, Source};
use amdgpu_rs_report::{analysis, names};
use itertools::Itertools;

use super::annotations::Annotations;
use super::lds_code::{self, KernelsCode, Selected};
use super::lds_findings::{self, Prepared, Times};
use super::program;
use crate::codegen::{self, Crashes};
use crate::llvm::{Compilation, Host, Module, Refusal, Scratch, demangle, log_time, tool, version};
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
        producer: Some(PRODUCER.to_owned()),
        llvm_version: Some(version::built_for()),
        module: module.source_path().display().to_string(),
        target: module.triple(),
        ..Report::default()
    }
}

/// Adds the time that `work` takes to `total`.
pub(super) fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), work());
    *total += start.elapsed();
    result
}

fn call_operators(module: &Module<'_>) -> Vec<Identity> {
    let operators =
        module.subprograms().into_iter().filter(|it| names::may_be_call_operator(it.mangled.as_bytes()));
    let identities = operators.map(|it| Identity {
        demangled: demangle(it.mangled.as_bytes()),
        name: it.mangled,
        source: Some(Source { file: it.file, line: it.line }),
        spellings: None,
    });
    identities.collect()
}

fn measurement(header: Report, module: &Module<'_>, program: &Program, lds_map: &[KernelLds]) -> Report {
    let totals = Totals::new(&program.nodes, program.assumptions);
    debug_assert_eq!(usage::check(&program.nodes, program.assumptions, &totals), Ok(()));
    let mut report = analysis::build(header, program, &totals, lds_map);
    names::locate_bodies(&mut report, || call_operators(module));
    report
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
    (lds_map, effects): (&[KernelLds], &KernelsCode),
    settings: &Settings,
) -> Result<Report, String> {
    check_probes(&compilation)?;
    let selected = Selected::of(&compilation);
    let program = program::read(module, host, compilation, &|_| false)?;
    if let Some(error) = program.back_end_errors.first() {
        return Err(error.clone());
    }
    let mut report = measurement(header(module), module, &program, lds_map);
    let prepared = Prepared { effects, maps: lds_map, settings };
    lds_findings::add(&mut report, module, &selected, prepared, &mut Times::default());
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
                let (measurement, times) = answer?;
                log_time("report: races", times.races);
                log_time("report: banks", times.banks);
                measurement
            }
            Err(crashes) => self.report_of_failure(&crashes),
        };
        names::assign(std::slice::from_mut(&mut report));
        Ok(report)
    }

    /// Runs in a worker. The functions that crashed earlier ones are left out. The inner error is a refusal.
    /// A worker cannot log, so it returns the times that the analyses of LDS took.
    fn measure(
        &self,
        mut scratch: Scratch,
        annotations: &Annotations,
        crashes: &Crashes,
    ) -> Result<Result<(Report, Times), String>, String> {
        let mut described = Vec::new();
        scratch.edit(|module| {
            annotations.apply(module);
            if self.lds_map.is_none() {
                described = lds::describe(module, self.host);
            }
        });
        scratch.empty_functions(|function| crashes.blame(function));
        let lds_map = self.lds_map.unwrap_or(&described);
        let mut times = Times::default();
        let effects =
            timed(&mut times.races, || scratch.edit(|module| lds_code::read_effects(module, lds_map)));
        let prepared = Prepared { effects: &effects, maps: lds_map, settings: &self.settings };
        // What a kernel declares depends on which other functions are compiled with it.
        let (parts, initializers) = match self.partitions {
            0 | 1 => (vec![scratch], None),
            count => {
                let (parts, initializers) = scratch.partition(self.host, count);
                (parts, Some(initializers))
            }
        };
        let mut reports = Vec::new();
        for part in parts {
            let measured = part.compile(self.host, |module, compilation| {
                if let Err(refusal) = check_probes(&compilation) {
                    return Ok(Err(refusal));
                }
                initializers.iter().for_each(|all| all.restore(module));
                let selected = timed(&mut times.banks, || Selected::of(&compilation));
                let mut program = program::read(module, self.host, compilation, &|it| crashes.blame(it))?;
                program.back_end_errors.extend(crashes.messages());
                let mut report = measurement(header(self.module), module, &program, lds_map);
                lds_findings::add(&mut report, module, &selected, prepared, &mut times);
                Ok::<_, String>(Ok(report))
            });
            match measured? {
                Ok(report) => reports.push(report),
                Err(refusal) => return Ok(Err(refusal)),
            }
        }
        Ok(Ok((reports.into_iter().exactly_one().unwrap_or_else(analysis::combine), times)))
    }

    fn report_of_failure(&self, crashes: &Crashes) -> Report {
        let kernels =
            self.module.functions().filter(|&f| read::role(f) == Role::Kernel && !f.is_declaration());
        let failed = kernels.map(|kernel| Function {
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
