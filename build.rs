//! Finds an LLVM, compiles the C++ shim against its headers, and links no libLLVM.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const FIND_LLVM: &str = "scripts/find-llvm";
const SHIM: &str = "src/llvm/shim";

/// The objects that implement the C API, by archive. They hold none of LLVM's state.
const C_API_WRAPPERS: &[(&str, &[&str])] =
    &[("libLLVMCore.a", &["Core.cpp.o"]), ("libLLVMTarget.a", &["Target.cpp.o"])];

type Result<T> = std::result::Result<T, String>;

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let done = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !done.status.success() {
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&done.stderr)));
    }
    Ok(done.stdout)
}

struct Llvm {
    config: PathBuf,
}

impl Llvm {
    fn find() -> Result<Self> {
        let done = Command::new("bash")
            .arg(FIND_LLVM)
            .output()
            .map_err(|error| format!("cannot run bash: {error}"))?;
        if !done.status.success() {
            return Err(String::from_utf8_lossy(&done.stderr).into_owned());
        }
        Ok(Llvm { config: OsStr::from_bytes(done.stdout.trim_ascii_end()).into() })
    }

    fn ask(&self, question: &str) -> Result<String> {
        let answer = output(Command::new(&self.config).arg(question))?;
        Ok(String::from_utf8_lossy(&answer).trim().to_owned())
    }

    fn header(&self, name: &str) -> Result<PathBuf> {
        Ok(Path::new(&self.ask("--includedir")?).join(name))
    }

    /// A C++ compiler with LLVM's own standard library, whose types cross the boundary.
    fn compiler(&self) -> Result<cc::Build> {
        let mut build = cc::Build::new();
        build.cpp(true);
        if self.ask("--cxxflags")?.contains("-stdlib=libc++") {
            build.cpp_link_stdlib("c++");
            if env::var_os("CXX").is_none() {
                build.compiler(Path::new(&self.ask("--bindir")?).join("clang++"));
            }
        }
        Ok(build)
    }
}

fn compile_shim(llvm: &Llvm) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(SHIM).map_err(|error| format!("{SHIM}: {error}"))?;
    let mut sources: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    sources.sort();

    let mut build = llvm.compiler()?;
    build.opt_level(1).debug(false).files(sources);
    build.flag("-isystem").flag(llvm.ask("--includedir")?);
    for flag in llvm.ask("--cxxflags")?.split_whitespace() {
        if flag.starts_with('-') && !flag.starts_with("-I") {
            build.flag(flag);
        }
    }
    if llvm.ask("--assertion-mode")? == "OFF" {
        build.define("NDEBUG", None);
    }
    build.try_compile_intermediates().map_err(|error| error.to_string())
}

/// Copies the C API's wrappers out of LLVM's archives. Without archives the host supplies them.
fn extract_wrappers(llvm: &Llvm, out: &Path) -> Result<Vec<PathBuf>> {
    let libraries = PathBuf::from(llvm.ask("--libdir")?);
    let mut objects = Vec::new();
    for (archive, members) in C_API_WRAPPERS {
        if libraries.join(archive).exists() {
            output(Command::new("ar").arg("x").arg(libraries.join(archive)).args(*members).current_dir(out))?;
            objects.extend(members.iter().map(|member| out.join(member)));
        }
    }
    Ok(objects)
}

fn build() -> Result<()> {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-changed={SHIM}");
    println!("cargo::rerun-if-changed={FIND_LLVM}");
    let llvm = Llvm::find()?;
    println!("cargo::rustc-env=AMDGPU_RS_LLVM_VERSION={}", llvm.ask("--version")?);
    println!("cargo::rustc-check-cfg=cfg(llvm_has_pre_codegen_callback)");
    // ROCm ships snapshots from between releases, so the headers tell more than the major.
    let header = llvm.header("llvm/Plugins/PassPlugin.h")?;
    if fs::read_to_string(header).is_ok_and(|text| text.contains("PreCodeGenCallback")) {
        println!("cargo::rustc-cfg=llvm_has_pre_codegen_callback");
    }

    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let objects = [compile_shim(&llvm)?, extract_wrappers(&llvm, &out)?].concat();
    for object in &objects {
        // With weak references the plugin loads into any LLVM, and can then say which one it needs.
        // It checks at load that every one of them was resolved.
        output(Command::new("objcopy").args(["--wildcard", "--weaken-symbol=*llvm*"]).arg(object))?;
    }
    llvm.compiler()?.objects(objects).try_compile("amdgpu_rs_shim").map_err(|error| error.to_string())
}

fn main() {
    if let Err(message) = build() {
        println!("cargo::error={}", message.replace('\n', " "));
    }
}
