//! The user's command, and what its words tell without the driver. Most commands of a build get no further than this.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{env, fs};

use amdgpu_rs_cache::settings::FOLDER_VARIABLE;
use amdgpu_rs_cache::{SettingError, Settings};
use amdgpu_rs_core::flag_files::{config_words, response_words};

use crate::compiler::{file_name, find_program, is_script};
use crate::compiler_cache::{self, BUILD_FLAG, COMPILER_VARIABLE};
use crate::job::is_stream;
use crate::listing::{Listing, SCRIPT_FLAG};
use crate::passes;

pub const PASSES_VARIABLE: &str = "AMDGPU_RS_PASSES";
pub const ROOT_VARIABLE: &str = "AMDGPU_RS_ROOT";
const SETTING_FLAG: &str = "-fplugin-arg-amdgpu-rs-";
const SETTING_NAMES: [(&str, &str); 3] =
    [(PASSES_VARIABLE, "passes="), (ROOT_VARIABLE, "root="), (FOLDER_VARIABLE, "cache=")];

/// They add to hipcc's arguments, and to clang's.
pub const FLAG_VARIABLES: [&str; 3] =
    ["HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND", "CCC_OVERRIDE_OPTIONS"];
/// Files may name each other in a circle.
const MOST_FILES: usize = 100;

const HIP_FLAGS: [&str; 11] = [
    "--offload-arch",
    "--amdgpu-target",
    "--target=amdgcn",
    "-mcpu=gfx",
    "-xhip",
    "--language=hip",
    "--hip-link",
    "--hipstdpar",
    "-fgpu-rdc",
    "--offload-link",
    "--offload-new-driver",
];
const NO_CODE_FLAGS: &str = "-E -M -MM -fsyntax-only -### -cc1 --help --version -dumpversion -dumpmachine \
    --short-version --cxxflags --ldflags";
/// With one of these, the user has chosen the `-cuid`, or asks for the same object in every checkout.
const KEEP_CUID: [&str; 4] = ["-cuid", "-fuse-cuid", "-ffile-prefix-map", "-fdebug-prefix-map"];
/// Besides those that start with `-X`. Their values may look like flags or like sources.
const TAKE_VALUES: [&str; 9] = ["-o", "-MF", "-MT", "-MQ", "-D", "-U", "-I", "-include", "-mllvm"];
/// How flags start with which the driver has work of its own, besides running the jobs.
const DRIVER_WORK: [&str; 12] = [
    "-working-directory",
    "--working-directory",
    "-MJ",
    "-gen-cdb-fragment-path",
    "-gen-reproducer",
    "-fproc-stat-report",
    "-fdriver-only",
    "-ccc-print",
    "-time",
    "-save-temps",
    "--save-temps",
    SCRIPT_FLAG,
];
const DRIVER_WORK_VARIABLES: [&str; 3] =
    ["CC_PRINT_OPTIONS", "CC_PRINT_PROC_STAT", "FORCE_CLANG_DIAGNOSTICS_CRASH"];

/// Why a command runs exactly as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PassThrough {
    #[error("not HIP")]
    NotHip,
    #[error("code for the GPU that is not HIP")]
    OtherLanguage,
    #[error("no code is generated")]
    NoCode,
    #[error("the compiler is not clang or hipcc")]
    NotClang,
    #[error("a response file is a pipe")]
    Pipe,
    #[error("the driver refuses the command")]
    Refused,
    #[error("the driver's jobs cannot be read")]
    Unreadable,
}

pub struct Invocation {
    /// ccache or sccache, if the command names one before the compiler.
    pub(crate) cache: Option<OsString>,
    /// One of those has started this process, as [`compiler_cache`] told it to.
    pub(crate) is_behind_cache: bool,
    pub(crate) compiler: OsString,
    pub(crate) arguments: Vec<OsString>,
    /// The arguments with the contents of their files, and then those of variables. The driver has the last word.
    pub(crate) words: Vec<String>,
    /// The driver may find more in a file that cannot be read here.
    pub(crate) has_unread_file: bool,
    has_pipe: bool,
}

