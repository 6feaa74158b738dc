//! What a worker does: builds, optimizes and compiles units, one after another.

use std::fs;
use std::time::Instant;

use itertools::Itertools;
use serde_bytes::ByteBuf;

use super::compiled_unit::CompiledUnit;
use super::cut::CutModule;
use super::unit_module::{self, Contents, OTHER_CALLERS};
use super::unit_passes::UnitPasses;
use super::unit_spec::UnitSpec;
use super::{Job, relink, report};
use crate::llvm::{DefaultPipeline, Diagnostic, Host, Module, PartSource, Scratch, Standalone};

/// The encoded entries of a batch's units, up to the first that failed, and why that did.
pub type Answer = (Vec<ByteBuf>, Option<String>);

pub struct Compiler<'a, 'm> {
    pub module: &'a Module<'m>,
    pub host: &'a Host<'a>,
    pub pipeline: DefaultPipeline<'a>,
    pub job: &'a Job,
    pub cut: &'a CutModule<'m>,
    pub specs: &'a [UnitSpec<'m>],
}

fn no_error(unit: &Standalone) -> Result<(), String> {
    unit.first_error()
        .map_or(Ok(()), |error| Err(error.message.lines().next().unwrap_or("it has an error").to_owned()))
}

/// A worker's standard error is a file of its own.
fn has_printed() -> bool {
    fs::metadata("/proc/self/fd/2").is_ok_and(|file| file.len() > 0)
}

fn new_callees(module: &Module<'_>, contents: &Contents<'_>) -> Vec<Vec<u8>> {
    let declared =
        module.functions().filter(|function| function.is_declaration() && !function.is_intrinsic());
    declared.map(|function| function.name()).filter(|name| !contents.names.contains(name)).collect()
}

/// Replaces a cookie by its position, counted from 1.
fn make_portable(diagnostic: Diagnostic, cookies: &[u64]) -> Result<Diagnostic, String> {
    let mut portable = diagnostic;
    if portable.cookie != 0 {
        let position = cookies.iter().position(|&cookie| cookie == portable.cookie);
        portable.cookie = position.ok_or("it has a diagnostic whose place cannot be stored")? as u64 + 1;
    }
    Ok(portable)
}

impl<'m> Compiler<'_, 'm> {
    pub fn compile_batch(&self, scratch: &Scratch, source: &mut PartSource<'m>, units: &[usize]) -> Answer {
        log::set_max_level(log::LevelFilter::Off);
        let mut entries = Vec::new();
        for &unit in units {
            match self.compile(scratch, source, &self.specs[unit]) {
                Ok(_) if has_printed() => {
                    return (entries, Some("LLVM prints something that cannot be stored".to_owned()));
                }
                Ok(entry) => entries.push(entry.encode().into()),
                Err(reason) => return (entries, Some(reason)),
            }
        }
        (entries, None)
    }

    /// The way through bitcode leads to a new context, so the result depends on no other unit.
    fn compile(
        &self,
        scratch: &Scratch,
        source: &mut PartSource<'m>,
        spec: &UnitSpec<'m>,
    ) -> Result<CompiledUnit, String> {
        let (start, mut contents) = (Instant::now(), Contents::default());
        let bitcode = source
            .write_part(|part| contents = unit_module::build(part, self.module, self.cut, spec))
            .ok_or("it lacks a symbol that it uses")?;
        let compile = |unit: &mut Standalone| {
            unit.lend(|module| {
                for (name, original) in &contents.functions {
                    module
                        .find_global(name)
                        .and_then(|copy| copy.as_function())
                        .inspect(|copy| copy.order_uses_like(*original));
                }
            });
            let dropped = if self.cut.optimizer.runs { contents.global_copies.clone() } else { Vec::new() };
            let (passes, state) = UnitPasses::new(self.job, dropped);
            self.pipeline.run(scratch, Box::new(passes), unit);
            no_error(unit)?;
            let (output, report) = if self.job.step.writes_bitcode() {
                unit.lend(|module| relink::prepare(module, &contents, spec));
                (unit.bitcode(), None)
            } else {
                report::generate_code(unit, self.host, self.job, &mut state.borrow_mut())?
            };
            no_error(unit)?;
            let is_left = |module: &Module<'_>, name: &[u8]| {
                module.find_global(name).is_some_and(|copy| !copy.linkage().is_local())
            };
            let global_copies = unit.lend(|module| {
                contents.global_copies.iter().filter(|name| is_left(module, name)).cloned().collect()
            });
            let diagnostics = unit
                .take_diagnostics()
                .into_iter()
                .filter(|diagnostic| diagnostic.function.as_bytes() != OTHER_CALLERS);
            let new_callees = unit.lend(|module| new_callees(module, &contents));
            let diagnostics =
                diagnostics.map(|diagnostic| make_portable(diagnostic, &spec.cookies)).try_collect()?;
            Ok(CompiledUnit {
                output,
                global_copies,
                new_callees,
                diagnostics,
                report,
                compile_time: start.elapsed(),
            })
        };
        Standalone::read(&bitcode, self.module, self.job.shows_remarks, compile)
            .ok_or("its bitcode cannot be read")?
    }
}
