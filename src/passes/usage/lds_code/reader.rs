//! The module that is being read, and the tables that its routines index.

use amdgpu_rs_core::model::lds_code::{Code, KernelCode, Routine, RoutineId, SiteId};
use amdgpu_rs_core::model::symbol::SourceLine;
use amdgpu_rs_report::model::Kernel;
use rustc_hash::FxHashMap;

use super::reach::Reach;
use crate::llvm::{Function, GlobalVar, MetadataKind, Module, Value};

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

/// Which IR is read.
pub enum Stage<'a, 'm> {
    /// The optimizer's, for races. It still has the kernel's assumptions, and its LDS may not be lowered.
    Optimized,
    /// What the back end selected instructions from, for bank conflicts.
    Selected { reach: &'a Reach<'m>, kernels: FxHashMap<Function<'m>, &'a Kernel>, has_hidden_sizes: bool },
}

/// What the routines of one module share.
pub struct Reader<'a, 'm> {
    pub module: &'a Module<'m>,
    pub stage: Stage<'a, 'm>,
    pub absolute_symbol: MetadataKind,
    routines: Interner<Function<'m>>,
    pub tables: Interner<GlobalVar<'m>>,
    pub instructions: Interner<&'a str>,
    pub lines: Interner<SourceLine>,
    pub unplaced: Interner<Option<String>>,
    sites: Vec<Vec<u32>>,
}

/// For a statement whose line is never shown.
pub const NO_SITE: SiteId = 0;

impl<'a, 'm> Reader<'a, 'm> {
    pub fn new(module: &'a Module<'m>, stage: Stage<'a, 'm>) -> Self {
        Reader {
            module,
            stage,
            absolute_symbol: module.metadata_kind("absolute_symbol"),
            routines: Interner::default(),
            tables: Interner::default(),
            instructions: Interner::default(),
            lines: Interner::default(),
            unplaced: Interner::default(),
            sites: vec![Vec::new()],
        }
    }

    pub fn is_for_races(&self) -> bool {
        matches!(self.stage, Stage::Optimized)
    }

    fn numbers(&self, function: Function<'m>, kind: &str) -> Option<Vec<u32>> {
        let node = function.attachment(self.module.metadata_kind(kind))?;
        node.operands().map(|number| u32::try_from(number?.as_constant()?.as_u64()?).ok()).collect()
    }

    /// What both stages tell of a kernel.
    pub fn kernel_code(&mut self, function: Function<'m>) -> KernelCode {
        KernelCode {
            routine: self.routine(function),
            kernel_id: self
                .numbers(function, "llvm.amdgcn.lds.kernel.id")
                .and_then(|ids| ids.first().copied()),
            required_shape: self
                .numbers(function, "reqd_work_group_size")
                .and_then(|sizes| sizes.try_into().ok()),
            ..KernelCode::default()
        }
    }

    pub fn routine(&mut self, function: Function<'m>) -> RoutineId {
        self.routines.position(function)
    }

    /// A new site, with the lines of this instruction.
    pub fn site(&mut self, place: Value<'m>) -> SiteId {
        let lines = place.source_lines().filter(|at| at.1 != 0);
        self.sites.push(lines.map(|(file, line)| self.lines.position(SourceLine { file, line })).collect());
        self.sites.len() as SiteId - 1
    }

    /// Reads the routines that the kernels have asked for, and all that those ask for in turn.
    pub fn finish(mut self, read: impl Fn(&mut Self, Function<'m>) -> Routine) -> Code {
        let mut routines = Vec::new();
        while let Some(&function) = self.routines.list.get(routines.len()) {
            routines.push(read(&mut self, function));
        }
        Code {
            routines,
            tables: self.tables.list.clone().into_iter().map(|table| self.table_words(table)).collect(),
            instructions: self.instructions.list.iter().map(|&name| name.to_owned()).collect(),
            lines: self.lines.list,
            sites: self.sites,
            unplaced: self.unplaced.list,
        }
    }
}
