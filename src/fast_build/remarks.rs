//! What `-Rpass=amdgpu-rs-cache` shows.

use std::cmp::Reverse;
use std::ffi::CStr;

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::symbol_graph::{Reason, SymbolId};
use amdgpu_rs_core::text::printable;
use itertools::Itertools;

use super::Fallback;
use super::cut::CutModule;
use super::history::History;
use super::report::count;
use super::unit_spec::UnitSpec;
use super::units::Unit;
use crate::llvm::{Function, Global, Module, Remark, RemarkKind};
use crate::passes::read;

pub const NAME: &CStr = c"amdgpu-rs-cache";

const CAUSES_SHOWN: usize = 3;

/// Remarks on one module, each of which ends with the GPU.
pub struct Remarks<'a, 'm> {
    pub module: &'a Module<'m>,
    pub processor: &'a str,
}

fn cause(cut: &CutModule<'_>, id: SymbolId, reason: Reason) -> String {
    let name = if id < cut.symbols.globals.len() { cut.quoted(id) } else { "the module".to_owned() };
    match reason {
        Reason::AddressTaken => format!("they take or may call the address of {name}"),
        Reason::LargeCallee => format!("they share the large function {name}"),
        Reason::SharedWork => format!("they are small beside {name}, which each unit would hold again"),
        Reason::Small => "they are too small and too many to be worth a unit each".to_owned(),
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

impl Remarks<'_, '_> {
    /// A remark on the whole module needs a function all the same.
    fn emit(&self, remark: Remark, kernel: Option<Global<'_>>) {
        let defined = || self.module.functions().filter(|function| !function.is_declaration());
        let is_kernel = |function: &Function<'_>| read::role(*function) == Role::Kernel;
        let named = kernel.and_then(|kernel| self.module.find_global(&kernel.name())?.as_function());
        let remark = match self.processor {
            "" => remark,
            processor => remark.text(" (").field("GPU", processor).text(")"),
        };
        named
            .or_else(|| defined().find(is_kernel))
            .or_else(|| defined().next())
            .inspect(|&function| remark.emit(function));
    }

    /// `-Rpass` alone tells the whole story, so these count as missed only for a user who asks for such.
    fn missed(&self, name: &'static str) -> Remark {
        let kind =
            if self.module.wants_missed_remarks(NAME) { RemarkKind::Missed } else { RemarkKind::Passed };
        Remark::new(kind, NAME, name)
    }

    pub fn on_fallback(&self, fallback: &Fallback) {
        self.emit(
            self.missed("NotCached").text("the cache is not used, because ").field("Reason", fallback),
            None,
        );
    }

    pub fn on_hits(&self, hits: usize, misses: usize, remote_hits: Option<usize>) {
        log::info!("{hits} hits and {misses} misses");
        let remark = Remark::new(RemarkKind::Passed, NAME, "Cached")
            .field("Hits", hits)
            .text(if hits == 1 { " hit, " } else { " hits, " })
            .field("Misses", misses)
            .text(if misses == 1 { " miss" } else { " misses" });
        let remark = match remote_hits {
            Some(hits) => remark.text(", ").field("RemoteHits", hits).text(" from the remote cache"),
            None => remark,
        };
        self.emit(remark, None);
    }

    /// The slowest first.
    pub fn on_misses(
        &self,
        cut: &CutModule<'_>,
        history: &History<'_, '_>,
        specs: &[UnitSpec],
        units: &[Unit],
    ) {
        if !self.module.wants_remarks(NAME) && !log::log_enabled!(log::Level::Debug) {
            return;
        }
        let misses = specs.iter().zip(units).filter(|(_, unit)| unit.is_miss);
        for (spec, unit) in misses.sorted_by_key(|(_, unit)| Reverse(unit.compiled.compile_time)) {
            let (title, reason) = (cut.title(spec.number), history.explain_miss(spec, unit.key));
            let seconds = format!("{:.2}", unit.compiled.compile_time.as_secs_f64());
            log::debug!("{}", printable(&format!("{title} was compiled in {seconds} s, because {reason}")));
            let remark = self.missed("Compiled").field("Unit", title).text(" was compiled in ");
            let kernel = cut.plan.units[spec.number].kernels.first().map(|&id| cut.symbols.globals[id]);
            self.emit(remark.field("Seconds", seconds).text(" s, because ").field("Reason", reason), kernel);
        }
    }

    pub fn on_shared_units(&self, cut: &CutModule<'_>) {
        for unit in
            cut.plan.units.iter().filter(|unit| unit.kernels.len() > 1 && self.module.wants_remarks(NAME))
        {
            let causes =
                unit.causes.iter().unique_by(|cause| cause.1).map(|&(id, reason)| cause(cut, id, reason));
            let causes = causes.take(CAUSES_SHOWN).join(", and ");
            let others = count(unit.kernels.len() as u64 - 1, "other kernel");
            let remark = (self.missed("SharedUnit").field("Kernel", cut.quoted(unit.kernels[0])))
                .text(format_args!(" and {others} are compiled as one unit, because "))
                .field("Reason", if causes.is_empty() { "one calls another" } else { &causes });
            self.emit(remark, Some(cut.symbols.globals[unit.kernels[0]]));
        }
    }
}
