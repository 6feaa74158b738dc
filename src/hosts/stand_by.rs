//! Says why the plugin leaves a module alone.

use std::env;

use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use thiserror::Error;

use super::PASSES_VARIABLE;
use crate::llvm::{Changed, Element, Host, Module, Pass, PassName, Refusal, Remark, RemarkKind};

/// How a pass that edits nothing is printed, so that a printed pipeline can be parsed again.
pub const SPELLING: &str = "no-op-module";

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
}

impl Reason {
    pub fn element(self) -> Element {
        let name = PassName { in_pipelines: SPELLING, in_logs: "amdgpu-rs::StandBy" };
        Element { name, spelling: SPELLING.to_owned(), pass: Box::new(self) }
    }
}

impl Pass for Reason {
    fn run(&self, module: &Module<'_>, _: &Host<'_>) -> Result<Changed, Refusal> {
        // A budget that is never checked must not look like one that holds. Bitcode gets its turn later.
        if *self != Reason::Bitcode && env::var_os(PASSES_VARIABLE).is_some_and(|text| !text.is_empty()) {
            module.warn(&format!("amdgpu-rs does not run {PASSES_VARIABLE} here: {self}"));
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