impl Invocation {
    /// `None` if these arguments of amdgpu-rs name no compiler.
    pub fn read(
        arguments: impl Iterator<Item = OsString>,
        is_subcommand: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        if let Some(compiler) = env::var_os(COMPILER_VARIABLE) {
            let arguments =
                arguments.filter(|word| !word.as_encoded_bytes().starts_with(BUILD_FLAG.as_bytes()));
            return Some(Invocation { is_behind_cache: true, ..Self::new(compiler, arguments.collect()) });
        }
        let mut arguments = arguments.peekable();
        let first = arguments.peek()?.to_string_lossy().into_owned();
        // Any other word is more likely a mistyped subcommand.
        let is_program =
            || first.contains('/') || is_clang_name(&first) || find_program(first.as_ref()).is_some();
        if first.starts_with('-') || is_subcommand(&first) || !is_program() {
            return None;
        }
        // A project and its user may each have named a launcher.
        let mut cache = None;
        while let Some(word) =
            arguments.next_if(|word| compiler_cache::is_one(word) || file_name(word) == "amdgpu-rs")
        {
            cache = cache.or(Some(word).filter(|word| compiler_cache::is_one(word)));
        }
        let compiler = arguments.next_if(|word| !word.as_encoded_bytes().starts_with(b"-"));
        let compiler = compiler.or_else(|| cache.take())?;
        Some(Invocation { cache, ..Self::new(compiler, arguments.collect()) })
    }

    fn new(compiler: OsString, arguments: Vec<OsString>) -> Self {
        let given = arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let mut this = Invocation {
            cache: None,
            is_behind_cache: false,
            compiler,
            arguments,
            words: Vec::new(),
            has_unread_file: env::var_os("CCC_OVERRIDE_OPTIONS").is_some(),
            has_pipe: false,
        };
        this.add(given);
        for text in FLAG_VARIABLES[..2].iter().filter_map(|name| env::var(name).ok()) {
            if this.is_hipcc() {
                this.add(shlex::split(&text).unwrap_or_default());
            }
        }
        this
    }

    fn add(&mut self, mut pending: Vec<String>) {
        let mut files = 0..MOST_FILES;
        pending.reverse();
        while let Some(word) = pending.pop() {
            let (name, is_config) = match (word.strip_prefix('@'), word.strip_prefix("--config=")) {
                (Some(name), _) => (name.to_owned(), false),
                (_, Some(name)) => (name.to_owned(), true),
                _ if word == "--config" => (pending.pop().unwrap_or_default(), true),
                _ => {
                    self.words.push(word);
                    continue;
                }
            };
            let kind = fs::metadata(&name).ok().map(|file| file.file_type());
            // Reading a pipe would take its bytes from the compiler.
            self.has_pipe |= kind.is_some_and(|kind| !kind.is_file() && !kind.is_dir()) || is_stream(&name);
            // The driver searches its own folders for a bare name.
            let is_found = kind.is_some_and(|kind| kind.is_file()) && (!is_config || name.contains('/'));
            let text = files.next().filter(|_| is_found).and_then(|_| fs::read_to_string(&name).ok());
            match text.map(|text| if is_config { config_words(&text) } else { response_words(&text) }) {
                Some(words) => pending.extend(words.into_iter().rev()),
                None => self.has_unread_file = true,
            }
        }
    }

    /// The driver knows of flags in files that only it finds.
    pub(crate) fn learn_settings(&mut self, listing: &Listing) {
        let given = std::mem::take(&mut self.words);
        self.add(listing.config_files.iter().map(|file| format!("--config={file}")).collect());
        self.words.extend(given);
        let compile = listing.jobs.iter().find(|job| job.compiles_hip());
        let settings = compile.into_iter().flat_map(|job| job.values("-plugin-arg-amdgpu"));
        self.words
            .extend(settings.filter_map(|text| Some([SETTING_FLAG, text.strip_prefix("rs-")?].concat())));
    }

