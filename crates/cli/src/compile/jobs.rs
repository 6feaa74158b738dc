//! The jobs of a compiler's command, changed so that they write a report or launches, and none of the user's files.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use amdgpu_rs_cache::settings::{DRIVER_VARIABLE, FOLDER_VARIABLE};
use amdgpu_rs_launcher::job::{Job, Kind};
use amdgpu_rs_launcher::listing::Listing;
use amdgpu_rs_launcher::plan::side_output_flags;
use amdgpu_rs_launcher::{PASSES_VARIABLE, dry_run, file_name};
use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use memchr::memmem;

use crate::terminal::{self, quoted};

const SETTING_FLAG: &str = "-plugin-arg-amdgpu";
const LAUNCHERS: [&str; 3] = ["amdgpu-rs", "ccache", "sccache"];
const LOWERING: &str = "amdgpu-lower-module-lds";
const STRATEGY_OPTION: &str = "amdgpu-lower-module-lds-strategy";
const DEBUG_FLAG: &str = "-debug-info-kind=";
/// Files that a linker writes besides its output.
const LINK_OUTPUTS: [&str; 5] = ["-Map", "--Map", "--dependency-file", "--reproduce", "--why-extract"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DebugInfo {
    /// Whatever the user's flags say.
    Own,
    Lines,
    Full,
}

/// A job, after those that write what it reads.
pub struct Chain(Vec<Job>);

pub struct Jobs {
    /// Each ends in a job that generates code for a GPU.
    pub device: Vec<Chain>,
    pub host: Vec<Chain>,
    /// The user's command compiles only for the device, so it does not need `host` to compile.
    pub is_host_optional: bool,
    /// The last file that the user's command writes.
    pub output: String,
    /// The objects and archives that it links, and whose GPU code is finished.
    pub finished: Vec<PathBuf>,
    /// It also compiles for a GPU that gives no figures, such as SPIR-V.
    pub has_other_target: bool,
    plugin: String,
    /// The passes that edit the user's code, if the user's command loads the plugin.
    own_passes: Option<String>,
    cache: OsString,
    /// Where the driver put its temporary files.
    listed_in: String,
}

/// `Err` holds what a job printed as it failed, and `Ok` what all printed.
pub type Printed = Result<String, String>;

/// Whether the words after `--` are a command, and not only files whose names might pass for flags.
pub fn is_command(words: &[OsString]) -> bool {
    let is_compiler = |name: String| ["clang", "hipcc", "++"].iter().any(|part| name.contains(part));
    !words.iter().all(|word| Path::new(word).exists())
        || words.first().map(file_name).is_some_and(is_compiler)
}

fn list(compiler: &OsString, arguments: &[OsString], added: Option<&str>, folder: &str) -> Result<Listing> {
    let (flags, inputs) =
        arguments.split_at(arguments.iter().position(|it| it == "--").unwrap_or(arguments.len()));
    // This only splits the jobs, and names files outside the folder.
    let flags =
        flags.iter().filter(|it| !it.to_string_lossy().trim_start_matches('-').starts_with("save-temps"));
    // Even a dry run deletes the last file that `-MJ` names.
    let database = format!("-MJ{folder}/database");
    let own = ["--start-no-unused-arguments", &database, "--end-no-unused-arguments"];
    let own = own.into_iter().chain(added).map(OsString::from);
    let done = dry_run(compiler, flags.cloned().chain(own).chain(inputs.to_vec()), folder.as_ref(), false)?;
    let (listing, name) = (done.listing.unwrap_or_default(), quoted(compiler.as_ref()));
    if done.is_refused {
        terminal::pass_on(&listing.messages);
        bail!("{name} refuses the command");
    }
    ensure!(
        !listing.jobs.is_empty(),
        "{name} runs no compile; name clang++, amdclang++ or hipcc, and a source"
    );
    Ok(listing)
}

fn generates_code(job: &Job) -> bool {
    let writes_assembly = job.has("-S") && !job.has("-emit-llvm") && !job.has("-fsyntax-only");
    match job.kind() {
        Kind::DeviceCompile => job.writes_object() || writes_assembly,
        kind => matches!(kind, Kind::DeviceLink | Kind::LinkerWrapper),
    }
}

fn device_chains(jobs: &[Job], temporaries: &str) -> Vec<Chain> {
    let chain = |last: usize| {
        let mut needed = vec![&jobs[last]];
        for job in jobs[..last].iter().rev() {
            if job.outputs().any(|file| needed.iter().any(|later| later.reads(file, temporaries))) {
                needed.push(job);
            }
        }
        // A link of finished code adds nothing.
        (!needed[1..].iter().copied().any(generates_code))
            .then(|| Chain(needed.into_iter().rev().cloned().collect()))
    };
    jobs.iter().positions(generates_code).filter_map(chain).collect()
}

/// Whether it is an archive or a relocatable object, and so becomes part of what links it.
fn is_linked_in(path: &str) -> bool {
    let mut start = [0; 18];
    Path::new(path).is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && (start.starts_with(b"!<arch>\n") || start.starts_with(b"\x7fELF") && start.ends_with(&[1, 0]))
}

fn finished_inputs(jobs: &[Job]) -> Vec<PathBuf> {
    let written = jobs.iter().flat_map(Job::outputs).collect_vec();
    let inputs = jobs.iter().filter(|job| !job.is_compile()).flat_map(Job::inputs).unique();
    let has_code =
        |path: &&str| fs::read(path).is_ok_and(|bytes| memmem::find(&bytes, b".hip_fatbin\0").is_some());
    let given = inputs.filter(|file| !written.contains(file) && is_linked_in(file));
    given.filter(has_code).map(PathBuf::from).collect()
}

/// It writes only bitcode, which needs no device code, and is optimized, which turns sizes into constants.
fn host_chain(job: &Job) -> Chain {
    let mut job = job.clone();
    remove_pairs(&mut job, |flag, _| flag == "-fcuda-include-gpubinary");
    job.words.retain(|word| !word.starts_with("-fembed-offload-object=") && !word.starts_with("-fno-inline"));
    job.words.extend(["-emit-llvm-bc", "-O2", "-w"].map(str::to_owned));
    Chain(vec![job])
}

fn remove_pairs(job: &mut Job, is_unwanted: impl Fn(&str, &str) -> bool) {
    while let Some(at) = job.words.windows(2).position(|pair| is_unwanted(&pair[0], &pair[1])) {
        job.words.drain(at..at + 2);
    }
}

impl Chain {
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(Job::source).unique()
    }

    pub fn is_link(&self) -> bool {
        self.0.last().is_some_and(|job| !job.is_compile())
    }

    /// The least that one of its compiles has, or `Full` if it has none to add any to.
    pub fn debug_info(&self) -> DebugInfo {
        let of = |job: &Job| match job.value(DEBUG_FLAG) {
            None | Some("line-directives-only") => DebugInfo::Own,
            Some("line-tables-only") => DebugInfo::Lines,
            Some(_) => DebugInfo::Full,
        };
        self.0.iter().filter(|job| job.kind() == Kind::DeviceCompile).map(of).min().unwrap_or(DebugInfo::Full)
    }
}

