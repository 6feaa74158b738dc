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

pub type Step = Box<dyn Fn(&mut Machine<'_>) -> Result<()>>;

fn step(run: impl Fn(&mut Machine<'_>) -> Result<()> + 'static) -> Result<Option<Step>> {
    Ok(Some(Box::new(run)))
}

fn decode(text: &str) -> Result<Step> {
    let mut syntax = Syntax::parse(text);
    for family in [control::decode, cross_lane::decode, access::decode, scalar::decode, vector::decode] {
        if let Some(step) = family(&mut syntax)? {
            syntax.finish()?;
            return Ok(step);
        }
    }
    Err(fault!(Unsupported, "unknown opcode"))
}