    /// As the plugin reads it: the last flag wins, and any flag wins over the variable.
    pub(crate) fn setting(&self, variable: &str) -> Option<OsString> {
        let name = SETTING_NAMES.iter().find(|name| name.0 == variable).map(|name| name.1);
        let mut flags = self.words.iter().rev().filter_map(|word| word.strip_prefix(SETTING_FLAG));
        match name.and_then(|name| flags.find_map(|flag| flag.strip_prefix(name))) {
            Some("") if variable == FOLDER_VARIABLE => Some("OFF".into()),
            Some(value) => Some(value.into()),
            None => env::var_os(variable),
        }
    }

    /// `None` if the cache is off, as it is for a user without a home who names no folder.
    pub(crate) fn cache_settings(&self) -> Result<Option<Settings>, SettingError> {
        let is_named = self
            .setting(FOLDER_VARIABLE)
            .is_some_and(|folder| !folder.as_encoded_bytes().trim_ascii().is_empty());
        match Settings::read_on_by_default(|name| self.setting(name)) {
            Err(error) if error.name == FOLDER_VARIABLE && !is_named => Ok(None),
            read => read,
        }
    }

    fn is_hipcc(&self) -> bool {
        file_name(&self.compiler).contains("hipcc")
    }

    fn is_clang(&self) -> bool {
        let behind_links = || find_program(&self.compiler).and_then(|path| path.canonicalize().ok());
        is_clang_name(&self.compiler) || behind_links().is_some_and(is_clang_name)
    }

    /// The flags and the inputs.
    fn own_words(&self) -> impl Iterator<Item = &str> {
        let mut is_value = false;
        self.words.iter().map(String::as_str).filter(move |word| {
            let was_value = is_value;
            is_value = !was_value && (word.starts_with("-X") || TAKE_VALUES.contains(word));
            !was_value
        })
    }

    pub(crate) fn has_flag_like(&self, starts: &[&str]) -> bool {
        self.own_words().any(|word| starts.iter().any(|start| word.starts_with(start)))
    }

    pub(crate) fn is_relocatable(&self) -> bool {
        let choice = self.own_words().filter(|word| matches!(*word, "-fgpu-rdc" | "-fno-gpu-rdc")).last();
        choice == Some("-fgpu-rdc") && !self.has_unread_file
    }

    /// Whether the `-cuid` may be made to differ between checkouts.
    pub(crate) fn leaves_cuid_open(&self) -> bool {
        !self.has_flag_like(&KEEP_CUID)
    }

    fn may_be_hip(&self) -> bool {
        let has_input = |kinds: &[&str]| {
            let mut inputs = self.own_words().filter(|word| !word.starts_with('-'));
            inputs.any(|word| {
                Path::new(word).extension().is_some_and(|kind| kinds.iter().any(|&known| kind == known))
            })
        };
        let compiles_c = || self.own_words().any(|word| word == "-c") && has_input(&["c", "s", "S"]);
        self.has_unread_file
            || self.has_flag_like(&HIP_FLAGS)
            || self.words.windows(2).any(|pair| matches!(&*pair[0], "-x" | "--language") && pair[1].starts_with("hip"))
            || has_input(&["hip", "hipi"])
            // hipcc takes C++ for HIP, and may link device code unasked.
            || self.is_hipcc() && (!compiles_c() || has_input(&["cpp", "cxx", "cc", "C", "cu", "cuh"]))
    }

    /// `Ok` if only the driver can tell. A gate is worth the question even if no word points to HIP.
    pub(crate) fn screen(&self) -> Result<(), PassThrough> {
        let has_gate = passes::may_gate(&self.setting(PASSES_VARIABLE).unwrap_or_default().to_string_lossy());
        let no_code: Vec<&str> = NO_CODE_FLAGS.split(' ').collect();
        if self.own_words().any(|word| no_code.contains(&word)) || self.arguments.is_empty() {
            Err(PassThrough::NoCode)
        } else if !(self.may_be_hip() || has_gate && self.is_clang()) {
            Err(PassThrough::NotHip)
        } else if !self.is_clang() {
            Err(PassThrough::NotClang)
        } else if self.has_pipe {
            Err(PassThrough::Pipe)
        } else {
            Ok(())
        }
    }

