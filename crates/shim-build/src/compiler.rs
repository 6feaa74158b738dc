//! Compiles the shim, and links it with the plugin's Rust code and no libLLVM.
//!
//! No path of a source, a header or an output reaches the plugin, whose bytes are in the keys of a team's cache.

use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io, thread};

use crate::{HEADERS_SECTION, Llvm, at, describe_headers, files_in, run};

const ENTRY_POINT: &str = "llvmGetPassPluginInfo";
const FLAGS: [&str; 6] = ["-O1", "-fPIC", "-ffunction-sections", "-fdata-sections", "-Wall", "-Wextra"];
/// It gets the section that describes the headers, and includes hardly any of them.
const VERSION_SOURCE: &str = "version.cpp";
/// Each takes half a gigabyte.
const MOST_JOBS: usize = 8;

/// The objects that implement the C API, by archive. They hold none of LLVM's state.
const C_API_WRAPPERS: [(&str, &str); 2] =
    [("libLLVMCore.a", "Core.cpp.o"), ("libLLVMTarget.a", "Target.cpp.o")];

pub struct Compiler<'a> {
    pub llvm: &'a Llvm,
    /// A C++ compiler, or a wrapper such as ccache.
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// For its temporary files, if not the usual folder.
    pub temporaries: Option<&'a Path>,
}

/// Most of a source's time goes into LLVM's headers. The number of cores has no say here, since it would reach the
/// plugin's bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Units {
    /// The sources are read as one, so no two may define the same name.
    Joined,
    /// Three times the work, but an edit costs only its own file.
    Separate,
}

pub struct Objects {
    pub files: Vec<PathBuf>,
    pub warnings: String,
}

fn hash(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}

fn joined(start: &str, path: &Path, end: &str) -> OsString {
    [start.as_ref(), path.as_os_str(), end.as_ref()].into_iter().collect::<Vec<&OsStr>>().join("".as_ref())
}

/// A source's text, and that of each of the shim's headers that it includes.
fn texts_of(source: &Path) -> io::Result<Vec<String>> {
    let (mut files, mut texts) = (vec![source.to_owned()], Vec::new());
    while let Some(file) = files.get(texts.len()) {
        let text = fs::read_to_string(file).map_err(at(file))?;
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

fn sources_by_unit(shim: &Path, units: Units) -> io::Result<Vec<Vec<OsString>>> {
    let sources = files_in(shim)?.into_iter().filter(|path| path.extension() == Some("cpp".as_ref()));
    let (joined, separate): (Vec<_>, _) = sources
        .filter_map(|path| path.file_name().map(OsString::from))
        .partition(|name| units == Units::Joined && name != VERSION_SOURCE);
    let all = [joined].into_iter().chain(separate.into_iter().map(|name| vec![name]));
    Ok(all.filter(|names| !names.is_empty()).collect())
}

/// With weak references the plugin loads into any LLVM, and can then say which one it needs.
/// It checks at load that every one of them was resolved.
fn weaken(object: &Path) -> Command {
    let mut command = Command::new("objcopy");
    command.args(["--wildcard", "--weaken-symbol=*llvm*"]).arg(object);
    command
}

/// The results in no order. After an error, no further job starts.
fn in_parallel<T: Sync>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> io::Result<String> + Sync,
) -> io::Result<String> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let taken = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
        taken
            .map(&work)
            .collect::<io::Result<String>>()
            .inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.clamp(1, MOST_JOBS)).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().map(|worker| worker.join().expect("a job does not panic")).collect()
    })
}

