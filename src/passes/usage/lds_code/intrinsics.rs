//! The intrinsics that indices and branches are made of.

use amdgpu_rs_core::model::lds_code::{APERTURE, Binary, Op, Operand, Space, Unary};

use super::patterns::{binary, has_stem, intrinsic_name, is_call_of};
use super::reader::Stage;
use super::slicer::{Slicer, number};
use crate::llvm::{Computation, Value};

impl<'m> Slicer<'_, '_, 'm> {
    /// The lanes that enter the region after an `if` or an `else`. The mask that these intrinsics return holds the other lanes.
    fn entering(&mut self, call: Value<'m>) -> Option<Operand> {
        if is_call_of(call, "llvm.amdgcn.if") {
            return Some(self.operand(call.operand(0)));
        }
        let mask = is_call_of(call, "llvm.amdgcn.else").then(|| call.operand(0))?;
        let before = (mask.computation() == Some(Computation::ExtractValue(1))).then(|| mask.operand(0))?;
        let condition = is_call_of(before, "llvm.amdgcn.if").then(|| self.operand(before.operand(0)))?;
        Some(self.emit(1, Op::Binary(Binary::Xor, condition, number(1, 1))))
    }

    pub fn branch_field(&mut self, call: Value<'m>, field: u32) -> Option<Op> {
        (field == 0).then(|| self.entering(call))?.map(Op::Copy)
    }

    fn narrowed(&mut self, value: Value<'m>, to: u8, extension: Unary, bits: u8) -> Operand {
        let low = Op::Unary(Unary::Resize, self.operand(value));
        let low = self.emit(to, low);
        self.emit(bits, Op::Unary(extension, low))
    }

    fn product_of_24_bits(&mut self, call: Value<'m>, extension: Unary, bits: u8) -> Op {
        let [a, b] = [0, 1].map(|index| self.narrowed(call.operand(index), 24, extension, bits));
        Op::Binary(Binary::Mul, a, b)
    }

    fn of_target(&mut self, call: Value<'m>, name: &str) -> Option<Op> {
        let bits = self.bits(call);
        let start = |space| Op::Copy(Operand::Constant { value: APERTURE, bits, space });
        let lacks_hidden_sizes = matches!(self.reader.stage, Stage::Selected { has_hidden_sizes: false, .. });
        let is = |stem: &str| has_stem(name, stem);
        Some(match name {
            "workitem.id.x" => Op::ThreadId(0),
            "workitem.id.y" => Op::ThreadId(1),
            "workitem.id.z" => Op::ThreadId(2),
            "workgroup.id.x" => Op::BlockId(0),
            "workgroup.id.y" => Op::BlockId(1),
            "workgroup.id.z" => Op::BlockId(2),
            "wavefrontsize" => Op::WaveSize,
            "lds.kernel.id" => Op::KernelId,
            "dispatch.ptr" => start(Space::DISPATCH_PACKET),
            "kernarg.segment.ptr" => start(Space::Arguments),
            "implicitarg.ptr" if lacks_hidden_sizes => Op::Copy(self.uniform(bits, Space::Elsewhere)),
            "implicitarg.ptr" => start(Space::HIDDEN_ARGUMENTS),
            "mbcnt.lo" | "mbcnt.hi" => {
                let lanes = call.operand(0).as_u64()? << if name == "mbcnt.hi" { 32 } else { 0 };
                Op::Binary(Binary::Add, self.emit(bits, Op::LanesBelow(lanes)), self.operand(call.operand(1)))
            }
            _ if is("ballot") || is("readlane") || is("icmp") || is("fcmp") => Op::Opaque(Vec::new()),
            _ if is("readfirstlane") => Op::Unary(Unary::FirstLane, self.operand(call.operand(0))),
            _ if is("mul.u24") => self.product_of_24_bits(call, Unary::Resize, bits),
            _ if is("mul.i24") => self.product_of_24_bits(call, Unary::SignExtend, bits),
            _ if is("rcp") || is("fmad.ftz") => self.opaque(call),
            // Lanes that left the loop earlier are switched off, so only this iteration's condition counts.
            _ if is("loop") && is_call_of(call.operand(0), "llvm.amdgcn.if.break") => {
                Op::Copy(self.operand(call.operand(0).operand(0)))
            }
            _ => return None,
        })
    }

