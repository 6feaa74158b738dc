//! The `amdgpu-rs` command, which docs/command.md describes.

#![forbid(unsafe_code)]

mod arguments;
mod commands;
mod compile;
mod input;
mod terminal;

use std::process::ExitCode;

use amdgpu_rs_launcher::Invocation;
use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser, Subcommand};

const FAILED_CHECK: u8 = 1;
/// clap exits with the same for a bad flag.
const UNUSABLE_INPUT: u8 = 2;
/// For the demangler, which recurses.
const STACK_BYTES: usize = 32 << 20;

fn run(command: Command) -> anyhow::Result<ExitCode> {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global()?;
    match command {
        Command::Report(arguments) => commands::report::run(&arguments)?,
        Command::Diff(arguments) => commands::diff::run(&arguments)?,
        Command::Check(arguments) => {
            if !commands::check::passes(&arguments)? {
                return Ok(FAILED_CHECK.into());
            }
        }
        Command::Cache(arguments) => commands::cache::run(&arguments)?,
        Command::Setup(arguments) => {
            if !commands::setup::succeeds(&arguments)? {
                return Ok(FAILED_CHECK.into());
            }
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "amdgpu-rs", &mut script);
            terminal::write(|out| out.write_all(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let is_subcommand = |word: &str| word == "help" || Command::has_subcommand(word);
    if let Some(invocation) = Invocation::read(std::env::args_os().skip(1), is_subcommand) {
        return amdgpu_rs_launcher::launch(invocation);
    }
    run(Arguments::parse().command).unwrap_or_else(|error| {
        terminal::error(&error.to_string());
        UNUSABLE_INPUT.into()
    })
}
