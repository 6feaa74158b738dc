//! `report -- COMPILER ARGUMENT...`: compiles in a temporary folder, for the fullest report.
//!
//! The host's half gives the launches. The device's half is compiled with the user's flags for the figures, and beside
//! that with debug info for lines and names. Where that changes the code, line tables alone are tried too.

mod jobs;

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use amdgpu_rs_launcher::Signals;
use amdgpu_rs_report::analysis::places;
use amdgpu_rs_report::gate::launches;
use amdgpu_rs_report::gate::settings::Settings;
use amdgpu_rs_report::model::Report;
use amdgpu_rs_report::stored;
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use tempfile::TempDir;

use self::jobs::{Chain, DebugInfo, Jobs, Printed};
use crate::arguments::Inputs;
use crate::terminal::{self, quoted};

/// What a command is to read.
pub struct Sources {
    pub paths: Vec<PathBuf>,
    pub title: String,
    /// The compile failed in the back end. Its report explains that.
    has_failed: bool,
    pub has_unread_code: bool,
    _folder: Option<TempDir>,
}

/// The launches in a source's host code.
struct Recorded<'j> {
    source: &'j str,
    settings: Settings,
}

struct Compiler<'a> {
    jobs: &'a Jobs,
    folder: &'a Path,
    signals: &'a Signals,
}

impl Compiler<'_> {
    /// `passes` is given a folder for their files, one for each GPU. Returns their bytes.
    fn run(
        &self,
        chain: &Chain,
        debug_info: DebugInfo,
        passes: impl FnOnce(&Path) -> Result<String>,
    ) -> Result<(Printed, Vec<Vec<u8>>)> {
        ensure!(!self.signals.has_come(), "the compile was interrupted");
        let folder = tempfile::tempdir_in(self.folder)?;
        let results = folder.path().join("results");
        fs::create_dir(&results)?;
        let printed = self.jobs.run(chain, debug_info, &passes(&results)?, folder.path())?;
        Ok((printed, fs::read_dir(&results)?.map(|entry| fs::read(entry?.path())).try_collect()?))
    }

    fn launches<'j>(&self, chain: &'j Chain) -> Result<Option<Recorded<'j>>> {
        let source = chain.sources().next().unwrap_or_default();
        let passes =
            |results: &Path| Ok(format!("amdgpu-record-launches<toml={}/launches>", results.display()));
        let (printed, files) = self.run(chain, DebugInfo::Own, passes)?;
        match (printed, files.first()) {
            (Ok(_), Some(bytes)) => return Ok(Some(Recorded { source, settings: Settings::parse(bytes)? })),
            (Err(printed), _) if !self.jobs.is_host_optional => {
                terminal::pass_on(&printed);
                bail!("{} does not compile", quoted(source.as_ref()));
            }
            _ => terminal::warn(&format!("the launches in {} cannot be read", quoted(source.as_ref()))),
        }
        Ok(None)
    }

    fn report(&self, chain: &Chain, debug_info: DebugInfo, launches: &str) -> Result<(Printed, Vec<Report>)> {
        let passes = |results: &Path| {
            let config = results.with_file_name("launches.toml");
            fs::write(&config, launches)?;
            let parameters =
                format!("json={}/report;config={};no-checks", results.display(), config.display());
            Ok(self.jobs.passes_with_report(chain, &parameters))
        };
        let (printed, files) = self.run(chain, debug_info, passes)?;
        let mut reports: Vec<Report> =
            files.iter().map(|it| stored::parse(it).map(|read| read.1)).flatten_ok().try_collect()?;
        reports.sort_by(|a, b| a.target.cmp(&b.target));
        Ok((printed, reports))
    }

    fn fullest_reports(&self, chain: &Chain, launches: &str) -> Result<(Printed, Vec<Report>)> {
        // The user's own compile stands even if one with debug info fails.
        let richer = |debug_info| {
            let outcome = (chain.debug_info() < debug_info).then(|| self.report(chain, debug_info, launches));
            outcome.and_then(Result::ok).map(|outcome| outcome.1).unwrap_or_default()
        };
        let (own, full) =
            rayon::join(|| self.report(chain, DebugInfo::Own, launches), || richer(DebugInfo::Full));
        let (printed, mut reports) = own?;
        let agrees =
            |report: &Report| full.iter().any(|it| it.target == report.target && places::agree(report, it));
        let lines = if reports.iter().all(agrees) { Vec::new() } else { richer(DebugInfo::Lines) };
        for report in &mut reports {
            for other in lines.iter().chain(&full) {
                if other.target == report.target {
                    places::take(report, other);
                }
            }
            if chain.is_link() {
                chain.sources().exactly_one().unwrap_or(&self.jobs.output).clone_into(&mut report.module);
            }
        }
        Ok((printed, reports))
    }

    /// Also returns whether the back end failed.
    fn reports(&self, settings: &Settings) -> Result<(Vec<Report>, bool)> {
        // Collected first, so that the error is the same in every run.
        let recorded: Vec<_> = self.jobs.host.par_iter().map(|chain| self.launches(chain)).collect();
        let recorded: Vec<Recorded<'_>> = recorded.into_iter().flatten_ok().try_collect()?;
        let report = |chain: &Chain| {
            // Static kernels of two sources may have one name. If both are in the chain, their launches are not known.
            let owners = |pattern: &str| {
                let ours = recorded.iter().filter(|it| chain.sources().contains(it.source));
                ours.filter(|it| !it.settings.launch_entries(|other| other == pattern).is_empty()).count()
            };
            let entries = recorded.iter().map(|Recorded { source, settings }| {
                let is_ours = chain.sources().contains(source);
                settings.launch_entries(|pattern| {
                    !launches::is_of_static(pattern) || is_ours && owners(pattern) == 1
                })
            });
            self.fullest_reports(chain, &entries.chain([settings.launch_entries(|_| true)]).join(""))
        };
        let (mut reports, mut has_failed) = (Vec::new(), false);
        for outcome in self.jobs.device.par_iter().map(report).collect::<Vec<_>>() {
            let (printed, found) = outcome?;
            if let Err(text) = &printed {
                terminal::pass_on(text);
                ensure!(!found.is_empty(), "the compile failed");
                has_failed = true;
            }
            if found.is_empty() {
                terminal::pass_on(&printed.unwrap_or_default());
                bail!(
                    "the plugin saw no GPU code in this command; to report on finished code, name its file"
                );
            }
            reports.extend(found);
        }
        Ok((reports, has_failed))
    }
}

