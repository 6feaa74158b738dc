//! The pass that starts the pipeline of a HIP source's host half, if the launcher asks for its object to be cached.

use std::path::PathBuf;
use std::rc::Rc;

use amdgpu_rs_cache::Settings;
use amdgpu_rs_cache::settings::HOST_OBJECT_VARIABLE;

use super::checked_settings::CheckedSettings;
use super::{cached_build, compile_step, environment};
use crate::fast_build::Fallback;
use crate::host_cache::{self, HostJob};
use crate::llvm::{self, Changed, Element, Host, Machine, Module, NO_OP_SPELLING, Pass, PassName, Refusal};

const NAME: PassName = PassName { in_logs: "amdgpu-rs::CachedHostObject", ..cached_build::NAME };

struct CachedHost {
    settings: Rc<Settings>,
    /// The host's arguments.
    words: Vec<String>,
    target: [String; 3],
    output: PathBuf,
    /// A requested pass reads the host's code.
    has_passes: bool,
}

/// `None` if the cache is off, or the launcher has not asked.
pub fn element(machine: Machine<'_>, checked: &CheckedSettings, has_passes: bool) -> Option<Element> {
    let pass = CachedHost {
        output: environment::get(HOST_OBJECT_VARIABLE)?.into(),
        settings: checked.cache.clone()?,
        words: cached_build::compiler_words(machine),
        target: [machine.triple(), machine.cpu(), machine.features()],
        has_passes,
    };
    Some(Element { name: NAME, spelling: NO_OP_SPELLING.to_owned(), pass: Box::new(pass) })
}

impl CachedHost {
    fn job(&self, module: &Module<'_>) -> Result<HostJob, Fallback> {
        let writes_in_place = self.words.iter().any(|word| word == "-fno-temp-file");
        if compile_step::action(&self.words) != Some("-emit-obj") || !writes_in_place {
            return Err(Fallback::NoObject);
        }
        if let Some(flag) = compile_step::late_work(&self.words) {
            return Err(Fallback::Argument(flag.to_owned()));
        }
        if self.has_passes {
            return Err(Fallback::Module("a requested pass reads the host's code"));
        }
        if cached_build::has_other_threads() {
            return Err(Fallback::Threads);
        }
        if !llvm::can_hand_over() {
            return Err(Fallback::NoHandOver);
        }
        let is_embedded = module.find_global(b"llvm.embedded.object").is_some();
        let mut words = self.words.clone();
        words.retain(|word| !(is_embedded && word.starts_with("-fembed-offload-object=")));
        let arguments = cached_build::sort_arguments(&words, false, module)?;
        Ok(HostJob {
            shows_remarks: arguments.shows_remarks(),
            configuration: self.target.iter().cloned().chain(arguments.keyed).collect(),
            output: self.output.clone(),
        })
    }
}

impl Pass for CachedHost {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        let built = self.job(module).and_then(|job| host_cache::build(module, host, &job, &self.settings));
        if let Err(fallback) = built {
            fallback.explain(module, "host", &self.settings);
        }
        // No analysis has run yet, so there is none to keep.
        Ok(Changed::Yes)
    }
}
