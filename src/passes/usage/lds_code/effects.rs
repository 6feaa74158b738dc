//! One function whole: all that it does to memory and to other waves.

use amdgpu_rs_core::model::lds_code::{
    APERTURE, AccessKind, Binary, Effect, Memory, Op, Operand, Routine, Segment, SiteId, Space, Statement,
    Terminator, Transfer, Unary, Unfollowed,
};
use amdgpu_rs_core::model::target::{FLAT_ADDRESS_SPACE, LDS_ADDRESS_SPACE, PRIVATE_ADDRESS_SPACE};
use amdgpu_rs_core::text::starts_with_any;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::direct_loads::DirectLoad;
use super::reader::{NO_SITE, Reader};
use super::routine::{followed_callee, place_of};
use super::slicer::{Slicer, number};
use super::{arguments, assembly};
use crate::llvm::{Block, Call, Function, Instruction, Opcode, Value};
use crate::passes::read;
use crate::passes::read::intrinsics::{Barrier, ONLY_LOOK_AT_POINTERS, barrier};

/// A longer `memcpy` or `memset` only makes its memory unknown.
const MOST_COPIED_BYTES: u64 = 512;
/// HIP's own are weak, and not always marked as never returning.
const ABORTS: [&[u8]; 4] = [b"llvm.trap", b"llvm.ubsantrap", b"__assert_fail", b"__assertfail"];
const PASS_POINTERS_ON: [&str; 5] =
    ["llvm.ptr", "llvm.launder", "llvm.strip", "llvm.stack", "llvm.invariant"];

fn segment_of(pointer: Value<'_>) -> Segment {
    let mut spaces = read::bases(pointer).filter_map(|base| base.ty().address_space());
    match spaces.find(|&space| space != FLAT_ADDRESS_SPACE) {
        Some(LDS_ADDRESS_SPACE) => Segment::Lds,
        Some(PRIVATE_ADDRESS_SPACE) => Segment::Private,
        Some(_) => Segment::Global,
        None => Segment::Flat,
    }
}

