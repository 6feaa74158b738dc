//! What becomes of a module once `clang -cc1` has optimized it.

use super::command_line::Command;
use super::skip::Reason;

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The back end gets the module as it stands.
    Code,
    /// It is written out, perhaps to be linked with other modules.
    Bitcode,
    Unsure(Reason),
}

/// Flags with which clang links or merges code after the last point open to plugins, or also
/// embeds bitcode for a later link.
const LATE_WORK: &[&str] = &["-mlink-builtin-bitcode-postopt", "-fmerge-functions", "-ffat-lto-objects"];

pub fn outcome(arguments: &[String]) -> Outcome {
    // As in clang, the last action wins.
    let action = arguments.iter().rev().find_map(|argument| match argument.as_str() {
        "-emit-obj" | "-S" | "-emit-codegen-only" => Some(Outcome::Code),
        "-emit-llvm" | "-emit-llvm-bc" | "-emit-llvm-only" => Some(Outcome::Bitcode),
        _ => None,
    });
    let late_work = LATE_WORK.iter().find(|flag| arguments.iter().any(|argument| argument == *flag));
    match (action, late_work) {
        (None, _) => Outcome::Unsure(Reason::UnknownOutcome),
        (Some(Outcome::Code), Some(flag)) => Outcome::Unsure(Reason::LateWork(flag)),
        (Some(action), _) => action,
    }
}

/// Whether clang is the back end of a distributed ThinLTO link.
pub fn is_thin_link(arguments: &[String]) -> bool {
    arguments.iter().any(|argument| argument.starts_with("-fthinlto-index="))
}

/// Whether the driver will compile this step's bitcode in a second step, which gets few of the user's flags.
pub fn embeds_bitcode() -> bool {
    let flags = ["-fembed-bitcode", "-fembed-bitcode=all", "-fembed-bitcode=bitcode"];
    Command::driver().is_some_and(|driver| flags.into_iter().any(|flag| driver.has(flag)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Outcome {
        outcome(&line.split_whitespace().map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn the_last_action_decides() {
        assert_eq!(of("-cc1 -emit-obj -O2"), Outcome::Code);
        assert_eq!(of("-cc1 -S -O2 -emit-llvm"), Outcome::Bitcode);
        assert_eq!(of("-cc1 -emit-llvm-bc -emit-llvm-uselists -fmerge-functions"), Outcome::Bitcode);
    }

    #[test]
    fn anything_else_is_unsure() {
        assert_eq!(of(""), Outcome::Unsure(Reason::UnknownOutcome));
        assert_eq!(of("-emit-obj -ffat-lto-objects"), Outcome::Unsure(Reason::LateWork("-ffat-lto-objects")));
    }
}
