//! Splits an instruction's text into its opcode, operands and modifiers.

use std::collections::VecDeque;

use super::operand::{Operand, Source, number};
use crate::fault::{Result, ensure, fault};
use crate::state::registers::Register;

pub struct Syntax<'a> {
    /// Without the suffix that names the encoding.
    pub opcode: &'a str,
    operands: VecDeque<Source>,
    /// `name`, `name:value` or `name(value)`.
    modifiers: Vec<(&'a str, &'a str)>,
}

impl<'a> Syntax<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut depth = 0;
        let separates = |character| {
            depth += i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
            depth == 0 && matches!(character, ' ' | ',')
        };
        let mut tokens = text.split(separates).filter(|token| !token.is_empty());
        let name = tokens.next().unwrap_or_default();
        let opcode = ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix));
        let mut syntax =
            Self { opcode: opcode.unwrap_or(name), operands: VecDeque::new(), modifiers: vec![] };
        for token in tokens {
            match Source::parse(token) {
                Some(operand) => syntax.operands.push_back(operand),
                None => syntax
                    .modifiers
                    .push(token.trim_end_matches(')').split_once([':', '(']).unwrap_or((token, ""))),
            }
        }
        syntax
    }

    pub fn operands_left(&self) -> usize {
        self.operands.len()
    }

    pub fn is_plain(&self) -> bool {
        self.modifiers.is_empty()
    }

    pub fn source(&mut self) -> Result<Source> {
        self.operands.pop_front().ok_or_else(|| fault!(Unsupported, "an operand is missing or unknown"))
    }

    pub fn operand(&mut self) -> Result<Operand> {
        self.source()?.plain()
    }

    pub fn register(&mut self) -> Result<Register> {
        match self.operand()? {
            Operand::Register(register) => Ok(register),
            _ => Err(fault!(Unsupported, "an operand is not a register")),
        }
    }

    pub fn modifier(&mut self, name: &str) -> Option<&'a str> {
        let position = self.modifiers.iter().position(|modifier| modifier.0 == name)?;
        Some(self.modifiers.remove(position).1)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    /// A modifier's value of the form `[1,0,2]`.
    pub fn numbers(&mut self, name: &str) -> Result<Option<Vec<u64>>> {
        let Some(text) = self.modifier(name) else { return Ok(None) };
        let numbers: Option<_> = text.trim_matches(['[', ']']).split(',').map(number).collect();
        ensure!(numbers.is_some(), Unsupported, "unknown modifier {name}:{text}");
        Ok(numbers)
    }

    pub fn number(&mut self, name: &str) -> Result<Option<u64>> {
        Ok(self.numbers(name)?.map(|numbers| numbers[0]))
    }

    pub fn finish(self) -> Result<()> {
        if let Some((name, _)) = self.modifiers.first() {
            return Err(fault!(Unsupported, "unknown modifier or operand {name}"));
        }
        ensure!(self.operands.is_empty(), Unsupported, "too many operands");
        Ok(())
    }
}
