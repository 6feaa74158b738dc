//! The edits that `annotate` makes.

use std::collections::BTreeMap;

use amdgpu_rs_core::model::calls::Role;

use super::remarks::PASS;
use crate::llvm::{Changed, Function, Module, Opcode, Remark, RemarkKind};
use crate::passes::read;

/// Edits as plain data, since they are tried on a copy of the module before the module gets them.
#[derive(Default)]
pub struct Annotations {
    /// Positions in the module, ascending.
    pub norecurse: Vec<usize>,
    /// The registers that each kernel, by name, must claim.
    pub clobbers: BTreeMap<String, Vec<String>>,
}

impl Annotations {
    fn marked<'m>(&self, module: &Module<'m>) -> impl Iterator<Item = Function<'m>> {
        let is_marked = |(position, _): &(usize, _)| self.norecurse.binary_search(position).is_ok();
        module.functions().enumerate().filter(is_marked).map(|(_, function)| function)
    }

    fn raised<'m>(&self, module: &Module<'m>) -> impl Iterator<Item = (Function<'m>, &[String])> {
        let kernels =
            module.functions().filter(|&f| !self.clobbers.is_empty() && read::role(f) == Role::Kernel);
        kernels
            .filter_map(|kernel| Some((kernel, &self.clobbers.get(&read::symbol(kernel.global()).name)?[..])))
    }

    pub fn apply(&self, module: &Module<'_>) {
        self.marked(module).for_each(|function| function.add_attribute("norecurse"));
        for (kernel, registers) in self.raised(module) {
            // The entry block ends in a terminator, so the search stays inside it.
            if let Some(place) =
                kernel.instructions().find(|instruction| instruction.opcode() != Opcode::Alloca)
            {
                module.clobber_before(place, registers);
            }
        }
    }

    pub fn apply_and_remark(&self, module: &Module<'_>) -> Changed {
        self.apply(module);
        if module.wants_remarks(PASS) {
            let remark = |name, function: Function<'_>| {
                Remark::new(RemarkKind::Passed, PASS, name)
                    .field("Function", read::symbol(function.global()).demangled)
            };
            for function in self.marked(module) {
                remark("MarkedNoRecurse", function)
                    .text(" is on no cycle, and is now norecurse")
                    .emit(function);
            }
            for (kernel, registers) in self.raised(module) {
                let claim =
                    remark("RaisedRegisters", kernel).text(" now declares the registers of its callees: ");
                claim.field("Registers", registers.join(", ")).emit(kernel);
            }
        }
        if self.norecurse.is_empty() && self.clobbers.is_empty() { Changed::No } else { Changed::Yes }
    }
}
