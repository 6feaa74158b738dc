//! With the feature `archive`, puts the plugin's static archive where src/origin.rs includes it from.
//!
//! A package cannot depend on another's static archive, so a second cargo builds it. `AMDGPU_RS_ARCHIVE` names one that
//! is already built, by its path from the checkout.

use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const NAME: &str = "libamdgpu_rs.a";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}

fn build_archive(root: &Path) -> Result<PathBuf> {
    for input in ["Cargo.toml", "Cargo.lock", "build.rs", "link.rs", "crates", "scripts/find-llvm", "src"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    // The cargo that runs this script has locked the usual folder.
    let folder = root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join("archive");
    let mut cargo = Command::new(env::var_os("CARGO").ok_or("CARGO is not set")?);
    cargo.current_dir(root).env("CARGO_TARGET_DIR", &folder).env("CARGO_BUILD_BUILD_DIR", &folder);
    cargo.args(["rustc", "--locked", "--package=amdgpu-rs", "--crate-type=staticlib"]);
    let (target, profile) = (env::var("TARGET")?, env::var("PROFILE")?);
    // cargo names a folder after the target whenever it was given one.
    let has_target =
        Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).iter().any(|part| *part == *target);
    cargo
        .args(has_target.then(|| format!("--target={target}")))
        .args((profile == "release").then_some("--release"));
    run(cargo.env("AMDGPU_RS_ARCHIVE_ONLY", "1"))?;
    Ok(folder.join(if has_target { &target } else { "" }).join(profile).join(NAME))
}

fn carry_archive() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    println!("cargo::rerun-if-env-changed=AMDGPU_RS_ARCHIVE");
    let archive = match env::var_os("AMDGPU_RS_ARCHIVE").map(|path| root.join(path)) {
        Some(given) => {
            println!("cargo::rerun-if-changed={}", given.display());
            given
        }
        None => build_archive(&root)?,
    };
    let unused = ["--strip-debug", "--remove-section=.llvmbc", "--remove-section=.llvmcmd"];
    run(Command::new("objcopy").arg("-D").args(unused).arg(archive).arg(out.join(NAME)))?;

    let mut hasher = DefaultHasher::new();
    hasher.write(&fs::read(out.join(NAME))?);
    println!("cargo::rustc-env=ARCHIVE_HASH={:016x}", hasher.finish());
    Ok(())
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "archive") { carry_archive() } else { Ok(()) }
}
