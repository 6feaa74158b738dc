//! The scalar unit: where its opcodes find their operands, and what they do to SCC.

use super::operand::{B32, B64, Operand, Type};
use super::syntax::Syntax;
use super::{Handler, arithmetic, compare, handler};
use crate::fault::Result;
use crate::state::registers::EXEC;
use crate::value::{Value, known};

/// From the first two sources, and the result before it is cut to size.
type Scc = fn(Value, Value, Value, Type) -> Value;

/// `None` for an opcode that the scalar unit is not known to have, and `Some(None)` if it keeps SCC.
fn scc(stem: &str, ty: Type) -> Option<Option<Scc>> {
    Some(Some(match (stem, ty) {
        ("add" | "addk" | "sub", Type::Signed(_)) => {
            |_, _, result, ty| (result ^ ty.extend(result)).is_nonzero()
        }
        ("add" | "addc" | "sub" | "subb" | "lshl1" | "lshl2" | "lshl3" | "lshl4", _) => {
            |_, _, result, _| (result >> 32).is_nonzero()
        }
        ("min", _) => |a, b, _, _| a.is_less(b),
        ("max", _) => |a, b, _, _| b.is_less(a),
        ("not" | "and" | "or" | "xor" | "andn2" | "orn2" | "nand" | "nor" | "xnor", _)
        | ("lshl" | "lshr" | "ashr" | "bfe" | "bcnt1" | "abs", _) => {
            |_, _, result, ty| ty.extend(result).is_nonzero()
        }
        ("mov" | "movk" | "cselect" | "sext" | "mul" | "mulk" | "pack", _)
        | ("bfm" | "brev" | "bitset0" | "bitset1" | "ff1" | "flbit", _) => return Some(None),
        _ => return None,
    }))
}

fn comparison(syntax: &mut Syntax<'_>, stem: &str, suffix: &str) -> Result<Option<Handler>> {
    let (condition, ty): (compare::Condition, _) = match (stem, suffix, compare::condition(suffix)) {
        ("bitcmp0", "b32", _) => (Box::new(|a, b| (!a >> b.low(5)).low(1)), B32),
        ("bitcmp1", "b32", _) => (Box::new(|a, b| (a >> b.low(5)).low(1)), B32),
        (_, _, Some(found)) => found,
        _ => return Ok(None),
    };
    let second = match (stem, ty) {
        ("cmpk", Type::Signed(_)) => Type::Signed(16),
        _ => ty,
    };
    let (a, b) = (syntax.operand()?, syntax.operand()?);
    handler(move |machine| {
        let registers = &mut machine.wave.registers;
        registers.scc = condition(a.scalar(registers, ty)?, b.scalar(registers, second)?);
        Ok(())
    })
}

fn save_exec(syntax: &mut Syntax<'_>, stem: &str) -> Result<Option<Handler>> {
    let Some(formula) = arithmetic::integer(&format!("s_{stem}_b64")) else { return Ok(None) };
    let (saved, source) = (syntax.register()?, syntax.operand()?);
    handler(move |machine| {
        let registers = &mut machine.wave.registers;
        let old = known(registers.exec());
        let new = formula([source.scalar(registers, B64)?, old, known(0)]);
        registers.scc = new.is_nonzero();
        registers.set_scalar(saved, old, None)?;
        registers.set_scalar(EXEC, new, None)
    })
}

pub fn decode(syntax: &mut Syntax<'_>) -> Result<Option<Handler>> {
    let opcode = syntax.opcode;
    let Some((stem, suffix)) = opcode.strip_prefix("s_").and_then(|rest| rest.split_once('_')) else {
        return Ok(None);
    };
    if matches!(stem, "cmp" | "cmpk" | "bitcmp0" | "bitcmp1") {
        return comparison(syntax, stem, suffix);
    } else if suffix == "saveexec_b64" {
        return save_exec(syntax, stem);
    }
    let Some((result_type, ty)) = Type::of(opcode) else { return Ok(None) };
    let (Some(formula), Some(scc)) = (arithmetic::integer(opcode), scc(stem, ty)) else { return Ok(None) };

    let destination = syntax.register()?;
    let mut sources = [(Operand::Off, ty); 3];
    sources[0] =
        (syntax.operand()?, if matches!(stem, "movk" | "addk" | "mulk") { Type::Signed(16) } else { ty });
    if matches!(stem, "addk" | "mulk" | "bitset0" | "bitset1") {
        sources[1].0 = Operand::Register(destination);
    } else if syntax.operands_left() > 0 {
        sources[1].0 = syntax.operand()?;
    }
    if matches!(stem, "addc" | "subb" | "cselect") {
        sources[2].0 = Operand::Scc;
    }
    handler(move |machine| {
        let registers = &mut machine.wave.registers;
        let [a, b, c] = sources.map(|(operand, ty)| operand.scalar(registers, ty));
        let (a, b) = (a?, b?);
        let result = formula([a, b, c?]);
        if let Some(scc) = scc {
            registers.scc = scc(a, b, result, result_type);
        }
        registers.set_scalar(destination, result, None)
    })
}