    fn of_numbers(&mut self, call: Value<'m>, name: &str) -> Option<Op> {
        const UNARY: [(&str, Unary); 4] = [
            ("bitreverse", Unary::Reverse),
            ("ctpop", Unary::CountOnes),
            ("ctlz", Unary::LeadingZeros),
            ("cttz", Unary::TrailingZeros),
        ];
        const BINARY: [(&str, Binary); 4] =
            [("umin", Binary::UMin), ("umax", Binary::UMax), ("smin", Binary::SMin), ("smax", Binary::SMax)];
        let (bits, is) = (self.bits(call), |stem: &str| has_stem(name, stem));
        let mut argument = |index| self.operand(call.operand(index));
        if let Some(&(_, op)) = UNARY.iter().find(|entry| is(entry.0)) {
            Some(Op::Unary(op, argument(0)))
        } else if let Some(&(_, op)) = BINARY.iter().find(|entry| is(entry.0)) {
            Some(Op::Binary(op, argument(0), argument(1)))
        } else if is("abs") {
            let value = argument(0);
            Some(Op::Binary(
                Binary::SMax,
                value,
                self.emit(bits, Op::Binary(Binary::Sub, number(0, bits), value)),
            ))
        } else if is("usub.sat") {
            let (a, b) = (argument(0), argument(1));
            Some(Op::Binary(Binary::Sub, self.emit(bits, Op::Binary(Binary::UMax, a, b)), b))
        } else if is("fshl") {
            let shift = call.operand(2).as_u64().filter(|shift| (1..bits.into()).contains(shift))?;
            let (high, low) = (argument(0), argument(1));
            let high = self.emit(bits, Op::Binary(Binary::Shl, high, number(shift, bits)));
            let low = self.emit(bits, Op::Binary(Binary::LShr, low, number(u64::from(bits) - shift, bits)));
            Some(Op::Binary(Binary::Add, high, low))
        } else {
            None
        }
    }

    /// What lanes take from each other. Only a run with concrete values can follow that.
    fn between_lanes(&mut self, call: Value<'m>, name: &str) -> Option<Op> {
        let is = |stem: &str| has_stem(name, stem);
        let mut argument = |index| self.operand(call.operand(index));
        Some(match name {
            "ds.bpermute" => {
                let (address, value) = (argument(0), argument(1));
                Op::FromLane(value, self.emit(32, Op::Binary(Binary::LShr, address, number(2, 32))))
            }
            "mbcnt.lo" | "mbcnt.hi" if call.operand(0).as_u64().is_none() => {
                let (lanes, sum) = (argument(0), argument(1));
                let half = u64::from(u32::MAX) << if name == "mbcnt.hi" { 32 } else { 0 };
                let count = self.emit(32, Op::LanesBelow(half));
                let above = self.emit(32, Op::Binary(Binary::Shl, number(!0, 32), count));
                let below = self.emit(32, Op::Binary(Binary::Xor, above, number(!0, 32)));
                let set = self.emit(32, Op::Binary(Binary::And, lanes, below));
                Op::Binary(Binary::Add, self.emit(32, Op::Unary(Unary::CountOnes, set)), sum)
            }
            _ if is("readlane") => Op::FromLane(argument(0), argument(1)),
            _ if is("ballot") => Op::Ballot(argument(0)),
            _ if is("icmp") => {
                let (op, is_swapped) = binary(Computation::of_predicate(call.operand(2).as_u64()? as u32)?)?;
                let compare = Op::Binary(op, argument(is_swapped.into()), argument((!is_swapped).into()));
                Op::Ballot(self.emit(1, compare))
            }
            _ if is("fcmp") => Op::AcrossLanes(self.distinguishing(call)),
            _ => return None,
        })
    }

    /// `None` if the result may differ from lane to lane in ways that are not modelled.
    pub fn intrinsic(&mut self, call: Value<'m>) -> Option<Op> {
        let name = intrinsic_name(call)?;
        if !self.reader.is_for_races() {
            return self.of_any_stage(call, &name);
        }
        let between = name.strip_prefix("llvm.amdgcn.").and_then(|name| self.between_lanes(call, name));
        between.or_else(|| self.of_any_stage(call, &name)).or_else(|| {
            let call = call.as_instruction()?.as_call().filter(|call| call.argument_count() > 0)?;
            let operands = self.distinguishing(call.value());
            let is_convergent = call.callee().as_function()?.has_attribute("convergent");
            Some(if is_convergent { Op::AcrossLanes(operands) } else { Op::Opaque(operands) })
        })
    }

    fn of_any_stage(&mut self, call: Value<'m>, name: &str) -> Option<Op> {
        if let Some(name) = name.strip_prefix("llvm.amdgcn.") {
            return self.of_target(call, name);
        }
        // Lowering marks the pointers of direct loads like this.
        if has_stem(name, "llvm.ptr.annotation") {
            return Some(Op::Copy(self.operand(call.operand(0))));
        }
        let arguments = || call.operands().take(call.operand_count() as usize - 1);
        let modelled =
            self.is_number(call).then(|| self.of_numbers(call, name.strip_prefix("llvm.")?)).flatten();
        let is_pure =
            arguments().all(|argument| self.is_number_or_float(argument)) && arguments().next().is_some();
        modelled.or_else(|| is_pure.then(|| self.opaque(call)))
    }

    fn is_number_or_float(&self, value: Value<'m>) -> bool {
        value.ty().is_integer() || value.ty().is_float()
    }
}
