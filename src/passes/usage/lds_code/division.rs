//! Before it selects instructions, the back end turns a division by a variable into float operations. This recognizes them.

use amdgpu_rs_core::model::lds_code::{Binary, Op, Unary};

use super::patterns::is_call_of;
use super::slicer::{Slicer, number};
use crate::llvm::{Computation, Opcode, Value};

/// What the back end scales a reciprocal by, for an estimate that is a little too low.
const ALMOST_2_TO_32: u32 = 0xffff_fe00;

fn operand_of<'m>(value: Value<'m>, computation: Computation) -> Option<Value<'m>> {
    (value.computation() == Some(computation)).then(|| value.operand(0))
}

/// The integer that a float was made from, and whether that is signed.
fn integer(float: Value<'_>) -> Option<(Value<'_>, bool)> {
    let Computation::ToFloat { is_signed } = float.computation()? else { return None };
    Some((float.operand(0), is_signed))
}

fn inverted(reciprocal: Value<'_>) -> Option<(Value<'_>, bool)> {
    integer(is_call_of(reciprocal, "llvm.amdgcn.rcp").then(|| reciprocal.operand(0))?)
}

/// The divisor in the estimate that a 32-bit division starts from. The integer operations that follow make up for its error.
fn estimated_inverse(value: Value<'_>) -> Option<Value<'_>> {
    let product = operand_of(value, Computation::FromFloat)?;
    let (divisor, is_signed) = inverted(operand_of(product, Computation::FMul)?)?;
    (!is_signed && product.operand(1).as_f64() == Some(ALMOST_2_TO_32.into())).then_some(divisor)
}

/// The operands of a division of up to 24 bits, which ends in a truncated product plus a correction.
fn small_quotient(sum: Value<'_>) -> Option<([Value<'_>; 2], bool)> {
    let truncated = operand_of(operand_of(sum, Computation::Add)?, Computation::FromFloat)?;
    let is_corrected =
        sum.operand(1).operation() == Some(Opcode::Select) && is_call_of(truncated, "llvm.trunc");
    let product = is_corrected.then(|| truncated.operand(0))?;
    let (dividend, (divisor, is_signed)) =
        (operand_of(product, Computation::FMul)?, inverted(product.operand(1))?);
    Some(([if dividend.as_f64().is_some() { dividend } else { integer(dividend)?.0 }, divisor], is_signed))
}

pub fn recognize<'m>(slicer: &mut Slicer<'_, '_, 'm>, value: Value<'m>) -> Option<Op> {
    let is_word = |value: Value<'m>| value.ty().is_integer() && slicer.bits(value) == 32;
    if let Some(divisor) = estimated_inverse(value).filter(|&divisor| is_word(value) && is_word(divisor)) {
        return Some(Op::Binary(Binary::UDiv, number(ALMOST_2_TO_32.into(), 32), slicer.operand(divisor)));
    }
    let (operands, is_signed) =
        small_quotient(value).filter(|(operands, _)| is_word(value) && is_word(operands[1]))?;
    let extension = if is_signed { Unary::SignExtend } else { Unary::Resize };
    let [dividend, divisor] = operands.map(|operand| match operand.as_f64() {
        Some(constant) => number(constant as i64 as u64, 32),
        None => {
            let whole = Op::Unary(extension, slicer.operand(operand));
            slicer.emit(32, whole)
        }
    });
    Some(Op::Binary(if is_signed { Binary::SDiv } else { Binary::UDiv }, dividend, divisor))
}
