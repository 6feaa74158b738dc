//! Which of the host's arguments go into the cache's keys, and which rule the cache out.
//!
//! An argument stays out of the keys only if it is listed here as acting before the cut, or not on the code at all.

use std::path::Path;

use amdgpu_rs_core::text::starts_with_any;

use crate::fast_build::{Fallback, REMARK_NAME};

/// What an argument must start with, in each class.
struct Classes {
    /// Left out of the keys with the word that follows. These must match in full.
    ignored_with_value: &'static str,
    ignored: &'static str,
    /// The next word is a value, whatever it looks like.
    kept_with_value: &'static str,
}

const COMPILER: Classes = Classes {
    ignored_with_value: "-o -x -main-file-name -I -D -U -include -include-pch -imacros -isystem -iquote -idirafter \
        -isysroot -iprefix -iwithprefix -iwithprefixbefore -internal-isystem -internal-externc-isystem -c-isystem \
        -cxx-isystem -ivfsoverlay -resource-dir -dependency-file -MT -mlink-builtin-bitcode -mlink-bitcode-file \
        -ferror-limit -dumpdir -serialize-diagnostic-file -load -plugin-arg-amdgpu",
    ignored: "-I -D -U -W -MP -sys-header-deps -cuid= -fdebug-compilation-dir= -fcoverage-compilation-dir= \
        -fdebug-prefix-map= -fmacro-prefix-map= -fcoverage-prefix-map= -ffile-reproducible -fmessage-length= \
        -fcolor-diagnostics -fdiagnostics- -ftime-trace -object-file-name= -pedantic -fpass-plugin= \
        -fdepfile-entry=",
    kept_with_value: "-mllvm -target-feature -aux-target-feature -dwarf-debug-flags -record-command-line",
};

const LINKER: Classes = Classes {
    ignored_with_value: "-o --output -L -Map --load-pass-plugin",
    ignored: "-L --output= -Map= --Map= --dependency-file= --version-script= --threads= --color-diagnostics \
        --lto-partitions= -plugin-opt=lto-partitions= --load-pass-plugin= -load-pass-plugin= --time-trace \
        --whole-archive --no-whole-archive",
    kept_with_value: "-mllvm --mllvm",
};

/// Parts of the names of flags with which the host reads more than the module, or writes more than the object.
/// LLVM's own flags are held against these too.
const OBSTACLES: &str = "sanitize profile coverage- pseudo-probe xray opt-record- opt-remarks split-dwarf dwo_dir embed-bitcode \
    embed-offload thinlto-index fat-lto debug-pass time-report time-passes stack-usage basic-block- hipstdpar stats \
    debuginfo-preserve compress-debug-sections split-machine-functions codegen-data newpm-passes lto-emit- emit-asm \
    save-temps plugin-arg object-linking";
/// These must match in full.
const EXACT_OBSTACLES: [&str; 3] = ["plugin", "add-plugin", "emit-llvm"];
/// The starts of words in the names of LLVM's flags that print, or that cut the pipeline short.
const DEBUGGING_WORDS: [&str; 9] =
    ["print", "dump", "view", "dot", "bisect", "stop", "start", "pgo", "debugify"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    pub keyed: Vec<String>,
    /// Some ask for remarks that are not the cache's own.
    pub shows_remarks: bool,
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|name| name == word)
}

/// The pattern of a flag that asks for remarks.
fn remark_pattern(word: &str) -> Option<&str> {
    let flag = word
        .trim_start_matches('-')
        .trim_start_matches("plugin-opt=")
        .trim_start_matches("mllvm=")
        .trim_start_matches('-');
    let (name, pattern) = flag.split_once('=').unwrap_or((flag, ""));
    (word.starts_with("-R") || name.starts_with("pass-remarks")).then_some(pattern)
}

fn is_own_remark(pattern: &str) -> bool {
    let pattern = pattern.trim_start_matches('^').trim_end_matches('$');
    pattern.starts_with("amdgpu-rs") && REMARK_NAME.to_bytes().starts_with(pattern.as_bytes())
}

/// The flag's name, without a value that could hold any text.
fn is_obstacle(word: &str) -> bool {
    let flag = word.trim_start_matches('-').trim_start_matches("plugin-opt=");
    let name = flag.split('=').next().unwrap_or(flag);
    EXACT_OBSTACLES.contains(&flag)
        || !starts_with_any(name, &["fno-", "no-"])
            && OBSTACLES.split_whitespace().any(|part| name.contains(part))
}

fn names_file(word: &str, is_value_of_llvm: bool) -> bool {
    let value = word.rsplit('=').next().unwrap_or(word);
    // The host expands a response file that we could not.
    value.starts_with('@') || (value.contains(['/', '.']) || is_value_of_llvm) && Path::new(value).is_file()
}

/// Whether a flag for the cache's own remarks takes the place of an earlier one for others.
fn overrides(word: &str, earlier: &[String]) -> bool {
    let name = word.rsplit_once('=').map_or(word, |(name, _)| name).trim_start_matches('-');
    let kind = name.rsplit('=').next().unwrap_or(name).trim_start_matches('-');
    earlier
        .iter()
        .any(|other| other == "-Reverything" || other.ends_with(kind) || other.contains(&format!("{kind}=")))
}

