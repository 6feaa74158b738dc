//! Creates the globals of a plan: structs or frames, dynamic symbols and tables.

use amdgpu_rs_core::model::lds::{KernelId, VarId, alignment_for_wide_access};
use amdgpu_rs_core::model::target::{CONSTANT_ADDRESS_SPACE, LDS_ADDRESS_SPACE};
use amdgpu_rs_core::plan::lds::{Block, Plan, Route, Shape};
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::reserved_names::{self, DYNAMIC_TABLE, MODULE_BLOCK, OFFSET_TABLE};
use super::survey::Survey;
use crate::llvm::{Constant, GlobalVar, Linkage, Module, Type, version};

/// An LDS address as a constant, with the alignment that accesses through it may claim.
#[derive(Clone, Copy)]
pub struct Pointer<'m> {
    pub value: Constant<'m>,
    pub align: u64,
}

/// The largest power of two, up to `at_most`, that divides the address.
pub fn alignment_at(address: u64, at_most: u64) -> u64 {
    1 << (address | at_most).trailing_zeros()
}

/// A plain number, which unlike a symbol works in functions under both instruction selectors.
pub fn numeric_pointer<'m>(module: &Module<'m>, address: u64, at_most: u64) -> Pointer<'m> {
    let value = module.int_type(32).int(address).int_to_pointer(module.pointer_type(LDS_ADDRESS_SPACE));
    Pointer { value, align: alignment_at(address, at_most) }
}

/// A block's global.
pub struct Area<'m> {
    pub global: GlobalVar<'m>,
    /// For each member, its address and its field's index.
    members: FxHashMap<VarId, (u64, u64)>,
    shape: Shape,
    align: u64,
    /// Whether the back end would mistreat an access that names the global.
    is_unnameable: bool,
}

impl<'m> Area<'m> {
    fn create(module: &Module<'m>, survey: &Survey<'m>, name: &[u8], block: &Block) -> Option<Self> {
        if block.size == 0 {
            return None;
        }
        let bytes = |count| module.int_type(8).array(count);
        let (mut fields, mut members) = (Vec::<Type<'m>>::new(), FxHashMap::default());
        for member in &block.members {
            fields.extend((member.padding > 0).then(|| bytes(member.padding)));
            members.insert(member.variable, (block.address + member.offset, fields.len() as u64));
            fields.push(survey.variables[member.variable].value_type());
        }
        let ty = match block.shape {
            Shape::Bytes => bytes(block.size),
            shape => module.named_struct(&[name, b".t"].concat(), &fields, shape == Shape::PackedStruct),
        };
        let global = add_at(module, name, ty, block.address, block.align);

        // A back end that re-aligns definitions leaves declarations alone, but only two of the
        // operating systems resolve a declaration's address.
        let would_be_misaligned = version::may_realign_placed_lds()
            && !block.address.is_multiple_of(alignment_for_wide_access(block.size));
        let may_be_declared = || matches!(module.triple().split('-').nth(2), Some("amdhsa" | "amdpal"));
        let is_declared = would_be_misaligned && may_be_declared();
        if !is_declared {
            global.set_initializer(ty.poison());
            global.set_linkage(Linkage::Internal);
        }
        let is_unnameable = would_be_misaligned && !is_declared;
        Some(Area { global, members, shape: block.shape, align: block.align, is_unnameable })
    }

    pub fn member(&self, module: &Module<'m>, variable: VarId) -> Option<Pointer<'m>> {
        let &(address, field) = self.members.get(&variable)?;
        if self.shape == Shape::Bytes || self.is_unnameable {
            return Some(self.at(module, address));
        }
        let indices = [0, field].map(|index| module.int_type(32).int(index));
        let value = self.global.element_address(self.global.value_type(), &indices);
        Some(Pointer { value, align: alignment_at(address, self.align) })
    }

    /// Any byte of a frame, which starts at address 0.
    pub fn at(&self, module: &Module<'m>, address: u64) -> Pointer<'m> {
        if self.is_unnameable {
            return numeric_pointer(module, address, self.align);
        }
        let value = self.global.element_address(module.int_type(8), &[module.int_type(32).int(address)]);
        Pointer { value, align: alignment_at(address, self.align) }
    }
}

/// An LDS declaration with a fixed address.
fn add_at<'m>(module: &Module<'m>, name: &[u8], ty: Type<'m>, address: u64, align: u64) -> GlobalVar<'m> {
    let global = module.add_variable(name, ty, LDS_ADDRESS_SPACE);
    global.set_alignment(align);
    // The range must be as wide as the pointer, which is 64 bits in bitcode that has no data layout.
    let bits = if module.size_of(global.ty()) == Some(8) { 64 } else { 32 };
    let range = module.number_node_of_width(bits, &[address, address + 1]);
    global.attach(module.metadata_kind("absolute_symbol"), range);
    global
}

pub fn add_constant<'m>(
    module: &Module<'m>,
    name: &[u8],
    contents: Constant<'m>,
    space: u32,
) -> GlobalVar<'m> {
    let global = module.add_variable(name, contents.ty(), space);
    global.set_initializer(contents);
    global.set_read_only();
    global.set_linkage(Linkage::Internal);
    global
}

fn dynamic_declarations<'m>(module: &Module<'m>, survey: &Survey<'m>) -> FxHashMap<VarId, GlobalVar<'m>> {
    let named = survey
        .lds
        .kernels
        .iter()
        .flat_map(|kernel| &survey.lds.uses[kernel.function])
        .map(|a_use| a_use.variable);
    let is_misread = |&v: &VarId| {
        survey.lds.variables[v].is_dynamic() && survey.variables[v].linkage() != Linkage::External
    };
    let declare = |variable: VarId| {
        let original = survey.variables[variable];
        let declaration = module.add_variable(
            &[&*original.name(), b".dynamic"].concat(),
            original.value_type(),
            LDS_ADDRESS_SPACE,
        );
        declaration.set_alignment(survey.lds.variables[variable].align);
        (variable, declaration)
    };
    named.filter(is_misread).unique().map(declare).collect()
}

pub struct Storage<'m> {
    pub module_area: Option<Area<'m>>,
    pub kernel_areas: IndexVec<KernelId, Option<Area<'m>>>,
    pub dynamic_symbols: IndexVec<KernelId, Option<GlobalVar<'m>>>,
    /// What kernels name instead of a dynamic variable that is not `external`. The back end would
    /// take that for an empty static one, and put promoted allocas after it.
    pub dynamic_declarations: FxHashMap<VarId, GlobalVar<'m>>,
    pub offset_table: Option<GlobalVar<'m>>,
    pub dynamic_table: Option<GlobalVar<'m>>,
}

