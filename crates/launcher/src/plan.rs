//! Arranges a driver's jobs so that they can run side by side, and leave what the driver would.
//!
//! A step waits for those that write the files which it names. A program that is not known waits for all before it, and
//! all after it wait for that. The host's compile, which would embed the device code, gets a few fixed bytes in its
//! place, and a later step puts the real ones into its object. So it waits for nothing, and its IR, by which the plugin
//! caches it, does not change with the kernels.

use std::path::Path;

use amdgpu_rs_cache::Key;
use itertools::Itertools;

use crate::job::{Job, Kind, is_stream, mentions};
use crate::listing::{Listing, SCRIPT_FLAG};

pub const PLACEHOLDER: &str = "amdgpu-rs: the device code goes here";

/// The flags that name the device code to the host's compile, and the sections that it goes into.
const EMBEDDINGS: [(&str, &str); 2] =
    [("-fcuda-include-gpubinary", ".hip_fatbin"), ("-fembed-offload-object=", ".llvm.offloading")];
/// With these, the object holds its IR too, and the placeholder in that.
const EMBED_IR: [&str; 2] = ["-ffat-lto-objects", "-fembed-bitcode"];
/// How flags of a compile start that the driver follows up, or that name a file after the output.
const LEFT_TO_DRIVER: [&str; 4] =
    ["-serialize-diagnostic-file", "-save-temps", "-fembed-bitcode", "-fmodule-output"];
/// Files that a compile writes anew, besides its output and its dependency file.
const SIDE_FILES: [&str; 7] = [
    "-split-dwarf-output",
    "-opt-record-file",
    "-stack-usage-file",
    "-dependency-dot",
    "-coverage-notes-file=",
    "-ftime-trace=",
    "-fthin-link-bitcode=",
];
/// Files that it may add to.
const LOGS: [&str; 3] = ["-header-include-file", "-diagnostic-log-file", "-stats-file="];
/// In bytes: the least that Linux takes for arguments and variables together, less room for the variables.
const LONGEST_COMMAND: usize = 96 << 10;

pub struct Surroundings<'a> {
    /// Where the driver was told to put its temporary files. Nothing else is there.
    pub folder: &'a str,
    pub plugin: Option<&'a str>,
    pub caches_host: bool,
    /// The working folder, unless the driver's `-cuid` is to stay as it is.
    pub checkout: Option<&'a Path>,
}

