//! Turns the disassembler's text into something to run.
//!
//! Each family's decoder takes the operands and modifiers that it understands. Whatever is left over
//! makes the instruction unsupported, so nothing is ignored by accident.

mod access;
mod address;
mod arithmetic;
mod compare;
mod control;
mod cross_lane;
pub mod listing;
mod operand;
mod scalar;
mod syntax;
mod vector;

use crate::fault::{Result, fault};
use crate::state::Machine;
pub use address::PER_LANE;
use syntax::Syntax;

/// Executes one decoded instruction.
pub type Handler = Box<dyn Fn(&mut Machine<'_>) -> Result<()>>;

fn handler(run: impl Fn(&mut Machine<'_>) -> Result<()> + 'static) -> Result<Option<Handler>> {
    Ok(Some(Box::new(run)))
}

fn decode(text: &str) -> Result<Handler> {
    let mut syntax = Syntax::parse(text);
    for family in [control::decode, cross_lane::decode, access::decode, scalar::decode, vector::decode] {
        if let Some(handler) = family(&mut syntax)? {
            syntax.finish()?;
            return Ok(handler);
        }
    }
    Err(fault!(Unsupported, "unknown opcode"))
}
