//! Which of the host's arguments go into the cache's keys, and which rule the cache out.
//!
//! The tables have one row a flag. A flag that they lack goes into the keys, and rules the cache out if it may
//! name a file: the key would hold the file's name, and not its contents.

mod clang;
mod lld;
mod llvm;
mod paths;
#[cfg(test)]
mod tests;

use std::iter::Peekable;
use std::path::Path;

use crate::fast_build::{Fallback, REMARK_NAME};

/// Where a flag's value stands. Any flag may have one after `=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// Nowhere else.
    Attached,
    /// Or in the next word.
    Separate,
    /// Or straight after the name, as in `-DN`, or in the next word.
    Joined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Effect {
    /// It acts before the cut, or not on the code at all.
    Ignored,
    /// It may change the code, and its value is known to name no file.
    Keyed,
    /// It asks for the remarks that its value matches.
    Remarks,
    /// It loads the plugin that its value names.
    Plugin,
    /// Its value is an option of LLVM's, or the value of the one before.
    Llvm,
    /// Its value is an option of LLVM's if it has a dash, and otherwise one of `lld::LTO_OPTIONS`.
    Lto,
    /// It names a file that is read or written while a unit would be compiled.
    File,
    /// With it, the host does something that units cannot do apart.
    Unsupported,
}

/// The name has no dashes before it, since most flags take one or two.
type Flag = (&'static str, Form, Effect);

/// A word's row, and the value that the word itself holds. As in the hosts, the longest name wins.
fn look_up<'w>(table: &[Flag], word: &'w str) -> Option<(Flag, Option<&'w str>)> {
    let text = word.strip_prefix("--").or(word.strip_prefix('-')).unwrap_or(word);
    let matches = table.iter().filter_map(|&flag @ (name, form, _)| match text.strip_prefix(name)? {
        "" => Some((flag, None)),
        rest if rest.starts_with('=') => Some((flag, Some(&rest[1..]))),
        rest => (form == Form::Joined && !word.starts_with("--")).then_some((flag, Some(rest))),
    });
    matches.max_by_key(|((name, ..), _)| name.len())
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    pub keyed: Vec<String>,
    /// The paths of the plugins that the host was told to load.
    pub plugins: Vec<String>,
    /// The names of the flags that ask for remarks besides the cache's own.
    remark_flags: Vec<&'static str>,
}

/// What a word is to the cache, once it is known not to rule it out.
#[derive(PartialEq, Eq)]
enum Verdict {
    LeftOut,
    Keyed,
    /// Keyed too. The next word may be its value.
    Unknown,
}

fn is_own_remark(pattern: &str) -> bool {
    let pattern = pattern.trim_start_matches('^').trim_end_matches('$');
    pattern.starts_with("amdgpu-rs") && REMARK_NAME.to_bytes().starts_with(pattern.as_bytes())
}

fn unknown(word: &str) -> Result<Verdict, Fallback> {
    if paths::may_name_file(word) { Err(Fallback::NamesFile(word.to_owned())) } else { Ok(Verdict::Unknown) }
}

impl Arguments {
    pub fn shows_remarks(&self) -> bool {
        !self.remark_flags.is_empty()
    }

    /// The flag for the cache's own remarks counts only where it takes the place of an earlier one.
    fn remarks(&mut self, name: &'static str, pattern: &str) -> Verdict {
        let overrides = self.remark_flags.iter().any(|&earlier| earlier == name || earlier == "R");
        if is_own_remark(pattern) && !overrides {
            return Verdict::LeftOut;
        }
        self.remark_flags.push(name);
        Verdict::Keyed
    }

    fn judge(&mut self, word: &str, (name, _, effect): Flag, value: &str) -> Result<Verdict, Fallback> {
        match effect {
            Effect::Ignored => Ok(Verdict::LeftOut),
            Effect::Keyed => Ok(Verdict::Keyed),
            Effect::Remarks => Ok(self.remarks(name, value)),
            Effect::Plugin => {
                self.plugins.push(value.to_owned());
                Ok(Verdict::LeftOut)
            }
            Effect::Llvm | Effect::Lto if value.starts_with('-') => self.judge_inner(llvm::OPTIONS, value),
            Effect::Llvm => unknown(value).map(|_| Verdict::Keyed),
            Effect::Lto => self.judge_inner(lld::LTO_OPTIONS, value),
            Effect::File => Err(Fallback::NamesFile(word.to_owned())),
            Effect::Unsupported => Err(Fallback::Argument(word.to_owned())),
        }
    }

    /// For an option inside a flag. The host's next word is never its value.
    fn judge_inner(&mut self, table: &[Flag], option: &str) -> Result<Verdict, Fallback> {
        match look_up(table, option) {
            Some((flag, value)) => self.judge(option, flag, value.unwrap_or_default()),
            None => unknown(option).map(|_| Verdict::Keyed),
        }
    }
}

/// clang leaves an empty value out of its record of the arguments, and the next flag must not be ignored for that.
fn next_value<'w>(
    (_, form, effect): Flag,
    words: &mut Peekable<impl Iterator<Item = &'w str>>,
) -> Option<&'w str> {
    let takes_any = matches!(effect, Effect::Keyed | Effect::Llvm | Effect::Lto);
    words.next_if(|&word| form != Form::Attached && (takes_any || word == "-" || !word.starts_with('-')))
}

/// `words` do not include the program. `source` is a compile's input.
pub fn sort(words: &[String], is_link: bool, source: &Path) -> Result<Arguments, Fallback> {
    // The host expands a response file that we could not read.
    if let Some(unread) = words.iter().find(|word| word.starts_with('@')) {
        return Err(Fallback::NamesFile(unread.clone()));
    }
    let table = if is_link { lld::FLAGS } else { clang::FLAGS };
    let (mut arguments, mut may_be_value) = (Arguments::default(), false);
    let mut words = words.iter().map(String::as_str).peekable();
    while let Some(word) = words.next() {
        let (path, mut next) = (Path::new(word), None);
        let is_input = || match is_link {
            true => paths::holds_code(path) || !may_be_value && path.is_file(),
            false => path == source,
        };
        let verdict = match look_up(table, word).filter(|_| word.starts_with('-')) {
            Some((flag, value)) => {
                next = value.is_none().then(|| next_value(flag, &mut words)).flatten();
                arguments.judge(word, flag, value.or(next).unwrap_or_default())?
            }
            None if (word == "-" || !word.starts_with('-')) && is_input() => Verdict::LeftOut,
            None => unknown(word)?,
        };
        may_be_value = verdict == Verdict::Unknown;
        if verdict != Verdict::LeftOut {
            arguments.keyed.extend([word].into_iter().chain(next).map(str::to_owned));
        }
    }
    Ok(arguments)
}

/// `names` are those of LLVM's options that are set, however the host was given them.
pub fn check_llvm_options(names: &[String]) -> Result<(), Fallback> {
    names.iter().try_for_each(|name| match look_up(llvm::OPTIONS, name) {
        Some(((_, _, Effect::File), _)) => Err(Fallback::NamesFile(format!("-{name}"))),
        Some(((_, _, Effect::Unsupported), _)) => Err(Fallback::Argument(format!("-{name}"))),
        _ => Ok(()),
    })
}
