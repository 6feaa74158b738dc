//! Narrows a pointer call to the functions that it can reach.

use amdgpu_rs_core::model::calls::{FuncId, Role, TargetsId};
use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Functions, named_function, role};
use crate::llvm::{Call, Constant, GlobalVar, Metadata, MetadataKind, Module, Opcode, Value};

/// The values looked at for one call. Many calls may share one web of phis, and this keeps them linear.
const SEARCH_LIMIT: usize = 4096;

pub struct Narrower<'a, 'm> {
    functions: &'a Functions<'m>,
    callees_kind: MetadataKind,
    lists: IndexVec<TargetsId, Vec<FuncId>>,
    tables: FxHashMap<GlobalVar<'m>, Option<TargetsId>>,
    annotations: FxHashMap<Metadata<'m>, Option<TargetsId>>,
}

/// Whether a value is the called pointer itself, or an address that the pointer is loaded from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Relation {
    IsPointer,
    IsLoadedFrom,
}

impl<'a, 'm> Narrower<'a, 'm> {
    pub fn new(module: &Module<'m>, functions: &'a Functions<'m>) -> Self {
        Narrower {
            functions,
            callees_kind: module.metadata_kind("callees"),
            lists: IndexVec::new(),
            tables: FxHashMap::default(),
            annotations: FxHashMap::default(),
        }
    }

    pub fn finish(self) -> IndexVec<TargetsId, Vec<FuncId>> {
        self.lists
    }

    /// At least one list, which together hold every possible target; `None` if that is not known.
    pub fn targets_of(&mut self, call: Call<'m>) -> Option<Vec<TargetsId>> {
        match call.attachment(self.callees_kind).and_then(|node| self.annotated(node)) {
            Some(list) => Some(vec![list]),
            None => self.trace(call.callee()),
        }
    }

    fn add_list(&mut self, mut targets: Vec<FuncId>) -> TargetsId {
        targets.retain(|&target| role(self.functions.handles[target]) == Role::Callable);
        targets.sort_unstable();
        targets.dedup();
        self.lists.push(targets)
    }

    fn final_function(&self, value: Value<'m>) -> Option<FuncId> {
        named_function(value)
            .filter(|(_, is_final)| *is_final)
            .map(|(function, _)| self.functions.id(function))
    }

    fn annotated(&mut self, node: Metadata<'m>) -> Option<TargetsId> {
        if !self.annotations.contains_key(&node) {
            // A null entry is a function that was deleted or replaced, so the list is not trusted.
            let targets: Option<Vec<FuncId>> =
                node.operands().map(|entry| self.final_function(entry?.as_constant()?.value())).collect();
            let list = targets.filter(|targets| !targets.is_empty()).map(|targets| self.add_list(targets));
            self.annotations.insert(node, list);
        }
        self.annotations[&node]
    }

    /// As `targets_of`, for a pointer without a call.
    pub fn trace(&mut self, pointer: Value<'m>) -> Option<Vec<TargetsId>> {
        let (mut lists, mut named) = (Vec::new(), Vec::new());
        let mut seen = FxHashSet::default();
        let mut pending = vec![(pointer, Relation::IsPointer)];
        while let Some((value, relation)) = pending.pop() {
            if !seen.insert((value, relation)) || value.is_undefined() {
                continue;
            }
            if seen.len() > SEARCH_LIMIT {
                return None;
            }
            match (value.operation(), relation) {
                (Some(Opcode::Phi), _) => pending.extend(value.operands().map(|input| (input, relation))),
                (Some(Opcode::Select), _) => {
                    pending.extend(value.operands().skip(1).map(|input| (input, relation)))
                }
                (Some(Opcode::PointerCast), _) | (Some(Opcode::GetElementPtr), Relation::IsLoadedFrom) => {
                    pending.push((value.operand(0), relation));
                }
                (Some(Opcode::Load), Relation::IsPointer) => {
                    pending.push((value.operand(0), Relation::IsLoadedFrom))
                }
                (None, Relation::IsPointer) if value.as_constant().is_some_and(Constant::is_null) => {}
                (None, Relation::IsPointer) => named.push(self.final_function(value)?),
                (None, Relation::IsLoadedFrom) => lists.push(self.table(value.as_variable()?)?),
                _ => return None,
            }
        }
        if !named.is_empty() || lists.is_empty() {
            lists.push(self.add_list(named));
        }
        Some(lists)
    }

    fn table(&mut self, variable: GlobalVar<'m>) -> Option<TargetsId> {
        if !self.tables.contains_key(&variable) {
            let targets = variable.final_contents().and_then(|contents| self.functions_in(contents));
            let list = targets.map(|targets| self.add_list(targets));
            self.tables.insert(variable, list);
        }
        self.tables[&variable]
    }

    fn functions_in(&self, contents: Constant<'m>) -> Option<Vec<FuncId>> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![contents];
        while let Some(constant) = pending.pop() {
            if constant.is_composite() {
                pending.extend(constant.parts().filter(|&part| seen.insert(part)));
            } else if constant.operand_count() > 0 && constant.as_variable().is_none()
                || constant.as_function().is_some()
            {
                found.push(self.final_function(constant.value())?);
            }
        }
        Some(found)
    }
}
