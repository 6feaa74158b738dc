//! Chooses how a command runs: as it is, by its driver with the plugin's flags, or job by job.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use amdgpu_rs_cache::settings::{DRIVER_VARIABLE, FOLDER_VARIABLE};
use amdgpu_rs_cache::{Counts, Settings};

use crate::compiler::{self, file_name, real_clang, shown};
use crate::invocation::{Invocation, PASSES_VARIABLE, PassThrough, ROOT_VARIABLE};
use crate::job::{Job, Kind};
use crate::listing::{Listing, SCRIPT_FLAG};
use crate::plan::{self, Plan, Surroundings, Unplanned};
use crate::run::{Runner, Share, Signals};
use crate::{compiler_cache, messages, passes};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// What is left to do once the temporary files are gone.
enum Next {
    Exec(Command),
    Exit(u8),
}

struct Launch {
    invocation: Invocation,
    /// `None` if the cache is off.
    cache: Option<Settings>,
}

/// Returns only if the process has not become another.
pub fn launch(invocation: Invocation) -> ExitCode {
    match Launch::choose(invocation) {
        Ok(Next::Exit(status)) => status.into(),
        Ok(Next::Exec(mut command)) => {
            let error = command.exec();
            messages::error(format_args!("cannot run '{}': {error}", shown(command.get_program())));
            // As a shell has it.
            if error.kind() == ErrorKind::NotFound { 127.into() } else { 126.into() }
        }
        Err(error) => {
            messages::error(error);
            ExitCode::FAILURE
        }
    }
}

impl Launch {
    fn choose(invocation: Invocation) -> Result<Next> {
        let cache = invocation.cache_settings();
        if let Err(reason) = invocation.screen() {
            return Launch { invocation, cache: cache.ok().flatten() }.pass_through(reason);
        }
        let mut this = Launch { invocation, cache: cache? };
        if compiler::find_program(&this.invocation.compiler).is_none() {
            return Ok(Next::Exec(this.command(&[])));
        }
        if let Some(parent) = compiler_cache::parent().filter(|_| !this.invocation.is_behind_cache) {
            return Err(format!(
                "{parent} would keep this object without knowing its plugin or passes; write 'amdgpu-rs {parent} {}'",
                shown(&this.invocation.compiler)
            )
            .into());
        }
        // A hit there would neither write a report nor read a baseline, nor notice a change in a file of flags.
        let names_files = this.invocation.has_unread_file
            || passes::name_files(&this.passes(), this.invocation.is_relocatable());
        if let Some(cache) = this.invocation.cache.take().filter(|_| !names_files) {
            let clang = real_clang(&this.invocation.compiler)?;
            let plugin = this.plugin(|| Ok(clang.clone()))?;
            let command = compiler_cache::command(
                &cache,
                &this.invocation,
                &clang,
                plugin.as_deref(),
                this.cache.is_some(),
            );
            return Ok(Next::Exec(
                command.map_err(|error| format!("cannot identify the compiler and the plugin: {error}"))?,
            ));
        }
        let signals = Signals::hold()?;
        let next = this.ask_driver(&signals);
        signals.deliver();
        next
    }

    fn passes(&self) -> String {
        self.invocation.setting(PASSES_VARIABLE).unwrap_or_default().to_string_lossy().into_owned()
    }

    fn count(&self, reason: impl ToString) {
        self.cache.iter().for_each(|cache| cache.count(&Counts::fallback(&reason.to_string())));
    }

    /// The user's, with `flags` first.
    fn command(&self, flags: &[OsString]) -> Command {
        let Invocation { cache, compiler, arguments, .. } = &self.invocation;
        let mut command = Command::new(cache.as_ref().unwrap_or(compiler));
        command.args(cache.as_ref().map(|_| compiler)).args(flags).args(arguments);
        // The compiler may be a script that starts amdgpu-rs again.
        command.env_remove(compiler_cache::COMPILER_VARIABLE);
        command
    }

    fn pass_through(&self, reason: PassThrough) -> Result<Next> {
        use PassThrough::{NotClang, Pipe, Unreadable};
        if matches!(reason, NotClang | Pipe | Unreadable) && self.invocation.plugin().is_none() {
            self.without_passes(&reason.to_string())?;
        }
        // The cache's own questions to the compiler are no commands of the build.
        if !self.invocation.is_behind_cache {
            self.count(reason);
        }
        Ok(Next::Exec(self.command(&[])))
    }

