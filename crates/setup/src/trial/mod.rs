//! Tests a plugin in a compiler, in each way of building HIP.

mod kernels;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use amdgpu_rs_cache::settings::FOLDER_VARIABLE;
use amdgpu_rs_cache::{Counts, SizeLimit, Store};
use amdgpu_rs_shim_build::run;
use anyhow::{Context, Result, anyhow, ensure};
use kernels::{Kernels, code_object};

use crate::PLUGIN_VARIABLE;

const SOURCE: &str = "sample.hip";
const OUTPUT: &str = "sample.out";
const FLAGS: &str = "--offload-arch=gfx90a -nogpuinc -nogpulib -O2 -fPIC -Qunused-arguments";
/// The user's other settings, such as a gate or a team's cache, have no place in the test.
const KEPT_VARIABLES: [&str; 2] = ["AMDGPU_RS_TRUST_REVISIONS", "AMDGPU_RS_TEST_FAULT"];
const TOOLS: &str = "It may lack lld or the offload tools (on Debian: lld-N and clang-tools-N, for clang N).";
const MOST_LINES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Plain,
    Relocatable,
    NewDriver,
    Launcher,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Relocatable, Self::NewDriver, Self::Launcher];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "a compile",
            Self::Relocatable => "a link with -fgpu-rdc",
            Self::NewDriver => "--offload-new-driver",
            Self::Launcher => "the launcher",
        }
    }

    fn flags(self) -> &'static str {
        match self {
            Self::Plain | Self::Launcher => "-c",
            Self::Relocatable => "-fgpu-rdc --hip-link -no-hip-rt -nostdlib -shared",
            Self::NewDriver => "--offload-new-driver -c",
        }
    }
}

/// Each text gives the cause.
pub enum Verdict {
    /// The kernels are as without the plugin, and a second build takes them from the cache.
    Works,
    /// The kernels are right, but the plugin declines to cache them.
    Uncached(String),
    /// The compiler cannot build this way even without the plugin.
    Untested(String),
    Fails(String),
}

/// A compiler's errors can go on for pages.
pub fn first_lines(error: &impl Display) -> String {
    format!("{error:#}").lines().take(MOST_LINES).collect::<Vec<_>>().join("\n")
}

pub struct Trial<'a> {
    clang: &'a Path,
    folder: PathBuf,
    /// Of a plain compile without the plugin.
    stock: Kernels,
}

impl<'a> Trial<'a> {
    /// Fails if the compiler cannot compile HIP at all.
    pub fn new(clang: &'a Path, work: &Path) -> Result<Self> {
        let trial = Self { clang, folder: work.join("trial"), stock: Kernels::default() };
        fs::create_dir(&trial.folder)
            .and_then(|()| fs::write(trial.folder.join(SOURCE), include_str!("sample.hip")))
            .with_context(|| format!("cannot write to '{}'", work.display()))?;
        let complain = |error| {
            anyhow!(
                "the compiler cannot compile HIP, even without the plugin: {}\n{TOOLS}",
                first_lines(&error)
            )
        };
        Ok(Self { stock: trial.stock(Mode::Plain).map_err(complain)?, ..trial })
    }

    /// The output's code object.
    fn build(&self, mode: Mode, plugin: Option<&Path>, settings: &[(&str, &str)]) -> Result<Vec<u8>> {
        let is_launched = mode == Mode::Launcher && plugin.is_some();
        let mut command = Command::new(if is_launched { env::current_exe()? } else { self.clang.into() });
        for (name, _) in env::vars_os() {
            if name
                .to_str()
                .is_some_and(|name| name.starts_with("AMDGPU_RS_") && !KEPT_VARIABLES.contains(&name))
            {
                command.env_remove(name);
            }
        }
        if let Some(plugin) = plugin {
            let naming = |flag: &str| OsString::from_iter([flag.as_ref(), plugin.as_os_str()]);
            match is_launched {
                true => command.arg(self.clang).env(PLUGIN_VARIABLE, plugin),
                false => command.args([
                    naming("-fpass-plugin="),
                    "-Xoffload-linker".into(),
                    naming("--load-pass-plugin="),
                ]),
            };
        }
        // No earlier verdict may keep the launcher from loading the plugin.
        command.env("XDG_DATA_HOME", &self.folder).env("TMPDIR", &self.folder).envs(settings.iter().copied());
        command.args(FLAGS.split(' ')).args(mode.flags().split(' ')).args([SOURCE, "-o", OUTPUT]);
        let output = self.folder.join(OUTPUT);
        _ = fs::remove_file(&output);
        run(command.current_dir(&self.folder))?;
        code_object(&fs::read(output).context("the compiler wrote no output")?)
    }

    fn stock(&self, mode: Mode) -> Result<Kernels> {
        Kernels::read(&self.build(mode, None, &[])?)
    }

    /// The report shows that the plugin ran in the step that generates code.
    fn check_uncached(&self, mode: Mode, plugin: &Path, stock: &Kernels) -> Result<()> {
        let folder = format!("reports-{}", mode as u8);
        fs::create_dir(self.folder.join(&folder))?;
        let passes = format!("amdgpu-resource-usage<json={folder}/>");
        let built =
            self.build(mode, Some(plugin), &[("AMDGPU_RS_PASSES", &passes), (FOLDER_VARIABLE, "OFF")])?;
        Kernels::read(&built)?.compare(stock)?;
        let report = fs::read_dir(self.folder.join(folder))?.next().context("the plugin did not run")?;
        let report = fs::read_to_string(report?.path())?;
        ensure!(
            stock.names().all(|name| report.contains(&format!("\"{name}\""))),
            "the report lacks a kernel"
        );
        Ok(())
    }

    fn check_cached(&self, mode: Mode, plugin: &Path, stock: &Kernels) -> Result<Verdict> {
        let folder = format!("cache-{}", mode as u8);
        let store = Store::open(self.folder.join(&folder), SizeLimit::default())?;
        let build = || self.build(mode, Some(plugin), &[(FOLDER_VARIABLE, &folder)]);
        let first = build()?;
        Kernels::read(&first)?.compare(stock)?;
        store.zero_counts()?;
        ensure!(build()? == first, "a second build gives other bytes than the first");

        let Counts { hits, misses, host_hits, fallbacks, .. } = store.counts()?;
        if let Some(reason) = fallbacks.into_keys().next() {
            return Ok(Verdict::Uncached(reason));
        }
        ensure!(hits > 0 && misses == 0, "a second build had {hits} hits and {misses} misses");
        ensure!(mode != Mode::Launcher || host_hits > 0, "a second build compiled the host's code again");
        Ok(Verdict::Works)
    }

    pub fn run(&self, mode: Mode, plugin: &Path) -> Verdict {
        let is_plain = matches!(mode, Mode::Plain | Mode::Launcher);
        let stock = match if is_plain { Ok(self.stock.clone()) } else { self.stock(mode) } {
            Ok(stock) => stock,
            Err(error) => return Verdict::Untested(format!("{}\n{TOOLS}", first_lines(&error))),
        };
        let checked =
            self.check_uncached(mode, plugin, &stock).and_then(|()| self.check_cached(mode, plugin, &stock));
        checked.unwrap_or_else(|error| Verdict::Fails(first_lines(&error)))
    }
}