/// `words` do not include the program. `source` is a compile's input.
pub fn sort(words: &[String], is_link: bool, source: &Path) -> Result<Arguments, Fallback> {
    let classes = if is_link { &LINKER } else { &COMPILER };
    let (mut arguments, mut words) = (Arguments::default(), words.iter());
    while let Some(word) = words.next() {
        let value = is_listed(classes.kept_with_value, word).then(|| words.next()).flatten();
        let last = value.unwrap_or(word);
        let is_input = !word.starts_with('-')
            && if is_link { Path::new(word).is_file() } else { Path::new(word) == source };
        if is_listed(classes.ignored_with_value, word) {
            words.next();
        } else if is_input
            || ["-w", "-v"].contains(&word.as_str())
            || classes.ignored.split_whitespace().any(|start| word.starts_with(start))
            || remark_pattern(last).is_some_and(is_own_remark) && !overrides(last, &arguments.keyed)
        {
            continue;
        } else if is_obstacle(word) {
            return Err(Fallback::Argument(word.clone()));
        } else if names_file(last, word.contains("mllvm") || word.contains("plugin-opt=-")) {
            return Err(Fallback::NamesFile(last.clone()));
        } else {
            arguments.shows_remarks |= remark_pattern(last).is_some();
            arguments.keyed.extend([word].into_iter().chain(value).cloned());
        }
    }
    Ok(arguments)
}

/// `names` are those of LLVM's flags, however the host was given them.
pub fn check_llvm_flags(names: &[String]) -> Result<(), Fallback> {
    let debugs = |name: &str| {
        name.split('-').any(|word| DEBUGGING_WORDS.contains(&word))
            || ["debug", "debug-only", "opt-disable"].contains(&name)
    };
    names
        .iter()
        .find(|name| debugs(name) || is_obstacle(name))
        .map_or(Ok(()), |name| Err(Fallback::Argument(format!("-{name}"))))
}

/// The plugins that the host was told to load.
pub fn plugins(words: &[String]) -> impl Iterator<Item = &str> {
    let named = |(index, word): (usize, &String)| match word.trim_start_matches('-').split_once('=') {
        Some(("fpass-plugin" | "load-pass-plugin", _)) => words[index].split_once('=').map(|(_, path)| path),
        None if word == "-load" || word.ends_with("-load-pass-plugin") => {
            words.get(index + 1).map(String::as_str)
        }
        _ => None,
    };
    words.iter().enumerate().filter_map(named)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    fn keyed(line: &str, is_link: bool) -> Result<String, String> {
        sort(&words(line), is_link, Path::new("k.hip"))
            .map(|sorted| sorted.keyed.join(" "))
            .map_err(|fallback| fallback.to_string())
    }

    #[test]
    fn only_known_arguments_stay_out_of_the_keys() {
        let line = "-O2 -D N=1 -Iinc -Wall -w -cuid=1 -fnew-flag -target-feature -DumpCode -mllvm -Wide -o k.o -x hip k.hip";
        assert_eq!(keyed(line, false).unwrap(), "-O2 -fnew-flag -target-feature -DumpCode -mllvm -Wide");
        assert_eq!(
            keyed("-shared Cargo.toml --lto-partitions=8 -plugin-opt=O3 -o a", true).unwrap(),
            "-shared -plugin-opt=O3"
        );
    }

    #[test]
    fn the_caches_own_remarks_change_no_key() {
        for (line, is_link) in [("-Rpass=amdgpu-rs-cache", false), ("-mllvm -pass-remarks=amdgpu-rs", true)] {
            assert_eq!(sort(&words(line), is_link, Path::new("")).unwrap(), Arguments::default());
        }
        let own = "-Rpass=amdgpu-rs-cache";
        assert_eq!(keyed(&format!("-Rpass=inline {own}"), false).unwrap(), format!("-Rpass=inline {own}"));
        assert_eq!(keyed(&format!("-Rpass-missed=inline {own}"), false).unwrap(), "-Rpass-missed=inline");
        for line in ["-Rpass=amdgpu", "-Rpass", "-Rpass=amdgpu-rs|inline", "-mllvm -pass-remarks-missed=."] {
            assert!(sort(&words(line), false, Path::new("")).unwrap().shows_remarks, "{line}");
        }
    }

    #[test]
    fn other_inputs_and_outputs_rule_the_cache_out() {
        assert_eq!(
            keyed("-fno-sanitize-trap -fsanitize=address", false).unwrap_err(),
            "of -fsanitize=address"
        );
        assert_eq!(keyed("--lto-sample-profile Cargo.toml", true).unwrap_err(), "of --lto-sample-profile");
        assert!(keyed("-mllvm -table=Cargo.toml", false).unwrap_err().contains("names a file"));
        for line in ["@nested", "--mllvm=@flags", "-mllvm -table -mllvm lib.rs"] {
            assert!(keyed(line, true).unwrap_err().contains("names a file"), "{line}");
        }
        assert!(check_llvm_flags(&words("amdgpu-printf-kind unroll-count")).is_ok());
        assert!(check_llvm_flags(&words("print-after-all")).is_err());
    }

    #[test]
    fn finds_plugins_however_they_are_named() {
        let line = words("-fpass-plugin=a=b --load-pass-plugin c -load-pass-plugin=d -O2");
        assert_eq!(plugins(&line).collect::<Vec<_>>(), ["a=b", "c", "d"]);
    }
}