    /// A budget that is never checked must not look like one that holds. Returns whether any pass was asked for.
    fn without_passes(&self, cause: &str) -> Result<bool> {
        let passes = self.passes();
        if passes::may_gate(&passes) {
            return Err(format!("{PASSES_VARIABLE} cannot be checked: {cause}").into());
        }
        let are_wanted = !passes.trim().is_empty();
        if are_wanted && !self.invocation.is_behind_cache {
            messages::warn(format_args!("{PASSES_VARIABLE} does not run: {cause}"));
        }
        Ok(are_wanted)
    }

    /// `None` if there is none, and the user has been told.
    fn plugin(&self, clang: impl FnOnce() -> Result<PathBuf>) -> Result<Option<PathBuf>> {
        if let Some(given) = self.invocation.plugin() {
            return Ok(Some(given.into()));
        }
        let missing = match amdgpu_rs_setup::find_plugin(&clang()?) {
            Ok(plugin) => return Ok(Some(plugin)),
            Err(missing) => missing,
        };
        let cure = missing.cure(&self.invocation.compiler);
        let has_told = self.without_passes(&format!("{missing}; {cure}"))?;
        if !self.invocation.is_behind_cache {
            // This also makes the folder.
            self.count(missing.reason());
            if !has_told {
                let message = format!("{missing}, so nothing is cached, and LLVM lowers LDS itself; {cure}");
                messages::warn_once(&message, self.cache.as_ref().map(|cache| &*cache.folder));
            }
        }
        Ok(None)
    }

    /// The plugin's cache is off unless it is told otherwise, and not every step sees the settings that are flags.
    fn variables(&self) -> Vec<(&'static str, OsString)> {
        let folder =
            self.cache.as_ref().map_or("OFF".into(), |cache| Path::new(".").join(&cache.folder).into());
        let given = [PASSES_VARIABLE, ROOT_VARIABLE].map(|name| Some((name, self.invocation.setting(name)?)));
        given.into_iter().flatten().chain([(FOLDER_VARIABLE, folder)]).collect()
    }

    /// The driver runs the jobs, one after another.
    fn leave_to_driver(&self, plugin: Option<&Path>, wrapper_flag: Option<&str>) -> Next {
        let Some(plugin) = plugin else { return Next::Exec(self.command(&[])) };
        let naming = |flag: &str| OsString::from_iter([flag.as_ref(), plugin.as_os_str()]);
        let mut flags = vec![
            "--start-no-unused-arguments".into(),
            naming("-fpass-plugin="),
            "-Xoffload-linker".into(),
            naming("--load-pass-plugin="),
        ];
        flags.extend(wrapper_flag.into_iter().flat_map(|flag| ["-Xlinker".into(), naming(flag)]));
        flags.push("--end-no-unused-arguments".into());
        let mut command = self.command(&flags);
        // The compiler's name may be a link to ccache, which would not notice another plugin at this path.
        command.envs(self.variables()).env("CCACHE_DISABLE", "1");
        Next::Exec(command)
    }

    /// Also returns the standard output. `flags` go first, since no flag may follow `--`.
    fn listing(
        &self,
        flags: &[&str],
        folder: &Path,
    ) -> Result<std::result::Result<(Listing, Vec<u8>), PassThrough>> {
        let arguments = flags.iter().map(OsString::from).chain(self.invocation.arguments.iter().cloned());
        let done = compiler::dry_run(&self.invocation.compiler, arguments, folder, true)?;
        let is_hip =
            |job: &Job| job.compiles_hip() || matches!(job.kind(), Kind::DeviceLink | Kind::LinkerWrapper);
        let is_for_gpu = |job: &Job| job.value("-triple").is_some_and(|triple| triple.starts_with("amdgcn"));
        Ok(match done.listing {
            _ if done.is_refused => Err(PassThrough::Refused),
            Some(listing) if listing.jobs.iter().any(is_hip) => Ok((listing, done.output)),
            Some(listing) if listing.jobs.iter().any(is_for_gpu) => Err(PassThrough::OtherLanguage),
            Some(listing) if !listing.jobs.is_empty() => Err(PassThrough::NotHip),
            Some(listing) if listing.version.contains("clang version") => Err(PassThrough::NoCode),
            _ => Err(PassThrough::Unreadable),
        })
    }

