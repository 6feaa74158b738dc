//! Names a place in the code by the user's own line, not by one in a header that it calls into.

use amdgpu_rs_core::model::call_graph::Precision;
use amdgpu_rs_core::model::flow::Site;
use amdgpu_rs_core::model::lds::KernelId;
use amdgpu_rs_core::plan::lds::Problem;
use itertools::Itertools;

use super::super::survey::Survey;
use crate::llvm::{Global, Instruction};
use crate::passes::read;

/// Of the calls that may lead to a place, this many are named.
const CALLS_SHOWN: usize = 4;

pub fn name(global: Global<'_>) -> String {
    format!("'{}'", read::symbol(global).demangled)
}

pub struct Places<'a, 'm> {
    pub survey: &'a Survey<'m>,
    pub problem: &'a Problem<'a>,
    pub kernel: KernelId,
}

impl Places<'_, '_> {
    pub fn of(&self, site: Site) -> String {
        let function = self.survey.functions.handles[site.function];
        let instruction = function.instructions().nth(site.op.index());
        let own_line = instruction.and_then(|instruction| instruction.source_line());
        let kernel_file = self.survey.kernel(self.kernel).source_line().map(|(file, _)| file);
        let in_kernel_file = kernel_file.as_ref().and_then(|file| {
            let lines = instruction.and_then(|instruction| line_in(file, instruction));
            Some(format!(
                "{} of {file}",
                lines.map(|line| format!("line {line}")).or_else(|| self.calls_of(site, file))?
            ))
        });
        in_kernel_file
            .or(own_line.map(|(file, line)| format!("line {line} of {file}")))
            .unwrap_or_else(|| format!("instruction {} of {}", site.op.index() + 1, name(function.global())))
    }

    /// The calls by which a shortest path from the kernel to the site last leaves `file`.
    fn calls_of(&self, site: Site, file: &str) -> Option<String> {
        let handles = &self.survey.functions.handles;
        let paths =
            self.problem.graph(Precision::Exact).paths_from(self.survey.lds.kernels[self.kernel].function);
        paths.to(site.function).into_iter().rev().tuple_windows().find_map(|(callee, caller)| {
            let calls = handles[callee].calls().filter(|call| call.function() == handles[caller]);
            let lines = calls.filter_map(|call| line_in(file, *call)).sorted_unstable().dedup().collect_vec();
            let more = if lines.len() > CALLS_SHOWN { " or later" } else { "" };
            (!lines.is_empty())
                .then(|| format!("line {}{more}", lines.iter().take(CALLS_SHOWN).format(" or ")))
        })
    }
}

/// The innermost line of `file` that the instruction comes from, or was inlined at.
fn line_in(file: &str, instruction: Instruction<'_>) -> Option<u32> {
    instruction.source_lines().find(|(other, line)| other == file && *line != 0).map(|(_, line)| line)
}
