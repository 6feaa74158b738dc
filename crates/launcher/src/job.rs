//! One program that clang's driver runs.

use std::ops::Range;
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

/// How often a word holds this temporary file's whole path, which ends the word or an item of a list.
pub fn mentions(word: &str, file: &str) -> usize {
    word.split(file).skip(1).filter(|rest| rest.is_empty() || rest.starts_with(',')).count()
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

    pub fn edit_outputs(&mut self, change: impl Fn(&str) -> String) {
        self.edit("-o", &change);
        if self.kind() == Kind::Bundler {
            self.edit("-output=", &change);
        }
    }

    /// The input of a compile follows its language.
    fn source_position(&self) -> Option<usize> {
        let position = self.words.iter().rposition(|word| word == "-x")? + 2;
        (self.is_compile() && position < self.words.len()).then_some(position)
    }

    pub fn source(&self) -> Option<&str> {
        Some(&self.words[self.source_position()?])
    }

    /// The word and the bytes of each input. For a program whose flags are not known, any plain word may be one.
    fn input_places(&self) -> Vec<(usize, Range<usize>)> {
        let (is_bundler, source) = (self.kind() == Kind::Bundler, self.source_position());
        let place = |at: usize| {
            let (before, word) = (&*self.words[at - 1], &*self.words[at]);
            let after = |flag: &str| word.starts_with(flag).then_some(flag.len()..word.len());
            if self.is_compile() {
                let is_whole = source == Some(at) || before == "-fcuda-include-gpubinary";
                after(if is_whole { "" } else { "-fembed-offload-object=" })
            } else if is_bundler {
                after("-input=").or_else(|| Some(after("--image=file=")?.start..word.rfind(",triple=")?))
            } else {
                after("").filter(|_| before != "-o" && !word.starts_with('-'))
            }
        };
        (1..self.words.len()).filter_map(|at| Some((at, place(at)?))).collect()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.input_places().into_iter().map(|(at, bytes)| &self.words[at][bytes])
    }

    pub fn edit_inputs(&mut self, change: impl Fn(&str) -> String) {
        for (at, bytes) in self.input_places() {
            let changed = change(&self.words[at][bytes.clone()]);
            self.words[at].replace_range(bytes, &changed);
        }
    }

    /// Whether it needs an earlier job's output. A path in `temporaries`, the driver's own folder, can mean nothing
    /// else, behind whatever flag. A name of the user's may also be a macro's value, make's target or a GPU.
    pub fn reads(&self, file: &str, temporaries: &str) -> bool {
        match Path::new(file).starts_with(temporaries) {
            true => self.words.iter().any(|word| mentions(word, file) > 0),
            false => self.inputs().contains(file),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn job(line: &str) -> Job {
        Job { words: line.split(' ').map(str::to_owned).collect() }
    }

    #[test]
    fn reads_a_file_only_by_its_whole_name() {
        for (line, file, expected) in [
            ("clang-linker-wrapper -o /T/b-1.hipfb /T/b-41dd5a.out", "a.o", false),
            ("clang-linker-wrapper -o /T/b-1.hipfb /T/b-41dd5a.out", "/T/b-41dd5a.o", false),
            ("clang-linker-wrapper -o /T/b-1.hipfb /T/b-41dd5a.out", "/T/b-41dd5a.out", true),
            ("clang -cc1 -MT a.o -D input=a.o -o b.o -x hip b.hip", "a.o", false),
            ("clang -cc1 -o a.s -x ir a.bc -O2", "a.bc", true),
            ("clang -cc1 -fembed-offload-object=a.out -x hip a.hip", "a.out", true),
            ("clang -cc1 -fcuda-include-gpubinary a.hipfb -x hip a.hip", "a.hipfb", true),
            ("clang -cc1 -new-flag=/T/a,1.bc,more -x hip a.hip", "/T/a,1.bc", true),
            ("clang-offload-bundler -input=x=a.o -output=a.o", "a.o", false),
            ("clang-offload-bundler -input=a.o -output=b.o", "a.o", true),
            ("llvm-offload-binary -o a.out --image=file=a.bc,triple=amdgcn", "a.bc", true),
            ("ld -o a.o data.o", "a.o", false),
            ("ld -o app a.o", "a.o", true),
        ] {
            assert_eq!(job(line).reads(file, "/T"), expected, "{line}: {file}");
        }
    }

    #[test]
    fn renames_only_files() {
        for (line, expected) in [
            (
                "clang -cc1 -target-cpu gfx90a -o gfx90a -x hip k",
                "clang -cc1 -target-cpu gfx90a -o >gfx90a -x hip <k",
            ),
            ("clang-offload-bundler -input=a -output=b", "clang-offload-bundler -input=<a -output=>b"),
            ("llvm-offload-binary --image=file=a,triple=t", "llvm-offload-binary --image=file=<a,triple=t"),
        ] {
            let mut renamed = job(line);
            renamed.edit_inputs(|file| format!("<{file}"));
            renamed.edit_outputs(|file| format!(">{file}"));
            assert_eq!(renamed, job(expected));
        }
    }
}
