//! The pass that starts a host's pipeline if `AMDGPU_RS_CACHE` is set.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use amdgpu_rs_report::output;

use super::command_line::Command;
use super::compile_step;
use super::pipeline::Pipeline;
use super::settings::Settings;
use super::tool::Tool;
use super::{cache_arguments, environment, pass_list};
use crate::fast_build::{self, BuildStage, Built, Fallback, Job, OptimizedUnits};
use crate::llvm::{
    Changed, Element, Host, Machine, Module, NO_OP_SPELLING, Pass, PassName, Refusal, process, tool,
};
use crate::passes::Request;

const NAME: PassName = PassName { in_pipelines: "amdgpu-rs-cache", in_logs: "amdgpu-rs::CachedBuild" };

/// What a compile to bitcode has optimized at the start of its pipeline. The rest of that sees an empty module.
#[derive(Clone, Default)]
pub struct Pending(Rc<Cell<Option<OptimizedUnits>>>);

impl Pending {
    /// For the end of the pipeline. `None` if the cache is off.
    pub fn element(&self, machine: Machine<'_>) -> Option<Element> {
        Settings::of(Some(machine)).get(environment::CACHE)?;
        let name = PassName { in_logs: "amdgpu-rs::LinkUnits", ..NAME };
        Some(Element { name, spelling: NO_OP_SPELLING.to_owned(), pass: Box::new(self.clone()) })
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
    folder: PathBuf,
    is_link: bool,
    pending: Pending,
    /// The host's arguments.
    words: Vec<String>,
    target: [String; 3],
    requests: Vec<(Request, String)>,
    /// Publishes the report of the units, under the names that an uncut build gives.
    pipeline: Pipeline,
}

/// `None` if the cache is off. A bad list of passes is reported where the passes would run.
pub fn element(tool: Tool, machine: Machine<'_>, pending: &Pending) -> Option<Element> {
    let settings = Settings::of(Some(machine));
    let folder = settings.get(environment::CACHE)?.into();
    let is_link = tool == Tool::Linker;
    let words = match is_link {
        true => {
            Command::own()?.words.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect()
        }
        false => machine.compiler_arguments().into_iter().skip_while(|word| !word.starts_with('-')).collect(),
    };
    let (text, pipeline) =
        (settings.get(environment::PASSES).unwrap_or_default(), Pipeline::in_build(tool, is_link, machine));
    let requests: Vec<_> = pass_list::parse(&text)
        .ok()?
        .into_iter()
        .map(|entry| (entry.request, entry.spelling.to_owned()))
        .collect();
    requests.iter().for_each(|(request, spelling)| drop(pipeline.add(request.clone(), spelling)));
    let target = [machine.triple(), machine.cpu(), machine.features()];
    let pass = CachedBuild { folder, is_link, pending: pending.clone(), words, target, requests, pipeline };
    Some(Element { name: NAME, spelling: NO_OP_SPELLING.to_owned(), pass: Box::new(pass) })
}

fn is_this_plugin(path: &str) -> bool {
    let own = process::loaded_objects().into_iter().find(|object| object.is_this_plugin);
    own.is_some_and(|own| {
        own.path.file_name() == Some(path.as_ref()) || output::overwrites(Path::new(path), &own.path)
    })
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
            Some("-emit-llvm-bc") if has("-fgpu-rdc") => Ok(BuildStage::Optimize),
            _ => Err(Fallback::NoObject),
        }
    }

    fn check_host(&self) -> Result<(), Fallback> {
        // lld's threads are idle during a link's optimization. Nothing is known of a program that embeds clang.
        if !self.is_link && fs::read_dir("/proc/self/task").map_or(0, Iterator::count) != 1 {
            return Err(Fallback::Threads);
        }
        if self.target[0].split('-').nth(2) != Some("amdhsa") {
            return Err(Fallback::Module("its target is not amdgcn-amd-amdhsa"));
        }
        match cache_arguments::plugins(&self.words).find(|path| !is_this_plugin(path)) {
            Some(other) => Err(Fallback::Argument(format!("the other plugin '{other}'"))),
            None => cache_arguments::check_llvm_flags(&tool::given_flags()),
        }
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
        // Passes wait for the link.
        let requests = if step.writes_bitcode() {
            Vec::new()
        } else {
            self.check_requests().map(|()| self.requests.clone())?
        };
        let arguments = cache_arguments::sort(&self.words, self.is_link, &module.input_path())?;
        Ok(Job {
            folder: self.folder.clone(),
            step,
            configuration: self
                .target
                .iter()
                .chain(&arguments.keyed)
                .map(|word| word.clone().into_bytes())
                .collect(),
            shows_remarks: arguments.shows_remarks,
            settings: Request::settings(requests.iter().map(|(request, _)| request)),
            requests,
            verifies: environment::get("AMDGPU_RS_CACHE_VERIFY").is_some_and(|value| value == "1"),
        })
    }
}

impl Pass for CachedBuild {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        let Ok(job) = self.job(module).inspect_err(|fallback| fallback.explain(module)) else {
            return Ok(Changed::No);
        };
        match fast_build::build(module, host, &job)? {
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
