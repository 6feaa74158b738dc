//! The functions that code which the IR does not show can name, whatever their linkage.

use itertools::chain;
use rustc_hash::FxHashSet;

use super::read::named_function;
use crate::llvm::{Function, Global, Module, UsedList};

pub fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 128..)
}

/// All that could be a symbol in a line of assembly.
pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let quoted = line.split(|&byte| byte == b'"').skip(1).step_by(2);
    let plain = line.split(|byte| !is_word_byte(byte));
    plain.filter(|word| word.first().is_some_and(|first| !first.is_ascii_digit())).chain(quoted)
}

pub fn global_named<'m>(module: &Module<'m>, word: &[u8]) -> Option<Global<'m>> {
    // A private symbol has a prefix in assembly, and a name that must not be mangled has one in the IR.
    (module.find_global(word))
        .or_else(|| module.find_global(word.strip_prefix(b".L")?))
        .or_else(|| module.find_global(&[b"\x01", word].concat()))
}

/// Those in `llvm.used`, and those that the module's assembly or one of the `inline` texts names.
pub fn functions<'m>(module: &Module<'m>, inline: impl Iterator<Item = &'m [u8]>) -> FxHashSet<Function<'m>> {
    let outer = module.assembly();
    let mut texts: FxHashSet<&[u8]> = inline.collect();
    texts.insert(&outer);
    let lines = texts.into_iter().flat_map(|text| text.split(|&byte| byte == b'\n'));
    let named = lines.flat_map(words).filter_map(|word| Some(global_named(module, word)?.value()));
    chain(named, module.used(UsedList::Linker).into_iter().map(|entry| entry.value()))
        .filter_map(|value| Some(named_function(value)?.0))
        .collect()
}
