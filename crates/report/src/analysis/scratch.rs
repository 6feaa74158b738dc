//! What a kernel keeps in scratch memory, and why.

use amdgpu_rs_core::model::calls::FuncId;
use amdgpu_rs_core::model::frame::{FrameObject, Reason};
use amdgpu_rs_core::plan::usage::scratch;

use super::program::Analysis;
use crate::model::ScratchObject;
use crate::names::label;
use crate::wording::phrases::place;

/// A copy for each lane of one wave fills 64 KiB.
const LARGEST_FOR_LDS: u64 = 1024;

fn explain(object: &FrameObject) -> String {
    let in_lds = if object.bytes <= LARGEST_FOR_LDS {
        ", or give each thread a row of a __shared__ array"
    } else {
        ""
    };
    let at = place(object.site.as_ref());
    let callee = object.callee.as_ref().map(|callee| label(&callee.into()));
    let inline =
        if callee.is_some() { "inline that function" } else { "call the function by name, and inline it" };
    let callee = callee.unwrap_or_else(|| "a function pointer or assembly".to_owned());
    match object.reason {
        Reason::RunTimeSize => "its size is not a constant; give it a fixed one".into(),
        Reason::Unoptimized => "the code is not optimized; compile with -O2, and without optnone".into(),
        Reason::PassedByValue => {
            format!("it is passed by value to {callee}{at}; {inline}, or pass only the parts that it needs")
        }
        Reason::Returned => format!("it is returned by {callee}{at}; {inline}"),
        Reason::AddressPassed => format!("its address is passed to {callee}{at}; {inline}"),
        Reason::AddressEscapes => {
            format!("its address is stored or made a number{at}; keep its value instead")
        }
        Reason::Volatile => format!("it is accessed as volatile{at}; remove that"),
        Reason::RunTimeIndex if object.is_argument => format!(
            "it is copied, and indexed at run time{at}; pass a pointer to it, or index it by constants"
        ),
        Reason::RunTimeIndex => {
            format!("it is indexed at run time{at}; index it by constants, as by unrolling the loop{in_lds}")
        }
        Reason::ChosenAtRunTime => {
            format!("a pointer to it is chosen at run time{at}; choose between values instead")
        }
        Reason::Unexplained => "the optimizer did not split it into registers".into(),
        Reason::StackArguments => {
            "they do not fit the argument registers; inline the function, or pass fewer".into()
        }
        Reason::Library => {
            "it belongs to the device library; remove the printf, assert (-DNDEBUG) or malloc that calls it"
                .into()
        }
        Reason::Registers => "they are spilled, or saved around calls".into(),
    }
}

impl Analysis<'_> {
    pub(super) fn scratch(self, kernel: FuncId) -> Vec<ScratchObject> {
        let nodes = &self.program.nodes;
        let describe = |&id: &scratch::ObjectId| {
            let object = scratch::object(nodes, id);
            ScratchObject {
                name: object.variable.name.clone(),
                source: object.variable.source.clone(),
                function: nodes[id.0].symbol.name.clone(),
                argument: object.is_argument,
                bytes: object.bytes,
                copies: object.copies,
                reason: object.reason,
                message: explain(object),
            }
        };
        self.totals.scratch.below(kernel).iter().map(describe).collect()
    }
}
