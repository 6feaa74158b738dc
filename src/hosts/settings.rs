//! The settings that bear on a compile's outputs. Each has a flag, which build tools can see, besides its variable.
//!
//! clang hands `-fplugin-arg-NAME-TEXT` to its compiler as `-plugin-arg-NAME TEXT`, and minds no unknown name.
//! lld has no such flag, so a link goes by the command of the clang that started it.

use std::ffi::OsString;

use itertools::Itertools;

use super::command_line::Command;
use super::environment::{self, CACHE, PASSES, ROOT};
use crate::llvm::Machine;

const FLAG: &str = "-fplugin-arg-amdgpu-rs-";
const NAMES: [(&str, &str); 3] = [("passes=", PASSES), ("root=", ROOT), ("cache=", CACHE)];

/// What follows `FLAG`, each time it is given.
pub struct Settings(Vec<String>);

/// For a host that has not recorded its arguments.
fn words_of_process() -> Vec<String> {
    let command = Command::own()
        .and_then(|own| if own.is_link() { Command::driver().or_else(Command::parent) } else { Some(own) });
    command.map(|command| command.text_words()).unwrap_or_default()
}

impl Settings {
    pub fn of(machine: Option<Machine<'_>>) -> Self {
        let recorded = machine.map(Machine::compiler_arguments).filter(|words| !words.is_empty());
        Self::in_words(&recorded.unwrap_or_else(words_of_process))
    }

    /// For flags in one text, without a program's name before them.
    pub fn in_flags(flags: &str) -> Self {
        Self::in_words(&[""].into_iter().chain(flags.split_whitespace()).map(str::to_owned).collect_vec())
    }

    pub fn in_words(words: &[String]) -> Self {
        let setting = |(previous, word): (&String, &String)| match previous.as_str() {
            "-plugin-arg-amdgpu" => Some(word.strip_prefix("rs-").unwrap_or(word).to_owned()),
            _ => word.strip_prefix(FLAG).map(str::to_owned),
        };
        Settings(words.iter().tuple_windows().filter_map(setting).collect())
    }

    /// The last flag wins, and any flag wins over the variable. An empty value counts as unset.
    pub fn get(&self, variable: &str) -> Option<OsString> {
        let name = NAMES.iter().find(|name| name.1 == variable);
        match name.and_then(|(name, _)| self.0.iter().rev().find_map(|setting| setting.strip_prefix(name))) {
            Some(value) => (!value.is_empty()).then(|| value.into()),
            None => environment::get(variable),
        }
    }

    pub fn agrees_with(&self, other: &Settings) -> bool {
        NAMES.iter().all(|(_, variable)| self.get(variable) == other.get(variable))
    }

    /// A misspelled flag must not pass for a budget that holds.
    pub fn complaint(&self) -> Option<String> {
        let unknown =
            self.0.iter().find(|setting| !NAMES.iter().any(|(name, _)| setting.starts_with(name)))?;
        let valid = NAMES.iter().map(|(name, _)| name).join(", ");
        Some(format!("unknown flag '{FLAG}{}'; the settings are {valid}", unknown.escape_debug()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Settings {
        Settings::in_words(&line.split(' ').map(str::to_owned).collect_vec())
    }

    #[test]
    fn the_last_flag_wins_in_either_spelling() {
        let settings =
            of("clang -fplugin-arg-amdgpu-rs-root=a -plugin-arg-amdgpu rs-root=b=c -plugin-arg-other root=d");
        assert_eq!((settings.get(ROOT), settings.complaint()), (Some("b=c".into()), None));
        assert_eq!(of("clang -fplugin-arg-amdgpu-rs-cache=a -fplugin-arg-amdgpu-rs-cache=").get(CACHE), None);
        assert!(of("clang -fplugin-arg-amdgpu-rs-cache").complaint().is_some());
    }
}
