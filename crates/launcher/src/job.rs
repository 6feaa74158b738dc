//! One program that clang's driver runs.

use std::path::Path;

use amdgpu_rs_core::model::target::is_amdgpu;
use itertools::Itertools;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// The program, and its arguments.
    pub words: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `clang -cc1` for an AMD GPU.
    DeviceCompile,
    /// `clang -cc1` for the host's half of a HIP source.
    HostCompile,
    OtherCompile,
    /// lld for an AMD GPU.
    DeviceLink,
    /// The new offload driver's, which links the device code, and then perhaps the host's.
    LinkerWrapper,
    /// It packs or unpacks the code of several targets.
    Bundler,
    /// Nothing is known of the files that it reads and writes.
    Other,
}

const BUNDLERS: [&str; 3] = ["clang-offload-bundler", "clang-offload-packager", "llvm-offload-binary"];

pub fn is_our_plugin(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("libamdgpu_rs"))
}

/// Whether another process would find something else under this name.
pub fn is_stream(file: &str) -> bool {
    file == "-" || ["/dev/std", "/dev/fd/", "/proc/"].iter().any(|start| file.starts_with(start))
}

impl Job {
    pub fn program_name(&self) -> &str {
        self.words[0].rsplit('/').next().unwrap_or_default()
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// What follows `flag` in its word if it ends in `=`, and otherwise the next word.
    pub fn values<'j>(&'j self, flag: &'j str) -> impl Iterator<Item = &'j str> {
        self.words.iter().tuple_windows().filter_map(move |(word, next)| match flag.ends_with('=') {
            true => next.strip_prefix(flag),
            false => (word == flag).then_some(next),
        })
    }

    pub fn value<'j>(&'j self, flag: &'j str) -> Option<&'j str> {
        self.values(flag).last()
    }

    /// Changes each of the flag's `values`.
    pub fn edit(&mut self, flag: &str, change: impl Fn(&str) -> String) {
        for at in 1..self.words.len() {
            if !flag.ends_with('=') && self.words[at - 1] == flag {
                self.words[at] = change(&self.words[at]);
            } else if let Some(value) = self.words[at].strip_prefix(flag).filter(|_| flag.ends_with('=')) {
                self.words[at] = format!("{flag}{}", change(value));
            }
        }
    }

    pub fn is_compile(&self) -> bool {
        self.words.get(1).is_some_and(|word| word == "-cc1")
    }

    pub fn compiles_hip(&self) -> bool {
        self.is_compile() && self.value("-x").is_some_and(|language| language.starts_with("hip"))
    }

    /// As in clang, the last action wins.
    pub fn writes_object(&self) -> bool {
        let actions =
            ["-emit-obj", "-S", "-E", "-fsyntax-only", "-emit-llvm", "-emit-llvm-bc", "-emit-llvm-only"];
        self.words
            .iter()
            .rfind(|word| actions.contains(&word.as_str()))
            .is_some_and(|word| word == "-emit-obj")
    }

    pub fn kind(&self) -> Kind {
        let name = self.program_name();
        if self.is_compile() && self.value("-triple").is_some_and(is_amdgpu) {
            Kind::DeviceCompile
        } else if self.compiles_hip() && !self.has("-fcuda-is-device") {
            Kind::HostCompile
        } else if self.is_compile() {
            Kind::OtherCompile
        } else if name.contains("linker-wrapper") {
            Kind::LinkerWrapper
        } else if name.contains("lld") && self.has("-plugin-opt=-amdgpu-internalize-symbols")
            || self.has("elf64_amdgpu")
        {
            Kind::DeviceLink
        } else if BUNDLERS.iter().any(|bundler| name.starts_with(bundler)) {
            Kind::Bundler
        } else {
            Kind::Other
        }
    }

    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.values("-o").chain(self.values("-output=").filter(|_| self.kind() == Kind::Bundler))
    }

    /// The copy of our plugin that the user's own flags have it load.
    pub fn plugin(&self) -> Option<&Path> {
        let flags = ["-fpass-plugin=", "--load-pass-plugin=", "--device-linker=--load-pass-plugin="];
        flags.into_iter().flat_map(|flag| self.values(flag)).find(|path| is_our_plugin(path)).map(Path::new)
    }

    /// Adds what the driver would add for the plugin's two flags.
    pub fn load(&mut self, plugin: &str) {
        match self.kind() {
            _ if self.plugin().is_some() => {}
            Kind::DeviceCompile | Kind::HostCompile => {
                self.words.insert(2, format!("-fpass-plugin={plugin}"))
            }
            Kind::DeviceLink => self.words.push(format!("--load-pass-plugin={plugin}")),
            Kind::LinkerWrapper => {
                self.words.insert(1, format!("--device-linker=--load-pass-plugin={plugin}"))
            }
            Kind::OtherCompile | Kind::Bundler | Kind::Other => {}
        }
    }
}
