//! Finds an LLVM, compiles the C++ shim against its headers, and links no libLLVM.
//!
//! The shim's objects are kept for each LLVM, under names that hash what they were compiled from.

use std::error::Error;
use std::ffi::OsStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const FIND_LLVM: &str = "scripts/find-llvm";

/// The objects that implement the C API, by archive. They hold none of LLVM's state.
const C_API_WRAPPERS: &[(&str, &[&str])] =
    &[("libLLVMCore.a", &["Core.cpp.o"]), ("libLLVMTarget.a", &["Target.cpp.o"])];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn hash(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort();
    Ok(files)
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let done = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !done.status.success() {
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&done.stderr)).into());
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
        let said = String::from_utf8_lossy(&done.stderr);
        if !done.status.success() {
            return Err(said.into());
        }
        said.lines().for_each(|line| println!("cargo::warning={line}"));
        Ok(Llvm { config: OsStr::from_bytes(done.stdout.trim_ascii_end()).into() })
    }

    fn ask(&self, question: &str) -> Result<String> {
        let answer = output(Command::new(&self.config).arg(question))?;
        Ok(String::from_utf8_lossy(&answer).trim().to_owned())
    }

    /// Changes when a package manager replaces the headers, which may keep their version.
    fn headers_stamp(&self) -> Result<String> {
        let header = Path::new(&self.ask("--includedir")?).join("llvm/Config/llvm-config.h");
        println!("cargo::rerun-if-changed={}", header.display());
        let file = fs::metadata(&header)?;
        Ok(hash((fs::read(&header)?, file.ctime(), file.ctime_nsec())))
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

/// A source's text, and that of each of the shim's headers that it includes.
fn texts_of(source: &Path) -> Result<Vec<String>> {
    let (mut files, mut texts) = (vec![source.to_owned()], Vec::new());
    while let Some(file) = files.get(texts.len()) {
        let text = fs::read_to_string(file)?;
        for name in text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next()) {
            let header = source.with_file_name(name);
            if header.exists() && !files.contains(&header) {
                files.push(header);
            }
        }
        texts.push(text);
    }
    Ok(texts)
}

/// With weak references the plugin loads into any LLVM, and can then say which one it needs.
/// It checks at load that every one of them was resolved.
fn weaken(object: &Path) -> Result<()> {
    output(Command::new("objcopy").args(["--wildcard", "--weaken-symbol=*llvm*"]).arg(object)).map(drop)
}

/// Brings the objects in `folder` up to date with the sources in `shim`.
fn compile_shim(llvm: &Llvm, shim: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut build = llvm.compiler()?;
    build.opt_level(1).debug(false);
    build.flag("-isystem").flag(llvm.ask("--includedir")?);
    for flag in llvm.ask("--cxxflags")?.split_whitespace() {
        if flag.starts_with('-') && !flag.starts_with("-I") {
            build.flag(flag);
        }
    }
    if llvm.ask("--assertion-mode")? == "OFF" {
        build.define("NDEBUG", None);
    }
    let compiler = build.try_get_compiler()?;
    let tools = (output(compiler.to_command().arg("--version"))?, compiler.args(), llvm.headers_stamp()?);

    let (mut objects, mut missing) = (Vec::new(), Vec::new());
    for source in files_in(shim)?.iter().filter(|path| path.extension() == Some("cpp".as_ref())) {
        let name = format!("{}.o", hash((&tools, source, texts_of(source)?)));
        let object = folder.join(name);
        if !object.exists() {
            build.file(source);
            missing.push(object.clone());
        }
        objects.push(object);
    }
    for old in files_in(folder)?.iter().filter(|file| !objects.contains(file)) {
        fs::remove_file(old)?;
    }
    for (compiled, object) in build.try_compile_intermediates()?.iter().zip(missing) {
        weaken(compiled)?;
        fs::rename(compiled, object)?;
    }
    Ok(objects)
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
    objects.iter().try_for_each(|object| weaken(object))?;
    Ok(objects)
}

fn build() -> Result<()> {
    let sources = PathBuf::from(env::var("DEP_AMDGPU_RS_SHIM_SOURCES")?);
    // With a relative path, a compiler cache serves every checkout.
    let shim = sources.strip_prefix(env::var("CARGO_MANIFEST_DIR")?).unwrap_or(&sources);
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-changed={}", shim.display());
    println!("cargo::rerun-if-changed={FIND_LLVM}");
    let llvm = Llvm::find()?;

    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let folder = out.join(format!("llvm-{}", hash(llvm.ask("--includedir")?)));
    fs::create_dir_all(&folder)?;
    let objects = [compile_shim(&llvm, shim, &folder)?, extract_wrappers(&llvm, &out)?].concat();
    // The Rust code that calls these comes after them on the linker's command line.
    Ok(llvm.compiler()?.objects(objects).link_lib_modifier("+whole-archive").try_compile("amdgpu_rs_shim")?)
}

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={}", error.to_string().replace('\n', " "));
    }
}
