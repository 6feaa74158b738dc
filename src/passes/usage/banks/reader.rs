//! The module that is being read, and the tables that its routines index.

use amdgpu_rs_core::model::lds_code::{KernelCode, RoutineId};
use amdgpu_rs_core::model::symbol::SourceLine;
use amdgpu_rs_report::model::Kernel;
use rustc_hash::FxHashMap;

use super::reach::Reach;
use super::selected::Selected;
use crate::llvm::{Function, GlobalVar, MetadataKind, Module};

/// Gives each distinct item a position in a list.
pub struct Interner<T> {
    pub list: Vec<T>,
    positions: FxHashMap<T, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { list: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + std::hash::Hash> Interner<T> {
    pub fn position(&mut self, item: T) -> u32 {
        *self.positions.entry(item).or_insert_with_key(|item| {
            self.list.push(item.clone());
            self.list.len() as u32 - 1
        })
    }
}

/// What the slices of all functions share.
pub struct Reader<'a, 'm> {
    pub module: &'a Module<'m>,
    pub selected: &'a Selected<'m>,
    pub reach: &'a Reach<'m>,
    pub kernels: FxHashMap<Function<'m>, &'a Kernel>,
    pub absolute_symbol: MetadataKind,
    /// Whether the hidden arguments hold the block's sizes.
    pub has_hidden_sizes: bool,
    pub routines: Interner<Function<'m>>,
    pub tables: Interner<GlobalVar<'m>>,
    pub instructions: Interner<&'a str>,
    pub lines: Interner<SourceLine>,
}

impl<'m> Reader<'_, 'm> {
    fn numbers(&self, function: Function<'m>, kind: &str) -> Option<Vec<u32>> {
        let node = function.attachment(self.module.metadata_kind(kind))?;
        node.operands().map(|number| u32::try_from(number?.as_constant()?.as_u64()?).ok()).collect()
    }

    /// `None` for a kernel that cannot touch LDS.
    pub fn kernel_code(&mut self, function: Function<'m>, kernel: &Kernel) -> Option<KernelCode> {
        let has_flat_lds = self.reach.may_use_flat_lds(function, kernel.has_lds());
        (has_flat_lds || self.reach.has_lds_instruction(function)).then(|| KernelCode {
            routine: self.routine(function),
            kernel_id: self
                .numbers(function, "llvm.amdgcn.lds.kernel.id")
                .and_then(|ids| ids.first().copied()),
            required_shape: self
                .numbers(function, "reqd_work_group_size")
                .and_then(|sizes| sizes.try_into().ok()),
            reads_axis: self.reach.reads_axis(function),
            has_flat_lds,
        })
    }

    pub fn routine(&mut self, function: Function<'m>) -> RoutineId {
        self.routines.position(function)
    }
}