fn compile(command: &[OsString], settings: &Settings, signals: &Signals) -> Result<Sources> {
    let folder =
        tempfile::Builder::new().prefix("amdgpu-rs-").tempdir().context("cannot make a temporary folder")?;
    let jobs = &Jobs::of(command, folder.path())?;
    let (reports, has_failed) = Compiler { jobs, folder: folder.path(), signals }.reports(settings)?;
    let path = folder.path().join("reports.json");
    stored::write_list(&reports, &mut File::create(&path)?)?;
    let title = reports.iter().map(|report| &report.module).unique().join(", ");
    if jobs.has_other_target {
        terminal::warn("the command also compiles for a target that gives no figures, such as SPIR-V");
    }
    let paths = [vec![path], jobs.finished.clone()].concat();
    Ok(Sources { paths, title, has_failed, has_unread_code: jobs.has_other_target, _folder: Some(folder) })
}

impl Sources {
    pub fn of(Inputs { paths, command }: &Inputs, settings: &Settings) -> Result<Self> {
        if jobs::is_command(command) {
            ensure!(paths.is_empty(), "give either paths or a compiler's command, not both");
            let signals = Signals::hold()?;
            let sources = compile(command, settings, &signals).and_then(|sources| {
                ensure!(!signals.has_come(), "the compile was interrupted");
                Ok(sources)
            });
            signals.deliver();
            return sources;
        }
        let paths = paths.iter().cloned().chain(command.iter().map(PathBuf::from)).collect_vec();
        let title = paths.iter().map(|path| path.display()).join(", ");
        Ok(Sources { paths, title, has_failed: false, has_unread_code: false, _folder: None })
    }

    pub fn require_success(&self) -> Result<()> {
        ensure!(!self.has_failed, "the compile failed");
        Ok(())
    }
}
