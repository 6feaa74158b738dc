//! All settings of a compile or a link, read once and checked before any time goes into it.

use std::rc::Rc;

use amdgpu_rs_cache::Settings as CacheSettings;

use super::environment::PASSES;
use super::pass_list::{self, ListError};
use super::pipeline::Pipeline;
use super::settings::Settings;
use super::tool::Tool;
use crate::llvm::{Changed, Element, Host, Machine, Module, NO_OP_SPELLING, Pass, PassName, Refusal};
use crate::passes::{PassKind, Request, files};

/// Errors about the variable's text are reported under its name.
const BAD_LIST: PassName = PassName { in_pipelines: PASSES, in_logs: "amdgpu-rs::BadRequest" };
const BAD_SETTING: PassName = PassName { in_pipelines: "amdgpu-rs", ..BAD_LIST };
const CHECK_FILES: PassName = PassName { in_pipelines: "amdgpu-rs", in_logs: "amdgpu-rs::CheckFiles" };

pub struct CheckedSettings {
    /// With their spellings.
    pub requests: Vec<(Request, String)>,
    /// `None` if the cache is off.
    pub cache: Option<Rc<CacheSettings>>,
}

/// Building a pipeline has no diagnostics, so a pass carries the error to its run.
#[derive(Clone)]
pub struct BadSetting {
    name: PassName,
    message: String,
}

impl From<ListError> for BadSetting {
    fn from(error: ListError) -> Self {
        BadSetting { name: error.pass().map_or(BAD_LIST, PassKind::name), message: error.to_string() }
    }
}

impl BadSetting {
    pub fn element(&self) -> Element {
        Element { name: self.name, spelling: NO_OP_SPELLING.to_owned(), pass: Box::new(self.clone()) }
    }
}

impl Pass for BadSetting {
    /// A pipeline may hold this pass twice. The first empties the module, so the error is given once.
    fn run(&self, module: &Module<'_>, _: &Host<'_>) -> Result<Changed, Refusal> {
        if module.is_emptied() { Ok(Changed::No) } else { Err(self.message.as_str().into()) }
    }

    fn discards_refused_module(&self) -> bool {
        true
    }
}

struct CheckFiles(Pipeline);

impl Pass for CheckFiles {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        let Err((kind, refusal)) = files::check(&self.0.labelled_requests(module, host), module) else {
            return Ok(Changed::No);
        };
        module.refuse(kind.name(), &refusal);
        Ok(Changed::Yes)
    }
}

impl CheckedSettings {
    pub fn read(machine: Machine<'_>) -> Result<Self, BadSetting> {
        let (settings, refuse) =
            (Settings::of(Some(machine)), |message| BadSetting { name: BAD_SETTING, message });
        settings.complaint().map_or(Ok(()), |complaint| Err(refuse(complaint)))?;
        let text = settings.get(PASSES).unwrap_or_default();
        let requests =
            pass_list::parse(&text)?.into_iter().map(|entry| (entry.request, entry.spelling.to_owned()));
        let cache =
            CacheSettings::read(|name| settings.get(name)).map_err(|error| refuse(error.to_string()))?;
        Ok(CheckedSettings { requests: requests.collect(), cache: cache.map(Rc::new) })
    }

    /// The requested passes, and the run that they share.
    pub fn pipeline(&self, tool: Tool, is_link: bool, machine: Machine<'_>) -> (Pipeline, Vec<Element>) {
        let pipeline = Pipeline::in_build(tool, is_link, machine);
        let passes =
            self.requests.iter().map(|(request, spelling)| pipeline.add(request.clone(), spelling)).collect();
        (pipeline, passes)
    }

    /// For the start of a step that will run the passes. The names of files depend on the module, so this is a pass.
    pub fn file_check(&self, tool: Tool, machine: Machine<'_>) -> Option<Element> {
        self.requests.iter().any(|(request, _)| files::reads_any(request)).then(|| {
            let pass = CheckFiles(self.pipeline(tool, tool == Tool::Linker, machine).0);
            Element { name: CHECK_FILES, spelling: NO_OP_SPELLING.to_owned(), pass: Box::new(pass) }
        })
    }
}
