//! Runs requests on one module, and carries what one pass found to those that need it.

use std::rc::Rc;

use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::model::target::is_amdgpu;
use amdgpu_rs_report::model::Report;

use super::file_clashes::NamedFiles;
use super::request::Request;
use super::usage::{Measurer, Publisher};
use super::{const_expr, launches, lds, split, usage};
use crate::fault_injection;
use crate::llvm::{Changed, Host, Module, Refusal, Revision, phase};

/// What the host will do with the module after the passes.
#[derive(Clone, Copy)]
pub struct Downstream {
    /// Stock's lowering follows, and can take over a module that ours is unsure of.
    pub runs_stock_lowering: bool,
    /// The number of pieces that code is generated in.
    pub partitions: u32,
}

pub struct RunState {
    /// All that will run, since an earlier pass must know what a later one needs.
    requests: Vec<Request>,
    downstream: Downstream,
    /// From lowering, after which the module no longer holds the variables.
    lds_map: Option<Vec<KernelLds>>,
    /// It serves until the module changes.
    report: Option<(Revision, Rc<Report>)>,
}

impl RunState {
    pub fn new(requests: Vec<Request>, downstream: Downstream) -> Self {
        RunState { requests, downstream, lds_map: None, report: None }
    }

    pub fn run(
        &mut self,
        request: &Request,
        module: &Module<'_>,
        host: &Host<'_>,
    ) -> Result<Changed, Refusal> {
        fault_injection::panic_if_wanted("panic-in-pass");
        let triple = module.triple();
        let is_for_host = matches!(request, Request::RecordLaunches(_));
        if is_for_host && is_amdgpu(&triple) {
            module.warn(
                "amdgpu-record-launches does not run, because it reads host code, and this is device code",
            );
            return Ok(Changed::No);
        }
        if !is_for_host && !is_amdgpu(&triple) {
            // An edit has nothing to do here, but files and budgets would be missed.
            if request.reports() || !request.edits() {
                let name = request.kind().name().in_pipelines;
                module.warn(&format!("{name} does not run, because the target is '{triple}', not amdgcn"));
            }
            return Ok(Changed::No);
        }
        if matches!(request, Request::SplitModule(_) | Request::ResourceUsage(_) | Request::RecordLaunches(_))
        {
            NamedFiles::new(&self.requests, module).check(request)?;
        }
        match request {
            Request::LowerLds(requested) => {
                let context = lds::Context {
                    wants_map: self.requests.iter().any(Request::reports),
                    stock_follows: self.downstream.runs_stock_lowering,
                };
                let lowered = lds::run(module, host, requested, context)?;
                self.lds_map = lowered.map.or(self.lds_map.take());
                Ok(lowered.changed)
            }
            Request::ExpandConstExprs(options) => {
                phase("constant expressions", || const_expr::run(module, options))
            }
            Request::SplitModule(options) => split::run(module, host, options).map(|()| Changed::No),
            Request::RecordLaunches(options) => launches::run(module, options).map(|()| Changed::No),
            Request::ResourceUsage(options) => {
                let publisher = Publisher::new(options)?;
                if !options.annotate {
                    let report = self.current_report(module, host)?;
                    phase("report: publish", || publisher.publish(module, &report))?;
                    return Ok(Changed::No);
                }
                let (report, annotations) = usage::plan_annotations(&self.measurer(module, host))?;
                self.warn(module, &report);
                publisher.publish(module, &report)?;
                Ok(annotations.apply_and_remark(module))
            }
            Request::PrintResourceUsage => {
                let report = self.current_report(module, host)?;
                let with_settings = self.requests.iter().find_map(|request| match request {
                    Request::ResourceUsage(options) if options.config.is_some() => Some(options),
                    _ => None,
                });
                usage::print_table(&report, with_settings)?;
                Ok(Changed::No)
            }
        }
    }

    pub fn take_lds_map(&mut self) -> Option<Vec<KernelLds>> {
        self.lds_map.take()
    }

    /// Takes a report that was made elsewhere for that of the module as it stands.
    pub fn adopt_report(&mut self, report: Report, module: &Module<'_>, host: &Host<'_>) {
        self.warn(module, &report);
        self.report = Some((host.revision_of(module), Rc::new(report)));
    }

    fn warn(&self, module: &Module<'_>, report: &Report) {
        usage::warn(module, report, &Request::settings(&self.requests));
    }

    fn measurer<'a, 'm>(&'a self, module: &'a Module<'m>, host: &'a Host<'a>) -> Measurer<'a, 'm> {
        let (lds_map, settings) = (self.lds_map.as_deref(), Request::settings(&self.requests));
        Measurer { module, host, lds_map, partitions: self.downstream.partitions, settings }
    }

    /// The report of the module as it stands. Its warnings are given once, when it is made.
    fn current_report(&mut self, module: &Module<'_>, host: &Host<'_>) -> Result<Rc<Report>, Refusal> {
        let revision = host.revision_of(module);
        if let Some((_, report)) = self.report.as_ref().filter(|(at, _)| *at == revision) {
            return Ok(Rc::clone(report));
        }
        let report = Rc::new(phase("report: measure", || self.measurer(module, host).report())?);
        self.warn(module, &report);
        self.report = Some((revision, Rc::clone(&report)));
        Ok(report)
    }
}
