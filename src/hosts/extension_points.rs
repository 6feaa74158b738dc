//! Which passes go where, in a pipeline that the host builds.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};

use amdgpu_rs_core::model::target::is_amdgpu;

use super::compile_step::{self, Outcome};
use super::pass_list::{ListError, ListedPass};
use super::pipeline::Pipeline;
use super::settings::Settings;
use super::skip::Reason;
use super::tool::Tool;
use super::{cached_build, environment, pass_list};
use crate::llvm::{Element, Machine, NO_OP_SPELLING, PassName, Point, tool, version};
use crate::passes::PassKind;

/// Errors about the variable's text are reported under its name.
const BAD_LIST: PassName = PassName { in_pipelines: environment::PASSES, in_logs: "amdgpu-rs::BadRequest" };
const BAD_FLAG: PassName = PassName { in_pipelines: "amdgpu-rs", ..BAD_LIST };

pub struct ExtensionPoints {
    tool: Tool,
    /// A link's passes sit at two points, with the target's own between them.
    rest_of_link: RefCell<Vec<Element>>,
    /// Code will be generated, and so far nothing runs the passes or says why not.
    owes_passes: Cell<bool>,
    pending_units: cached_build::Pending,
}

fn is_amdgcn(machine: Machine<'_>) -> bool {
    is_amdgpu(&machine.triple())
}

/// Whether the host will call the plugin again, just before it generates code.
fn calls_before_codegen(tool: Tool) -> bool {
    version::calls_before_codegen() && matches!(tool, Tool::Compiler | Tool::Llc)
}

/// For when the plugin is shown no module, and so has no diagnostic handler.
fn warn_directly(reason: Reason) {
    if let Some(message) = reason.warning() {
        _ = io::stderr().write_all(format!("warning: {message}\n").as_bytes());
    }
}

/// For a host that loads the plugin and will never call it.
pub fn warn_if_never_called() {
    if compile_step::is_thin_link() {
        warn_directly(Reason::ThinLink);
    }
}

/// Whether llc was told to skip the start of its pipeline, and lowering with it.
fn resumes_code_generation() -> bool {
    ["start-before", "start-after", "run-pass"].into_iter().any(tool::flag_is_given)
}

impl ExtensionPoints {
    /// `machine` is that of the pass builder, if there is one.
    pub fn new(tool: Tool, machine: Option<Machine<'_>>) -> Self {
        let is_last_chance = |machine: Machine<'_>| match tool {
            Tool::Opt | Tool::Llc => false,
            Tool::Linker => true,
            Tool::Compiler => {
                !calls_before_codegen(tool)
                    && compile_step::outcome(&machine.compiler_arguments()) != Outcome::Bitcode
            }
        };
        let owes_passes = machine.filter(|&machine| is_amdgcn(machine)).is_some_and(is_last_chance);
        ExtensionPoints {
            tool,
            rest_of_link: RefCell::default(),
            owes_passes: Cell::new(owes_passes),
            pending_units: cached_build::Pending::default(),
        }
    }

    pub fn passes_at(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        let passes = match point {
            _ if is_amdgcn(machine) => self.choose(point, machine),
            Point::CompileEnd if self.tool == Tool::Compiler => {
                let text = Settings::of(Some(machine)).get(environment::PASSES).unwrap_or_default();
                self.elements(pass_list::parse_for_host(&text), point, machine)
            }
            _ => Vec::new(),
        };
        let is_start = matches!(point, Point::CompileStart | Point::LinkStart);
        self.owes_passes.set(self.owes_passes.get() && (is_start || passes.is_empty()));
        passes
    }

    fn choose(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        match point {
            Point::CompileStart if self.tool == Tool::Compiler => {
                Vec::from_iter(cached_build::element(self.tool, machine, &self.pending_units))
            }
            Point::LinkStart if self.tool == Tool::Linker => {
                Vec::from_iter(cached_build::element(self.tool, machine, &self.pending_units))
            }
            Point::CompileStart | Point::LinkStart | Point::InlinerEnd => Vec::new(),
            Point::CompileEnd if self.tool == Tool::Linker => vec![Reason::NoExtensionPoint.element()],
            Point::CompileEnd => match compile_step::outcome(&machine.compiler_arguments()) {
                Outcome::Bitcode => {
                    let skipped = compile_step::reason_for_bitcode(&machine.compiler_arguments()).element();
                    self.pending_units.element(machine).into_iter().chain([skipped]).collect()
                }
                _ if calls_before_codegen(self.tool) => Vec::new(),
                Outcome::Code => self.requested(point, machine),
                Outcome::Unsure(reason) => vec![reason.element()],
            },
            Point::ThinLinkEnd => vec![Reason::ThinLink.element()],
            // Reports wait for the target's passes, whose attributes change what kernels use.
            Point::LinkLowering => {
                let mut passes = self.requested(point, machine);
                let lowering = passes.iter().rposition(|element| element.name == PassKind::LowerLds.name());
                self.rest_of_link.replace(passes.split_off(lowering.map_or(0, |index| index + 1)));
                passes
            }
            Point::LinkEnd => self.rest_of_link.take(),
            Point::BeforeCodegen if resumes_code_generation() => vec![Reason::MachineCode.element()],
            Point::BeforeCodegen => self.requested(point, machine),
        }
    }

    fn requested(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        let settings = Settings::of(Some(machine));
        if let Some(complaint) = settings.complaint() {
            return vec![Element::failing(BAD_FLAG, NO_OP_SPELLING, complaint)];
        }
        let text = settings.get(environment::PASSES).unwrap_or_default();
        self.elements(pass_list::parse(&text), point, machine)
    }

    fn elements(
        &self,
        list: Result<Vec<ListedPass<'_>>, ListError>,
        point: Point,
        machine: Machine<'_>,
    ) -> Vec<Element> {
        match list {
            Ok(entries) if entries.is_empty() => Vec::new(),
            Ok(entries) => {
                let pipeline = Pipeline::in_build(self.tool, point == Point::LinkLowering, machine);
                entries.into_iter().map(|entry| pipeline.add(entry.request, entry.spelling)).collect()
            }
            Err(error) => {
                let name = error.pass().map_or(BAD_LIST, PassKind::name);
                vec![Element::failing(name, NO_OP_SPELLING, error.to_string())]
            }
        }
    }
}

/// The end of a pass builder is the first moment at which its pipeline is known to have had no extension point.
impl Drop for ExtensionPoints {
    fn drop(&mut self) {
        if self.owes_passes.get() {
            warn_directly(Reason::NoExtensionPoint);
        }
    }
}
