//! Which program has loaded the plugin. Its file name is no guide, since links and copies rename it.

use super::command_line::Command;
use crate::llvm::{Machine, tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Opt,
    Llc,
    /// lld, or another host of LLVM's LTO.
    Linker,
    /// clang, or a program that embeds it.
    Compiler,
}

impl Tool {
    pub fn detect(machine: Option<Machine<'_>>) -> Self {
        if tool::is_opt() {
            Tool::Opt
        } else if tool::is_llc() {
            Tool::Llc
        } else if machine.is_some_and(|machine| machine.compiler_arguments().is_empty())
            && Command::own().is_some_and(|command| command.is_link())
        {
            Tool::Linker
        } else {
            Tool::Compiler
        }
    }
}
