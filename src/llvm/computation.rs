//! What an instruction computes, in more detail than `Opcode` gives.

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use llvm_sys::{LLVMIntPredicate, LLVMOpcode, LLVMTypeKind};

use super::{Constant, Instruction, Module, Opcode, Type, Value};

unsafe extern "C" {
    // llvm-sys returns an enum here, which is unsound on an LLVM with more predicates.
    #[link_name = "LLVMGetICmpPredicate"]
    fn int_predicate(compare: LLVMValueRef) -> u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Computation {
    /// Also an `or` of operands that share no bit.
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    Equal,
    NotEqual,
    /// With `is_swapped`, the second operand is the lesser.
    Less {
        is_signed: bool,
        or_equal: bool,
        is_swapped: bool,
    },
    /// `trunc`, `zext`, `ptrtoint` or `inttoptr`.
    Resize,
    SignExtend,
    BitCast,
    SpaceCast,
    ExtractElement,
    InsertElement,
    Shuffle,
    /// With its first index.
    ExtractValue(u32),
    FMul,
    ToFloat {
        is_signed: bool,
    },
    FromFloat,
}

/// What a GEP adds to its base.
#[derive(Default)]
pub struct Displacement<'m> {
    pub constant: u64,
    /// Indices, each with the bytes that it steps by.
    pub scaled: Vec<(Value<'m>, u64)>,
}

impl Computation {
    /// From the number of an `llvm::CmpInst::Predicate` on integers.
    pub fn of_predicate(predicate: u32) -> Option<Computation> {
        use LLVMIntPredicate::*;
        let less = |is_signed, or_equal, is_swapped| Computation::Less { is_signed, or_equal, is_swapped };
        let all = [
            (LLVMIntEQ, Computation::Equal),
            (LLVMIntNE, Computation::NotEqual),
            (LLVMIntULT, less(false, false, false)),
            (LLVMIntULE, less(false, true, false)),
            (LLVMIntUGT, less(false, false, true)),
            (LLVMIntUGE, less(false, true, true)),
            (LLVMIntSLT, less(true, false, false)),
            (LLVMIntSLE, less(true, true, false)),
            (LLVMIntSGT, less(true, false, true)),
            (LLVMIntSGE, less(true, true, true)),
        ];
        all.into_iter().find(|&(theirs, _)| theirs as u32 == predicate).map(|(_, ours)| ours)
    }
}

impl Value<'_> {
    /// Of an instruction or a constant expression.
    pub fn computation(self) -> Option<Computation> {
        use LLVMOpcode::*;
        const PLAIN: &[(LLVMOpcode, Computation)] = &[
            (LLVMAdd, Computation::Add),
            (LLVMSub, Computation::Sub),
            (LLVMMul, Computation::Mul),
            (LLVMUDiv, Computation::UDiv),
            (LLVMSDiv, Computation::SDiv),
            (LLVMURem, Computation::URem),
            (LLVMSRem, Computation::SRem),
            (LLVMShl, Computation::Shl),
            (LLVMLShr, Computation::LShr),
            (LLVMAShr, Computation::AShr),
            (LLVMAnd, Computation::And),
            (LLVMOr, Computation::Or),
            (LLVMXor, Computation::Xor),
            (LLVMTrunc, Computation::Resize),
            (LLVMZExt, Computation::Resize),
            (LLVMPtrToInt, Computation::Resize),
            (LLVMIntToPtr, Computation::Resize),
            (LLVMSExt, Computation::SignExtend),
            (LLVMBitCast, Computation::BitCast),
            (LLVMAddrSpaceCast, Computation::SpaceCast),
            (LLVMExtractElement, Computation::ExtractElement),
            (LLVMInsertElement, Computation::InsertElement),
            (LLVMShuffleVector, Computation::Shuffle),
            (LLVMFMul, Computation::FMul),
            (LLVMUIToFP, Computation::ToFloat { is_signed: false }),
            (LLVMSIToFP, Computation::ToFloat { is_signed: true }),
            (LLVMFPToUI, Computation::FromFloat),
            (LLVMFPToSI, Computation::FromFloat),
        ];
        let opcode = self.raw_opcode()?;
        let is = |wanted: LLVMOpcode| opcode == wanted as u32 && self.as_instruction().is_some();
        // SAFETY: each question is put only to the kind of live instruction that can answer it.
        unsafe {
            if is(LLVMICmp) {
                Computation::of_predicate(int_predicate(self.raw()))
            } else if is(LLVMExtractValue) {
                Some(Computation::ExtractValue(*LLVMGetIndices(self.raw())))
            } else if is(LLVMOr) && LLVMGetIsDisjoint(self.raw()) != 0 {
                Some(Computation::Add)
            } else {
                PLAIN.iter().find(|&&(theirs, _)| theirs as u32 == opcode).map(|&(_, ours)| ours)
            }
        }
    }

    /// The value of a floating-point constant.
    pub fn as_f64(self) -> Option<f64> {
        // SAFETY: the value is live, and is read only if it is such a constant.
        unsafe {
            (!LLVMIsAConstantFP(self.raw()).is_null()).then(|| LLVMConstRealGetDouble(self.raw(), &mut 0))
        }
    }
}

