//! Compiles a copy of the module and makes the report, whatever becomes of the back end.

use std::cell::{LazyCell, RefCell};
use std::rc::Rc;

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::plan::usage::{self, Totals};
use amdgpu_rs_report::usage::schema::{self, FunctionKind, Report, Severity};
use amdgpu_rs_report::usage::{self as report, words};
use itertools::Itertools;

use super::annotate::Annotations;
use super::program;
use crate::llvm::{Death, Function, Host, Module, Refusal, Revision, Scratch, version};
use crate::passes::{Shared, lds, read};

/// Each function that kills the back end costs another code generation, so there is an end to it.
const MOST_FAILURES: usize = 16;

#[derive(Default)]
pub struct Cache(RefCell<Option<(Revision, Rc<Report>)>>);

pub struct Analyzer<'a, 'm> {
    module: &'a Module<'m>,
    host: &'a Host<'a>,
    shared: &'a Shared,
}

impl<'a, 'm> Analyzer<'a, 'm> {
    pub fn new(module: &'a Module<'m>, host: &'a Host<'a>, shared: &'a Shared) -> Self {
        Analyzer { module, host, shared }
    }

    /// The report of the module as it stands. Its warnings are given once, when it is made.
    pub fn current_report(&self) -> Result<Rc<Report>, Refusal> {
        let revision = self.host.revision_of(self.module);
        if let Some((_, report)) = self.shared.usage.0.borrow().as_ref().filter(|(at, _)| *at == revision) {
            return Ok(report.clone());
        }
        let report = Rc::new(self.report_with(&Annotations::default())?);
        self.warn(&report);
        self.shared.usage.0.replace(Some((revision, report.clone())));
        Ok(report)
    }

    pub fn warn(&self, report: &Report) {
        let warn = |message: &str| self.module.warn(&format!("amdgpu-resource-usage: {message}"));
        report.warnings.iter().for_each(|warning| warn(warning));
        if self.host.is_opt() {
            report
                .back_end_errors
                .iter()
                .for_each(|error| warn(&format!("this module does not compile: {error}")));
        } else if let Some(kernel) = report.failed_kernels().next() {
            // This host goes on to generate code, and will state the errors itself.
            warn(&words::about_kernel(kernel, "could not be measured, because the back end stopped"));
        }
        for kernel in &report.kernels {
            for finding in kernel.findings.iter().filter(|finding| finding.severity == Severity::Warning) {
                warn(&words::about_kernel(&kernel.id, &finding.message));
            }
        }
    }

    /// The report that the module would have with the annotations.
    pub fn report_with(&self, annotations: &Annotations) -> Result<Report, Refusal> {
        let triple = self.module.triple();
        if triple.split('-').nth(2) != Some("amdhsa") {
            return Err(format!(
                "only HSA code objects declare their resources, and the target is '{triple}'; use amdgcn-amd-amdhsa"
            )
            .into());
        }
        if !self.host.can_compile() {
            return Err(
                "this tool has no AMDGPU back end to measure with; use an LLVM that was built with it".into(),
            );
        }
        let mut deaths: Vec<Death> = Vec::new();
        loop {
            log::debug!("generating code for {}", self.module.source_path().display());
            let answer = self.module.with_scratch_copy(|scratch| {
                serde_json::to_vec(&self.measure(scratch, annotations, &deaths)).expect("keys are strings")
            });
            let death = match answer.map_err(|error| format!("cannot fork to run the back end: {error}"))? {
                Ok(bytes) => match serde_json::from_slice::<Result<Report, String>>(&bytes)? {
                    Ok(report) => return Ok(report),
                    Err(reason) => Death { reason, function: None },
                },
                Err(death) => death,
            };
            let is_news =
                death.function.is_some() && deaths.iter().all(|earlier| earlier.function != death.function);
            deaths.push(death);
            if !is_news || deaths.len() > MOST_FAILURES {
                return Ok(self.report_of_failure(&deaths));
            }
        }
    }

    fn header(&self) -> Report {
        Report {
            version: schema::VERSION,
            producer: concat!("amdgpu-rs ", env!("CARGO_PKG_VERSION")).to_owned(),
            llvm_version: version::BUILT_FOR.to_owned(),
            module: self.module.source_path().display().to_string(),
            target: self.module.triple(),
            ..Report::default()
        }
    }

    /// Runs in the forked process. The functions that killed earlier ones are left out.
    fn measure(
        &self,
        mut scratch: Scratch,
        annotations: &Annotations,
        deaths: &[Death],
    ) -> Result<Report, String> {
        let mut maps: Vec<KernelLds> = Vec::new();
        scratch.edit(|module| {
            annotations.apply(module);
            maps = self.shared.lds_map.take().unwrap_or_else(|| lds::describe(module, self.host));
        });
        let has_failed = |function: Function<'_>| {
            let symbol = LazyCell::new(|| function.symbol());
            deaths.iter().any(|death| death.function.as_ref() == Some(&symbol))
        };
        scratch.empty_functions(has_failed);
        let mut program = scratch
            .compile(self.host, |module, compilation| program::read(module, compilation, &has_failed))?;
        program.back_end_errors.extend(deaths.iter().map(describe));
        let totals = Totals::new(&program.nodes, program.assumptions);
        debug_assert_eq!(usage::check(&program.nodes, program.assumptions, &totals), Ok(()));
        Ok(report::build(self.header(), &program, &totals, &maps))
    }

    fn report_of_failure(&self, deaths: &[Death]) -> Report {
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
            back_end_errors: deaths.iter().map(describe).collect(),
            ..self.header()
        }
    }
}

fn describe(death: &Death) -> String {
    let place = death.function.as_ref().map(|symbol| format!(" in {symbol}")).unwrap_or_default();
    format!("the back end stopped{place}: {}", death.reason)
}
