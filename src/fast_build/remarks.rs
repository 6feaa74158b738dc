//! What `-Rpass=amdgpu-rs-cache` shows.

use std::ffi::CStr;
use std::time::Duration;

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::symbol_graph::{Reason, SymbolId};
use itertools::Itertools;

use super::Fallback;
use super::cut::CutModule;
use super::report::count;
use crate::llvm::{Function, Module, Remark, RemarkKind};
use crate::passes::read;

pub const NAME: &CStr = c"amdgpu-rs-cache";

const CAUSES_SHOWN: usize = 3;

/// A remark on the whole module needs a function all the same.
fn emit(module: &Module<'_>, remark: Remark) {
    let defined = || module.functions().filter(|function| !function.is_declaration());
    let is_kernel = |function: &Function<'_>| read::role(*function) == Role::Kernel;
    defined().find(is_kernel).or_else(|| defined().next()).inspect(|&function| remark.emit(function));
}

/// `-Rpass` alone tells the whole story, so these count as missed only for a user who asks for such.
fn missed(module: &Module<'_>, name: &'static str) -> Remark {
    Remark::new(
        if module.wants_missed_remarks(NAME) { RemarkKind::Missed } else { RemarkKind::Passed },
        NAME,
        name,
    )
}

pub fn on_fallback(module: &Module<'_>, fallback: &Fallback) {
    emit(
        module,
        missed(module, "NotCached").text("the cache is not used, because ").field("Reason", fallback),
    );
}

pub fn on_hits(module: &Module<'_>, hits: usize, misses: usize, saved: Duration, remote_hits: Option<usize>) {
    log::info!("{hits} hits and {misses} misses");
    let remark = Remark::new(RemarkKind::Passed, NAME, "Cached")
        .field("Hits", hits)
        .text(if hits == 1 { " hit, " } else { " hits, " })
        .field("Misses", misses)
        .text(if misses == 1 { " miss, " } else { " misses, " })
        .field("SecondsSaved", format_args!("{:.1}", saved.as_secs_f64()))
        .text(" s saved");
    let remark = match remote_hits {
        Some(hits) => remark.text(", ").field("RemoteHits", hits).text(" from the remote cache"),
        None => remark,
    };
    emit(module, remark);
}

fn cause(cut: &CutModule<'_>, id: SymbolId, reason: Reason) -> String {
    let name = match cut.symbols.globals.get(id) {
        Some(&global) => format!("'{}'", read::symbol(global).demangled),
        None => "the module".to_owned(),
    };
    match reason {
        Reason::AddressTaken => format!("they take or may call the address of {name}"),
        Reason::LargeCallee => format!("they share the large function {name}"),
        Reason::Lds => format!("{name} uses LDS, and is bound to other code"),
        Reason::Printf => "they share the list of printf formats".to_owned(),
        Reason::Assembly => format!("assembly in or about {name} must exist once"),
        Reason::Interposable => format!("the linker may replace {name}"),
        Reason::BlockAddress => format!("{name} has a label whose address is taken"),
        Reason::Comdat => format!("{name} is in a comdat"),
        Reason::Section => format!("{name} has a section of its own"),
        Reason::Alias => format!("{name} has or is an alias"),
        Reason::TargetFeatures => format!("{name} needs features that the GPU lacks"),
        _ => format!("{name} must exist once"),
    }
}

pub fn on_shared_units(module: &Module<'_>, cut: &CutModule<'_>) {
    for unit in cut.plan.units.iter().filter(|unit| unit.kernels.len() > 1 && module.wants_remarks(NAME)) {
        let causes = unit
            .causes
            .iter()
            .unique_by(|cause| cause.1)
            .map(|&(id, reason)| cause(cut, id, reason))
            .take(CAUSES_SHOWN)
            .join(", and ");
        let first = cut.symbols.globals[unit.kernels[0]];
        let remark = missed(module, "SharedUnit")
            .field("Kernel", format_args!("'{}'", read::symbol(first).demangled))
            .text(format_args!(
                " and {} are compiled as one unit, because ",
                count(unit.kernels.len() as u64 - 1, "other kernel")
            ))
            .field("Reason", if causes.is_empty() { "one calls another" } else { &causes });
        module
            .find_global(&first.name())
            .and_then(|kernel| kernel.as_function())
            .inspect(|&kernel| remark.emit(kernel));
    }
}