impl<'m> Instruction<'m> {
    /// Of a `br` with two targets.
    pub fn condition(self) -> Option<Value<'m>> {
        // SAFETY: only a live conditional branch is asked.
        unsafe {
            let has_one = !LLVMIsABranchInst(self.raw()).is_null() && LLVMIsConditional(self.raw()) != 0;
            has_one.then(|| Value::from_raw(LLVMGetCondition(self.raw())))
        }
    }

    /// The vector and the place in it that a `shufflevector` takes this element from. `None` for poison.
    pub fn shuffle_source(self, index: u32) -> Option<(Value<'m>, u32)> {
        // SAFETY: only a live shuffle is asked, and for an element that it has.
        let chosen = unsafe {
            let has_it =
                !LLVMIsAShuffleVectorInst(self.raw()).is_null() && index < LLVMGetNumMaskElements(self.raw());
            u32::try_from(has_it.then(|| LLVMGetMaskValue(self.raw(), index))?).ok()?
        };
        let (_, count) = self.operand(0).ty().vector_elements()?;
        Some((self.operand(chosen / count), chosen % count))
    }
}

impl<'m> Constant<'m> {
    /// Of an array or a vector, however it is stored.
    pub fn elements(self) -> Vec<Constant<'m>> {
        // SAFETY: the constant is live, and LLVM answers null for an element that it lacks.
        unsafe {
            let raw = (0..).map(|index| LLVMGetAggregateElement(self.raw(), index));
            raw.take_while(|raw| !raw.is_null()).map(|raw| Constant::from_raw(raw)).collect()
        }
    }
}

impl<'m> Type<'m> {
    /// What an array holds.
    pub fn array_element(self) -> Option<Type<'m>> {
        self.first_element().filter(|_| self.is(LLVMTypeKind::LLVMArrayTypeKind))
    }

    /// What a vector of fixed length holds, and how many.
    pub fn vector_elements(self) -> Option<(Type<'m>, u32)> {
        // SAFETY: only a live vector type is asked.
        self.is(LLVMTypeKind::LLVMVectorTypeKind).then(|| unsafe {
            (Type::from_raw(LLVMGetElementType(self.raw())), LLVMGetVectorSize(self.raw()))
        })
    }
}

impl<'m> Module<'m> {
    /// `None` for a type without a size.
    pub fn bits_of(&self, ty: Type<'m>) -> Option<u64> {
        // SAFETY: the module is live, and only a sized type is measured.
        unsafe {
            let layout = LLVMGetModuleDataLayout(self.raw());
            (LLVMTypeIsSized(ty.raw()) != 0).then(|| LLVMSizeOfTypeInBits(layout, ty.raw()))
        }
    }

    /// The fields of a struct, or the elements of an array or a vector, each with its offset.
    pub fn parts_of(&self, ty: Type<'m>) -> impl Iterator<Item = (u64, Type<'m>)> {
        // SAFETY: the module is live, and each question is put only to a sized type of the kind that can answer it.
        unsafe {
            let is_struct = ty.is(LLVMTypeKind::LLVMStructTypeKind) && self.size_of(ty).is_some();
            let fields =
                (0..if is_struct { LLVMCountStructElementTypes(ty.raw()) } else { 0 }).map(move |field| {
                    let offset = LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.raw()), ty.raw(), field);
                    (offset, Type::from_raw(LLVMStructGetTypeAtIndex(ty.raw(), field)))
                });
            let array = ty.array_element().map(|element| (element, LLVMGetArrayLength2(ty.raw())));
            let elements = array.or(ty.vector_elements().map(|(element, count)| (element, count.into())));
            fields.chain(elements.into_iter().flat_map(|(element, count)| {
                let stride = self.size_of(element).unwrap_or(0);
                (0..count).map(move |index| (index * stride, element))
            }))
        }
    }

    /// `None` for all but a GEP that gives one pointer.
    pub fn displacement(&self, gep: Value<'m>) -> Option<Displacement<'m>> {
        gep.ty().address_space().filter(|_| gep.operation() == Some(Opcode::GetElementPtr))?;
        let mut found = Displacement::default();
        // SAFETY: it is a live GEP, so each index suits the type that it steps into.
        unsafe {
            let mut ty = Type::from_raw(LLVMGetGEPSourceElementType(gep.raw()));
            for (position, index) in gep.operands().skip(1).enumerate() {
                if position > 0 && ty.is(LLVMTypeKind::LLVMStructTypeKind) {
                    let (layout, field) = (LLVMGetModuleDataLayout(self.raw()), index.as_u64()? as u32);
                    found.constant =
                        found.constant.wrapping_add(LLVMOffsetOfElement(layout, ty.raw(), field));
                    ty = Type::from_raw(LLVMStructGetTypeAtIndex(ty.raw(), field));
                    continue;
                }
                if position > 0 {
                    ty = Type::from_raw(LLVMGetElementType(ty.raw()));
                }
                let stride = self.size_of(ty)?;
                match index.as_u64() {
                    Some(_) => {
                        let count = LLVMConstIntGetSExtValue(index.raw()) as u64;
                        found.constant = found.constant.wrapping_add(count.wrapping_mul(stride));
                    }
                    None => found.scaled.push((index, stride)),
                }
            }
        }
        Some(found)
    }
}
