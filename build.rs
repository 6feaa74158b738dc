//! Finds an LLVM, and compiles the C++ shim against its headers, by the recipe in crates/shim-build.

use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use amdgpu_rs_shim_build::{Compiler, Llvm, Units, sources};

const FIND_LLVM: &str = "scripts/find-llvm";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn setting(name: &str) -> Option<OsString> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty())
}

fn warn(text: &str) {
    text.lines().for_each(|line| println!("cargo::warning={line}"));
}

fn link_shim(shim: &Path, out: &Path) -> Result<()> {
    let llvm = Llvm::find(FIND_LLVM.as_ref(), &[&setting("LLVM_CONFIG").unwrap_or_default()])?;
    println!("cargo::rerun-if-changed={}", llvm.config_header().display());
    warn(&llvm.note);

    let (usual, library) =
        if llvm.uses_libcxx() { (llvm.clang().into(), "c++") } else { ("c++".into(), "stdc++") };
    let mut compiler = Compiler::named(&llvm, &setting("HOST_CXX").or(setting("CXX")).unwrap_or(usual))?;
    let flags = setting("CXXFLAGS").unwrap_or_default();
    compiler.arguments.extend(flags.to_string_lossy().split_whitespace().map(Into::into));
    let is_incremental =
        env::var("PROFILE")? == "debug" && setting("CARGO_INCREMENTAL").is_none_or(|it| it != "0");
    let units = if is_incremental { Units::Separate } else { Units::Joined };
    let objects = compiler.objects(shim, out, units, env::var("NUM_JOBS")?.parse()?)?;
    warn(&objects.warnings);

    let mut build = cc::Build::new();
    build.cpp(true).cpp_link_stdlib(library).objects(objects.files);
    // The Rust code that calls these comes after them on the linker's command line. The static archive gets none.
    Ok(build
        .link_lib_modifier("+whole-archive")
        .link_lib_modifier("-bundle")
        .try_compile("amdgpu_rs_shim")?)
}

fn build() -> Result<()> {
    let shim =
        PathBuf::from(env::var_os("DEP_AMDGPU_RS_SHIM_SOURCES").ok_or("the shim's sources are missing")?);
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    println!("cargo::rerun-if-changed={}", shim.display());
    println!("cargo::rerun-if-changed={FIND_LLVM}");
    fs::write(out.join("sources"), sources::pack(&shim, FIND_LLVM.as_ref())?)?;
    // The wheel's build asks for the static archive alone, which needs no LLVM.
    if setting("AMDGPU_RS_ARCHIVE_ONLY").is_some() { Ok(()) } else { link_shim(&shim, &out) }
}

fn main() {
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}
