//! Makes the plugin for a compiler out of the static archive.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use amdgpu_rs_shim_build::{Compiler, Llvm, Units, sources};
use anyhow::{Context, Result, anyhow};

use crate::origin::Archive;
use crate::{ARCHIVE_NAME, PLUGIN_NAME, Progress, Request, sections};

const SETTING: &str = "add --llvm-config with the path of that LLVM's llvm-config";
const NEEDS: &str = "It takes a C++ compiler with its standard library, and binutils (on Debian: apt-get install g++). \
                     CXX names another compiler. If the errors are in the shim's own code, this LLVM is not supported yet.";

/// By default the clang that is being set up, which a team has in common.
fn compiler<'a>(llvm: &'a Llvm, clang: &Path) -> Result<Compiler<'a>> {
    // HIP projects often set CXX to hipcc, which would compile the shim for GPUs too.
    let is_hipcc = |value: &OsStr| value.to_string_lossy().split(['/', ' ']).any(|word| word == "hipcc");
    Ok(match env::var_os("CXX").filter(|value| !value.is_empty() && !is_hipcc(value)) {
        Some(value) => Compiler::named(llvm, &value)?,
        None => Compiler {
            llvm,
            program: clang.into(),
            arguments: vec!["--driver-mode=g++".into()],
            temporaries: None,
        },
    })
}

pub fn make_plugin(
    archive: &Archive,
    request: &Request<'_>,
    work: &Path,
    tell: &mut impl FnMut(Progress<'_>),
) -> Result<PathBuf> {
    let (bytes, shim) = (archive.read()?, work.join("shim"));
    let packed =
        sections::in_archive(&bytes, sources::SECTION).context("the plugin's static archive is damaged")?;
    sources::unpack(str::from_utf8(packed)?, &shim)?;
    let wanted = request.llvm_config.unwrap_or(request.clang);
    let llvm = Llvm::find(&shim.join(sources::FIND_LLVM), &[wanted.as_ref(), "".as_ref(), SETTING.as_ref()])?;
    tell(Progress::Building { llvm: &llvm.version, note: &llvm.note });

    let (copy, plugin) = (work.join(ARCHIVE_NAME), work.join(PLUGIN_NAME));
    fs::write(&copy, &bytes).with_context(|| format!("cannot write '{}'", copy.display()))?;
    let compiler = Compiler { temporaries: Some(work), ..compiler(&llvm, request.clang)? };
    let jobs = thread::available_parallelism().map_or(1, usize::from);
    let built = compiler
        .objects(&shim, work, Units::Joined, jobs)
        .and_then(|objects| compiler.link(&objects.files, &copy, &plugin));
    built.map_err(|error| {
        anyhow!("the plugin could not be built: {}\n{NEEDS}", crate::trial::first_lines(&error))
    })?;
    Ok(plugin)
}