    /// The flag or variable for whose sake the driver must run the jobs itself.
    pub(crate) fn driver_work(&self) -> Option<&'static str> {
        let flag = DRIVER_WORK.into_iter().find(|flag| self.has_flag_like(&[flag]));
        flag.or_else(|| {
            ["-v", "--verbose"].into_iter().find(|&flag| self.own_words().any(|word| word == flag))
        })
        .or_else(|| DRIVER_WORK_VARIABLES.into_iter().find(|name| env::var_os(name).is_some()))
        // It may set variables for the jobs, or do more after them.
        .or_else(|| (!self.is_hipcc() && is_script(&self.compiler)).then_some("a script"))
    }

    /// The copy of our plugin that the user's own flags load.
    pub(crate) fn plugin(&self) -> Option<&str> {
        let paths = self.words.iter().filter_map(|word| {
            word.strip_prefix("-fpass-plugin=").or_else(|| word.strip_prefix("--load-pass-plugin="))
        });
        paths.into_iter().find(|path| crate::job::is_our_plugin(path))
    }
}

fn is_clang_name(path: impl AsRef<OsStr>) -> bool {
    let name = file_name(path.as_ref());
    name.contains("clang") || name.contains("hipcc")
}

#[cfg(test)]
mod tests {
    use super::PassThrough::*;
    use super::*;

    fn of(line: &str) -> Option<Invocation> {
        Invocation::read(line.split(' ').map(OsString::from), |word| word == "diff")
    }

    #[test]
    fn tells_compilers_from_subcommands() {
        for line in ["diff a b", "--help", "reprot a.o", "/bin/amdgpu-rs"] {
            assert!(of(line).is_none(), "{line}");
        }
        let command = of("/bin/ccache /bin/amdgpu-rs hipcc -c").unwrap();
        assert_eq!((command.cache.unwrap(), command.compiler), ("/bin/ccache".into(), "hipcc".into()));
        assert_eq!(of("/bin/ccache -s").unwrap().compiler, "/bin/ccache");
    }

    #[test]
    fn asks_the_driver_only_about_what_may_be_hip() {
        for (line, expected) in [
            ("clang++ -c k.hip", Ok(())),
            ("/opt/amdclang++ -x hip -c k.cu", Ok(())),
            ("clang++ --hip-link a.o -Xlinker -E", Ok(())),
            ("clang++ --config=unknown.cfg -c k.cpp", Ok(())),
            ("hipcc -c k.cpp", Ok(())),
            ("hipcc a.o", Ok(())),
            ("hipcc -c k.c", Err(NotHip)),
            ("clang++ -c k.cu -o k.hip", Err(NotHip)),
            ("clang++ a.o b.o", Err(NotHip)),
            ("clang++ -E k.hip", Err(NoCode)),
            ("hipcc --version", Err(NoCode)),
            ("/bin/nvcc -c k.hip", Err(NotClang)),
            ("clang++ @/dev/null", Err(Pipe)),
            ("clang++ -c k.hip @/dev/stdin", Err(Pipe)),
            ("/bin/mpicxx --offload-arch=gfx90a -c k.cpp", Err(NotClang)),
        ] {
            assert_eq!(of(line).unwrap().screen(), expected, "{line}");
        }
    }

    #[test]
    fn reads_files_of_flags_however_they_were_saved() {
        let folder = tempfile::tempdir().unwrap();
        let [outer, config, circle] = ["outer", "hip.cfg", "circle"].map(|name| folder.path().join(name));
        fs::write(&outer, format!("\u{feff}-c 'a #1.cpp'\r\n--config {}\r\n", config.display())).unwrap();
        fs::write(&config, "# It's for HIP.\n-x hip\n-fplugin-arg-amdgpu-rs-cache=\n").unwrap();
        fs::write(&circle, format!("@{}", circle.display())).unwrap();
        let command = of(&format!("clang @{}", outer.display())).unwrap();
        assert_eq!(command.words[..4], ["-c", "a #1.cpp", "-x", "hip"]);
        assert!(!command.has_unread_file && command.cache_settings().unwrap().is_none());
        assert!(of(&format!("clang @{}", circle.display())).unwrap().has_unread_file);
    }
}
