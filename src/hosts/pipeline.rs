//! Requests as passes of the host's pipeline, which share one run.

use std::cell::RefCell;
use std::env;
use std::path::PathBuf;
use std::rc::Rc;

use amdgpu_rs_core::model::target::is_amdgpu;
use amdgpu_rs_report::model::Report;

use super::command_line::Command;
use super::file_names::{self, Unit};
use super::settings::Settings;
use super::skip::Reason;
use super::tool::Tool;
use super::{environment, link_subject};
use crate::llvm::{Changed, Element, Host, Machine, Module, Pass, Refusal};
use crate::passes::{Downstream, PassKind, Request, RunState};

/// One of the many compiles or links of a build, which all get the same requests.
struct BuildStep {
    is_link: bool,
    cpu: String,
    features: String,
    root: Option<PathBuf>,
}

struct Progress {
    tool: Tool,
    /// `None` if the text of a pipeline names the passes.
    build_step: Option<BuildStep>,
    requests: Vec<Request>,
    /// Made when the first pass runs, since file names depend on the module.
    state: Option<RunState>,
    has_failed: bool,
}

pub struct Pipeline(Rc<RefCell<Progress>>);

impl Pipeline {
    /// For passes that `-passes` names.
    pub fn named(tool: Tool) -> Self {
        Self::new(tool, None)
    }

    /// For the passes of `AMDGPU_RS_PASSES`.
    pub(super) fn in_build(tool: Tool, is_link: bool, machine: Machine<'_>) -> Self {
        let root = Settings::of(Some(machine)).get(environment::ROOT).map(PathBuf::from);
        Self::new(tool, Some(BuildStep { is_link, cpu: machine.cpu(), features: machine.features(), root }))
    }

    fn new(tool: Tool, build_step: Option<BuildStep>) -> Self {
        let progress = Progress { tool, build_step, requests: Vec::new(), state: None, has_failed: false };
        Pipeline(Rc::new(RefCell::new(progress)))
    }

    /// LLVM's parser has no way to take our message about a bad parameter, so a pass delivers it.
    pub fn parse_and_add(&self, kind: PassKind, parameters: &str, spelling: &str) -> Element {
        match Request::parse(kind, parameters) {
            Ok(request) => self.add(request, spelling),
            Err(error) => {
                self.0.borrow_mut().has_failed = true;
                Element::failing(kind.name(), spelling, error.to_string())
            }
        }
    }

    /// Serves the requests that report, with a report that was made elsewhere. Returns whether all succeeded.
    pub(super) fn publish(&self, report: Report, module: &Module<'_>, host: &Host<'_>) -> bool {
        let mut progress = self.0.borrow_mut();
        let mut state = progress.start(module, host);
        state.adopt_report(report, module, host);
        progress.requests.iter().filter(|request| request.reports()).all(|request| {
            let outcome = state.run(request, module, host);
            outcome.inspect_err(|refusal| module.refuse(request.kind().name(), refusal)).is_ok()
        })
    }

    /// The requests with the names that their files will have in this step.
    pub(super) fn labelled_requests(&self, module: &Module<'_>, host: &Host<'_>) -> Vec<Request> {
        let progress = self.0.borrow();
        let mut requests = progress.requests.clone();
        if let Some(step) = &progress.build_step {
            file_names::make_distinct(requests.iter_mut().filter_map(Request::files_mut), || {
                step.unit(module, host)
            });
        }
        requests
    }

    pub(super) fn add(&self, request: Request, spelling: &str) -> Element {
        let mut progress = self.0.borrow_mut();
        let (name, index) = (request.kind().name(), progress.requests.len());
        progress.requests.push(request);
        // A host that builds another pipeline starts another run.
        progress.state = None;
        let step =
            RequestedPass { progress: Rc::clone(&self.0), index, is_in_build: progress.build_step.is_some() };
        Element { name, spelling: spelling.to_owned(), pass: Box::new(step) }
    }
}

impl BuildStep {
    fn unit(&self, module: &Module<'_>, host: &Host<'_>) -> Unit {
        let cpu = match self.cpu.as_str() {
            _ if !is_amdgpu(&module.triple()) => Some("host".to_owned()),
            "" | "generic" | "generic-hsa" => module.functions().find_map(|function| host.cpu_of(function)),
            cpu => Some(cpu.to_owned()),
        };
        let linked = self.is_link.then(link_subject::find).flatten();
        Unit {
            subject: linked.unwrap_or_else(|| module.source_path()),
            architecture: file_names::architecture(cpu.as_deref().unwrap_or("generic"), &self.features),
            working_folder: env::current_dir().unwrap_or_default(),
            root: self.root.clone(),
        }
    }

    fn warn_of_temporary(&self, unit: &Unit, module: &Module<'_>) {
        if self.is_link && link_subject::is_temporary(&unit.subject) {
            module.warn(&format!(
                "amdgpu-rs names its files after '{}', a temporary that the next link will not have; set {} to \
                 the program's path",
                unit.subject.display(),
                environment::LINK_SUBJECT
            ));
        }
    }
}

impl Progress {
    fn start(&mut self, module: &Module<'_>, host: &Host<'_>) -> RunState {
        if let Some(step) = &self.build_step {
            let files = self.requests.iter_mut().filter_map(Request::files_mut);
            let unit = || {
                let unit = step.unit(module, host);
                step.warn_of_temporary(&unit, module);
                unit
            };
            if let Some(hidden) = file_names::make_distinct(files, unit).first() {
                module.warn(&format!(
                    "amdgpu-rs writes '{hidden}', a hidden file that * does not match; set {} to the folder that \
                     sources should be named from",
                    environment::ROOT
                ));
            }
        }
        let linker = (self.tool == Tool::Linker).then(Command::own).flatten();
        let downstream = Downstream {
            runs_stock_lowering: self.build_step.is_some(),
            partitions: linker.and_then(|command| command.lto_partitions()).unwrap_or(1),
        };
        RunState::new(self.requests.clone(), downstream)
    }

    fn run(&mut self, index: usize, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        let state = self.state.take().unwrap_or_else(|| self.start(module, host));
        self.state.insert(state).run(&self.requests[index], module, host)
    }
}

struct RequestedPass {
    progress: Rc<RefCell<Progress>>,
    index: usize,
    is_in_build: bool,
}

impl Pass for RequestedPass {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        if module.is_emptied() {
            return Ok(Changed::No);
        }
        if self.is_in_build && module.input_path().extension().is_some_and(|extension| extension == "mir") {
            return if self.index == 0 { Reason::MachineCode.run(module, host) } else { Ok(Changed::No) };
        }
        let mut progress = self.progress.borrow_mut();
        // Set until the pass succeeds, so that a panic counts too.
        if std::mem::replace(&mut progress.has_failed, true) {
            return Ok(Changed::No);
        }
        progress.run(self.index, module, host).inspect(|_| progress.has_failed = false)
    }

    fn discards_refused_module(&self) -> bool {
        self.is_in_build
    }
}
