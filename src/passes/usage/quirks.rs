//! Asks the running back end how it counts registers, by compiling a few kernels. Its version does not tell.

use amdgpu_rs_code_object::CodeObject;
use amdgpu_rs_core::model::usage::Quirks;
use once_cell::sync::OnceCell;

use crate::llvm::{Host, Scratch};

const QUESTIONS: &str = include_str!("quirks.ll");
// The VGPRs of the argument that is passed on there, and of @hungry.
const PASSED_ON_VGPRS: u32 = 24;
const HUNGRY_VGPRS: u32 = 100;

fn answers(object: &[u8]) -> Option<Quirks> {
    let object = CodeObject::parse(object).ok()?;
    let vgprs = |symbol: &str| {
        let mut kernels = object.kernels.iter().map(|kernel| &kernel.metadata);
        kernels.find(|kernel| *kernel.symbol == *symbol.as_bytes()).map(|kernel| kernel.vgpr_count)
    };
    Some(Quirks {
        counts_passed_on_vgprs: vgprs("passes_vgprs_on.kd")? >= PASSED_ON_VGPRS,
        loses_track_of_cycles: vgprs("calls_cycle.kd")? >= HUNGRY_VGPRS,
        loses_track_of_aliases: vgprs("calls_alias.kd")? >= HUNGRY_VGPRS,
    })
}

/// Call it only in a worker, since it runs the back end.
pub fn of_back_end(host: &Host<'_>) -> Result<Quirks, String> {
    static FOUND: OnceCell<Option<Quirks>> = OnceCell::new();
    let found = FOUND.get_or_init(|| {
        let quirks = Scratch::parse(QUESTIONS)?.compile(host, |_, compilation| answers(&compilation.object));
        log::debug!("this back end has {quirks:?}");
        quirks
    });
    found.ok_or_else(|| "it cannot compile the kernels that show how it counts registers".to_owned())
}
