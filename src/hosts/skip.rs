//! Says why the plugin leaves a module alone.

use std::io::{self, Write};

use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use thiserror::Error;

use super::command_line::Command;
use super::environment::PASSES;
use super::pass_list;
use super::settings::Settings;
use crate::llvm::{
    Changed, Element, Host, Module, NO_OP_SPELLING, Pass, PassName, Refusal, Remark, RemarkKind,
};

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Reason {
    #[error(
        "this step writes bitcode, which a later link could not mix if it were lowered; load the plugin where \
         code is generated, as with -Xoffload-linker --load-pass-plugin"
    )]
    Bitcode,
    #[error("it cannot tell whether code generation follows; name amdgpu-lower-module-lds in the pipeline")]
    UnknownOutcome,
    #[error("with {0}, this clang goes on working after its last point for plugins; drop that flag")]
    LateWork(&'static str),
    #[error("ThinLTO shows it only a part of the program; use full LTO")]
    ThinLink,
    #[error("this run resumes code generation, whose first steps lower LDS")]
    MachineCode,
    #[error("with -fembed-bitcode, clang does not load it in the step that generates code; drop that flag")]
    EmbeddedBitcode,
    #[error(
        "this command generates code in a link that does not load it; add -Xoffload-linker --load-pass-plugin"
    )]
    NotInLink,
    #[error(
        "this command generates code in a link, which sees -fplugin-arg-amdgpu-rs flags only on clang's command line; \
         give them there, or set their variables"
    )]
    SettingsNotInLink,
    #[error(
        "this pipeline has no point for plugins before code generation; use the tool's default one, and in a link \
         full LTO"
    )]
    NoExtensionPoint,
}

impl Reason {
    pub fn element(self) -> Element {
        let name = PassName { in_pipelines: NO_OP_SPELLING, in_logs: "amdgpu-rs::Skipped" };
        Element { name, spelling: NO_OP_SPELLING.to_owned(), pass: Box::new(self) }
    }

    /// A budget that is never checked must not look like one that holds. Bitcode gets its turn later.
    fn warning_of_passes(self, settings: &Settings) -> Option<String> {
        settings.get(PASSES).filter(|text| self != Reason::Bitcode && !pass_list::is_only_for_host(text))?;
        Some(format!("amdgpu-rs does not run {PASSES} here: {self}"))
    }

    /// For when the plugin is shown no module, and so has no diagnostic handler.
    pub fn warn_directly(self) {
        self.warning_of_passes(&Settings::of(None)).inspect(|warning| print_warning(warning));
    }

    /// Whether the command generates code in a step that lacks the plugin or its settings. That step cannot say so.
    fn concerns_later_step(self) -> bool {
        matches!(self, Reason::NotInLink | Reason::SettingsNotInLink | Reason::EmbeddedBitcode)
    }
}

fn print_warning(warning: &str) {
    _ = io::stderr().write_all(format!("warning: {warning}\n").as_bytes());
}

impl Pass for Reason {
    fn run(&self, module: &Module<'_>, _: &Host<'_>) -> Result<Changed, Refusal> {
        if module.is_emptied() {
            return Ok(Changed::No);
        }
        let settings = Settings::of(None);
        let is_only_for_host = settings.get(PASSES).is_some_and(|text| pass_list::is_only_for_host(&text));
        if let Some(warning) = self.warning_of_passes(&settings) {
            module.warn(&warning);
        } else if self.concerns_later_step()
            && !is_only_for_host
            && !Command::own().is_some_and(|own| own.has("-w"))
        {
            // The code is right all the same, so -Werror must not fail the build.
            print_warning(&format!("amdgpu-rs misses this command's code generation: {self}"));
        }
        if module.variables().any(|variable| variable.address_space() == LDS_ADDRESS_SPACE)
            && let Some(function) = module.functions().find(|function| !function.is_declaration())
        {
            Remark::new(RemarkKind::Missed, c"amdgpu-lower-module-lds", "NotLoweredHere")
                .text("amdgpu-rs does not lower LDS here: ")
                .field("Reason", self)
                .emit(function);
        }
        Ok(Changed::No)
    }
}
