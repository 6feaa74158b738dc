//! What becomes of a module once `clang -cc1` has optimized it.

use super::command_line::Command;
use super::driver_jobs::{self, DeviceLink};
use super::settings::Settings;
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

/// As in clang, the last action wins.
pub fn action(arguments: &[String]) -> Option<&str> {
    let actions = ["-emit-obj", "-S", "-emit-codegen-only", "-emit-llvm", "-emit-llvm-bc", "-emit-llvm-only"];
    arguments.iter().map(String::as_str).rfind(|argument| actions.contains(argument))
}

pub fn late_work(arguments: &[String]) -> Option<&'static str> {
    LATE_WORK.iter().copied().find(|flag| arguments.iter().any(|argument| argument == flag))
}

pub fn outcome(arguments: &[String]) -> Outcome {
    match action(arguments) {
        None => Outcome::Unsure(Reason::UnknownOutcome),
        Some(action) if action.starts_with("-emit-llvm") => Outcome::Bitcode,
        Some(_) => late_work(arguments).map_or(Outcome::Code, |flag| Outcome::Unsure(Reason::LateWork(flag))),
    }
}

fn has(arguments: &[String], flag: &str) -> bool {
    arguments.iter().any(|argument| argument == flag)
}

/// Whether a step's bitcode goes on to a link, although the step has no flag of LTO.
pub fn feeds_offload_link(arguments: &[String]) -> bool {
    let is_asked_for =
        || Command::own().into_iter().chain(Command::driver()).any(|command| command.has("-emit-llvm"));
    has(arguments, "-fgpu-rdc") || has(arguments, "--offload-new-driver") && !is_asked_for()
}

/// Why a step that writes bitcode runs no pass. The driver tells whether a later step will.
pub fn reason_for_bitcode(arguments: &[String]) -> Reason {
    let Some(driver) = Command::driver_of_compile() else { return Reason::Bitcode };
    let has_any = |flags: &[&str]| flags.iter().any(|flag| driver.has(flag));
    if has_any(&["-fembed-bitcode", "-fembed-bitcode=all", "-fembed-bitcode=bitcode"])
        && !has_any(&["-emit-llvm", "-S"])
    {
        return Reason::EmbeddedBitcode;
    }
    // Without -fgpu-rdc, even a HIP compile links its device code.
    let is_hip = has(arguments, "-fcuda-is-device");
    if driver.has("-c") && (!is_hip || has(arguments, "-fgpu-rdc")) {
        return Reason::Bitcode;
    }
    let link_sees_settings =
        || Settings::in_words(arguments).agrees_with(&Settings::in_words(&driver.text_words()));
    match driver_jobs::device_link(&driver, has(arguments, "-aux-triple")) {
        DeviceLink::WithoutPlugin => Reason::NotInLink,
        DeviceLink::WithPlugin if !link_sees_settings() => Reason::SettingsNotInLink,
        DeviceLink::WithPlugin | DeviceLink::None => Reason::Bitcode,
    }
}

/// Whether this is clang as the back end of a distributed ThinLTO link for a GPU.
pub fn is_thin_link() -> bool {
    let is_for_gpu = |command: &Command| command.mentions("amdgcn-") || command.mentions("-amd-amdhsa");
    Command::own().is_some_and(|command| command.mentions("-fthinlto-index=") && is_for_gpu(&command))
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