impl<'m> Storage<'m> {
    pub fn create(module: &Module<'m>, survey: &Survey<'m>, plan: &Plan) -> Self {
        let kernel_area = |kernel| {
            let name = reserved_names::kernel_block(survey.kernel(kernel));
            Area::create(module, survey, &name, &plan.frames[kernel].block)
        };
        let dynamic_symbol = |kernel: KernelId| {
            let (frame, ty) = (&plan.frames[kernel], module.int_type(8).array(0));
            frame.dynamic_align.map(|align| {
                add_at(module, &reserved_names::dynamic_symbol(survey.kernel(kernel)), ty, frame.size, align)
            })
        };
        let mut storage = Storage {
            module_area: Area::create(module, survey, MODULE_BLOCK, &plan.module_block),
            kernel_areas: plan.frames.indices().map(kernel_area).collect(),
            dynamic_symbols: plan.frames.indices().map(dynamic_symbol).collect(),
            dynamic_declarations: dynamic_declarations(module, survey),
            offset_table: None,
            dynamic_table: None,
        };
        let add_table = |name, contents| add_constant(module, name, contents, CONSTANT_ADDRESS_SPACE);
        if plan.tables.column_count > 0 {
            storage.offset_table = Some(add_table(OFFSET_TABLE, storage.offsets(module, plan)));
        }
        if plan.routes.iter().any(|&route| route == Route::DynamicTable) {
            let cell = module.int_type(32);
            let start = |kernel: KernelId| {
                storage.dynamic_symbols[kernel].map_or(cell.poison(), |symbol| symbol.cast_pointer(cell))
            };
            let cells: Vec<_> = plan.tables.rows.iter().map(|row| start(row.kernel)).collect();
            storage.dynamic_table = Some(add_table(DYNAMIC_TABLE, cell.array_of(&cells)));
        }
        storage
    }

    fn offsets(&self, module: &Module<'m>, plan: &Plan) -> Constant<'m> {
        // Scalar loads read no less than 32 bits before gfx12, so narrower cells would cost time.
        let (cell, tables) = (module.int_type(32), &plan.tables);
        let unread = if tables.is_like_stock { cell.poison() } else { cell.int(0) };
        let rows = tables.rows.iter().map(|row| {
            let area = self.kernel_areas[row.kernel].as_ref().filter(|_| tables.is_like_stock);
            let mut cells = vec![unread; tables.column_count as usize];
            for &(column, variable, address) in &row.cells {
                let field = area.and_then(|area| area.member(module, variable));
                cells[column as usize] =
                    field.map_or_else(|| cell.int(address), |field| field.value.cast_pointer(cell));
            }
            cell.array_of(&cells)
        });
        cell.array(tables.column_count.into()).array_of(&rows.collect::<Vec<_>>())
    }
}
