//! `amdgpu-rs ccache COMPILER ...`, and likewise sccache.
//!
//! Those key on a command's words, and see neither the plugin nor its variables. So they are given amdgpu-rs itself as
//! the compiler, and one more flag, with a hash of all that they would miss.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use amdgpu_rs_cache::Key;

use crate::compiler::{file_name, find_program};
use crate::invocation::{FLAG_VARIABLES, Invocation, PASSES_VARIABLE, ROOT_VARIABLE};

/// Names the compiler to the amdgpu-rs that the cache starts.
pub const COMPILER_VARIABLE: &str = "AMDGPU_RS_COMPILER_BEHIND_CACHE";
pub const BUILD_FLAG: &str = "--amdgpu-rs-build=";

pub fn is_one(program: &OsStr) -> bool {
    matches!(&*file_name(program), "ccache" | "sccache")
}

/// The cache that has started this process and waits to store its result. One that will store nothing calls `exec`.
pub fn parent() -> Option<String> {
    let name = fs::read_to_string(format!("/proc/{}/comm", std::os::unix::process::parent_id())).ok()?;
    Some(name.trim_end().to_owned()).filter(|name| is_one(name.as_ref()))
}

/// `uses_cache` is about our own, under which objects have other bytes.
pub fn command(
    cache: &OsStr,
    invocation: &Invocation,
    clang: &Path,
    plugin: Option<&Path>,
    uses_cache: bool,
) -> io::Result<Command> {
    let compiler = std::path::absolute(find_program(&invocation.compiler).ok_or(io::ErrorKind::NotFound)?)?;
    let mut key = Key::builder("compiler cache");
    key.field(file_name(&compiler)).list(plugin.map(fs::read).transpose()?).number(uses_cache.into());
    for program in [&compiler, clang] {
        let file = fs::metadata(program)?;
        key.number(file.size()).field(file.mtime().to_le_bytes());
    }
    for name in [PASSES_VARIABLE, ROOT_VARIABLE].iter().chain(&FLAG_VARIABLES) {
        key.list(invocation.setting(name).map(|value| value.into_encoded_bytes()));
    }
    // The launcher gives such code a `-cuid` for each checkout.
    let checkout =
        (invocation.is_relocatable() && invocation.leaves_cuid_open()).then(env::current_dir).transpose()?;
    key.list(checkout.map(|folder| folder.into_os_string().into_encoded_bytes()));
    let mut command = Command::new(cache);
    command.arg(env::current_exe()?).arg(format!("{BUILD_FLAG}{}", key.finish())).args(&invocation.arguments);
    // A prefix such as distcc would take the compile where neither the variable nor the plugin is.
    command.env(COMPILER_VARIABLE, compiler).env("CCACHE_COMPILERTYPE", "clang").env("CCACHE_PREFIX", "");
    Ok(command)
}
