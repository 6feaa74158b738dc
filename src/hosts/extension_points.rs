//! Which passes go where, in a pipeline that the host builds.

use std::cell::{Cell, OnceCell, RefCell};

use amdgpu_rs_core::model::target::is_amdgpu;

use super::checked_settings::{BadSetting, CheckedSettings};
use super::compile_step::{self, Outcome};
use super::pipeline::Pipeline;
use super::settings::Settings;
use super::skip::Reason;
use super::tool::Tool;
use super::{cached_build, cached_host, environment, pass_list};
use crate::llvm::{Element, Machine, Point, tool, version};
use crate::passes::link_order;

pub struct ExtensionPoints {
    tool: Tool,
    settings: OnceCell<Result<CheckedSettings, BadSetting>>,
    /// The passes of a link that run after the target's own, kept from `LinkLowering` until `LinkEnd`.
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

/// For a host that loads the plugin and will never call it.
pub fn warn_if_never_called() {
    if compile_step::is_thin_link() {
        Reason::ThinLink.warn_directly();
    }
}

/// Whether llc was told to skip the start of its pipeline, and lowering with it.
fn resumes_code_generation() -> bool {
    ["start-before", "start-after", "run-pass"].into_iter().any(tool::flag_is_given)
}

impl ExtensionPoints {
    /// `machine` is that of the pass builder, if there is one.
    pub fn new(tool: Tool, machine: Option<Machine<'_>>) -> Self {
        let has_no_later_call = |machine: Machine<'_>| match tool {
            Tool::Opt | Tool::Llc => false,
            Tool::Linker => true,
            Tool::Compiler => {
                !calls_before_codegen(tool)
                    && compile_step::outcome(&machine.compiler_arguments()) != Outcome::Bitcode
            }
        };
        let owes_passes = machine.filter(|&machine| is_amdgcn(machine)).is_some_and(has_no_later_call);
        ExtensionPoints {
            tool,
            settings: OnceCell::new(),
            rest_of_link: RefCell::default(),
            owes_passes: Cell::new(owes_passes),
            pending_units: cached_build::Pending::default(),
        }
    }

    pub fn passes_at(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        let passes = match point {
            _ if is_amdgcn(machine) => self.choose(point, machine),
            Point::CompileStart if self.tool == Tool::Compiler => self.at_start_of_host_code(machine),
            Point::CompileEnd if self.tool == Tool::Compiler => self.for_host_code(machine),
            _ => Vec::new(),
        };
        let is_start = matches!(point, Point::CompileStart | Point::LinkStart);
        self.owes_passes.set(self.owes_passes.get() && (is_start || passes.is_empty()));
        passes
    }

    fn choose(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        match point {
            Point::CompileStart if self.tool == Tool::Compiler => self.at_start(machine),
            Point::LinkStart if self.tool == Tool::Linker => self.at_start(machine),
            Point::CompileStart | Point::LinkStart | Point::InlinerEnd => Vec::new(),
            Point::CompileEnd if self.tool == Tool::Linker => vec![Reason::NoExtensionPoint.element()],
            Point::CompileEnd => match compile_step::outcome(&machine.compiler_arguments()) {
                Outcome::Bitcode => {
                    let skipped = compile_step::reason_for_bitcode(&machine.compiler_arguments()).element();
                    let is_cached = self.settings(machine).is_ok_and(|settings| settings.cache.is_some());
                    is_cached.then(|| self.pending_units.element()).into_iter().chain([skipped]).collect()
                }
                _ if calls_before_codegen(self.tool) => Vec::new(),
                Outcome::Code => self.requested(point, machine),
                Outcome::Unsure(reason) => vec![reason.element()],
            },
            Point::ThinLinkEnd => vec![Reason::ThinLink.element()],
            Point::LinkLowering => {
                let mut passes = self.requested(point, machine);
                let ahead = link_order::ahead_of_target(passes.iter().map(|element| element.name));
                self.rest_of_link.replace(passes.split_off(ahead));
                passes
            }
            Point::LinkEnd => self.rest_of_link.take(),
            Point::BeforeCodegen if resumes_code_generation() => vec![Reason::MachineCode.element()],
            Point::BeforeCodegen => self.requested(point, machine),
        }
    }

    fn settings(&self, machine: Machine<'_>) -> Result<&CheckedSettings, &BadSetting> {
        self.settings.get_or_init(|| CheckedSettings::read(machine)).as_ref()
    }

    /// Whatever is wrong with the settings is refused here, before the optimizer.
    fn at_start(&self, machine: Machine<'_>) -> Vec<Element> {
        let settings = match self.settings(machine) {
            Ok(settings) => settings,
            Err(bad) => return vec![bad.element()],
        };
        let runs_passes = self.tool == Tool::Linker
            || match compile_step::outcome(&machine.compiler_arguments()) {
                Outcome::Code => true,
                Outcome::Bitcode => false,
                Outcome::Unsure(_) => calls_before_codegen(self.tool),
            };
        let check = runs_passes.then(|| settings.file_check(self.tool, machine)).flatten();
        check
            .into_iter()
            .chain(cached_build::element(self.tool, machine, settings, &self.pending_units))
            .collect()
    }

    fn requested(&self, point: Point, machine: Machine<'_>) -> Vec<Element> {
        match self.settings(machine) {
            Ok(settings) => settings.pipeline(self.tool, point == Point::LinkLowering, machine).1,
            Err(bad) => vec![bad.element()],
        }
    }

    fn at_start_of_host_code(&self, machine: Machine<'_>) -> Vec<Element> {
        let cached =
            |settings| cached_host::element(machine, settings, !self.for_host_code(machine).is_empty());
        self.settings(machine).ok().and_then(cached).into_iter().collect()
    }

    /// The other settings are for the device's half of the compile to check.
    fn for_host_code(&self, machine: Machine<'_>) -> Vec<Element> {
        let text = Settings::of(Some(machine)).get(environment::PASSES).unwrap_or_default();
        match pass_list::parse_for_host(&text) {
            Ok(entries) if entries.is_empty() => Vec::new(),
            Ok(entries) => {
                let pipeline = Pipeline::in_build(self.tool, false, machine);
                entries.into_iter().map(|entry| pipeline.add(entry.request, entry.spelling)).collect()
            }
            Err(error) => vec![BadSetting::from(error).element()],
        }
    }
}

/// The end of a pass builder is the first moment at which its pipeline is known to have had no extension point.
impl Drop for ExtensionPoints {
    fn drop(&mut self) {
        if self.owes_passes.get() {
            Reason::NoExtensionPoint.warn_directly();
        }
    }
}