impl Jobs {
    pub fn of(command: &[OsString], folder: &Path) -> Result<Self> {
        let launchers =
            command.iter().map(file_name).take_while(|name| LAUNCHERS.contains(&&**name)).collect_vec();
        let (compiler, arguments) =
            command[launchers.len()..].split_first().context("no compiler follows '--'")?;
        let text = |path: &Path| {
            path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8", quoted(path)))
        };
        let folder = text(&folder.join("listed"))?;
        fs::create_dir(&folder)?;
        let listing = list(compiler, arguments, None, &folder)?;
        let device = device_chains(&listing.jobs, &folder);
        if device.is_empty() && listing.jobs.iter().any(|job| job.has("-fgpu-rdc")) {
            bail!("with -fgpu-rdc, GPU code is generated only in the link; give a command that also links");
        }
        ensure!(!device.is_empty(), "this command generates no code for an AMD GPU");
        ensure!(
            !listing.jobs.iter().any(|job| job.source() == Some("-")),
            "a source on standard input cannot be read twice"
        );

        let host_chains = |jobs: &[Job]| {
            jobs.iter().filter(|job| job.kind() == Kind::HostCompile).map(host_chain).collect_vec()
        };
        let mut host = host_chains(&listing.jobs);
        let is_host_optional = host.is_empty();
        if is_host_optional && listing.jobs.iter().any(Job::compiles_hip) {
            host = host_chains(&list(compiler, arguments, Some("--offload-host-only"), &folder)?.jobs);
        }

        let given = listing.jobs.iter().find_map(Job::plugin).map(PathBuf::from);
        let has_launcher = launchers.iter().any(|name| name == "amdgpu-rs");
        let own_passes = (given.is_some() || has_launcher).then(|| {
            let flags = listing.jobs.iter().flat_map(|job| job.values(SETTING_FLAG));
            let flag = flags.filter_map(|value| value.strip_prefix("rs-passes=")).last();
            flag.map(str::to_owned).or_else(|| env::var(PASSES_VARIABLE).ok()).unwrap_or_default()
        });
        let clang =
            || listing.clang().map_or_else(|| amdgpu_rs_launcher::real_clang(compiler), |it| Ok(it.into()));
        let plugin = match given {
            Some(plugin) => plugin,
            None => amdgpu_rs_setup::find_plugin(&clang()?)
                .map_err(|missing| anyhow!("{missing}; {}", missing.cure(compiler)))?,
        };
        // A cached build's figures may differ, so the cache is on only where it is for the user's command.
        let cache = env::var_os(FOLDER_VARIABLE).filter(|it| !it.is_empty() && own_passes.is_some());
        Ok(Jobs {
            device,
            host,
            is_host_optional,
            output: listing.jobs.iter().flat_map(Job::outputs).last().unwrap_or("a.out").to_owned(),
            finished: finished_inputs(&listing.jobs),
            has_other_target: listing
                .jobs
                .iter()
                .any(|job| job.kind() == Kind::OtherCompile && job.has("-fcuda-is-device")),
            plugin: text(&plugin)?,
            own_passes,
            cache: cache.unwrap_or_else(|| if has_launcher { "ON" } else { "OFF" }.into()),
            listed_in: folder,
        })
    }