fn arguments_of(call: Call<'_>) -> impl Iterator<Item = Value<'_>> + Clone {
    (0..call.argument_count() as u32).map(move |index| call.operand(index))
}

fn aborts(block: Block<'_>) -> bool {
    block
        .instructions()
        .filter_map(Instruction::as_call)
        .any(|call| ABORTS.contains(&&call.callee().name()[..]))
}

impl<'m> Slicer<'_, '_, 'm> {
    fn add(&mut self, site: SiteId, effect: Effect) {
        self.statements.push(Statement::Effect(site, effect));
    }

    /// Only what may touch LDS is ever shown.
    fn site_of(&mut self, access: Instruction<'m>, pointer: Value<'m>) -> (SiteId, Segment) {
        match segment_of(pointer) {
            segment @ (Segment::Lds | Segment::Flat) => {
                (self.reader.site(place_of(access, pointer)), segment)
            }
            segment => (NO_SITE, segment),
        }
    }

    fn result_of(&mut self, value: Value<'m>) -> Option<(u32, u8)> {
        self.reader.module.bits_of(value.ty())?;
        let Operand::Register(register) = self.operand(value) else { return None };
        Some((register, self.bits(value)))
    }

    /// `false` for what the operations already cover: local variables, and plain loads of global memory.
    fn add_transfer(&mut self, access: Instruction<'m>, pointer: Value<'m>) -> bool {
        let (opcode, is_atomic) = (access.opcode(), access.is_atomic());
        let is_shared = is_atomic || access.is_volatile();
        if self.local(pointer).is_some()
            || opcode == Opcode::Load && !is_shared && segment_of(pointer) == Segment::Global
        {
            return false;
        }
        let stored = (opcode != Opcode::Load).then(|| access.operand(u32::from(opcode == Opcode::Atomic)));
        let bits = self.reader.module.bits_of(stored.unwrap_or(access.value()).ty()).unwrap_or(0);
        let (site, segment) = self.site_of(access, pointer);
        // The new value of a `cmpxchg`.
        for other in access.operands().skip(2) {
            let used = Effect::Use(self.operand(other));
            self.add(NO_SITE, used);
        }
        let address = self.operand(pointer);
        let transfer = Transfer {
            kind: match (stored, is_atomic) {
                (None, false) => AccessKind::Read,
                (None, true) => AccessKind::AtomicRead,
                (Some(_), false) => AccessKind::Write,
                (Some(_), true) => AccessKind::AtomicWrite,
            },
            segment,
            address,
            bytes: bits.div_ceil(8).clamp(1, MOST_COPIED_BYTES) as u32,
            stored: stored.map(|value| self.operand(value)),
            result: self.result_of(access.value()),
            is_shared,
        };
        self.add(site, Effect::Transfer(transfer));
        true
    }

    /// A `memcpy`, `memmove` or `memset`, word by word. All is read before anything is written.
    fn add_copy(&mut self, call: Call<'m>, length: u64) {
        let (target, source) = (call.operand(0), call.operand(1));
        let words = (0..length / 4).map(|word| (4 * word, 4));
        let pieces = words.chain((length / 4 * 4..length).map(|offset| (offset, 1_u8))).collect_vec();
        let is_shared = call.operand(3).as_u64() == Some(1);
        let piece = |this: &mut Self,
                     (site, segment),
                     pointer,
                     (offset, bytes): (u64, u8),
                     stored: Option<Operand>| {
            let base = this.operand(pointer);
            let address = this.offset(base, offset, this.bits(pointer));
            let (kind, register) =
                (if stored.is_some() { AccessKind::Write } else { AccessKind::Read }, this.new_register());
            let result = stored.is_none().then_some((register, 8 * bytes));
            this.add(
                site,
                Effect::Transfer(Transfer {
                    kind,
                    segment,
                    address,
                    bytes: bytes.into(),
                    stored,
                    result,
                    is_shared,
                }),
            );
            Operand::Register(register)
        };
        let values = if source.ty().is_integer() {
            let byte = Op::Unary(Unary::Resize, self.operand(source));
            let word = Op::Binary(Binary::Mul, self.emit(32, byte), number(0x0101_0101, 32));
            vec![self.emit(32, word); pieces.len()]
        } else {
            let from = self.site_of(*call, source);
            pieces.iter().map(|&part| piece(self, from, source, part, None)).collect()
        };
        let to = self.site_of(*call, target);
        pieces.iter().zip(values).for_each(|(&part, value)| _ = piece(self, to, target, part, Some(value)));
    }

    fn add_barrier(&mut self, call: Call<'m>, barrier: Barrier) {
        let effect = match barrier {
            Barrier::OfBlock { signals, waits } => Effect::Barrier { signals, waits },
            Barrier::Other => Effect::Unfollowed(Unfollowed::Barrier),
        };
        let site = self.reader.site(call.value());
        self.add(site, effect);
    }

    /// Code that is not modelled uses its arguments, and with `may_write` writes through those that are pointers.
    fn hand_over(&mut self, call: Call<'m>, may_write: bool) {
        for argument in arguments_of(call) {
            let operand = self.operand(argument);
            if argument.as_constant().is_none() {
                self.add(NO_SITE, Effect::Use(operand));
            }
            if may_write && argument.ty().address_space().is_some() {
                let (site, segment) = self.site_of(*call, argument);
                self.add(site, Effect::Clobber(segment, operand));
            }
        }
    }

    /// `false` for one that only computes its result.
    fn add_intrinsic(&mut self, call: Call<'m>, callee: Function<'m>) -> bool {
        let name = callee.name_text();
        let (of_target, length) =
            (name.strip_prefix("llvm.amdgcn.").unwrap_or_default(), || call.operand(2).as_u64());
        if let Some(barrier) = barrier(call, of_target) {
            self.add_barrier(call, barrier);
        } else if name == "llvm.assume" {
            let (site, condition) = (self.reader.site(call.value()), self.operand(call.operand(0)));
            self.add(site, Effect::Assume(condition));
        } else if starts_with_any(
            &name,
            &["llvm.memcpy", "llvm.memmove", "llvm.memset.p", "llvm.memset.inline"],
        ) && !name.contains("element")
            && !name.contains("pattern")
            && let Some(length) = length().filter(|&length| length <= MOST_COPIED_BYTES)
        {
            self.add_copy(call, length);
        } else if let Some(load) = DirectLoad::of(*call) {
            let (site, address) = (self.reader.site(call.value()), load.address(self));
            let (kind, segment, stored) =
                (AccessKind::Write, Segment::Lds, Some(Operand::Poison { bits: 32 }));
            let bytes = load.bytes.into();
            self.add(
                site,
                Effect::Transfer(Transfer {
                    kind,
                    segment,
                    address,
                    bytes,
                    stored,
                    result: None,
                    is_shared: false,
                }),
            );
        } else if starts_with_any(&name, &ONLY_LOOK_AT_POINTERS) || starts_with_any(&name, &PASS_POINTERS_ON)
        {
            return false;
        } else if name.contains("atomic") || of_target.starts_with("s.sleep") {
            self.add(NO_SITE, Effect::Yield);
            self.hand_over(call, true);
        } else {
            let is_local =
                |it: Value<'m>| it.ty().address_space().is_some() && segment_of(it) != Segment::Global;
            let has_result = self.reader.module.bits_of(call.ty()).is_some();
            if has_result && (callee.has_attribute("speculatable") || !arguments_of(call).any(is_local)) {
                return false;
            }
            self.hand_over(call, true);
        }
        true
    }

    fn add_call(&mut self, call: Call<'m>) -> bool {
        let named = read::named_function(call.callee()).map(|(callee, _)| callee);
        let is_by_value = |callee: &Function<'m>| callee.parameters().any(|it| it.is_parameter_with("byval"));
        if let Some(callee) = followed_callee(call).filter(|callee| !is_by_value(callee)) {
            self.call(call, callee);
            return true;
        }
        let mut unfollowed = None;
        match named {
            Some(callee) if callee.is_intrinsic() => {
                if !self.add_intrinsic(call, callee) {
                    return false;
                }
            }
            Some(callee) if callee.is_declaration() && !callee.has_attribute("convergent") => {
                self.add(NO_SITE, Effect::Yield);
                self.hand_over(call, true);
            }
            _ if call.callee().is_inline_asm() => {
                self.add(NO_SITE, Effect::Yield);
                self.hand_over(call, false);
                match assembly::barriers(&String::from_utf8_lossy(call.callee().assembly())) {
                    Some(barriers) => {
                        barriers.into_iter().for_each(|barrier| self.add_barrier(call, barrier))
                    }
                    None => unfollowed = Some(Unfollowed::Assembly),
                }
            }
            _ => {
                self.hand_over(call, false);
                unfollowed = Some(Unfollowed::Call);
            }
        }
        if let Some(code) = unfollowed {
            let site = self.reader.site(call.value());
            self.add(site, Effect::Unfollowed(code));
        }
        let result = self.result_of(call.value());
        self.statements.extend(result.map(|(result, bits)| Statement::Let { result, bits, op: Op::Unknown }));
        true
    }

    /// Whether the instruction has effects. Its statements, and its result, have then been added.
    pub fn add_effects(&mut self, instruction: Instruction<'m>) -> bool {
        if let Some(index) = instruction.address_operand() {
            return self.add_transfer(instruction, instruction.operand(index));
        }
        if instruction.opcode() == Opcode::Fence {
            self.add(NO_SITE, Effect::Yield);
            return true;
        }
        instruction.as_call().is_some_and(|call| self.add_call(call))
    }

    fn add_arguments(&mut self) {
        for (parameter, _, offset) in arguments::layout(self.reader.module, self.function) {
            let address = Operand::Constant { value: APERTURE + offset, bits: 64, space: Space::Arguments };
            let operand = match parameter.byref() {
                Some(_) => address,
                None => self.emit(self.bits(parameter), Op::Load(Memory::Constant, address)),
            };
            self.operands.insert(parameter, operand);
        }
    }
}

pub fn read<'m>(reader: &mut Reader<'_, 'm>, function: Function<'m>) -> Routine {
    let mut slicer = Slicer::new(reader, function);
    if slicer.is_kernel {
        slicer.add_arguments()
    } else {
        slicer.add_parameters()
    }
    let may_act = |it: &Instruction<'m>| {
        matches!(it.opcode(), Opcode::Store | Opcode::Atomic | Opcode::Fence | Opcode::Call)
    };
    function.instructions().filter(may_act).for_each(|instruction| slicer.want(instruction));
    let ends = function.blocks().map(|block| {
        let end = if aborts(block) { Terminator::Unreachable } else { slicer.terminator(block.last())? };
        let is_shown = !matches!(end, Terminator::Jump(_) | Terminator::Return(_));
        Some((end, if is_shown { slicer.reader.site(block.last().value()) } else { NO_SITE }))
    });
    let ends: Option<Vec<_>> = ends.collect();
    slicer.finish(ends.unwrap_or_default(), |_| true, FxHashMap::default())
}
