//! What a kernel keeps in scratch memory.

use itertools::Itertools;

use super::phrases::{place, printable};
use crate::model::{Row, ScratchObject, ScratchReason};
use crate::names::label;

/// `counts [k.hip:4]`, or what stands in for a name.
fn describe(object: &ScratchObject) -> String {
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

pub fn sentences(Row { report, kernel }: Row<'_>) -> Vec<String> {
    let objects = kernel.detail.as_ref().map_or(&[][..], |detail| &detail.scratch);
    let line = |object: &ScratchObject| {
        let size = match (object.bytes, object.copies) {
            (0, _) => "dynamic".to_owned(),
            (bytes, 1) => format!("{bytes} B"),
            (bytes, copies) => format!("{bytes} B, inlined {copies} times"),
        };
        let holder = report.function(&object.function).filter(|_| object.function != kernel.id.name);
        let holder = holder.map(|function| format!(" in {}", label(&function.id))).unwrap_or_default();
        format!("{size}: {}{holder}: {}", describe(object), printable(&object.message))
    };
    let lacks_name = |object: &ScratchObject| {
        object.name.is_none()
            && !matches!(
                object.reason,
                ScratchReason::Registers | ScratchReason::StackArguments | ScratchReason::Library
            )
    };
    let hint = kernel.id.source.is_none() && objects.iter().any(lacks_name);
    let hint = hint.then(|| "variables have names and lines only with -g".to_owned());
    objects.iter().map(line).chain(hint).collect()
}

/// The end of a sentence about a stack that is too large.
pub fn largest(objects: &[ScratchObject]) -> String {
    let sized = objects.iter().filter(|object| object.bytes > 0).take(3);
    let list = sized.map(|object| format!("{} ({} B)", describe(object), object.bytes)).join(", ");
    if list.is_empty() { list } else { format!("; it holds {list}") }
}