impl<'a> Compiler<'a> {
    /// `text` is a value of `CXX`: a file's path, or else words.
    pub fn named(llvm: &'a Llvm, text: &OsStr) -> io::Result<Self> {
        let mut words: Vec<OsString> = match text.to_str() {
            Some(words) if !Path::new(text).is_file() => words.split_whitespace().map(Into::into).collect(),
            _ => vec![text.to_owned()],
        };
        // Compiles run in the sources' folder.
        for word in words.iter_mut().filter(|word| word.as_encoded_bytes().contains(&b'/')) {
            if Path::new(word).is_file() {
                *word = std::path::absolute(&word)?.into();
            }
        }
        let mut words = words.into_iter();
        Ok(Compiler {
            llvm,
            program: words.next().unwrap_or_default(),
            arguments: words.collect(),
            temporaries: None,
        })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.temporaries.map(|folder| ("TMPDIR", folder)));
        command
    }

    fn flags(&self) -> Vec<OsString> {
        let include = &self.llvm.include;
        let headers = ["-isystem".into(), include.into(), joined("-fmacro-prefix-map=", include, "=include")];
        FLAGS.iter().map(Into::into).chain(headers).chain(self.llvm.flags.iter().map(Into::into)).collect()
    }

    /// Returns the warnings.
    fn compile(&self, shim: &Path, names: &[OsString], object: &Path) -> io::Result<String> {
        let (name, others) = names.split_last().expect("a unit has a source");
        let (mut command, partial) = (self.command(), object.with_extension("partial.o"));
        command.current_dir(shim).args(self.flags());
        command.args(others.iter().flat_map(|other| ["-include".as_ref(), other.as_os_str()]));
        let done = run(command.arg("-c").arg(name).arg("-o").arg(&partial))?;

        let mut edit = weaken(&partial);
        if name == VERSION_SOURCE {
            let description = object.with_extension("headers");
            fs::write(&description, describe_headers(&self.llvm.include)?).map_err(at(&description))?;
            edit.arg(joined(&format!("--add-section={HEADERS_SECTION}="), &description, ""));
        }
        run(&mut edit)?;
        fs::rename(&partial, object).map_err(at(object))?;
        Ok(String::from_utf8_lossy(&done.stderr).into_owned())
    }

    /// Copies the C API's wrappers out of LLVM's archives. Without archives the host supplies them.
    fn extract_wrappers(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut objects = Vec::new();
        for (archive, member) in C_API_WRAPPERS {
            let archive = self.llvm.libraries.join(archive);
            if archive.exists() {
                run(Command::new("ar").arg("x").arg(archive).arg(member).current_dir(folder))?;
                run(&mut weaken(&folder.join(member)))?;
                objects.push(folder.join(member));
            }
        }
        Ok(objects)
    }

    /// All that the plugin needs besides its Rust code. `shim` and `out` are full paths.
    ///
    /// Objects stay in `out` for each LLVM, under names that hash what they were compiled from.
    pub fn objects(&self, shim: &Path, out: &Path, units: Units, jobs: usize) -> io::Result<Objects> {
        // Headers that are replaced may keep their version.
        let header = self.llvm.config_header();
        let replaced =
            fs::metadata(&header).map(|file| (file.ctime(), file.ctime_nsec())).map_err(at(&header))?;
        let version = run(self.command().arg("--version"))?.stdout;
        let tools = (version, &self.arguments, self.flags(), describe_headers(&self.llvm.include)?, replaced);

        let folder = out.join(format!("llvm-{}", hash(&self.llvm.include)));
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        let (mut files, mut missing) = (Vec::new(), Vec::new());
        for names in sources_by_unit(shim, units)? {
            let texts =
                names.iter().map(|name| texts_of(&shim.join(name))).collect::<io::Result<Vec<_>>>()?;
            let object = folder.join(format!("{}.o", hash((&tools, &names, texts))));
            if !object.exists() {
                missing.push((names, object.clone()));
            }
            files.push(object);
        }
        for old in files_in(&folder)?.iter().filter(|file| !files.contains(file)) {
            fs::remove_file(old).map_err(at(old))?;
        }
        files.extend(self.extract_wrappers(&folder)?);
        let warnings = in_parallel(&missing, jobs, |(names, object)| self.compile(shim, names, object))?;
        Ok(Objects { files, warnings })
    }

    /// What rustc does for a cdylib: one symbol is exported, and what that does not reach is dropped.
    pub fn link(&self, objects: &[PathBuf], archive: &Path, plugin: &Path) -> io::Result<()> {
        let exports = plugin.with_extension("exports");
        fs::write(&exports, format!("{{ global: {ENTRY_POINT}; local: *; }};\n")).map_err(at(&exports))?;
        let mut command = self.command();
        command
            .args(["-shared", "-s", "-u", ENTRY_POINT, "-Xlinker", "--version-script", "-Xlinker"])
            .arg(&exports);
        command.arg("-Wl,--gc-sections,--as-needed,--build-id,-O1,-z,relro,-z,now,-z,noexecstack");
        command.args(self.llvm.uses_libcxx().then_some("-stdlib=libc++"));
        // Before glibc 2.34, Rust's standard library needs these besides libc.
        command.args(objects).arg(archive).args(["-lpthread", "-ldl", "-lrt", "-lutil"]);
        run(command.arg("-o").arg(plugin))?;
        fs::remove_file(&exports).map_err(at(&exports))
    }
}
