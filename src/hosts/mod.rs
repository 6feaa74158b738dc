//! Puts our passes into the pipelines that clang, lld and llc build. docs/toolchains.md gives the rules.

mod compile_step;
mod file_names;
mod link_subject;
mod request;
mod stand_by;

use std::cell::{Cell, OnceCell, RefCell};
use std::env;
use std::path::PathBuf;
use std::rc::Rc;

use crate::llvm::{Changed, Element, Host, Machine, Module, Pass, PassName, Point, Refusal, tool, version};
use crate::passes::Shared;
use compile_step::Outcome;
use file_names::Unit;
use request::{LOWERING, Request};
use stand_by::Reason;

const PASSES_VARIABLE: &str = "AMDGPU_RS_PASSES";
const ROOT_VARIABLE: &str = "AMDGPU_RS_ROOT";

/// Errors about the variable's text are reported under its name.
const BAD_REQUEST: PassName = PassName { in_pipelines: PASSES_VARIABLE, in_logs: "amdgpu-rs::BadRequest" };

type Create = fn(&str, &Rc<Shared>) -> Option<Element>;

/// The passes that the plugin has.
pub struct Catalog {
    pub names: Vec<PassName>,
    pub create: Create,
}

pub struct Automatic {
    catalog: Catalog,
    /// A link's passes sit at two points, with the target's own between them.
    rest_of_link: RefCell<Vec<Element>>,
}

impl Automatic {
    pub fn new(catalog: Catalog) -> Self {
        Automatic { catalog, rest_of_link: RefCell::default() }
    }

    pub fn passes_at(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        if !machine.triple().starts_with("amdgcn") {
            return Vec::new();
        }
        match point {
            Point::CompileEnd => match compile_step::outcome(&machine.compiler_arguments()) {
                Outcome::Bitcode => vec![Reason::Bitcode.element()],
                _ if version::CALLS_BEFORE_CODEGEN => Vec::new(),
                Outcome::Code => self.requested(point, machine),
                Outcome::Unsure(reason) => vec![reason.element()],
            },
            Point::ThinLinkEnd => vec![Reason::ThinLink.element()],
            // Reports wait for the target's passes, whose attributes change what kernels use.
            Point::LinkLowering => {
                let mut passes = self.requested(point, machine);
                let lowering = passes.iter().rposition(|element| element.name.in_pipelines == LOWERING);
                self.rest_of_link.replace(passes.split_off(lowering.map_or(0, |index| index + 1)));
                passes
            }
            Point::LinkEnd => self.rest_of_link.take(),
            Point::BeforeCodegen if resumes_code_generation() => vec![Reason::MachineCode.element()],
            Point::BeforeCodegen => self.requested(point, machine),
        }
    }

    fn requested(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        let text = env::var_os(PASSES_VARIABLE).unwrap_or_default();
        let requests = match request::parse(&text, &self.catalog.names) {
            Ok(requests) => requests,
            Err(error) => {
                let pass = Box::new(Refuse(error.to_string()));
                return vec![Element { name: BAD_REQUEST, spelling: stand_by::SPELLING.to_owned(), pass }];
            }
        };
        let pipeline = Rc::new(Pipeline {
            requests,
            create: self.catalog.create,
            is_link: point == Point::LinkLowering,
            cpu: machine.cpu(),
            features: machine.features(),
            passes: OnceCell::new(),
            has_failed: Cell::new(false),
        });
        let elements = pipeline.requests.iter().enumerate().map(|(index, request)| Element {
            name: request.name,
            spelling: request.spelling(),
            pass: Box::new(Step { pipeline: pipeline.clone(), index }),
        });
        elements.collect()
    }
}

/// Whether llc was told to skip the start of its pipeline, and lowering with it.
fn resumes_code_generation() -> bool {
    ["start-before", "start-after", "run-pass"].into_iter().any(tool::flag_is_given)
}

/// The requested passes. They are made when the first one runs, since their file names depend on the
/// module, and all at once, since an earlier pass must know what a later one wants.
struct Pipeline {
    requests: Vec<Request>,
    create: Create,
    is_link: bool,
    cpu: String,
    features: String,
    passes: OnceCell<Vec<Element>>,
    has_failed: Cell<bool>,
}

impl Pipeline {
    fn make_passes(&self, module: &Module<'_>, host: &Host<'_>) -> Vec<Element> {
        let mut requests = self.requests.clone();
        file_names::make_distinct(&mut requests, || self.unit(module, host));
        let shared = Rc::new(Shared::default());
        shared.is_automatic.set(true);
        requests.iter().filter_map(|request| (self.create)(&request.spelling(), &shared)).collect()
    }

    fn unit(&self, module: &Module<'_>, host: &Host<'_>) -> Unit {
        let cpu = match self.cpu.as_str() {
            "" | "generic" | "generic-hsa" => module.functions().find_map(|function| host.cpu_of(function)),
            cpu => Some(cpu.to_owned()),
        };
        Unit {
            subject: self.is_link.then(link_subject::find).flatten().unwrap_or_else(|| module.source_path()),
            architecture: file_names::architecture(cpu.as_deref().unwrap_or("generic"), &self.features),
            working_folder: env::current_dir().unwrap_or_default(),
            root: env::var_os(ROOT_VARIABLE).filter(|root| !root.is_empty()).map(PathBuf::from),
        }
    }
}

struct Step {
    pipeline: Rc<Pipeline>,
    index: usize,
}

impl Pass for Step {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        if module.input_path().extension().is_some_and(|extension| extension == "mir") {
            return if self.index == 0 { Reason::MachineCode.run(module, host) } else { Ok(Changed::No) };
        }
        // Set until the pass succeeds, so that a panic counts too.
        if self.pipeline.has_failed.replace(true) {
            return Ok(Changed::No);
        }
        let passes = self.pipeline.passes.get_or_init(|| self.pipeline.make_passes(module, host));
        passes[self.index].pass.run(module, host).inspect(|_| self.pipeline.has_failed.set(false))
    }

    fn discards_refused_module(&self) -> bool {
        true
    }
}

struct Refuse(String);

impl Pass for Refuse {
    fn run(&self, _: &Module<'_>, _: &Host<'_>) -> Result<Changed, Refusal> {
        Err(self.0.as_str().into())
    }

    fn discards_refused_module(&self) -> bool {
        true
    }
}