    /// The passes that give the code of the user's command, with a report that has these parameters.
    pub fn passes_with_report(&self, chain: &Chain, parameters: &str) -> String {
        let report = |more: &str| format!("amdgpu-resource-usage<{parameters}{more}>");
        if let Some(text) = &self.own_passes {
            let is_edit =
                |pass: &&str| pass.starts_with(LOWERING) || pass.starts_with("amdgpu-expand-constexprs");
            let annotate = if text.split(['<', ';', '>']).contains("annotate") { ";annotate" } else { "" };
            return text.split(',').map(str::trim).filter(is_edit).chain([&*report(annotate)]).join(",");
        }
        // The plugin always lowers LDS, and the user's command has LLVM do it. In a link, lowering must come first.
        let mut options = chain.0.iter().flat_map(|job| &job.words).flat_map(|word| word.split(['=', ',']));
        let has_strategy = options.any(|option| option.trim_start_matches('-') == STRATEGY_OPTION);
        let like_stock = format!("{LOWERING}{}", if has_strategy { "" } else { "<strategy=hybrid>" });
        if chain.is_link() { [like_stock, report("")] } else { [report(""), like_stock] }.join(",")
    }

    fn prepare<'j>(&self, chain: &'j Chain, debug_info: DebugInfo, folder: &str) -> Vec<Job> {
        let mut written = Vec::new();
        let prepare = |original: &'j Job| {
            let mut job = original.clone();
            let moved = |written: &[&str], file: &str| {
                let number = written.iter().position(|&it| it == file);
                number.map_or_else(|| file.to_owned(), |number| format!("{folder}/output-{number}"))
            };
            job.edit_inputs(|file| moved(&written, file));
            written.extend(original.outputs().filter(|file| !Path::new(file).starts_with(&self.listed_in)));
            job.edit_outputs(|file| moved(&written, file));
            job.words[1..].iter_mut().for_each(|word| *word = word.replace(&self.listed_in, folder));
            for (number, flag) in
                side_output_flags().chain(["-dependency-file", "-serialize-diagnostic-file"]).enumerate()
            {
                job.edit(flag, |_| format!("{folder}/side-{number}"));
            }
            for flag in LINK_OUTPUTS {
                let forms = [flag.to_owned(), format!("{flag}="), format!("--device-linker={flag}=")];
                forms.iter().for_each(|form| job.edit(form, |_| format!("{folder}/side{flag}")));
            }
            let keeps_cache = |value: &str| self.own_passes.is_some() && value.starts_with("rs-cache=");
            remove_pairs(&mut job, |flag, value| flag == SETTING_FLAG && !keeps_cache(value));
            job.load(&self.plugin);
            // The report's own warnings must not stop a compile.
            job.words.extend(job.is_compile().then(|| "-Wno-error".to_owned()));
            if job.kind() == Kind::DeviceCompile && debug_info != DebugInfo::Own {
                let kind = if debug_info == DebugInfo::Full { "constructor" } else { "line-tables-only" };
                job.words.extend([
                    format!("{DEBUG_FLAG}{kind}"),
                    "-dwarf-version=5".to_owned(),
                    "-w".to_owned(),
                ]);
            }
            job
        };
        chain.0.iter().map(prepare).collect()
    }

    /// Every file goes into `folder`, which is empty.
    pub fn run(&self, chain: &Chain, debug_info: DebugInfo, passes: &str, folder: &Path) -> Result<Printed> {
        // A link reads the settings from its driver's command, which must not be ours.
        let (driver, mut printed) = (folder.join("command"), String::new());
        fs::write(&driver, "clang++")?;
        for job in self.prepare(chain, debug_info, &folder.to_string_lossy()) {
            job.outputs().filter_map(|file| Path::new(file).parent()).try_for_each(fs::create_dir_all)?;
            let mut command = Command::new(&job.words[0]);
            command
                .args(&job.words[1..])
                .stdin(Stdio::null())
                .env("TMPDIR", folder)
                .env(DRIVER_VARIABLE, &driver);
            command.env(PASSES_VARIABLE, passes).env(FOLDER_VARIABLE, &self.cache);
            let done =
                command.output().with_context(|| format!("cannot run {}", quoted(job.words[0].as_ref())))?;
            printed += &String::from_utf8_lossy(&done.stderr);
            if !done.status.success() {
                return Ok(Err(printed));
            }
        }
        Ok(Ok(printed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_source_has_its_chain_whatever_the_temporary_files_are_called() {
        let jobs_of = |name: &str| {
            [
                format!("clang -cc1 -triple amdgcn-amd-amdhsa -MT a.o -o /T/{name}.bc -x hip {name}.hip"),
                format!(
                    "llvm-offload-binary -o /T/{name}-41dd5a.out --image=file=/T/{name}.bc,triple=amdgcn"
                ),
                format!("clang-linker-wrapper -o /T/{name}.hipfb /T/{name}-41dd5a.out"),
                format!("clang -cc1 -fcuda-include-gpubinary /T/{name}.hipfb -o {name}.o -x hip {name}.hip"),
            ]
        };
        let job = |line: String| Job { words: line.split(' ').map(str::to_owned).collect() };
        let chains = device_chains(&["a", "b"].into_iter().flat_map(jobs_of).map(job).collect_vec(), "/T");
        let found = chains.iter().map(|chain| (chain.0.len(), chain.sources().join(" "))).collect_vec();
        assert_eq!(found, [(3, "a.hip".to_owned()), (3, "b.hip".to_owned())]);
    }
}
