//! The pass that starts a host's pipeline if `AMDGPU_RS_CACHE` is set.

use std::cell::Cell;
use std::fs;
use std::path::Path;
use std::rc::Rc;

use amdgpu_rs_cache::Settings;

use super::checked_settings::CheckedSettings;
use super::command_line::Command;
use super::pipeline::Pipeline;
use super::tool::Tool;
use super::{compile_step, flags, own_file};
use crate::fast_build::{self, BuildStage, Built, Fallback, Job, OptimizedUnits};
use crate::fault_injection;
use crate::llvm::{
    self, Changed, Element, Host, Machine, Module, NO_OP_SPELLING, Pass, PassName, Refusal, tool,
};
use crate::passes::Request;

pub const NAME: PassName = PassName { in_pipelines: "amdgpu-rs-cache", in_logs: "amdgpu-rs::CachedBuild" };

/// The optimized units of a compile to bitcode. They wait here while the host's pipeline runs on an emptied module,
/// and are linked into it at the end.
#[derive(Clone, Default)]
pub struct Pending(Rc<Cell<Option<OptimizedUnits>>>);

impl Pending {
    /// For the end of the pipeline.
    pub fn element(&self) -> Element {
        let name = PassName { in_logs: "amdgpu-rs::LinkUnits", ..NAME };
        Element { name, spelling: NO_OP_SPELLING.to_owned(), pass: Box::new(self.clone()) }
    }
}

impl Pass for Pending {
    fn run(&self, module: &Module<'_>, _: &Host<'_>) -> Result<Changed, Refusal> {
        let Some(units) = self.0.take() else { return Ok(Changed::No) };
        units.link_into(module);
        Ok(Changed::Yes)
    }
}

struct CachedBuild {
    settings: Rc<Settings>,
    is_link: bool,
    pending: Pending,
    /// The host's arguments.
    words: Vec<String>,
    target: [String; 3],
    requests: Vec<(Request, String)>,
    /// Publishes the report of the units, under the names that an uncut build gives.
    pipeline: Pipeline,
}

/// Without the program's name.
pub fn compiler_words(machine: Machine<'_>) -> Vec<String> {
    machine.compiler_arguments().into_iter().skip_while(|word| !word.starts_with('-')).collect()
}

pub fn has_other_threads() -> bool {
    fs::read_dir("/proc/self/task").map_or(0, Iterator::count) != 1
}

pub fn sort_arguments(
    words: &[String],
    is_link: bool,
    module: &Module<'_>,
) -> Result<flags::Arguments, Fallback> {
    let arguments = flags::sort(words, is_link, &module.input_path())?;
    if let Some(other) = arguments.plugins.iter().find(|path| !own_file::is_loaded_by(Path::new(path))) {
        return Err(Fallback::Argument(format!("the other plugin '{other}'")));
    }
    flags::check_llvm_options(&tool::given_flags()).map(|()| arguments)
}

/// `None` if the cache is off.
pub fn element(
    tool: Tool,
    machine: Machine<'_>,
    checked: &CheckedSettings,
    pending: &Pending,
) -> Option<Element> {
    let (settings, is_link) = (checked.cache.clone()?, tool == Tool::Linker);
    let words = match is_link {
        true => Command::own()?.text_words().into_iter().skip(1).collect(),
        false => compiler_words(machine),
    };
    let pass = CachedBuild {
        settings,
        is_link,
        pending: pending.clone(),
        words,
        target: [machine.triple(), machine.cpu(), machine.features()],
        requests: checked.requests.clone(),
        pipeline: checked.pipeline(tool, is_link, machine).0,
    };
    Some(Element { name: NAME, spelling: NO_OP_SPELLING.to_owned(), pass: Box::new(pass) })
}

impl CachedBuild {
    fn step(&self) -> Result<BuildStage, Fallback> {
        let has = |flag: &str| self.words.iter().any(|word| word == flag);
        if let Some(flag) = compile_step::late_work(&self.words) {
            return Err(Fallback::Argument(flag.to_owned()));
        }
        match compile_step::action(&self.words) {
            _ if self.is_link => Ok(BuildStage::Link),
            _ if has("-flto=thin") || has("-funified-lto") => Err(Fallback::Argument("ThinLTO".to_owned())),
            Some("-emit-obj") => Ok(BuildStage::Compile),
            Some("-emit-llvm-bc") if has("-flto") || has("-flto=full") => Ok(BuildStage::PreLink),
            Some("-emit-llvm-bc") if compile_step::feeds_offload_link(&self.words) => {
                Ok(BuildStage::Optimize)
            }
            _ => Err(Fallback::NoObject),
        }
    }

    fn check_host(&self) -> Result<(), Fallback> {
        // lld's threads are idle during a link's optimization. Nothing is known of a program that embeds clang.
        if !self.is_link && has_other_threads() {
            return Err(Fallback::Threads);
        }
        if self.target[0].split('-').nth(2) != Some("amdhsa") {
            return Err(Fallback::Module("its target is not amdgcn-amd-amdhsa"));
        }
        Ok(())
    }

    /// Units are edited one by one, and then reported on together.
    fn check_requests(&self) -> Result<(), Fallback> {
        let after_edits =
            self.requests.iter().skip_while(|(request, _)| request.edits() && !request.reports());
        let mut others = after_edits.filter(|(request, _)| request.edits() || !request.reports());
        others.next().map_or(Ok(()), |(_, spelling)| Err(Fallback::Request(spelling.clone())))
    }

    fn job(&self, module: &Module<'_>) -> Result<Job, Fallback> {
        let step = self.step()?;
        self.check_host()?;
        let can_hand_over = llvm::can_hand_over() && !fault_injection::is_wanted("no-hand-over");
        if !step.writes_bitcode() && !can_hand_over {
            return Err(Fallback::NoHandOver);
        }
        // A step that writes bitcode leaves the requested passes to the link.
        let requests = if step.writes_bitcode() {
            Vec::new()
        } else {
            self.check_requests().map(|()| self.requests.clone())?
        };
        let arguments = sort_arguments(&self.words, self.is_link, module)?;
        Ok(Job {
            step,
            processor: self.target[1].clone(),
            configuration: self
                .target
                .iter()
                .chain(&arguments.keyed)
                .map(|word| word.clone().into_bytes())
                .collect(),
            shows_remarks: arguments.shows_remarks(),
            settings: Request::settings(requests.iter().map(|(request, _)| request)),
            requests,
            verifies: self.settings.verifies,
        })
    }
}

impl Pass for CachedBuild {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        if module.is_emptied() {
            return Ok(Changed::No);
        }
        let Ok(job) = self
            .job(module)
            .inspect_err(|fallback| fallback.explain(module, &self.target[1], &self.settings))
        else {
            return Ok(Changed::No);
        };
        match fast_build::build(module, host, &job, &self.settings)? {
            Some(Built::Object(object, report)) => {
                let has_passed = report.is_none_or(|report| self.pipeline.publish(*report, module, host));
                if has_passed {
                    module.hand_over(host, object, self.is_link);
                }
            }
            Some(Built::Bitcode(units)) => {
                self.pending.0.set(Some(units));
                module.empty_afterwards();
            }
            None => {}
        }
        // Even a fallback may have dropped debug locations.
        Ok(Changed::Yes)
    }

    fn discards_refused_module(&self) -> bool {
        true
    }
}
