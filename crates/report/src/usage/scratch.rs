//! What a kernel keeps in scratch memory, and why, as a report holds and shows it.

use amdgpu_rs_core::model::calls::FuncId;
use amdgpu_rs_core::model::frame::{FrameObject, Reason};
use amdgpu_rs_core::plan::usage::scratch;

use super::analysis::Analysis;
use super::schema::{Kernel, Report, ScratchObject, ScratchReason, Source};
use super::words::{self, printable};

/// A copy for each lane of one wave fills 64 KiB.
const LARGEST_FOR_LDS: u64 = 1024;

fn place(source: Option<&Source>) -> String {
    source.map(|at| format!(" [{}:{}]", printable(&at.file), at.line)).unwrap_or_default()
}

fn explain(object: &FrameObject) -> (ScratchReason, String) {
    let at = place(object.site.as_ref().map(Source::from).as_ref());
    let callee = object.callee.as_ref().map(|callee| words::brief(&callee.into()));
    let inline =
        if callee.is_some() { "inline that function" } else { "call the function by name, and inline it" };
    let callee = callee.unwrap_or_else(|| "a function pointer or assembly".to_owned());
    match object.reason {
        Reason::RunTimeSize => {
            (ScratchReason::RunTimeSize, "its size is not a constant; give it a fixed one".to_owned())
        }
        Reason::Unoptimized => (
            ScratchReason::Unoptimized,
            "the code is not optimized; compile with -O2, and without optnone".to_owned(),
        ),
        Reason::PassedByValue => (
            ScratchReason::PassedByValue,
            format!("it is passed by value to {callee}{at}; {inline}, or pass only the parts that it needs"),
        ),
        Reason::Returned => (ScratchReason::Returned, format!("it is returned by {callee}{at}; {inline}")),
        Reason::AddressPassed => {
            (ScratchReason::AddressPassed, format!("its address is passed to {callee}{at}; {inline}"))
        }
        Reason::AddressEscapes => (
            ScratchReason::AddressEscapes,
            format!("its address is stored or made a number{at}; keep its value instead"),
        ),
        Reason::Volatile => (ScratchReason::Volatile, format!("it is accessed as volatile{at}; remove that")),
        Reason::RunTimeIndex if object.is_argument => (
            ScratchReason::RunTimeIndex,
            format!(
                "it is copied, and indexed at run time{at}; pass a pointer to it, or index it by constants"
            ),
        ),
        Reason::RunTimeIndex => {
            let in_lds = if object.bytes <= LARGEST_FOR_LDS {
                ", or give each thread a row of a __shared__ array"
            } else {
                ""
            };
            (
                ScratchReason::RunTimeIndex,
                format!(
                    "it is indexed at run time{at}; index it by constants, as by unrolling the loop{in_lds}"
                ),
            )
        }
        Reason::ChosenAtRunTime => (
            ScratchReason::ChosenAtRunTime,
            format!("a pointer to it is chosen at run time{at}; choose between values instead"),
        ),
        Reason::Unexplained => {
            (ScratchReason::Other, "the optimizer did not split it into registers".to_owned())
        }
        Reason::StackArguments => (
            ScratchReason::StackArguments,
            "they do not fit the argument registers; inline the function, or pass fewer".to_owned(),
        ),
        Reason::Library => (
            ScratchReason::Library,
            "it belongs to the device library; remove the printf, assert (-DNDEBUG) or malloc that calls it"
                .to_owned(),
        ),
        Reason::Registers => (ScratchReason::Registers, "they are spilled, or saved around calls".to_owned()),
    }
}

impl Analysis<'_> {
    pub(super) fn scratch(self, kernel: FuncId) -> Vec<ScratchObject> {
        let nodes = &self.program.nodes;
        let describe = |&id: &scratch::ObjectId| {
            let object = scratch::object(nodes, id);
            let (reason, message) = explain(object);
            ScratchObject {
                name: object.variable.name.clone(),
                source: object.variable.source.as_ref().map(Source::from),
                function: nodes[id.0].symbol.name.clone(),
                argument: object.is_argument,
                bytes: object.bytes,
                copies: object.copies,
                reason,
                message,
            }
        };
        self.totals.scratch.below(kernel).iter().map(describe).collect()
    }
}

/// `counts [k.hip:4]`, or what stands in for a name.
pub(super) fn label(object: &ScratchObject) -> String {
    let name = match (&object.name, object.reason) {
        (Some(name), _) if object.argument => format!("the argument {}", printable(name)),
        (Some(name), _) => printable(name).into_owned(),
        (None, ScratchReason::Registers) => "registers".to_owned(),
        (None, ScratchReason::Library) => "the frame".to_owned(),
        (None, ScratchReason::StackArguments) => "arguments".to_owned(),
        (None, _) if object.argument => "an argument".to_owned(),
        (None, _) => "an unnamed object".to_owned(),
    };
    name + &place(object.source.as_ref())
}

pub(super) fn sentences(report: &Report, kernel: &Kernel) -> Vec<String> {
    let line = |object: &ScratchObject| {
        let size = match (object.bytes, object.copies) {
            (0, _) => "dynamic".to_owned(),
            (bytes, 1) => format!("{bytes} B"),
            (bytes, copies) => format!("{bytes} B, inlined {copies} times"),
        };
        let holder = report.function(&object.function).filter(|_| object.function != kernel.id.name);
        let holder = holder.map(|function| format!(" in {}", words::brief(&function.id))).unwrap_or_default();
        format!("{size}: {}{holder}: {}", label(object), printable(&object.message))
    };
    let lacks_name = |object: &ScratchObject| {
        object.name.is_none()
            && !matches!(
                object.reason,
                ScratchReason::Registers | ScratchReason::StackArguments | ScratchReason::Library
            )
    };
    let hint = kernel.id.source.is_none() && kernel.scratch.iter().any(lacks_name);
    let hint = hint.then(|| "variables have names and lines only with -g".to_owned());
    kernel.scratch.iter().map(line).chain(hint).collect()
}

/// Under their heading.
pub(super) fn lines(report: &Report, kernel: &Kernel) -> Vec<(&'static str, String)> {
    sentences(report, kernel).into_iter().map(|text| ("Scratch", text)).collect()
}
