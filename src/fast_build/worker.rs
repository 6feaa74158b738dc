//! Optimizes and compiles one unit, in a worker. It sees the unit's serialized form and the job, and no more of the
//! module, so the result depends only on what the key covers.

use std::fs;

use rustc_hash::FxHashSet;

use super::compiled_unit::CompiledUnit;
use super::serialized_unit::SerializedUnit;
use super::unit_module::OTHER_CALLERS;
use super::unit_passes::UnitPasses;
use super::{Job, finishing, relink, report};
use crate::llvm::{DefaultPipeline, Host, Module, Scratch, Standalone, cpu_time};

pub struct Compiler<'a> {
    pub host: &'a Host<'a>,
    pub pipeline: DefaultPipeline<'a>,
    pub job: &'a Job,
}

fn no_error(unit: &Standalone) -> Result<(), String> {
    unit.first_error()
        .map_or(Ok(()), |error| Err(error.message.lines().next().unwrap_or("it has an error").to_owned()))
}

/// A worker's standard error is a file of its own.
fn has_printed() -> bool {
    fs::metadata("/proc/self/fd/2").is_ok_and(|file| file.len() > 0)
}

fn new_callees(module: &Module<'_>, old_names: &FxHashSet<Vec<u8>>) -> Vec<Vec<u8>> {
    let declared =
        module.functions().filter(|function| function.is_declaration() && !function.is_intrinsic());
    declared.map(|function| function.name()).filter(|name| !old_names.contains(name)).collect()
}

impl Compiler<'_> {
    /// The unit gets a new context, which is set up like that of the host's module.
    pub fn compile(
        &self,
        scratch: &Scratch,
        host_module: &Module<'_>,
        input: &SerializedUnit,
    ) -> Result<CompiledUnit, String> {
        let work = |unit: &mut Standalone| self.compile_module(scratch, unit, input);
        let compiled = Standalone::read(&input.bitcode, host_module, self.job.shows_remarks, work)
            .ok_or("its bitcode cannot be read")??;
        if has_printed() {
            Err("LLVM prints something that cannot be stored".to_owned())
        } else {
            Ok(compiled)
        }
    }

    fn compile_module(
        &self,
        scratch: &Scratch,
        unit: &mut Standalone,
        input: &SerializedUnit,
    ) -> Result<CompiledUnit, String> {
        let (start, copies) = (cpu_time(), &input.contents.global_copies);
        let old_names = unit.lend(|module| {
            module.set_use_orders(input.contents.use_orders.iter().map(|order| &order[..]));
            module.functions().map(|function| function.name()).collect()
        });
        let dropped = if self.pipeline.optimizes() { copies.clone() } else { Vec::new() };
        let (passes, state) = UnitPasses::new(self.job, dropped);
        self.pipeline.run(scratch, Box::new(passes), unit);
        no_error(unit)?;
        unit.lend(|module| finishing::widen_blocks(module, &input.contents));
        let (output, report) = if self.job.step.writes_bitcode() {
            unit.lend(|module| relink::prepare(module, input));
            (unit.bitcode(), None)
        } else {
            unit.lend(|module| finishing::give_copies_sections(module, &input.contents));
            report::generate_code(unit, self.host, self.job, &mut state.borrow_mut())?
        };
        no_error(unit)?;
        let mut diagnostics = unit.take_diagnostics();
        diagnostics.retain(|diagnostic| diagnostic.function.as_bytes() != OTHER_CALLERS);
        Ok(unit.lend(|module| {
            let is_left =
                |name: &&Vec<u8>| module.find_global(name).is_some_and(|copy| !copy.linkage().is_local());
            CompiledUnit {
                output,
                global_copies: copies.iter().filter(is_left).cloned().collect(),
                new_callees: new_callees(module, &old_names),
                diagnostics,
                report,
                compile_time: cpu_time() - start,
            }
        }))
    }
}