    fn ask_driver(&mut self, signals: &Signals) -> Result<Next> {
        // First, so that the other commands of a parallel build see this one before they look for idle cores.
        let share = Share::join()?;
        let folder = tempfile::Builder::new().prefix("amdgpu-rs-").tempdir();
        let folder = folder.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let (mut listing, mut printed) = match self.listing(&[], folder.path())? {
            Ok(read) => read,
            // Should the command succeed after all, its passes must have run.
            Err(reason @ (PassThrough::Refused | PassThrough::OtherLanguage))
                if !self.passes().trim().is_empty() =>
            {
                self.count(reason);
                let plugin = self.plugin(|| Ok(real_clang(&self.invocation.compiler)?))?;
                return Ok(self.leave_to_driver(plugin.as_deref(), None));
            }
            Err(reason) => return self.pass_through(reason),
        };
        self.invocation.learn_settings(&listing);
        self.cache = self.invocation.cache_settings()?;
        let given = listing.jobs.iter().find_map(Job::plugin).map(PathBuf::from);
        let clang = || {
            Ok(listing
                .clang()
                .map_or_else(|| real_clang(&self.invocation.compiler), |clang| Ok(clang.into()))?)
        };
        // A project that loads the plugin itself does so in its links too.
        let is_only_ours = given.is_none();
        let plugin = if given.is_some() { given } else { self.plugin(clang)? };

        let links =
            listing.jobs.iter().any(|job| matches!(job.kind(), Kind::DeviceLink | Kind::LinkerWrapper));
        let is_relocatable = listing.jobs.iter().any(|job| job.compiles_hip() && job.has("-fgpu-rdc"));
        if is_only_ours && is_relocatable && !links && passes::may_gate(&self.passes()) {
            let message = format!(
                "with -fgpu-rdc, {PASSES_VARIABLE} is checked only in a link that goes through amdgpu-rs too"
            );
            messages::warn_once(&message, self.cache.as_ref().map(|cache| &*cache.folder));
        }

        self.keep_colours(&mut listing);
        let mut planned = self.plan(&listing, folder.path(), plugin.as_deref());
        if planned == Err(Unplanned::Script)
            && let Ok(again) = self.listing(&[SCRIPT_FLAG], folder.path())?
        {
            (listing, printed) = again;
            planned = self.plan(&listing, folder.path(), plugin.as_deref());
        }
        let plan = match planned {
            Ok(plan) => plan,
            Err(reason) => {
                self.count(format_args!("not side by side: {reason}"));
                return Ok(self.leave_to_driver(plugin.as_deref(), listing.wrapper_flag()));
            }
        };
        _ = io::stdout().write_all(&printed).and_then(|()| io::stdout().flush());
        _ = io::stderr().write_all(listing.messages.as_bytes());
        Ok(Next::Exit(self.run(&plan, folder.path(), share, signals)?))
    }

    /// From clang 23, a job looks for a terminal itself, but the host's prints to a file, where the plugin can see that.
    fn keep_colours(&self, listing: &mut Listing) {
        let has_choice = |words: &[String]| {
            let mut flags = words.iter().filter_map(|word| word.strip_prefix("-f")?.split('=').next());
            flags.any(|flag| flag.contains("color"))
        };
        if messages::have_colours() && !has_choice(&self.invocation.words) {
            let hosts = listing
                .jobs
                .iter_mut()
                .filter(|job| job.kind() == Kind::HostCompile && !has_choice(&job.words));
            hosts.for_each(|job| job.words.insert(2, "-fcolor-diagnostics".to_owned()));
        }
    }

    fn plan(
        &self,
        listing: &Listing,
        folder: &Path,
        plugin: Option<&Path>,
    ) -> std::result::Result<Plan, Unplanned> {
        if let Some(flag) = self.invocation.driver_work() {
            return Err(Unplanned::Flag(flag));
        }
        let checkout = env::current_dir().ok().filter(|_| self.invocation.leaves_cuid_open());
        let surroundings = Surroundings {
            folder: folder.to_str().ok_or(Unplanned::NotText)?,
            plugin: plugin.map(|plugin| plugin.to_str().ok_or(Unplanned::NotText)).transpose()?,
            caches_host: plugin.is_some() && self.cache.is_some(),
            checkout: checkout.as_deref(),
        };
        plan::plan(listing, &surroundings)
    }

    fn run(&self, plan: &Plan, folder: &Path, mut share: Share, signals: &Signals) -> io::Result<u8> {
        // In lld, the plugin goes by the command of the driver that started it. Here is what stands for that.
        let (driver_file, compiler) = (folder.join("command"), self.invocation.compiler.to_string_lossy());
        fs::write(&driver_file, format!("{compiler}\0{}", self.invocation.words.join("\0")))?;
        let mut variables = self.variables();
        variables.extend([(DRIVER_VARIABLE, driver_file.into()), ("TMPDIR", folder.into())]);
        variables.extend(share.lend(folder)?);
        let driver =
            Some(file_name(&*compiler)).filter(|name| name.contains("clang")).unwrap_or("clang++".to_owned());
        Runner::new(plan, &driver, variables, share, signals).run()
    }
}
