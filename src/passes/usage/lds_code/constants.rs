//! The values of constants, which for LDS variables are their addresses.

use amdgpu_rs_core::model::lds_code::{APERTURE, Space};
use amdgpu_rs_core::model::target::{FLAT_ADDRESS_SPACE, LDS_ADDRESS_SPACE};

use super::reader::{Reader, Stage};
use crate::llvm::{Computation, Function, GlobalVar, Type, Value};
use crate::passes::lds::reserved_names::is_offset_table;
use crate::passes::read;

const DEEPEST_EXPRESSION: u32 = 8;

/// What a pointer of this type may point into.
pub fn space_of(ty: Type<'_>) -> Space {
    match ty.address_space() {
        None | Some(FLAT_ADDRESS_SPACE) => Space::Any,
        Some(LDS_ADDRESS_SPACE) => Space::SomeLds,
        Some(_) => Space::Elsewhere,
    }
}

/// What a constant whose value is not known may point into.
pub fn space_behind(constant: Value<'_>) -> Space {
    read::bases(constant)
        .map(|base| space_of(base.ty()))
        .find(|&space| space != Space::Any)
        .unwrap_or(Space::Any)
}

impl<'m> Reader<'_, 'm> {
    /// The width of a type that the statements can hold whole.
    pub(super) fn whole_bits(&self, ty: Type<'m>) -> Option<u8> {
        self.module.bits_of(ty).filter(|bits| (1..=64).contains(bits)).map(|bits| bits as u8)
    }

    /// The back end itself places dynamic LDS that a kernel names, and the arrays that it moves to LDS.
    fn address(&mut self, variable: GlobalVar<'m>, user: Option<Function<'m>>) -> Option<(u64, Space)> {
        let placed = |address: u64| (address, Space::Lds(address as u32));
        if let Some(range) = variable.attachment(self.absolute_symbol) {
            return range.operands().next()??.as_constant()?.as_u64().map(placed);
        }
        let is_dynamic = self.module.size_of(variable.value_type()) == Some(0);
        let name = (!is_dynamic).then(|| read::name(variable.global()));
        let Stage::Selected { kernels, .. } = &self.stage else {
            return Some((0, Space::Unplaced(self.unplaced.position(name))));
        };
        let mut map = kernels.get(&user?)?.variables().iter();
        map.find(|it| name.as_ref().map_or(it.dynamic, |name| it.id.name == *name))
            .map(|it| placed(it.offset))
    }

    fn evaluate(&mut self, value: Value<'m>, user: Option<Function<'m>>, depth: u32) -> Option<(u64, Space)> {
        let is_lds = |value: Value<'_>| value.ty().address_space() == Some(LDS_ADDRESS_SPACE);
        let mask = u64::MAX >> (64 - self.whole_bits(value.ty())?);
        if let Some(variable) = value.as_variable() {
            return match is_lds(value) {
                true => self.address(variable, user),
                false => is_offset_table(&variable.name())
                    .then(|| (APERTURE, Space::Table(self.tables.position(variable)))),
            };
        }
        let computation = value.computation();
        let mut operand = |index: u32| self.evaluate(value.operand(index), user, depth.checked_sub(1)?);
        let (number, space) = match computation {
            _ if value.as_constant()?.is_null() => (0, Space::Any),
            Some(Computation::Resize | Computation::BitCast) => operand(0)?,
            Some(Computation::SpaceCast) => match operand(0)? {
                (address, space @ (Space::Lds(_) | Space::Unplaced(_))) => (address | APERTURE, space),
                _ => return None,
            },
            Some(Computation::Add) => {
                let ((a, space), (b, _)) = (operand(0)?, operand(1)?);
                (a.wrapping_add(b), space)
            }
            _ if value.operation().is_some() => {
                let (base, space) = operand(0)?;
                (base.wrapping_add_signed(self.module.constant_offset(value)?), space)
            }
            _ => match (value.as_f64(), mask) {
                (Some(float), u64::MAX) => (float.to_bits(), Space::Any),
                (Some(float), 0xffff_ffff) => ((float as f32).to_bits().into(), Space::Any),
                _ => (value.as_u64()?, Space::Any),
            },
        };
        // Bounds need the start of the variable, which is the innermost offset into a lowered block.
        let is_field = || computation.is_none() && value.operand(0).as_variable().is_some();
        let is_base = match space {
            Space::Lds(_) => !self.is_for_races() || is_field(),
            Space::Unplaced(_) => false,
            _ => is_lds(value),
        };
        Some((number & mask, if is_base { Space::Lds(number as u32) } else { space }))
    }

    pub(super) fn constant(&mut self, value: Value<'m>, user: Function<'m>) -> Option<(u64, Space)> {
        self.evaluate(value, Some(user), DEEPEST_EXPRESSION)
    }

    /// The contents of one of lowering's offset tables, which holds `i32` or rows of them.
    pub(super) fn table_words(&mut self, table: GlobalVar<'m>) -> Vec<Option<u32>> {
        let (mut pending, mut words) = (Vec::from_iter(table.initializer()), Vec::new());
        while let Some(part) = pending.pop() {
            if part.ty().array_element().is_some() {
                pending.extend(part.elements().into_iter().rev());
            } else {
                words.push(self.evaluate(part.value(), None, DEEPEST_EXPRESSION).map(|word| word.0 as u32));
            }
        }
        words
    }
}