/// Why the driver is to run the jobs itself.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unplanned {
    #[error("{0}")]
    Flag(&'static str),
    #[error("standard input or output")]
    Stream,
    #[error("a name is not UTF-8")]
    NotText,
    #[error("a file that no job writes")]
    UnknownFile,
    /// A listing with [`SCRIPT_FLAG`] has what is missing.
    #[error("the link's script")]
    Script,
    #[error("a very long link")]
    LongCommand,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Plan {
    /// To be written first, with their contents.
    pub files: Vec<(String, String)>,
    /// In the driver's order.
    pub steps: Vec<Step>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Step {
    pub work: Work,
    pub waits_for: Vec<usize>,
    /// The user's files that it writes.
    pub results: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Work {
    Run(Run),
    /// Makes the output of a host's compile from the object that it wrote.
    Finish {
        object: String,
        device_code: Option<DeviceCode>,
        output: String,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    pub job: Job,
    pub kind: Kind,
    /// Where the job writes it, and where it belongs. Several jobs may have the same, and the driver's last one wins.
    pub dependency_file: Option<(String, String)>,
    /// The host's object, if the plugin is to cache it.
    pub cached_object: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct DeviceCode {
    pub file: String,
    pub section: &'static str,
    /// The compile with the real code, for an object whose placeholder cannot be replaced.
    pub compile: Run,
}

pub fn side_output_flags() -> impl Iterator<Item = &'static str> {
    SIDE_FILES.into_iter().chain(LOGS)
}

impl Run {
    pub fn side_files(&self) -> impl Iterator<Item = &str> {
        SIDE_FILES.into_iter().filter(|_| self.job.is_compile()).filter_map(|flag| self.job.value(flag))
    }
}

fn has_like(job: &Job, start: &str) -> bool {
    job.words.iter().any(|word| word.starts_with(start))
}

fn length(job: &Job) -> usize {
    job.words.iter().map(|word| word.len() + 1 + size_of::<usize>()).sum()
}

fn check(jobs: &[Job]) -> Result<(), Unplanned> {
    let compiles = || jobs.iter().filter(|job| job.is_compile());
    let is_shared = |flag: &&str| !compiles().filter_map(|job| job.value(flag)).all_unique();
    let uses_stream = |job: &Job| job.outputs().chain(job.words.last().map(|word| &**word)).any(is_stream);
    if let Some(flag) = LEFT_TO_DRIVER.into_iter().find(|flag| compiles().any(|job| has_like(job, flag))) {
        Err(Unplanned::Flag(flag))
    } else if let Some(flag) =
        ["-v", "-ftime-trace"].into_iter().find(|flag| compiles().any(|job| job.has(flag)))
    {
        Err(Unplanned::Flag(flag))
    } else if let Some(flag) = side_output_flags().find(is_shared) {
        Err(Unplanned::Flag(flag.trim_end_matches('=')))
    } else if jobs.iter().any(uses_stream) {
        Err(Unplanned::Stream)
    } else if jobs.iter().flat_map(|job| &job.words).any(|word| word.contains(char::REPLACEMENT_CHARACTER)) {
        Err(Unplanned::NotText)
    } else if jobs.iter().any(|job| !job.is_compile() && length(job) > LONGEST_COMMAND) {
        Err(Unplanned::LongCommand)
    } else {
        Ok(())
    }
}

struct Planner<'a> {
    surroundings: &'a Surroundings<'a>,
    script: &'a str,
    wrapper_flag: Option<&'static str>,
    plan: Plan,
    /// Each output so far, with the step after which it is there.
    written: Vec<(&'a str, usize)>,
    /// The last step whose program is not known.
    barrier: Option<usize>,
}

pub fn plan(listing: &Listing, surroundings: &Surroundings<'_>) -> Result<Plan, Unplanned> {
    check(&listing.jobs)?;
    let plan = Plan { files: Vec::new(), steps: Vec::new() };
    let mut planner = Planner {
        surroundings,
        script: &listing.script,
        wrapper_flag: listing.wrapper_flag(),
        plan,
        written: Vec::new(),
        barrier: None,
    };
    for job in &listing.jobs {
        planner.check_files(job)?;
        planner.add(job);
    }
    Ok(planner.plan)
}

impl<'a> Planner<'a> {
    fn is_temporary(&self, word: &str) -> bool {
        word.contains(self.surroundings.folder)
    }

    fn temporary(&self, extension: &str) -> String {
        format!("{}/step-{}.{extension}", self.surroundings.folder, self.plan.steps.len())
    }

    /// The driver writes a few files itself, and hipcc unpacks archives. Both delete them again.
    fn check_files(&mut self, job: &Job) -> Result<(), Unplanned> {
        let earlier = self.written.iter().map(|written| written.0);
        let earlier = earlier.filter(|file| self.is_temporary(file)).collect_vec();
        let own = job.outputs().filter(|file| self.is_temporary(file)).collect_vec();
        for word in &job.words {
            let named = word.matches(self.surroundings.folder).count();
            // A job may name further files after its own output.
            let explained = || {
                let own = own.iter().map(|file| word.matches(file).count());
                own.chain(earlier.iter().map(|file| mentions(word, file))).sum::<usize>()
            };
            if (named == 0 || named <= explained()) && !word.starts_with("/tmp/hipcc") {
                continue;
            }
            match (word.ends_with(".mcin"), self.script) {
                (true, "") => return Err(Unplanned::Script),
                (true, script) => self.plan.files.push((word.clone(), script.to_owned())),
                (false, _) => return Err(Unplanned::UnknownFile),
            }
        }
        Ok(())
    }

    fn inputs_of(&self, job: &Job) -> Vec<usize> {
        if job.kind() == Kind::Other {
            return (0..self.plan.steps.len()).collect();
        }
        let is_named = |file: &str| job.reads(file, self.surroundings.folder) || job.outputs().contains(file);
        let writers = self.written.iter().filter(|(file, _)| is_named(file)).map(|written| written.1);
        writers.chain(self.barrier).sorted().dedup().collect()
    }

    /// In clang 22, the driver's default hashes a source's path as it was given. Relocatable code of two checkouts
    /// would then have the same names for its static kernels and variables.
    fn distinguish_checkout(&self, job: &mut Job) {
        let is_relative = job.source().is_some_and(|source| !source.starts_with('/'));
        // A link's script holds names that were made from it.
        let may_collide = job.has("-fgpu-rdc") && is_relative && self.script.is_empty();
        if let Some(checkout) = self.surroundings.checkout.filter(|_| may_collide) {
            job.edit("-cuid=", |cuid| {
                let key =
                    Key::builder("cuid").field(checkout.as_os_str().as_encoded_bytes()).field(cuid).finish();
                key.to_string()[..16].to_owned()
            });
        }
    }

    /// `name` sets its files apart from those of another run in the same step.
    fn run(&mut self, mut job: Job, name: &str) -> Run {
        let (kind, written) = (job.kind(), self.temporary(&format!("{name}d")));
        let target =
            job.value("-dependency-file").filter(|&file| job.is_compile() && file != "-").map(str::to_owned);
        if target.is_some() {
            job.edit("-dependency-file", |_| written.clone());
        }
        if length(&job) > LONGEST_COMMAND && job.is_compile() {
            let file = self.temporary(&format!("{name}rsp"));
            let quoted = |word: String| format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""));
            self.plan.files.push((file.clone(), job.words.drain(2..).map(quoted).join("\n")));
            job.words.push(format!("@{file}"));
        }
        Run { job, kind, dependency_file: target.map(|target| (written, target)), cached_object: None }
    }

    /// The flag that names the device code to this compile, and its section, if a placeholder can stand for it.
    fn embedding(&self, job: &Job) -> Option<(&'static str, &'static str, String)> {
        let given = EMBEDDINGS
            .iter()
            .flat_map(|&(flag, section)| job.values(flag).map(move |file| (flag, section, file.to_owned())));
        let is_known = job
            .value("-triple")
            .is_some_and(|triple| triple.starts_with("x86_64-") && triple.contains("linux"))
            && !EMBED_IR.iter().any(|flag| has_like(job, flag));
        given.exactly_one().ok().filter(|(.., file)| is_known && self.is_temporary(file))
    }

    fn add(&mut self, original: &'a Job) {
        let mut job = original.clone();
        self.distinguish_checkout(&mut job);
        // Both record the driver's command in the object.
        for flag in ["-dwarf-debug-flags", "-record-command-line"] {
            job.edit(flag, |line| line.replacen(" -###", "", 1).replacen(&format!(" {SCRIPT_FLAG}"), "", 1));
        }
        if let Some(plugin) = self.surroundings.plugin {
            job.load(plugin);
            if let Some(flag) = self.wrapper_flag.filter(|_| job.kind() == Kind::LinkerWrapper) {
                job.words.insert(1, format!("{flag}{plugin}"));
            }
        }
        let results = job.outputs().filter(|file| !self.is_temporary(file)).map(str::to_owned).collect();
        let mut waits_for = self.inputs_of(&job);
        let work = if job.kind() == Kind::HostCompile && job.writes_object() {
            let finish = self.add_host_compile(job);
            waits_for.push(self.plan.steps.len() - 1);
            finish
        } else {
            Work::Run(self.run(job, ""))
        };
        let position = self.plan.steps.len();
        self.plan.steps.push(Step { work, waits_for, results });
        self.written.extend(original.outputs().map(|file| (file, position)));
        if original.kind() == Kind::Other {
            self.barrier = Some(position);
        }
    }

    /// Returns the work that must follow it.
    fn add_host_compile(&mut self, mut job: Job) -> Work {
        let (object, output) = (self.temporary("o"), job.value("-o").unwrap_or_default().to_owned());
        let device_code = self.embedding(&job).map(|(flag, section, file)| {
            let (compile, placeholder) = (self.run(job.clone(), "again."), self.temporary("placeholder"));
            job.edit(flag, |_| placeholder.clone());
            self.plan.files.push((placeholder, PLACEHOLDER.to_owned()));
            DeviceCode { file, section, compile: Run { dependency_file: None, ..compile } }
        });
        job.edit("-o", |_| object.clone());
        let waits_for = self.inputs_of(&job);
        // An object with the device code in it would change with every edit.
        let is_cached =
            self.surroundings.caches_host && waits_for.iter().all(|&step| Some(step) == self.barrier);
        if is_cached {
            // The plugin reads the object as soon as the back end has written it.
            job.words.insert(2, "-fno-temp-file".to_owned());
        }
        let run = Run { cached_object: is_cached.then(|| object.clone()), ..self.run(job, "") };
        self.plan.steps.push(Step { work: Work::Run(run), waits_for, results: Vec::new() });
        Work::Finish { object, device_code, output }
    }
}
