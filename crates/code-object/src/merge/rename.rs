//! Puts real names where an object has placeholders: in its symbols, its sections and its metadata.

use memchr::memmem;

use super::message_pack::map_strings;
use super::model::*;
use super::note::UNREADABLE;
use super::{MergeError, Rules};

const MARK: &str = "amdgpu.rs.name.";
/// The width is fixed, since LLVM makes new names by appending to old ones.
const DIGITS: usize = 7;

/// The names that placeholders stand for, by number.
#[derive(Clone, Debug, Default)]
pub struct Placeholders(Vec<Vec<u8>>);

impl Placeholders {
    /// Returns the next placeholder, or the name itself if there are none left.
    pub fn hide(&mut self, name: Vec<u8>) -> Vec<u8> {
        if self.0.len() == 10_usize.pow(DIGITS as u32) {
            return name;
        }
        self.0.push(name);
        format!("{MARK}{:0DIGITS$}", self.0.len() - 1).into_bytes()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the text has what may be a placeholder.
    pub fn are_in(text: &[u8]) -> bool {
        memmem::find(text, MARK.as_bytes()).is_some()
    }

    /// The text with real names, if it has any placeholder.
    pub fn restore(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (mut restored, mut done) = (Vec::new(), 0);
        for at in memmem::find_iter(text, MARK) {
            let digits = text[at + MARK.len()..].get(..DIGITS).and_then(|digits| str::from_utf8(digits).ok());
            if let Some(name) = digits.and_then(|digits| self.0.get(digits.parse::<usize>().ok()?)) {
                restored.extend([&text[done..at], name].concat());
                done = at + MARK.len() + DIGITS;
            }
        }
        (done > 0).then(|| [&restored, &text[done..]].concat())
    }
}

/// Owns the new texts, which the inputs then borrow.
pub struct RealNames {
    symbols: Vec<Option<Vec<u8>>>,
    sections: Vec<Option<Vec<u8>>>,
    notes: Vec<Option<Vec<u8>>>,
}

impl RealNames {
    pub fn of(inputs: &Inputs<'_>, rules: &Rules) -> Result<Self, MergeError> {
        let restore = |input: usize, text: &[u8]| rules.placeholders.get(input)?.restore(text);
        let note = |&(input, note): &(usize, &[u8])| {
            let restored = || map_strings(note, |text| restore(input, text)).ok_or(UNREADABLE.of(input));
            Placeholders::are_in(note).then(restored).transpose()
        };
        Ok(RealNames {
            symbols: inputs.symbols.iter().map(|symbol| restore(symbol.input, symbol.name)).collect(),
            sections: inputs
                .sections
                .iter()
                .map(|section| restore(section.input, section.format.name))
                .collect(),
            notes: inputs.notes.iter().map(note).collect::<Result<_, _>>()?,
        })
    }

    pub fn apply<'a>(&'a self, inputs: &mut Inputs<'a>) {
        let symbols = inputs.symbols.iter_mut().map(|symbol| &mut symbol.name).zip(&self.symbols);
        let sections = inputs.sections.iter_mut().map(|section| &mut section.format.name).zip(&self.sections);
        let notes = inputs.notes.iter_mut().map(|note| &mut note.1).zip(&self.notes);
        for (text, real) in symbols.chain(sections).chain(notes) {
            *text = real.as_deref().unwrap_or(text);
        }
    }
}
