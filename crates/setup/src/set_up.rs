//! `amdgpu-rs setup`: get a plugin, test it, and record the verdict.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use amdgpu_rs_core::text::PLEASE_REPORT;
use anyhow::{Context, Result, bail, ensure};

use crate::origin::Origin;
use crate::shelf::{self, OpenShelf, Record, Shelf};
use crate::stamp::Stamp;
use crate::trial::{Mode, Trial};
use crate::{Missing, Verdict, link};

const WHEEL: &str = "Install the wheel, whose command has it: run `pip install .` in a checkout. Or use the command that \
                     `cargo build --release` leaves there in target/release.";

pub struct Request<'a> {
    /// The real one, and no wrapper such as hipcc.
    pub clang: &'a Path,
    /// In place of the one that is found. The plugin is then built anew.
    pub llvm_config: Option<&'a Path>,
}

pub enum Progress<'a> {
    /// For another `setup` of this compiler.
    Waiting,
    Building {
        llvm: &'a str,
        note: &'a str,
    },
    Testing {
        plugin: &'a Path,
    },
    Tested {
        what: &'static str,
        verdict: &'a Verdict,
    },
}

fn output(command: &mut Command) -> Vec<u8> {
    command.output().map(|done| done.stdout).unwrap_or_default()
}

/// The files that an upgrade replaces. The loader lists a program's libraries in place of running it.
fn tools(clang: &Path, real_path: &Path) -> Vec<Stamp> {
    let linker = output(Command::new(clang).arg("-print-prog-name=ld.lld"));
    let loaded = output(Command::new(real_path).env("LD_TRACE_LOADED_OBJECTS", "1"));
    let loaded = String::from_utf8_lossy(&loaded);
    let libraries =
        loaded.lines().filter(|line| ["libLLVM", "libclang"].iter().any(|name| line.contains(name)));
    let libraries =
        libraries.filter_map(|line| Some(Path::new(line.split_once(" => ")?.1.rsplit_once(" (")?.0)));
    let files = [real_path, OsStr::from_bytes(linker.trim_ascii_end()).as_ref()].into_iter().chain(libraries);
    files.filter(|file| file.is_absolute()).filter_map(Stamp::of).collect()
}

/// A plugin that has passed with these very tools, and still has the bytes that passed.
fn kept_plugin(clang: &Path, origin: &Origin) -> Option<PathBuf> {
    let (record, plugin) = Shelf::find(clang, origin.id)?;
    let is_sound = |plugin: &PathBuf| shelf::folder_name(plugin).ok() == record.folder;
    plugin.filter(|plugin| record.has_passed && record.is_current() && is_sound(plugin))
}

/// The plugin to test, and its folder if it is on the shelf.
fn get_plugin(
    request: &Request<'_>,
    real_path: &Path,
    origin: &Origin,
    shelf: &OpenShelf,
    tell: &mut impl FnMut(Progress<'_>),
) -> Result<(Option<String>, PathBuf)> {
    let may_reuse = request.llvm_config.is_none();
    let linked = match (&origin.plugin, &origin.archive) {
        (Some(plugin), _) if may_reuse && origin.plugin_for(real_path).is_some() => {
            return Ok((None, plugin.clone()));
        }
        (_, Some(archive)) => match kept_plugin(real_path, origin).filter(|_| may_reuse) {
            Some(kept) => kept,
            None => link::make_plugin(archive, request, shelf.work(), tell)?,
        },
        // It may still serve, as for another patch release.
        (Some(plugin), None) if may_reuse => return Ok((None, plugin.clone())),
        _ if origin.is_named => {
            bail!("--llvm-config has no use while {} names a plugin", crate::PLUGIN_VARIABLE)
        }
        _ => bail!(
            "this command lacks the plugin's compiled Rust code, which `cargo install` leaves out\n{WHEEL}"
        ),
    };
    let (folder, plugin) = shelf.place(&linked).context("cannot keep the plugin")?;
    Ok((Some(folder), plugin))
}

/// Whether everything works. After an error, the plugin is not used.
pub fn set_up(request: &Request<'_>, mut tell: impl FnMut(Progress<'_>)) -> Result<bool> {
    let origin = Origin::current();
    if let Some(named) = origin.plugin.as_ref().filter(|plugin| !plugin.is_file()) {
        bail!(Missing::NoSuchFile(named.clone()));
    }
    let real_path = request.clang.canonicalize().with_context(|| format!("'{}'", request.clang.display()))?;
    let shelf = Shelf::open(&real_path, || tell(Progress::Waiting))?;
    // Before all else, so that an upgrade during this run is noticed.
    let tools = tools(request.clang, &real_path);
    let trial = Trial::new(request.clang, shelf.work())?;
    let (folder, plugin) = get_plugin(request, &real_path, &origin, &shelf, &mut tell)?;

    tell(Progress::Testing { plugin: &plugin });
    let (mut has_passed, mut all_works) = (true, true);
    for mode in Mode::ALL {
        let verdict = trial.run(mode, &plugin);
        tell(Progress::Tested { what: mode.name(), verdict: &verdict });
        all_works &= !matches!(verdict, Verdict::Uncached(_));
        if let Verdict::Fails(_) = verdict {
            has_passed = false;
            break;
        }
    }
    let record =
        Record { tested: SystemTime::now(), has_passed, tools, folder: folder.filter(|_| has_passed) };
    shelf.record(origin.id, &record).context("cannot record the result")?;
    let cure = match (origin.is_named, &origin.archive, origin.plugin_for(&real_path)) {
        (true, ..) => format!("Unset {} to have one built for this compiler.", crate::PLUGIN_VARIABLE),
        (_, None, None) => format!(
            "It was built for another LLVM, and this command lacks the Rust code to build one.\n{WHEEL}"
        ),
        _ => format!(
            "If its headers were not this compiler's own, name the right ones with --llvm-config. Otherwise, {PLEASE_REPORT}."
        ),
    };
    ensure!(has_passed, "the plugin failed its test, and will not be used\n{cure}");
    Ok(all_works)
}
